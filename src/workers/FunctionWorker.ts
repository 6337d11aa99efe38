import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Predicate from "effect/Predicate"
import * as Briefing from "../admission/Briefing.js"
import type * as Agent from "../agent/Agent.js"
import type { Conclusion } from "../agent/Loop.js"
import * as Json from "../run/Json.js"
import type { Attempt, WorkerContext, WorkerKind } from "../runtime/Runtime.js"
import * as Launcher from "../runtime/start/Launcher.js"
import * as Lineup from "../runtime/start/Lineup.js"
import * as Render from "../tools/Render.js"
import * as Tool from "../tools/Tool.js"
import type { Durable } from "./Durable.js"
import { Orchestrator } from "./Orchestrator.js"
import * as SingleStep from "./SingleStep.js"
import * as StepValues from "./StepValues.js"

type Worker = Extract<Agent.Worker<never>, { _tag: "Function" }>

/** A value may be an iterable that never ends. */
const MAX_RESULT = 100_000_000

/** A failure that fits the agent's `error` ends the run. Any other is supervised as a crash. */
const failed = ({ agent, asParent }: WorkerContext, error: unknown): Effect.Effect<Conclusion> => {
  const typed = StepValues.typedFailure(agent.error, error)
  if (Either.isLeft(typed)) return SingleStep.crash(Tool.explain(error))
  const message = Lineup.redact(asParent, StepValues.explain(error))
  return Effect.succeed({ _tag: "Failed", message, error: Lineup.redactJson(asParent, typed.right) })
}

/** Runs a function as the work of a run. */
export const work: (
  perform: (input: unknown) => Effect.Effect<unknown, unknown, Launcher.Delegate | Durable>,
  run: WorkerContext,
  attempt: Attempt
) => Effect.Effect<Conclusion> = Effect.fnUntraced(function* (perform, run, attempt) {
  const { agent, journal, slots } = run
  const { children } = run.asParent
  const input = Briefing.inputOf(agent, journal.state.task)
  if (Either.isLeft(input)) return yield* SingleStep.crash(input.left)
  yield* SingleStep.start(run, "function", `Running ${agent.name}`)
  const orchestrator = new Orchestrator(run, attempt.self)
  const launcher = Launcher.make({
    use: (f) => f(run.asParent),
    collect: (endings) => children.collect(endings),
    waiting: (wait) => orchestrator.waiting("children", wait),
    onDirect: () => orchestrator.keepInMemory()
  })
  const ended = yield* orchestrator.provide(Effect.suspend(() => perform(input.right))).pipe(
    Effect.tapDefect((cause) =>
      Effect.logError(run.redact(`The function of ${journal.state.id} has a defect. ${Cause.pretty(cause)}`))
    ),
    Effect.provideService(Launcher.Delegate, launcher),
    Effect.either
  )
  if (Either.isLeft(ended)) return yield* failed(run, ended.left)
  const value = ended.right
  const isAlone = (): boolean => children.live.size === 0
  if (!isAlone()) yield* slots.whileWaiting("children", children.until(isAlone))

  const encoded = agent.result === undefined ? Either.right(value) : agent.result.encode(value)
  if (Either.isLeft(encoded)) {
    return yield* SingleStep.crash(`the function's value does not fit \`result\`: ${encoded.left}`)
  }
  const json = Render.json(encoded.right, MAX_RESULT)
  if (json.length > MAX_RESULT) return yield* SingleStep.crash(`the function's value is over ${MAX_RESULT} characters.`)
  const result: unknown = JSON.parse(json)
  if (Json.isTooDeep(result)) return yield* SingleStep.crash(`the function's value is ${Json.TOO_DEEP}.`)
  const outcome = Predicate.isString(encoded.right) ? encoded.right : json
  const isEmpty = outcome.trim() === "" || json === "null"
  return SingleStep.reported(isEmpty ? "The function returned nothing." : outcome, result)
})

/** An Effect function. It launches children through `Delegate`, and its run waits for any that it leaves live. */
export const kind = (worker: Worker, agent: Agent.Any): WorkerKind => ({
  ...SingleStep.kind(agent, (run, attempt) => work((input) => worker.run(input), run, attempt)),
  takesSignals: true
})
