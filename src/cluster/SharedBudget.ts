import * as Effect from "effect/Effect"
import { type Pool, Slots } from "../actor/Slots.js"
import { Budget } from "../admission/Budget.js"
import type { Limits } from "../admission/Limits.js"
import type * as Agent from "../agent/Agent.js"
import type * as Commons from "../store/Commons.js"
import type { Service, StoreError } from "../store/Store.js"
import { SharedSlots } from "./SharedSlots.js"

/** The budget of a session whose runs are spread over a cluster. The store has the true figures, and this is a copy. */
export class SharedBudget extends Budget {
  constructor(
    private readonly store: Pick<Service, "tally">,
    private readonly commons: Commons.Service,
    private readonly session: string,
    limits: Limits,
    source: Agent.Source | undefined
  ) {
    super("the session's", limits, source)
  }

  override get slots(): Pool {
    return this.pool(["session", this.session], this.limits.maxParallel)
  }

  override slotsOf({ name, settings }: Agent.Any): Pool {
    return this.pool(["agent", this.session, name], settings.maxParallel)
  }

  override recount(stored: Effect.Effect<void>): Effect.Effect<void> {
    const isCapped = Math.min(this.limits.maxTokens, this.limits.maxCostUsd) < Infinity
    return isCapped ? Effect.zipRight(stored, Effect.ignoreLogged(this.refresh)) : Effect.void
  }

  override inTurn<A, E>(
    launch: Effect.Effect<A, E>,
    stored: (launched: A) => Effect.Effect<void>
  ): Effect.Effect<A, E | StoreError> {
    return this.pool(["launch", this.session], 1).with(Effect.zipRight(this.refresh, Effect.tap(launch, stored)))
  }

  /** Reads what all processes have used. */
  private get refresh(): Effect.Effect<void, StoreError> {
    return Effect.map(this.store.tally(this.session), (tally) => this.restore(tally))
  }

  private pool(name: ReadonlyArray<string>, size: number): Pool {
    return size === Infinity ? new Slots(size) : new SharedSlots(this.commons, name, size)
  }
}
