import * as Arr from "effect/Array"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Schedule from "effect/Schedule"
import { type Halted, isCutOff, type Origin } from "../run/Cause.js"
import type { Event } from "../run/Event.js"
import type { RunRecord } from "../run/RunRecord.js"
import * as Secrets from "../run/Secrets.js"
import type { Command, Row, StoreError } from "../store/Store.js"
import * as Halt from "./Halt.js"
import { isMovable } from "./Placement.js"
import * as Records from "./Records.js"
import type { LiveRun, Runtime } from "./Runtime.js"
import type { Decision } from "./run/Approvals.js"

// What can be done to a run by its id. One that another process holds is reached through the store.

/** There is no run with this id, or it belongs to another session. */
export class RunNotFound extends Data.TaggedError("RunNotFound")<{ readonly id: string }> {
  override get message(): string {
    return `There is no run "${this.id}".`
  }
}

/** A steer, a signal or an approval that the run did not take. The message says why. */
export class NotDelivered extends Data.TaggedError("NotDelivered")<{ readonly message: string }> {}

/** How reaching a run can fail. */
export type Unreachable = RunNotFound | StoreError

/** The run as the store holds it. */
export const row = (runtime: Runtime, id: string): Effect.Effect<Row, Unreachable> =>
  Effect.flatMap(Records.row(runtime, id), (found) =>
    found === undefined ? new RunNotFound({ id }) : Effect.succeed(found)
  )

/** The run as it is now. */
export const record = (runtime: Runtime, id: string): Effect.Effect<RunRecord, Unreachable> =>
  Effect.suspend(() => {
    const run = runtime.registry.find(id)
    if (run !== undefined) return Effect.succeed(run.record())
    return row(runtime, id).pipe(
      Effect.flatMap((stored) => Records.of(runtime, [stored])),
      Effect.flatMap(([found]) => (found === undefined ? new RunNotFound({ id }) : Effect.succeed(found)))
    )
  })

/** Waits until the run has ended. */
export const ended: (runtime: Runtime, id: string) => Effect.Effect<RunRecord, Unreachable> = Effect.fnUntraced(
  function* (runtime, id) {
    while (true) {
      const ending = yield* runtime.registry.find(id)?.ending ?? Effect.succeed(undefined)
      if (ending !== undefined) return ending.record
      const { state } = yield* row(runtime, id)
      if (state.cause === null) yield* runtime.store.settled(id)
      else {
        const last = yield* record(runtime, id)
        if (last.cause !== null) return last
      }
    }
  }
)

/**
 * Posts a command, and reads on in the run's journal until `seen` knows what came of it, or the round ends. A node
 * may take a command and die, so `seen` may give one for the next.
 */
export const exchange: (
  runtime: Runtime,
  from: Row,
  command: Command,
  seen: (event: Event) => boolean | Command | undefined
) => Effect.Effect<boolean, Unreachable> = Effect.fnUntraced(function* (runtime, { state, seq }, command, seen) {
  const run = state.id
  if (!(yield* runtime.store.post({ run, command }))) return false
  while (true) {
    yield* row(runtime, run)
    for (const event of yield* runtime.store.events(run, seq)) {
      const verdict = event._tag === "Ended" ? false : seen(event)
      if (typeof verdict === "boolean") return verdict
      if (verdict !== undefined) yield* runtime.store.post({ run, command: verdict })
      seq++
    }
    yield* runtime.store.changed(run, seq)
  }
})

/** The run, if this process holds it for good. A movable one may leave with a message still in its mailbox. */
export const settledHere = (runtime: Runtime, id: string): LiveRun | undefined => {
  const run = runtime.registry.find(id)
  return run === undefined || isMovable(run.journal.state) ? undefined : run
}

