import * as Schema from "effect/Schema"
import * as Environment from "../agent/Environment.js"
import { isBaseUrl } from "../model/Endpoint.js"
import * as Headers from "../model/Headers.js"
import { expecting } from "./Decode.js"
import {
  Amount,
  cap,
  count,
  Deadline,
  Delay,
  Dollars,
  Effort,
  Flag,
  Models,
  mapOf,
  optional,
  Prose,
  spelled,
  Word,
  Words
} from "./Values.js"

const key = <A, I>(schema: Schema.Schema<A, I>, description: string) => optional(schema).annotations({ description })

/** A map may be left empty, as it is when all its lines are commented out. */
const section = <A, I>(map: Schema.Schema<A, I>) => Schema.NullOr(map)

const Server = Schema.Struct({
  type: key(
    expecting(Schema.Literal("stdio", "http", "streamable-http"), "stdio or http"),
    "Follows from the other keys."
  ),
  command: key(Word, "The program to start, with no shell."),
  args: key(expecting(Schema.Array(Schema.String), "a list of text such as [a, b]"), "Its arguments."),
  env: key(mapOf(Prose), "Variables for it."),
  cwd: key(Word, "The folder to start it in."),
  url: key(Word, "The address of a Streamable HTTP server."),
  headers: key(mapOf(Prose), "Headers for every request.")
}).pipe(
  Schema.filter((server) => {
    const isLocal = server.command !== undefined
    if (!isLocal && server.url === undefined) return 'needs a "command" or a "url".'
    if (server.type !== undefined && isLocal !== (server.type === "stdio")) {
      return `has the type ${server.type}, which does not go with "${isLocal ? "command" : "url"}". Remove one.`
    }
    const stray = (isLocal ? ["url", "headers"] : ["args", "env", "cwd"]).find((name) => name in server)
    return stray && `has "${isLocal ? "command" : "url"}", which does not go with "${stray}". Remove one.`
  })
)

/** An MCP server, as Claude Code's `.mcp.json` has it. */
export type Server = typeof Server.Type

const Result = expecting(mapOf(Schema.Unknown), "a JSON Schema, such as { type: object }")

const Isolation = expecting(
  Schema.Union(Schema.Literal("worktree"), spelled("off", "off", "none", false)),
  "worktree or off"
)

const Sandbox = Schema.Union(
  Schema.Struct({
    network: key(Flag, "Whether its commands have the host's network. Default: false."),
    read: key(Words, "More files and folders that they may read."),
    write: key(Words, "More folders that they may write.")
  }),
  expecting(Flag, "true, false, or a map of network, read and write")
)

const Env = mapOf(Prose).pipe(
  Schema.filter((env) => Object.entries(env).flatMap((variable) => Environment.problemOf(...variable) ?? [])[0])
)

const Mission = Schema.Struct({
  description: key(Prose, "What a parent reads when it chooses an agent."),
  instructions: key(Prose, "The agent's own part of the system prompt."),
  model: key(Models, "One model, a list that the launch chooses from, or inherit."),
  fallback: key(Words, "Models to go on with, in order, when the one in use is out of reach."),
  effort: key(Effort, "How hard the model thinks."),
  temperature: key(Amount("a number, 0 or more"), "Sent to the model as it is."),
  provider_options: key(mapOf(Schema.Unknown), "Passed to the provider's SDK."),
  requires: key(Words, "Files that must exist at launch, and that the run may not change."),
  context: key(Words, "Files put into the prompt. Default: the .md and .txt files of requires."),
  project_instructions: key(Flag, "Whether AGENTS.md, or else CLAUDE.md, goes into the prompt. Default: false."),
  skills: key(Words, "Folders of Agent Skills, which the prompt lists."),
  fork: key(Flag, "Whether it starts from its parent's conversation so far. Default: false."),
  tools: key(Words, "The tools that it gets. Default: the five file tools."),
  writes: key(Words, "Globs: the only paths that its file tools may write."),
  mcp_servers: key(section(mapOf(Server)), "MCP servers whose tools it gets, by name."),
  approve: key(Words, "Tools that need a person's yes."),
  discoverable: key(Words, "Tools offered only after find_tools."),
  delegates: key(Words, "Agents that it may launch."),
  accept: key(Word, "A shell command that judges the work. Non-zero rejects it."),
  max_rework: key(count(0), "How often rejected work goes back to the agent. Default: 0."),
  apply: key(Word, "A shell command that takes accepted work into the workspace."),
  result: key(Result, "The JSON Schema that the reported result must meet."),
  command: key(Word, "A shell command that does the work in place of a model."),
  acp: key(Word, "A shell command that starts a coding agent, which does the work over the Agent Client Protocol."),
  script: key(Word, "A module whose default export, async (task, flow) => outcome, does the work in place of a model."),
  env: key(section(Env), "Variables for command, acp, script, setup, accept and apply, with ${VAR} filled in."),
  idempotent: key(Flag, "Whether the command or the script may be run again unasked. Default: false."),
  isolation: key(Isolation, "worktree gives each run its own git worktree."),
  setup: key(Word, "A shell command that runs in a new worktree, before the first turn."),
  sandbox: key(Sandbox, "Confines run_command and accept. A map opens more. Default: false."),
  max_parallel: key(cap(1), "Runs working at once. More of them queue."),
  max_total: key(cap(0), "Launches in one session. More of them are refused."),
  max_turns: key(cap(0), "Turns of one run. Default: 40."),
  max_tokens: key(cap(0), "Input plus output tokens of one run."),
  max_cost_usd: key(Dollars, "What one run may cost."),
  max_output_tokens: key(count(1), "Tokens of one reply."),
  timeout: key(Deadline, "Working time of one run. Default: 60m."),
  first_chunk_timeout: key(Deadline, "From a request to its first content. Default: 120s."),
  stream_idle_timeout: key(Deadline, "Silence in a stream that cannot be hiding a tool call. Default: 60s."),
  buffered_call_timeout: key(Deadline, "Silence that may hide a tool call or reasoning. Default: 6m."),
  tool_timeout: key(Deadline, "One tool call. Default: 10m."),
  approval_timeout: key(
    Deadline,
    "How long a request for approval waits before it is denied. Default: 5m, or tool_timeout if shorter."
  ),
  retry_delay: key(Delay, "The first back-off. Default: 1s."),
  max_retries: key(count(0), "Retries of one turn after passing provider errors. Default: 8."),
  max_repeats: key(count(1), "The run stops when one stall, cut-off or tool error has come this often. Default: 3.")
}).annotations({ identifier: "Mission" })

