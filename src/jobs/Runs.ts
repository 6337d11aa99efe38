import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import type { RunRecord } from "../run/RunRecord.js"
import * as Control from "../runtime/Control.js"
import type { Subagents } from "../session/Subagents.js"
import type { StoreError } from "../store/Store.js"
import { runtimeOf } from "./Request.js"

/** The ids of runs and sessions that start so: at most `limit` of each. */
export const startingWith = (
  prefix: string,
  limit: number
): Effect.Effect<ReadonlyArray<string>, StoreError, Subagents> =>
  Effect.flatMap(runtimeOf, ({ store }) =>
    Effect.map(store.startingWith(prefix, limit), ({ runs, sessions }) => [...sessions, ...runs])
  )

/** The ids of the live runs whose process is known to be stopped. */
export const suspended: Effect.Effect<ReadonlySet<string>, StoreError, Subagents> = runtimeOf.pipe(
  Effect.flatMap(({ store }) => store.suspended ?? Effect.succeed([])),
  Effect.map((rows) => new Set(rows.map(({ state }) => state.id)))
)

/** Aborts runs for a person, and waits. The queued ones are told first, or each would begin in the slot of the last. */
export const abort: (
  runs: ReadonlyArray<Pick<RunRecord, "id" | "status">>
) => Effect.Effect<void, Control.Unreachable, Subagents> = Effect.fnUntraced(function* (runs) {
  const runtime = yield* runtimeOf
  const inTurn = Arr.partition(runs, ({ status }) => status !== "queued").flat()
  for (const { id } of inTurn)
    yield* runtime.store.post({ run: id, command: { _tag: "Abort", cause: "UserInterrupt" } })
  for (const { id } of inTurn) yield* Control.abort(runtime, id, "UserInterrupt")
})
