import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { Refused } from "../admission/Refused.js"
import * as Cause from "../run/Cause.js"
import { runOfEnding } from "../run/RunRecord.js"
import * as Secrets from "../run/Secrets.js"
import * as Records from "../runtime/Records.js"
import type { Parent, Runtime } from "../runtime/Runtime.js"
import { Children } from "../runtime/run/Children.js"
import * as Restore from "../runtime/start/Restore.js"
import * as RestorePolicy from "../runtime/start/RestorePolicy.js"
import type { Command, Row, StoreError } from "../store/Store.js"
import type { Caller } from "./Sessions.js"

/** What came of resuming several runs. */
export interface Resumed {
  /** The runs that now go on with their subtrees, here or in a process that resumed them at the same moment. */
  readonly runs: ReadonlyArray<{ readonly id: string; readonly session: string }>
  /** Those that were left as they are, each with the reason. */
  readonly refused: ReadonlyArray<Refused>
}

/** What a resume may change. */
export interface ResumeOptions {
  /** Another model to go on with. It must be one that the agent may run on today, or one of its fallbacks. */
  readonly model?: string | undefined
}

const ANSWER_TIMEOUT = "10 seconds"
/** One lookup of a tenant may take many seconds, and a recovery may need thousands. */
const LOOKUPS_AT_ONCE = 16

/** Has the process that holds a run's parent resume it. Gives `false` if the parent has ended first. */
const throughOwner: (
  runtime: Runtime,
  row: Row,
  parent: string,
  terms: Restore.Terms
) => Effect.Effect<boolean, Refused | StoreError> = Effect.fnUntraced(function* (
  runtime,
  { state, seq },
  parent,
  { text, model, fresh, followUp }
) {
  const { store, providers } = runtime
  const textId = text?.trim() ? yield* runtime.newId("steer") : undefined
  const command: Command = {
    _tag: "Resume",
    child: state.id,
    round: state.round,
    fresh,
    followUp,
    text: text === undefined ? null : Secrets.redact(text, providers.models.keys),
    textId,
    model
  }
  if (!(yield* store.post({ run: parent, command }))) return false
  const silent = `the process that holds its parent ${parent} has not resumed it in ${ANSWER_TIMEOUT}`
  yield* Effect.timeoutFail(Effect.raceFirst(store.changed(state.id, seq), store.settled(parent)), {
    duration: ANSWER_TIMEOUT,
    onTimeout: () => RestorePolicy.refusal(state, silent)
  })
  const since = yield* store.events(state.id, seq)
  if (!since.some(({ _tag }) => _tag === "Resumed")) return false
  // The round that has begun may be another sender's, and then it does not have this text.
  const isOurs = textId === undefined || since.some((event) => event._tag === "Steered" && event.id === textId)
  return isOurs || (yield* RestorePolicy.taken(state))
})

/** A session as the parent of the runs that it resumes. Its tenant is asked for anew. */
const topOf = ({ sessions, options }: Caller, id: string): Effect.Effect<Parent, Refused | StoreError, Scope.Scope> =>
  Effect.flatMap(sessions.open(id), (loaded) => loaded.launcher(options, sessions.settings.tenants.of(id)))

/** A run whose parent has ended keeps that parent's handle and inbox, so it is not one of the session's children. */
const standIn = (top: Parent, { state }: Row): Parent =>
  state.parent === null
    ? top
    : { ...top, children: new Children(top.runtime.store, top.children.session, top.children.owner) }

/** Resumes a run under whoever can own it: its parent if that is live, wherever it is, and else its session. */
export const one = (caller: Caller, row: Row, terms: Restore.Terms): Effect.Effect<void, Refused | StoreError> =>
  Effect.gen(function* () {
    const { runtime } = caller.sessions
    const { parent, cause } = row.state
    if (cause === null) return yield* RestorePolicy.refusal(row.state, "it is still live")
    const local = runtime.registry.find(parent)
    if (local?.journal.state.cause === null) return yield* Restore.resume({ parent: local.asParent, row }, terms)
    if (parent !== null && (yield* Records.row(runtime, parent))?.state.cause === null) {
      if (yield* throughOwner(runtime, row, parent, terms)) return
      const now = yield* runtime.store.row(row.state.id)
      return yield* now?.state.round === row.state.round ? one(caller, now, terms) : RestorePolicy.taken(row.state)
    }
    yield* Restore.resume({ parent: standIn(yield* topOf(caller, row.state.session), row), row }, terms)
    // Its parent may have been resumed meanwhile, and must not end without it.
    const revived = runtime.registry.find(parent)
    if (revived?.journal.state.cause === null) yield* Restore.awaitResumed({ parent: revived.asParent, row })
  }).pipe(Effect.scoped)