const Coordinator = Schema.Struct({
  ...Mission.fields,
  delegation: key(
    expecting(
      Schema.Union(spelled("always", "always", true), Schema.Literal("discoverable"), spelled("off", "off", false)),
      "always, discoverable or off"
    ),
    "When the delegation tools are offered. Default: always."
  )
})

/** The keys of one agent, with durations in milliseconds. */
export type Keys = typeof Coordinator.Type

const Limits = Schema.Struct({
  max_parallel: key(cap(1), "Subagents working at once. Default: 20."),
  max_total: key(cap(0), "Launches made by models. Default: 200."),
  max_depth: key(cap(0), "Levels of subagents. Default: 3."),
  max_tokens: key(cap(0), "Input plus output tokens."),
  max_cost_usd: key(Dollars, "What the session may cost.")
})

const PerMillion = Amount("a number of dollars for a million tokens, such as 2.50")

/** Some keys would be valid names too. Those have a long stretch with no underscore, and are not all capitals. */
const isVariableName = (name: string): boolean =>
  /^[a-z_]\w*$/i.test(name) && (name === name.toUpperCase() || !/[a-z\d]{20}/i.test(name))

const Model = Schema.Struct({
  id: key(Word, "The model, as provider/id or an alias. Default: the entry's own name."),
  base_url: key(
    expecting(
      Schema.String.pipe(Schema.filter((url) => url.includes("${") || isBaseUrl(url))),
      "an http or https URL with no password or query, such as http://127.0.0.1:8080/v1"
    ),
    "Its own address. It is then sent no key but the one that it names."
  ),
  // What was written is not quoted, since it may be the key itself.
  api_key_env: key(
    Schema.Unknown.pipe(
      Schema.filter(
        (name) =>
          (typeof name === "string" && isVariableName(name)) ||
          "must be the name of a variable, such as LOCAL_KEY, and not the key itself."
      ),
      Schema.compose(Schema.String)
    ).annotations({ jsonSchema: { type: "string" } }),
    "The variable that holds its key."
  ),
  headers: key(
    mapOf(Prose).pipe(
      Schema.filter((headers) => {
        const bad = Object.keys(headers).find((name) => !Headers.isName(name))
        return bad === undefined || `has "${bad}", which is not a header's name.`
      })
    ),
    "Headers for every request."
  ),
  context_window: key(count(1), "In tokens."),
  price: key(
    Schema.Struct({
      input: PerMillion,
      output: PerMillion,
      cache_read: optional(PerMillion),
      cache_write: optional(PerMillion)
    }),
    "Dollars for a million tokens."
  )
})

/** A model with settings of its own. */
export type Model = typeof Model.Type

/** A catalog file: the one description of it, from which come both the decoder and the schema for editors. */
export const File = Schema.Struct({
  models: key(
    section(mapOf(Schema.Union(Model, Word))),
    "Models by name: each an alias, or a map of its own settings."
  ),
  limits: key(section(Limits), "Caps for the whole session."),
  defaults: key(section(Mission), "Keys for every agent that does not set them, the coordinator included."),
  coordinator: key(section(Coordinator), "The agent that takes a task and delegates."),
  agent_files: key(Words, "Agent files, and folders of them."),
  allow_workflows: key(Flag, "Whether the gate lets Claude Code run a Workflow. Default: false."),
  missions: key(section(mapOf(section(Mission))), "The agents, by name.")
})

/** A decoded catalog file. */
export type File = typeof File.Type

/** Top-level keys that the catalog leaves alone: holders of anchors, and an editor's pointer to the schema. */
export const IGNORED = /^(x-|\$schema$)/
