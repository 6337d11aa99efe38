import * as Either from "effect/Either"
import * as Predicate from "effect/Predicate"
import * as Agent from "../agent/Agent.js"
import * as Template from "../agent/Template.js"
import * as Alias from "../model/Alias.js"
import type { Model } from "../model/Model.js"
import type { Ceiling } from "../run/Event.js"
import { type Budget, reached } from "./Budget.js"
import { type Reason, Refused } from "./Refused.js"

/** Why an agent cannot start. `key` is the key of the agent that the launch goes against. */
export const refusal = (agent: Agent.Any, reason: Reason, problem: string, key?: string): Refused => {
  const where = key === undefined ? undefined : Agent.locate(agent, key)
  const verb = key?.startsWith("requires") ? "required" : "set"
  return new Refused({
    reason,
    message: `Cannot start "${agent.name}": ${problem.replace(/\.$/, "")}${where ? ` (${verb} in ${where})` : ""}.`
  })
}

/** The agent of this name, among those that the launcher may choose from. */
export const agentNamed = <R>(
  name: string,
  choices: ReadonlyArray<Agent.Any<R>>
): Either.Either<Agent.Any<R>, Refused> =>
  Either.fromNullable(
    choices.find((agent) => agent.name === name),
    () => {
      const names = choices.map((agent) => agent.name).join(", ")
      const file = choices[0]?.source?.file
      const hint =
        names === "" ? "No agent may be launched here." : `Choose from: ${names}${file ? ` (see ${file})` : ""}.`
      return new Refused({
        reason: "unknown-agent",
        message: `Cannot start "${name}": there is no such agent. ${hint}`
      })
    }
  )

/** The model that a launch gets, as `provider/id`. Nothing is inherited unasked. */
export const modelFor = (
  agent: Agent.Any,
  asked: string | undefined,
  parents: string | undefined,
  aliases: Alias.Aliases,
  alsoAllowed: ReadonlyArray<string> = []
): Either.Either<string, Refused> => {
  const expand = (name: string): string => Alias.expand(name, aliases)
  const written = agent.model === "inherit" ? parents : agent.model
  const refuse = (problem: string): Either.Either<never, Refused> =>
    Either.left(refusal(agent, "model", problem, agent.model === undefined ? undefined : "model"))

  if (written === undefined) {
    if (asked !== undefined) return Either.right(expand(asked))
    const why = agent.model === "inherit" ? "it has no parent to inherit a model from" : "it has no model"
    const known = Object.keys({ ...aliases, ...Alias.BUILT_IN }).join(", ")
    return refuse(`${why}. Name one with --model or \`model\`: ${known}, or provider/id`)
  }
  const allowed = (Predicate.isString(written) ? [written] : written).flatMap((name) =>
    name === "inherit" ? (parents ?? []) : name
  )
  if (asked === undefined) {
    return Predicate.isString(written)
      ? Either.right(expand(written))
      : refuse(`the launch must name one of its models: ${allowed.join(", ")}`)
  }
  const wanted = expand(asked === "inherit" ? (parents ?? asked) : asked)
  const choices = [...allowed, ...alsoAllowed]
  const choice = choices.find((name) => Alias.same(name, wanted, aliases))
  return choice === undefined
    ? refuse(`it may not run on ${asked}, only on ${choices.join(", ")}`)
    : Either.right(expand(choice))
}

/** A request for some runs of one agent, with what is known of the launcher. */
export interface Request {
  readonly agent: Agent.Any
  /** The key that makes its worker run a program, if one does. */
  readonly commandKey?: string | undefined
  /** Its model and its fallbacks. */
  readonly models: ReadonlyArray<Model>
  readonly count: number
  readonly depth: number
  readonly delegated: boolean
  readonly ceiling: Ceiling
  readonly session: Budget
  /** The budget that the session shares with others, if it has one. */
  readonly shared?: Budget | undefined
  readonly process: Budget
}

const budgetsOf = ({ session, shared, process }: Request): ReadonlyArray<Budget> =>
  shared === undefined ? [session, process] : [session, shared, process]

type Rule = (request: Request) => Refused | undefined

const over = (limit: number, used: number, count: number): string =>
  `max_total is ${limit}, and ${count} more would make ${used + count}`

