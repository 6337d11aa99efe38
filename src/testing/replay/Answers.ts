import * as Effect from "effect/Effect"
import * as Failure from "../../model/Failure.js"
import { type FailureKind, ModelFailure, type Progress, type Reply } from "../../model/Model.js"
import type { StreamPhase } from "../../run/Cause.js"
import type { EventOf } from "../../run/Event.js"
import type { Part } from "../../run/Message.js"
import * as Step from "../Step.js"
import type { Attempt } from "./Recording.js"

/** What came of a stored request. With `None`, the run was stopped while it waited. */
export type Answer =
  | { readonly _tag: "Reply"; readonly reply: EventOf<"ModelReplied"> }
  | { readonly _tag: "Failure"; readonly failure: ModelFailure }
  | { readonly _tag: "Stall"; readonly phase: StreamPhase; readonly silentMs: number }
  | { readonly _tag: "CutOff" }
  | { readonly _tag: "None" }

/** The journal keeps a retried failure's words, and not its kind. */
const inWords = (message: string): ModelFailure => {
  const status = /\bHTTP (\d{3})\b/.exec(message)?.[1]
  const { kind } = Failure.classify({ status: status === undefined ? undefined : Number(status), body: message }, 0)
  return Failure.of(kind, message)
}

const retried = ({ reason, message, delayMs, phase, silentMs = 0 }: EventOf<"Retrying">): Answer => {
  if (phase !== undefined) return { _tag: "Stall", phase, silentMs }
  const fail = (failure: ModelFailure): Answer => ({ _tag: "Failure", failure })
  const { kind } = inWords(message)
  switch (reason) {
    case "cut-off":
      return { _tag: "CutOff" }
    case "context":
      return fail(Failure.of("context", message))
    case "adapted":
      return fail(new ModelFailure({ kind, message, passing: false, adapted: true }))
    case "fallback":
      return fail(inWords(message))
    case "model-error": {
      // The stored delay has its jitter, and the provider's own wish.
      const passing = Failure.of(kind, message).passing ? kind : "server"
      return fail(new ModelFailure({ kind: passing, message, passing: true, retryAfterMs: delayMs }))
    }
    case "stall":
    case "defect":
      return { _tag: "None" }
  }
}

const final = ({ cause }: EventOf<"Ended">): Answer => {
  if (cause._tag === "Stalled") return { _tag: "Stall", phase: cause.phase, silentMs: cause.silentMs }
  if (cause._tag === "RepeatedFailure") return { _tag: "CutOff" }
  if (cause._tag !== "ModelError") return { _tag: "None" }
  // A kind that this version does not know is one that does not pass.
  const kind = cause.kind as FailureKind
  const passing = Failure.of(kind, "").passing === true && !Failure.isCertificate(cause.message)
  return { _tag: "Failure", failure: new ModelFailure({ kind, message: cause.message, passing }) }
}

/** What came of a stored request. */
export const of = ({ reply, verdict }: Attempt): Answer => {
  if (reply !== undefined) return { _tag: "Reply", reply }
  if (verdict === undefined) return { _tag: "None" }
  return verdict._tag === "Retrying" ? retried(verdict) : final(verdict)
}

const stepsOf = (part: Part): ReadonlyArray<Step.Step> => {
  if (part._tag !== "Call") return part._tag === "Text" ? [Step.say(part.text)] : []
  if (part.malformed === undefined) return [Step.call(part.name, part.input)]
  return [Step.announce(part.name), Step.args(part.malformed)]
}

/** An attempt as a script would give it, for a fault to be put into. */
export const steps = ({ reply, usage }: Attempt): ReadonlyArray<Step.Step> =>
  reply === undefined
    ? [Step.httpError(500)]
    : [
        Step.spend({ input: usage.inputTokens, cached: usage.cachedInputTokens, output: usage.outputTokens }),
        ...reply.parts.flatMap(stepsOf),
        ...(reply.cut ? [Step.finishAtLength] : [])
      ]

/** The sign of life that begins each phase of silence. */
export const SIGNS: Record<StreamPhase, Progress> = {
  "first-chunk": { _tag: "KeepAlive" },
  reasoning: { _tag: "Reasoning" },
  streaming: { _tag: "Closed" },
  "buffered-call": { _tag: "Call" }
}

/** A stored reply as a model gives it. Its calls get ids of their own, since a provider's may repeat. */
export const replyOf = ({ turn }: Attempt, stored: EventOf<"ModelReplied">): Omit<Reply, "usage"> => ({
  parts: stored.parts.map((part, index) => (part._tag === "Call" ? { ...part, id: `stored_${turn}_${index}` } : part)),
  cut: stored.cut,
  stoppedForCall: stored.missedCallAt !== undefined
})

/** A reply that reached the output cap in the middle of a call. */
export const CUT_OFF: Omit<Reply, "usage"> = { parts: [{ _tag: "Call", id: "cut", name: "cut", input: {} }], cut: true }

/** Lets time pass with a sign of life at every `tickMs`, so that it is no stall. */
export const alive: (ms: number, tickMs: number, report: (progress: Progress) => void) => Effect.Effect<void> =
  Effect.fnUntraced(function* (ms, tickMs, report) {
    for (let left = ms; left > 0; left -= tickMs) {
      report(SIGNS.reasoning)
      yield* Effect.sleep(Math.min(left, tickMs))
    }
  })
