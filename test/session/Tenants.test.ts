import { describe, expect, it } from "@effect/vitest"
import { Config, ConfigProvider, Context, Duration, Effect, FastCheck, Fiber, Layer, Redacted, Schema } from "effect"
import { Agent, Durable, Models, Providers, Subagents, Tool } from "../../src/index.js"
import * as Sqlite from "../../src/sqlite.js"
import { ModelServer, Scenario, ScriptedModel, Step, simulate, Virtual } from "../../src/testing/index.js"
import { hosts, memory } from "../support/hosts.js"
import { folder, launch, report, virtual } from "../support/runtime.js"

class Tenant extends Context.Tag("Tenant")<Tenant, string>() {}

const whose = Tool.make({ name: "whose", description: "Says whose.", input: Schema.Struct({}), run: () => Tenant })
const Plain = Agent.make({ name: "plain", model: "anthropic/worker" })
const saying = (text: string) => Context.make(Models, ScriptedModel.make(() => [Step.say(text)]).models)
const spending = (tokens: number) => [Step.spend({ input: tokens, output: 0 }), Step.say("done")]

it.live("a session's models serve a launch, a resume, a message and a recovery, as they are then", () =>
  Virtual.run(
    Effect.gen(function* () {
      let services = Context.make(Models, ScriptedModel.make(() => [Step.hang]).models)
      const sessions = (name: string) => Effect.sync(() => (name === "desk" ? { services } : {}))
      const life = hosts(yield* memory, [Plain], () => [Step.say("house")])
      const { id } = yield* life(
        function* (session) {
          return yield* session.spawn(Plain, "go")
        },
        { sessions }
      )
      yield* life(
        function* (session) {
          const subagents = yield* Subagents
          services = saying("second key")
          yield* subagents.recover
          expect((yield* (yield* subagents.get(id)).await).outcome).toBe("second key")
          services = saying("third key")
          expect((yield* (yield* subagents.resume(id, "again")).await).outcome).toContain("third key")
          services = saying("fourth key")
          expect((yield* session.run(Plain, "go")).outcome).toBe("fourth key")
          expect((yield* (yield* subagents.session("other")).run(Plain, "go")).outcome).toBe("house")
        },
        { sessions }
      )
    })
  )
)

it.live(
  "services reach a session's whole tree, under those of the caller, and unnamed sessions are asked for too",
  () => {
    const sessions = (name: string) => Effect.succeed({ services: Context.make(Tenant, `tenant ${name}`) })
    const worker = ({ turn, results }) => [turn === 0 ? Step.call("whose") : report(results[0])]
    const coordinator = ({ turn, results }) => [turn === 0 ? launch("go") : Step.say(results[0])]
    return virtual({ sessions, work: { tools: [whose] }, worker, coordinator }, function* ({ session }) {
      expect((yield* session.run("boss", "go")).outcome).toContain(`tenant ${session.id}`)
      const own = yield* Subagents.session("a", { services: Context.make(Tenant, "the caller's") })
      expect((yield* own.run("work", "go")).outcome).toBe("the caller's")
    })
  }
)

it.live("what it opens lasts as long as a run needs it, and the runs of one opening share an answer", () => {
  const log: Array<string> = []
  const sessions = () =>
    Effect.acquireRelease(
      Effect.sync(() => log.push("open") && {}),
      () => Effect.sync(() => log.push("close"))
    )
  return virtual({ sessions, worker: [[Step.pause("30 seconds"), report("done")]] }, function* ({ session }) {
    const runs = yield* Effect.all([session.spawn("work", "a"), session.spawn("work", "b")], { concurrency: 2 })
    yield* Effect.sleep("20 seconds")
    expect(log).toEqual(["open"])
    yield* Effect.forEach(runs, (run) => run.await)
    yield* Effect.sleep(1)
    expect(log).toEqual(["open", "close"])
    yield* (yield* Subagents.session("named")).spawn("work", "c")
  }).pipe(Effect.map(() => expect(log).toEqual(["open", "close", "open", "close"])))
})

