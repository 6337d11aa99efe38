import * as Context from "effect/Context"
import * as Data from "effect/Data"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Shape from "../tools/Shape.js"

/** A step had started, and its end was never stored: it may have done all, part or none of its work. */
export class OutcomeUnknown extends Data.TaggedError("OutcomeUnknown")<{ readonly key: string }> {
  override get message(): string {
    return `The step "${this.key}" was cut off, and its outcome is unknown. It is not marked idempotent, so it is not run again.`
  }
}

/** A step failed in a way that no `error` schema describes. Only the words of its failure are stored. */
export class StepFailed extends Data.TaggedError("StepFailed")<{ readonly key: string; readonly reason: string }> {
  override get message(): string {
    return `The step "${this.key}" failed: ${this.reason}`
  }
}

/** What is stored for a step or a signal does not fit its schema. `value` is that JSON, which stays in the journal. */
export class SchemaMismatch extends Data.TaggedError("SchemaMismatch")<{
  readonly key: string
  readonly value: unknown
  readonly problem: string
}> {
  override get message(): string {
    return `What is stored for "${this.key}" does not fit its schema: ${this.problem}`
  }
}

/** A signal did not come within its `timeout`. */
export class SignalTimedOut extends Data.TaggedError("SignalTimedOut")<{ readonly key: string }> {
  override get message(): string {
    return `The signal "${this.key}" did not come in time.`
  }
}

/** How any step can fail. */
export type StepError = OutcomeUnknown | StepFailed | SchemaMismatch

/** What a step can give with no `result` schema. */
export type Json = null | boolean | number | string | ReadonlyArray<Json> | { readonly [key: string]: Json | undefined }

/** How a step is stored, and whether it may be repeated. */
export interface Step {
  readonly key: string
  readonly result: Shape.Shape<unknown> | undefined
  readonly error: Shape.Shape<unknown> | undefined
  readonly idempotent: boolean
  /** What its work gave although it had been interrupted, as a promise may. That is stored too. */
  readonly lateResult?: (() => Option.Option<unknown>) | undefined
}

/** The steps and waits of one attempt at a function. It takes shapes and milliseconds, which any front end has. */
export interface Service {
  step<R>(step: Step, effect: Effect.Effect<unknown, unknown, R>): Effect.Effect<unknown, unknown, R>
  sleep(key: string, ms: number): Effect.Effect<void>
  signal<A>(key: string, shape: Shape.Shape<A>, timeoutMs: number): Effect.Effect<A, SchemaMismatch | SignalTimedOut>
}

declare const opaque: unique symbol

/** What steps, sleeps and signals need. The runtime gives it to the function of an agent. */
export interface Durable {
  readonly [opaque]: "Durable"
}

/** @internal */
export const Durable: Context.Tag<Durable, Service> = Context.GenericTag("effect-subagents/Durable")

/** The types cannot tell a tool from an agent's function. */
const current: Effect.Effect<Service, never, Durable> = Effect.flatMap(
  Effect.serviceOption(Durable),
  Option.match({
    onSome: Effect.succeed,
    onNone: () =>
      Effect.dieMessage("Steps, sleeps and signals work only in the function of Agent.fromFunction, and not in a tool.")
  })
)

/** Every run of an agent passes the same schemas, and a parked one keeps its shape in memory. */
const shapes = new WeakMap<object, Shape.Shape<unknown>>()

const shapeOf = <A>(source: Shape.Source<A>, where: string): Shape.Shape<A> => {
  // An entry is only ever the shape of its own key.
  const shape = (shapes.get(source) as Shape.Shape<A> | undefined) ?? Shape.from(source, where)
  shapes.set(source, shape)
  return shape
}

interface Repeatable {
  /** Whether it is run again if it was cut off. By default it then fails with `OutcomeUnknown`. */
  readonly idempotent?: boolean | undefined
}

/**
 * Runs an effect once for the run. Its intent is stored before it, and its result or its failure after. When the function
 * is run again, the step gives what was stored. A failure keeps its type if there is an `error` schema.
 */
export const step: {
  <A, E, R>(
    key: string,
    effect: Effect.Effect<NoInfer<A>, NoInfer<E>, R>,
    options: Repeatable & { readonly result: Shape.Source<A>; readonly error: Shape.Source<E> }
  ): Effect.Effect<A, E | StepError, R | Durable>
  <A, R>(
    key: string,
    effect: Effect.Effect<NoInfer<A>, unknown, R>,
    options: Repeatable & { readonly result: Shape.Source<A>; readonly error?: undefined }
  ): Effect.Effect<A, StepError, R | Durable>
  <A extends Json | void, E, R>(
    key: string,
    effect: Effect.Effect<A, NoInfer<E>, R>,
    options: Repeatable & { readonly result?: undefined; readonly error: Shape.Source<E> }
  ): Effect.Effect<A, E | StepError, R | Durable>
  <A extends Json | void, R>(
    key: string,
    effect: Effect.Effect<A, unknown, R>,
    options?: Repeatable & { readonly result?: undefined; readonly error?: undefined }
  ): Effect.Effect<A, StepError, R | Durable>
} = <A, E, R>(
  key: string,
  effect: Effect.Effect<unknown, unknown, R>,
  {
    result,
    error,
    idempotent = false
  }: Repeatable & { readonly result?: Shape.Source<A> | undefined; readonly error?: Shape.Source<E> | undefined } = {}
) =>
  Effect.flatMap(current, (durable) => {
    const shapes = {
      result: result === undefined ? undefined : shapeOf(result, `\`result\` of the step "${key}"`),
      error: error === undefined ? undefined : shapeOf(error, `\`error\` of the step "${key}"`)
    }
    // Both channels hold what these shapes have decoded.
    return durable.step({ key, idempotent, ...shapes }, effect) as Effect.Effect<A, E | StepError, R>
  })

/** Sleeps without a slot. The deadline is fixed when the sleep first begins, and holds through a restart. */
export const sleep = (key: string, duration: Duration.DurationInput): Effect.Effect<void, never, Durable> =>
  Effect.flatMap(current, (durable) => durable.sleep(key, Duration.toMillis(duration)))

/** Waits without a slot for `handle.signal(key, value)`, which may come first. A `timeout` holds through a restart. */
export const signal: {
  <A>(key: string, schema: Shape.Source<A>): Effect.Effect<A, SchemaMismatch, Durable>
  <A>(
    key: string,
    schema: Shape.Source<A>,
    options: { readonly timeout?: Duration.DurationInput | undefined }
  ): Effect.Effect<A, SchemaMismatch | SignalTimedOut, Durable>
} = <A>(
  key: string,
  schema: Shape.Source<A>,
  { timeout = Infinity }: { readonly timeout?: Duration.DurationInput | undefined } = {}
) =>
  Effect.flatMap(
    current,
    (durable) =>
      // With no `timeout` it cannot time out.
      durable.signal(
        key,
        shapeOf(schema, `The schema of the signal "${key}"`),
        Duration.toMillis(timeout)
      ) as Effect.Effect<A, SchemaMismatch>
  )
