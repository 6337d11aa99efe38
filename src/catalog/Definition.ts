import * as Arr from "effect/Array"
import * as Struct from "effect/Struct"
import * as Agent from "../agent/Agent.js"
import * as Builtin from "../tools/Builtin.js"
import type * as Shape from "../tools/Shape.js"
import type { Keys } from "./Format.js"
import * as McpServer from "./McpServer.js"

/** Keys as they were written in one place: a mission, an agent file, or the defaults. */
export interface Block {
  readonly keys: Keys
  readonly result?: Shape.Shape<unknown> | undefined
  readonly source?: Agent.Source | undefined
}

/** An agent before it takes its defaults. */
export interface Definition extends Block {
  readonly name: string
}

/** The name of the agent that takes a person's task. */
export const COORDINATOR = "coordinator"

const MODEL_ONLY = [
  "model",
  "fallback",
  "effort",
  "temperature",
  "provider_options",
  "mcp_servers",
  "discoverable",
  "fork"
] as const

const TOOL_USE = ["tools", "writes", "approve", "skills"] as const

/** The keys that put another worker in a model's place, each with the keys that such a worker cannot obey. */
export const WORKERS = {
  command: [...MODEL_ONLY, ...TOOL_USE, "delegates"],
  acp: [...MODEL_ONLY, "delegates"],
  script: [...MODEL_ONLY, ...TOOL_USE, "instructions", "context"]
} as const

/** The keys that put another worker in the model's place. There should be one at most. */
export const workersOf = (keys: Keys): ReadonlyArray<keyof typeof WORKERS> =>
  Struct.keys(WORKERS).filter((worker) => worker in keys)

/** The tools of an agent that names none. */
export const DEFAULT_TOOLS: ReadonlyArray<string> = Builtin.files.map(({ name }) => name)

// An agent that says what does its work takes nothing from the defaults that is for another kind of worker.
const inherit = (own: Keys, defaults: Keys): Keys => {
  const ruledOut = Struct.keys(WORKERS).filter(
    (worker) => workersOf(own).length > 0 || WORKERS[worker].some((key) => key in own)
  )
  const keys = { ...Struct.omit(defaults, ...ruledOut), ...own }
  const [worker] = workersOf(keys)
  return worker === undefined ? keys : Struct.omit(keys, ...WORKERS[worker])
}

const sourceOf = (own: Agent.Source | undefined, defaults: Agent.Source | undefined): Agent.Source | undefined => {
  if (own === undefined || defaults === undefined) return own ?? defaults
  if (own.file !== defaults.file) return { ...own, defaults }
  const inherited = Object.entries(defaults.lines).filter(([path]) => !(path.replace(/\..*/, "") in own.lines))
  return { file: own.file, lines: { ...Object.fromEntries(inherited), ...own.lines } }
}

const build = (definition: Definition, defaults: Block, keys: Keys): Agent.Agent => {
  const options: Agent.Options<string, unknown> = {
    ...Struct.pick(keys, "description", "instructions", "model", "requires", "context", "writes", "accept", "apply"),
    ...Struct.pick(keys, "approve", "discoverable", "delegates", "delegation", "idempotent", "timeout"),
    ...Struct.pick(keys, "fallback", "effort", "temperature", "sandbox", "skills", "fork"),
    env: keys.env ?? undefined,
    projectInstructions: keys.project_instructions,
    setup: keys.isolation === "worktree" ? keys.setup : undefined,
    providerOptions: keys.provider_options,
    name: definition.name,
    role: definition.name === COORDINATOR ? "coordinator" : "subagent",
    source: sourceOf(definition.source, defaults.source),
    result: definition.result ?? defaults.result,
    isolation: keys.isolation === "worktree" ? "worktree" : undefined,
    maxParallel: keys.max_parallel,
    maxTotal: keys.max_total,
    maxTurns: keys.max_turns,
    maxTokens: keys.max_tokens,
    maxCostUsd: keys.max_cost_usd,
    maxOutputTokens: keys.max_output_tokens,
    maxRework: keys.max_rework,
    maxRetries: keys.max_retries,
    maxRepeats: keys.max_repeats,
    firstChunkTimeout: keys.first_chunk_timeout,
    streamIdleTimeout: keys.stream_idle_timeout,
    bufferedCallTimeout: keys.buffered_call_timeout,
    toolTimeout: keys.tool_timeout,
    approvalTimeout: keys.approval_timeout,
    retryDelay: keys.retry_delay
  }
  if (keys.command !== undefined) return Agent.command({ ...options, command: keys.command })
  if (keys.script !== undefined) return Agent.script({ ...options, script: keys.script })
  const listed = Arr.dedupe(keys.tools ?? DEFAULT_TOOLS)
  const tools = listed.flatMap((name) => Builtin.byName.get(name) ?? [])
  if (keys.acp !== undefined) return Agent.acp({ ...options, acp: keys.acp, tools })
  return Agent.withWorker(options, { _tag: "Model" }, [
    ...tools,
    ...Object.entries(keys.mcp_servers ?? {}).map(([name, server]) => McpServer.toolset(name, server, listed))
  ])
}

/** The agent, with the defaults for each key that it does not set. */
export const toAgent = (definition: Definition, defaults: Block): Agent.Agent => {
  const written = inherit(definition.keys, defaults.keys)
  return { ...build(definition, defaults, written), written }
}
