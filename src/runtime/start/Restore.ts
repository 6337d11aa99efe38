import * as Arr from "effect/Array"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as FiberId from "effect/FiberId"
import * as Policy from "../../admission/Policy.js"
import type { Refused } from "../../admission/Refused.js"
import * as Advice from "../../agent/Advice.js"
import type { Inheritance } from "../../agent/Inheritance.js"
import * as Cause from "../../run/Cause.js"
import type { Event, Unstamped } from "../../run/Event.js"
import { type Ending, endingId, endingOf, type RunRecord, runOfEnding } from "../../run/RunRecord.js"
import * as RunState from "../../run/RunState.js"
import * as Usage from "../../run/Usage.js"
import type { Row, StoreError } from "../../store/Store.js"
import * as Control from "../Control.js"
import * as Forks from "../journal/Forks.js"
import { Journal } from "../journal/Journal.js"
import * as Placement from "../Placement.js"
import * as Records from "../Records.js"
import type { LiveRun, Parent } from "../Runtime.js"
import * as Finalize from "../run/Finalize.js"
import { follow } from "../run/Follow.js"
import { Run, type Start } from "../run/Run.js"
import * as Telemetry from "../telemetry/Telemetry.js"
import * as Checks from "./Checks.js"
import * as Isolation from "./Isolation.js"
import * as Lineup from "./Lineup.js"
import * as Outdated from "./Outdated.js"
import { againstRecovery, againstTakeover, refusal, unstarted } from "./RestorePolicy.js"

// The one way back into a stored run: read its journal, find its agent, ask the policy, claim it, and start it with its
// children. A resume begins a new round. A takeover goes on within the round, so the parent sees no ending.

/** How a run is resumed. */
export interface Terms {
  /** A new message for it. */
  readonly text?: string | undefined
  /** Another model for it. Of its descendants, those that inherit their model take it too. */
  readonly model?: string | undefined
  /** Whether its caps, and those of the descendants that go on with it, count from now. */
  readonly fresh: boolean
  /** Whether its turns and its time alone count from now. */
  readonly followUp?: true | undefined
  /** Whether it was asked for by name. If not, what is unsafe to repeat stays as it is. */
  readonly named: boolean
  /** Whether all its descendants that did not complete go on with it, and not only those that were cut off. */
  readonly unfinished?: boolean | undefined
}

/** A stored run, and the parent that is to own it. */
export interface Candidate {
  readonly parent: Parent
  readonly row: Row
}

/** Records the first events of the new owner at once, and gives the effect that stores them and starts the run. */
type Claim<A> = () => Effect.Effect<A, Refused | StoreError>

const LOOK_AGAIN = "250 millis"

/** Finds the agent and the models of a stored run, or the model that is `asked` for, and checks that they may work. */
const equip = Effect.fnUntraced(function* ({ parent, row }: Candidate, events: ReadonlyArray<Event>, asked?: string) {
  const { state } = row
  const agent = parent.tenant.agents.get(state.agent)
  if (agent === undefined) return yield* refusal(state, `its agent "${state.agent}" is not known here`)
  const current = state.model === parent.runtime.kindOf(agent).ownModel ? null : state.model
  if (asked !== undefined && current === null) {
    return yield* refusal(state, "its worker is not a model, so leave the model out", "model")
  }
  const chosen =
    asked === undefined
      ? undefined
      : yield* Policy.modelFor(agent, asked, parent.model, Lineup.aliasesOf(parent), agent.fallback)
  const { name, lineup } =
    current === null
      ? { name: null, lineup: [] }
      : yield* Lineup.resolve(parent, agent, chosen ?? current, chosen ? [] : Lineup.spentIn(events))
  const request = Checks.requestOf(parent, { agent, assignments: [], byModel: false }, lineup)
  const refused = Policy.checkResume({ ...request, ceiling: state.ceiling })
  if (refused !== undefined) return yield* refused
  yield* Checks.approve(parent.runtime, agent)
  yield* Checks.worker(parent, agent, request)
  yield* Isolation.checkSandbox(parent.runtime, agent, [{ item: state.item ?? undefined }])
  const inheritance = yield* Forks.inheritedBy(parent.runtime.store, events)
  return { agent, lineup, inheritance, kind: parent.runtime.kindOf(agent), model: chosen ? name : state.model }
})