/** Gives a run a message, and says in which round it is sure of a turn: in none, if the run has ended first. */
export const offer: (
  runtime: Runtime,
  run: string,
  text: string
) => Effect.Effect<number | undefined, NotDelivered | Unreachable> = Effect.fnUntraced(function* (runtime, run, text) {
  if (typeof text !== "string" || text.trim() === "")
    return yield* new NotDelivered({ message: "The message is empty." })
  if ((yield* record(runtime, run)).model === null) {
    return yield* new NotDelivered({ message: `${run} is not worked by a model, so it cannot take a message.` })
  }
  const id = yield* runtime.newId("steer")
  const local = settledHere(runtime, run)
  if (local !== undefined) return (yield* local.steer(id, text)) ? local.journal.state.round : undefined
  const from = yield* row(runtime, run)
  const { round } = from.state
  const command: Command = { _tag: "Steer", id, text: Secrets.redact(text, runtime.providers.models.keys), round }
  const isSure =
    from.state.cause === null &&
    (yield* exchange(runtime, from, command, (event) =>
      event._tag === "Taken" ? command : (event._tag === "Steered" && event.id === id) || undefined
    ))
  return isSure ? round : undefined
})

/** Gives a live run a message. It returns once the text is sure of a turn. */
export const steer = (runtime: Runtime, run: string, text: string): Effect.Effect<void, NotDelivered | Unreachable> =>
  Effect.flatMap(offer(runtime, run, text), (round) =>
    round === undefined
      ? new NotDelivered({ message: `${run} has ended, so the message was not delivered. Resume it with the message.` })
      : Effect.void
  )

/** Refuses to let a read-only caller direct a run that may write. */
export const withinCeiling = (
  runtime: Runtime,
  caller: { readonly readOnly?: boolean | undefined },
  id: string,
  name = id
): Effect.Effect<void, NotDelivered | Unreachable> =>
  caller.readOnly
    ? Effect.flatMap(row(runtime, id), ({ state }) =>
        state.ceiling.readOnly
          ? Effect.void
          : new NotDelivered({ message: `${name} may write and run commands, and this session is read-only.` })
      )
    : Effect.void

/** Why a run is stopped from outside. Only a person's act is `UserInterrupt`. */
export type Stop = Extract<Command, { _tag: "Abort" }>["cause"]

const LOOK_AGAIN = "500 millis"

/** Ends the runs below this one that no process holds, from the bottom up, as stopped by it. */
export const closeBelow: (runtime: Runtime, run: string, origin: Origin) => Effect.Effect<void, StoreError> =
  Effect.fnUntraced(function* (runtime, run, origin) {
    const children = (yield* runtime.store.rows({ parents: [run], live: true })).filter(({ vacant }) => vacant)
    for (const { state } of children) yield* closeBelow(runtime, state.id, origin)
    yield* Records.close(runtime, children, { _tag: "ParentStopped", origin })
  })

/** Stops a run and its subtree, and waits until it has ended. A run that has ended already stays as it is. */
export const abort: (runtime: Runtime, run: string, cause: Stop) => Effect.Effect<RunRecord, Unreachable> =
  Effect.fnUntraced(function* (runtime, run, cause) {
    const stop = { _tag: cause }
    const origin: Origin = { _tag: cause === "Interrupted" ? "ParentAbort" : cause }
    let asked: Row | undefined
    while (true) {
      const local = runtime.registry.find(run)
      local?.stop(stop)
      const ending = yield* local?.ending ?? Effect.succeed(undefined)
      if (ending !== undefined) return ending.record
      const now = yield* row(runtime, run)
      const { round } = now.state
      if (now.state.cause !== null || round > (asked?.state.round ?? round)) return yield* ended(runtime, run)
      // A run that no process holds is ended here.
      if (now.vacant) yield* Effect.zipRight(closeBelow(runtime, run, origin), Records.close(runtime, [now], stop))
      else {
        if (now.epoch !== asked?.epoch) yield* runtime.store.post({ run, command: { _tag: "Abort", cause } })
        asked = now
        // The node that was asked may die before it has obeyed.
        const settled = runtime.store.settled(run)
        yield* isMovable(now.state) ? Effect.timeoutOption(settled, LOOK_AGAIN) : settled
      }
    }
  })

