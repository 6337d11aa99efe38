import * as Context from "effect/Context"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Exit from "effect/Exit"
import type * as Fiber from "effect/Fiber"
import * as FiberId from "effect/FiberId"
import type { Wait as Reason } from "../agent/LoopContext.js"
import type { Orchestration } from "../agent/Orchestration.js"
import type { Attempt, WorkerContext } from "../runtime/Runtime.js"
import * as Lifecycle from "../runtime/run/Lifecycle.js"
import { unfit, type Wait } from "../runtime/run/Waits.js"
import { keyProblem } from "../runtime/Signals.js"
import * as Lineup from "../runtime/start/Lineup.js"
import * as Misuse from "../tools/Misuse.js"
import type { Shape } from "../tools/Shape.js"
import { Durable, OutcomeUnknown, type SchemaMismatch, type Service, SignalTimedOut, type Step } from "./Durable.js"
import * as StepValues from "./StepValues.js"

/** Told of each step as its effect begins. A simulation stands here. */
export class StepObserver extends Context.Reference<StepObserver>()("effect-subagents/StepObserver", {
  defaultValue:
    () =>
    (_run: string, _step: Step): void => {}
}) {}

/** A shorter wait is not worth running the function again for. */
const PARK_FROM_MS = 60_000
/** The last time that a `Date` can hold. */
const END_OF_TIME = 8.64e15

/** The steps and waits of one attempt at a function, over its run's journal. */
export class Orchestrator implements Service {
  private readonly keys = new Set<string>()
  /** The function's own fiber, until it has ended. */
  private fiber: Fiber.RuntimeFiber<unknown, unknown> | undefined
  /** Whether the journal would lead the function to where it is. An interruption, as in a race, leaves no event. */
  private isReplayable = true
  /** A signal that came before its schema was known and does not fit it, until the function has gone on all the same. */
  private misfit: { readonly id: string; readonly key: string; readonly problem: string } | undefined

  constructor(
    private readonly run: WorkerContext,
    private readonly self: Attempt["self"]
  ) {}

  /** Runs the function. */
  provide<A, E, R>(effect: Effect.Effect<A, E, R>): Effect.Effect<A, E, Exclude<R, Durable>> {
    return Effect.withFiberRuntime((fiber) => {
      this.fiber = fiber
      return Effect.onExit(Effect.provideService(effect, Durable, this), (exit) => Effect.sync(() => this.ended(exit)))
    })
  }

  /** A function holds its slots while it computes, and gives them up while any of its fibers waits. */
  waiting<A, E>(on: Reason, wait: Effect.Effect<A, E>): Effect.Effect<A, E> {
    const { slots } = this.run
    // However a wait ends, the function may go on. A finalizer cannot be interrupted, but a task stops with the worker.
    const reacquire = Effect.suspend(() => this.self.unsafeFork("the wait for a slot", slots.reacquire).await)
    return this.watched(Effect.ensuring(slots.whileWaiting(on, wait), reacquire))
  }

  /** Notes that the function has done what its journal does not hold, and would do it again if it were parked. */
  keepInMemory(): void {
    this.isReplayable = false
  }

  step<R>(step: Step, effect: Effect.Effect<unknown, unknown, R>): Effect.Effect<unknown, unknown, R> {
    return this.under(step.key, () => {
      if (!Effect.isEffect(effect)) throw Misuse.wrongType(`The work of the step "${step.key}"`, effect, "an Effect")
      const known = this.stored.steps.get(step.key)
      if (known === "started" && !step.idempotent) return new OutcomeUnknown({ key: step.key })
      const ended = known === undefined || known === "started" ? this.perform(step, effect) : Effect.succeed(known)
      return Effect.flatMap(ended, (stored) => StepValues.read(step, stored))
    })
  }

  sleep(key: string, ms: number): Effect.Effect<void> {
    return this.under(key, () =>
      this.stored.waits.sleep.get(key)?.endedBy
        ? Effect.void
        : Effect.flatMap(this.wait("sleep", key, ms, undefined), () => this.endWait("sleep", key, "deadline"))
    )
  }

  signal<A>(key: string, shape: Shape<A>, timeoutMs: number): Effect.Effect<A, SchemaMismatch | SignalTimedOut> {
    const take = (): Effect.Effect<A, SchemaMismatch | SignalTimedOut> => {
      const signal = this.stored.signals.get(key)
      if (signal === undefined)
        return Effect.zipRight(this.endWait("signal", key, "deadline"), new SignalTimedOut({ key }))
      const decoded = StepValues.decode(key, shape, signal.value)
      if (Either.isLeft(decoded)) this.misfit = { id: signal.id, key, problem: unfit(decoded.left.problem) }
      return Effect.zipRight(this.endWait("signal", key, "signal"), decoded)
    }
    return this.under(key, () => {
      const endedBy = this.stored.waits.signal.get(key)?.endedBy
      if (endedBy === "deadline") return new SignalTimedOut({ key })
      if (endedBy === "signal") return StepValues.decode(key, shape, this.stored.signals.get(key)?.value)
      return Effect.flatMap(this.wait("signal", key, timeoutMs, shape), take)
    })
  }

