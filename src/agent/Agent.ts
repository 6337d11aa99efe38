import type * as Effect from "effect/Effect"
import type { Model } from "../model/Model.js"
import * as Misuse from "../tools/Misuse.js"
import * as Shape from "../tools/Shape.js"
import type * as Sandbox from "../tools/sandbox/Sandbox.js"
import * as Tool from "../tools/Tool.js"
import * as Environment from "./Environment.js"
import * as Middleware from "./Middleware.js"
import * as Settings from "./Settings.js"

/** What does an agent's work. */
export type Worker<R> =
  | { readonly _tag: "Model" }
  /** A shell command: the task on standard input, the outcome on standard output. */
  | { readonly _tag: "Command"; readonly command: string }
  /** A shell command that starts a coding agent, which speaks the Agent Client Protocol. */
  | { readonly _tag: "Acp"; readonly command: string }
  /** A module whose default export is an async function. */
  | { readonly _tag: "Script"; readonly path: string }
  | { readonly _tag: "Function"; run(input: unknown): Effect.Effect<unknown, unknown, R> }

/** Where an agent was written, for refusals that say what to change. */
export interface Source {
  /** A path as the person would type it. */
  readonly file: string
  /** The line of each key, by its path: `""` for the agent itself, `"model"`, `"requires.0"`, `"max_total"`. */
  readonly lines: Readonly<Record<string, number>>
  /** Where the keys were written that come from another file, as a catalog's defaults do for an agent file. */
  readonly defaults?: Source | undefined
}

/** What an agent has, whatever its types. */
export interface Traits {
  /** What a parent reads when it chooses an agent. */
  readonly description: string
  /** Its system prompt. */
  readonly instructions: string
  /** One model, a list that the launch chooses from, or `inherit`. If absent, the launch must name one. */
  readonly model: string | ReadonlyArray<string> | undefined
  /** The models to go on with, in order, when the one in use is out of reach for good or its retries are spent. */
  readonly fallback?: ReadonlyArray<string> | undefined
  /** A coordinator answers a person in prose, has no parent to report to, and counts as depth 0. */
  readonly role: "subagent" | "coordinator"
  /** Names of the agents that it may launch. With none, it never sees the delegation tools. */
  readonly delegates: ReadonlyArray<string>
  /** Whether the delegation tools are offered from the start, or only after `find_tools`. */
  readonly delegation: "always" | "discoverable" | "off"
  /** Globs over tool names: those offered only after `find_tools`. */
  readonly discoverable: ReadonlyArray<string>
  /** Globs over tool names: those that need a person's yes. */
  readonly approve: ReadonlyArray<string>
  /** Files that must exist at launch, and that the run may not change. */
  readonly requires: ReadonlyArray<string>
  /** Files put into the prompt. If absent, the `.md` and `.txt` files of `requires`. */
  readonly context: ReadonlyArray<string> | undefined
  /** Globs: the only paths that its file tools may write. If absent, the whole workspace. */
  readonly writes: ReadonlyArray<string> | undefined
  /** A shell command that judges the work when the run reports. */
  readonly accept: string | undefined
  /** A shell command that takes accepted work into the workspace, one run at a time. */
  readonly apply: string | undefined
  /** With `worktree`, each run works in a git worktree of its own. */
  readonly isolation: "worktree" | undefined
  /** A shell command that runs in a new worktree, before the first turn. */
  readonly setup?: string | undefined
  /** Variables for `command`, `acp`, `script`, `setup`, `accept` and `apply`. `${NAME}` in a value is the host's variable. */
  readonly env?: Readonly<Record<string, string>> | undefined
  /** Whether the workspace's `AGENTS.md`, or else its `CLAUDE.md`, goes into the prompt. Default `false`. */
  readonly projectInstructions?: boolean | undefined
  /** Folders of Agent Skills. The prompt lists each skill, and the agent may read it. */
  readonly skills?: ReadonlyArray<string> | undefined
  /** Whether a run starts from its parent's conversation so far. Default `false`. */
  readonly fork?: boolean | undefined
  /** Whether a command or a function may be run again unasked. */
  readonly idempotent: boolean
  /** Where it was written, if it came from a file. */
  readonly source: Source | undefined
}

/** An immutable definition: it takes an `Input`, gives a `Result` or a `Failure`, and needs the services `R`. */
export interface Agent<Input = string, Result = unknown, out R = never, Failure = unknown> extends Traits {
  readonly name: string
  readonly worker: Worker<R>
  /** If absent, the input is the task's text. */
  readonly input: Shape.Shape<Input> | undefined
  /** If present, a completed run has a result that fits it. */
  readonly result: Shape.Shape<Result> | undefined
  /** If present, a failure of its function that fits it ends the run as `Failed`. */
  readonly error?: Shape.Shape<Failure> | undefined
  readonly tools: ReadonlyArray<Tool.Tool<R>>
  /** Tools that are opened for each run, such as those of an MCP server. */
  readonly toolsets: ReadonlyArray<Tool.Toolset<R>>
  /** Goes around its model calls and its tool calls, inside the Layer's. */
  readonly middleware?: Middleware.Middleware<R> | undefined
  /** If present, `run_command` and `accept` are confined. */
  readonly sandbox?: Sandbox.Options | undefined
  /** @internal */
  readonly settings: Settings.Settings
  /** @internal The models that it was given as objects, by name. */
  readonly ownModels?: ReadonlyMap<string, Model> | undefined
  /** @internal The keys of its catalog entry, with the defaults that it takes. */
  readonly written?: Readonly<Record<string, unknown>> | undefined
}

