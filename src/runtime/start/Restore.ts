import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type { Refused } from "../../admission/Refused.js"
import * as Cause from "../../run/Cause.js"
import type { Unstamped } from "../../run/Event.js"
import { type Ending, endingId, endingOf, type RunRecord, runOfEnding } from "../../run/RunRecord.js"
import * as RunState from "../../run/RunState.js"
import * as Usage from "../../run/Usage.js"
import type { Row, StoreError } from "../../store/Store.js"
import * as Control from "../Control.js"
import type { Journal } from "../journal/Journal.js"
import * as Placement from "../Placement.js"
import * as Records from "../Records.js"
import type { LiveRun, Parent } from "../Runtime.js"
import * as Finalize from "../run/Finalize.js"
import { follow } from "../run/Follow.js"
import { Run, type Start } from "../run/Run.js"
import * as Telemetry from "../telemetry/Telemetry.js"
import { type Candidate, type Claim, claim, equip } from "./Claim.js"
import { againstTakeover, refusal, unstarted } from "./RestorePolicy.js"
import type { Terms } from "./Resume.js"
import * as Resume from "./Resume.js"
import * as Survey from "./Survey.js"

// The one way back into a stored run: read its journal, find its agent, ask the policy, claim it, and start it with its
// children. A resume begins a new round. A takeover goes on within the round, so the parent sees no ending.

export type { Candidate, Terms }

const LOOK_AGAIN = "250 millis"

const startRun = (parent: Parent, start: Start, terms: Terms): Run => {
  const run = Run.unsafeStart(parent, start)
  const restored = Effect.zipRight(start.journal.stored, restoreChildren(run.asParent, terms))
  run.beginAfter(Effect.mapError(restored, ({ message }) => ({ _tag: "Crashed", message })))
  return run
}

const prepareResume: (
  candidate: Candidate,
  terms: Terms,
  survey: Survey.Survey
) => Effect.Effect<Claim<void>, Refused | StoreError> = Effect.fnUntraced(function* (candidate, terms, survey) {
  const { parent } = candidate
  const { children, site } = parent
  const { state } = candidate.row
  const { agent, lineup, past, asked, record } = yield* Resume.plan(candidate, terms, survey)
  const hasChildren = (yield* survey.parents).has(state.id)
  const caller = yield* Telemetry.caller
  return claim(candidate, past, record, (journal) => {
    if (state.cause !== null && Cause.isCutOff(state.cause)) children.take([endingId(state)])
    if (terms.fresh) children.session.budget.charge({ tokens: -state.spent.tokens, costUsd: -state.spent.costUsd })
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
  Survey.make(candidate.parent.runtime, [candidate.row]).pipe(
    Effect.flatMap((survey) => prepareResume(candidate, terms, survey)),
    Effect.flatMap((ready) => despiteSignals(Effect.uninterruptible(Effect.suspend(ready)), candidate, terms))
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

const resumePortion = (candidates: Arr.NonEmptyReadonlyArray<Candidate>, terms: Terms): Effect.Effect<Resumed> => {
  const rows = candidates.map(({ row }) => row)
  const prepared = Effect.flatMap(Survey.make(candidates[0].parent.runtime, rows), (survey) =>
    Effect.forEach(candidates, (candidate) =>
      Effect.map(Effect.either(prepareResume(candidate, terms, survey)), (ready) => ({ candidate, ready }))
    )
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
export const wasTaken = (failure: Refused | Control.Unreachable | undefined): boolean =>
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
      { ...terms, text: undefined, textId: undefined, followUp: undefined, named: false }
    )
    // A child that cannot go on, if only because its journal is damaged, reaches its parent as it ended.
    for (const { failure, row } of results) {
      if (failure !== undefined)
        yield* wasTaken(failure) ? awaitResumed({ parent, row }) : Effect.logWarning(failure.message)
    }
  }
)
