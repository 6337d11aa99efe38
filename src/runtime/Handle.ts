import * as Chunk from "effect/Chunk"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Option from "effect/Option"
import * as Record from "effect/Record"
import * as Stream from "effect/Stream"
import type { Refused } from "../admission/Refused.js"
import type { Cause } from "../run/Cause.js"
import type { Event } from "../run/Event.js"
import type { RunRecord } from "../run/RunRecord.js"
import * as Control from "./Control.js"
import * as Conversation from "./Conversation.js"
import type { Delta } from "./deltas/Cursor.js"
import * as Deltas from "./deltas/Deltas.js"
import type { Runtime } from "./Runtime.js"
import * as Signals from "./Signals.js"

/** The record of a run that has ended. Its `status` says whether it has a result, and its `cause` whether a `Failure`. */
export type Ended<Result = unknown, Failure = unknown> = Omit<RunRecord, "status" | "cause" | "outcome" | "result"> & {
  readonly cause:
    | Exclude<Cause, { readonly _tag: "Failed" }>
    | { readonly _tag: "Failed"; readonly message: string; readonly error: Failure }
  readonly outcome: string
} & (
    | { readonly status: "completed"; readonly result: Result }
    | { readonly status: "blocked" | "aborted" | "failed"; readonly result: null }
  )

/** A way to reach one run, in this process or another. */
export interface Handle<Result = unknown, E = never, Failure = unknown> {
  readonly id: string
  /** Waits for the ending, and collects it. However the run ended, this is a value. */
  readonly await: Effect.Effect<Ended<Result, Failure>, E>
  /** The run as it is now. */
  readonly record: Effect.Effect<RunRecord, Control.Unreachable>
  /** Returns once the text is sure of a turn. */
  steer(text: string): Effect.Effect<void, Control.NotDelivered | Control.Unreachable>
  /** Steers a live run, or starts the next round of an ended one. `deltas` and `await` are then those of that round. */
  tell(text: string): Effect.Effect<void, Control.NotDelivered | Refused | Control.Unreachable>
  /** The same, and then it waits for the ending that answers the text, and collects it. */
  send(text: string): Effect.Effect<Ended<Result, Failure>, Control.NotDelivered | Refused | Control.Unreachable>
  /** Stops the run and its subtree, and waits. The cause is `ParentAbort`, or `UserInterrupt` if a person asked. */
  abort(options?: { readonly by?: "person" | "parent" }): Effect.Effect<RunRecord, Control.Unreachable>
  /** Answers the request for approval with this id, or else the oldest. The model reads the `reason` for a no. */
  decide(
    approved: boolean,
    approval?: string,
    options?: { readonly by?: string | undefined; readonly reason?: string | undefined }
  ): Effect.Effect<void, Control.NotDelivered | Control.Unreachable>
  /** Answers the run's `Durable.signal` of this key with a JSON value, now or ahead of time. Returns once it is stored. */
  signal(key: string, value: unknown): Effect.Effect<void, Control.NotDelivered | Control.Unreachable>
  /** The events stored so far. */
  readonly history: Effect.Effect<ReadonlyArray<Event>, Control.Unreachable>
  /** The events from the first, as they are stored, until the run has ended. A slow reader slows no run. */
  readonly events: Stream.Stream<Event, Control.Unreachable>
  /** What it and all below it write, from the start of its latest round to the end. A slow reader slows no run. */
  readonly deltas: Stream.Stream<Delta, Control.Unreachable>
}

/** How a run's result and its typed failure are read. An older schema may have let either in. */
export interface Decoders<Result, Failure> {
  result(json: unknown): Either.Either<Result, string>
  error(json: unknown): Either.Either<Failure, string>
}

/** A record as that of an ended run. */
export const ended = <Result, Failure>(
  record: RunRecord,
  decode: Decoders<Result, Failure>
): Ended<Result, Failure> => {
  const { status, cause, outcome } = record
  if (cause === null || outcome === null || status === "queued" || status === "running" || status === "waiting") {
    throw new Error(`${record.id} has not ended.`)
  }
  const misfit = (what: "result" | "error", problem: string): Ended<Result, Failure> => {
    const message = `it ${status}, but its stored ${what} does not fit today's \`${what}\` of "${record.agent}": ${problem}`
    return { ...record, cause: { _tag: "Crashed", message }, outcome, status: "failed", result: null }
  }
  if (cause._tag === "Failed") {
    return Either.match(decode.error(cause.error), {
      onRight: (error) => ({ ...record, cause: { ...cause, error }, outcome, status: "failed", result: null }),
      onLeft: (problem) => misfit("error", problem)
    })
  }
  if (status !== "completed") return { ...record, cause, outcome, status, result: null }
  return Either.match(decode.result(record.result), {
    onRight: (result) => ({ ...record, cause, outcome, status, result }),
    onLeft: (problem) => misfit("result", problem)
  })
}

