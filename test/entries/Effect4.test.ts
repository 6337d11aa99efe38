import { writeFileSync } from "node:fs"
import path from "node:path"
import {
  Arbitrary,
  Cause,
  Clock,
  ConfigProvider,
  Context,
  Duration,
  Effect,
  Exit,
  Fiber,
  Layer,
  Logger,
  Metric,
  Option,
  Random,
  Redacted,
  References,
  Result,
  Schedule,
  Schema,
  Tracer
} from "effect4"
import { TestClock } from "effect4/testing"
import { describe, expect, it } from "vitest"
import * as Entry from "../../src/effect4/index.js"
import * as Root from "../../src/index.js"
import * as Kit from "../../src/testing/index.js"
import { folder, local, report } from "./fixtures.js"

const { Agent, Approvals, Catalog, Delegate, Durable, Models, Providers, Scenario, ScriptedModel, Step } = Entry
const { Subagents, simulate, Tool, Virtual } = Entry

const test = (name, body) => it(name, () => Effect.runPromise(Effect.scoped(Effect.gen(body))))

const toolOf = (run, input = Schema.Struct({})) => Tool.make({ name: "look", description: "Looks.", input, run })

/** A model that calls the tool once, and reports its result. */
const callsOnce = ({ turn, results }) => [turn === 0 ? Step.call("look") : report(results[0])]

const sessionOf = (options, ...layers) =>
  Effect.flatMap(Layer.build(Layer.provide(Subagents.layer(options), Layer.mergeAll(...layers))), (services) =>
    Context.get(services, Subagents).session("desk")
  )

class Region extends Context.Service<Region, string>()("Region") {}

it("has every name of the root and of the test kit", () => {
  const namesOf = (module) =>
    Object.entries(module).flatMap(([name, value]) =>
      value[Symbol.toStringTag] === "Module" ? Object.keys(value).map((member) => [name, member]) : [[name]]
    )
  const names = namesOf({ ...Root, ...Kit })
  expect(names.length).toBeGreaterThan(80)
  expect(names.filter((name) => name.reduce((module, key) => module?.[key], Entry) === undefined)).toEqual([])
})

test("a model reads an error of Effect's without its type id", function* () {
  const Looker = Agent.make({ name: "looker", model: "haiku", tools: [toolOf(() => new Cause.TimeoutError("Late."))] })
  const session = yield* sessionOf({ agents: [Looker] }, ScriptedModel.layer(callsOnce))
  expect((yield* session.run(Looker, "Go.")).outcome).toMatch(/^(TimeoutError: )?Late\.$/)
})