it.live("it has the Layer's configuration, and never its caller's", () => {
  const seen: Array<string> = []
  const sessions = () => Effect.map(Config.string("WHOSE"), (whose) => seen.push(whose) && {})
  const as = (whose: string) => Effect.withConfigProvider(ConfigProvider.fromJson({ WHOSE: whose }))
  return virtual({ sessions }, function* ({ session }) {
    yield* as("a request's")(session.run("work", "go"))
    expect(seen).toEqual(["the Layer's"])
  }).pipe(as("the Layer's"))
})

it.scopedLive("a tenant with a key of its own spends the environment's only on a model that it defines so", () =>
  Effect.gen(function* () {
    const server = yield* ModelServer.serve(({ task, results }) =>
      task === "delegate" && results.length === 0
        ? [launch("go", { agent: "other" })]
        : [Step.say(results[0] ?? "done")]
    )
    const own = { "anthropic/claude-haiku-4-5": { apiKey: Redacted.make("key-of-the-tenant") } }
    const models = { own, both: { ...own, "anthropic/claude-opus-5-5": {} }, none: { short: { id: "haiku" } } }
    const sessions = (name: string) =>
      Effect.map(Layer.build(Providers.layerWith({ models: models[name] })), (services) => ({ services }))
    const agents = [
      Agent.make({ name: "main", model: "haiku", delegates: ["other"] }),
      Agent.make({ name: "other", model: "opus" }),
      Agent.make({ name: "falling", model: "haiku", fallback: ["opus"] })
    ]
    const run = (name: string, agent: string, task = "go") =>
      Effect.flatMap(Subagents.session(name), (session) => session.run(agent, task))
    const keys = () => [...new Set(server.requests.map(({ headers }) => headers["x-api-key"]))]
    yield* Effect.gen(function* () {
      const refusal = { reason: "model", message: expect.stringContaining("do not include anthropic/claude-opus-5-5") }
      for (const agent of ["other", "falling"]) expect(yield* Effect.flip(run("own", agent))).toMatchObject(refusal)
      expect((yield* run("own", "main", "delegate")).outcome).toEqual(refusal.message)
      expect(keys()).toEqual(["key-of-the-tenant"])
      for (const name of ["both", "none"]) expect((yield* run(name, "other")).status).toBe("completed")
      expect(keys()).toEqual(["key-of-the-tenant", server.env.ANTHROPIC_API_KEY])
    }).pipe(
      Effect.provide(Subagents.layer({ agents, sessions })),
      Effect.withConfigProvider(ConfigProvider.fromMap(new Map(Object.entries(server.env))))
    )
  })
)

describe("agents", () => {
  const custom = (name: string) =>
    Agent.make({ name: "custom", model: "anthropic/worker", instructions: `For ${name}.` })
  const sessions = (name: string) => Effect.sync(() => ({ agents: name === "bare" ? [] : [custom(name)] }))
  const worker = ({ system }) => [report(/For \w+\./.exec(system)?.[0] ?? "plain")]

  it.live("are each session's own, and are offered to its chat and to the Layer's agents", () =>
    virtual(
      { sessions, worker, boss: { delegates: ["custom"] }, coordinator: [[launch("go", { agent: "custom" })]] },
      function* ({ coordinator }) {
        const [a, b, bare] = yield* Effect.forEach(["a", "b", "bare"], (name) => Subagents.session(name))
        expect([(yield* a.run("custom", "go")).outcome, (yield* b.run("custom", "go")).outcome]).toEqual([
          "For a.",
          "For b."
        ])
        expect((yield* a.tools)[0].description).toContain("- custom")
        expect((yield* bare.tools)[0].description).not.toContain("- custom")
        yield* b.run("boss", "go")
        expect(coordinator[1].last).toContain("For b.")
        expect(yield* Effect.flip(bare.run("custom", "go"))).toMatchObject({ reason: "unknown-agent" })
        expect((yield* Effect.flip(bare.run("boss", "go"))).message).toContain('"boss" delegates to "custom"')
        expect((yield* Effect.flip(a.run(custom("a"), "go"))).message).toContain("Launch it by its name")
      }
    )
  )

  it.live("are found again after a restart, and may take the place of the Layer's", () =>
    Virtual.run(
      Effect.gen(function* () {
        const Waits = Agent.fromFunction({
          name: "plain",
          idempotent: true,
          run: () => Durable.signal("go", Schema.String)
        })
        const own = { sessions: () => Effect.succeed({ agents: [Waits] }) }
        const life = hosts(yield* memory, [Plain])
        const { id } = yield* life(function* (session) {
          return yield* session.spawn(Waits, "go")
        }, own)
        yield* life(function* (session) {
          const run = yield* session.get(id)
          yield* run.signal("go", "signalled")
          yield* (yield* Subagents).recover
          expect((yield* run.await).outcome).toBe("signalled")
        }, own)
      })
    )
  )
})

