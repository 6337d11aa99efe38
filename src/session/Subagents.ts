import * as Chunk from "effect/Chunk"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import type * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import type { Refused } from "../admission/Refused.js"
import type * as Agent from "../agent/Agent.js"
import type * as Middleware from "../agent/Middleware.js"
import type { Event } from "../run/Event.js"
import type { RunRecord } from "../run/RunRecord.js"
import type { Spending } from "../run/Usage.js"
import * as Control from "../runtime/Control.js"
import type { Handle } from "../runtime/Handle.js"
import * as Records from "../runtime/Records.js"
import type { Entry, Filter, StoreError } from "../store/Store.js"
import * as Cleanup from "./Cleanup.js"
import * as Recovery from "./Recovery.js"
import * as RuntimeLayer from "./RuntimeLayer.js"
import * as Session from "./Session.js"
import type { Options, Sessions } from "./Sessions.js"
import type * as Tenants from "./Tenants.js"

/** The runtime. Apart from sessions, its view is an operator's: every run in the store, whichever process holds it. */
export interface Service {
  /** The session of this name. It belongs to the Layer: it outlives the caller, and is found again after a restart. */
  session(name: string, options?: Options): Effect.Effect<Session.Session>
  /** A new session. Closing the scope stops its runs as `Shutdown`, and waits for them. */
  session(options?: Options): Effect.Effect<Session.Session, never, Scope.Scope>
  /** The records that match, in the order of launch. Runs whose process has died read as `HostLost`. */
  runs(filter?: Filter): Effect.Effect<ReadonlyArray<RunRecord>, StoreError>
  /** The handle of any stored run. */
  get(run: string): Effect.Effect<Handle<unknown, Control.Unreachable>, Control.Unreachable>
  /** Continues an ended run, and what was cut off below it, with a fresh allowance and perhaps a new message. */
  resume(
    run: string,
    text?: string,
    options?: Recovery.ResumeOptions
  ): Effect.Effect<Handle<unknown, Control.Unreachable>, Refused | Control.Unreachable>
  /** Resumes every run that `HostLost`, `Shutdown` or `Halted` cut off. */
  readonly recover: Effect.Effect<Recovery.Resumed, StoreError>
  /** The stored events of a run, without the first `skip`. */
  history(run: string, skip?: number): Effect.Effect<ReadonlyArray<Event>, Control.Unreachable>
  /** The position of the last stored event, or 0. Read it before a launch, and `events` after it miss nothing. */
  readonly position: Effect.Effect<number, StoreError>
  /** Events as they are stored, after a position or else from now. A slow reader slows no run. */
  events(options?: {
    readonly after?: number | undefined
    readonly session?: string | undefined
  }): Stream.Stream<Entry, StoreError>
  /** What the sessions that share the budget with this key have spent, in all processes. */
  spent(budget: string): Effect.Effect<Spending, StoreError>
  /** Retires the runs that have ended and been delivered, and erases those retired 7 days ago. */
  readonly cleanup: Effect.Effect<Cleanup.CleanedUp, StoreError>
  /** Erases everything in the store. It fails while any run is live. */
  readonly purge: Effect.Effect<void, StoreError>
  /** @internal */
  readonly sessions: Sessions
}

const EVENTS_PER_READ = 512

const scoped = (sessions: Sessions, options: Options): Effect.Effect<Session.Session, never, Scope.Scope> =>
  Effect.acquireRelease(
    Effect.map(sessions.runtime.newId("se"), (id) => sessions.retain(id, true)),
    (loaded) => Effect.zipRight(Session.stopPlaced(sessions.runtime, loaded.id, "Shutdown"), loaded.actor.stop())
  ).pipe(Effect.map((loaded) => Session.make({ sessions, options }, loaded.id, (f) => Effect.suspend(() => f(loaded)))))

/** The service, over the sessions of one process. */
export const make = (sessions: Sessions): Service => {
  const { runtime } = sessions
  const { store } = runtime
  const operator = { sessions, options: {} }

  function session(name: string, options?: Options): Effect.Effect<Session.Session>
  function session(options?: Options): Effect.Effect<Session.Session, never, Scope.Scope>
  function session(
    first: string | Options = {},
    options: Options = {}
  ): Effect.Effect<Session.Session, never, Scope.Scope> {
    return Predicate.isString(first)
      ? Effect.sync(() => Session.make({ sessions, options }, first, (f, need) => sessions.use(first, f, need)))
      : scoped(sessions, first)
  }

  const tail = (from: number, session: string | undefined): Stream.Stream<Entry, StoreError> =>
    Stream.unfoldChunkEffect(from, (after) =>
      Effect.map(store.tail({ after, session, limit: EVENTS_PER_READ }), (entries) =>
        Option.some([
          Chunk.unsafeFromArray(entries.map(({ position, run, event }) => ({ position, run, event }))),
          entries.at(-1)?.position ?? after
        ])
      )
    )

  return {
    sessions,
    session,
    runs: (filter = {}) => Records.list(runtime, filter),
    get: (id) => Effect.map(Control.record(runtime, id), () => Session.handleOf(operator, id)),
    resume: Effect.fnUntraced(function* (id, text, { model } = {}) {
      yield* Recovery.one(operator, yield* Control.row(runtime, id), { text, model, fresh: true, named: true })
      return Session.handleOf(operator, id)
    }),
    recover: Recovery.cutOff(operator, undefined),
    history: (id, skip) => Effect.zipRight(Control.row(runtime, id), store.events(id, skip)),
    position: store.position,
    events: ({ after, session } = {}) =>
      after === undefined ? Stream.flatMap(store.position, (now) => tail(now, session)) : tail(after, session),
    spent: store.spent,
    cleanup: Cleanup.run(runtime),
    purge: Effect.map(store.purge, () => sessions.loaded.forEach(({ children }) => children.clear()))
  }
}

/** Runs agents as supervised actors. */
export class Subagents extends Context.Tag("effect-subagents/Subagents")<Subagents, Service>() {
  /**
   * The runtime, for these agents. It needs the services that they need, and runs get those and not their caller's.
   * Provide a `Store` or `Models` to it to replace the defaults: memory, and the providers of the environment.
   */
  static layer<
    const Agents extends ReadonlyArray<Agent.Any>,
    M extends Middleware.Middleware<unknown> = Middleware.Middleware,
    L extends Tenants.Lookup = Tenants.None
  >(
    options: RuntimeLayer.Options<Agents, M, L>
  ): Layer.Layer<Subagents, never, RuntimeLayer.Requirements<Agents, M, L>> {
    return Layer.scoped(Subagents, Effect.map(RuntimeLayer.make(options), make))
  }

  /** The session of this name. It belongs to the Layer: it outlives the caller, and is found again after a restart. */
  static session(name: string, options?: Options): Effect.Effect<Session.Session, never, Subagents>
  /** A new session. Closing the scope stops its runs as `Shutdown`, and waits for them. */
  static session(options?: Options): Effect.Effect<Session.Session, never, Subagents | Scope.Scope>
  static session(
    first?: string | Options,
    options?: Options
  ): Effect.Effect<Session.Session, never, Subagents | Scope.Scope> {
    return Effect.flatMap(Subagents, (service) =>
      Predicate.isString(first) ? service.session(first, options) : service.session(first)
    )
  }
}
