import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Store } from "./Store.js"

/** A store in which no run has lost its process. Reading through it stores nothing, since no run has to be ended. */
export const withoutOrphans: Layer.Layer<Store, never, Store> = Layer.effect(
  Store,
  Effect.map(Store, (store) => ({ ...store, orphans: Effect.succeed([]) }))
)
