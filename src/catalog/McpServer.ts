import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Record from "effect/Record"
import picomatch from "picomatch"
import * as Environment from "../agent/Environment.js"
import * as Variables from "../run/Variables.js"
import * as McpTools from "../tools/McpTools.js"
import * as Tool from "../tools/Tool.js"
import * as Toolsets from "../tools/Toolsets.js"
import type * as Format from "./Format.js"
import * as Nearest from "./Nearest.js"

/** Whether an entry of a tool list is about this server: `mcp__server`, `mcp__server__tool`, or a glob over its tools. */
export const owns = (server: string, entry: string): boolean => `${entry}__`.startsWith(`mcp__${server}__`)

const expand = (name: string, server: Format.Server) =>
  Effect.suspend(() => {
    const unset = new Set<string>()
    const fill = (text: string) =>
      Either.getOrElse(
        Variables.fill(text, (variable) => process.env[variable]),
        (names) => {
          for (const variable of names) unset.add(variable)
          return text
        }
      )
    const { command, args = [], env = {}, cwd, url = "", headers = {} } = server
    const config =
      command === undefined
        ? { url: fill(url), headers: Record.map(headers, fill) }
        : { command: fill(command), args: args.map(fill), env: Record.map(env, fill), ...(cwd && { cwd: fill(cwd) }) }
    if (unset.size === 0) return Effect.succeed(config)
    const message = `Cannot open the MCP server "${name}": set ${[...unset].join(" and ")} in the environment.`
    return new Tool.ToolError({ message })
  })

/**
 * A server's tools: those that `listed` names, or all if it names none of them. Variables are read only when a run
 * opens it, so a secret is never part of an agent, and one that is missing stops no other agent.
 */
export const toolset = (name: string, server: Format.Server, listed: ReadonlyArray<string>): Environment.Filling => {
  const wanted = listed.filter((entry) => owns(name, entry))
  const all = `mcp__${name}`
  const isWanted = wanted.length === 0 || wanted.includes(all) ? () => true : picomatch(wanted)
  const open: Tool.Toolset["open"] = (caller) =>
    Effect.gen(function* () {
      const { tools, mayChange } = yield* McpTools.open(name, yield* expand(name, server), caller.workspace.root)
      const offered = tools.map((tool) => tool.name)
      const absent = wanted.filter((entry) => entry !== all && !offered.some((tool) => picomatch.isMatch(tool, entry)))
      for (const entry of absent) {
        const [lack, advice] = [`The MCP server "${name}" has no tool "${entry}"`, Nearest.suggest(entry, offered)]
        if (!mayChange) return yield* new Tool.ToolError({ message: `${lack}. ${advice}` })
        yield* Effect.logWarning(`${lack} yet. It will be offered if the server adds it. ${advice}`)
      }
      return Toolsets.filter(tools, (tool) => isWanted(tool.name))
    })
  const { env = {}, headers = {}, args = [], url = "" } = server
  const filled = [env, headers, { args: args.join(" "), url }].flatMap((settings) => Object.entries(settings))
  const offers = (tool: string): boolean => McpTools.isOf(name, tool) && isWanted(tool)
  return { name, open, offers, [Environment.FILLED]: filled }
}
