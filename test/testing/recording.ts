import { Effect, Layer } from "effect"
import { Agent, Subagents } from "../../src/index.js"
import { kindOf } from "../../src/run/Cause.js"
import { Fixture, replay, ScriptedModel, Virtual } from "../../src/testing/index.js"
import { echo } from "../support/runtime.js"

/** A catalog: the options of the agents "work" and "boss", other agents, and what else the Layer takes. */
export const catalog = ({ work = {}, boss = {}, others = [], ...rest }: Record<string, never> | object = {}) => ({
  ...rest,
  agents: [
    Agent.make({ name: "work", model: "anthropic/worker", tools: [echo], ...work }),
    Agent.make({ name: "boss", model: "anthropic/boss", role: "coordinator", delegates: ["work"], ...boss }),
    ...others
  ]
})

/** A script that gives each request of a run the next of these replies. */
export const inTurn =
  (...replies) =>
  (request, requests) =>
    replies[Math.min(replies.length, requests.filter(({ run }) => run === request.run).length) - 1]

/** Runs a session on the real runtime, and gives its fixture. Time is virtual, unless the agents need files or processes. */
export const record = (
  { worker, coordinator, layers = [], isReal = false, price, ...setup },
  body = (session) => session.run("work", "Do it")
): Promise<Fixture.Fixture> => {
  const script = (request, requests) => (request.model === "boss" ? coordinator : worker)(request, requests)
  const recorded = Effect.gen(function* () {
    const session = yield* Subagents.session("desk")
    const done = body(session)
    yield* Effect.isEffect(done) ? done : Effect.gen(() => done)
    return yield* Fixture.record("desk")
  }).pipe(
    Effect.scoped,
    Effect.provide(Layer.provide(Subagents.layer(catalog(setup)), [ScriptedModel.layer(script, { price }), ...layers]))
  )
  return Effect.runPromise(isReal ? recorded : Virtual.run(recorded))
}

/** Replays a fixture under a catalog. No guarantee may break. */
export const play = async (fixture: Fixture.Fixture, setup = {}) => {
  const trace = await Effect.runPromise(replay(fixture, catalog(setup)))
  const broken = trace.violations.filter(({ invariant }) => invariant !== "same-requests")
  if (broken.length > 0) throw new Error(broken.join("\n"))
  return trace
}

/** For each run: how it would end, or else the turn at which it differs, or else `null`. */
export const whatIf = async (fixture: Fixture.Fixture, setup = {}) =>
  (await play(fixture, setup)).replayed.map(({ now, divergesAt }) => (now === null ? divergesAt : kindOf(now)))