const follow = (runtime: Runtime, id: string): Stream.Stream<Event, Control.Unreachable> =>
  Stream.paginateChunkEffect(
    0,
    Effect.fnUntraced(function* (seq) {
      const before = yield* Control.row(runtime, id)
      if (before.seq === seq && before.state.cause === null) yield* runtime.store.changed(id, seq)
      const events = yield* runtime.store.events(id, seq)
      const isOver = before.state.cause !== null
      return [Chunk.unsafeFromArray(events), isOver ? Option.none() : Option.some(seq + events.length)] as const
    })
  )

const TARGET = Symbol("effect-subagents/Handle")

/** What the handles of one launch, or of one caller, have in common. */
export interface Owner<Result, Failure> {
  readonly runtime: Runtime
  readonly ceiling: { readonly readOnly?: boolean | undefined }
  readonly decode: Decoders<Result, Failure>
  asOwnerOf(id: string): Conversation.AsOwner
  /** Hears of each message or decision that goes through one of the handles. */
  readonly onDirect?: (() => void) | undefined
}

interface Target {
  readonly owner: Owner<unknown, unknown>
  readonly id: string
  readonly ending: () => Effect.Effect<Ended, unknown>
}

/** What comes before a message or a decision. A read-only caller may always say no. */
const direct = (
  { runtime, ceiling, onDirect }: Target["owner"],
  id: string,
  isNo = false
): Effect.Effect<void, Control.NotDelivered | Control.Unreachable> =>
  Effect.suspend(() => {
    onDirect?.()
    return isNo ? Effect.void : Control.withinCeiling(runtime, ceiling, id)
  })

const asOwner =
  (owner: Target["owner"], id: string): Conversation.AsOwner =>
  (use) =>
    Effect.zipRight(direct(owner, id), owner.asOwnerOf(id)(use))

const MEMBERS: { readonly [Key in keyof Handle]: (target: Target) => Handle<unknown, unknown>[Key] } = {
  id: ({ id }) => id,
  await: ({ ending }) => Effect.suspend(ending),
  record: ({ owner: { runtime }, id }) => Control.record(runtime, id),
  steer:
    ({ owner, id }) =>
    (text) =>
      Effect.zipRight(direct(owner, id), Control.steer(owner.runtime, id, text)),
  tell:
    ({ owner, id }) =>
    (text) =>
      Conversation.tell(owner.runtime, id, text, asOwner(owner, id)),
  send:
    ({ owner, id }) =>
    (text) =>
      Effect.map(Conversation.send(owner.runtime, id, text, asOwner(owner, id)), ({ record }) =>
        ended(record, owner.decode)
      ),
  abort:
    ({ owner: { runtime }, id }) =>
    (options) =>
      Control.abort(runtime, id, options?.by === "person" ? "UserInterrupt" : "ParentAbort"),
  decide:
    ({ owner, id }) =>
    (approved, approval, options) =>
      Effect.zipRight(
        direct(owner, id, !approved),
        Control.decide(owner.runtime, id, { ...options, approved }, approval)
      ),
  signal:
    ({ owner: { runtime, ceiling }, id }) =>
    (key, value) =>
      Effect.zipRight(Control.withinCeiling(runtime, ceiling, id), Signals.send(runtime, id, key, value)),
  history: ({ owner: { runtime }, id }) =>
    Effect.suspend(() => Effect.zipRight(Control.row(runtime, id), runtime.store.events(id))),
  events: ({ owner: { runtime }, id }) => Stream.suspend(() => follow(runtime, id)),
  deltas: ({ owner: { runtime }, id }) => Deltas.ofRun(runtime, id)
}

// A fan-out gives a handle for each run, so a member is made when it is read. Each is still an own property, to spread.
const PROPERTIES: PropertyDescriptorMap = Record.map(MEMBERS, (make) => ({
  enumerable: true,
  get(this: { readonly [TARGET]: Target }): unknown {
    return make(this[TARGET])
  }
}))

/** The handle of a run, given how to wait for it. */
export const make = <Result, E, Failure>(
  owner: Owner<Result, Failure>,
  id: string,
  ending: () => Effect.Effect<Ended<Result, Failure>, E>
): Handle<Result, E, Failure> => {
  const handle: object = Object.defineProperty({}, TARGET, { value: { owner, id, ending } satisfies Target })
  // `MEMBERS` has the type of each member, which a property descriptor cannot carry.
  return Object.defineProperties(handle, PROPERTIES) as Handle<Result, E, Failure>
}