it.live("limits are the session's own, over the Layer's, and a change reaches the runs that queue", () => {
  let maxParallel = 1
  const sessions = (name: string) => Effect.sync(() => (name === "small" ? { limits: { maxParallel } } : {}))
  const setup = { sessions, limits: { maxTokens: 150 }, worker: [[Step.pause("30 seconds"), ...spending(100)]] }
  return virtual(setup, function* ({ session }) {
    const statuses = (of) => Effect.map(Effect.delay(of.runs, 100), (runs) => runs.map(({ status }) => status))
    const small = yield* Subagents.session("small")
    for (const each of [session, small]) yield* each.spawnEach("work", "go", [1, 2])
    expect([yield* statuses(session), yield* statuses(small)]).toEqual([
      ["running", "running"],
      ["running", "queued"]
    ])
    maxParallel = 2
    yield* (yield* Subagents.session("small")).spawn("work", "go")
    expect(yield* statuses(small)).toEqual(["running", "running", "queued"])
    yield* small.idle
    expect(yield* Effect.flip(small.run("work", "go"))).toMatchObject({ reason: "max_tokens" })
  })
})

describe("a budget", () => {
  const sessions = (name: string) => Effect.succeed({ budget: { key: name.split("/")[0], maxTokens: 250 } })

  it.live("is one cap for the sessions that give its key, which no resume or clean-up refills", () =>
    virtual({ sessions, worker: () => spending(100) }, function* ({ worker }) {
      const subagents = yield* Subagents
      const run = (name: string) => Effect.flatMap(subagents.session(name), (session) => session.run("work", "go"))
      const [{ id }] = yield* Effect.forEach(["acme/1", "acme/2", "acme/3"], run)
      expect(yield* Effect.flip(run("acme/4"))).toMatchObject({
        reason: "max_tokens",
        message: 'Cannot start "work": in the budget "acme", max_tokens is 250, and 300 are used.'
      })
      expect((yield* (yield* subagents.resume(id, "more")).await).cause).toMatchObject({ _tag: "LimitReached" })
      yield* subagents.cleanup
      expect((yield* Effect.delay(subagents.cleanup, "8 days")).erased).toBe(3)
      expect((yield* Effect.flip(run("acme/1"))).reason).toBe("max_tokens")
      expect([(yield* run("globex/1")).status, worker.length]).toEqual(["completed", 4])
      expect(yield* subagents.spent("acme")).toEqual({ tokens: 300, costUsd: 0 })
    })
  )

  it.live("stops a run when another process has spent it", () =>
    Effect.gen(function* () {
      let isSpent = false
      const script = ({ task }) => (task === "slow" ? [Step.until(() => isSpent), Step.call("nothing")] : spending(300))
      const life = hosts(Sqlite.layer({ path: `${folder()}/store.db` }), [Plain], script)
      const options = { sessions: () => sessions("acme") }
      yield* life(function* (session) {
        const slow = yield* session.spawn(Plain, "slow")
        yield* Effect.repeat(Effect.delay(slow.record, 5), { until: ({ modelCalls }) => modelCalls === 1 })
        yield* life(function* () {
          yield* (yield* Subagents.session("other")).run(Plain, "go")
        }, options)
        isSpent = true
        expect(yield* slow.await).toMatchObject({ modelCalls: 1, cause: { _tag: "LimitReached", limit: "tokens" } })
      }, options)
    })
  )

  it.live("of money refuses a model whose price is unknown", () =>
    virtual(
      { sessions: () => Effect.succeed({ budget: { key: "acme", maxCostUsd: 1 } }) },
      function* ({ session, worker }) {
        expect([(yield* Effect.flip(session.run("work", "go"))).reason, worker]).toEqual(["max_cost_usd", []])
      }
    )
  )

  it.live("holds under generated faults, with the tenant's own models and agents", () =>
    Effect.gen(function* () {
      const Own = Agent.make({ name: "own", model: "anthropic/worker" })
      const script = ({ turn }) => [
        Step.spend({ input: 60, output: 0 }),
        turn < 2 ? Step.call("whose") : Step.say("done")
      ]
      const program = Effect.forEach(
        ["acme/1", "acme/2", "globex/1"],
        (name) => Effect.flatMap(Subagents.session(name), (s) => Effect.either(s.run("own", "go", { key: "one" }))),
        { concurrency: 3 }
      )
      let stopped = 0
      for (const scenario of FastCheck.sample(Scenario.arbitrary(), { seed: 1, numRuns: 30 })) {
        const services = Context.make(Models, ScriptedModel.make(script).models)
        const trace = yield* simulate(program, {
          agents: [],
          model: script,
          scenario,
          sessions: (name) =>
            Effect.map(sessions(name), (own) => ({ ...own, agents: [Own], ...(name === "acme/2" && { services }) }))
        })
        expect(trace.violations, Scenario.show(scenario)).toEqual([])
        stopped += trace.runs.filter(({ cause }) => cause?._tag === "LimitReached").length
      }
      expect(stopped).toBeGreaterThan(10)
    })
  )
})

