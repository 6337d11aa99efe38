import * as Clock from "effect/Clock"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import { globalValue } from "effect/GlobalValue"
import * as Option from "effect/Option"
import * as Random from "effect/Random"
import * as Runtime from "effect/Runtime"
import * as RuntimeFlags from "effect/RuntimeFlags"
import type * as Scheduler from "effect/Scheduler"
import * as Utils from "effect/Utils"
import type { RealAsync } from "./RealAsync.js"

type AnyFiber = Fiber.RuntimeFiber<unknown, unknown>

interface Task {
  readonly process: Process
  readonly run: () => void
  readonly fiber: AnyFiber | undefined
  /** If the task starts its fiber, the fiber that forked it. */
  readonly forkedBy: AnyFiber | undefined
}

interface Timer {
  readonly at: number
  readonly process: Process | undefined
  readonly ring: () => void
}

/** Why a world stopped before it was done. */
export type Halt = { readonly _tag: "Deadlock" } | { readonly _tag: "Endless" } | RealAsync

/** When every world begins. */
export const START: number = Date.UTC(2030, 0, 1)

/** A fiber that is made to yield again sooner than this never gets past the yield itself. */
const LEAST_OPS = 10
const LEAST_FIRST_OPS = 32
const MOST_OPS = 2048
/** How many operations pass between forced yields, on average. The seed picks one. */
const MEAN_OPS = [Infinity, 400, 100, 20]

// Effect holds every root fiber until it ends, and has no public way to let go of one that never will.
const { roots } = globalValue(Symbol.for("effect/FiberScope/Global"), () => ({ roots: new Set<AnyFiber>() }))

// Effect's concurrent `forEach` hangs if it is interrupted between masking interrupts and the first steps of the fiber
// that it forks, which a scheduler that goes in turn all but rules out. So no yield is forced just after a mask or a
// start, a task that only tells a fiber to start is run at once, and a fiber's forks start before its own next turn.
const isFirstHop = (task: Scheduler.Task, fiber: AnyFiber | undefined): boolean =>
  fiber?.currentOpCount === 0 && "run" in fiber && fiber.run !== task

// The field is not in Effect's public type, and the cast only brands a number.
const isMasked = (fiber: AnyFiber): boolean =>
  "currentRuntimeFlags" in fiber && !RuntimeFlags.interruption(fiber.currentRuntimeFlags as RuntimeFlags.RuntimeFlags)

/** A simulated process: the scheduler of its fibers, which can all be frozen or killed at once. */
export class Process implements Scheduler.Scheduler {
  /** Those that have not ended. */
  readonly fibers: Set<AnyFiber> = new Set()
  /** How many fibers of Effect 4 it has besides. */
  foreignFibers = 0
  isDead = false
  /** What the operating system does for it when it dies. */
  onKill: (() => void) | undefined
  /** While it is frozen, the tasks that wait for the thaw. */
  held: Array<Task> | undefined
  private maskedOps = 0

  constructor(readonly world: World) {}

  scheduleTask(run: Scheduler.Task, _priority: number, fiber?: AnyFiber): void {
    if (this.isDead) return
    if (isFirstHop(run, fiber)) return run()
    const isNew = fiber !== undefined && this.track(fiber)
    const forkedBy = isNew ? Option.getOrUndefined(Fiber.getCurrentFiber()) : undefined
    this.world.ready.push({ process: this, run, fiber, forkedBy })
  }

  shouldYield(fiber: AnyFiber): number | false {
    if (fiber.currentOpCount === 1) this.track(fiber)
    this.maskedOps = isMasked(fiber) ? this.maskedOps + 1 : 0
    if (fiber.currentOpCount <= LEAST_OPS || (this.maskedOps > 0 && this.maskedOps <= LEAST_OPS)) return false
    return fiber.currentOpCount > MOST_OPS || this.world.preempts(fiber) ? 0 : false
  }

  /** Starts a root fiber in this process, on the world's clock and chance. */
  fork<A, E, R>(runtime: Runtime.Runtime<R>, effect: Effect.Effect<A, E, R>): Fiber.RuntimeFiber<A, E> {
    const { world } = this
    const clock: Clock.Clock = {
      [Clock.ClockTypeId]: Clock.ClockTypeId,
      unsafeCurrentTimeMillis: () => world.now,
      unsafeCurrentTimeNanos: () => BigInt(world.now) * 1_000_000n,
      currentTimeMillis: Effect.sync(() => world.now),
      currentTimeNanos: Effect.sync(() => clock.unsafeCurrentTimeNanos()),
      sleep: (duration) =>
        Effect.async((resume) => Effect.sync(world.after(Duration.toMillis(duration), () => resume(Effect.void), this)))
    }
    const seeded = effect.pipe(Effect.withClock(clock), Effect.withRandom(world.random), Effect.interruptible)
    return Runtime.runFork(runtime, seeded, { scheduler: this, immediate: false })
  }

