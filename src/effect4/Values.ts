import { isNonEmptyReadonlyArray } from "effect/Array"
import * as Duration3 from "effect/Duration"
import type * as Effect3 from "effect/Effect"
import * as Either3 from "effect/Either"
import * as Exit3 from "effect/Exit"
import { identity } from "effect/Function"
import * as Redacted3 from "effect/Redacted"
import * as Schedule3 from "effect/Schedule"
import * as ScheduleDecision3 from "effect/ScheduleDecision"
import * as ScheduleInterval3 from "effect/ScheduleInterval"
import type * as Stream3 from "effect/Stream"
import * as Reads from "../seam/Pull.js"
import * as Task from "../seam/Task.js"
import { type Crossing, twinned } from "./Crossing.js"
import { Cause, Duration, Effect, Option, Pull, Redacted, Result, Schedule, Stream } from "./Effect4.js"
import * as Errors from "./Errors.js"
import * as Tasks from "./Tasks.js"

// Effect's own data types.

/** A duration for the core. What is none passes as it is. */
export const duration: Crossing = (input) =>
  // `fromInput` checks it.
  Option.match(Duration.fromInput(input as Duration.Input), {
    onSome: (valid) => Duration3.millis(Duration.toMillis(valid)),
    onNone: () => input
  })

/** A secret, either way. */
export const redacted: Crossing = twinned((secret) => {
  if (Redacted3.isRedacted(secret)) return Redacted.make(Redacted3.value(secret))
  return Redacted.isRedacted(secret) ? Redacted3.make(Redacted.value(secret)) : secret
})

/** An `Either` of the core's is a `Result` of Effect 4's. */
export const either: Crossing = (value) => {
  if (Either3.isEither(value)) return Either3.match(value, { onLeft: Result.fail, onRight: Result.succeed })
  return Result.isResult(value) ? Result.match(value, { onFailure: Either3.left, onSuccess: Either3.right }) : value
}

/** An error that the core gives as a value. */
export const error: Crossing = Errors.outward

/** An exit of the core's. */
export const exit: Crossing = (value) => (Exit3.isExit(value) ? Tasks.exitOf(Task.outcomeOf(value)) : value)

/** A stream of the core's. */
export const stream: Crossing = (self, way) => {
  // The tables say where a stream stands, and a way keeps the type of an effect's value.
  const opened = way.scoped(Reads.open(self as Stream3.Stream<unknown, unknown>), (pull) => way.effect(pull, identity))
  return Stream.unwrap(
    Effect.map(opened as Effect.Effect<Effect.Effect<ReadonlyArray<unknown>, unknown>>, (pull) => {
      const next = Effect.flatMap(pull, (items) =>
        isNonEmptyReadonlyArray(items) ? Effect.succeed(items) : Cause.done()
      )
      return Stream.fromPull(Effect.succeed(next))
    })
  )
}

type Step = (now: number, input: unknown) => Pull.Pull<[unknown, Duration.Duration], unknown, unknown>

/** A schedule for the core. */
export const schedule: Crossing = (self, way) => {
  if (!Schedule.isSchedule(self)) return self
  const decide = Effect.fnUntraced(function* (now: number, known: Step | undefined) {
    // The signature takes a schedule of any input, which needs no services.
    const step = known ?? (yield* Schedule.toStep(self as Schedule.Schedule<unknown>))
    const decision = yield* step(now, undefined).pipe(
      Effect.map(([, delay]) =>
        ScheduleDecision3.continueWith(ScheduleInterval3.after(now + Duration.toMillis(delay)))
      ),
      Pull.catchDone(() => Effect.succeed(ScheduleDecision3.done))
    )
    return [step, undefined, decision] as const
  })
  type Decided = Effect3.Effect<Effect.Success<ReturnType<typeof decide>>>
  // A way keeps the type of an effect's value.
  return Schedule3.makeWithState(
    undefined,
    (now, _: unknown, known: Step | undefined) => way.effect(decide(now, known), identity) as Decided
  )
}