describe("a lookup that fails", () => {
  it.live.each([
    ["an error", () => Effect.fail(new Error("no such tenant")), "no such tenant"],
    ["a throw", () => JSON.parse("{"), "JSON"],
    ["silence", () => Effect.never, "no answer in 30 seconds"],
    ["a mistyped cap", () => Effect.succeed({ budget: { key: "a", maxCost: 1 } }), '`budget` has "maxCost"'],
    ["no key", () => Effect.succeed({ budget: { maxTokens: 1 } }), "`key` of `budget`"],
    ["a limit that cannot work", () => Effect.succeed({ limits: { maxParallel: 0 } }), "maxParallel"],
    ["a Layer for a Context", () => Effect.succeed({ services: Layer.empty }), "a Context"]
  ])("with %s refuses the launch", ([, sessions, words]) =>
    virtual({ sessions }, function* ({ session, worker }) {
      const refused = yield* Effect.flip(session.run("work", "go"))
      expect(refused).toMatchObject({ reason: "session", message: expect.stringContaining(words) })
      expect([worker, yield* session.runs]).toEqual([[], []])
    })
  )

  it.live("leaves that session's runs for a later recovery, and the others go on", () =>
    Virtual.run(
      Effect.gen(function* () {
        const life = hosts(yield* memory, [Plain], () => [Step.pause("10 seconds"), Step.say("done")])
        yield* life(function* () {
          for (const name of ["down", "up"]) yield* (yield* Subagents.session(name)).spawn(Plain, "go")
        })
        let isDown = true
        const sessions = (name: string) => (isDown && name === "down" ? Effect.fail("timed out") : Effect.succeed({}))
        yield* life(
          function* () {
            const subagents = yield* Subagents
            expect(yield* subagents.recover).toMatchObject({
              runs: [{ session: "up" }],
              refused: [{ reason: "session" }]
            })
            isDown = false
            expect(yield* subagents.recover).toMatchObject({ runs: [{ session: "down" }], refused: [] })
          },
          { sessions }
        )
      })
    )
  )

  it.live("by silence holds a recovery up once, and not once for each session", () =>
    Virtual.run(
      Effect.gen(function* () {
        const life = hosts(yield* memory, [Plain], () => [Step.hang])
        yield* life(function* () {
          for (const name of "abcdefgh") yield* (yield* Subagents.session(name)).spawn(Plain, "go")
        })
        yield* life(
          function* () {
            const [took, { refused }] = yield* Effect.timed((yield* Subagents).recover)
            expect([Duration.toSeconds(took), refused.length]).toEqual([30, 8])
          },
          { sessions: () => Effect.never }
        )
      })
    )
  )

  it.live("can be interrupted, and closes what it had opened", () => {
    let isClosed = false
    const sessions = () =>
      Effect.zipRight(
        Effect.addFinalizer(() => Effect.sync(() => (isClosed = true))),
        Effect.never
      )
    return virtual({ sessions }, function* ({ session }) {
      yield* Fiber.interrupt(yield* Effect.zipLeft(Effect.fork(session.run("work", "go")), Effect.sleep(10)))
      expect(isClosed).toBe(true)
    })
  })
})

