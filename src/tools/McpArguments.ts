import type { ErrorObject, Options, ValidateFunction } from "ajv"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Option from "effect/Option"
import { ANY, type JsonSchema, type Shape } from "./Shape.js"

// The schema is not the user's to mend, so what is unknown in it is passed over.
const OPTIONS: Options = {
  allErrors: true,
  strict: false,
  validateFormats: false,
  ownProperties: true,
  // Otherwise 0.07 is no multiple of 0.01.
  multipleOfPrecision: 6,
  logger: false
}
const MAX_PROBLEMS = 8

// In a bundle, a CommonJS module that is imported late has nothing but its default export.
const draft7 = async (schema: JsonSchema): Promise<ValidateFunction> =>
  new (await import("ajv")).default.Ajv(OPTIONS).compile(schema)
const draft2020 = async (schema: JsonSchema): Promise<ValidateFunction> =>
  new (await import("ajv/dist/2020.js")).default.Ajv2020(OPTIONS).compile(schema)

const compile = (document: JsonSchema): Promise<ValidateFunction> => {
  // An asynchronous check gives a promise, which would pass for a yes.
  const { $schema, $async: _, ...schema } = document
  return typeof $schema === "string" && /draft-0\d/.test($schema)
    ? draft7(schema)
    : draft2020(schema).catch(() => draft7(schema))
}

const explain = ({ instancePath, keyword, message = `fails ${keyword}`, params }: ErrorObject): string => {
  const detail: unknown =
    params["additionalProperty"] ?? params["unevaluatedProperty"] ?? params["allowedValues"] ?? params["allowedValue"]
  const problem = detail === undefined ? message : `${message} (${JSON.stringify(detail)})`
  return instancePath === "" ? problem : `${instancePath.slice(1).replaceAll("/", ".")}: ${problem}`
}

const judge = (validate: ValidateFunction, input: unknown): Either.Either<unknown, string> =>
  validate(input)
    ? Either.right(input)
    : Either.left([...new Set(validate.errors?.map(explain))].slice(0, MAX_PROBLEMS).join("; "))

/** The shape of a JSON Schema from another process. One that cannot be compiled takes anything. */
export const shapeOf = (jsonSchema: JsonSchema): Effect.Effect<Shape<unknown>> =>
  Effect.match(
    Effect.tryPromise(() => compile(jsonSchema)),
    {
      onSuccess: (validate) => ({ ...ANY, jsonSchema, decode: (json) => judge(validate, json) }),
      onFailure: () => ANY
    }
  )

/**
 * Makes a check that says what is wrong with a tool's arguments, if anything. The schema is compiled at the first call.
 * One that cannot be compiled or run finds nothing wrong, which leaves the check to the server.
 */
export const check = (schema: JsonSchema): ((input: unknown) => Effect.Effect<Option.Option<string>>) => {
  let compiled: Promise<ValidateFunction> | undefined
  return (input) =>
    Effect.tryPromise(async () => {
      compiled ??= compile(schema)
      return Either.getLeft(judge(await compiled, input))
    }).pipe(Effect.orElseSucceed(Option.none))
}
