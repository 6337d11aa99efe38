import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import type * as Redacted from "effect/Redacted"
import type { Cooldown } from "../../admission/Cooldown.js"
import * as Policy from "../../admission/Policy.js"
import type { Refused } from "../../admission/Refused.js"
import * as Agent from "../../agent/Agent.js"
import * as Alias from "../../model/Alias.js"
import { type Model, Models, type SettingProblem } from "../../model/Model.js"
import * as SettingProblems from "../../model/SettingProblems.js"
import type { Event } from "../../run/Event.js"
import * as Secrets from "../../run/Secrets.js"
import type { Parent } from "../Runtime.js"

/** The models of one round, in order: the one that it starts on, then its fallbacks. */
export type Lineup = ReadonlyArray<Model>

/** The models of a session: its own if it has any, else the Layer's. */
export const modelsOf = ({ runtime, services }: Parent): Context.Tag.Service<Models> =>
  Option.getOrElse(Context.getOption(services, Models), () => runtime.providers.models)

/** Why a tenant that brings its own keys may not use this model: the host's key would pay for it. */
const notTheTenants = (parent: Parent, name: string): string | undefined => {
  const models = modelsOf(parent)
  const isTenants = Option.getOrUndefined(Context.getOption(parent.tenant.services, Models)) === models
  if (!isTenants || !models.hasOwnKeys || models === parent.runtime.providers.models) return undefined
  const { names = [] } = models
  return names.includes(name) || names.includes(Alias.qualify(name))
    ? undefined
    : `the session has keys of its own, and its models (${names.join(", ")}) do not include ${name}. Define it there: with no key, it uses the environment's`
}

/** The cool-down that one of those models is under. */
export const cooldownOf = (parent: Parent, model: Model): Cooldown =>
  parent.runtime.providers.cooldowns.of(modelsOf(parent), model)

/** The keys of the session's models and the Layer's. */
export const keysOf = (parent: Parent): ReadonlyArray<Redacted.Redacted> => [
  ...modelsOf(parent).keys,
  ...parent.runtime.providers.models.keys
]

/** The text without those. */
export const redact = (parent: Parent, text: string): string => Secrets.redact(text, keysOf(parent))

/** The same for each string in a JSON value. */
export const redactJson = (parent: Parent, json: unknown): unknown =>
  JSON.parse(JSON.stringify(json, (_, value: unknown) => (typeof value === "string" ? redact(parent, value) : value)))

/** The aliases that hold for this parent's launches. */
export const aliasesOf = (parent: Parent): Alias.Aliases =>
  Alias.besides(parent.runtime.config.aliases, modelsOf(parent).names)

/** The models that a run has fallen back from, since a person last chose one. */
export const spentIn = (events: ReadonlyArray<Event>): ReadonlyArray<string> => {
  const changes = events.filter((event) => event._tag === "ModelChanged")
  return changes.slice(changes.findLastIndex(({ by }) => by === "resume") + 1).map(({ from }) => from)
}

/** A model takes a while to check settings, and a fan-out asks for each of its runs. */
const checked = new WeakMap<Agent.Any, WeakMap<Model, ReadonlyArray<SettingProblem>>>()

const problemsOf = (agent: Agent.Any, model: Model): Effect.Effect<ReadonlyArray<SettingProblem>> => {
  const { model: settings, maxOutputTokens } = agent.settings
  const known = checked.get(agent) ?? new WeakMap<Model, ReadonlyArray<SettingProblem>>()
  checked.set(agent, known)
  const found = known.get(model)
  if (found !== undefined || settings === undefined || model.check === undefined) return Effect.succeed(found ?? [])
  return Effect.tap(model.check(settings, maxOutputTokens), (problems) => known.set(model, problems))
}

/** Warns of each setting that one of the models would not apply, and refuses one that would fail its every request. */
const checkSettings = Effect.fnUntraced(function* ({ runtime }: Parent, agent: Agent.Any, lineup: Lineup) {
  const each = yield* Effect.forEach(lineup, (model) =>
    Effect.map(problemsOf(agent, model), (problems) => ({ model: model.name, problems }))
  )
  for (const { key, message, isFatal } of SettingProblems.across(each)) {
    if (isFatal) return yield* Policy.refusal(agent, "model", message, key)
    const where = Agent.locate(agent, key)
    yield* runtime.warnOnce(`${where ? `${where}: ` : ""}For "${agent.name}", ${message}.`)
  }
})

/**
 * Finds a model and the agent's fallbacks, less those that are `spent`, and refuses the agent if one cannot be used.
 * Only the process that works a run needs its keys, so the line-up of a run that goes elsewhere may lack models.
 */
export const resolve: (
  parent: Parent,
  agent: Agent.Any,
  first: string,
  spent?: ReadonlyArray<string>
) => Effect.Effect<{ readonly name: string; readonly lineup: Lineup }, Refused> = Effect.fnUntraced(function* (
  parent,
  agent,
  first,
  spent = []
) {
  const find = (name: string, key: string | undefined): Effect.Effect<Model | undefined, Refused> => {
    const problem = notTheTenants(parent, name)
    if (problem !== undefined) return Policy.refusal(agent, "model", problem, key)
    const models = modelsOf(parent)
    const own = models.isScripted || models.names?.includes(name) ? undefined : agent.ownModels?.get(name)
    return Effect.catchAll(own ? Effect.succeed(own) : models.resolve(name), ({ message, onlyHere }) =>
      onlyHere && !parent.site.isLocal ? Effect.succeed(undefined) : Policy.refusal(agent, "model", message, key)
    )
  }
  const model = yield* find(first, agent.model === undefined ? undefined : "model")
  const lineup = model === undefined ? [] : [model]
  for (const [index, written] of (agent.fallback ?? []).entries()) {
    const name = Alias.expand(written, aliasesOf(parent))
    if (spent.some((other) => Alias.qualify(other) === Alias.qualify(name))) continue
    const next = yield* find(name, `fallback.${index}`)
    if (next !== undefined && !lineup.some((other) => other.name === next.name)) lineup.push(next)
  }
  if (agent.settings.model !== undefined) yield* checkSettings(parent, agent, lineup)
  return { name: model?.name ?? first, lineup }
})

/** Warns now of the settings that the agent's delegates, and theirs, will not apply, before it has spent anything. */
export const warnOfDelegates: (
  parent: Parent,
  delegates: ReadonlyArray<Agent.Any>,
  model: string | undefined
) => Effect.Effect<void> = Effect.fnUntraced(function* (parent, delegates, model) {
  for (const delegate of delegates) {
    if (delegate.settings.model === undefined) continue
    const names = [delegate.model ?? []].flat().flatMap((name) => (name === "inherit" ? (model ?? []) : name))
    for (const name of names) {
      const resolved = resolve(parent, delegate, Alias.expand(name, aliasesOf(parent)))
      yield* Effect.catchAll(resolved, ({ message }) => parent.runtime.warnOnce(message))
    }
  }
})