/** An agent of any input and result. */
export type Any<R = unknown> = Agent<unknown, unknown, R>

/** The services that an agent needs. */
export type Requirements<A> = A extends Any<infer R> ? R : never

/** What every kind of agent takes. */
export interface Options<Input, Result> extends Settings.Options, Optional<Traits> {
  readonly name: string
  /** The type of its input, which a model receives as JSON. Default: a string. */
  readonly input?: Shape.Source<Input> | undefined
  /** The type of its result. A model must then report one that fits. */
  readonly result?: Shape.Source<Result> | undefined
  /** Confines `run_command` and `accept` with bubblewrap. Where that cannot be had, a launch is refused. */
  readonly sandbox?: boolean | Sandbox.Options | undefined
}

/** With every member optional. */
export type Optional<T> = { readonly [Key in keyof T]?: T[Key] | undefined }

/** @internal What starts a worker that is another program: a shell command, or the path of a module. */
export const programOf = (worker: Worker<unknown>): string | undefined =>
  "command" in worker ? worker.command : worker._tag === "Script" ? worker.path : undefined

/** The key that has the shell command of such a worker. */
const keyOf = ({ _tag }: { readonly _tag: "Command" | "Acp" }): string => (_tag === "Acp" ? "acp" : "command")

/** The types rule all this out, but plain JavaScript has none. */
const checkParts = (worker: Worker<unknown>, tools: unknown, where: (key: string) => string): void => {
  if (worker._tag === "Function" && typeof worker.run !== "function") {
    throw Misuse.wrongType(where("run"), Reflect.get(worker, "run"), "a function that returns an Effect")
  }
  if ("command" in worker && typeof worker.command !== "string") {
    throw Misuse.wrongType(where(keyOf(worker)), worker.command, "a shell command, as one string")
  }
  if (worker._tag === "Script" && typeof worker.path !== "string") {
    throw Misuse.wrongType(where("script"), worker.path, "the path of a module")
  }
  if (!Array.isArray(tools)) throw Misuse.wrongType(where("tools"), tools, "an array of tools from Tool.make")
  for (const [index, tool] of tools.entries()) {
    if (!Tool.isToolOrToolset(tool)) throw Misuse.notATool(where(`tools[${index}]`), tool)
    if (worker._tag === "Acp" && !Tool.isBuiltIn(tool.name)) {
      throw new TypeError(`${where("tools")} has "${tool.name}". A coding agent can have only the built-in tools.`)
    }
  }
}

/** Builds an agent around a worker. `make` and `command` are the usual ways. */
export const withWorker = <Input, Result, R>(
  options: Options<Input, Result> & { readonly middleware?: Middleware.Middleware<R> | undefined },
  worker: Worker<R>,
  tools: ReadonlyArray<Tool.Tool<R> | Tool.Toolset<R>> = []
): Agent<Input, Result, R> => {
  if (typeof options.name !== "string" || options.name.trim() === "") throw new TypeError("An agent needs a name.")
  const where = (key: string): string => `\`${key}\` of the agent "${options.name}"`
  checkParts(worker, tools, where)
  const twin = tools.find((tool, index) => tools.findIndex(({ name }) => name === tool.name) < index)
  if (twin) throw new TypeError(`The agent "${options.name}" has two tools named "${twin.name}".`)
  if (options.setup !== undefined && options.isolation !== "worktree") {
    throw new TypeError(`${where("setup")} runs in a new worktree, so it needs \`isolation: "worktree"\`.`)
  }
  for (const [name, value] of Object.entries(options.env ?? {})) {
    const problem = Environment.problemOf(name, value)
    if (problem !== undefined) throw new TypeError(`${where("env")} ${problem}`)
  }
  if (options.middleware !== undefined && worker._tag !== "Model") {
    throw new TypeError(`${where("middleware")} goes around a model's calls, and its worker is not a model.`)
  }
  if (options.fork && worker._tag !== "Model") {
    throw new TypeError(`${where("fork")} gives a model its parent's conversation, and its worker is not a model.`)
  }
  return {
    name: options.name,
    description: options.description ?? "",
    instructions: options.instructions ?? "",
    model: options.model,
    fallback: options.fallback,
    role: options.role ?? "subagent",
    worker,
    input: options.input === undefined ? undefined : Shape.from(options.input, where("input")),
    result: options.result === undefined ? undefined : Shape.from(options.result, where("result")),
    tools: tools.filter((tool) => "call" in tool),
    toolsets: tools.filter((tool) => "open" in tool),
    middleware: Middleware.check(options.middleware, where("middleware")),
    delegates: options.delegates ?? [],
    delegation: options.delegation ?? "always",
    discoverable: options.discoverable ?? [],
    approve: options.approve ?? [],
    requires: options.requires ?? [],
    context: options.context,
    writes: options.writes,
    accept: options.accept,
    apply: options.apply,
    isolation: options.isolation,
    setup: options.setup,
    env: options.env,
    sandbox: options.sandbox === true ? {} : options.sandbox || undefined,
    projectInstructions: options.projectInstructions ?? false,
    skills: options.skills ?? [],
    fork: options.fork ?? false,
    idempotent: options.idempotent ?? false,
    source: options.source,
    settings: Settings.make(options)
  }
}

