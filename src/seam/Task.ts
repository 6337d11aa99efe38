import * as Cause from "effect/Cause"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as FiberId from "effect/FiberId"
import * as FiberRef from "effect/FiberRef"
import * as FiberRefs from "effect/FiberRefs"
import * as Option from "effect/Option"
import * as Runtime from "effect/Runtime"
import * as Scheduler from "effect/Scheduler"

// The seam between the core, which is on Effect 3, and code that is not. It has no promise in it, so a simulation can
// run across it.

/** How a task ended. */
export type Outcome<A> =
  | { readonly _tag: "Success"; readonly value: A }
  | { readonly _tag: "Failure"; readonly error: unknown }
  | { readonly _tag: "Defect"; readonly defect: unknown }
  | { readonly _tag: "Interrupted" }

/** Starts some work, and gives the way to cancel it. `done` is called once, cancelled or not, after all its finalizers. */
export type Task<A> = (done: (outcome: Outcome<A>) => void) => () => void

/** The outcome of an exit. A defect outranks a failure, so that none is lost. */
export const outcomeOf = <A>(exit: Exit.Exit<A, unknown>): Outcome<A> => {
  if (Exit.isSuccess(exit)) return { _tag: "Success", value: exit.value }
  // Under a span, Effect wraps an error in a proxy.
  const defect = Cause.dieOption(exit.cause)
  if (Option.isSome(defect)) return { _tag: "Defect", defect: Cause.originalError(defect.value) }
  return Option.match(Cause.failureOption(exit.cause), {
    onSome: (error) => ({ _tag: "Failure", error: Cause.originalError(error) }),
    onNone: () => ({ _tag: "Interrupted" })
  })
}

/** The exit of an outcome. */
export const exitOf = <A>(outcome: Outcome<A>): Exit.Exit<A, unknown> => {
  switch (outcome._tag) {
    case "Success":
      return Exit.succeed(outcome.value)
    case "Failure":
      return Exit.fail(outcome.error)
    case "Defect":
      return Exit.die(outcome.defect)
    case "Interrupted":
      return Exit.interrupt(FiberId.none)
  }
}

/** An effect as a task. */
export const fromEffect =
  <A>(effect: Effect.Effect<A, unknown>, runtime: Runtime.Runtime<never>): Task<A> =>
  (done) => {
    // A simulated process must see each fiber start: once it is killed, its promises may still go on calling.
    const scheduler = FiberRefs.getOrDefault(runtime.fiberRefs, FiberRef.currentScheduler)
    const immediate = scheduler === Scheduler.defaultScheduler
    const fiber = Runtime.runFork(runtime, Effect.exit(Effect.interruptible(effect)), { immediate })
    fiber.addObserver((exit) => done(outcomeOf(Exit.flatten(exit))))
    return () => fiber.unsafeInterruptAsFork(FiberId.none)
  }

/**
 * A task as an effect, which when it is interrupted cancels the task and waits for it. The task is given the calling
 * fiber's runtime: what it runs on that has the run's services, clock and span.
 */
export const toEffect = <A>(start: (runtime: Runtime.Runtime<never>) => Task<A>): Effect.Effect<A, unknown> =>
  Effect.flatMap(Effect.runtime<never>(), (runtime) => {
    const ended = Deferred.unsafeMake<Outcome<A>>(FiberId.none)
    const defectOnly = (outcome: Outcome<A>): Effect.Effect<void> =>
      outcome._tag === "Defect" ? Effect.die(outcome.defect) : Effect.void
    // `Effect.async` would lose the canceller if the work interrupted this fiber as it started.
    return Effect.acquireUseRelease(
      Effect.sync(() => start(runtime)((outcome) => Deferred.unsafeDone(ended, Effect.succeed(outcome)))),
      () => Deferred.await(ended),
      (cancel, exit) =>
        Exit.isSuccess(exit)
          ? Effect.void
          : Effect.zipRight(Effect.sync(cancel), Effect.flatMap(Deferred.await(ended), defectOnly))
    ).pipe(Effect.flatMap(exitOf))
  })
