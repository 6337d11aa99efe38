import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Scope from "effect/Scope"
import type * as Stream from "effect/Stream"
import * as Roster from "../delegation/Roster.js"
import { endingId, type RunRecord } from "../run/RunRecord.js"
import type { RunState } from "../run/RunState.js"
import * as Control from "../runtime/Control.js"
import type * as Conversation from "../runtime/Conversation.js"
import type { Delta } from "../runtime/deltas/Cursor.js"
import * as Deltas from "../runtime/deltas/Deltas.js"
import * as Handle from "../runtime/Handle.js"
import * as Placement from "../runtime/Placement.js"
import * as Records from "../runtime/Records.js"
import type { LiveRun, Runtime } from "../runtime/Runtime.js"
import type { ApprovalRequest } from "../runtime/run/Approvals.js"
import * as Launcher from "../runtime/start/Launcher.js"
import type { StoreError } from "../store/Store.js"
import * as Chat from "./Chat.js"
import * as Inbox from "./Inbox.js"
import * as Recovery from "./Recovery.js"
import type { AsParent, Caller, LoadedSession } from "./Sessions.js"
import * as SessionTools from "./SessionTools.js"

/** The owner of top-level runs. One session cannot reach another's runs. */
export interface Session extends Launcher.Launcher {
  /** Its name, or the id that an unnamed one was given. */
  readonly id: string
  /** All its runs, at any depth, in the order of launch. */
  readonly runs: Effect.Effect<ReadonlyArray<RunRecord>, StoreError>
  /** What it is busy with, in this process or its cluster: empty when it is idle. */
  readonly busy: Effect.Effect<ReadonlyArray<RunRecord>>
  /** Its runs that have ended in this process, and whose ending the store has not taken yet. They go with the process. */
  readonly unstored: Effect.Effect<ReadonlyArray<RunRecord>>
  /** The requests for approval that wait in its trees, at any depth and in any process, in the order of their runs. */
  readonly approvals: Effect.Effect<ReadonlyArray<ApprovalRequest>, StoreError>
  /** What its runs write from now on, with the start of any reply that is under way. It has no end. */
  readonly deltas: Stream.Stream<Delta, StoreError>
  /** Waits until none of its runs is live. */
  readonly idle: Effect.Effect<void, StoreError>
  /** One of its runs, by id or by the handle of a top-level run. */
  get(run: string): Effect.Effect<Handle.Handle<unknown, Control.Unreachable>, Control.Unreachable>
  /** Stops all that it runs in this process or its cluster, and waits. Only a person's act may be given as `UserInterrupt`. */
  stop(cause: "UserInterrupt" | "ParentAbort" | "Shutdown"): Effect.Effect<void>
  /** Resumes all its runs that did not complete, with a fresh allowance. */
  resume(text?: string, options?: Recovery.ResumeOptions): Effect.Effect<Recovery.Resumed, StoreError>
  /** Resumes those of its runs that lost their process. */
  readonly recover: Effect.Effect<Recovery.Resumed, StoreError>
  /** The endings of its top-level runs that have reached nobody. */
  readonly inbox: Inbox.Inbox
  /** `subagent`, `subagent_send` and `manage_subagents`. */
  readonly tools: Effect.Effect<ReadonlyArray<SessionTools.SessionTool>, StoreError>
  /** The same for a chat loop: discoverable beside its own tools, and with one cap on a turn's endings. */
  chat(options?: Chat.Options): Effect.Effect<Chat.Chat>
  /** Its live runs, for your model. Append it as a message once the prompt no longer shows them, as after compaction. */
  readonly roster: Effect.Effect<string | undefined, StoreError>
}

/** The handle of any stored run. Awaiting a top-level run collects its ending; a child's stays for its parent. */
export const handleOf = (caller: Caller, id: string): Handle.Handle<unknown, Control.Unreachable> => {
  const { sessions, options } = caller
  const { runtime } = sessions
  const collect = (record: RunRecord): Effect.Effect<void, StoreError> => {
    const ending = endingId(record)
    const children = sessions.loaded.get(record.session)?.children
    const staysHere = (): boolean => {
      const state = runtime.registry.find(id)?.journal.state
      return state !== undefined && !Placement.isMovable(state)
    }
    const heard = children?.until(() => children.find(id)?.ending === undefined || staysHere()) ?? Effect.void
    return Effect.zipRight(
      Effect.map(heard, () => children?.take([ending])),
      runtime.store.collect([ending])
    )
  }
  const ending = Effect.tap(Control.ended(runtime, id), (record) =>
    record.parent === null ? Effect.ignoreLogged(collect(record)) : Effect.void
  )
  const asOwner: Conversation.AsOwner = (use) =>
    Effect.flatMap(Control.row(runtime, id), ({ state: { session, parent } }) =>
      use({
        resume: (row, terms) => Recovery.one(caller, row, terms),
        collecting: (wait) =>
          parent === null ? sessions.use(session, ({ children }) => children.answering(id, wait)) : wait
      })
    )
  const decode = { result: Either.right, error: Either.right }
  const ended = Effect.map(ending, (record) => Handle.ended(record, decode))
  return Handle.make({ runtime, ceiling: options, decode, asOwnerOf: () => asOwner }, id, () => ended)
}

