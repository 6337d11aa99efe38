import * as Alias from "../../model/Alias.js"
import type { Event } from "../../run/Event.js"
import type { Check, Evidence, Subject } from "./Evidence.js"

const modelAfter = (event: Event): ReadonlyArray<string> =>
  event._tag === "ModelChanged" ? [event.to] : event._tag === "Launched" && event.model !== null ? [event.model] : []

/** The rule that a launch broke, given the launches of its session up to and with it. */
const brokenBy = (
  { state, agent, events, limits, priced }: Subject,
  launches: ReadonlyArray<Subject>,
  { subjects, processLimits, aliases }: Evidence
): string | undefined => {
  const parent = subjects.get(state.parent ?? "")
  const depth = parent === undefined ? Number(agent.role !== "coordinator") : parent.state.depth + 1
  const models = [agent.model ?? []].flat().map((name) => Alias.expand(name, aliases))
  const allowed = [...models, ...(agent.fallback ?? []).map((name) => Alias.expand(name, aliases))].map(Alias.qualify)
  const used = events.flatMap(modelAfter)
  const hasMoneyCap = Math.min(agent.settings.maxCostUsd, limits.maxCostUsd, processLimits.maxCostUsd) < Infinity
  const rules = {
    "the cap on depth": depth > Math.min(limits.maxDepth, processLimits.maxDepth) || depth !== state.depth,
    "the session's cap on launches": launches.filter(({ state }) => state.delegated).length > limits.maxTotal,
    "its agent's cap on launches": launches.filter((other) => other.agent === agent).length > agent.settings.maxTotal,
    "its agent's choice of models":
      models.length > 0 && !models.includes("inherit") && used.some((name) => !allowed.includes(Alias.qualify(name))),
    "a cap on money, with a model of no known price": state.model !== null && hasMoneyCap && !priced,
    "its parent's list of delegates":
      parent?.agent.worker._tag === "Model" && !parent.agent.delegates.includes(agent.name),
    "the rule that an unattended session cannot delegate": state.ceiling.unattended && state.delegated
  }
  return Object.entries(rules).find(([, isBroken]) => isBroken)?.[0]
}

/** No launch that breaks policy becomes a run, and only a run's own model is ever called for it. */
export const refusalBeforeSpending: Check = function* (evidence) {
  const { subjects, witness } = evidence
  const bySession = new Map<string, Array<Subject>>()
  for (const subject of subjects.values()) {
    const launches = bySession.get(subject.state.session) ?? []
    bySession.set(subject.state.session, launches)
    launches.push(subject)
    const rule = brokenBy(subject, launches, evidence)
    if (rule !== undefined) yield `${subject.name} was launched against ${rule}.`
  }
  for (const { run, name, stored } of witness.modelCalls) {
    const inUse = (witness.events.get(run) ?? []).slice(0, stored).flatMap(modelAfter).at(-1)
    if (inUse !== name) yield `${name} was called for ${run}, whose journal has it on ${inUse ?? "no model"}.`
  }
}
