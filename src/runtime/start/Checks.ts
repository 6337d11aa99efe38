import { existsSync, realpathSync } from "node:fs"
import { resolve } from "node:path"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import { isPrompted } from "../../admission/Briefing.js"
import * as Policy from "../../admission/Policy.js"
import type { Refused } from "../../admission/Refused.js"
import * as Agent from "../../agent/Agent.js"
import * as Approve from "../../agent/Approve.js"
import * as Environment from "../../agent/Environment.js"
import * as Template from "../../agent/Template.js"
import type { Event } from "../../run/Event.js"
import type { StoreError } from "../../store/Store.js"
import * as Digest from "../../tools/Digest.js"
import * as Config from "../Config.js"
import type { Parent, Runtime, Tenant } from "../Runtime.js"
import type * as Lineup from "./Lineup.js"

// The checks that a launch and a resume share.

/** What the policy needs to know of a launch by this parent. */
export const requestOf = (
  parent: Parent,
  launch: { readonly agent: Agent.Any<never>; readonly assignments: ReadonlyArray<unknown>; readonly byModel: boolean },
  models: Lineup.Lineup
): Policy.Request => ({
  agent: launch.agent,
  commandKey: parent.runtime.kindOf(launch.agent).commandKey,
  models,
  count: launch.assignments.length,
  depth: parent.id === null && launch.agent.role === "coordinator" ? 0 : parent.depth + 1,
  delegated: launch.byModel || parent.id !== null,
  ceiling: parent.ceiling,
  session: parent.children.session.budget,
  shared: parent.tenant.budget,
  process: parent.runtime.budget
})

/** An agent, and then every other that its launch can lead to. */
export const reachable = (agents: Tenant["agents"], agent: Agent.Any): ReadonlyArray<Agent.Any> => {
  const found = new Set([agent])
  for (const { delegates, delegation } of found) {
    for (const name of delegation === "off" ? [] : delegates) found.add(agents.get(name) ?? agent)
  }
  return [...found]
}

/** Refuses an agent that leads to a delegate which neither the Layer nor its session defines. */
export const delegates = ({ runtime, tenant: { agents } }: Parent, agent: Agent.Any): Effect.Effect<void, Refused> => {
  const problem = runtime.config.hasTenants ? Config.unknownDelegate(reachable(agents, agent), agents) : undefined
  return problem === undefined ? Effect.void : Policy.refusal(agent, "unknown-agent", problem)
}

/** Refuses, or warns of, each entry of `approve` that matches no tool. A toolset's tools are known once it is `opened`. */
export const approve = (
  runtime: Runtime,
  agent: Agent.Any<never>,
  opened?: Agent.Any["tools"]
): Effect.Effect<void, Refused> => {
  if (agent.approve.length === 0 || !isPrompted(runtime.kindOf(agent).reader)) return Effect.void
  if (opened === undefined && agent.toolsets.length > 0) return Effect.void
  return Effect.forEach(
    Approve.unmatched(agent, opened ?? agent.tools),
    ({ problem, isFatal }) =>
      isFatal
        ? Policy.refusal(agent, "bad-input", problem, "approve")
        : runtime.warnOnce(`For "${agent.name}", ${problem}.`),
    { discard: true }
  )
}

/** Warns of an item that will not be where the agent looks for it. */
export const warnOfItems = (
  runtime: Runtime,
  agent: Agent.Any,
  assignments: ReadonlyArray<{ readonly item?: unknown }>
): Effect.Effect<void> => {
  const { name, instructions, delegates } = agent
  const item = assignments[0]?.item
  // An agent that delegates may be told how to write a task for items.
  const isLeftAsText =
    item === undefined
      ? delegates.length === 0 && Template.mentionsItem(instructions)
      : !Predicate.isObject(item) && Template.fieldsIn(instructions).length > 0
  const readsVariable = item !== undefined && Agent.commandsOf(agent).some(([, text]) => text.includes("SUBAGENT_ITEM"))
  const warnings = [
    isLeftAsText && `The instructions of "${name}" have an {{item}} that this launch cannot fill. It stays as text.`,
    readsVariable &&
      assignments.some((each) => Template.asVariable(each.item) === undefined) &&
      `An item does not fit in SUBAGENT_ITEM, so the commands of "${name}" get it on standard input only.`
  ]
  return Effect.forEach(warnings.filter(Predicate.isString), (warning) => runtime.warnOnce(warning), { discard: true })
}

/** Refuses what the agent's kind of worker cannot do, and a script or an `env` that cannot be had where the run is to work. */
export const worker = (
  { runtime, site }: Parent,
  agent: Agent.Any<never>,
  request: Policy.Request
): Effect.Effect<void, Refused> => {
  const kind = runtime.kindOf(agent)
  if (kind.file !== undefined && site.isLocal && !existsSync(resolve(runtime.config.workspace, kind.file))) {
    return Policy.refusal(agent, "missing-file", `${kind.file} is missing`, kind.commandKey)
  }
  const isUsed = kind.commandKey || kind.reader === "coding-agent" || (agent.setup ?? agent.accept ?? agent.apply)
  const unset = isUsed && site.isLocal ? Environment.unset(agent.env) : []
  if (unset.length === 0) return kind.refuses?.(request) ?? Effect.void
  const problem = `its \`env\` needs ${unset.join(" and ")}. Set that in the environment, or give a fallback, as in \${${unset[0]}:-}`
  return Policy.refusal(agent, "bad-input", problem, "env")
}

/** What has changed in the catalog of a `pinned` runtime since it was read, if anything. */
export const catalogChange = ({ config }: Runtime): Effect.Effect<Option.Option<string>> =>
  Effect.findFirst(config.pinned ?? [], ([path, digest]) =>
    Effect.map(Digest.of(config.workspace, path), (now) => now !== digest)
  ).pipe(
    Effect.map(
      Option.map(
        ([path, digest]) =>
          `${path} ${digest === undefined ? "is new since this process started" : "has changed since this process read it"}`
      )
    )
  )

/** Refuses new work from a `pinned` runtime whose catalog is no longer the one that it has read. */
export const unchanged = (
  { runtime }: Parent,
  agent: Agent.Any,
  change: Effect.Effect<Option.Option<string>> = catalogChange(runtime)
): Effect.Effect<void, Refused> =>
  Effect.flatMap(
    change,
    Option.match({
      onNone: () => Effect.void,
      onSome: (what) =>
        Policy.refusal(agent, "bad-input", `${what}. Restart the process, to use the catalog as it is now`)
    })
  )

/** Whether a `pinned` runtime is in another folder than the one that a run has worked from, which still exists. */
export const isElsewhere = ({ config }: Runtime, workspace: string): boolean =>
  config.pinned !== undefined &&
  workspace !== config.workspace &&
  Either.getOrElse(
    Either.try(() => realpathSync(workspace) !== realpathSync(config.workspace)),
    () => false
  )

/** Tells whoever resumes the first run of a large launch if its process died before the last was stored. */
export const warnOfPartialLaunch = (
  runtime: Runtime,
  [first]: ReadonlyArray<Event>
): Effect.Effect<void, StoreError> => {
  if (first?._tag !== "Launched" || first.launch === undefined) return Effect.void
  const { runs, last } = first.launch
  const message = `The launch of ${runs} runs of "${first.agent}" in ${first.session} was cut off before all were stored. Launch the missing ones again.`
  return Effect.flatMap(runtime.store.row(last), (row) => (row === undefined ? runtime.warnOnce(message) : Effect.void))
}
