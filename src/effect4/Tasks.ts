import type { Outcome, Task } from "../seam/Task.js"
import { Cause, type Context, Effect, Exit } from "./Effect4.js"
import * as Errors from "./Errors.js"

// Effect 4's side of the seam.

/** The outcome of an exit, for the core. A defect outranks a failure, so that none is lost. */
export const outcomeOf = <A>(exit: Exit.Exit<A, unknown>): Outcome<A> => {
  if (Exit.isSuccess(exit)) return { _tag: "Success", value: exit.value }
  const defect = exit.cause.reasons.find(Cause.isDieReason)
  if (defect !== undefined) return { _tag: "Defect", defect: defect.defect }
  const failure = exit.cause.reasons.find(Cause.isFailReason)
  return failure === undefined ? { _tag: "Interrupted" } : { _tag: "Failure", error: Errors.inward(failure.error) }
}

/** The exit of one of the core's outcomes. */
export const exitOf = <A>(outcome: Outcome<A>): Exit.Exit<A, unknown> => {
  switch (outcome._tag) {
    case "Success":
      return Exit.succeed(outcome.value)
    case "Failure":
      return Exit.fail(Errors.outward(outcome.error))
    case "Defect":
      return Exit.die(outcome.defect)
    case "Interrupted":
      return Exit.interrupt()
  }
}

/** An effect as a task. */
export const fromEffect =
  <A>(effect: Effect.Effect<A, unknown>, context: Context.Context<never>): Task<A> =>
  (done) => {
    const fiber = Effect.runForkWith(context)(effect)
    fiber.addObserver((exit) => done(outcomeOf(exit)))
    return () => fiber.interruptUnsafe()
  }

/** A task as an effect, which when it is interrupted cancels the task and waits for it. */
export const toEffect = <A>(task: Task<A>): Effect.Effect<A, unknown> =>
  Effect.callback((resume) => {
    let isDone = false
    let onDone = (outcome: Outcome<A>): void => resume(exitOf(outcome))
    const cancel = task((outcome) => {
      isDone = true
      onDone(outcome)
    })
    return Effect.callback((cancelled) => {
      if (isDone) return cancelled(Effect.void)
      onDone = (outcome) => cancelled(outcome._tag === "Defect" ? Effect.die(outcome.defect) : Effect.void)
      cancel()
    })
  })
