import * as Effect from "effect/Effect"
import { type Agent, Catalog } from "../../index.js"
import * as Output from "../Output.js"
import type { Perform } from "../Perform.js"
import * as Runtime from "../Runtime.js"
import type { Shared } from "../Shared.js"
import * as Layout from "../views/Layout.js"
import * as Sanitize from "../views/Sanitize.js"

const toolsOf = ({ tools, toolsets }: Agent.Any): ReadonlyArray<string> => [
  ...tools.map(({ name }) => name),
  ...toolsets.map(({ name }) => (name.startsWith("mcp__") ? name : `mcp__${name}`))
]

const sourceOf = ({ source }: Agent.Any): string => source?.file ?? "built-in"

const asJson = (agent: Agent.Any): object => {
  const { name, description, model = null, instructions } = agent
  return { name, description, model, tools: toolsOf(agent), instructions, source: sourceOf(agent) }
}

const surroundingsOf = ({ isolation, sandbox, skills = [] }: Agent.Any): ReadonlyArray<string> => [
  ...(isolation === undefined ? [] : [`Isolation: ${isolation}`]),
  ...(sandbox === undefined ? [] : [`Sandbox: ${sandbox.network ? "with the network" : "no network"}`]),
  ...(skills.length === 0 ? [] : [`Skills: ${skills.join(", ")}`])
]

const workOf = (agent: Agent.Any): ReadonlyArray<string> => {
  const { model, fallback = [], worker, delegates } = agent
  if (worker._tag === "Command") return [`Command: ${worker.command}`]
  if (worker._tag === "Script") return [`Script: ${worker.path}`, `Delegates: ${delegates.join(", ") || "none"}`]
  const models = [[model ?? "named at launch"].flat().join(" or "), ...fallback].join(", then ")
  const tools = `Tools: ${toolsOf(agent).join(", ") || "none"}`
  return [worker._tag === "Acp" ? `Coding agent: ${worker.command}` : `Model: ${models}`, tools]
}

const asText = (agent: Agent.Any): string => {
  const { name, description } = agent
  const lines = [description, ...workOf(agent)]
  const details = [...lines, ...surroundingsOf(agent)].flatMap((line) => Sanitize.line(line, 400) || []).join("\n")
  return `${Sanitize.line(`${name} (${sourceOf(agent)})`)}\n${Layout.indent(details)}`
}

/** `subagents agents`. */
export const perform: Perform<[Shared]> = Effect.fnUntraced(function* (given) {
  const catalog = yield* Runtime.catalog(given)
  for (const warning of yield* Catalog.checkModels(catalog)) yield* Output.note(`Warning: ${warning}`)
  const { agents } = catalog
  if (given.json) yield* Output.json(agents.map(asJson))
  else if (agents.length > 0) yield* Output.print(agents.map(asText).join("\n\n"))
})