/** Makes this process the owner. Run it uninterruptibly: a claimed run with no actor would read as live for good. */
const claim =
  <A>(
    { parent, row }: Candidate,
    past: { readonly events: ReadonlyArray<Event>; readonly inheritance: Inheritance | undefined },
    record: (journal: Journal) => void,
    start: (journal: Journal) => A
  ): Claim<A> =>
  () => {
    const { runtime, children } = parent
    if (children.isClosed) return refusal(row.state, "its session or its parent has stopped", "closed")
    // The parent may be stopped while the claim is being stored, and must not end before the run that comes of it.
    const settled = Deferred.unsafeMake<void>(FiberId.none)
    children.owner.unsafeSpawn({ init: () => Effect.void, onStop: () => Deferred.await(settled) })
    const journal = Journal.claim(runtime.writer, row, past.events, past.inheritance)
    record(journal)
    return journal.commit.pipe(
      Effect.catchTag("Fenced", () => refusal(row.state, "it has just been resumed elsewhere", "taken")),
      Effect.map(() => start(journal)),
      Effect.ensuring(Deferred.succeed(settled, undefined))
    )
  }

const startRun = (parent: Parent, start: Start, terms: Terms): Run => {
  const run = Run.unsafeStart(parent, start)
  const restored = Effect.zipRight(start.journal.stored, restoreChildren(run.asParent, terms))
  run.beginAfter(Effect.mapError(restored, ({ message }) => ({ _tag: "Crashed", message })))
  return run
}

const prepareResume: (candidate: Candidate, terms: Terms) => Effect.Effect<Claim<void>, Refused | StoreError> =
  Effect.fnUntraced(function* (candidate, terms) {
    const { parent } = candidate
    const { runtime, children, site } = parent
    const { state } = candidate.row
    const { cause } = state
    const { fresh, followUp, unfinished, named } = terms
    if (cause === null) return yield* refusal(state, "it is still live")
    const events = yield* runtime.store.events(state.id)
    const inherits = state.model !== null && parent.tenant.agents.get(state.agent)?.model === "inherit"
    const asked = named ? terms.model : terms.model && inherits ? parent.model : undefined
    const { agent, lineup, inheritance, kind, model } = yield* equip(candidate, events, asked)
    const refused = named ? undefined : againstRecovery({ state, events, kind })
    if (refused !== undefined) return yield* refused
    if (parent.ceiling.readOnly && !state.ceiling.readOnly) {
      return yield* refusal(state, "it may write and run commands, and this session is read-only", "read-only")
    }
    const home = events.flatMap((event) => ("workspace" in event ? (event.workspace ?? []) : [])).at(-1)
    if (site.isLocal && home !== undefined && Checks.isElsewhere(runtime, home)) {
      return yield* refusal(state, `it works in ${home}, and this is ${runtime.config.workspace}. Resume it from there`)
    }
    if (parent.id === null) yield* Checks.unchanged(parent, agent)
    yield* site.admit
    const outdated = yield* Outdated.of(parent, agent, state, asked === undefined ? model : null, events)
    for (const warning of outdated) yield* runtime.warnOnce(warning)

    if (parent.id === null) yield* Checks.warnOfPartialLaunch(runtime, events)

    const hasChildren = (yield* runtime.store.rows({ parents: [state.id], limit: 1 })).length > 0
    const caller = yield* Telemetry.caller
    const steer = yield* runtime.newId("steer")
    // With nothing new to read, a model whose report was never judged is not asked again.
    const needsAdvice = kind.takesSteers && !Cause.isCutOff(cause) && !("cannotRun" in cause)
    const text = terms.text?.trim() || (needsAdvice ? Advice.resumed(cause) : undefined)
    const record = (journal: Journal): void => {
      const { maxTurns } = agent.settings
      const { pinned, workspace } = runtime.config
      const moved = pinned !== undefined && site.isLocal && workspace !== home && { workspace }
      journal.record({
        _tag: "Resumed",
        fresh,
        ...(followUp && { followUp }),
        maxTurns,
        ...(site.mark && { placement: site.mark, unfinished }),
        ...moved
      })
      if (state.model !== null && model !== null && model !== state.model) {
        journal.record({ _tag: "ModelChanged", from: state.model, to: model, by: "resume" })
      }
      if (text !== undefined) journal.record({ _tag: "Steered", id: steer, text: Lineup.redact(parent, text) })
      if (!site.isLocal) journal.release()
    }
    return claim(candidate, { events, inheritance }, record, (journal) => {
      if (Cause.isCutOff(cause)) children.take([endingId(state)])
      if (fresh) children.session.budget.charge({ tokens: -state.spent.tokens, costUsd: -state.spent.costUsd })
      const start = { agent, lineup, journal, caller }
      if (!site.isLocal) follow(parent, journal.state)
      else if (hasChildren) startRun(parent, start, { ...terms, model: asked })
      else Run.unsafeStart(parent, start).begin()
    })
  })

