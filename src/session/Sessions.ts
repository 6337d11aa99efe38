import * as Context from "effect/Context"
import type * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Scope from "effect/Scope"
import type { Self } from "../actor/Actor.js"
import type { Alarm } from "../actor/AwakeClock.js"
import type { Budget } from "../admission/Budget.js"
import type { Refused } from "../admission/Refused.js"
import { Models } from "../model/Model.js"
import * as Secrets from "../run/Secrets.js"
import { isMovable } from "../runtime/Placement.js"
import * as Records from "../runtime/Records.js"
import type { LiveRun, Parent, Runtime, Tenant } from "../runtime/Runtime.js"
import { type ChildEnded, Children } from "../runtime/run/Children.js"
import type { Need } from "../runtime/start/Launcher.js"
import * as Restore from "../runtime/start/Restore.js"
import type { StoreError } from "../store/Store.js"
import type * as Tenants from "./Tenants.js"

/** What a caller brings to a session. It applies to the runs that this caller launches. */
export interface Options {
  /** Nothing in the tree may write or run commands. */
  readonly readOnly?: boolean | undefined
  /** A scheduled job: no delegation, and approvals are denied at once. */
  readonly unattended?: boolean | undefined
  /**
   * Services for this caller's runs, on top of the Layer's and the session's. A run that another caller resumes does
   * not have them, and in a cluster runs that are given any stay in this process. The Layer's `sessions` has neither limit.
   */
  readonly services?: Context.Context<never> | undefined
  /**
   * For `tools` whose caller has a deadline and is woken by no ending. After this long any call answers "still
   * running", a call that is interrupted leaves its runs alive, and the model is told to wait for endings.
   */
  readonly longestWait?: Duration.DurationInput | undefined
  /** Lets `tools` reach any stored run by id, and list what other sessions left cut off or undelivered. */
  readonly operator?: boolean | undefined
}

/** What keeps this process's copy of a named session in step with other processes that use it. */
export interface Replica {
  /** Reads what has changed. The caller holds the lock of the session's children. */
  readonly catchUp: Effect.Effect<void, StoreError>
  /** Catches up, unless that was done a moment ago. */
  readonly recent: Effect.Effect<void, StoreError>
  /** Goes on catching up while the session is in memory, for those who wait on it. */
  keepUp(): void
}

/** What all sessions of a process are made with. */
export interface Settings extends Tenants.Defaults {
  readonly tenants: Tenants.Tenants
  readonly replicate: ((session: Parent) => Replica) | undefined
}

const IDLE_MS = 1000

/** A session's own models bring keys of their own, which its commands must not see either. */
const withKeys = (services: Context.Context<never>, shared: Models["Type"]): Context.Context<never> =>
  Option.match(Context.getOption(services, Models), {
    onNone: () => services,
    onSome: ({ keys }) => Context.add(services, Secrets.Keys, [...shared.keys, ...keys])
  })

/** A session while it is in memory: the actor that owns its top-level runs, and their inbox. */
export class LoadedSession {
  readonly actor: Self<ChildEnded, never, never>
  readonly children: Children
  /** Calls in progress, and scopes that keep it open. */
  users = 0
  /** While above 0, the inbox hands nothing out. */
  holds = 0
  private has: Need | undefined
  private readonly eviction: Alarm
  private readonly replica: Replica | undefined

  constructor(
    private readonly sessions: Sessions,
    readonly id: string,
    isNew: boolean
  ) {
    this.has = isNew ? "children" : undefined
    const { runtime, root } = sessions
    const ended = ({ ending }: ChildEnded): void => {
      // A run leaves the registry once its ending is stored.
      this.children.ended(ending, runtime.registry.find(ending.record.id)?.journal.state.round !== ending.record.round)
      this.release(0)
    }
    this.actor = root.unsafeSpawn<ChildEnded, never, void>({
      name: `the session ${id}`,
      quiet: ["unread"],
      init: () => Effect.void,
      receive: (message) => Effect.sync(() => ended(message)),
      onStop: ({ unread }) =>
        Effect.sync(() => {
          unread.forEach(ended)
          this.forget()
        })
    })
    this.children = new Children(runtime.store, { id, budget: sessions.budgetOf(id) }, this.actor)
    // Nobody else knows the id of a session that has no name.
    this.replica = isNew ? undefined : sessions.settings.replicate?.(this.parent({}))
    this.eviction = runtime.clock.alarm(() => {
      if (this.users > 0 || this.children.live.size > 0 || this.runs.length > 0) return
      this.forget()
      this.actor.unsafeStop()
    })
  }

  /** The live runs that it owns in this process, at any depth. */
  get runs(): ReadonlyArray<LiveRun> {
    return this.sessions.runtime.registry
      .inSession(this.id)
      .filter(({ journal: { state } }) => state.cause === null && !isMovable(state))
  }

