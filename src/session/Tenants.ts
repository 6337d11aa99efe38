import * as Cause from "effect/Cause"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as ExecutionStrategy from "effect/ExecutionStrategy"
import * as Exit from "effect/Exit"
import * as Predicate from "effect/Predicate"
import * as Scope from "effect/Scope"
import type { Self } from "../actor/Actor.js"
import { Slots } from "../actor/Slots.js"
import type { Budget } from "../admission/Budget.js"
import { type Options as BudgetOptions, KeyedBudget } from "../admission/KeyedBudget.js"
import * as Limits from "../admission/Limits.js"
import { Refused } from "../admission/Refused.js"
import type * as Agent from "../agent/Agent.js"
import * as Secrets from "../run/Secrets.js"
import * as Config from "../runtime/Config.js"
import type { Runtime, Tenant } from "../runtime/Runtime.js"
import * as Misuse from "../tools/Misuse.js"
import * as Tool from "../tools/Tool.js"

/** What one session has of its own. */
export interface Options {
  /** Such as the tenant's own `Models`. They go on top of the Layer's. */
  readonly services?: Context.Context<never> | undefined
  /** In place of the Layer's `limits`, key by key. */
  readonly limits?: Limits.Options | undefined
  /** Beside the Layer's. One with the same name takes that agent's place. */
  readonly agents?: ReadonlyArray<Agent.Any> | undefined
  readonly budget?: BudgetOptions | undefined
}

/** Finds what a session has of its own. What it opens in its `Scope` is closed once no run has a use for it. */
export type Lookup = (session: string) => Effect.Effect<Options, unknown, unknown>

/** A `Lookup` that gives nothing, and needs nothing. */
export type None = (session: string) => Effect.Effect<Record<never, never>>

type Answer<L extends Lookup> = Effect.Effect.Success<ReturnType<L>>

/** The services that it gives to every session. */
export type Services<L extends Lookup> = [Answer<L>] extends [{ readonly services: Context.Context<infer S> }]
  ? S
  : never

type AgentsIn<A> = A extends { readonly agents?: ReadonlyArray<infer Each> | undefined } ? Each : never

/** The agents that it may give. */
export type Agents<L extends Lookup> = AgentsIn<Answer<L>>

/** The services that it needs itself. */
export type Requirements<L extends Lookup> = Exclude<Effect.Effect.Context<ReturnType<L>>, Scope.Scope>

/** The Layer's limits for a session, and where they were written. */
export interface Defaults {
  readonly limits: Limits.Limits
  readonly source: Agent.Source | undefined
}

/** Gives the tenant of a session whose budget this is, for as long as the scope is open. */
export type Open = (budget: Budget) => Effect.Effect<Tenant, Refused, Scope.Scope>

const TIMEOUT = "30 seconds"
const MAX_KEY = 200

/** The types rule all this out, but plain JavaScript has none, and a cap with a mistyped name would be no cap. */
const check = (options: Options): Options => {
  Misuse.onlyKeys("Its answer", options, ["services", "limits", "agents", "budget"])
  const { services, limits, agents = [], budget } = options
  if (services !== undefined && !Context.isContext(services))
    throw Misuse.wrongType("`services`", services, "a Context")
  if (!Array.isArray(agents) || !agents.every((agent) => Predicate.hasProperty(agent, "worker"))) {
    throw Misuse.wrongType("`agents`", agents, "an array of agents, as Agent.make gives")
  }
  if (limits !== undefined) Misuse.onlyKeys("`limits`", limits, Object.keys(Limits.NONE))
  if (budget === undefined) return options
  Misuse.onlyKeys("`budget`", budget, ["key", "maxTokens", "maxCostUsd"])
  if (!Predicate.isString(budget.key) || budget.key === "" || budget.key.length > MAX_KEY) {
    throw new TypeError(`The \`key\` of \`budget\` must be a text of 1 to ${MAX_KEY} characters.`)
  }
  return options
}