describe("services", () => {
  test("a tool has the Layer's, then its tenant's, then its session's, and never its caller's", function* () {
    const Looker = Agent.make({ name: "looker", model: "haiku", tools: [toolOf(() => Region)] })
    const closed = []
    const sessions = (name) =>
      Effect.as(
        Effect.addFinalizer(() => Effect.sync(() => closed.push(name))),
        name === "house" ? {} : { services: Context.make(Region, "tenant") }
      )
    const layer = Layer.provide(Subagents.layer({ agents: [Looker], sessions }), [
      ScriptedModel.layer(callsOnce),
      Layer.succeed(Region, "layer")
    ])
    const look = (...session) =>
      Effect.flatMap(Subagents.session(...session), ({ run }) =>
        Effect.map(run(Looker, "Go."), ({ outcome }) => outcome)
      )
    const all = Effect.all([look("house"), look("acme"), look("own", { services: Context.make(Region, "session") })])

    expect(yield* all.pipe(Effect.provideService(Region, "caller"), Effect.provide(layer))).toEqual([
      "layer",
      "tenant",
      "session"
    ])
    expect(new Set(closed)).toEqual(new Set(["acme", "house", "own"]))
  })

  test("the ports can be written in Effect 4: a model, a toolset and approvals", function* () {
    const log = []
    class Own {
      readonly keys = [Redacted.make("a-secret-key")]
      readonly scripted = ScriptedModel.make(callsOnce).models
      resolve(name) {
        if (name !== "own") return new Entry.ModelUnavailable({ message: `No ${name} here.` })
        return Effect.map(this.scripted.resolve("haiku"), (model) => ({
          ...model,
          call: (...request) =>
            log.push("call") === 2
              ? new Entry.ModelFailure({ kind: "server", message: "Down.", passing: true })
              : model.call(...request)
        }))
      }
    }
    const look = { ...toolOf(() => Effect.succeed("It is a-secret-key.")), description: "A copy." }
    const open = () =>
      Effect.acquireRelease(
        Effect.sync(() => log.push("open") && [look]),
        () => Effect.sync(() => log.push("close"))
      )
    const Looker = Agent.make({
      name: "looker",
      tools: [{ name: "set", open }],
      approve: ["look"],
      retryDelay: Duration.millis(1)
    })
    const approvals = Layer.succeed(Approvals, ({ tool }) => Effect.sync(() => log.push(`approve ${tool}`) > 0))
    const session = yield* sessionOf({ agents: [Looker] }, Layer.succeed(Models, new Own()), approvals)

    const ended = yield* session.run(Looker, "Go.", { model: "own" })
    expect(ended).toMatchObject({ status: "completed", retries: 1, outcome: expect.not.stringContaining("secret") })
    expect(log).toEqual(["open", "call", "call", "approve look", "call", "close"])
    const refusal = session.run(Looker, "Go.", { model: "other" })
    expect(yield* Effect.catchTag(refusal, "Refused", ({ message }) => Effect.succeed(message))).toContain(
      "No other here"
    )
  })

  test("a provider reads its key through Effect 4's ConfigProvider, or is given it", function* () {
    const { server, models } = yield* Effect.promise(() => local(() => [report("Done.")]))
    const Clerk = Agent.make({ name: "clerk" })
    const providers = Providers.layerWith({
      models: {
        read: { ...models.local, apiKeyEnv: "OWN_KEY" },
        given: { ...models.local, apiKey: Redacted.make("k2") }
      }
    })
    const config = ConfigProvider.layer(ConfigProvider.fromEnv({ env: { OWN_KEY: "k1" } }))
    const session = yield* sessionOf({ agents: [Clerk] }, Layer.provide(providers, config))

    for (const model of ["read", "given"]) yield* session.run(Clerk, "Go.", { model })
    expect(server.requests.map(({ headers }) => headers.authorization)).toEqual(["Bearer k1", "Bearer k2"])
  })

  test("the runtime keeps a TestClock's time", function* () {
    const Sleeper = Agent.fromFunction({
      name: "sleeper",
      run: () => Effect.as(Durable.sleep("day", Duration.days(1)), "Woke.")
    })
    const program = Effect.gen(function* () {
      const handle = yield* (yield* sessionOf({ agents: [Sleeper] }, Layer.empty)).spawn(Sleeper, "Sleep.")
      yield* Effect.repeat(Effect.andThen(Effect.yieldNow, handle.record), { until: ({ phase }) => phase === "sleep" })
      yield* TestClock.adjust("23 hours")
      const before = yield* handle.record
      // A TestClock does not wait for the runtime, which may set its timer only after the clock has moved.
      const advance = Effect.andThen(TestClock.adjust("1 hour"), handle.record)
      yield* Effect.repeat(advance, { until: ({ phase }) => phase !== "sleep" })
      return [before.phase, (yield* handle.await).outcome]
    })
    expect(yield* Effect.provide(Effect.scoped(program), TestClock.layer())).toEqual(["sleep", "Woke."])
  })

  test("spans, logs and metrics go to Effect 4's tracer, logger and registry", function* () {
    const [spans, logs, registry] = [[], [], new Map()]
    const tracer = Tracer.make({ span: (options) => spans[spans.push(new Tracer.NativeSpan(options)) - 1] })
    const logger = Logger.make(({ logLevel, message, fiber }) =>
      logs.push([logLevel, ...message, fiber.getRef(References.CurrentLogAnnotations).agent])
    )
    const Looker = Agent.make({
      name: "looker",
      model: "haiku",
      tools: [toolOf(() => Effect.withSpan(Effect.succeed("Seen."), "own"))]
    })
    const watching = Layer.mergeAll(
      Layer.succeed(Tracer.Tracer, tracer),
      Layer.succeed(References.MinimumLogLevel, "Debug"),
      Layer.succeed(Metric.MetricRegistry, registry),
      Logger.layer([logger])
    )
    const session = yield* sessionOf({ agents: [Looker] }, ScriptedModel.layer(callsOnce), watching)
    yield* session.run(Looker, "Go.").pipe(Effect.withSpan("request"), Effect.withTracer(tracer))

    const named = (name) => spans.find((span) => span.name.startsWith(name))
    expect(Option.getOrThrow(named("own").parent)).toBe(named("execute_tool look"))
    expect(Option.getOrThrow(named("execute_tool").parent)).toBe(named("invoke_agent looker"))
    expect(named("invoke_agent").links[0].span).toBe(named("request"))
    expect(named("invoke_agent").attributes.get("subagents.run.cause")).toBe("Completed")
    expect(spans.every(({ status }) => status._tag === "Ended")).toBe(true)
    expect(logs).toContainEqual(["Debug", "Launched.", "looker"])
    const metrics = yield* Effect.provideService(Metric.snapshot, Metric.MetricRegistry, registry)
    const metric = (name) => metrics.find(({ id }) => id === name)
    expect(metric("subagents.runs.ended")).toMatchObject({ attributes: { cause: "Completed" }, state: { count: 1 } })
    expect(metric("subagents.runs.live").state.count).toBe(0)
    expect(metric("gen_ai.client.token.usage").state.count).toBe(2)
  })

  test("a delivery is retried on Effect 4's schedule", function* () {
    const Echo = Agent.fromFunction({ name: "echo", run: Effect.succeed })
    const program = Effect.gen(function* () {
      const [session, tries] = [yield* Subagents.session("desk"), []]
      yield* session.spawn(Echo, "Hello.")
      const handle = () =>
        Effect.flatMap(Clock.currentTimeMillis, (now) => (tries.push(now) < 3 ? Effect.fail("Down.") : Effect.void))
      yield* Effect.timeoutOption(session.inbox.deliver(handle, Schedule.spaced("1 hour")), "1 day")
      return tries.map((at) => (at - tries[0]) / 3_600_000)
    })
    expect((yield* simulate(program, { agents: [Echo], model: () => [] })).value).toEqual([0, 1, 2])
  })
})

