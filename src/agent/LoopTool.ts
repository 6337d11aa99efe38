import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Predicate from "effect/Predicate"
import type { ToolSpec } from "../model/Model.js"
import * as Json from "../run/Json.js"
import type { Call, Image } from "../run/Message.js"
import type { Ending } from "../run/RunRecord.js"
import * as Arguments from "../tools/Arguments.js"
import * as Shape from "../tools/Shape.js"
import { ToolError } from "../tools/Tool.js"

/** What a call gives back. Endings are put into words later, when it is known how many share the turn. */
export interface Answer {
  readonly text: string
  readonly endings?: ReadonlyArray<Ending> | undefined
  readonly images?: ReadonlyArray<Image> | undefined
}

/** The call that an offer is answering. */
export interface CallContext {
  /** Names this call of this run, also after a restart. Absent if the caller keeps no journal. */
  readonly key: string | undefined
  /** Its position in the reply, if the caller keeps a journal. */
  readonly index?: number
  /** The provider's id for it, likewise. */
  readonly id?: string
  /** Marks a wait, during which the run needs no slot. */
  readonly wait: <A, E>(on: "children" | "approval", effect: Effect.Effect<A, E>) => Effect.Effect<A, E>
  /** No ending wakes the caller, and the call may be cut short, so its runs must outlive it. */
  readonly isDetached?: boolean
  /** Told which runs the call is about, as soon as that is known. */
  readonly about?: (runs: ReadonlyArray<{ readonly id: string; readonly handle: string }>) => void
}

/**
 * When a call may start. `free`: at once. `ordered`: after the turn's earlier `ordered` calls. `write`: the same, and
 * every later call waits for it. `last`: after all others.
 */
export type Order = "free" | "ordered" | "write" | "last"

/** A tool as the loop sees it: an agent's own, or one of the runtime's, which acts on a `Target`. */
export interface LoopTool<Target> {
  readonly spec: ToolSpec
  readonly order: Order
  /** Whether a call that started, and left no result, may be run again. */
  readonly repeatable: (input: Call["input"]) => boolean
  /** Absent if no call to it needs a person's yes. */
  readonly needsApproval?: ((call: Call, target: Target) => Effect.Effect<boolean>) | undefined
  /** What to add to the result of a call that is the same as an earlier one of its turn. */
  readonly onDuplicate?: (input: Call["input"]) => string | undefined
  readonly answer: (input: unknown, target: Target, callContext: CallContext) => Effect.Effect<Answer, ToolError>
}

// The system prompt says what it is for, once, where a description would be paid for in every tool.
const PURPOSE = { type: "string" }

/** The spec of a tool, asking for `purpose` first. A tool's own argument of that name is left as it is. */
export const specOf = (name: string, description: string, schema: Shape.JsonSchema): ToolSpec => {
  const properties = Predicate.isRecord(schema["properties"]) ? schema["properties"] : {}
  if ("purpose" in properties) return { name, description, parameters: schema }
  const required: ReadonlyArray<unknown> = Array.isArray(schema["required"]) ? schema["required"] : []
  const { additionalProperties, ...open } = schema
  return {
    name,
    description,
    parameters: {
      ...(additionalProperties === false ? open : schema),
      properties: { purpose: PURPOSE, ...properties },
      required: ["purpose", ...required]
    }
  }
}

/** An error result. */
export const refuse = (message: string): Effect.Effect<never, ToolError> => Effect.fail(new ToolError({ message }))

// In the runtime's own tools null never means anything, also where the schema would take it.
const withoutNulls = (input: unknown): unknown =>
  Predicate.isRecord(input) ? Object.fromEntries(Object.entries(input).filter(([, value]) => value !== null)) : input

/** Defines one of the runtime's own tools. */
export const make = <Input, Target>(definition: {
  readonly name: string
  readonly description: string
  readonly input: Shape.Source<Input>
  readonly order?: Order
  readonly repeatable: LoopTool<Target>["repeatable"]
  readonly answer: (input: Input, target: Target, callContext: CallContext) => Effect.Effect<Answer, ToolError>
}): LoopTool<Target> => {
  const { name, description, order = "free", repeatable, answer } = definition
  const shape = Shape.from(definition.input)
  const decode = (input: unknown): Either.Either<Input, string> =>
    Json.isTooDeep(input)
      ? Either.left(`they are ${Json.TOO_DEEP}`)
      : shape.decode(withoutNulls(Arguments.understand(input, shape.jsonSchema)))
  return {
    spec: specOf(name, description, shape.jsonSchema),
    order,
    repeatable,
    answer: (input, target, callContext) =>
      Either.match(decode(input), {
        onLeft: (problem) => refuse(`Bad arguments for ${name}: ${problem}`),
        onRight: (decoded) => answer(decoded, target, callContext)
      })
  }
}

/** The same tool, for a target that leads to its own. */
export const via = <From, To>(
  loopTool: Omit<LoopTool<To>, "needsApproval">,
  reach: (from: From) => To
): LoopTool<From> => ({
  ...loopTool,
  answer: (input, from, callContext) => loopTool.answer(input, reach(from), callContext)
})

/** The tools that the runtime gives by itself. Naming one in `tools` changes nothing. */
export const RUNTIME_TOOLS: ReadonlyArray<string> = [
  "report_outcome",
  "ask_parent",
  "subagent",
  "subagent_send",
  "manage_subagents",
  "scratchpad",
  "todo",
  "find_tools"
]
