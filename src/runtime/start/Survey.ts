import * as Effect from "effect/Effect"
import type * as Option from "effect/Option"
import type { Row, StoreError } from "../../store/Store.js"
import type { Runtime } from "../Runtime.js"
import * as Checks from "./Checks.js"

/** The reads that runs which are resumed together share. Each is made once, when the first run needs it. */
export interface Survey {
  readonly catalogChange: Effect.Effect<Option.Option<string>>
  /** The ids of those that have children. */
  readonly parents: Effect.Effect<ReadonlySet<string | null>, StoreError>
}

/** A survey of these ended runs. */
export const make = (runtime: Runtime, rows: ReadonlyArray<Row>): Effect.Effect<Survey> => {
  const children = Effect.suspend(() => runtime.store.rows({ parents: rows.map(({ state }) => state.id) }))
  return Effect.all({
    catalogChange: Effect.cached(Checks.catalogChange(runtime)),
    parents: Effect.cached(Effect.map(children, (found) => new Set(found.map(({ state }) => state.parent))))
  })
}
