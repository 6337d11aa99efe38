import * as Predicate from "effect/Predicate"
import * as Record from "effect/Record"
import * as Core from "../index.js"
import * as Kit from "../testing/index.js"
import { Data } from "./Effect4.js"

// An error of Effect 3 is no effect to Effect 4, where `yield*` of one would die. So each is declared again.

type ErrorClass = new (fields: never) => Error

const CORE = {
  CatalogError: Core.CatalogError,
  FixtureError: Kit.Fixture.FixtureError,
  Halted: Kit.Halted,
  ModelFailure: Core.ModelFailure,
  ModelUnavailable: Core.ModelUnavailable,
  NotDelivered: Core.NotDelivered,
  OutcomeUnknown: Core.Durable.OutcomeUnknown,
  Refused: Core.Refused,
  RunFailed: Core.RunFailed,
  RunNotFound: Core.RunNotFound,
  SchemaMismatch: Core.Durable.SchemaMismatch,
  SignalTimedOut: Core.Durable.SignalTimedOut,
  StepFailed: Core.Durable.StepFailed,
  StoreError: Core.StoreError,
  ToolError: Core.ToolError
} satisfies Record<string, ErrorClass>

const construct = (Class: ErrorClass, fields: object): Error => Reflect.construct(Class, [fields])

/** The errors as Effect 4's, by tag. */
export const CLASSES: Readonly<Record<keyof typeof CORE, ErrorClass>> = Record.map(
  CORE,
  (Original, tag) =>
    class extends Data.TaggedError(tag)<{ readonly message: string }> {
      constructor(fields: object) {
        super({ ...fields, message: construct(Original, fields).message })
      }
    }
)

const between =
  (from: Readonly<Record<string, ErrorClass>>, to: Readonly<Record<string, ErrorClass>>) =>
  (error: unknown): unknown => {
    const tag = Predicate.hasProperty(error, "_tag") ? String(error._tag) : ""
    const [From, To] = Object.hasOwn(from, tag) ? [from[tag], to[tag]] : []
    return From && To && error instanceof From ? construct(To, Object.assign({ message: error.message }, error)) : error
  }

/** One of the core's errors as Effect 4's. Any other value stays as it is. */
export const outward: (error: unknown) => unknown = between(CORE, CLASSES)

/** The reverse. */
export const inward: (error: unknown) => unknown = between(CLASSES, CORE)
