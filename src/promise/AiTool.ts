import * as Predicate from "effect/Predicate"
import * as Thrown from "../run/Thrown.js"
import { content } from "../tools/Content.js"
import * as Render from "../tools/Render.js"
import { ToolError } from "../tools/Tool.js"
import type { Awaitable } from "./Calls.js"
import { isSchema, type Schema, withJsonSchema } from "./Schema.js"
import { type Tool, type ToolContext, tool } from "./Tool.js"

/** A tool of the `ai` SDK, version 6 or later. Its `messages` are empty, and its `context` is undefined. */
export interface AiTool {
  readonly inputSchema: unknown
  readonly execute?: ((input: never, options: never) => unknown) | undefined
}

/** What the SDK's `jsonSchema` and `zodSchema` give. */
interface SdkSchema {
  readonly jsonSchema: object
  readonly validate?: (
    value: unknown
  ) => Awaitable<{ success: true; value: unknown } | { success: false; error: unknown }>
}

interface OutputPart {
  readonly type: string
  readonly text?: string
  readonly mediaType?: string
  readonly data?: string | { readonly data?: string | Uint8Array }
}

type Output =
  | { readonly type: "text" | "json" | "error-text" | "error-json"; readonly value: unknown }
  | { readonly type: "execution-denied"; readonly reason?: string }
  | { readonly type: "content"; readonly value: ReadonlyArray<OutputPart> }

/** The members that are read. The SDK's own types differ from one version to the next. */
interface Members {
  readonly type?: string
  readonly description?: string | ((options: { context: undefined }) => string)
  readonly inputSchema: Schema | SdkSchema | (() => SdkSchema)
  readonly contextSchema?: unknown
  readonly needsApproval?: boolean | ((input: unknown, options: object) => Awaitable<boolean>)
  readonly execute?: (input: unknown, options: object) => unknown
  readonly toModelOutput?: (call: { toolCallId: string; input: unknown; output: unknown }) => Awaitable<Output>
}

const schemaOf = (given: Members["inputSchema"], refuse: (why: string) => TypeError): Schema => {
  if (isSchema(given)) {
    if ("jsonSchema" in given["~standard"]) return given
    throw refuse(
      "its `inputSchema` cannot write its JSON Schema. If that is of zod 3, wrap it in the SDK's `zodSchema`"
    )
  }
  const { jsonSchema, validate } = typeof given === "function" ? given() : given
  if (!Predicate.isRecord(jsonSchema) || Predicate.isPromiseLike(jsonSchema)) {
    throw refuse("its `inputSchema` is no schema, or has only a promise of its JSON Schema")
  }
  const check: Schema["~standard"]["validate"] = async (value) => {
    const result = (await validate?.(value)) ?? { success: true, value }
    return result.success ? { value: result.value } : { issues: [{ message: Thrown.message(result.error) }] }
  }
  return withJsonSchema({ "~standard": { version: 1, vendor: "ai", validate: check } }, jsonSchema)
}

/** A tool may stream its result. Only the last value counts. */
const lastOf = async (result: unknown): Promise<unknown> => {
  if (!Predicate.hasProperty(result, Symbol.asyncIterator)) return result
  let last: unknown
  // It has the member that makes it one.
  for await (last of result as AsyncIterable<unknown>);
  return last
}

const bytesOf = ({ mediaType, data }: OutputPart): Uint8Array | undefined => {
  const inline = mediaType?.startsWith("image") ? (typeof data === "object" ? data.data : data) : undefined
  return typeof inline === "string" ? Buffer.from(inline, "base64") : inline
}

const resultOf = (output: Output): unknown => {
  if (output.type === "execution-denied") throw new ToolError({ message: output.reason ?? "It was denied." })
  if (output.type === "content") {
    const images = output.value.flatMap((part) => bytesOf(part) ?? []).map((bytes) => ({ bytes }))
    const others = output.value.filter((part) => bytesOf(part) === undefined)
    const text = others.map(({ type, text }) => text ?? `[A part of the type "${type}" cannot be shown.]`).join("\n")
    return content({ text, images })
  }
  if (!output.type.startsWith("error")) return output.value
  throw new ToolError({ message: Predicate.isString(output.value) ? output.value : Render.json(output.value) })
}

const optionsOf = ({ toolCallId, signal }: ToolContext): object => ({ toolCallId, abortSignal: signal, messages: [] })

/** A tool of the `ai` SDK as one of ours. */
export const fromAi = (name: string, given: AiTool): Tool => {
  // `AiTool` asks for only as much as every version agrees on.
  const members = given as Members
  const { type, description = "", needsApproval, execute, toModelOutput } = members
  const refuse = (why: string): TypeError => new TypeError(`Cannot use the tool "${name}" of the "ai" SDK: ${why}.`)
  if (type?.startsWith("provider")) throw refuse("its provider defines it, and only function tools work here")
  if (typeof execute !== "function") throw refuse("it has no `execute`")
  if (members.contextSchema !== undefined) throw refuse("it has a `contextSchema`, and no context is given here")
  return tool({
    name,
    description: typeof description === "function" ? description({ context: undefined }) : description,
    input: schemaOf(members.inputSchema, refuse),
    needsApproval:
      typeof needsApproval === "function"
        ? (input, context) => needsApproval(input, optionsOf(context))
        : needsApproval,
    run: async (input, context) => {
      const output = await lastOf(await execute.call(given, input, optionsOf(context)))
      return toModelOutput ? resultOf(await toModelOutput({ toolCallId: context.toolCallId, input, output })) : output
    }
  })
}
