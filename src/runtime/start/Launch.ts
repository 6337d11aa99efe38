import * as Effect from "effect/Effect"
import * as Briefing from "../../admission/Briefing.js"
import * as Policy from "../../admission/Policy.js"
import { Refused } from "../../admission/Refused.js"
import type * as Agent from "../../agent/Agent.js"
import type { Message } from "../../run/Message.js"
import type { StoreError } from "../../store/Store.js"
import type * as Attachment from "../../tools/Attachment.js"
import * as Digest from "../../tools/Digest.js"
import * as ChildControl from "../ChildControl.js"
import type { Fenced, Journal } from "../journal/Journal.js"
import type { Parent } from "../Runtime.js"
import type { Child } from "../run/Children.js"
import * as Telemetry from "../telemetry/Telemetry.js"
import * as Checks from "./Checks.js"
import * as Enqueue from "./Enqueue.js"
import * as Isolation from "./Isolation.js"
import * as Keys from "./Keys.js"
import * as Lineup from "./Lineup.js"
import * as Prelude from "./Prelude.js"

/** A request for one or more runs of an agent. */
export interface Launch {
  readonly agent: Agent.Any<never>
  readonly assignments: ReadonlyArray<Briefing.Assignment>
  readonly model?: string | undefined
  readonly attachments?: ReadonlyArray<string | Attachment.Bytes> | undefined
  readonly history?: ReadonlyArray<Message> | undefined
  /** Whether a model asks. Its launches count against the session's `max_total`, as do all of a run's. */
  readonly byModel: boolean
}

/** What a launch would start. */
export interface Plan {
  /** The full name of the model, if the worker is one. */
  readonly name: string | null
  readonly lineup: Lineup.Lineup
  readonly briefings: ReadonlyArray<Briefing.Briefing>
  readonly prelude: Prelude.Prelude
}

const admit = (parent: Parent, launch: Launch, models: Lineup.Lineup): Refused | undefined =>
  !parent.children.isClosed
    ? Policy.checkLaunch(Checks.requestOf(parent, launch, models))
    : Policy.refusal(launch.agent, "closed", "its session or its parent has stopped")

/** The file of an acceptance test that differs from its first launch. A child that rewrote it must not help the next pass. */
const changedTest = (
  { id, children }: Parent,
  agent: Agent.Any,
  { guarded }: Briefing.Briefing
): string | undefined => {
  for (const [path, digest] of Object.entries(guarded)) {
    if (id !== null && agent.accept?.includes(path) && !children.pinTest(path, digest)) return path
  }
  return undefined
}

/** Makes every check of a launch, and spends nothing. */
export const plan: (parent: Parent, launch: Launch) => Effect.Effect<Plan, Refused> = Effect.fnUntraced(
  function* (parent, launch) {
    const { runtime } = parent
    const { agent, assignments, attachments = [] } = launch
    const { usesModel, ownModel = null, reader } = runtime.kindOf(agent)
    if (!usesModel && launch.model !== undefined && !launch.byModel) {
      return yield* Policy.refusal(agent, "model", "its worker is not a model, so leave the model out")
    }
    const asked = usesModel
      ? yield* Policy.modelFor(agent, launch.model, parent.model, Lineup.aliasesOf(parent))
      : undefined

    yield* Checks.approve(runtime, agent)
    yield* Checks.delegates(parent, agent)
    if (parent.id === null) yield* Checks.unchanged(parent, agent)

    const guarded = { ...parent.guarded }
    for (const path of parent.guarded === undefined ? runtime.config.guarded : []) {
      const digest = yield* Digest.of(runtime.config.workspace, path)
      if (digest !== undefined) guarded[path] = digest
    }
    const root = parent.worktree ?? runtime.config.workspace
    const briefings = yield* Briefing.prepare(agent, assignments, {
      root,
      clock: runtime.clock,
      attachments,
      reader,
      confined: launch.byModel,
      guarded,
      project: {
        workspace: runtime.config.workspace,
        isElsewhere: parent.worktree !== null || agent.isolation === "worktree",
        warn: (message) => runtime.warnOnce(message)
      }
    })
    const [changed] = briefings.flatMap((briefing) => changedTest(parent, agent, briefing) ?? [])
    if (changed !== undefined) {
      const problem = `its test ${changed} has changed since the first launch. Put it back, or tell the user`
      return yield* Policy.refusal(agent, "bad-input", problem, "accept")
    }
    const prelude = yield* Prelude.of(parent, agent, launch.history)
    const { name, lineup } =
      asked === undefined ? { name: ownModel, lineup: [] } : yield* Lineup.resolve(parent, agent, asked)
    const { budget } = parent.tenant
    if (budget) yield* Effect.mapError(budget.refresh, ({ message }) => new Refused({ reason: "store", message }))
    const refused = admit(parent, launch, lineup)
    if (refused !== undefined) return yield* refused
    yield* Checks.worker(parent, agent, Checks.requestOf(parent, launch, lineup))
    yield* Checks.warnOfItems(runtime, agent, assignments)
    yield* Isolation.check(runtime, agent, assignments)
    if (parent.id === null) {
      const agents = Checks.reachable(parent.tenant.agents, agent)
      yield* Isolation.warnOfUncommitted(runtime, agents, briefings)
      if (agents.length > 1) yield* Lineup.warnOfDelegates(parent, agents.slice(1), name ?? undefined)
    }
    return { name, lineup, briefings, prelude }
  }
)

