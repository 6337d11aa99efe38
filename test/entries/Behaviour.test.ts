import path from "node:path"
import { setTimeout as delay } from "node:timers/promises"
import { describe, expect, it, onTestFinished, vi } from "vitest"
import { Step } from "../../src/promise/index.js"
import { drivers } from "./drivers.js"
import { folder, latch, local, report } from "./fixtures.js"

describe.each(drivers)("through $name", (entry) => {
  const { run, read, schema, lib } = entry

  const open = async (options) => {
    const { subagents, close } = await entry.open(options)
    onTestFinished(close)
    return { subagents, close, session: await run(subagents.session("desk")) }
  }

  const until = (handle, phase) =>
    vi.waitFor(async () => expect((await run(read(handle, "record"))).phase).toBe(phase), { timeout: 20_000 })

  /** Work that goes on until it is stopped, and then takes a moment to clean up. */
  const holder = () => {
    const { open: begin, opened: begun } = latch()
    const seen = { begun, isClean: false }
    return { seen, hold: (context) => entry.hold(context, begin, () => delay(30).then(() => (seen.isClean = true))) }
  }

  it("an agent's input, its tool's arguments and its result are checked and typed", async () => {
    const { server, models } = await local(({ turn, results }) => [
      [
        Step.call("weather", { city: 7 }),
        Step.call("weather", { city: "Oslo" }),
        report("Cold.", { celsius: "cold" }),
        report("Cold.", { celsius: Number(results[0]) || 4 })
      ][turn]
    ])
    const weather = entry.tool({
      name: "weather",
      input: schema.struct({ city: schema.string }),
      *run({ city }, { session }) {
        return { city, session }
      }
    })
    const Forecaster = entry.agent({
      name: "forecaster",
      model: "local",
      tools: [weather],
      input: schema.struct({ place: schema.string }),
      result: schema.struct({ celsius: schema.number })
    })
    const { session } = await open({ agents: [Forecaster], models })

    expect(await run(session.run(Forecaster, { place: "Oslo" }))).toMatchObject({
      status: "completed",
      task: '{"place":"Oslo"}',
      result: { celsius: 4 }
    })
    const results = server.requests.slice(1).map(({ results }) => results[0])
    expect(results).toEqual([
      expect.stringMatching(/Bad arguments for weather: city: /),
      '{"city":"Oslo","session":"desk"}',
      expect.stringMatching(/celsius: .*number/)
    ])
    expect(JSON.stringify(server.requests[0].tools)).not.toMatch(/NaN|Infinity/)

    const refused = await run(session.run(Forecaster, { place: 7 })).catch((error) => error)
    expect(refused).toBeInstanceOf(lib.Refused)
    expect(refused).toMatchObject({ _tag: "Refused", reason: "bad-input", message: expect.stringContaining("place") })
  })

  it("every ending is a value with its cause", async () => {
    const { models } = await local(({ task }) =>
      task.includes("ask") ? [Step.call("ask_parent", { question: "Which?" })] : [Step.httpError(401)]
    )
    const Asker = entry.agent({ name: "asker", model: "local" })
    const Payer = entry.fromFunction({
      name: "payer",
      error: schema.struct({ code: schema.literal("declined") }),
      *run(how) {
        return yield entry.fail(how === "declined" ? { code: "declined" } : new Error("A bug."))
      }
    })
    const { session, subagents } = await open({ agents: [Asker, Payer], models })

    const endings = [
      ...(await run(session.forEach(Asker, ["ask", "pay"]))),
      ...(await run(session.forEach(Payer, ["declined", "other"])))
    ]
    expect(endings.map(({ cause }) => cause)).toMatchObject([
      { _tag: "NeedsInput", question: "Which?" },
      { _tag: "ModelError", kind: "auth" },
      { _tag: "Failed", error: { code: "declined" } },
      { _tag: "Crashed", message: expect.stringContaining("A bug.") }
    ])
    await expect(run(session.all(Payer, ["declined"]))).rejects.toBeInstanceOf(lib.RunFailed)
    await expect(run(subagents.get("sa-none"))).rejects.toMatchObject({
      _tag: "RunNotFound",
      message: expect.stringContaining("sa-none")
    })
  })

  const withHeldTool = async (more = {}) => {
    const { seen, hold } = holder()
    const { models } = await local(() => [Step.call("hold")])
    const tool = entry.tool({
      name: "hold",
      input: schema.struct({}),
      *run(_, context) {
        yield hold(context)
      }
    })
    const Holder = entry.agent({ name: "holder", model: "local", tools: [tool], ...more })
    return { seen, Holder, models }
  }

  it("a caller that is interrupted stops its run, and returns once the tool has cleaned up", async () => {
    const { seen, Holder, models } = await withHeldTool()
    const { session } = await open({ agents: [Holder], models })
    const stop = new AbortController()
    const waited = entry.abortable((options) => session.run(Holder, "Hold.", options), stop.signal)
    await seen.begun
    stop.abort()

    await expect(waited).rejects.toBeDefined()
    expect(seen.isClean).toBe(true)
    expect(await run(read(session, "runs"))).toMatchObject([{ cause: { _tag: "ParentAbort" } }])
  })

  it("a run that is aborted interrupts its tool, and ends once that has cleaned up", async () => {
    const { seen, Holder, models } = await withHeldTool()
    const { session } = await open({ agents: [Holder], models })
    const handle = await run(session.spawn(Holder, "Hold."))
    await seen.begun

    expect(await run(handle.abort({ by: "person" }))).toMatchObject({ cause: { _tag: "UserInterrupt" } })
    expect(seen.isClean).toBe(true)
  })

  it("closing the runtime leaves no orphan, and whoever waits is given the ending", async () => {
    const { seen, Holder, models } = await withHeldTool()
    const parent = holder()
    const Parent = entry.fromFunction({
      name: "parent",
      *run(task, flow) {
        yield flow.spawn(Holder, task)
        yield parent.hold(flow)
      }
    })
    const store = path.join(folder(), "store.db")
    const first = await open({ agents: [Parent, Holder], models, store })
    const waited = run(first.session.run(Parent, "Hold."))
    await Promise.all([seen.begun, parent.seen.begun])
    await first.close()

    expect([seen.isClean, parent.seen.isClean]).toEqual([true, true])
    expect(await waited).toMatchObject({ cause: { _tag: "Shutdown" } })
    const { subagents } = await open({ agents: [], store })
    expect((await run(subagents.runs())).map(({ cause }) => cause._tag)).toEqual(["Shutdown", "ParentStopped"])
  })

  it("after a restart on SQLite a function goes on from its steps, and takes its signal", async () => {
    const charges = []
    const Order = entry.fromFunction({
      name: "order",
      idempotent: true,
      result: schema.struct({ receipt: schema.number, address: schema.string }),
      *run(_, flow) {
        const charge = function* () {
          return charges.push("charged")
        }
        const receipt = yield flow.step("charge", charge, { result: schema.number })
        yield flow.sleep("cool-off", "10 millis")
        return { receipt, address: yield flow.signal("address", schema.string) }
      }
    })
    const store = path.join(folder(), "store.db")
    const first = await open({ agents: [Order], store })
    const { id } = await run(first.session.spawn(Order, "o-1"))
    await until(await run(first.session.get(id)), "signal")
    await first.close()

    const { subagents } = await open({ agents: [Order], store })
    expect(await run(read(subagents, "recover"))).toEqual({ runs: [{ id, session: "desk" }], refused: [] })
    const handle = await run(subagents.get(id))
    await until(handle, "signal")
    await expect(run(handle.signal("address", 7))).rejects.toBeInstanceOf(lib.NotDelivered)
    await run(handle.signal("address", "Leeds"))
    expect(await run(read(handle, "await"))).toMatchObject({ result: { receipt: 1, address: "Leeds" } })
    expect(charges).toHaveLength(1)
  })

  it("a step that was cut off has an unknown outcome, and a wait can time out", async () => {
    const { seen, hold } = holder()
    const Order = entry.fromFunction({
      name: "order",
      idempotent: true,
      *run(_, flow) {
        const attempts = [
          () =>
            flow.step("charge", function* (context) {
              yield hold(context)
            }),
          () =>
            flow.step("ship", function* () {
              yield entry.fail(new Error("No van."))
            }),
          () => flow.signal("never", schema.string, { timeout: 5 })
        ]
        const errors = []
        for (const attempt of attempts) {
          try {
            yield attempt()
          } catch (error) {
            errors.push(error instanceof lib.Durable[error._tag] && error.message)
          }
        }
        return errors
      }
    })
    const store = path.join(folder(), "store.db")
    const first = await open({ agents: [Order], store })
    await run(first.session.spawn(Order, "o-1", { key: "o-1" }))
    await seen.begun
    await first.close()

    const { subagents, session } = await open({ agents: [Order], store })
    await run(read(subagents, "recover"))
    expect((await run(session.run(Order, "o-1", { key: "o-1" }))).result).toEqual([
      expect.stringContaining("its outcome is unknown"),
      'The step "ship" failed: No van.',
      'The signal "never" did not come in time.'
    ])
  })

  it("text streams as deltas, a message starts the next round, and a reader may leave", async () => {
    const { models } = await local(({ turn }) => [Step.say("Hel"), Step.say(`lo ${turn}`)])
    const Talker = entry.agent({ name: "talker", model: "local", role: "coordinator" })
    const { session, subagents } = await open({ agents: [Talker], models })
    const handle = await run(session.spawn(Talker, "Greet."))

    const deltas = await entry.collect(handle.deltas)
    expect(deltas.map(({ text }) => text).join("")).toBe("Hello 0")
    expect(await run(handle.send("Again."))).toMatchObject({ outcome: "Hello 1", round: 2 })
    expect(await entry.first(subagents.events({ after: 0 }))).toMatchObject({ event: { _tag: "Launched" } })
  })

  it("middleware goes around tools and models", async () => {
    const { server, models } = await local(({ turn, results }) => [turn ? report(results[0]) : Step.call("card")])
    const card = entry.tool({
      name: "card",
      input: schema.struct({}),
      *run() {
        yield entry.fail(new Error("No card 4242."))
      }
    })
    const Clerk = entry.agent({ name: "clerk", model: "local", tools: [card] })
    const middleware = {
      model: entry.middleware(function* (call, next) {
        return yield next({ ...call, system: `${call.system}\nBe brief.` })
      }),
      tool: entry.middleware(function* (call, next) {
        try {
          return yield next(call)
        } catch (error) {
          return error instanceof lib.ToolError && error.message.replace(/\d+/, "[hidden]")
        }
      })
    }
    const { session } = await open({ agents: [Clerk], models, middleware })

    expect((await run(session.run(Clerk, "Look."))).outcome).toBe("No card [hidden].")
    expect(server.requests[0].system).toMatch(/Be brief\.$/)
  })

  it("a real session is a fixture, for a what-if and for a simulation", async () => {
    const { server, models } = await local(({ turn }) => [turn === 0 ? Step.call("look") : report("Seen.")])
    let looks = 0
    const look = entry.tool({
      name: "look",
      input: schema.struct({}),
      *run() {
        return ++looks
      }
    })
    const looker = { name: "looker", model: "local", tools: [look] }
    const Looker = entry.agent(looker)
    const { subagents, session } = await open({ agents: [Looker], models })
    await run(session.run(Looker, "Go."))
    const file = path.join(folder(), "fixture.json")
    await run(lib.Fixture.write(file, await entry.fixture(subagents, "desk")))
    const fixture = await run(lib.Fixture.read(file))

    const capped = await run(lib.replay(fixture, { agents: [entry.agent({ ...looker, maxTokens: 1 })], models }))
    expect(capped.replayed).toMatchObject([{ was: { _tag: "Completed" }, now: { _tag: "LimitReached" } }])
    const program = function* (simulated) {
      return (yield (yield simulated.session("desk")).run(Looker, "Go.")).outcome
    }
    const scenario = { seed: 1, faults: [{ _tag: "CutStream", request: 1 }] }
    const trace = await entry.simulate(program, { agents: [Looker], models, fixture, scenario })
    expect([trace.violations, trace.value, looks, server.requests.length]).toEqual([[], "Seen.", 1, 2])
  })

  it("a simulation crashes a program, keeps the guarantees, and replays exactly", async () => {
    const look = entry.tool({
      name: "look",
      readOnly: true,
      input: schema.struct({}),
      *run() {
        return "Seen."
      }
    })
    const Worker = entry.agent({ name: "worker", model: "haiku", tools: [look] })
    const Lead = entry.fromFunction({
      name: "lead",
      idempotent: true,
      *run(_, flow) {
        yield flow.sleep("night", "8 hours")
        const runs = yield flow.forEach(Worker, ["a", "b", "c"], { key: "all" })
        return runs.map(({ status }) => status).join()
      }
    })
    const play = (seed) =>
      entry.simulate(
        function* (subagents) {
          const session = yield subagents.session("desk")
          return (yield session.run(Lead, "Go.", { key: "lead" })).outcome
        },
        {
          agents: [Lead, Worker],
          model: ({ turn }) => [Step.pause("1 second"), turn === 0 ? Step.call("look") : report("Done.")],
          scenario: {
            seed,
            faults: [
              { _tag: "Crash", events: 10 + 3 * seed },
              { _tag: "CutStream", request: 1 }
            ]
          },
          invariants: [{ name: "three workers", check: ({ runs }) => expect(runs).toHaveLength(4) }]
        }
      )

    for (let seed = 0; seed < 8; seed++) {
      const [trace, again] = [await play(seed), await play(seed)]
      expect(trace.violations).toEqual([])
      expect(trace.value).toBe("completed,completed,completed")
      expect(trace.faults).toHaveLength(2)
      expect(trace.durationMs).toBeGreaterThan(8 * 3_600_000)
      expect(again.timeline).toBe(trace.timeline)
    }
  })
})
