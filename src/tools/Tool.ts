import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Predicate from "effect/Predicate"
import type * as Scope from "effect/Scope"
import { Content, deliver } from "./Content.js"
import * as Misuse from "./Misuse.js"
import * as Render from "./Render.js"
import * as Shape from "./Shape.js"
import type { Workspace } from "./Workspace.js"

/** Who calls a tool. One object serves all the calls of a round. */
export interface Caller {
  /** The run's id. */
  readonly run: string
  readonly session: string
  readonly workspace: Workspace
}

/** A failed call. The model reads the message, and the run goes on. */
export class ToolError extends Data.TaggedError("ToolError")<{ readonly message: string }> {}

/** How much text a built-in tool gives in one result, before the note that marks a cut. */
export const MAX_RESULT_CHARS = 29_000

/** Something that a model can call, and that needs the services `R`. */
export interface Tool<out R = never> {
  readonly name: string
  readonly description: string
  /** The JSON Schema of its arguments, without `purpose`. */
  readonly parameters: Shape.JsonSchema
  /** It changes nothing: it runs beside other calls, in a read-only session, and again after a crash. */
  readonly readOnly: boolean
  /** It writes a file of the workspace: later calls of the turn wait for it, and the breaker takes it as progress. */
  readonly writesFiles: boolean
  /** @internal Whether this call needs a person's yes, whatever its agent's `approve` says. */
  readonly needsApproval?: ((input: unknown, caller: Caller, id: string) => Effect.Effect<boolean>) | undefined
  /** Checks the arguments, runs, and gives the text that the model reads. */
  readonly call: (input: unknown, caller: Caller) => Effect.Effect<string, ToolError, R>
}

/** The tools of an open toolset. A plain array will do, if they never change. */
export interface Opened<out R = never> extends ReadonlyArray<Tool<R>> {
  /** How to use them. The model is told each text once. */
  readonly instructions?: ReadonlyArray<string>
  /** The tools as they are now, which a run asks for before each turn. It is the same array until they change. */
  readonly latest?: Effect.Effect<Opened<R>>
}

/** Tools that exist only while something is open, such as a server. The run that opens them owns it. */
export interface Toolset<out R = never> {
  readonly name: string
  /** @internal Whether a tool of this name would be among its own, as far as that is known without opening it. */
  readonly offers?: (name: string) => boolean
  readonly open: (caller: Caller) => Effect.Effect<Opened<R>, ToolError, R | Scope.Scope>
}

/** The services that a tool or a toolset needs. */
export type Requirements<T> = T extends Tool<infer R> ? R : T extends Toolset<infer R> ? R : never

/** Whether a value is a tool or a toolset. */
export const isToolOrToolset = (value: unknown): value is Tool | Toolset =>
  Predicate.isRecord(value) &&
  typeof value["name"] === "string" &&
  (typeof value["call"] === "function" || typeof value["open"] === "function")

/** What `make` takes. */
export interface Definition<Input, E, R> {
  /** Letters, digits, `_` and `-`, at most 64 of them: what every provider accepts. */
  readonly name: string
  readonly description: string
  /** A struct. */
  readonly input: Shape.Source<Input>
  /** Default `false`. */
  readonly readOnly?: boolean
  /** Default `false`. */
  readonly writesFiles?: boolean
  /**
   * A string goes to the model as it is, `Tool.content` with its images, and any other value as JSON. A typed failure
   * becomes an error result.
   */
  readonly run: (input: Input, caller: Caller) => Effect.Effect<unknown, E, R>
}

const render = (value: unknown): string =>
  typeof value === "string" ? value : value === undefined ? "Done." : Render.json(value)

/** A failure in words: its tag, and its message or else its fields. */
export const explain = (error: unknown): string => {
  if (error instanceof ToolError) return error.message
  if (error === undefined) return "It failed, and gave no reason."
  if (!Render.isError(error) || error.message === "") return render(error)
  return Predicate.hasProperty(error, "_tag") ? `${String(error._tag)}: ${error.message}` : error.message
}

/** `explain`, with the fields and the cause that a message leaves out. */
const explainInFull = (error: unknown): string => {
  const isSummary = Render.isError(error) && error.message !== "" && !(error instanceof ToolError)
  const details = isSummary ? Render.json(Render.detailsOf(error)) : "{}"
  return details === "{}" ? explain(error) : `${explain(error)}\n${details}`
}

const AS_RESULT = {
  onSuccess: (value: unknown): Effect.Effect<string> =>
    value instanceof Content ? deliver(value) : Effect.succeed(render(value)),
  onFailure: (error: unknown): Effect.Effect<never, ToolError> =>
    Effect.fail(new ToolError({ message: explainInFull(error) }))
}

/** What the model reads of an effect's value or its failure. */
export const asResult = <R>(effect: Effect.Effect<unknown, unknown, R>): Effect.Effect<string, ToolError, R> =>
  Effect.matchEffect(effect, AS_RESULT)

/** Defines a tool. Its input and the services that it needs are inferred. */
export const make = <Input, E = never, R = never>(definition: Definition<Input, E, R>): Tool<R> => {
  const { name, description, run, readOnly = false, writesFiles = false } = definition
  if (typeof name !== "string" || !/^[\w-]{1,64}$/.test(name)) {
    throw new TypeError(`Cannot name a tool "${name}": use 1 to 64 letters, digits, "_" or "-".`)
  }
  if (typeof run !== "function") {
    throw Misuse.wrongType(`\`run\` of the tool "${name}"`, run, "a function that returns an Effect")
  }
  const input = Shape.from(definition.input, `\`input\` of the tool "${name}"`)
  // Effect describes an empty struct as "any object or array", and providers want a plain object.
  const isEmptyStruct = "anyOf" in input.jsonSchema && Either.isRight(input.decode({}))
  if (input.jsonSchema["type"] !== "object" && !isEmptyStruct) {
    throw new TypeError(`The input of the tool "${name}" must be a struct: providers take nothing else.`)
  }
  return {
    name,
    description,
    parameters: isEmptyStruct ? { type: "object", properties: {} } : input.jsonSchema,
    readOnly,
    writesFiles,
    call: (json, caller) =>
      Effect.suspend(() => {
        const decoded = input.decode(json)
        if (Either.isLeft(decoded)) return new ToolError({ message: `Bad arguments for ${name}: ${decoded.left}` })
        return asResult(run(decoded.right, caller))
      })
  }
}

/** Whether a built-in tool has this name. They are spelled out, because importing them would slow every command's start. */
export const isBuiltIn = (name: string): boolean =>
  /^((read|write|edit)_file|(list|search)_files|run_command)$/.test(name)
