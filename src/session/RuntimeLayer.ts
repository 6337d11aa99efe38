import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as ExecutionStrategy from "effect/ExecutionStrategy"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Scope from "effect/Scope"
import * as Actor from "../actor/Actor.js"
import * as AwakeClock from "../actor/AwakeClock.js"
import { Locks } from "../actor/Locks.js"
import { Slots } from "../actor/Slots.js"
import { Budget } from "../admission/Budget.js"
import { Cooldowns } from "../admission/Cooldown.js"
import * as Limits from "../admission/Limits.js"
import type * as Agent from "../agent/Agent.js"
import type { Middleware, Requirements as MiddlewareNeeds } from "../agent/Middleware.js"
import type { Aliases } from "../model/Alias.js"
import { Models } from "../model/Model.js"
import * as Providers from "../model/Providers.js"
import * as Secrets from "../run/Secrets.js"
import * as Config from "../runtime/Config.js"
import * as Control from "../runtime/Control.js"
import { Deadlines } from "../runtime/Deadlines.js"
import { Feed } from "../runtime/deltas/Feed.js"
import { Halt, type Rule } from "../runtime/Halt.js"
import * as JournalWriter from "../runtime/journal/JournalWriter.js"
import * as Placement from "../runtime/Placement.js"
import { PORTION } from "../runtime/Records.js"
import { Registry } from "../runtime/Registry.js"
import type { Runtime } from "../runtime/Runtime.js"
import type { Delegate } from "../runtime/start/Launcher.js"
import * as Telemetry from "../runtime/telemetry/Telemetry.js"
import * as Memory from "../store/Memory.js"
import { Store } from "../store/Store.js"
import type { Durable } from "../workers/Durable.js"
import { kindOf } from "../workers/Kinds.js"
import * as Ids from "./Ids.js"
import * as Listener from "./Listener.js"
import { Sessions, type Settings } from "./Sessions.js"
import * as Tenants from "./Tenants.js"

/** What `Subagents.layer` takes. */
export interface Options<
  Agents extends ReadonlyArray<Agent.Any> = ReadonlyArray<Agent.Any>,
  M extends Middleware<unknown> = Middleware,
  L extends Tenants.Lookup = Tenants.None
> {
  /** Every agent that may run. A stored run is matched to its agent by name. */
  readonly agents: Agents
  /** For each session. By default 20 runs work at once, models may launch 200, and trees are 3 deep. */
  readonly limits?: Limits.Options | undefined
  /** Where `limits` were written, for refusals that say what to change. */
  readonly limitsSource?: Agent.Source | undefined
  /** Finds a session's own services, limits, agents and budget, wherever and whenever its runs are to work. */
  readonly sessions?: L | undefined
  /** For all sessions of this process together, since it started. By default there are none. */
  readonly processLimits?: Limits.Options | undefined
  /** Goes around every call of every run, and around an agent's own `middleware`. */
  readonly middleware?: M | undefined
  /** Short names for models, beside `opus`, `sonnet` and `haiku`. */
  readonly aliases?: Aliases | undefined
  /** Where tools work and files are found. Default: the working directory. */
  readonly workspace?: string | undefined
  /** Files that no run may change. */
  readonly guarded?: ReadonlyArray<string> | undefined
  /**
   * Ties the runtime to its workspace and its `guarded` files, as the command does. It then refuses new top-level work
   * once one of those files has changed, and refuses to resume a run whose workspace still exists and is another folder.
   * A list ties it to those paths too, which need not exist, and which runs may still write: a catalog's `sources`.
   */
  readonly pinned?: boolean | ReadonlyArray<string> | undefined
  /** @internal */
  readonly halt?: Rule | undefined
}

/** Options of any agents, middleware and sessions. */
export type AnyOptions = Options<ReadonlyArray<Agent.Any>, Middleware<unknown>, Tenants.Lookup>

/** The services that a Layer with these options needs: those of its runs that no session is without, and of `sessions`. */
export type Requirements<Agents extends ReadonlyArray<Agent.Any>, M, L extends Tenants.Lookup> =
  | Exclude<
      Exclude<Agent.Requirements<Agents[number] | Tenants.Agents<L>>, Delegate | Durable> | MiddlewareNeeds<M>,
      Tenants.Services<L>
    >
  | Tenants.Requirements<L>

const providedOr = <I, S>(tag: Context.Tag<I, S>, fallback: Layer.Layer<I>): Effect.Effect<S, never, Scope.Scope> =>
  Effect.flatMap(
    Effect.serviceOption(tag),
    Option.match({ onSome: Effect.succeed, onNone: () => Effect.map(Layer.build(fallback), Context.get(tag)) })
  )

/** Builds what the runs of this process share. Closing the scope stops every run as `Shutdown`, and waits. */
export const make: (
  options: AnyOptions,
  placement?: Placement.Placement,
  replicate?: Settings["replicate"]
) => Effect.Effect<Sessions, never, Scope.Scope> = Effect.fnUntraced(function* (
  options,
  placement = Placement.local(),
  replicate?
) {
  const store = yield* providedOr(Store, Memory.layer)
  const models = yield* providedOr(Models, Providers.layer)
  const clock = yield* AwakeClock.make
  // The writer comes first so that it goes last: runs write their endings as they stop.
  const writer = yield* Effect.withClock(JournalWriter.make(store, clock), clock)
  const scope = yield* Effect.scopeWith((own) => Scope.fork(own, ExecutionStrategy.parallel))
  const root = yield* Actor.spawn(Actor.owner()).pipe(
    Effect.withClock(clock),
    Effect.provideService(Secrets.Keys, models.keys)
  )
  const warned = new Set<string>()
  const warnOnce = (message: string): Effect.Effect<void> =>
    Effect.suspend(() => (warned.size < warned.add(message).size ? Effect.logWarning(message) : Effect.void))

  const runtime: Runtime = {
    // The type of each Layer demands the services of its agents and its middleware, and every run is started with the Layer's context.
    config: yield* Config.make(options.agents as ReadonlyArray<Agent.Any<never>>, options as Options),
    store,
    writer,
    placement,
    budget: new Budget("the process's", Limits.make(Limits.NONE, options.processLimits)),
    halt: options.halt && new Halt(options.halt, (...trip) => Control.halt(runtime, ...trip)),
    closing: new Slots(PORTION),
    providers: { models, cooldowns: new Cooldowns(clock) },
    clock,
    deadlines: new Deadlines(clock),
    sink: yield* Telemetry.sink(warnOnce),
    feed: new Feed(),
    sending: new Locks(),
    kindOf,
    warnOnce,
    newId: Ids.make(clock, yield* Effect.random),
    registry: new Registry(() => {
      const listener = root.unsafeFork("listening for commands", Listener.listen(runtime))
      // This keeps the process alive, also while all its runs are queued.
      const rest = clock.onSuspended(() => {})
      return () => {
        rest()
        listener.unsafeStop()
      }
    }),
    background: (name, effect) => void root.unsafeFork(name, effect)
  }
  const defaults = { limits: Limits.make(Limits.SESSION, options.limits), source: options.limitsSource }
  const tenants = new Tenants.Tenants(runtime, options.sessions, defaults, { root, scope })
  return new Sessions(runtime, root, { ...defaults, tenants, replicate })
})