const setIn = ({ source }: Budget, key: string): string =>
  source?.lines[key] === undefined ? "" : ` (set in ${source.file}:${source.lines[key]})`

const eachBudget =
  (rule: (request: Request, budget: Budget) => readonly [Reason, string] | undefined): Rule =>
  (request) => {
    for (const budget of budgetsOf(request)) {
      const broken = rule(request, budget)
      if (broken !== undefined) return refusal(request.agent, broken[0], broken[1] + setIn(budget, broken[0]))
    }
    return undefined
  }

/** What holds for every round of a run, so for a resume as well as a launch. */
const ROUND: ReadonlyArray<Rule> = [
  ({ agent }) => {
    const [key] = Agent.commandsOf(agent).find(([, text]) => Template.mentionsItem(text)) ?? []
    const problem = `its \`${key}\` has {{item}}, and an item never reaches a shell as code. Write "$SUBAGENT_ITEM", which is JSON for an object`
    return key === undefined ? undefined : refusal(agent, "bad-input", problem, key)
  },
  ({ agent, commandKey, ceiling }) => {
    const key = commandKey ?? (["accept", "apply", "isolation"] as const).find((name) => agent[name])
    if (!ceiling.readOnly || key === undefined) return undefined
    return refusal(agent, "read-only", `the session is read-only, and its \`${key}\` would run a command`, key)
  },
  (request) => {
    const { agent, models } = request
    const cap = Math.min(agent.settings.maxCostUsd, ...budgetsOf(request).map(({ limits }) => limits.maxCostUsd))
    const model = models.find(({ priced }) => !priced)
    if (cap === Infinity || model === undefined) return undefined
    const problem = `max_cost_usd cannot hold, because the price of ${model.name} is unknown. Cap max_tokens instead, or give the model a price`
    return refusal(agent, "max_cost_usd", problem, agent.settings.maxCostUsd < Infinity ? "max_cost_usd" : undefined)
  }
]

const LAUNCH: ReadonlyArray<Rule> = [
  ({ agent, ceiling, delegated }) =>
    ceiling.unattended && delegated ? refusal(agent, "unattended", "an unattended session cannot delegate") : undefined,
  ...ROUND,
  ({ agent, count, session }) => {
    const [limit, used] = [agent.settings.maxTotal, session.launchesOf(agent.name)]
    return used + count > limit
      ? refusal(agent, "max_total", `its ${over(limit, used, count)}`, "max_total")
      : undefined
  },
  eachBudget(({ delegated, count }, { whose, limits, delegated: used }) =>
    delegated && used + count > limits.maxTotal
      ? ["max_total", `${whose} ${over(limits.maxTotal, used, count)}`]
      : undefined
  ),
  eachBudget(({ depth }, { whose, limits }) =>
    depth > limits.maxDepth
      ? ["max_depth", `${whose} max_depth is ${limits.maxDepth}, and it would be at level ${depth}`]
      : undefined
  ),
  eachBudget((_, budget) => {
    const cap = reached(budget, budget.limits, budget.whose)
    return cap && [cap.limit === "tokens" ? "max_tokens" : "max_cost_usd", cap.detail]
  })
]

const firstBroken = (rules: ReadonlyArray<Rule>, request: Request): Refused | undefined =>
  rules.reduce<Refused | undefined>((refused, rule) => refused ?? rule(request), undefined)

/** The first rule that a launch breaks. A request for several runs is refused whole. */
export const checkLaunch = (request: Request): Refused | undefined => firstBroken(LAUNCH, request)

/** The first rule that a resume breaks. */
export const checkResume = (request: Request): Refused | undefined => firstBroken(ROUND, request)

/** For a launch that cannot queue: the `max_parallel` that it would break, given the agents that are working. */
export const checkRoom = ({ agent, session }: Request, working: ReadonlyArray<string>): Refused | undefined => {
  const full = (whose: string, limit: number): string =>
    `${whose} max_parallel is ${limit}, and every slot is taken. Launch it again when a subagent has ended`
  const [own, all] = [agent.settings.maxParallel, session.limits.maxParallel]
  if (working.filter((name) => name === agent.name).length >= own) {
    return refusal(agent, "max_parallel", full("its", own), "max_parallel")
  }
  return working.length >= all
    ? refusal(agent, "max_parallel", full(session.whose, all) + setIn(session, "max_parallel"))
    : undefined
}
