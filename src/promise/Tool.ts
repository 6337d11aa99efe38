import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Invocation from "../tools/Invocation.js"
import * as Misuse from "../tools/Misuse.js"
import * as SchemaRoot from "../tools/SchemaRoot.js"
import * as Shape from "../tools/Shape.js"
import * as Core from "../tools/Tool.js"
import { type Awaitable, ask, type Context, enter } from "./Calls.js"
import { jsonSchemaOf, type OutputOf, type Schema, verdictOf } from "./Schema.js"

declare const opaque: unique symbol

/** Something that a model can call, or a server of such things. */
export interface Tool {
  readonly name: string
  readonly [opaque]: "Tool"
}

/** What a tool is given beside its input. */
export interface ToolContext extends Context, Core.Caller {
  /** The provider's id for the call. It may repeat. */
  readonly toolCallId: string
}

/** What `tool` takes. */
export interface ToolOptions<S extends Schema> {
  /** Letters, digits, `_` and `-`, at most 64 of them: what every provider accepts. */
  readonly name: string
  readonly description: string
  /** An object. Its checks may be async. */
  readonly input: S
  /** It changes nothing: it runs beside other calls, in a read-only session, and again after a crash. */
  readonly readOnly?: boolean | undefined
  /** It writes a file of the workspace: later calls of the turn wait for it, and the breaker takes it as progress. */
  readonly writesFiles?: boolean | undefined
  /** Whether a call needs a person's yes, as with an agent's `approve`. If the function throws, it does. */
  readonly needsApproval?: boolean | ((input: OutputOf<S>, context: ToolContext) => Awaitable<boolean>) | undefined
  /** A string goes to the model as it is, `content` with its images, and any other value as JSON. A throw is an error result. */
  readonly run: (input: OutputOf<S>, context: ToolContext) => unknown
}

/** A tool of the core, with its effects out of sight. */
export const hide = (tool: Core.Tool | Core.Toolset): Tool => tool as typeof tool & Tool

const KEYS = Object.keys({
  name: true,
  description: true,
  input: true,
  readOnly: true,
  writesFiles: true,
  needsApproval: true,
  run: true
} satisfies Record<keyof ToolOptions<Schema>, true>)

const parametersOf = (input: Schema, where: string): Shape.JsonSchema => {
  const root = SchemaRoot.inlined(Shape.tidy(jsonSchemaOf(input, where)))
  if (root["type"] === "object") return SchemaRoot.unreferenced(root)
  throw new TypeError(`${where} must be an object: providers take nothing else. Put a union under a key of one.`)
}

/** Defines a tool. Its input is inferred. */
export const tool = <S extends Schema>(options: ToolOptions<S>): Tool => {
  Misuse.onlyKeys(`The tool "${options?.name}"`, options, KEYS)
  const { name, description, input, readOnly = false, writesFiles = false, needsApproval = false, run } = options
  if (typeof run !== "function") throw Misuse.wrongType(`\`run\` of the tool "${name}"`, run, "a function")
  const jsonSchema = parametersOf(input, `\`input\` of the tool "${name}"`)
  // The core's checks are synchronous, so this one is made as a part of the call.
  const check = async (json: unknown): Promise<OutputOf<S>> =>
    Either.getOrThrowWith(
      verdictOf(await input["~standard"].validate(json)),
      (problem) => new Core.ToolError({ message: `Bad arguments for ${name}: ${problem}` })
    )
  const made = Core.make<unknown, unknown>({
    name,
    description,
    readOnly,
    writesFiles,
    input: { ...Shape.ANY, jsonSchema },
    run: (json, caller) =>
      Effect.flatMap(Invocation.Current, ({ id }) =>
        enter(async ({ signal }) => {
          const checked = await check(json)
          signal.throwIfAborted()
          return run(checked, { ...caller, signal, toolCallId: id })
        })
      )
  })
  if (needsApproval === false) return hide(made)
  return hide({
    ...made,
    needsApproval: (json, caller, toolCallId) =>
      ask(async (context) =>
        typeof needsApproval === "function"
          ? needsApproval(await check(json), { ...caller, ...context, toolCallId })
          : true
      ).pipe(Effect.orElseSucceed(() => true))
  })
}
