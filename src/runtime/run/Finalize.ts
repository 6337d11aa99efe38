import { posix } from "node:path"
import * as Predicate from "effect/Predicate"
import * as Calls from "../../agent/Calls.js"
import type { Report } from "../../agent/Handoff.js"
import * as Cause from "../../run/Cause.js"
import type { Call } from "../../run/Message.js"
import type { Ending } from "../../run/RunRecord.js"
import type { Usage } from "../../run/Usage.js"
import type { Journal } from "../journal/Journal.js"
import type { INTERRUPTED } from "./Lifecycle.js"

/** Records the end of a round: a result for each call that will get none, then an outcome that is never empty. */
export const end = (
  journal: Journal,
  cause: Cause.Cause,
  rest: {
    readonly report: Report | undefined
    readonly more: ReadonlyArray<string>
    readonly below: Usage
    /** Whether a resume would run this started call again. */
    readonly isRepeatable: (call: Call) => boolean
    readonly at?: number | undefined
    readonly interrupted?: boolean | undefined
  }
): Ending => {
  const { transcript } = journal
  const { report } = rest
  for (const open of transcript.openCalls) {
    const isLeftForResume = open.started ? rest.isRepeatable(open.call) : Cause.isCutOff(cause)
    if (!isLeftForResume) Calls.interrupt(journal, open)
  }
  const isModel = journal.state.model !== null
  const undelivered = (isModel ? [...transcript.unansweredSteers, ...transcript.waitingSteers] : []).map(
    ({ text }) => `A message to it got no turn, and is undelivered: ${text}`
  )
  // These causes do not show that the run had no chance to work.
  const { last, isPending } = transcript.holdups
  const heldUp = isPending && (cause._tag === "UserInterrupt" || cause._tag === "ParentAbort") ? [`It ${last}.`] : []
  const unapplied = transcript.isApplyUnknown
    ? ["Its `apply` was cut off, and may have done all, part or none of its work."]
    : []
  const outcome =
    cause._tag === "Completed" && Predicate.isNotUndefined(report)
      ? report.outcome
      : transcript.handoff.salvage(cause, [...heldUp, ...unapplied, ...undelivered, ...rest.more])
  const result = cause._tag === "Completed" ? (report?.result ?? null) : null
  const byPath = new Map([...transcript.handoff.written].map((path) => [posix.normalize(path), path]))
  const files = report?.files ?? []
  for (const path of files) byPath.delete(posix.normalize(path))
  const ended = { cause, outcome, result, files: [...files, ...byPath.values()] }
  return journal.end(rest.interrupted ? { ...ended, interrupted: true } : ended, rest.below, rest.at)
}

/** Ends a run that no process holds. Only a resume, which has the agent, knows which of its calls to run again. */
export const absent = (journal: Journal, stop: Cause.Cause | typeof INTERRUPTED, below: Usage, at?: number): Ending => {
  const interrupted = stop._tag === "Interrupted"
  const cause: Cause.Cause = stop._tag === "Interrupted" ? { _tag: "ParentAbort" } : stop
  return end(journal, cause, { report: undefined, more: [], below, isRepeatable: () => true, at, interrupted })
}