/** Ends an agent's items in a session that have not begun, here at once, and in its cluster soon. */
export const halt = (runtime: Runtime, session: string, agent: string, cause: Halted): void => {
  const isWaiting = ({ state }: Pick<Row, "state">): boolean => state.agent === agent && Halt.isWaiting(state)
  for (const run of runtime.registry.inSession(session)) if (isWaiting(run.journal)) run.stop(cause)
  // A node may take or give up a run at any moment, so this looks until none is left.
  const elsewhere = Effect.gen(function* () {
    const waiting = (yield* runtime.placement.liveRows(session)).filter(isWaiting)
    const [held, vacant] = Arr.partition(waiting, (row) => row.vacant === true)
    yield* Records.close(runtime, vacant, cause)
    for (const { state } of held) yield* runtime.store.post({ run: state.id, command: { _tag: "Halt", cause } })
    return waiting.length
  })
  const untilNone = Effect.repeat(elsewhere, { until: (left) => left === 0, schedule: Schedule.spaced(LOOK_AGAIN) })
  runtime.background("halting a fan-out", Effect.ignoreLogged(untilNone))
}

const LONGEST_ABORT = "30 seconds"

/** Aborts runs in other processes, for a caller that is itself ending: it cannot fail, and does not wait for ever. */
export const abortAll = (
  runtime: Runtime,
  find: Effect.Effect<ReadonlyArray<{ readonly id: string }>, StoreError>,
  cause: Stop
): Effect.Effect<void> => {
  const abortEach = (runs: ReadonlyArray<{ readonly id: string }>): Effect.Effect<void, { readonly message: string }> =>
    Effect.forEach(runs, ({ id }) => abort(runtime, id, cause), { concurrency: "unbounded", discard: true }).pipe(
      Effect.interruptible,
      Effect.timeoutFail({ duration: LONGEST_ABORT, onTimeout: () => ({ message: "They did not answer." }) }),
      // In a fiber of its own, the interruption that ends the caller does not cut it short.
      Effect.fork,
      Effect.flatMap(Fiber.join)
    )
  return find.pipe(
    Effect.flatMap((runs) => (runs.length === 0 ? Effect.void : abortEach(runs))),
    Effect.catchAll(({ message }) => Effect.logWarning(`Some runs may still be live on the workers. ${message}`))
  )
}

/** If the run moves, its next node has the same request, and gets the same answer. */
const decideThere = (
  runtime: Runtime,
  from: Row,
  approval: string,
  { approved, by, reason }: Decision
): Effect.Effect<boolean, Unreachable> => {
  const hide = (text: string | undefined): string | undefined =>
    text && Secrets.redact(text, runtime.providers.models.keys)
  const command: Command = { _tag: "Decide", approval, approved, by: hide(by), reason: hide(reason) }
  return exchange(runtime, from, command, (event) => {
    if (event._tag === "Taken") return command
    if (event._tag === "ModelCalled") return false
    return event._tag === "ApprovalDecided" && event.id === approval ? event.approved === approved : undefined
  })
}

/** The most characters in the name of who decides, and in their reason. */
const MAX_NOTE = 10_000

const isNote = (text: unknown): boolean => text === undefined || (typeof text === "string" && text.length <= MAX_NOTE)

/** Answers a run's request for approval: the one named, or else its oldest. It returns once the answer is stored. */
export const decide: (
  runtime: Runtime,
  run: string,
  decision: Decision,
  request?: string
) => Effect.Effect<void, NotDelivered | Unreachable> = Effect.fnUntraced(function* (runtime, run, decision, request) {
  // The text "false", as from a form, must not pass for a yes.
  if (typeof decision.approved !== "boolean")
    return yield* new NotDelivered({ message: "The answer must be true or false." })
  if (!isNote(decision.by) || !isNote(decision.reason)) {
    return yield* new NotDelivered({ message: `"by" and "reason" must be texts of at most ${MAX_NOTE} characters.` })
  }
  const holder = settledHere(runtime, run) ?? (yield* row(runtime, run))
  const { approvals, cause } = "journal" in holder ? holder.journal.state : holder.state
  if (cause !== null && isCutOff(cause)) {
    return yield* new NotDelivered({ message: `${run} was cut off. Recover or resume it, and then answer again.` })
  }
  const asked = approvals.find(({ id }) => request === undefined || id === request)
  const isTaken =
    asked !== undefined &&
    (yield* "journal" in holder ? holder.decide(asked.id, decision) : decideThere(runtime, holder, asked.id, decision))
  if (!isTaken) return yield* new NotDelivered({ message: `${run} is not waiting for that approval.` })
})