/** Resumes the chosen runs. One whose parent is chosen too is left to that parent, so that the tree is whole again. */
export const several: (
  caller: Caller,
  chosen: ReadonlyArray<Row>,
  terms: Restore.Terms
) => Effect.Effect<Resumed, StoreError> = Effect.fnUntraced(function* (caller, chosen, terms) {
  const ids = new Set(chosen.map(({ state }) => state.id))
  const { store, config } = caller.sessions.runtime
  const roots: Array<Row> = []
  for (const row of chosen) {
    const { parent } = row.state
    if (parent === null || !(ids.has(parent) || (yield* store.row(parent))?.state.cause === null)) roots.push(row)
  }
  const tops = new Map(
    yield* Effect.forEach(
      new Set(roots.map(({ state }) => state.session)),
      (id) => Effect.map(Effect.catchTag(topOf(caller, id), "Refused", Effect.succeed), (top) => [id, top] as const),
      config.hasTenants ? { concurrency: LOOKUPS_AT_ONCE } : undefined
    )
  )
  const candidates: Array<Restore.Candidate> = []
  const refused: Array<Refused> = []
  for (const row of roots) {
    const top = tops.get(row.state.session)
    if (top instanceof Refused) refused.push(RestorePolicy.refusal(row.state, top.message, top.reason))
    else if (top !== undefined) candidates.push({ parent: standIn(top, row), row })
  }
  const runs: Array<Resumed["runs"][number]> = []
  for (const { parent, row, failure } of yield* Restore.resumeAll(candidates, terms)) {
    const { id, session } = row.state
    if (Restore.wasTaken(failure) && row.state.parent === null) yield* Restore.awaitResumed({ parent, row })
    if (failure?._tag === "StoreError") refused.push(RestorePolicy.refusal(row.state, failure.message, "store"))
    else if (failure === undefined || Restore.wasTaken(failure)) runs.push({ id, session })
    else refused.push(failure)
  }
  return { runs, refused }
}, Effect.scoped)

const ended = (
  runtime: Runtime,
  session: string | undefined,
  isWanted: (row: Row) => boolean
): Effect.Effect<ReadonlyArray<Row>, StoreError> =>
  Effect.zipRight(
    Records.reconcile(runtime),
    Records.pick(runtime, { session, live: false, retired: session === undefined ? false : undefined }, (row) =>
      isWanted(row) ? row : undefined
    )
  )

/** Resumes every run that lost its process or was halted, of one session or of all. */
export const cutOff = (caller: Caller, session: string | undefined): Effect.Effect<Resumed, StoreError> =>
  Effect.gen(function* () {
    const { runtime } = caller.sessions
    const rows = yield* ended(
      runtime,
      session,
      ({ state: { cause } }) => cause !== null && (Cause.lostItsHost(cause) || cause._tag === "Halted")
    )
    const undelivered = new Set((yield* runtime.store.inboxIds()).map(runOfEnding))
    // A parent that has read of its child's cut-off has dealt with it.
    const chosen = rows.filter(({ state }) => state.parent === null || undelivered.has(state.id))
    return yield* several(caller, chosen, { fresh: true, named: false })
  })

/** Resumes all the runs of a session that did not complete. */
export const unfinished = (
  caller: Caller,
  session: string,
  changes: Pick<Restore.Terms, "text" | "model">
): Effect.Effect<Resumed, StoreError> =>
  Effect.flatMap(
    ended(caller.sessions.runtime, session, ({ state }) => state.status !== "completed"),
    (rows) => several(caller, rows, { ...changes, fresh: true, named: true, unfinished: true })
  )
