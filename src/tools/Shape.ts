import * as Either from "effect/Either"
import * as JSONSchema from "effect/JSONSchema"
import * as ParseResult from "effect/ParseResult"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import type { AST } from "effect/SchemaAST"
import * as Thrown from "../run/Thrown.js"
import * as Misuse from "./Misuse.js"

/** A JSON Schema document. */
export type JsonSchema = Readonly<Record<string, unknown>>

/** What a model is told of a value, and how its answer is checked. It lets any schema library describe a value. */
export interface Shape<A> {
  readonly _tag: "Shape"
  readonly jsonSchema: JsonSchema
  /** Fails with a message that names each wrong field. */
  decode(json: unknown): Either.Either<A, string>
  encode(value: A): Either.Either<unknown, string>
}

/** Where the library takes a schema: an Effect `Schema` that needs no services, or a `Shape`. */
// oxlint-disable-next-line typescript/no-explicit-any -- a Schema is invariant in its encoded type, which is free here
export type Source<A> = Shape<A> | Schema.Schema<A, any>

/** Any JSON. */
export const ANY: Shape<unknown> = { _tag: "Shape", jsonSchema: {}, decode: Either.right, encode: Either.right }

interface Issue {
  readonly path: ReadonlyArray<PropertyKey>
  readonly message: string
}

/** Each wrong field, in words. */
export const explain = (issues: ReadonlyArray<Issue>): string =>
  issues
    .slice(0, 8)
    .map(({ path, message }) => (path.length === 0 ? message : `${path.join(".")}: ${message}`))
    .join("; ")

// Effect titles every refinement, which costs tokens and tells a model nothing that the constraint does not.
const withoutTitles = (key: string, value: unknown): unknown =>
  (key === "title" || key === "$schema" || key === "$id") && typeof value === "string" ? undefined : value

/** A JSON Schema as a model is shown it. */
export const tidy = (jsonSchema: object): JsonSchema => JSON.parse(JSON.stringify(jsonSchema, withoutTitles))

/** A shape from the parts that a schema library has. */
export const make = <A, E>(parts: {
  readonly jsonSchema: object
  readonly decode: (json: unknown) => Either.Either<A, E>
  readonly encode: (value: A) => Either.Either<unknown, E>
  readonly issues: (error: E) => ReadonlyArray<Issue>
}): Shape<A> => ({
  _tag: "Shape",
  jsonSchema: tidy(parts.jsonSchema),
  decode: (json) => Either.mapLeft(parts.decode(json), (error) => explain(parts.issues(error))),
  encode: (value) => Either.mapLeft(parts.encode(value), (error) => explain(parts.issues(error)))
})

/** `@effect/schema` keeps constraints under keys of its own, which Effect would pass over without a word. */
const hasLegacyPart = (ast: object): boolean => {
  const parts = new Set([ast])
  for (const part of parts) {
    if (Object.getOwnPropertySymbols(part).some((key) => key.description?.startsWith("@effect/schema/"))) return true
    for (const value of Object.values(part)) if (typeof value === "object" && value !== null) parts.add(value)
  }
  return false
}

const isShape = (value: unknown): boolean =>
  Predicate.isRecord(value) && Predicate.isObject(value["jsonSchema"]) && Predicate.isFunction(value["decode"])

const isLegacy = (value: unknown): boolean =>
  Predicate.hasProperty(value, Symbol.for("@effect/schema/Schema")) ||
  (Schema.isSchema(value) && hasLegacyPart(value.ast))

const describe = (ast: AST, where: string): object => {
  try {
    const $defs: Record<string, JSONSchema.JsonSchema7> = {}
    const root = JSONSchema.fromAST(ast, { definitions: $defs, topLevelReferenceStrategy: "skip" })
    return Object.keys($defs).length === 0 ? root : { ...root, $defs }
  } catch (cause) {
    throw new TypeError(
      `${where} cannot be written as JSON Schema. Make each part of it an Effect Schema that is encoded as JSON. ` +
        `Effect says: ${Thrown.message(cause)}`,
      { cause }
    )
  }
}

/** The shape of a schema. It throws at anything else, in a sentence that starts with `where`. */
export const from = <A>(source: Source<A>, where = "This schema"): Shape<A> => {
  if (isLegacy(source)) {
    throw new TypeError(
      `${where}, or a part of it, is from "@effect/schema", and would lose its constraints. ` +
        'Build it all with one package, and wrap an old one in fromLegacy from "effect-subagents/legacy-schema".'
    )
  }
  if (!isShape(source) && !Schema.isSchema(source)) throw Misuse.notASchema(where, source)
  if (!("ast" in source)) return source
  return make({
    jsonSchema: describe(source.ast, where),
    decode: Schema.decodeUnknownEither(source, { errors: "all" }),
    encode: Schema.encodeEither(source),
    issues: ParseResult.ArrayFormatter.formatErrorSync
  })
}
