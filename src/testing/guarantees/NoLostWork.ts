import { REPORT_OUTCOME } from "../../agent/Handoff.js"
import type { EventOf } from "../../run/Event.js"
import { callsOf, textOf } from "../../run/Message.js"
import * as Text from "../../run/Text.js"
import { type Check, type Evidence, isTorn, only, roundAt, type Subject } from "./Evidence.js"

const reportsOf = ({ parts }: EventOf<"ModelReplied">): ReadonlyArray<string> =>
  callsOf(parts).flatMap(({ name, input: { outcome } }) =>
    name === REPORT_OUTCOME && typeof outcome === "string" ? outcome.trim() : []
  )

/** A run that failed hands back all that it said. One that completed hands back all that outweighs its report. */
function* proseSurvives({ name, agent, events }: Subject): Iterable<string> {
  let said: Array<string> = []
  let last: ReadonlyArray<string> = []
  for (const event of events) {
    if (event._tag === "ModelReplied") {
      said.push(...last)
      last = [textOf(event.parts).trim(), ...reportsOf(event)]
    }
    if (event._tag !== "Ended") continue
    const isComplete = event.cause._tag === "Completed"
    const bar = isComplete ? Math.max(0, ...last.map(({ length }) => length)) : 0
    const owed =
      isComplete && agent.role === "coordinator" ? [] : [...last, ...said.filter(({ length }) => length > bar)]
    const lost = owed.find((text) => !event.outcome.includes(text))
    if (lost !== undefined) yield `The outcome of ${name} leaves out what it wrote: "${Text.line(lost, 60)}"`
    if (isComplete) [said, last] = [[], []]
  }
}

function* streamsAreStored({ subjects, witness, middleware }: Evidence): Iterable<string> {
  for (const { run, stored, text } of witness.modelCalls) {
    const subject = subjects.get(run)
    const round = subject && roundAt(subject, stored)
    // A middleware may drop a reply, or change it.
    if (round === undefined || isTorn(round) || (middleware?.model ?? subject?.agent.middleware?.model)) continue
    const streamed = only(round.events, "Streamed").map((event) => event.text)
    const kept = [streamed.join(""), ...only(round.events, "ModelReplied").map(({ parts }) => textOf(parts))]
    if (!kept.some((own) => own.includes(text))) yield `Text that ${subject?.name} streamed is not in its journal.`
  }
}

function* callsRunOnce({ name, state, agent, events }: Subject, { witness }: Evidence): Iterable<string> {
  const calls = witness.toolCalls.filter(({ run }) => run === state.id)
  for (const [index, call] of calls.entries()) {
    const runs = calls.slice(0, index + 1).filter((other) => other.name === call.name).length
    const intents = only(events.slice(0, call.stored), "ToolStarted").filter((event) => event.name === call.name)
    if (runs > intents.length) yield `${name} ran ${call.name} before the journal said so.`
  }
  const acting = new Set(calls.flatMap((call) => (call.readOnly ? [] : call.name)))
  const spent = new Set<number>()
  let isAsked = false
  for (const event of events) {
    if (event._tag === "ModelReplied") spent.clear()
    // A resume that was asked for still stands if its host dies before the run has started.
    if (event._tag === "Resumed") isAsked ||= !event.fresh || witness.saw("Resume")
    if (event._tag === "Ended" && event.cause._tag !== "HostLost" && state.model === null) spent.clear()
    if (event._tag === "ToolFinished") spent.add(event.call)
    if (event._tag !== "ToolStarted") continue
    if (spent.has(event.call) && !(state.model === null && isAsked))
      yield `${name} started ${event.name} a second time.`
    isAsked = false
    if (acting.has(event.name) || (state.model === null && !agent.idempotent)) spent.add(event.call)
  }
}

/** The runtime waits out this many failed writes in a row, once the store has taken one. */
const BRIEF_OUTAGE = 15

function* storeFailuresAreContained({ subjects, witness }: Evidence): Iterable<string> {
  const outages = [...witness.struck].filter((fault) => fault._tag === "FailedWrite")
  const failed = outages.reduce((sum, { times = 1 }) => sum + times, 0)
  // A new process has had no write taken, and a freeze or a slow write uses the time up.
  const isOneProcess = !witness.saw("Crash", "Restart", "Abort", "Steer", "Freeze", "SlowWrite", "UnstorableEvent")
  const isBrief = isOneProcess && failed <= BRIEF_OUTAGE && outages.every(({ write }) => write > 0)
  for (const { name, state, events } of subjects.values()) {
    for (const { cause } of only(events, "Ended")) {
      if (cause._tag !== "Crashed" || witness.copied.has(state.id)) continue
      if (cause.by === "store" && isBrief) yield `${name} was ended by a brief outage of the store.`
      if (cause.message.includes("unstorable event") && !witness.unstorable.has(state.id) && state.model !== null) {
        yield `${name} was ended by what another run could not store.`
      }
    }
  }
}

/** What a run wrote survives it, a run that lost its host goes on, and no call that acts is run twice. */
export const noLostWork: Check = function* (evidence) {
  const { subjects, witness, isOver } = evidence
  yield* streamsAreStored(evidence)
  yield* storeFailuresAreContained(evidence)
  for (const subject of subjects.values()) {
    const { name, state } = subject
    yield* proseSurvives(subject)
    yield* callsRunOnce(subject, evidence)
    // One that may not go on, as under a cap that is spent, is refused with a warning.
    const isExplained = witness.logs.some((line) => line.startsWith("WARN") && line.includes("Cannot "))
    if (
      witness.givenUp.includes(state.id) &&
      state.model !== null &&
      !witness.saw("FailedWrite", "SlowWrite") &&
      !isExplained
    ) {
      yield `${name} ended because its caller was interrupted, and launching its key again did not carry it on.`
    }
    const isOwedRecovery =
      !witness.copied.has(state.id) && state.parent === null && state.model !== null && state.hostLosses <= 3
    if (isOver && isOwedRecovery && state.cause?._tag === "HostLost" && !witness.saw("FailedWrite")) {
      yield `${name} lost its host, and was not recovered.`
    }
  }
}
