import type { StandardJSONSchemaV1, StandardSchemaV1 } from "@standard-schema/spec"
import * as Either from "effect/Either"
import * as Predicate from "effect/Predicate"
import * as Thrown from "../run/Thrown.js"
import * as Misuse from "../tools/Misuse.js"
import * as Shape from "../tools/Shape.js"

/** A [Standard Schema](https://standardschema.dev), as zod, Valibot and ArkType make. */
export type Schema<Input = unknown, Output = Input> = StandardSchemaV1<Input, Output>

/** What a schema takes. That is what is stored, so it must be JSON. */
export type InputOf<S extends Schema> = StandardSchemaV1.InferInput<S>

type DeepReadonly<A> = A extends object ? { readonly [Key in keyof A]: DeepReadonly<A[Key]> } : A

/** What a function may return for a schema. It is inferred as `const`, or its literals would widen and fit no enum. */
export type Returned<S extends Schema> = InputOf<S> | DeepReadonly<InputOf<S>>

/** What a schema makes of its input. */
export type OutputOf<S extends Schema> = StandardSchemaV1.InferOutput<S>

/** Whether a value is a Standard Schema. */
export const isSchema = (value: unknown): value is Schema => Predicate.hasProperty(value, "~standard")

/** A schema with the JSON Schema that a model is shown, for one whose library cannot write that. */
export const withJsonSchema = <Input, Output>(
  schema: Schema<Input, Output>,
  jsonSchema: object
): Schema<Input, Output> => {
  const standard = standardOf(schema, "The schema of withJsonSchema")
  const write = (): Record<string, unknown> => ({ ...jsonSchema })
  const described: StandardSchemaV1.Props<Input, Output> & StandardJSONSchemaV1.Props<Input, Output> = {
    version: 1,
    vendor: standard.vendor,
    validate: (value) => standard.validate(value),
    jsonSchema: { input: write, output: write }
  }
  return { "~standard": described }
}

const standardOf = <Input, Output>(
  schema: Schema<Input, Output>,
  where: string
): StandardSchemaV1.Props<Input, Output> & Partial<StandardJSONSchemaV1.Props> => {
  if (isSchema(schema)) return schema["~standard"]
  throw Misuse.wrongType(where, schema, "a Standard Schema, such as z.object({ id: z.string() })")
}

/** What a model is told of a schema. It throws if that cannot be had, in a sentence that starts with `where`. */
export const jsonSchemaOf = (schema: Schema, where: string): object => {
  const { vendor, jsonSchema } = standardOf(schema, where)
  const advice = "or give it one with withJsonSchema(schema, { … })"
  if (jsonSchema === undefined) {
    throw new TypeError(
      `${where} is a schema of ${vendor} that has no JSON Schema, which a model needs. Use zod 4.2 or later, ArkType, or Valibot's toStandardJsonSchema, ${advice}.`
    )
  }
  try {
    return jsonSchema.input({ target: "draft-2020-12" })
  } catch (cause) {
    throw new TypeError(
      `${where} cannot be written as JSON Schema: ${Thrown.message(cause)}. Make it take only JSON, ${advice}.`,
      { cause }
    )
  }
}

/** The value of a result, or each wrong field in words. */
export const verdictOf = <A>(result: StandardSchemaV1.Result<A>): Either.Either<A, string> =>
  result.issues === undefined
    ? Either.right(result.value)
    : Either.left(
        Shape.explain(
          result.issues.map(({ path = [], message }) => ({
            path: Array.from(path, (step) => (typeof step === "object" ? step.key : step)),
            message
          }))
        )
      )

const withMessages = (_: string, value: unknown): unknown =>
  value instanceof Error ? Object.assign({ message: value.message }, value) : value

const toJson = (value: unknown): Either.Either<unknown, string> =>
  Either.try({
    try: (): unknown => (value === undefined ? undefined : JSON.parse(JSON.stringify(value, withMessages))),
    catch: (error) => `it is not JSON: ${Thrown.message(error)}`
  })

/** A schema as the core takes it. A Standard Schema cannot encode, so a value is stored as it is given, if that fits. */
export const shapeOf = (schema: Schema, where: string, jsonSchema: object = {}): Shape.Shape<unknown> => {
  const standard = standardOf(schema, where)
  const decode = (json: unknown): Either.Either<unknown, string> => {
    const result = standard.validate(json)
    if (!(result instanceof Promise)) return verdictOf(result)
    result.catch(() => {})
    throw new TypeError(`${where} has an async check, or one that throws. Only a tool's \`input\` may be async.`)
  }
  return {
    _tag: "Shape",
    jsonSchema: Shape.tidy(jsonSchema),
    decode,
    encode: (value) => Either.flatMap(toJson(value), (json) => Either.map(decode(json), () => json))
  }
}