interface Started {
  /** For each assignment, the child that has its key already. */
  readonly known: ReadonlyArray<Child | undefined>
  /** The new runs, and the journals of those that may not be stored yet. */
  readonly ids: ReadonlyArray<string>
  readonly journals: ReadonlyArray<Journal>
}

const stored = ({ journals }: Started): Effect.Effect<void> => Enqueue.stored(journals)

/** `owned` collects the id of each run as soon as the caller answers for it. */
const start: (
  parent: Parent,
  request: Launch,
  owned: Array<string>
) => Effect.Effect<Started, Refused | StoreError | Fenced> = Effect.fnUntraced(function* (parent, request, owned) {
  const { runtime, children, site } = parent
  const known = request.assignments.map(({ key }) => (key === undefined ? undefined : children.withKey(key)))
  const fresh = { ...request, assignments: request.assignments.filter((_, index) => known[index] === undefined) }
  const isAllNew = fresh.assignments.length === known.length
  const interrupted = isAllNew ? [] : yield* Keys.check(parent, request, known)
  const planned = fresh.assignments.length === 0 ? undefined : yield* plan(parent, fresh)
  if (!isAllNew) {
    for (const child of known) if (child !== undefined) owned.push(child.id)
    yield* Keys.carryOn(parent, interrupted)
  }
  if (planned === undefined) return { known, ids: [], journals: [] }
  yield* site.admit
  const ids = yield* Effect.forEach(fresh.assignments, () => runtime.newId("sa"))
  const caller = yield* Telemetry.caller
  return yield* Effect.uninterruptible(
    Effect.suspend((): Effect.Effect<Started, Refused | StoreError | Fenced> => {
      // Other parents may have used the budget up while files were read. The test and the count are one step.
      const refused = admit(parent, fresh, planned.lineup)
      if (refused !== undefined) return refused
      const { agent, assignments } = fresh
      const { name: model, lineup, briefings, prelude } = planned
      const { depth, delegated } = Checks.requestOf(parent, fresh, lineup)
      for (const budget of [children.session.budget, runtime.budget]) budget.add(agent.name, ids.length, delegated)
      for (const id of ids) owned.push(id)
      const admitted = { agent, model, lineup, depth, delegated, caller, ids, assignments, briefings, prelude }
      return Effect.map(Enqueue.all(parent, admitted), (journals) => ({ known, ids, journals }))
    })
  )
})

/** `launch`, for a caller that must know its runs even if it is interrupted. Their ids are added to `owned`. */
export const into = (
  parent: Parent,
  request: Launch,
  owned: Array<string>
): Effect.Effect<ReadonlyArray<Child>, Refused> => {
  const { children, catchUp = Effect.void } = parent
  const inTurn = children.session.budget.inTurn(Effect.zipRight(catchUp, start(parent, request, owned)), stored)
  return children.lock.with(inTurn).pipe(
    Effect.tap(stored),
    Effect.map(({ known, ids }) => {
      const targets = ids.flatMap((id) => children.all.get(id) ?? []).reverse()
      return known.flatMap((child) => child ?? targets.pop() ?? [])
    }),
    Effect.catchTags({
      StoreError: ({ message }) => new Refused({ reason: "store", message }),
      Fenced: () => Effect.dieMessage("A new run's id is in use.")
    })
  )
}

/**
 * Starts runs, all of them or none, and gives them once they are stored. An assignment whose key this parent has
 * used before gives the run that it had.
 */
export const launch = (parent: Parent, request: Launch): Effect.Effect<ReadonlyArray<Child>, Refused> =>
  Effect.suspend(() => into(parent, request, []))

/** Launches, and ties the runs to the calling fiber: if it is interrupted, in the launch or in `use`, they are aborted. */
export const tied = <A, E>(
  parent: Parent,
  request: Launch,
  use: (launched: ReadonlyArray<Child>) => Effect.Effect<A, E>
): Effect.Effect<A, E | Refused> =>
  Effect.suspend(() => {
    const owned: Array<string> = []
    return Effect.onInterrupt(Effect.flatMap(into(parent, request, owned), use), () =>
      ChildControl.abort(
        parent,
        owned.flatMap((id) => parent.children.all.get(id) ?? []),
        "Interrupted"
      )
    )
  })
