import * as Predicate from "effect/Predicate"
import * as Core from "../agent/Agent.js"
import type * as Settings from "../agent/Settings.js"
import type { Model } from "../model/Model.js"
import * as Misuse from "../tools/Misuse.js"
import type { Shape } from "../tools/Shape.js"
import type * as Sandbox from "../tools/sandbox/Sandbox.js"
import * as CoreTool from "../tools/Tool.js"
import { type AiTool, fromAi } from "./AiTool.js"
import type { Awaitable } from "./Calls.js"
import * as Flow from "./Flow.js"
import { type Agent, hide } from "./Launcher.js"
import * as Middleware from "./Middleware.js"
import * as Models from "./Models.js"
import { type InputOf, jsonSchemaOf, type OutputOf, type Schema, shapeOf } from "./Schema.js"
import type { Tool } from "./Tool.js"

/** What every kind of agent takes: the catalog's settings, in camel case. */
export interface AgentOptions<I extends Schema = Schema>
  extends Settings.Options,
    Core.Optional<Omit<Core.Traits, "model" | "fallback" | "source">> {
  readonly name: string
  /** The type of its input, which a model receives as JSON. Default: a string. */
  readonly input?: I | undefined
  /** Confines `run_command` and `accept` with bubblewrap. Where that cannot be had, a launch is refused. */
  readonly sandbox?: boolean | Sandbox.Options | undefined
}

/** Tools of the `ai` SDK, by name. */
export type AiTools = Readonly<Record<string, AiTool>>

/** What an agent takes whose worker is a model. */
export interface WithModel {
  /** A name, a model of the `ai` SDK, a list that the launch chooses from, or `inherit`. If absent, the launch must name one. */
  readonly model?: string | Models.SdkModel | ReadonlyArray<string | Models.SdkModel> | undefined
  /** The models to go on with, in order, when the one in use is out of reach for good or its retries are spent. */
  readonly fallback?: ReadonlyArray<string | Models.SdkModel> | undefined
  /** It has no tools but these. */
  readonly tools?: ReadonlyArray<Tool | AiTools> | AiTools | undefined
  /** Goes around its model calls and its tool calls, inside that of `createSubagents`. */
  readonly middleware?: Middleware.Middleware | undefined
}

/** What an agent takes whose worker is an async function. */
export interface WithFunction<I extends Schema, E extends Schema, Value> {
  readonly run: (input: OutputOf<I>, flow: Flow.Flow) => Awaitable<Value>
  /** A throw that fits it ends the run as `Failed`, with what was thrown as a value. Any other is a crash. */
  readonly error?: E | undefined
}

/** What an agent takes whose worker is a shell command, a module in a process of its own, or a coding agent that a shell command starts. */
export type WithProcess =
  | { readonly command: string }
  | { readonly script: string }
  | { readonly acp: string; readonly tools?: ReadonlyArray<Tool> | undefined }

type AnyOptions = AgentOptions &
  WithModel &
  Partial<WithFunction<Schema, Schema, unknown>> & {
    readonly result?: Schema | undefined
    readonly command?: string
    readonly acp?: string
    readonly script?: string
  }

const isList = <A>(value: A | ReadonlyArray<A>): value is ReadonlyArray<A> => Array.isArray(value)

const isAiTools = (value: unknown): value is AiTools =>
  Predicate.isRecord(value) && Object.values(value).every((each) => Predicate.hasProperty(each, "inputSchema"))

const toolsOf = (tools: WithModel["tools"] = [], where: string): ReadonlyArray<CoreTool.Tool | CoreTool.Toolset> =>
  (Array.isArray(tools) ? tools : [tools])
    .flatMap((entry: unknown) => (isAiTools(entry) ? Object.entries(entry).map((each) => fromAi(...each)) : [entry]))
    .map((entry) => {
      if (CoreTool.isToolOrToolset(entry)) return entry
      throw Misuse.wrongType(
        `An entry in ${where}`,
        entry,
        'a tool from `tool`, `Tools` or `mcpServer`, or tools of the "ai" SDK under their names, as in { weather }'
      )
    })

const workerOf = ({ run, command, acp, script }: AnyOptions, where: (key: string) => string): Core.Worker<unknown> => {
  const [first, second] = Object.entries({ run, command, acp, script }).filter(([, value]) => value !== undefined)
  if (first && second)
    throw new TypeError(`${where(second[0])} cannot stand beside \`${first[0]}\`: it has one worker.`)
  if (command !== undefined) return { _tag: "Command", command }
  if (acp !== undefined) return { _tag: "Acp", command: acp }
  if (script !== undefined) return { _tag: "Script", path: script }
  if (run === undefined) return { _tag: "Model" }
  if (typeof run !== "function") throw Misuse.wrongType(where("run"), run, "a function")
  return { _tag: "Function", run: (input) => Flow.provide((flow) => run(input, flow)) }
}

/** Defines an agent whose worker is an async function, and whose `result` says what that must return. */
export function agent<R extends Schema, I extends Schema = Schema<string>, E extends Schema = Schema>(
  options: AgentOptions<I> & WithFunction<I, E, InputOf<R>> & { readonly result: R }
): Agent<InputOf<I>, OutputOf<R>, OutputOf<E>>
/** Defines an agent whose worker is an async function. Its result is what that returns, as JSON. */
export function agent<Value, I extends Schema = Schema<string>, E extends Schema = Schema>(
  options: AgentOptions<I> & WithFunction<I, E, Value> & { readonly result?: undefined }
): Agent<InputOf<I>, Flow.Stored<Value>, OutputOf<E>>
/** Defines an agent whose worker is a model, a `command`, a `script` or a coding agent. A model must report a `result` that fits. */
export function agent<I extends Schema = Schema<string>, R extends Schema = Schema>(
  options: AgentOptions<I> & (WithModel | WithProcess) & { readonly result?: R | undefined }
): Agent<InputOf<I>, OutputOf<R>>
export function agent(options: AnyOptions): Agent<unknown> {
  const { name, model, fallback, input, result, error } = options
  const where = (key: string): string => `\`${key}\` of the agent "${name}"`
  const described = (schema: Schema | undefined, key: string): Shape<unknown> | undefined =>
    schema && shapeOf(schema, where(key), jsonSchemaOf(schema, where(key)))
  const ownModels = new Map<string, Model>()
  const nameOf = (given: string | Models.SdkModel): string => {
    if (typeof given === "string") return given
    const own = Models.fromSdk(given)
    if (ownModels.has(own.name)) {
      throw new TypeError(`The agent "${name}" has two models called "${own.name}". Give them names in \`models\`.`)
    }
    ownModels.set(own.name, own)
    return own.name
  }
  const core = Core.withWorker(
    {
      ...options,
      model: isList(model) ? model.map(nameOf) : model === undefined ? undefined : nameOf(model),
      fallback: fallback?.map(nameOf),
      input: described(input, "input"),
      result: described(result, "result"),
      middleware: Middleware.toCore(options.middleware, where("middleware"))
    },
    workerOf(options, where),
    toolsOf(options.tools, where("tools"))
  )
  return hide({ ...core, ownModels, error: error && shapeOf(error, where("error")) })
}