describe("a schema", () => {
  class Order extends Schema.Class<Order>("Order")({
    stars: Schema.Number.annotate({ description: "How good." }).check(Schema.isBetween({ minimum: 1, maximum: 5 })),
    count: Schema.optionalKey(Schema.Int),
    at: Schema.Date
  }) {}
  const Tree = Schema.Struct({ size: Schema.Number, below: Schema.Array(Schema.suspend(() => Tree)) }).annotate({
    identifier: "Tree"
  })

  it("is offered to a model as an object of finite numbers, with its bounds and descriptions", () => {
    expect(toolOf(Effect.succeed, Order).parameters).toEqual({
      type: "object",
      properties: {
        stars: { type: "number", description: "How good.", minimum: 1, maximum: 5 },
        count: { type: "integer" },
        at: { type: "string" }
      },
      required: ["stars", "at"]
    })
    expect(toolOf(Effect.succeed).parameters).toEqual({ type: "object", properties: {} })
    const { parameters } = toolOf(Effect.succeed, Tree)
    expect(parameters).toMatchObject({ type: "object", $defs: { Tree: { properties: { size: { type: "number" } } } } })
    expect(JSON.stringify(parameters)).not.toContain("NaN")
  })

  test("that is a class gives instances, to a function and to its caller, as a result and as a failure", function* () {
    class Declined extends Schema.TaggedError<Declined>()("Declined", { why: Schema.String }) {}
    const Rater = Agent.fromFunction({
      name: "rater",
      input: Order,
      result: Order,
      error: Declined,
      run: (order) =>
        order.stars === 1
          ? new Declined({ why: "Rude." })
          : Durable.step("keep", Effect.succeed(order), { result: Order })
    })
    const session = yield* sessionOf({ agents: [Rater] }, Layer.empty)
    const orders = [5, 1].map((stars) => new Order({ stars, at: new Date(0) }))
    const [kept, declined] = yield* session.forEach(Rater, orders)

    expect(kept.result).toBeInstanceOf(Order)
    expect(kept.result.at).toEqual(new Date(0))
    expect(declined.cause.error).toBeInstanceOf(Declined)
    expect(Result.merge(Rater.input.decode({ stars: "a", at: 1 }))).toMatch(/^stars: Expected number; at: /)
  })

  test("of the library's own reads what the runtime gives", function* () {
    const Looker = Agent.make({ name: "looker", model: "haiku", tools: [toolOf(() => Effect.succeed("Seen."))] })
    const session = yield* sessionOf({ agents: [Looker] }, ScriptedModel.layer(callsOnce))
    const handle = yield* session.spawn(Looker, "Go.")
    const [record, events] = [yield* handle.await, yield* handle.history]

    expect(Schema.decodeUnknownSync(Entry.RunRecord)(record)).toEqual(record)
    expect(Schema.decodeUnknownSync(Schema.Array(Entry.Event))(events)).toEqual(events)
    expect(Schema.is(Entry.Ending)({ id: "1", record })).toBe(true)
    expect(Schema.is(Entry.Cause.Cause)({ _tag: "Finished" })).toBe(false)
  })
})

test("a catalog's agents run, and its errors are Effect 4's", function* () {
  const workspace = folder()
  const load = (text) =>
    Effect.andThen(
      Effect.sync(() => writeFileSync(path.join(workspace, "subagents.yml"), text)),
      Catalog.load({ workspace })
    )
  const { agents } = yield* load("missions: { shout: { command: tr a-z A-Z } }")
  const session = yield* sessionOf({ agents, workspace }, Layer.empty)
  expect((yield* session.run(agents[0], "hello")).outcome).toBe("HELLO")

  const error = yield* Effect.flip(load("missions: { shout: { comand: x } }"))
  expect(error).toBeInstanceOf(Entry.CatalogError)
  expect(
    yield* Effect.flip(
      Effect.gen(function* () {
        return yield* error
      })
    )
  ).toBe(error)
})

