// @effect-diagnostics experimentalApiUsage:off
import * as Clock3 from "effect/Clock"
import * as Context3 from "effect/Context"
import * as DefaultServices3 from "effect/DefaultServices"
import * as Duration3 from "effect/Duration"
import * as Effect3 from "effect/Effect"
import * as FiberRef3 from "effect/FiberRef"
import * as FiberRefs3 from "effect/FiberRefs"
import type * as Runtime3 from "effect/Runtime"
import * as Task from "../seam/Task.js"
import { Process } from "../testing/internal/World.js"
import { Clock, Context, Duration, Effect, Random, Scheduler, Supervisor } from "./Effect4.js"
import * as Tasks from "./Tasks.js"

// Within a simulation the bridges run the other way: Effect 4's fibers run in the simulated process, on its time.

const MOST_OPS = 2048

const clockOver = (runtime: Runtime3.Runtime<never>): Clock.Clock => {
  const services = FiberRefs3.getOrDefault(runtime.fiberRefs, DefaultServices3.currentServices)
  const clock = Context3.get(services, Clock3.Clock)
  const millis = (): number => clock.unsafeCurrentTimeMillis()
  const nanos = (): bigint => clock.unsafeCurrentTimeNanos()
  return {
    currentTimeMillisUnsafe: millis,
    currentTimeMillis: Effect.sync(millis),
    currentTimeNanosUnsafe: nanos,
    currentTimeNanos: Effect.sync(nanos),
    monotonicTimeNanosUnsafe: nanos,
    monotonicTimeNanos: Effect.sync(nanos),
    sleep: (duration) =>
      Effect.orDie(Tasks.toEffect(Task.fromEffect(clock.sleep(Duration3.millis(Duration.toMillis(duration))), runtime)))
  }
}

const schedulerOf = (process: Process): Scheduler.Scheduler => {
  const dispatcher: Scheduler.SchedulerDispatcher = {
    scheduleTask: (task, priority) => process.scheduleTask(task, priority),
    flush: () => {}
  }
  return {
    executionMode: "async",
    shouldYield: (fiber) => fiber.currentOpCount > MOST_OPS,
    makeDispatcher: () => dispatcher
  }
}

/** The services of Effect 4 for code that this runtime calls, if it is a simulated one. */
export const servicesOf = (runtime: Runtime3.Runtime<never>): Context.Context<never> | undefined => {
  const process = FiberRefs3.getOrDefault(runtime.fiberRefs, FiberRef3.currentScheduler)
  if (!(process instanceof Process)) return undefined
  const { random } = process.world
  return Context.make(Clock.Clock, clockOver(runtime)).pipe(
    Context.add(Scheduler.Scheduler, schedulerOf(process)),
    Context.add(Random.Random, {
      nextIntUnsafe: () => Effect3.runSync(random.nextInt),
      nextDoubleUnsafe: () => Effect3.runSync(random.next)
    }),
    Context.add(Supervisor.Supervisor, {
      onStart: () => process.foreignFibers++,
      onEnd: () => process.foreignFibers--,
      onBlock: () => {},
      onUnblock: () => {}
    })
  )
}
