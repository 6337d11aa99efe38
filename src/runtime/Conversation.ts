import * as Effect from "effect/Effect"
import type { Refused } from "../admission/Refused.js"
import { type Ending, endingOf, type RunRecord } from "../run/RunRecord.js"
import * as RunState from "../run/RunState.js"
import type { Row, StoreError } from "../store/Store.js"
import * as Control from "./Control.js"
import * as Records from "./Records.js"
import type { Runtime } from "./Runtime.js"
import * as Restore from "./start/Restore.js"

// A message to a run, live or ended, and the ending that answers it.

/** How sending a message can fail. */
export type Failure = Control.NotDelivered | Refused | Control.Unreachable

/** What only the owner of a run can do. */
export interface Owner {
  /** Starts its next round. */
  resume(row: Row, terms: Restore.Terms): Effect.Effect<void, Refused | StoreError>
  /** Collects the ending that comes of a wait, which is then not announced too. */
  collecting(wait: Effect.Effect<Ending, Failure>): Effect.Effect<Ending, Failure>
}

/** Runs an effect with the owner of one run at hand. */
export type AsOwner = <A>(use: (owner: Owner) => Effect.Effect<A, Failure>) => Effect.Effect<A, Failure>

/** Gives the round that will read the text. */
const deliver: (runtime: Runtime, id: string, text: string, owner: Owner) => Effect.Effect<number, Failure> =
  Effect.fnUntraced(function* (runtime, id, text, owner) {
    while (true) {
      const local = Control.settledHere(runtime, id)
      const round = yield* Control.offer(runtime, id, text)
      if (round !== undefined) return round
      yield* local?.ending ?? Effect.void
      const row = yield* Control.row(runtime, id)
      const { state } = row
      if (state.cause === null) {
        // Either somebody else has resumed it, or the store has yet to take its ending.
        if (state.round === local?.journal.state.round) yield* runtime.store.changed(id, row.seq)
        continue
      }
      const isResumed = yield* owner.resume(row, { text, fresh: false, followUp: true, named: true }).pipe(
        Effect.as(true),
        Effect.catchIf(Restore.wasTaken, () => Effect.succeed(false))
      )
      if (isResumed) return state.round + 1
    }
  })

/** The record at the end of an earlier round. */
const recordAfter = Effect.fnUntraced(function* (runtime: Runtime, row: Row, round: number) {
  const { id } = row.state
  let state: RunState.RunState | undefined
  for (const event of yield* runtime.store.events(id)) {
    state = event._tag === "Launched" ? RunState.launched(event) : state && RunState.apply(state, event)
    if (event._tag === "Ended" && state?.round === round) {
      return RunState.toRecord(state, event.at, (yield* Records.usageBelow(runtime, [row]))(id))
    }
  }
  return yield* new Control.RunNotFound({ id })
})

/** Waits for the end of one round. The next message may have started another before this looks. */
const endOf: (runtime: Runtime, id: string, round: number) => Effect.Effect<RunRecord, Control.Unreachable> =
  Effect.fnUntraced(function* (runtime, id, round) {
    while (true) {
      const local = runtime.registry.find(id)
      const ending = local?.journal.state.round === round ? yield* local.ending : undefined
      if (ending !== undefined) return ending.record
      const row = yield* Control.row(runtime, id)
      if (row.state.round > round || row.state.cause !== null) return yield* recordAfter(runtime, row, round)
      yield* runtime.store.changed(id, row.seq)
    }
  })

/** Steers a live run or resumes an ended one, in the order of the calls. */
export const tell = (runtime: Runtime, id: string, text: string, asOwner: AsOwner): Effect.Effect<void, Failure> =>
  runtime.sending.queued(id, (inTurn) => asOwner((owner) => Effect.asVoid(inTurn(deliver(runtime, id, text, owner)))))

/** The same, and then it waits for the ending that answers. */
export const send = (runtime: Runtime, id: string, text: string, asOwner: AsOwner): Effect.Effect<Ending, Failure> =>
  runtime.sending.queued(id, (inTurn) =>
    asOwner((owner) =>
      inTurn(deliver(runtime, id, text, owner)).pipe(
        Effect.flatMap((round) => Effect.map(endOf(runtime, id, round), endingOf)),
        (wait) => owner.collecting(wait)
      )
    )
  )