  /** SIGSTOP, and SIGCONT this much later. A process that is frozen already stays as it is. */
  freeze(ms: number): void {
    if (this.held !== undefined) return
    const held: Array<Task> = (this.held = [])
    const thaw = (): void => {
      this.held = undefined
      this.world.ready.push(...held)
    }
    this.world.after(ms, thaw, this)
  }

  /** SIGKILL: no more of its code runs, finalizers included. */
  kill(): void {
    this.isDead = true
    this.world.cancelTimers(this)
    for (const fiber of this.fibers) roots.delete(fiber)
    this.onKill?.()
  }

  private track(fiber: AnyFiber): boolean {
    if (this.fibers.has(fiber)) return false
    this.fibers.add(fiber)
    fiber.addObserver(() => this.fibers.delete(fiber))
    return true
  }
}

/** Processes that run one task at a time, in an order that the seed decides. Time moves only when none can run. */
export class World {
  now: number = START
  /** How many tasks have run. */
  steps = 0
  readonly ready: Array<Task> = []
  readonly random: Random.Random
  /** Called after each task. */
  onStep: (() => void) | undefined
  private readonly processes: Array<Process> = []
  /** The next to ring is last. */
  private timers: Array<Timer> = []
  private readonly dice: Utils.PCGRandom | undefined
  private readonly meanOps: number
  private opsToYield: number
  private isStarting = false

  /** With seed 0, tasks run in the order in which they became ready. */
  constructor(seed: number) {
    this.random = Random.make(seed)
    this.dice = seed === 0 ? undefined : new Utils.PCGRandom(seed)
    this.meanOps = MEAN_OPS[this.dice?.integer(MEAN_OPS.length) ?? 0] ?? Infinity
    this.opsToYield = this.drawOps()
  }

  spawn(): Process {
    const process = new Process(this)
    this.processes.push(process)
    return process
  }

  preempts(fiber: AnyFiber): boolean {
    if (this.isStarting && fiber.currentOpCount <= LEAST_FIRST_OPS) return false
    if (--this.opsToYield > 0) return false
    this.opsToYield = this.drawOps()
    return true
  }

  /** Sets a timer, and gives the function that cancels it. */
  after(ms: number, ring: () => void, process?: Process): () => void {
    const timer = { at: this.now + Math.ceil(ms), process, ring }
    if (ms < Infinity) this.timers.splice(this.timers.findLastIndex(({ at }) => at > timer.at) + 1, 0, timer)
    return () => {
      const index = this.timers.lastIndexOf(timer)
      if (index >= 0) this.timers.splice(index, 1)
    }
  }

  cancelTimers(process: Process): void {
    this.timers = this.timers.filter((timer) => timer.process !== process)
  }

  /**
   * Runs until no task is ready and `isDone` holds, or for at most `maxSteps` more tasks. It yields wherever code may
   * have run, so that its driver can let promises settle before anything else happens.
   */
  *run(isDone: () => boolean, maxSteps: number): Generator<void, Halt | undefined> {
    const lastStep = this.steps + maxSteps
    while (this.steps < lastStep) {
      if (this.ready.length === 0) {
        if (isDone()) return undefined
        if (!this.advance()) return { _tag: "Deadlock" }
      } else if (this.step()) {
        yield
        this.onStep?.()
      }
      yield
    }
    return { _tag: "Endless" }
  }

  /** Kills whatever is left. */
  end(): void {
    for (const process of this.processes) process.kill()
  }

  private drawOps(): number {
    return this.meanOps === Infinity ? Infinity : (this.dice?.integer(2 * this.meanOps) ?? Infinity)
  }

  private pick(): number {
    const { ready, dice } = this
    if (dice === undefined || ready.length === 1) return 0
    const index = dice.integer(ready.length)
    const fiber = ready[index]?.fiber
    const fork = fiber === undefined ? -1 : ready.findIndex(({ forkedBy }) => forkedBy === fiber)
    return fork < 0 ? index : Math.min(fork, index)
  }

  /** Takes a task, and says whether it could run. */
  private step(): boolean {
    const [task] = this.ready.splice(this.pick(), 1)
    if (task === undefined || task.process.isDead) return false
    if (task.process.held !== undefined) {
      task.process.held.push(task)
      return false
    }
    this.steps++
    this.isStarting = task.forkedBy !== undefined
    task.run()
    return true
  }

  private advance(): boolean {
    const next = this.timers.at(-1)
    if (next === undefined) return false
    this.now = next.at
    while (this.timers.at(-1)?.at === this.now) this.timers.pop()?.ring()
    return true
  }
}
