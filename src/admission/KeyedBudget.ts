import * as Effect from "effect/Effect"
import type { Service, StoreError } from "../store/Store.js"
import { Budget } from "./Budget.js"
import * as Limits from "./Limits.js"

/** One cap on tokens or money for all the sessions that give the same key, in every process on the store. */
export interface Options {
  readonly key: string
  /** Input plus output. */
  readonly maxTokens?: number | undefined
  /** US dollars. A model with no known price is then refused. */
  readonly maxCostUsd?: number | undefined
}

/** A copy of what has been spent under a key. The store adds to it with each call's event, and nothing takes from it. */
export class KeyedBudget extends Budget {
  readonly key: string

  constructor(
    private readonly store: Pick<Service, "spent">,
    { key, maxTokens, maxCostUsd }: Options
  ) {
    super(`in the budget ${JSON.stringify(key)},`, Limits.make(Limits.NONE, { maxTokens, maxCostUsd }))
    this.key = key
  }

  /** Reads what all sessions have spent, if there is a cap to test. */
  get refresh(): Effect.Effect<void, StoreError> {
    if (Math.min(this.limits.maxTokens, this.limits.maxCostUsd) === Infinity) return Effect.void
    // The store may be behind what this process has charged, and reads may overtake each other.
    return Effect.map(this.store.spent(this.key), ({ tokens, costUsd }) => {
      this.tokens = Math.max(this.tokens, tokens)
      this.costUsd = Math.max(this.costUsd, costUsd)
    })
  }

  override recount(stored: Effect.Effect<void>): Effect.Effect<void> {
    return Effect.zipRight(stored, Effect.ignoreLogged(this.refresh))
  }
}