  private ended(exit: Exit.Exit<unknown, unknown>): void {
    this.fiber = undefined
    // The signal has cost this attempt. Its key is freed, so that the next can wait for one that fits.
    if (this.misfit !== undefined && Exit.isFailure(exit) && this.self.reason === undefined)
      this.run.journal.record({ _tag: "SignalRefused", ...this.misfit })
  }

  private get stored(): Orchestration {
    return this.run.journal.transcript.orchestration
  }

  private under<A, E, R>(key: string, operation: () => Effect.Effect<A, E, R>): Effect.Effect<A, E, R> {
    return this.watched(
      Effect.suspend(() => {
        const { reason } = this.self
        // A finalizer must not undo the work of a function that is to go on later.
        if (this.fiber === undefined || (reason !== undefined && Lifecycle.isPause(reason))) return Effect.interrupt
        const problem = keyProblem(key)
        if (problem !== undefined) throw new TypeError(`Cannot start a step or a wait: ${problem}.`)
        if (this.keys.size === this.keys.add(key).size) {
          throw new Error(
            `The key "${key}" is used twice. Give each step, sleep and signal its own, and retry inside a step, not around it.`
          )
        }
        this.misfit = undefined
        return operation()
      })
    )
  }

  private watched<A, E, R>(effect: Effect.Effect<A, E, R>): Effect.Effect<A, E, R> {
    return Effect.onInterrupt(effect, () => Effect.sync(() => this.keepInMemory()))
  }

  private perform<R>(
    step: Step,
    effect: Effect.Effect<unknown, unknown, R>
  ): Effect.Effect<StepValues.Stored, never, R> {
    const { key } = step
    const { journal, asParent } = this.run
    const finish = ({ status, value }: StepValues.Stored): StepValues.Stored => {
      const stored = value === undefined ? { status } : { status, value: Lineup.redactJson(asParent, value) }
      journal.record({ _tag: "StepFinished", key, ...stored })
      return stored
    }
    // Masked, so that no interruption comes between the end of the effect and the record of it.
    const performed = Effect.uninterruptibleMask((restore) => {
      let mayHaveRun = this.stored.steps.has(key)
      journal.record({ _tag: "StepStarted", key })
      const begin = Effect.flatMap(Effect.zipRight(journal.stored, StepObserver), (observe) => {
        mayHaveRun = true
        observe(journal.state.id, step)
        return Effect.either(effect)
      })
      return Effect.flatMap(Effect.exit(restore(begin)), (exit) => {
        if (Exit.isSuccess(exit)) return Effect.succeed(finish(StepValues.store(step, exit.value)))
        this.keepInMemory()
        const late = step.lateResult?.()
        if (late?._tag === "Some") finish(StepValues.store(step, Either.right(late.value)))
        else if (!mayHaveRun) finish({ status: "not-run" })
        return Effect.failCause(exit.cause)
      })
    })
    return Effect.zipLeft(performed, journal.stored)
  }

  /** Waits until the signal or the deadline has come. */
  private wait(
    on: "sleep" | "signal",
    key: string,
    ms: number,
    shape: Shape<unknown> | undefined
  ): Effect.Effect<void> {
    const { journal, waits, asParent } = this.run
    const known = this.stored.waits[on].get(key)
    const due = known?.until === undefined ? asParent.runtime.deadlines.now + Math.ceil(ms) : (known.until ?? Infinity)
    const wait: Wait = { key, shape, until: due > END_OF_TIME ? Infinity : due }
    if (waits.isOver(wait)) return Effect.void
    journal.record({ _tag: "WaitStarted", key, on, until: wait.until === Infinity ? null : wait.until })
    const over = Deferred.unsafeMake<void>(FiberId.none)
    return this.waiting(
      on,
      Effect.acquireUseRelease(
        Effect.sync(() => waits.add(wait, () => Deferred.unsafeDone(over, Effect.void))),
        () => Effect.zipRight(this.parkIfIdle(wait), Deferred.await(over)),
        (remove) => Effect.sync(remove)
      )
    )
  }

  private endWait(on: "sleep" | "signal", key: string, by: "deadline" | "signal"): Effect.Effect<void> {
    this.run.journal.record({ _tag: "WaitEnded", key, on, by })
    return this.run.journal.stored
  }

  /** Has the run let the function go, if this wait is all that it does and running it again would bring it back here. */
  private parkIfIdle({ until }: Wait): Effect.Effect<void> {
    const { agent, journal, waits, asParent } = this.run
    const { children, runtime } = asParent
    if (!agent.idempotent || until - runtime.deadlines.now < PARK_FROM_MS) return Effect.void
    return Effect.withFiberRuntime((fiber) =>
      Effect.flatMap(fiber.children, (forks) =>
        Effect.checkInterruptible((isInterruptible) => {
          const isAlone = fiber === this.fiber && forks.length === 0 && waits.size === 1 && children.live.size === 0
          const isIdle = isAlone && journal.state.status === "waiting" && !journal.transcript.isInStep
          if (isIdle && isInterruptible && this.isReplayable && children.areAllKeyed) this.run.park()
          return Effect.void
        })
      )
    )
  }
}
