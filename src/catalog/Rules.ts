import picomatch from "picomatch"
import { RUNTIME_TOOLS } from "../agent/LoopTool.js"
import * as Alias from "../model/Alias.js"
import * as Builtin from "../tools/Builtin.js"
import type { Mistake } from "./Decode.js"
import { COORDINATOR, WORKERS, workersOf } from "./Definition.js"
import type * as Format from "./Format.js"
import * as McpServer from "./McpServer.js"
import * as ModelEntries from "./ModelEntries.js"
import * as Nearest from "./Nearest.js"
import * as ToolNames from "./ToolNames.js"

const TOOLS = [...Builtin.byName.keys(), ...RUNTIME_TOOLS]

const TAKE_ENV = ["command", "acp", "script", "setup", "accept", "apply"]

const mistake = (path: Mistake["path"], message: string | false | undefined): ReadonlyArray<Mistake> =>
  message ? [{ path, message }] : []

const serversOf = (keys: Format.Keys | null | undefined) => Object.keys(keys?.mcp_servers ?? {})

const unknownTool = (name: string, servers: ReadonlyArray<string>): string | undefined => {
  if (TOOLS.includes(name) || servers.some((server) => McpServer.owns(server, name))) return undefined
  if (name.startsWith("mcp__")) {
    return `The tool "${name}" is of no server in mcp_servers. ${Nearest.suggest(name.split("__")[1] ?? "", servers)}`
  }
  if (name.includes(",")) return `Unknown tool "${name}". Write a list in brackets: [${name}].`
  const [renamed, another] = ToolNames.ours(name)
  return `Unknown tool "${name}". ${Nearest.suggest(another === undefined ? (renamed ?? name) : name, TOOLS)}`
}

// A mistyped name under `approve` would let the tool run unasked.
const unknownPattern = (pattern: string, servers: ReadonlyArray<string>): string | undefined => {
  const isGlob = pattern.length <= 200 && picomatch.scan(pattern).isGlob
  if (isGlob && (servers.length > 0 || TOOLS.some((name) => picomatch.isMatch(name, pattern)))) return undefined
  if (servers.some((server) => pattern === `mcp__${server}`)) return `"${pattern}" is no tool. Write "${pattern}__*".`
  return unknownTool(pattern, servers)
}

const checkKeys = (keys: Format.Keys, servers: ReadonlyArray<string>, agents: ReadonlyArray<string>) => {
  const each = (
    key: "fallback" | "tools" | "approve" | "discoverable" | "delegates",
    check: (entry: string) => string | undefined
  ) => (keys[key] ?? []).flatMap((entry, index) => mistake([key, index], check(entry)))
  const [worker, ...others] = workersOf(keys)
  return [
    ...others.flatMap((other) => mistake([other], `"${other}" and "${worker}" would both do the work. Remove one.`)),
    ...(worker === undefined ? [] : WORKERS[worker])
      .filter((key) => key !== "model" && key in keys)
      .flatMap((key) =>
        mistake([key], `"${key}" is for a model, and "${worker}" takes the model's place. Remove one of them.`)
      ),
    ...each("fallback", (name) => (name === "inherit" ? 'A fallback cannot be "inherit". Name a model.' : undefined)),
    ...each("tools", (name) => unknownTool(name, servers)),
    ...each("approve", (pattern) => unknownPattern(pattern, servers)),
    ...each("discoverable", (pattern) => unknownPattern(pattern, servers)),
    ...each("delegates", (name) =>
      agents.includes(name) ? undefined : `Unknown agent "${name}" in delegates. ${Nearest.suggest(name, agents)}`
    ),
    ...serversOf(keys).flatMap((name) =>
      mistake(
        ["mcp_servers", name],
        (!/^[a-z\d-]+(_[a-z\d-]+)*$/i.test(name) || TOOLS.includes(name)) &&
          `Cannot name a server "${name}". Use letters, digits, "-" and a single "_" between them, and not the name of a tool.`
      )
    )
  ]
}

const checkAliases = (own: Alias.Aliases): ReadonlyArray<Mistake> => {
  const aliases = new Map(Object.entries({ ...Alias.BUILT_IN, ...own }))
  const seen = new Set<string>()
  return Object.keys(own).flatMap((start) => {
    const chain: Array<string> = []
    let name: string | undefined = start
    for (; name !== undefined && !seen.has(name); name = aliases.get(name)) {
      seen.add(name)
      chain.push(name)
    }
    if (name === undefined || !chain.includes(name)) return []
    const circle = [...chain.slice(0, 10), name].join(" → ")
    return mistake(["models", start], `These aliases go in a circle: ${circle}. End them in a model, as provider/id.`)
  })
}

/** Why an agent cannot have this name, if it cannot. */
export const badName = (name: string): string | undefined => {
  if (name === COORDINATOR) return `The name "${COORDINATOR}" is taken by the agent that delegates. Choose another.`
  return /^[^\n]{1,200}$/.test(name) && name.trim() === name
    ? undefined
    : "An agent's name must be one line of 1 to 200 characters, with no space at either end."
}

/** Everything in a catalog that contradicts something else in it, given the names of all its agents. */
export const check = (file: Format.File, agents: ReadonlyArray<string>): ReadonlyArray<Mistake> => {
  const missions = Object.entries(file.missions ?? {})
  const everyServer = [file.defaults, file.coordinator, ...missions.map(([, keys]) => keys)].flatMap(serversOf)
  const within = (place: ReadonlyArray<string>, keys: Format.Keys | null | undefined, servers: ReadonlyArray<string>) =>
    checkKeys(keys ?? {}, servers, agents).map(({ path, message }) => ({ path: [...place, ...path], message }))
  const agent = (place: ReadonlyArray<string>, keys: Format.Keys | null | undefined) => [
    ...within(place, keys, serversOf({ ...file.defaults, ...keys })),
    ...mistake(
      [...place, "setup"],
      keys?.setup !== undefined &&
        (keys.isolation ?? file.defaults?.isolation) !== "worktree" &&
        '"setup" runs in a new worktree. Add "isolation: worktree", or remove it.'
    )
  ]
  return [
    ...checkAliases(ModelEntries.plainAliases(file.models)),
    ...ModelEntries.check(file.models),
    ...within(["defaults"], file.defaults, everyServer),
    ...agent([COORDINATOR], file.coordinator),
    ...mistake(
      [COORDINATOR, "model"],
      file.coordinator?.model === "inherit" && "The coordinator has no parent to inherit a model from. Name one."
    ),
    ...missions.flatMap(([name, keys]) => [
      ...mistake(["missions", name], badName(name)),
      ...agent(["missions", name], keys)
    ])
  ]
}

/** What a catalog says in vain, and that stops nothing. */
export const warnings = (file: Format.File): ReadonlyArray<Mistake> =>
  [
    [["defaults"], file.defaults] as const,
    [[COORDINATOR], file.coordinator] as const,
    ...Object.entries(file.missions ?? {}).map(([name, keys]) => [["missions", name], keys] as const)
  ].flatMap(([place, keys]) => {
    const [worker] = workersOf(keys ?? {})
    const all = { ...file.defaults, ...keys }
    const isEnvUnused = place[0] !== "defaults" && !TAKE_ENV.some((key) => key in all)
    return [
      ...mistake(
        [...place, "model"],
        worker && keys?.model !== undefined && `"model" is ignored, because "${worker}" takes the model's place.`
      ),
      ...mistake(
        [...place, "env"],
        isEnvUnused && keys?.env !== undefined && `"env" is ignored, because it is only for ${TAKE_ENV.join(", ")}.`
      )
    ]
  })
