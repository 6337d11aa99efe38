import { inspect } from "node:util"
import * as Duration from "effect/Duration"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"

// Words for what plain JavaScript, or a cast, can put where a tool or a schema belongs.

const has = (value: unknown, ...keys: ReadonlyArray<string>): boolean =>
  keys.some((key) => Predicate.hasProperty(value, key))

const kindOf = (value: unknown): string => {
  if (value === undefined) return "undefined (is its import missing or circular?)"
  if (typeof value === "string") return `the string ${JSON.stringify(value)}`
  if (Array.isArray(value)) return "an array"
  if (typeof value === "function") return "a function"
  if (value instanceof Promise) return "a promise"
  return Predicate.isObject(value) ? "an object of another kind" : inspect(value)
}

const schemaKindOf = (value: unknown): string => {
  if (has(value, "_zod", "safeParse")) return "a zod schema"
  if (has(value, "~standard", "jsonSchema")) return "a schema of another library"
  if (!Predicate.isRecord(value)) return kindOf(value)
  if (Object.values(value).some(Schema.isSchema)) return "a plain object of fields"
  return has(value, "type", "properties", "$schema", "$ref", "anyOf", "oneOf") ? "a JSON Schema" : kindOf(value)
}

/** The error for a value that is not a schema. `where` starts the sentence. */
export const notASchema = (where: string, value: unknown): TypeError =>
  new TypeError(
    `${where} is ${schemaKindOf(value)}, not an Effect Schema. Write it with Schema from "effect", ` +
      "as in Schema.Struct({ id: Schema.String })."
  )

const DEFINE = "Define it with Tool.make({ name, description, input, run })."

const toolKindOf = (value: unknown): readonly [kind: string, advice: string] => {
  if (Array.isArray(value)) return ["an array", "Spread it into the list, as in [...Tools.files]."]
  if (typeof value === "string") return [kindOf(value), "Give the tool itself, as in Tools.readFile."]
  if (value === false || value === null) return [kindOf(value), "Leave it out of the list."]
  if (has(value, "parametersSchema", "toLayer")) return ["a tool or toolkit of @effect/ai", DEFINE]
  if (has(value, "inputSchema", "execute")) return ['a tool of another library, such as the "ai" SDK', DEFINE]
  if (has(value, "run") && has(value, "input")) return ["only a definition", "Pass it to Tool.make."]
  if (has(value, "worker")) return ["an agent", "Put its name in `delegates`."]
  return [kindOf(value), DEFINE]
}

/** The error for a value that is not a tool. `where` starts the sentence. */
export const notATool = (where: string, value: unknown): TypeError => {
  const [kind, advice] = toolKindOf(value)
  return new TypeError(`${where} is ${kind}, not a tool of effect-subagents. ${advice}`)
}

/** The error for a value of the wrong type. `where` starts the sentence, and `expected` ends it. */
export const wrongType = (where: string, value: unknown, expected: string): TypeError =>
  new TypeError(`${where} is ${kindOf(value)}. It must be ${expected}.`)

/** A duration in milliseconds. It throws at anything else, in a sentence that starts with `where`. */
export const millis = (where: string, value: unknown): number =>
  Duration.toMillis(
    Option.getOrThrowWith(Duration.decodeUnknown(value), () =>
      wrongType(where, value, 'a number of milliseconds, or a duration such as "30 seconds" or "2 days"')
    )
  )

/** Throws unless the value is an object with no other keys than these. A setting under a mistyped name would be lost. */
export const onlyKeys = (where: string, value: unknown, keys: ReadonlyArray<string>): void => {
  if (!Predicate.isRecord(value)) throw wrongType(where, value, `an object with any of ${keys.join(", ")}`)
  const unknown = Object.keys(value).find((key) => !keys.includes(key))
  if (unknown !== undefined) throw new TypeError(`${where} has "${unknown}", and takes only ${keys.join(", ")}.`)
}