test("a defect in a tool crashes its run, and so does a promise in an Effect's place", function* () {
  const tools = [toolOf(() => Effect.die(new Error("A bug."))), toolOf(async () => "Seen.")]
  const agents = tools.map((tool, at) => Agent.make({ name: `a${at}`, model: "haiku", tools: [tool], retryDelay: 1 }))
  const session = yield* sessionOf(
    { agents },
    ScriptedModel.layer(() => [Step.call("look")]),
    Logger.layer([])
  )
  const causes = yield* Effect.forEach(agents, (agent) => Effect.map(session.run(agent, "Go."), ({ cause }) => cause))
  expect(causes).toMatchObject([
    { _tag: "Crashed", message: expect.stringContaining("A bug.") },
    { _tag: "Crashed", message: expect.stringContaining("is a promise. It must be an Effect of Effect 4") }
  ])
})

describe("a simulation", () => {
  const look = toolOf(() =>
    Effect.gen(function* () {
      const order = []
      const race = (name) =>
        Effect.andThen(
          Effect.yieldNow,
          Effect.sync(() => order.push(name))
        )
      yield* Effect.forEach(["a", "b", "c"], race, { concurrency: "unbounded" })
      yield* Effect.sleep(yield* Random.nextIntBetween(1, 60_000))
      yield* Effect.logInfo("Looked.")
      return order.join("")
    })
  )
  const Looker = Agent.make({ name: "looker", model: "haiku", tools: [look] })
  const program = Effect.flatMap(Subagents.session("desk"), (session) =>
    session.forEach(Looker, ["a", "b"], { key: "all" })
  )
  const play = (scenario) => simulate(program, { agents: [Looker], model: callsOnce, scenario })

  test("seeds Effect 4's fibers, time and chance, under generated faults", function* () {
    const scenarios = yield* Arbitrary.sampleEffect(Scenario.arbitrary({ size: 4 }), { count: 40, seed: 1 })
    const outcomes = new Set()
    for (const scenario of scenarios) {
      const [trace, again] = [yield* play(scenario), yield* play(scenario)]
      expect(trace.violations).toEqual([])
      expect(again.timeline).toBe(trace.timeline)
      outcomes.add(trace.runs[0]?.outcome)
    }
    expect([...outcomes].filter((outcome) => /^[abc]{3}$/.test(outcome)).length).toBeGreaterThan(2)
    expect(new Set(scenarios.flatMap(({ faults }) => faults.map(({ _tag }) => _tag))).size).toBeGreaterThan(12)
    expect((yield* play(Scenario.calm)).logs).toEqual(["INFO Looked.", "INFO Looked."])
  })

  test("shrinks to the fault that matters", function* () {
    const neverCrashes = (scenario) =>
      Effect.map(play(scenario), ({ faults }) => faults.every(({ _tag }) => _tag !== "Crash"))
    const found = yield* Arbitrary.checkEffect(Scenario.arbitrary({ size: 4 }), neverCrashes, { seed: 1 })
    expect(found.shrunkInput.faults).toMatchObject([{ _tag: "Crash" }])
  })

  test("finds a fiber of Effect 4 that outlives its host, and gives Effect 4's exit", function* () {
    const Leaker = Agent.fromFunction({
      name: "leaker",
      run: () => Effect.as(Effect.forkDetach(Effect.never), "Left.")
    })
    const leak = Effect.flatMap(Subagents.session(), (session) => session.run(Leaker, "Go."))
    const trace = yield* simulate(leak, { agents: [Leaker], model: () => [] })
    expect(trace.violations).toMatchObject([{ invariant: expect.stringContaining("orphans") }])
    expect(Exit.isSuccess(trace.exit)).toBe(true)

    const { exit } = yield* simulate(Effect.never, { agents: [], model: () => [] })
    expect(Cause.squash(exit.cause)).toBeInstanceOf(Entry.Halted)
  })

  test("of any Effect takes no real time", function* () {
    const Lead = Agent.fromFunction({
      name: "lead",
      run: () => Effect.flatMap(Delegate, ({ run }) => run(Looker, "Go."))
    })
    const year = Effect.gen(function* () {
      const waited = yield* Effect.forkChild(Effect.timed(Effect.sleep("365 days")))
      const session = yield* sessionOf({ agents: [Lead, Looker] }, ScriptedModel.layer(callsOnce), Logger.layer([]))
      return [(yield* session.run(Lead, "Go.")).status, Duration.toDays((yield* Fiber.join(waited))[0])]
    })
    expect(yield* Virtual.run(Effect.scoped(year))).toEqual(["completed", 365])
  })
})