/** The roots of the session's live trees that the nodes work. */
const placed = (runtime: Runtime, session: string): Effect.Effect<ReadonlyArray<RunState>, StoreError> =>
  Effect.map(runtime.placement.liveRows(session), (rows) => rows.map(({ state }) => state).filter(Placement.isRoot))

/** Stops those trees, and waits. */
export const stopPlaced = (runtime: Runtime, session: string, cause: Control.Stop): Effect.Effect<void> =>
  Control.abortAll(runtime, placed(runtime, session), cause)

const approvals = (runtime: Runtime, session: string): Effect.Effect<ReadonlyArray<ApprovalRequest>, StoreError> =>
  Effect.zipRight(
    Records.reconcile(runtime),
    Records.pick(runtime, { session, live: true }, ({ state }) => {
      const { id: run, agent, approvals } = runtime.registry.find(state.id)?.journal.state ?? state
      return approvals.map((request) => ({ ...request, run, session, agent }))
    })
  ).pipe(Effect.map((byRun) => byRun.flat()))

/** It holds only their ids: an ended run would keep its transcript in memory until the last of them had ended. */
const allEnded = (runtime: Runtime, runs: ReadonlyArray<LiveRun>): Effect.Effect<void> =>
  Effect.forEach(
    runs.map(({ journal }) => journal.state.id),
    (id) => runtime.registry.find(id)?.ending ?? Effect.void,
    { discard: true }
  )

const idle = Effect.fnUntraced(function* (runtime: Runtime, loaded: LoadedSession) {
  const { children } = loaded
  do {
    // A run that was resumed without its parent is nobody's child here.
    for (const { id, parent } of yield* placed(runtime, loaded.id))
      if (parent !== null) yield* runtime.store.settled(id)
    yield* children.until(() => children.live.size === 0 || children.isClosed)
    yield* allEnded(runtime, loaded.runs)
  } while (loaded.runs.length > 0)
})

/** The public interface of a session. It holds no state, so a named session can leave memory while its callers keep this. */
export const make = (caller: Caller, id: string, use: Inbox.Use): Session => {
  const { sessions, options } = caller
  const { runtime } = sessions
  const tenant = sessions.settings.tenants.of(id)
  const asParent: AsParent = (f, need) =>
    use(
      (loaded) =>
        Effect.scopedWith((scope) =>
          Effect.flatMap(Scope.extend(loaded.launcher(options, tenant), scope), (parent) => f(parent, loaded))
        ),
      need
    )
  const runsHere = (): LoadedSession["runs"] => sessions.loaded.get(id)?.runs ?? []
  const busyHere = Effect.sync(() => runsHere().map((run) => run.record()))
  return {
    ...Launcher.make({
      use: asParent,
      collect: (endings, need) => use(({ children }) => children.collect(endings), need),
      waiting: (wait) => wait
    }),
    id,
    runs: Records.list(runtime, { session: id }),
    busy: runtime.placement.liveRows(id).pipe(
      Effect.flatMap((rows) => (rows.length === 0 ? busyHere : Records.list(runtime, { session: id, live: true }))),
      Effect.orElse(() => busyHere)
    ),
    unstored: Effect.sync(() =>
      runtime.registry
        .inSession(id)
        .filter(({ journal: { state } }) => state.cause !== null)
        .map((run) => run.record())
    ),
    approvals: approvals(runtime, id),
    deltas: Deltas.ofSession(runtime, id),
    idle: use((loaded) => idle(runtime, loaded)),
    get: (name) =>
      use(({ children }) => Control.record(runtime, children.find(name)?.id ?? name)).pipe(
        Effect.filterOrFail(
          ({ session }) => session === id,
          () => new Control.RunNotFound({ id: name })
        ),
        Effect.map((record) => handleOf(caller, record.id))
      ),
    stop: (cause) =>
      Effect.suspend(() => {
        const runs = runsHere()
        const live = new Set(runs.map(({ journal }) => journal.state.id))
        for (const run of runs) if (!live.has(run.journal.state.parent ?? "")) run.stop({ _tag: cause })
        return Effect.zipRight(stopPlaced(runtime, id, cause), allEnded(runtime, runs))
      }),
    resume: (text, { model } = {}) => Recovery.unfinished(caller, id, { text, model }),
    recover: Recovery.cutOff(caller, id),
    inbox: Inbox.make(use),
    chat: (own = {}) => Effect.sync(() => Chat.make({ caller, use, asParent }, own)),
    tools: SessionTools.make({ caller, use, asParent }),
    roster: use((loaded) =>
      Effect.map(placed(runtime, id), (elsewhere) => Roster.text(loaded.parent(options), elsewhere))
    )
  }
}
