import * as Path from "node:path"
import { pathToFileURL } from "node:url"
import * as Cause from "effect/Cause"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import * as FiberMap from "effect/FiberMap"
import { Slots } from "../../actor/Slots.js"
import type * as Agent from "../../agent/Agent.js"
import * as Environment from "../../agent/Environment.js"
import * as Thrown from "../../run/Thrown.js"
import type { Runtime, WorkerContext, WorkerKind } from "../../runtime/Runtime.js"
import { Delegate } from "../../runtime/start/Launcher.js"
import * as Lineup from "../../runtime/start/Lineup.js"
import { environment } from "../../runtime/worker/Shell.js"
import * as Memo from "../../tools/Memo.js"
import { ToolError } from "../../tools/Tool.js"
import { Durable } from "../Durable.js"
import * as FunctionWorker from "../FunctionWorker.js"
import * as SingleStep from "../SingleStep.js"
import { Answers } from "./Answers.js"
import type { Connection } from "./Connection.js"
import type { Down, Up } from "./Protocol.js"

/** A script that waits holds no slot, so nothing else would bound their processes. */
const MAX_PROCESSES = 100
/** How long a script that is being stopped has, to finish its steps and its `finally` blocks. */
const GRACE = "2 seconds"

/** One pool for each depth, so that parents can never take all the room from their children. */
const poolsOf = Memo.weak((_runtime: Runtime) => new Map<number, Slots>())

const takeRoom = Effect.fnUntraced(function* ({ asParent: { runtime, depth }, slots }: WorkerContext) {
  const pools = poolsOf(runtime)
  const pool = pools.get(depth) ?? new Slots(MAX_PROCESSES)
  pools.set(depth, pool)
  const granted = yield* Deferred.make<void>()
  yield* Effect.acquireRelease(
    Effect.sync(() => pool.request(false, () => Deferred.unsafeDone(granted, Effect.void))),
    (release) => Effect.sync(release)
  )
  if (yield* Deferred.isDone(granted)) return
  yield* slots.whileWaiting("slot", Deferred.await(granted))
  yield* slots.acquire
})

const replyOf = (id: number, exit: Exit.Exit<unknown, unknown>): Down => {
  if (Exit.isSuccess(exit)) return { _tag: "Resolved", id, value: exit.value }
  if (Cause.isInterruptedOnly(exit.cause)) return { _tag: "Rejected", id }
  const error = Cause.originalError(Cause.squash(exit.cause))
  const name = error instanceof Error ? error.name : "Error"
  return { _tag: "Rejected", id, error: Object.assign({ name, message: Thrown.message(error) }, error) }
}

type Last = Extract<Up, { _tag: "Returned" | "Threw" }>

/** Answers the script's calls until it has ended. Those that it leaves under way end with it. */
const serve = Effect.fnUntraced(function* (connection: Connection, { asParent }: WorkerContext) {
  const answers = new Answers(connection, asParent.delegates, yield* Delegate, yield* Durable)
  const calls = yield* FiberMap.make<number>()
  while (true) {
    const message = yield* Effect.orDie(connection.messages.take)
    if (message._tag === "Returned" || message._tag === "Threw") return message satisfies Last
    const { id } = message
    if (message._tag === "Worked") answers.worked(id, message.worked)
    else if (message._tag === "Cancel") yield* Effect.fork(FiberMap.remove(calls, id))
    else {
      const answer = Effect.exit(Effect.suspend(() => answers.call(id, message.method, message.args)))
      const fiber = yield* FiberMap.run(calls, id, answer)
      fiber.addObserver((exit) => connection.send(replyOf(id, Exit.flatten(exit))))
    }
  }
}, Effect.scoped)

const perform = Effect.fnUntraced(function* (run: WorkerContext, path: string, cwd: string, task: unknown) {
  const { agent, journal, asParent } = run
  const url = pathToFileURL(Path.resolve(asParent.runtime.config.workspace, path)).href
  let printed = (): string => ""
  const last = yield* Effect.gen(function* () {
    const env = { ...Environment.fill(agent.env), ...environment(journal.state) }
    const { open } = yield* Effect.promise(() => import("./Connection.js"))
    const connection = yield* open({ cwd, env })
    printed = () => run.redact(connection.printed())
    connection.send({ _tag: "Start", url, task })
    const served = yield* Effect.forkScoped(serve(connection, run))
    const stop = Effect.suspend(() => {
      connection.send({ _tag: "Stop" })
      return Effect.timeoutOption(Effect.interruptible(Fiber.await(served)), GRACE)
    })
    return yield* Effect.onInterrupt(Fiber.join(served), () => stop)
  }).pipe(
    Effect.scoped,
    Effect.catchAll(({ message }) => SingleStep.crash(message)),
    Effect.ensuring(Effect.sync(() => printed() && journal.record({ _tag: "Streamed", text: printed() })))
  )
  if (last._tag === "Returned") return last.value === undefined ? undefined : Lineup.redactJson(asParent, last.value)
  return yield* Effect.fail(new ToolError({ message: run.redact(`${path} ${last.message}`) }))
})

/** A module's default export, in a process of its own: what it does to that, such as exit or spin, ends only its run. */
export const kind = ({ path }: { readonly path: string }, agent: Agent.Any): WorkerKind => ({
  ...SingleStep.kind(agent, (run, attempt) => {
    const script = (task: unknown): ReturnType<typeof perform> =>
      perform(run, path, attempt.resources.caller.workspace.root, task)
    return Effect.scoped(Effect.zipRight(takeRoom(run), FunctionWorker.work(script, run, attempt)))
  }),
  takesSignals: true,
  commandKey: "script",
  file: path
})
