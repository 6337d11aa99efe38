import type * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { Delegate } from "../runtime/start/Launcher.js"
import * as Misuse from "../tools/Misuse.js"
import * as Shape from "../tools/Shape.js"
import { Durable, type Service } from "../workers/Durable.js"
import { SIGNAL_KEYS, STEP_KEYS } from "../workers/FlowOptions.js"
import { type Abortable, type Awaitable, type Calls, type Context, enter } from "./Calls.js"
import * as Launcher from "./Launcher.js"
import { type InputOf, isSchema, type OutputOf, type Returned, type Schema, shapeOf } from "./Schema.js"

/** A value as it comes back from the journal, where a `Date` is a string and a `Map` an array. */
export type Stored<A> = A extends { toJSON(): infer Json }
  ? Json
  : A extends ReadonlyMap<infer Key, infer Value>
    ? Array<[Stored<Key>, Stored<Value>]>
    : A extends ReadonlySet<infer Item>
      ? Array<Stored<Item>>
      : A extends Uint8Array
        ? Array<number>
        : A extends bigint
          ? string
          : A extends object
            ? { -readonly [Key in keyof A]: Stored<A[Key]> }
            : A

/** What any step takes. */
export interface StepOptions extends Abortable {
  /** Whether it is run again if it was cut off. By default it then rejects with `OutcomeUnknown`. */
  readonly idempotent?: boolean | undefined
  /** What it throws that fits this is stored, and thrown as the schema gives it. Anything else becomes `StepFailed`. */
  readonly error?: Schema | undefined
}

/** What a wait for a signal takes. */
export interface SignalOptions extends Abortable {
  /** After this it rejects with `SignalTimedOut`. It holds through a restart. */
  readonly timeout?: Duration.DurationInput | undefined
}

/** What an agent's function launches its children with, and its steps and waits, which outlast the process. */
export interface Flow extends Launcher.Launcher {
  /** Aborts when the run is being stopped. */
  readonly abortSignal: AbortSignal
  /** Does some work once for the run. When the function is run again, the step gives what was stored. */
  step<S extends Schema, const A extends Returned<S> = InputOf<S>>(
    key: string,
    work: (context: Context) => Awaitable<A>,
    options: StepOptions & { readonly result: S }
  ): Promise<OutputOf<S>>
  step<A>(
    key: string,
    work: (context: Context) => Awaitable<A>,
    options?: StepOptions & { readonly result?: undefined }
  ): Promise<Stored<A>>
  /** Sleeps without a slot. The deadline is fixed when the sleep first begins, and holds through a restart. */
  sleep(key: string, duration: Duration.DurationInput, options?: Abortable): Promise<void>
  /** Waits without a slot for `handle.signal(key, value)`, which may come first. */
  signal<S extends Schema>(key: string, schema: S, options?: SignalOptions): Promise<OutputOf<S>>
  signal(key: string, options?: SignalOptions): Promise<unknown>
}

const step = (
  durable: Service,
  key: string,
  work: (context: Context) => unknown,
  options: StepOptions & { readonly result?: Schema | undefined }
): Effect.Effect<unknown, unknown> => {
  const where = (what: string): string => `${what} of the step "${key}"`
  if (typeof work !== "function")
    throw Misuse.wrongType(where("The work"), work, "a function, as in () => charge(order)")
  Misuse.onlyKeys(`The step "${key}"`, options, STEP_KEYS)
  const { result, error, idempotent = false } = options
  let given: Option.Option<unknown> = Option.none()
  const shapes = {
    result: result && shapeOf(result, where("`result`")),
    error: error && shapeOf(error, where("`error`"))
  }
  return durable.step(
    { key, idempotent, ...shapes, lateResult: () => given },
    enter(async (context) => {
      const value = await work(context)
      given = Option.some(value)
      return value
    })
  )
}

const make = (launcher: Launcher.Launcher, durable: Service, calls: Calls, abortSignal: AbortSignal): Flow => ({
  ...launcher,
  abortSignal,
  step: (key: string, work: (context: Context) => unknown, options: Parameters<typeof step>[3] = {}) =>
    calls.run(
      Effect.suspend(() => step(durable, key, work, options)),
      options
    ),
  sleep: (key, duration, options) =>
    calls.run(
      Effect.suspend(() => durable.sleep(key, Misuse.millis(`The sleep "${key}"`, duration))),
      options
    ),
  signal: (key: string, second?: Schema | SignalOptions, third?: SignalOptions) => {
    const options = (isSchema(second) ? third : (second ?? third)) ?? {}
    const where = `the signal "${key}"`
    const wait = Effect.suspend(() => {
      Misuse.onlyKeys(`What ${where} is given`, options, SIGNAL_KEYS)
      const shape = isSchema(second) ? shapeOf(second, `The schema of ${where}`) : Shape.ANY
      return durable.signal(key, shape, Misuse.millis(`\`timeout\` of ${where}`, options.timeout ?? Infinity))
    })
    return calls.run(wait, options)
  }
})

/** Runs an agent's function with its flow. */
export const provide = (run: (flow: Flow) => unknown): Effect.Effect<unknown, unknown, Delegate | Durable> =>
  Effect.flatMap(Effect.all([Delegate, Durable]), ([delegate, durable]) =>
    enter(({ signal }, calls) => run(make(Launcher.make(delegate, calls), durable, calls, signal)))
  )
