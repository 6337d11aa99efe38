import * as Predicate from "effect/Predicate"
import type * as Core from "../agent/Agent.js"
import type * as Settings from "../agent/Settings.js"
import * as Misuse from "../tools/Misuse.js"
import type * as Sandbox from "../tools/sandbox/Sandbox.js"
import type { AiTool } from "./AiTool.js"
import type { Awaitable } from "./Calls.js"
import type * as Flow from "./Flow.js"
import type * as Middleware from "./Middleware.js"
import type * as Models from "./Models.js"
import type { OutputOf, Schema } from "./Schema.js"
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

/** The options of all kinds together. */
export type AnyOptions = AgentOptions &
  WithModel &
  Partial<WithFunction<Schema, Schema, unknown>> & {
    readonly result?: Schema | undefined
    readonly command?: string
    readonly acp?: string
    readonly script?: string
  }

/** Each option. Some take only a list of strings, and some choose the worker. */
const OPTIONS: Record<keyof AnyOptions, "any" | "strings" | "worker"> = {
  name: "any",
  description: "any",
  instructions: "any",
  input: "any",
  result: "any",
  error: "any",
  run: "worker",
  command: "worker",
  acp: "worker",
  script: "worker",
  model: "any",
  fallback: "any",
  tools: "any",
  middleware: "any",
  role: "any",
  delegates: "strings",
  delegation: "any",
  discoverable: "strings",
  approve: "strings",
  requires: "strings",
  context: "strings",
  writes: "strings",
  skills: "strings",
  accept: "any",
  apply: "any",
  isolation: "any",
  setup: "any",
  env: "any",
  sandbox: "any",
  projectInstructions: "any",
  fork: "any",
  idempotent: "any",
  effort: "any",
  temperature: "any",
  providerOptions: "any",
  maxTurns: "any",
  maxTokens: "any",
  maxCostUsd: "any",
  maxRetries: "any",
  maxRepeats: "any",
  maxRework: "any",
  maxParallel: "any",
  maxTotal: "any",
  maxOutputTokens: "any",
  timeout: "any",
  firstChunkTimeout: "any",
  streamIdleTimeout: "any",
  bufferedCallTimeout: "any",
  toolTimeout: "any",
  approvalTimeout: "any",
  retryDelay: "any"
}

/** Throws a `TypeError` at the first option that would be lost or misread, as plain JavaScript allows. */
export const checkOptions = (options: AnyOptions): void => {
  Misuse.onlyKeys(`The agent "${options?.name}"`, options, Object.keys(OPTIONS))
  const where = (key: string): string => `\`${key}\` of the agent "${options.name}"`
  const given = (kind: string): ReadonlyArray<readonly [key: string, value: unknown]> =>
    Object.entries(options).filter(([key, value]) => value !== undefined && Reflect.get(OPTIONS, key) === kind)
  for (const [key, value] of given("strings")) {
    if (!Array.isArray(value)) throw Misuse.wrongType(where(key), value, "an array of strings")
    const at = value.findIndex((each) => !Predicate.isString(each))
    if (at >= 0) throw Misuse.wrongType(where(`${key}[${at}]`), value[at], key === "delegates" ? "a name" : "a string")
  }
  if (options.fallback !== undefined && !Array.isArray(options.fallback)) {
    throw Misuse.wrongType(where("fallback"), options.fallback, "an array of models")
  }
  const [worker = "model", second] = given("worker").map(([key]) => key)
  if (second !== undefined)
    throw new TypeError(`${where(second)} cannot stand beside \`${worker}\`: it has one worker.`)
  if (options.error !== undefined && worker !== "run") {
    throw new TypeError(`${where("error")} describes what \`run\` throws, and it has no \`run\`.`)
  }
  if (options.tools !== undefined && worker !== "model" && worker !== "acp") {
    throw new TypeError(`${where("tools")} is for a model, and its worker is its \`${worker}\`.`)
  }
}
