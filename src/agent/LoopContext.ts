import * as Data from "effect/Data"
import type * as Effect from "effect/Effect"
import type { Task } from "../actor/Actor.js"
import type { AwakeClock } from "../actor/AwakeClock.js"
import type { Breaker } from "../actor/Breaker.js"
import type { Model, ModelFailure } from "../model/Model.js"
import type { Origin, StreamPhase } from "../run/Cause.js"
import type { Notice, Unstamped } from "../run/Event.js"
import type { Ending } from "../run/RunRecord.js"
import type { Liveness, RunState } from "../run/RunState.js"
import type { RunAccess } from "../tools/Invocation.js"
import type { Caller } from "../tools/Tool.js"
import type * as Agent from "./Agent.js"
import type { Circling } from "./Circling.js"
import type { Stack } from "./Middleware.js"
import type { OpenCall, Transcript } from "./Transcript.js"

/** A run's journal, as its worker uses it. */
export interface Journal {
  readonly state: RunState
  readonly transcript: Transcript
  /** Takes a new event over, and folds it in at once. It is stored with the next group commit. */
  record(event: Unstamped): void
  /** Updates what the run is waiting on. That is worth showing, and not worth an event. */
  show(liveness: Liveness): void
  /** Waits until all that was recorded is stored. If it cannot be, the run is stopped. */
  readonly stored: Effect.Effect<void>
}

/** The endings of a run's children. */
export interface Inbox {
  /** How many children are live. */
  readonly live: number
  /** The endings that have not been taken, oldest first. */
  readonly endings: ReadonlyArray<Ending>
  /** Takes a batch out of the inbox, and cuts each ending to its share. */
  take(batch: ReadonlyArray<Ending>): ReadonlyArray<Notice>
  /** Waits for an ending or a steer. */
  readonly news: Effect.Effect<void>
  /** The list of its live children, if the prompt no longer shows them. */
  roster(): { readonly text: string; readonly handles: ReadonlyArray<string> } | undefined
}

/** What a run can wait for without its slots. */
export type Wait = "children" | "approval" | "sleep" | "signal" | "slot"

/** A run's place among those that may work at once. */
export interface Slots {
  /** Waits until the run holds its slots. */
  readonly acquire: Effect.Effect<void>
  /** Gives the slots up, and stops the clock of the `timeout`, while the run only waits. `acquire` takes them back. */
  whileWaiting<A, E>(on: Wait, wait: Effect.Effect<A, E>): Effect.Effect<A, E>
  /** Says whether other work goes on beside the waits. The run then keeps its slots. */
  setBusy(isBusy: boolean): void
}

/** What the failures of this round change about the next attempt. It is kept in memory, so a new round starts without. */
export interface RetryState {
  /** The phases that stalled in this turn. */
  readonly stalled: Set<StreamPhase>
  /** How often each kind of failure has been retried in this turn. */
  readonly retried: Map<string, number>
  /** The size, in characters, of the smallest request that the provider refused as too long. */
  refusedSize: number
  /** The last time of each tool error, by its fingerprint. */
  readonly toolErrors: Map<string, { readonly text: string; readonly subject: string; readonly changes: number }>
  /** How many calls have succeeded that may have changed something. */
  changes: number
  readonly circling: Circling
  /** What to tell the model before its next turn. */
  advice: Array<string>
}

/** A reply that is being shown to whoever is watching. */
export interface OpenReply {
  say(tag: "Text" | "Reasoning", text: string): void
  close(): void
}

/** All that the agent loop is given. */
export interface LoopContext {
  readonly agent: Agent.Any<never>
  readonly caller: Caller
  readonly access: RunAccess
  readonly journal: Journal
  readonly inbox: Inbox
  readonly clock: AwakeClock
  readonly breaker: Breaker
  readonly retryState: RetryState
  readonly slots: Slots
  readonly middleware: Stack
  /** Waits out the provider's cool-down, if it has one, and brings what `overspent` reads up to date. */
  cleared(model: Model): Effect.Effect<void>
  /** The cap on tokens or money that is used up, of the run, its session or the process. */
  overspent(): Origin | undefined
  /** Asks a person. Gives the reason if the answer is no. */
  approval(call: OpenCall): Effect.Effect<string | undefined>
  /** Begins to show a reply. `unsaved` is the end of its text that the journal does not hold, for a reader that comes late. */
  openReply(unsaved: { readonly text: string }): OpenReply
  /** Hides keys. */
  redact(text: string): string
  /** Starts a task that the worker owns, in the span of the tool call at this position, or else of the model call. */
  fork<A, E>(name: string, effect: Effect.Effect<A, E>, call?: number): Task<A, E>
}

/** The model went silent for longer than its phase allows. */
export class Stall extends Data.TaggedError("Stall")<{
  readonly phase: StreamPhase
  readonly silentMs: number
  readonly mayHideCall: boolean
}> {}

/** A reply reached the output cap before it was of any use. */
export class CutOff extends Data.TaggedError("CutOff")<{ readonly isRepetition: boolean }> {}

/** How a turn can fail. The loop retries none of them: that is the supervisor's job. */
export type TurnFailure = ModelFailure | Stall | CutOff

/** The breaker's names for the failures of a turn. */
export const KIND = {
  error: "model-error",
  stall: "stall",
  cutOff: "cut-off",
  context: "context",
  adapted: "adapted",
  fallback: "fallback",
  noCall: "no-call"
} as const

const OF_ONE_TURN = [KIND.error, KIND.stall, KIND.context, KIND.adapted]

/** Forgets the failures of a turn, once it has had its reply or goes to another model. */
export const forgetTurn = ({ stalled, retried }: RetryState, breaker: Breaker): void => {
  if (retried.size === 0) return
  stalled.clear()
  retried.clear()
  for (const kind of OF_ONE_TURN) breaker.reset(kind)
}