  /** The session as a parent. Without its tenant it can follow its runs, and must start none. */
  parent(options: Options, tenant?: Tenant): Parent {
    return { ...this.sessions.parentOf(this.children, options, tenant), catchUp: this.replica?.catchUp }
  }

  /** The same with its tenant, which is held while the scope is open. */
  launcher(options: Options, tenant: Tenants.Open): Effect.Effect<Parent, Refused, Scope.Scope> {
    return Effect.map(tenant(this.children.session.budget), (found) => this.parent(options, found))
  }

  /** Rebuilds what is needed from the store, the first time. A plain launch so reads none of the session's past runs. */
  load(need: Need): Effect.Effect<void, StoreError> {
    const { children, replica } = this
    const { runtime } = this.sessions
    const isMet = (): boolean => this.has === "children" || (this.has === need && replica === undefined)
    if (isMet()) return replica?.recent ?? Effect.void
    return children.lock.with(
      Effect.gen(this, function* () {
        if (this.has === undefined) {
          const tally = yield* runtime.store.tally(this.id)
          children.session.budget.restore(tally)
          if (tally.lastHandle !== undefined) children.skipHandle(tally.lastHandle)
          this.has = "counts"
        }
        if (isMet()) return
        yield* Records.reconcile(runtime)
        const rows = yield* Records.pick(runtime, { session: this.id }, ({ state, ...row }) =>
          state.parent !== null || children.all.has(state.id)
            ? undefined
            : { ...row, state: { ...state, task: "", item: null, outcome: null, result: null } }
        )
        yield* Restore.loadChildren(this.parent({}), rows)
        children.sort()
        this.has = "children"
        replica?.keepUp()
      }).pipe(Effect.uninterruptible)
    )
  }

  release(users: number): void {
    this.users -= users
    if (this.users === 0 && this.actor.reason === undefined) this.eviction.set(IDLE_MS)
  }

  private forget(): void {
    this.eviction.clear()
    if (this.sessions.loaded.get(this.id) === this) this.sessions.loaded.delete(this.id)
  }
}

/** The sessions of a process, as one caller uses them. */
export interface Caller {
  readonly sessions: Sessions
  readonly options: Options
}

/** Runs an effect with one session as the parent of new runs. */
export type AsParent = <A, E>(
  f: (parent: Parent, loaded: LoadedSession) => Effect.Effect<A, E>,
  need?: Need
) => Effect.Effect<A, E | StoreError | Refused>

/** The sessions in memory. One that is idle leaves, and is rebuilt from the store when it is next used. */
export class Sessions {
  readonly loaded = new Map<string, LoadedSession>()

  constructor(
    readonly runtime: Runtime,
    readonly root: Self<never, never, never>,
    readonly settings: Settings
  ) {}

  /** The parent of top-level runs, with these children. */
  parentOf(children: Children, options: Options, tenant: Tenant = this.settings.tenants.none): Parent {
    const { runtime } = this
    const { readOnly = false, unattended = false, services } = options
    const ceiling = { readOnly, unattended }
    return {
      runtime,
      children,
      id: null,
      depth: 0,
      model: undefined,
      delegates: [...tenant.agents.values()].filter(({ role }) => role === "subagent"),
      ceiling,
      services: withKeys(
        services ? Context.merge(tenant.services, services) : tenant.services,
        runtime.providers.models
      ),
      tenant,
      site: runtime.placement.siteFor({ hasServices: services !== undefined }),
      worktree: null,
      guarded: undefined
    }
  }

  /** A budget for a session, with nothing counted yet. */
  budgetOf(id: string): Budget {
    return this.runtime.placement.budget(id, this.settings.limits, this.settings.source)
  }

  /** Keeps a session in memory until `release(1)`. One that `isNew` has nothing in the store to load. */
  retain(id: string, isNew = false): LoadedSession {
    const loaded = this.loaded.get(id) ?? new LoadedSession(this, id, isNew)
    this.loaded.set(id, loaded)
    loaded.users++
    return loaded
  }

  /** Keeps a session in memory while the scope is open. */
  open(id: string, need: Need = "children"): Effect.Effect<LoadedSession, StoreError, Scope.Scope> {
    return Effect.acquireRelease(
      Effect.sync(() => this.retain(id)),
      (loaded) => Effect.sync(() => loaded.release(1))
    ).pipe(Effect.tap((loaded) => loaded.load(need)))
  }

  /** Runs an effect with a session in memory. */
  use<A, E, R>(
    id: string,
    f: (loaded: LoadedSession) => Effect.Effect<A, E, R>,
    need?: Need
  ): Effect.Effect<A, E | StoreError, R> {
    return Effect.scopedWith((scope) => Effect.flatMap(Scope.extend(this.open(id, need), scope), f))
  }
}