/** A signal to an ended run fences a claim as another resume would. It leaves the run ended, so the claim is made again. */
const despiteSignals = (
  claimed: Effect.Effect<void, Refused | StoreError>,
  { parent, row }: Candidate,
  terms: Terms
): Effect.Effect<void, Refused | StoreError> =>
  Effect.catchIf(claimed, wasTaken, (taken) =>
    Effect.flatMap(parent.runtime.store.row(row.state.id), (now) =>
      now?.state.round === row.state.round && now.seq > row.seq ? resume({ parent, row: now }, terms) : taken
    )
  )

/** Starts a new round of one ended run. */
export const resume = (candidate: Candidate, terms: Terms): Effect.Effect<void, Refused | StoreError> =>
  Effect.flatMap(prepareResume(candidate, terms), (ready) =>
    despiteSignals(Effect.uninterruptible(Effect.suspend(ready)), candidate, terms)
  )

type Resumed = ReadonlyArray<Candidate & { readonly failure: Refused | StoreError | undefined }>

/**
 * Starts a new round of each candidate, or says why not. A portion is claimed in one transaction, so that of two
 * processes that try at once, one gets all of it.
 */
export const resumeAll = (candidates: ReadonlyArray<Candidate>, terms: Terms): Effect.Effect<Resumed> =>
  Effect.map(
    Effect.forEach(Arr.chunksOf(candidates, Records.PORTION), (portion) => resumePortion(portion, terms)),
    Arr.flatten
  )

const resumePortion = (candidates: ReadonlyArray<Candidate>, terms: Terms): Effect.Effect<Resumed> => {
  const prepared = Effect.forEach(candidates, (candidate) =>
    Effect.map(Effect.either(prepareResume(candidate, terms)), (ready) => ({ candidate, ready }))
  )
  return Effect.flatMap(prepared, (all) =>
    Effect.suspend(() =>
      Effect.all(
        all.map(({ candidate, ready }) =>
          Effect.match(
            Either.isLeft(ready) ? Effect.fail(ready.left) : despiteSignals(ready.right(), candidate, terms),
            {
              onSuccess: () => ({ ...candidate, failure: undefined }),
              onFailure: (failure) => ({ ...candidate, failure })
            }
          )
        )
      )
    ).pipe(Effect.uninterruptible)
  )
}

/** Takes a live run that no process holds. It gives nothing if another process was first, or the run had to end. */
export const takeOver: (candidate: Candidate) => Effect.Effect<LiveRun | undefined, StoreError> = Effect.fnUntraced(
  function* (candidate) {
    const { parent, row } = candidate
    const { runtime } = parent
    const { node } = runtime.placement
    const { id, status } = row.state
    const lost = status !== "queued"
    const taken: Unstamped = { _tag: "Taken", worker: node, lost }
    const history = yield* Effect.either(runtime.store.events(id))
    const events = Either.getOrElse(history, () => [])
    const equipped = yield* Effect.mapError(history, ({ message }) => refusal(row.state, message)).pipe(
      Effect.zipRight(equip(candidate, events)),
      Effect.mapError(
        ({ message }): Cause.Origin => ({ _tag: "Crashed", message: `The worker ${node} cannot run it. ${message}` })
      ),
      Effect.flatMap((found) => {
        const state = RunState.apply(row.state, { ...taken, at: row.state.countedAt })
        const cause = againstTakeover({ state, events, kind: found.kind }, lost)
        return cause === undefined ? Effect.succeed(found) : Effect.fail(cause)
      }),
      Effect.either
    )
    const below = (yield* Records.usageBelow(runtime, [row]))(id)
    // Left as orphans, the children of a run that ends here would read as having lost their host.
    if (Either.isLeft(equipped) && equipped.left._tag !== "HostLost")
      yield* Control.closeBelow(runtime, id, equipped.left)

    const record = (journal: Journal): void => {
      journal.record(taken)
      if (Either.isLeft(equipped)) Finalize.absent(journal, equipped.left, below)
    }
    const start = (journal: Journal): Run | undefined => {
      if (Either.isLeft(equipped)) return undefined
      const { agent, lineup, kind } = equipped.right
      // Its children go on as they were, unless it has only just been resumed.
      const opening = unstarted({ events, kind })
      const { fresh = false, unfinished = false } = opening?._tag === "Resumed" ? opening : {}
      return startRun(parent, { agent, lineup, journal, caller: undefined }, { fresh, unfinished, named: false })
    }
    const inheritance = Either.getOrUndefined(equipped)?.inheritance
    return yield* Effect.suspend(claim(candidate, { events, inheritance }, record, start)).pipe(
      Effect.uninterruptible,
      Effect.catchTag("Refused", () => Effect.succeed(undefined))
    )
  }
)

