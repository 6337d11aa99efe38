import * as Effect from "effect/Effect"
import { type Pool, Slots } from "../actor/Slots.js"
import type * as Agent from "../agent/Agent.js"
import type { Origin } from "../run/Cause.js"
import type { Spending } from "../run/Usage.js"
import type { StoreError, Tally } from "../store/Store.js"
import type { Limits } from "./Limits.js"

/** The cap that this much spending has reached, if any. `whose` names the owner of the caps. */
export const reached = (
  spent: Spending,
  caps: Pick<Limits, "maxTokens" | "maxCostUsd">,
  whose: string
): Extract<Origin, { _tag: "LimitReached" }> | undefined => {
  if (spent.tokens >= caps.maxTokens) {
    const detail = `${whose} max_tokens is ${caps.maxTokens}, and ${spent.tokens} are used`
    return { _tag: "LimitReached", limit: "tokens", detail }
  }
  if (spent.costUsd < caps.maxCostUsd) return undefined
  const detail = `${whose} max_cost_usd is ${caps.maxCostUsd}, and ${spent.costUsd.toFixed(4)} is spent`
  return { _tag: "LimitReached", limit: "cost", detail }
}

/** What a session, or the process, has used of its limits. A session's is rebuilt from its rows. */
export class Budget implements Spending {
  tokens = 0
  costUsd = 0
  /** Launches made by models and agents. */
  delegated = 0
  private readonly ownSlots: Slots
  private launches = new Map<string, number>()
  private readonly agentSlots = new Map<string, Slots>()

  constructor(
    /** The words that go before the name of a cap, such as "the session's". */
    readonly whose: string,
    public limits: Limits,
    /** Where the limits were written. */
    public source?: Agent.Source | undefined
  ) {
    this.ownSlots = new Slots(limits.maxParallel)
  }

  get slots(): Pool {
    return this.ownSlots
  }

  /** Holds all its runs to other limits from now on. */
  limitTo(limits: Limits, source: Agent.Source | undefined): void {
    this.limits = limits
    this.source = source
    this.ownSlots.resize(limits.maxParallel)
  }

  /** Counts a launch of this many runs. */
  add(agent: string, runs: number, isDelegated: boolean): void {
    if (isDelegated) this.delegated += runs
    this.launches.set(agent, this.launchesOf(agent) + runs)
  }

  /** Takes the store's figures for its own. */
  restore({ tokens, costUsd, delegated, launches }: Tally): void {
    Object.assign(this, { tokens, costUsd, delegated, launches: new Map(launches) })
  }

  charge({ tokens, costUsd }: Spending): void {
    this.tokens += tokens
    this.costUsd += costUsd
  }

  launchesOf(agent: string): number {
    return this.launches.get(agent) ?? 0
  }

  /** Brings the figures up to date before a cap is tested. A shared budget first waits until its caller's are stored. */
  recount(_stored: Effect.Effect<void>): Effect.Effect<void> {
    return Effect.void
  }

  /** Runs a launch. A shared budget lets no other process make one before this one is stored. */
  inTurn<A, E>(
    launch: Effect.Effect<A, E>,
    _stored: (launched: A) => Effect.Effect<void>
  ): Effect.Effect<A, E | StoreError> {
    return launch
  }

  slotsOf(agent: Agent.Any): Pool {
    const { name, settings } = agent
    const slots = this.agentSlots.get(name) ?? new Slots(settings.maxParallel)
    this.agentSlots.set(name, slots)
    // A session's own agent may have been defined anew.
    slots.resize(settings.maxParallel)
    return slots
  }
}
