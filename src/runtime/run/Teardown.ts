import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"
import * as Cause from "../../run/Cause.js"
import { bodyOf, type Ending } from "../../run/RunRecord.js"
import type { RunState } from "../../run/RunState.js"
import type { Usage } from "../../run/Usage.js"
import * as Worktree from "../../tools/Worktree.js"
import * as ChildControl from "../ChildControl.js"
import type { Journal } from "../journal/Journal.js"
import type { Parent, Runtime, WorkerContext } from "../Runtime.js"
import * as Finalize from "./Finalize.js"

/** A child that was stopped from above counts only if it had work to hand back, its own or its children's. */
const isWorthPassing = ({ cause, outcome }: RunState): boolean =>
  cause !== null && cause._tag !== "ParentAbort" && !(Cause.isCutOff(cause) && outcome === Cause.describe(cause))

/** The outcomes that a run which did not complete can no longer pass on, in plain words. */
const unpassed = ({ runtime, children, id }: Parent, own: Cause.Cause): Effect.Effect<ReadonlyArray<string>> => {
  if (id === null || children.all.size === 0 || own._tag === "Completed" || own._tag === "NeedsInput")
    return Effect.succeed([])
  return Effect.map(
    Effect.orElseSucceed(runtime.store.rows({ parents: [id] }), () => []),
    (rows) =>
      rows
        .map(({ state }) => runtime.registry.find(state.id)?.journal.state ?? state)
        .filter(isWorthPassing)
        .map((child) => `From its subagent ${child.handle} (${child.agent}, ${child.status}):\n${bodyOf(child)}`)
  )
}

/** Removes a worktree that holds no work. Gives what the outcome must say besides the run's own words. */
const tidy = (
  { agent, asParent, journal }: WorkerContext,
  cause: Cause.Cause,
  abandoned: ReadonlyArray<string>
): Effect.Effect<ReadonlyArray<string>> => {
  const unfinished = abandoned.map((what) => `Left unfinished, because it would not stop: ${what}.`)
  const more = Effect.map(unpassed(asParent, cause), (outcomes) => [...unfinished, ...outcomes])
  if (cause._tag !== "Completed" || agent.isolation !== "worktree") return more
  const removed = Worktree.removeIfUnchanged(asParent.runtime.config.workspace, journal.state.id)
  return Effect.zipRight(Effect.ignoreLogged(removed), more)
}

/** The ending of a run whose own finalizing has thrown. Its parent must hear of it all the same. */
const lastResort = (journal: Journal, cause: Cause.Cause, below: Usage): Ending =>
  journal.end({ cause, outcome: journal.transcript.handoff.salvage(cause, []), result: null, files: [] }, below)

/** Ends a round whose worker has stopped: its last children, its worktree, and then its journal. */
export const round = (
  run: WorkerContext,
  cause: Cause.Cause,
  rest: Omit<Parameters<typeof Finalize.end>[2], "more" | "below"> & {
    readonly abandoned: ReadonlyArray<string>
    readonly below: () => Usage
  }
): Effect.Effect<Ending> => {
  const { asParent, journal } = run
  // A child that is still live was resumed under the session, so the kernel has not stopped it with this run.
  const { live } = asParent.children
  const stopped = live.size === 0 ? Effect.void : ChildControl.abort(asParent, [...live], "ParentAbort")
  return Effect.flatMap(stopped, () => tidy(run, cause, rest.abandoned)).pipe(
    Effect.map((more) => Finalize.end(journal, cause, { ...rest, more, below: rest.below() })),
    Effect.catchAllCause((defect) =>
      Effect.map(Effect.logError(`The ending of ${journal.state.id} is incomplete.`, defect), () =>
        lastResort(journal, cause, rest.below())
      )
    )
  )
}

const SOON = Schedule.intersect(Schedule.exponential("200 millis"), Schedule.recurs(2))
const FOR_EVER = Schedule.spaced("5 seconds")

/**
 * Stores an ending, and then calls `stored`. If the store stays broken this returns all the same, so that the parent
 * still gets the ending from memory, and the runtime goes on trying.
 */
export const store = (runtime: Runtime, journal: Journal, stored: () => void): Effect.Effect<void> => {
  // A run that another owner has claimed has nothing left to store.
  const attempt = Effect.matchEffect(journal.commit, {
    onSuccess: () => Effect.sync(stored),
    onFailure: (failure) => (failure._tag === "Fenced" ? Effect.sync(stored) : failure)
  })
  return Effect.catchAll(attempt, () =>
    Effect.catchAll(Effect.delay(Effect.retry(attempt, SOON), "100 millis"), ({ message }) => {
      runtime.background("storing an ending", Effect.ignore(Effect.retry(attempt, FOR_EVER)))
      return Effect.logError(`The ending of ${journal.state.id} is not stored yet. ${message}`)
    })
  )
}
