import * as Effect from "effect/Effect"
import type * as Tracer from "effect/Tracer"
import type { Assignment, Briefing } from "../../admission/Briefing.js"
import * as Policy from "../../admission/Policy.js"
import type { Refused } from "../../admission/Refused.js"
import * as Agent from "../../agent/Agent.js"
import type { Launched } from "../../run/Event.js"
import type { StoreError } from "../../store/Store.js"
import * as Digest from "../../tools/Digest.js"
import { type Fenced, Journal } from "../journal/Journal.js"
import { PORTION } from "../Records.js"
import type { Parent } from "../Runtime.js"
import { follow } from "../run/Follow.js"
import { Run } from "../run/Run.js"
import * as Lineup from "./Lineup.js"
import type { Prelude } from "./Prelude.js"

/** A launch that has been admitted and counted. Its three lists have an entry for each run. */
export interface Admitted extends Pick<Launched, "model" | "depth" | "delegated"> {
  readonly agent: Agent.Any<never>
  readonly lineup: Lineup.Lineup
  readonly prelude: Prelude
  readonly caller: Tracer.AnySpan | undefined
  readonly ids: ReadonlyArray<string>
  readonly assignments: ReadonlyArray<Assignment>
  readonly briefings: ReadonlyArray<Briefing>
}

/** Opens the journals of the runs from a position on, for one portion. */
const open = (parent: Parent, launch: Admitted, from: number): ReadonlyArray<Journal> => {
  const { runtime, children, ceiling, worktree, site } = parent
  const { agent, model, depth, delegated, ids, prelude } = launch
  const isInPortions = ids.length > PORTION
  const parallel = parent.id === null ? runtime.budget.limits.maxParallel : Infinity
  const program = Agent.programOf(agent.worker)
  return launch.briefings.slice(from, from + PORTION).map((briefing, offset) => {
    const { task, system, attached, images, guarded, skills } = briefing
    const index = from + offset
    const { item, key = null, inputs } = launch.assignments[index] ?? {}
    const journal = Journal.open(runtime.writer, {
      _tag: "Launched",
      id: ids[index] ?? "",
      session: children.session.id,
      parent: parent.id,
      handle: children.nextHandle(offset),
      agent: agent.name,
      model,
      task: Lineup.redact(parent, task),
      item: item === undefined ? item : Lineup.redactJson(parent, item),
      key,
      depth,
      delegated,
      ceiling,
      maxTurns: agent.settings.maxTurns,
      ...(site.mark && { placement: site.mark }),
      ...(parallel < Infinity && { parallel }),
      ...(isInPortions && index === 0 && { launch: { runs: ids.length, last: ids.at(-1) ?? "" } })
    })
    const plain = { system: system[0] + system[1], prompt: prelude.lead + task + attached }
    const hidden = { system: Lineup.redact(parent, plain.system), prompt: Lineup.redact(parent, plain.prompt) }
    if (prelude.inheritance !== undefined) journal.transcript.inherit(prelude.inheritance)
    journal.record({
      _tag: "Briefed",
      ...hidden,
      ...prelude.stored,
      images,
      guarded,
      ...(skills && { skills }),
      ...(inputs && { inputs }),
      ...(program !== undefined && { program: Digest.ofText(program) }),
      ...(runtime.config.pinned && { workspace: runtime.config.workspace })
    })
    if (prelude.isMasked || hidden.system !== plain.system || hidden.prompt !== plain.prompt)
      journal.record({ _tag: "Masked" })
    if (worktree !== null) journal.record({ _tag: "Isolated", path: worktree })
    return journal
  })
}

/** Leaves new runs for the nodes to take, and has their parent wait for them. */
const place = (parent: Parent, journals: ReadonlyArray<Journal>): Effect.Effect<void, StoreError | Fenced> => {
  for (const journal of journals) journal.release()
  return Effect.map(Effect.all(journals.map(({ commit }) => commit)), () => {
    for (const { state } of journals) follow(parent, state)
  })
}

/** Waits for the store. A run that cannot be stored ends as `Crashed`, which its parent hears like any other ending. */
export const stored = (journals: ReadonlyArray<Journal>): Effect.Effect<void> =>
  Effect.forEach(journals, ({ commit }) => Effect.ignore(commit), { discard: true })

/**
 * Records and queues the runs. A large launch goes a portion at a time, so that it neither holds up the event loop nor is
 * in memory whole. It gives the journals of the last portion, which may not be stored yet.
 */
export const all = (
  parent: Parent,
  launch: Admitted,
  from = 0
): Effect.Effect<ReadonlyArray<Journal>, Refused | StoreError | Fenced> => {
  const { agent, lineup, caller, ids } = launch
  if (parent.children.isClosed) return Policy.refusal(agent, "closed", "its session or its parent has stopped")
  const journals = open(parent, launch, from)
  if (parent.site.isLocal)
    for (const journal of journals) Run.unsafeStart(parent, { agent, lineup, journal, caller }).begin()
  const queued = parent.site.isLocal ? Effect.void : place(parent, journals)
  if (from + PORTION >= ids.length) return Effect.as(queued, journals)
  return Effect.flatMap(Effect.zipRight(queued, stored(journals)), () => all(parent, launch, from + PORTION))
}
