import type { Event } from "../../run/Event.js"
import * as Usage from "../../run/Usage.js"
import type { Check, Evidence, Subject } from "./Evidence.js"

interface Spent {
  turns: number
  tokens: number
  costUsd: number
}

const spend = (spent: Spent, event: Event): void => {
  if (event._tag === "Resumed" && event.fresh) Object.assign(spent, { turns: 0, tokens: 0, costUsd: 0 })
  if (event._tag === "Resumed" && event.followUp) spent.turns = 0
  if (event._tag !== "ModelReplied" && event._tag !== "ModelFailed") return
  if (event._tag === "ModelReplied" && !event.woken) spent.turns++
  spent.tokens += Usage.tokens(event.usage)
  spent.costUsd += event.usage.costUsd ?? 0
}

/** Sums of prices differ in their last digits with the order of adding. */
const isOver = ({ tokens, costUsd }: Spent, caps: { maxTokens: number; maxCostUsd: number }): boolean =>
  tokens >= caps.maxTokens || costUsd > caps.maxCostUsd + 1e-9

function* ownCapsHold({ name, agent: { settings }, events }: Subject): Iterable<string> {
  const spent = { turns: 0, tokens: 0, costUsd: 0 }
  for (const event of events) {
    spend(spent, event)
    if (event._tag !== "ModelCalled") continue
    if (spent.turns > settings.maxTurns) yield `${name} called its model after its last turn.`
    if (isOver(spent, settings)) yield `${name} called its model with its tokens or money used up.`
  }
}

function* failuresDoNotRepeat({ name, agent: { settings }, rounds }: Subject): Iterable<string> {
  const { maxRepeats, maxRetries } = settings
  const allowed = {
    stall: maxRepeats - 1,
    "cut-off": maxRepeats - 1,
    "model-error": maxRetries,
    defect: 1,
    context: 50,
    adapted: 7,
    fallback: 1
  }
  for (const { events } of rounds) {
    const retries = new Map<string, number>()
    const left = new Set<string>()
    // For each tool error, in how many turns in a row it came with no call succeeding.
    let streaks = new Map<string, number>()
    let turn = new Map<string, number>()
    for (const event of events) {
      if (event._tag === "Retrying") {
        const count = (retries.get(event.reason) ?? 0) + 1
        retries.set(event.reason, count)
        if (count > allowed[event.reason]) yield `${name} was retried too often in one turn (${event.reason}).`
        if (event.reason === "defect") [streaks, turn] = [new Map(), new Map()]
      } else if (event._tag === "ModelChanged") {
        for (const reason of retries.keys()) if (reason !== "defect" && reason !== "cut-off") retries.delete(reason)
        if (event.by === "fallback" && left.has(event.to)) yield `${name} fell back on ${event.to} a second time.`
        left.add(event.from)
      } else if (event._tag === "ModelReplied") {
        retries.clear()
        ;[streaks, turn] = [turn, new Map()]
      } else if (event._tag === "ToolFinished" && event.status === "error") {
        const error = `${event.name}: ${event.text}`
        turn.set(error, (streaks.get(error) ?? 0) + 1)
        if ((streaks.get(error) ?? 0) >= maxRepeats) yield `${name} went on after the same error of ${event.name}.`
      } else if (event._tag === "ToolFinished") streaks.clear()
    }
  }
}

/** Judged between transactions, because the events of one have no order across runs. */
function* sessionCapsHold({ subjects, witness, processLimits }: Evidence): Iterable<string> {
  const spent = new Map<Subject, Spent>()
  const working = new Set<Subject>()
  const writes = new Map<number, Array<readonly [Subject, Event]>>()
  for (const { run, event, write } of witness.journal) {
    const subject = subjects.get(run)
    if (subject) writes.set(write, [...(writes.get(write) ?? []), [subject, event]])
  }
  const totalOf = (session: string): Spent => {
    const own = [...spent].flatMap(([{ state }, each]) => (state.session === session ? each : []))
    const sum = (key: keyof Spent): number => own.reduce((total, each) => total + each[key], 0)
    return { turns: 0, tokens: sum("tokens"), costUsd: sum("costUsd") }
  }

  for (const entries of writes.values()) {
    const isRefilled = entries.some(([, event]) => event._tag === "Resumed")
    for (const [{ name, state, limits }, { _tag }] of isRefilled ? [] : entries) {
      const isCapped = limits.maxTokens < Infinity || limits.maxCostUsd < Infinity
      if (_tag === "ModelCalled" && isCapped && isOver(totalOf(state.session), limits)) {
        yield `${name} called its model with the session's tokens or money used up.`
      }
    }
    for (const [subject, event] of entries) {
      const own = spent.get(subject) ?? { turns: 0, tokens: 0, costUsd: 0 }
      spent.set(subject, own)
      spend(own, event)
      if (event._tag === "Working" && subject.agent.role !== "coordinator") working.add(subject)
      if (event._tag === "Waiting" || event._tag === "Ended") working.delete(subject)
    }
    for (const [subject, { _tag }] of entries) {
      if (_tag !== "Working" || !working.has(subject)) continue
      const inSession = [...working].filter(({ state }) => state.session === subject.state.session)
      const isCrowded =
        working.size > processLimits.maxParallel ||
        inSession.length > subject.limits.maxParallel ||
        inSession.filter(({ agent }) => agent === subject.agent).length > subject.agent.settings.maxParallel
      if (isCrowded) yield `${subject.name} began to work with no slot free.`
    }
  }
}

/** A call is made only while the calls that were stored before its run's last one left something of a shared budget. */
function* budgetsHold({ subjects, witness }: Evidence): Iterable<string> {
  const totals = new Map<string, Spent>()
  /** By run: its budget, and whether that was used up when its last call was stored. */
  const charged = new Map<string, { readonly total: Spent; wasOver: boolean }>()
  for (const { run, event } of witness.journal) {
    const subject = subjects.get(run)
    const caps = witness.tenants.get(subject?.state.session ?? "")?.budget
    if (subject === undefined || caps === undefined) continue
    if (event._tag === "Budgeted") {
      const total = totals.get(event.key) ?? { turns: 0, tokens: 0, costUsd: 0 }
      totals.set(event.key, total)
      charged.set(run, { total, wasOver: false })
    }
    const own = charged.get(run)
    if (event._tag === "ModelCalled" && own?.wasOver !== false) {
      yield `${subject.name} called its model with its shared budget ${own ? "used up" : "left out"}.`
    }
    if (own === undefined || !("usage" in event || event._tag === "Budgeted")) continue
    spend(own.total, event)
    own.wasOver = isOver(own.total, { maxTokens: caps.maxTokens ?? Infinity, maxCostUsd: caps.maxCostUsd ?? Infinity })
  }
}

/** No failure repeats without limit, and turns, tokens, money and slots keep to their caps. */
export const boundedWaste: Check = function* (evidence) {
  for (const subject of evidence.subjects.values()) {
    yield* ownCapsHold(subject)
    yield* failuresDoNotRepeat(subject)
  }
  yield* budgetsHold(evidence)
  // A failed write is stored late, so the journal's order is then not the order of what happened.
  if (!evidence.witness.saw("FailedWrite")) yield* sessionCapsHold(evidence)
}