/** One answer of the host's, which lasts while a call or a run holds it. */
class Held implements Tenant {
  readonly services: Context.Context<never>
  readonly agents: Tenant["agents"]
  readonly budget: KeyedBudget | undefined
  private holders = 1

  constructor(
    { config, store }: Runtime,
    { services = Context.empty(), agents = [], budget }: Options,
    private readonly close: () => void
  ) {
    this.services = services
    // The type of the Layer demands the services of these agents too.
    const own = Config.byName(agents as ReadonlyArray<Agent.Any<never>>)
    this.agents = own.size === 0 ? config.agents : new Map([...config.agents, ...own])
    this.budget = budget && new KeyedBudget(store, budget)
  }

  get isOpen(): boolean {
    return this.holders > 0
  }

  retain(): void {
    this.holders++
  }

  release(): void {
    if (--this.holders === 0) this.close()
  }
}

/** Asks the host what its sessions have of their own. */
export class Tenants {
  /** The tenant of a session that has nothing of its own. */
  readonly none: Tenant

  constructor(
    private readonly runtime: Runtime,
    private readonly lookup: Lookup | undefined,
    private readonly defaults: Defaults,
    /** The Layer's root actor, and a scope that closes after every run has ended. */
    private readonly layer: { readonly root: Self<never, never, never>; readonly scope: Scope.Scope }
  ) {
    if (lookup !== undefined && typeof lookup !== "function") {
      throw Misuse.wrongType("`sessions` of the Layer", lookup, "a function from a session's name to an Effect")
    }
    this.none = new Held(runtime, {}, () => {})
  }

  /** The way to one session's tenant. Its uses share one answer, for as long as any of them or of their runs lasts. */
  of(session: string): Open {
    const { lookup } = this
    if (lookup === undefined) return () => Effect.succeed(this.none)
    const lock = new Slots(1)
    let last: Held | undefined
    return (budget) =>
      Effect.scopeWith((scope) => {
        const take = (restore: Restore): Effect.Effect<Held, Refused> => {
          if (!last?.isOpen) return Effect.tap(this.ask(lookup, session, budget, restore), (held) => (last = held))
          last.retain()
          return Effect.succeed(last)
        }
        const keep = (held: Held): Effect.Effect<void> =>
          Scope.addFinalizer(
            scope,
            Effect.sync(() => held.release())
          )
        return lock.with(Effect.uninterruptibleMask((restore) => Effect.tap(take(restore), keep)))
      })
  }

  private ask(lookup: Lookup, session: string, budget: Budget, restore: Restore): Effect.Effect<Held, Refused> {
    const { runtime, defaults, layer } = this
    return Effect.flatMap(Scope.fork(layer.scope, ExecutionStrategy.sequential), (scope) => {
      const close = Effect.uninterruptible(Effect.catchAllCause(Scope.close(scope, Exit.void), Effect.logError))
      // The type of the Layer demands its services.
      const asked = Effect.suspend(() => lookup(session)) as Effect.Effect<Options, unknown, Scope.Scope>
      // As a task of the root it has the Layer's services and configuration. An answer is shared, so it must not have a caller's.
      return Effect.suspend(
        () => layer.root.unsafeFork(`the lookup of ${session}`, Scope.extend(asked, scope)).join
      ).pipe(
        Effect.timeoutFail({ duration: TIMEOUT, onTimeout: () => `It gave no answer in ${TIMEOUT}.` }),
        restore,
        Effect.map((answer) => {
          const { limits } = check(answer)
          const held = new Held(runtime, answer, () => runtime.background(`closing the services of ${session}`, close))
          budget.limitTo(Limits.make(defaults.limits, limits), limits === undefined ? defaults.source : undefined)
          return held
        }),
        Effect.onError(() => close),
        Effect.catchAllCause((cause) => {
          const why = Secrets.redact(Tool.explain(Cause.squash(cause)), runtime.providers.models.keys)
          return new Refused({ reason: "session", message: `The Layer's \`sessions\` failed for "${session}": ${why}` })
        })
      )
    })
  }
}

type Restore = <A, E, R>(effect: Effect.Effect<A, E, R>) => Effect.Effect<A, E, R>