describe("a cool-down", () => {
  const limited = Step.httpError(429, { message: "Slow down" }, { "retry-after": "30" })
  /** Has the session "first" rate-limited, and says which of the others must then wait. */
  const heldUp = Effect.fnUntraced(function* (names: ReadonlyArray<string>) {
    const settle = Effect.fnUntraced(function* (name: string, task: string) {
      const run = yield* (yield* Subagents.session(name)).spawn("work", task)
      const { phase } = yield* Effect.repeat(Effect.delay(run.record, 5), {
        until: (r) => r.phase === "retry" || r.cause !== null
      })
      return phase === "retry"
    })
    yield* settle("first", "limited")
    return yield* Effect.filter(names, (name) => settle(name, "go"))
  })
  const script = ({ task }) => [task === "limited" ? limited : Step.say("done")]

  it.scopedLive("belongs to an address and a key, whatever their names", () =>
    Effect.gen(function* () {
      const [here, there] = yield* Effect.all([ModelServer.serve(script), ModelServer.serve(script)])
      const accounts = {
        first: [here, "key-1"],
        same: [here, "key-1"],
        otherKey: [here, "key-2"],
        otherAddress: [there, "key-1"]
      }
      const sessions = (name: string) => {
        const [{ url }, key] = accounts[name]
        const main = { id: `openai-chat/${name}`, baseUrl: `${url}/v1`, apiKey: Redacted.make(key) }
        return Effect.map(Layer.build(Providers.layerWith({ models: { main } })), (services) => ({ services }))
      }
      const layer = Subagents.layer({ agents: [Agent.make({ name: "work", model: "main" })], sessions })
      const held = yield* Effect.provide(
        heldUp(["same", "otherKey", "otherAddress"]),
        Layer.provide(
          layer,
          ScriptedModel.layer(() => [])
        )
      )
      expect(held).toEqual(["same"])
    })
  )

  it.live("is never shared by two services whose address and key are unknown", () => {
    const [one, other] = [script, script].map((each) => Context.make(Models, ScriptedModel.make(each).models))
    const sessions = (name: string) =>
      Effect.succeed(name === "house" ? {} : { services: name === "other" ? other : one })
    return virtual({ sessions }, function* () {
      expect(yield* heldUp(["same", "other", "house"])).toEqual(["same"])
    })
  })
})
