import * as Context3 from "effect/Context"
import * as Effect3 from "effect/Effect"
import * as Runtime3 from "effect/Runtime"
import * as Scope3 from "effect/Scope"
import * as Task from "../seam/Task.js"
import * as Misuse from "../tools/Misuse.js"
import * as Bridges from "./Bridges.js"
import type { Crossing, Way } from "./Crossing.js"
import { Context, Effect, Scope } from "./Effect4.js"
import * as Tasks from "./Tasks.js"
import * as Virtual from "./Virtual.js"

// Effects cross with their services. Those of Effect 4 travel through the core's contexts under keys of their own, so
// the core decides, as for its own, which of them a run gets.

/** A service that both sides use. */
export interface Port {
  readonly key: string
  /** Its key in Effect 4, if that is another. */
  readonly as?: string
  readonly cross: Crossing
}

/** The two directions, and what is the same in both. */
export interface Ways {
  /** From the core to Effect 4. */
  readonly outward: Way
  readonly inward: Way
  readonly context: Crossing
}

/** The core's fiber that has called this code, and the services that it gave. */
export interface Called {
  readonly runtime: Runtime3.Runtime<never>
  readonly given: Context.Context<never>
}

/** That, for code that the core has called. */
export const Caller: Context.Reference<Called | undefined> = Context.Reference("effect-subagents/Caller", {
  defaultValue: (): Called | undefined => undefined
})

const FOREIGN = "effect4:"

/** Makes both ways. The ports are asked for late, since they are described in terms of these. */
export const make = (ports: () => ReadonlyArray<Port>): Ways => {
  const toCore = (services: Context.Context<never>, base = Context3.empty()): Context3.Context<never> => {
    const entries = new Map(base.unsafeMap)
    for (const [key, service] of services.mapUnsafe) {
      const port = ports().find((each) => (each.as ?? each.key) === key)
      if (port !== undefined) entries.set(port.key, port.cross(service, inward))
      else if (key !== Caller.key) entries.set(FOREIGN + key, service)
    }
    return Context3.unsafeMake(entries)
  }

  const fromCore = (services: Context3.Context<never>): Context.Context<never> => {
    const entries = new Map<string, unknown>()
    for (const [key, service] of services.unsafeMap) {
      const port = ports().find((each) => each.key === key)
      if (port !== undefined) entries.set(port.as ?? key, port.cross(service, outward))
      else if (key.startsWith(FOREIGN)) entries.set(key.slice(FOREIGN.length), service)
    }
    return Context.makeUnsafe(entries)
  }

  const lift = <A>(effect: Effect3.Effect<A, unknown>): Effect.Effect<A, unknown> =>
    Effect.contextWith((services: Context.Context<never>) => {
      const { runtime = Runtime3.defaultRuntime, given } = Context.get(services, Caller) ?? {}
      const own = Runtime3.updateContext(runtime, (base) => toCore(services, base))
      return Tasks.toEffect(Task.fromEffect(Bridges.over(effect, services, given), own))
    })

  const lower = <A>(effect: Effect.Effect<A, unknown>): Effect3.Effect<A, unknown> =>
    Task.toEffect((runtime) => {
      const given = Context.merge(fromCore(runtime.context), Virtual.servicesOf(runtime) ?? Context.empty())
      return Tasks.fromEffect(effect, Context.add(given, Caller, { runtime, given }))
    })

  // The tables say where an effect stands, and the signatures demand its services.
  const ofCore = (effect: unknown): Effect3.Effect<unknown, unknown> => effect as Effect3.Effect<unknown, unknown>
  const ofProgram = (effect: unknown): Effect.Effect<unknown, unknown> =>
    Effect.isEffect(effect)
      ? (effect as Effect.Effect<unknown, unknown>)
      : Effect.die(Misuse.wrongType("What was given to the runtime", effect, "an Effect of Effect 4"))

  const outward: Way = {
    get back() {
      return inward
    },
    twins: new WeakMap(),
    effect: (effect, then) => Effect.map(lift(ofCore(effect)), then),
    scoped: (effect, then) =>
      Effect.acquireRelease(
        Effect.sync(() => Effect3.runSync(Scope3.make())),
        (scope, exit) => Effect.orDie(lift(Scope3.close(scope, Task.exitOf(Tasks.outcomeOf(exit)))))
      ).pipe(
        Effect.flatMap((scope) => lift(Scope3.extend(ofCore(effect), scope))),
        Effect.map(then)
      )
  }

  const inward: Way = {
    back: outward,
    twins: new WeakMap(),
    effect: (effect, then) => Effect3.map(lower(ofProgram(effect)), then),
    scoped: (effect, then) =>
      Effect3.acquireRelease(
        Effect3.sync(() => Scope.makeUnsafe()),
        (scope, exit) => Effect3.orDie(lower(Scope.close(scope, Tasks.exitOf(Task.outcomeOf(exit)))))
      ).pipe(
        Effect3.flatMap((scope) => lower(Scope.provide(ofProgram(effect), scope))),
        Effect3.map(then)
      )
  }

  const context: Crossing = (services) =>
    Context.isContext(services) ? toCore(services) : Context3.isContext(services) ? fromCore(services) : services

  return { outward, inward, context }
}