/** Defines an agent whose worker is a model. It has no tools but those given, and needs the services that they need. */
export const make = <
  Input = string,
  Result = unknown,
  const Tools extends ReadonlyArray<Tool.Tool<unknown> | Tool.Toolset<unknown>> = [],
  M extends Middleware.Middleware<unknown> = Middleware.Middleware
>(
  options: Options<Input, Result> & { readonly tools?: Tools | undefined; readonly middleware?: M | undefined }
): Agent<Input, Result, Tool.Requirements<Tools[number]> | Middleware.Requirements<M>> =>
  // The compiler cannot see that each member of `Tools` needs only a part of their union.
  withWorker(options, { _tag: "Model" }, options.tools) as Agent<
    Input,
    Result,
    Tool.Requirements<Tools[number]> | Middleware.Requirements<M>
  >

/** Defines an agent whose worker is a shell command: the task on standard input, the outcome on standard output. */
export const command = <Input = string, Result = unknown>(
  options: Options<Input, Result> & { readonly command: string }
): Agent<Input, Result> => withWorker(options, { _tag: "Command", command: options.command })

/**
 * Defines an agent whose worker is a module of the workspace, run in a process of its own. Its default export is
 * `async (task, flow) => outcome`, and `flow` launches the agent's `delegates`.
 */
export const script = <Result = unknown>(
  options: Omit<Options<string, Result>, "input"> & { readonly script: string }
): Agent<string, Result> => withWorker(options, { _tag: "Script", path: options.script })

/** The options that only a model of this runtime can obey. */
type ForModels =
  "model" | "fallback" | "effort" | "temperature" | "providerOptions" | "discoverable" | "delegates" | "fork"

/**
 * Defines an agent whose worker is a coding agent, such as Claude Code or Codex. `acp` is the shell command that starts
 * it. It has tools of its own, and `tools` are the built-in ones whose like it may use.
 */
export const acp = <Input = string, Result = unknown>(
  options: Omit<Options<Input, Result>, ForModels> & {
    readonly acp: string
    readonly tools?: ReadonlyArray<Tool.Tool> | undefined
  }
): Agent<Input, Result> => withWorker(options, { _tag: "Acp", command: options.acp }, options.tools)

/** Options with these keys need an `input` schema, unless `Input` is narrower or wider than `string`. */
type SchemaUnlessText<Input, Keys> = "input" extends Keys
  ? unknown
  :
      | ([Input] extends [string] ? unknown : string extends Input ? unknown : { readonly input: Shape.Source<Input> })
      // No condition can decide a generic `Input extends string`, but a method's parameter may be narrowed to it.
      | { run(input: string | void): unknown }

/**
 * Defines an agent whose worker is an Effect function. It launches children of its own through `Delegate`. Without an
 * `input` schema the function gets the task's text, so it must take a string. `Keys` is inferred, to check that.
 */
export const fromFunction = <
  Input = string,
  Result = unknown,
  R = never,
  Keys extends keyof Options<Input, Result> | "run" | "error" = "input",
  Failure = unknown
>(
  options: Options<Input, Result> & {
    readonly run: (input: Input) => Effect.Effect<Result, unknown, R>
    /** A failure that fits it ends the run as `Failed`, with the failure as a value. Any other is a crash. */
    readonly error?: Shape.Source<Failure> | undefined
  } & {
    readonly [Key in Keys]?: unknown
  } & NoInfer<SchemaUnlessText<Input, Keys>>
): Agent<Input, Result, R, Failure> => ({
  ...withWorker(options, { _tag: "Function", run: options.run }),
  error: options.error === undefined ? undefined : Shape.from(options.error, `\`error\` of the agent "${options.name}"`)
})

/** Its shell commands, by key. */
export const commandsOf = ({
  worker,
  setup,
  accept,
  apply
}: Any): ReadonlyArray<readonly [key: string, text: string]> =>
  Object.entries({ ...("command" in worker && { [keyOf(worker)]: worker.command }), setup, accept, apply }).flatMap(
    ([key, text]) => (text === undefined ? [] : [[key, text] as const])
  )

/** Where a key of the agent was written, as `subagents.yml:14`, if it came from a file. */
export const locate = ({ source }: Any, key: string): string | undefined => {
  if (source === undefined) return undefined
  const head = key.split(".")[0] ?? ""
  const { file, lines } = !(head in source.lines) && source.defaults?.lines[head] ? source.defaults : source
  const line = lines[key] ?? lines[head] ?? lines[""]
  return line === undefined ? file : `${file}:${line}`
}
