import * as Predicate from "effect/Predicate"
import * as Core from "../agent/Agent.js"
import type { Model } from "../model/Model.js"
import * as Misuse from "../tools/Misuse.js"
import type { Shape } from "../tools/Shape.js"
import * as CoreTool from "../tools/Tool.js"
import {
  type AgentOptions,
  type AiTools,
  type AnyOptions,
  checkOptions,
  type WithFunction,
  type WithModel,
  type WithProcess
} from "./AgentOptions.js"
import { fromAi } from "./AiTool.js"
import * as Flow from "./Flow.js"
import { type Agent, hide } from "./Launcher.js"
import * as Middleware from "./Middleware.js"
import * as Models from "./Models.js"
import { type InputOf, jsonSchemaOf, type OutputOf, type Returned, type Schema, shapeOf } from "./Schema.js"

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
  if (command !== undefined) return { _tag: "Command", command }
  if (acp !== undefined) return { _tag: "Acp", command: acp }
  if (script !== undefined) return { _tag: "Script", path: script }
  if (run === undefined) return { _tag: "Model" }
  if (typeof run !== "function") throw Misuse.wrongType(where("run"), run, "a function")
  return { _tag: "Function", run: (input) => Flow.provide((flow) => run(input, flow)) }
}

/** Defines an agent whose worker is an async function, and whose `result` says what that must return. */
export function agent<
  R extends Schema,
  I extends Schema = Schema<string>,
  E extends Schema = Schema,
  const Value extends Returned<R> = InputOf<R>
>(
  options: AgentOptions<I> & WithFunction<I, E, Value> & { readonly result: R }
): Agent<InputOf<I>, OutputOf<R>, OutputOf<E>>
/** Defines an agent whose worker is an async function. Its result is what that returns, as JSON. */
export function agent<Value, I extends Schema = Schema<string>, E extends Schema = Schema>(
  options: AgentOptions<I> & WithFunction<I, E, Value> & { readonly result?: undefined }
): Agent<InputOf<I>, Flow.Stored<Value>, OutputOf<E>>
/** Defines an agent whose worker is a model, a `command`, a `script` or a coding agent. A model must report a `result` that fits. */
export function agent<I extends Schema = Schema<string>, R extends Schema = Schema>(
  // The compiler reports only the last overload, so a function that fits no other must be known here.
  options: AgentOptions<I> &
    (WithModel | WithProcess | WithFunction<I, Schema, InputOf<R>>) & { readonly result?: R | undefined }
): Agent<InputOf<I>, OutputOf<R>>
export function agent(options: AnyOptions): Agent<unknown> {
  checkOptions(options)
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