/** Waits for a child that the parent's last node held: until it can be taken, or else for the ending that it has there. */
const takeOrAwait: (parent: Parent, child: string) => Effect.Effect<RunRecord | undefined, Control.Unreachable> =
  Effect.fnUntraced(function* (parent, child) {
    const { runtime } = parent
    while (true) {
      const row = yield* Control.row(runtime, child)
      if (row.state.cause !== null) return yield* Control.ended(runtime, child)
      if (row.vacant && (yield* takeOver({ parent, row })) !== undefined) return undefined
      yield* Effect.timeoutOption(runtime.store.settled(child), LOOK_AGAIN)
    }
  })

/** Adds these stored children to their parent, with their endings that it has not taken. It waits for the live ones. */
export const loadChildren: (parent: Parent, rows: ReadonlyArray<Row>) => Effect.Effect<void, StoreError> =
  Effect.fnUntraced(function* (parent, rows) {
    const { runtime, children, id } = parent
    const asked = new Set(rows.map(({ state }) => state.id))
    const below = yield* Records.usageBelow(runtime, rows)
    const journal = runtime.registry.find(id)?.journal
    // A parked function has no transcript in memory, and takes no endings into one.
    const isTaken = (ending: string): boolean => journal?.isLoaded === true && journal.transcript.taken.has(ending)
    for (const { state } of rows) {
      const child = children.add(state, Usage.add(state.usage, below(state.id)))
      if (state.cause !== null || child.ending !== undefined) continue
      // An ending that the store has yet to accept may have been taken from memory.
      if (isTaken(endingId(state))) continue
      follow(parent, state, Placement.movesWith(parent.site, state) ? takeOrAwait(parent, state.id) : undefined)
    }
    const endings: ReadonlyArray<Ending | string> = yield* id === null
      ? runtime.store.inboxIds({ session: children.session.id })
      : runtime.store.inbox({ run: id })
    // A clean-up empties the inbox of a retired run, so a model is owed whatever its transcript has not taken.
    const owed = rows.flatMap(({ state }) =>
      journal?.state.model && state.cause !== null
        ? endingOf(RunState.toRecord(state, state.countedAt, below(state.id)))
        : []
    )
    // One that has ended since its row was read comes through the wait above.
    const followed = new Set(rows.flatMap(({ state }) => (state.cause === null ? endingId(state) : [])))
    for (const ending of [...endings, ...owed]) {
      const key = typeof ending === "string" ? ending : ending.id
      // A known child that was not asked about may have been collected since the inbox was read.
      if (children.all.has(runOfEnding(key)) && !asked.has(runOfEnding(key))) continue
      if (!isTaken(key) && !followed.has(key)) children.offer(ending)
    }
  })

/** Whether a resume failed because another was first. */
export const wasTaken = (failure: Refused | StoreError | undefined): boolean =>
  failure?._tag === "Refused" && failure.reason === "taken"

/** Has a parent wait for a child that somebody else has resumed since its row was read. */
export const awaitResumed = ({ parent, row: { state } }: Candidate): Effect.Effect<void, StoreError> =>
  Effect.flatMap(parent.runtime.store.row(state.id), (now) => {
    if (now === undefined) return Effect.void
    if (parent.id === null || (state.cause !== null && Cause.isCutOff(state.cause)))
      parent.children.take([endingId(state)])
    return loadChildren(parent, [now])
  })

/** Loads the children of a restored run, and resumes those that were cut off with it. */
const restoreChildren: (parent: Parent, terms: Terms) => Effect.Effect<void, StoreError> = Effect.fnUntraced(
  function* (parent, terms) {
    const { runtime, children, id } = parent
    yield* Records.reconcile(runtime)
    const rows = yield* runtime.store.rows({ parents: id === null ? [] : [id] })
    yield* loadChildren(parent, rows)
    const goOn = rows.filter(({ state }) => {
      if (state.cause === null || state.cause._tag === "Completed") return false
      // A cut-off that the parent has read about is the parent's to deal with.
      return terms.unfinished || (Cause.isCutOff(state.cause) && children.isPending(endingId(state)))
    })
    const results = yield* resumeAll(
      goOn.map((row) => ({ parent, row })),
      { ...terms, text: undefined, followUp: undefined, named: false }
    )
    // A child that cannot go on, if only because its journal is damaged, reaches its parent as it ended.
    for (const { failure, row } of results) {
      if (failure !== undefined)
        yield* wasTaken(failure) ? awaitResumed({ parent, row }) : Effect.logWarning(failure.message)
    }
  }
)
