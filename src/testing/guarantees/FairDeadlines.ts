import type { Settings } from "../../agent/Settings.js"
import type { StreamPhase } from "../../run/Cause.js"
import * as Text from "../../run/Text.js"
import type { ModelCall, Witness } from "../internal/Witness.js"
import { type Check, type Evidence, isTorn, only, roundAt, type Subject } from "./Evidence.js"

/** A shorter freeze may pass for a busy moment. */
const NOTICED_MS = 5000
/** How far the runtime may be out in placing the start of a freeze. */
const SLACK_MS = 1500

const noticed = ({ freezes }: Witness): Witness["freezes"] => freezes.filter(({ from, to }) => to - from >= NOTICED_MS)

const awakeMs = (freezes: Witness["freezes"], start: number, end: number): number =>
  freezes.reduce((ms, { from, to }) => ms - Math.max(0, Math.min(to, end) - Math.max(from, start)), end - start)

const phaseOf = ({ content, mayHideCalls }: ModelCall): StreamPhase => {
  if (content === undefined) return "first-chunk"
  if (content === "Reasoning") return "reasoning"
  return content === "Call" || mayHideCalls ? "buffered-call" : "streaming"
}

const deadlineOf = (phase: StreamPhase, settings: Settings): number =>
  ({
    "first-chunk": settings.firstChunkTimeoutMs,
    streaming: settings.streamIdleTimeoutMs,
    reasoning: settings.bufferedCallTimeoutMs,
    "buffered-call": settings.bufferedCallTimeoutMs
  })[phase]

/** The phase of the stall that ended a call, if one did. */
const stallOf = ({ events }: Subject, { stored }: ModelCall): StreamPhase | undefined => {
  for (const event of events.slice(stored)) {
    if (event._tag === "Retrying") return event.phase
    if (event._tag === "Ended") return event.cause._tag === "Stalled" ? event.cause.phase : undefined
    if (event._tag === "ModelCalled") return undefined
  }
  return undefined
}

function* silencesAreJudged({ subjects, witness }: Evidence): Iterable<string> {
  for (const call of witness.modelCalls) {
    const subject = subjects.get(call.run)
    const round = subject && roundAt(subject, call.stored)
    if (subject === undefined || round === undefined) continue
    const { name, agent } = subject
    const { contentAt, endedAt = round.ended?.at ?? witness.world.now } = call
    const [phase, stall] = [phaseOf(call), stallOf(subject, call)]
    const deadline = deadlineOf(phase, agent.settings)
    const silentMs = awakeMs(noticed(witness), contentAt, endedAt)
    const silence = `${Text.duration(silentMs)} of silence in the phase ${phase}, whose deadline is ${Text.duration(deadline)}`
    if (stall !== undefined && silentMs < deadline) yield `${name} was stalled after ${silence}.`
    else if (stall !== undefined && stall !== phase) yield `A stall of ${name} in ${phase} was put down to ${stall}.`

    // A deadline doubles once, and starts again after a freeze.
    const longest = Math.max(2 * deadline, call.mayHideCalls ? agent.settings.bufferedCallTimeoutMs : 0) + SLACK_MS
    const isOverdue = awakeMs(witness.freezes, contentAt, endedAt) > longest * (1 + witness.freezes.length)
    if (isOverdue) yield `${name} was left waiting through ${silence}.`
  }
}

function* onlyWorkIsTimed({ name, agent, events }: Subject, witness: Witness): Iterable<string> {
  let workMs = 0
  let since: number | undefined
  let hasCalled = false
  for (const event of events) {
    if (event._tag === "Resumed" && (event.fresh || event.followUp)) workMs = 0
    if (event._tag === "Resumed") hasCalled = false
    if (event._tag === "ModelCalled") hasCalled = true
    const isHeldUp = event._tag === "CoolingDown" && !hasCalled
    if (event._tag !== "Working" && event._tag !== "Waiting" && event._tag !== "Ended" && !isHeldUp) continue
    if (since !== undefined) workMs += awakeMs(noticed(witness), since, event.at)
    since = event._tag === "Working" ? event.at : undefined
    const isTimedOut = event._tag === "Ended" && event.cause._tag === "LimitReached" && event.cause.limit === "time"
    if (isTimedOut && workMs < agent.settings.timeoutMs) {
      yield `${name} timed out after ${Text.duration(workMs)} of work, and has ${Text.duration(agent.settings.timeoutMs)}.`
    }
  }
}

function* freezesAreRecorded({ name, rounds }: Subject, witness: Witness): Iterable<string> {
  for (const round of rounds) {
    const working = only(round.events, "Working")[0]
    if (isTorn(round) || working === undefined) continue
    for (const { from, to } of noticed(witness)) {
      const isInside = working.at <= from && (round.ended?.at ?? 0) >= to
      const isRecorded = only(round.events, "Suspended").some(({ at, ms }) => at >= to && at - ms <= from)
      // A sleep and a wait for a signal go by the wall clock, so a freeze takes nothing from them.
      const doing = round.events.findLast(({ _tag, at }) => at <= from && (_tag === "Working" || _tag === "Waiting"))
      const isSpared = doing?._tag === "Waiting" && (doing.on === "sleep" || doing.on === "signal")
      if (isInside && !isRecorded && !isSpared)
        yield `A freeze of ${Text.duration(to - from)} is not in the journal of ${name}.`
    }
  }
}

/** Silence is judged by its phase, and time when the process was not running counts against nobody. */
export const fairDeadlines: Check = function* (evidence) {
  yield* silencesAreJudged(evidence)
  for (const subject of evidence.subjects.values()) {
    yield* onlyWorkIsTimed(subject, evidence.witness)
    yield* freezesAreRecorded(subject, evidence.witness)
  }
}
