import { existsSync, readdirSync, rmSync, writeFileSync } from "node:fs"
import { Effect, FastCheck, Layer, Schema } from "effect"
import { describe, expect, it } from "vitest"
import { Agent, Approvals, Delegate, Durable, Subagents, Tools } from "../../src/index.js"
import { replay, Scenario, Step, simulate } from "../../src/testing/index.js"
import * as Tree from "../guarantees/Tree.js"
import { background, echo, folder, launch, look, manage, report, send, tool, write } from "../support/runtime.js"
import { catalog, inTurn, play, record, whatIf } from "./recording.js"

const { call, hang, httpError, pause, say } = Step
const done = [report("Done.")]
const step = (n) => [pause(1000), call("echo", { text: `step ${n}` })]
/** Four turns of a second and 110 tokens each. */
const fourTurns = ({ turn }) => (turn < 3 ? step(turn) : [pause(1000), ...done])
const coordinate = (session) => session.run("boss", "Lead")

describe("a new cap, breaker or deadline gives a new cause", () => {
  it.each([
    [{}, "Completed"],
    [{ work: { maxTokens: 300 } }, "LimitReached (tokens)"],
    [{ work: { maxTokens: 331 } }, "Completed"],
    [{ work: { maxTurns: 2 } }, "LimitReached (turns)"],
    [{ work: { maxCostUsd: 0.0004 } }, "LimitReached (cost)"],
    [{ work: { maxCostUsd: 0.0005 } }, "Completed"],
    [{ limits: { maxTokens: 200 } }, "LimitReached (tokens)"],
    [{ work: { timeout: 3500 } }, "LimitReached (time)"],
    [{ work: { timeout: 4100 } }, "Completed"],
    [{ work: { firstChunkTimeout: 400 } }, "Stalled"],
    [{ work: { firstChunkTimeout: 600 } }, "Completed"],
    [{ work: { streamIdleTimeout: 10, bufferedCallTimeout: 10 } }, "Completed"]
  ])("%j: %s", async (setup, now) => {
    const fixture = await record({ worker: fourTurns, price: { input: 1, output: 5 } })
    expect(await whatIf(fixture, setup)).toEqual([now])
  })

  it("a long reply that never fell silent is no stall", async () => {
    const words = Array.from({ length: 40 }, () => [say("word "), pause(90)]).flat()
    const fixture = await record({ worker: () => [...words, pause(500), ...done] })
    expect(await whatIf(fixture, { work: { firstChunkTimeout: 50, streamIdleTimeout: 1000 } })).toEqual(["Completed"])
    expect(await whatIf(fixture, { work: { streamIdleTimeout: 200 } })).toEqual(["Stalled"])
  })

  it("a money cap needs a price, and takes today's", async () => {
    const fixture = await record({ worker: fourTurns })
    const work = { maxCostUsd: 0.0002 }
    expect((await play(fixture, { work })).replayed).toMatchObject([
      { now: null, reason: expect.stringMatching(/price/) }
    ])
    const models = { "anthropic/worker": { price: { input: 1, output: 5 } } }
    expect(await whatIf(fixture, { work, models })).toEqual(["LimitReached (cost)"])
  })

  it("a model that is given a name and a price of its own is the same model", async () => {
    const fixture = await record({ worker: fourTurns })
    const models = { cheap: { id: "anthropic/worker", price: { input: 1, output: 5 } } }
    const work = { model: "cheap", maxCostUsd: 0.0002 }
    expect(await whatIf(fixture, { work, models })).toEqual(["LimitReached (cost)"])
  })

  it("a tenant's agents, limits and budget", async () => {
    const own = Agent.make({ name: "own", model: "anthropic/worker", tools: [echo] })
    const tenant = (more = {}) => ({ sessions: () => Effect.succeed({ agents: [own], ...more }) })
    const budget = { key: "acme", maxTokens: 1000 }
    const fixture = await record({ ...tenant({ budget }), worker: fourTurns }, (session) => session.run("own", "Go"))
    expect(await whatIf(fixture, tenant({ budget }))).toEqual(["Completed"])
    expect(await whatIf(fixture, tenant({ budget: { ...budget, maxTokens: 200 } }))).toEqual(["LimitReached (tokens)"])
    expect(await whatIf(fixture, tenant({ limits: { maxTokens: 200 } }))).toEqual(["LimitReached (tokens)"])
    expect(await whatIf(fixture, tenant({ agents: [{ ...own, instructions: "New." }] }))).toEqual([1])
    expect(await whatIf(fixture)).toEqual([1])
    expect((await play(fixture, { sessions: () => Effect.fail("No database.") })).replayed).toMatchObject([
      { now: null, divergesAt: null, unlaunched: false, reason: expect.stringContaining("No database.") }
    ])
    const program = Effect.flatMap(Subagents.session("other"), (session) => session.run(own, "Go"))
    expect(Effect.runSync(simulate(program, { ...catalog(tenant()), fixture })).value.outcome).toBe("Done.")
  })

  it("runs share a cap in the order that their process let them work in", async () => {
    const each = (session) => session.forEach("work", ["a", "b"])
    const fixture = await record({ worker: fourTurns, processLimits: { maxParallel: 1 } }, each)
    const limits = { maxTokens: 500 }
    expect(await whatIf(fixture, { limits })).toEqual(["Completed", "LimitReached (tokens)"])
    expect(await whatIf(fixture, { limits, processLimits: { maxParallel: 2 } })).not.toContain("Completed")
  })

  it("the breaker", async () => {
    const tools = [tool("flaky", () => Effect.fail("No."))]
    const fixture = await record({ work: { tools }, worker: inTurn([call("flaky")], [call("flaky")], done) })
    expect(await whatIf(fixture, { work: { tools } })).toEqual(["Completed"])
    expect(await whatIf(fixture, { work: { tools, maxRepeats: 2 } })).toEqual(["RepeatedFailure"])
  })

  it("retries and fallbacks", async () => {
    const work = { fallback: ["google/spare"] }
    const fixture = await record({ work, worker: inTurn([httpError(529)], [httpError(401)], done) })
    expect(await whatIf(fixture, { work })).toEqual(["Completed"])
    expect(await whatIf(fixture)).toEqual(["ModelError (auth)"])
    expect(await whatIf(fixture, { work: { maxRetries: 0 } })).toEqual(["ModelError (overloaded)"])
  })
})

describe("a run that failed ends so again, and with more room nothing is claimed past what is stored", () => {
  const slow = [tool("slow", () => Effect.sleep("1 hour"))]
  const broken = [tool("broken", () => Effect.fail("No."))]
  it.each([
    ["LimitReached (tokens)", fourTurns, { maxTokens: 200 }, { maxTokens: 1000 }, 3],
    ["LimitReached (turns)", fourTurns, { maxTurns: 1 }, { maxTurns: 9 }, 3],
    ["LimitReached (turns)", fourTurns, { maxTurns: 3 }, { maxTurns: 9 }, 4],
    ["LimitReached (time)", fourTurns, { timeout: 1500 }, { timeout: 9000 }, 2],
    ["LimitReached (time)", () => [call("slow")], { tools: slow, timeout: 1500 }, { timeout: 9000 }, 2],
    ["RepeatedFailure", () => [call("slow")], { tools: slow, toolTimeout: 500 }, { toolTimeout: 900 }, 2],
    ["RepeatedFailure", () => [call("broken")], { tools: broken }, { maxRepeats: 4 }, 4],
    ["RepeatedFailure", () => [Step.announce("echo"), Step.finishAtLength], {}, { maxRepeats: 4 }, 1],
    ["Stalled", () => [say("So"), hang], {}, { streamIdleTimeout: "5 minutes" }, 1],
    ["Stalled", () => [hang], {}, { maxRepeats: 4 }, 1],
    ["ModelError (server)", inTurn([look], [httpError(500)]), { maxRetries: 1 }, { maxRetries: 2 }, 2],
    ["ModelError (auth)", () => [httpError(401)], {}, { fallback: ["google/spare"] }, 1]
  ])("%s, case %#", async (was, worker, work, roomier, turn) => {
    const fixture = await record({ work, worker })
    expect(await whatIf(fixture, { work })).toEqual([was])
    expect(await whatIf(fixture, { work: { ...work, ...roomier } })).toEqual([turn])
  })

  it("a run that is still live", async () => {
    const start = (session) => Effect.zipRight(session.spawn("work", "Do it"), Effect.sleep(2500))
    const fixture = await record({ worker: fourTurns }, start)
    expect((await play(fixture)).replayed).toMatchObject([{ was: null, now: null, divergesAt: 3 }])
    expect(await whatIf(fixture, { work: { maxTokens: 100 } })).toEqual(["LimitReached (tokens)"])
  })

  it("a tree that is still live has the endings that it had come to", async () => {
    const worker = (request) => (request.task === "stuck" ? [hang] : fourTurns(request))
    const coordinator = inTurn([launch("stuck"), background("quick")])
    const start = (session) => Effect.zipRight(session.spawn("boss", "Lead"), Effect.sleep(9000))
    expect(await whatIf(await record({ worker, coordinator }, start))).toEqual([2, 1, "Completed"])
  })

  it("a run that was resumed after its cap would not have needed that", async () => {
    const work = { maxTokens: 200 }
    const fixture = await record({ work, worker: fourTurns }, function* (session) {
      yield* session.run("work", "Do it")
      yield* Effect.zipRight(session.resume(), session.idle)
    })
    expect((await play(fixture, { work })).runs).toMatchObject([{ status: "completed", round: 2 }])
    expect((await play(fixture)).runs).toMatchObject([{ status: "completed", round: 1 }])
    expect(await whatIf(fixture, { work: { maxTokens: 100 } })).toEqual(["LimitReached (tokens)"])
  })
})

describe("a request that would differ is named at its turn, and nothing is claimed beyond", () => {
  const other = tool("other", Effect.succeed)
  it.each([
    [{ instructions: "Be brief." }, /instructions/],
    [{ writes: ["out/**"] }, /instructions/],
    [{ model: "anthropic/other" }, /was anthropic\/worker, and would be anthropic\/other/],
    [{ model: ["opus", "haiku"] }, /may not run on/],
    [{ tools: [] }, /lose echo/],
    [{ tools: [echo, other] }, /gain other/],
    [{ delegates: ["work"] }, /gain subagent\./]
  ])("%o", async (work, reason) => {
    const { replayed, violations, requests } = await play(await record({ worker: fourTurns }), { work })
    expect(replayed).toMatchObject([{ was: { _tag: "Completed" }, now: null, divergesAt: 1 }])
    expect([replayed[0].reason, violations[0].message]).toEqual([
      expect.stringMatching(reason),
      expect.stringMatching(reason)
    ])
    expect(requests).toEqual([])
  })

  it("an agent that is gone, or has another kind of worker", async () => {
    const fixture = await record({ worker: fourTurns })
    for (const agents of [[], [Agent.command({ name: "work", command: "true" })]]) {
      const { replayed } = await Effect.runPromise(replay(fixture, { agents }))
      expect(replayed).toMatchObject([{ now: null, divergesAt: 1 }])
    }
  })

  it("a file of the context, for the item that it belongs to", async () => {
    const workspace = folder({ "a.md": "One\n\n\nline", "b.md": "Two", "c.md": "Three" })
    const setup = { workspace, work: { context: ["{{item}}.md"], instructions: "Read {{item}}." } }
    const each = (session) => Effect.zipRight(session.spawnEach("work", "Go", ["a", "b", "c"]), session.idle)
    const fixture = await record({ ...setup, isReal: true, worker: () => done }, each)
    expect(await whatIf(fixture, setup)).toEqual(["Completed", "Completed", "Completed"])
    writeFileSync(`${workspace}/b.md`, "Other")
    rmSync(`${workspace}/c.md`)
    const { replayed } = await play(fixture, setup)
    expect(replayed.map(({ divergesAt }) => divergesAt)).toEqual([null, 1, 1])
    expect(replayed[1].reason).toBe('Its context has changed: "b.md".')
  })

  it("the runtime's own wording, descriptions and schemas are no difference", async () => {
    const { runs } = await record({ work: { instructions: "Be kind." }, worker: fourTurns })
    const older = JSON.parse(JSON.stringify({ runs }).replace("You are a subagent,", "Dear subagent,"))
    expect(older).not.toEqual({ runs })
    const tools = [{ ...echo, description: "Says it back.", parameters: { type: "object", properties: {} } }]
    expect(await whatIf(older, { work: { instructions: "Be kind.", description: "New", tools } })).toEqual([
      "Completed"
    ])
  })

  it("a reply that another output cap would cut, or not cut", async () => {
    const worker = inTurn([look], [Step.spend({ input: 100, output: 500 }), say("Long"), Step.finishAtLength])
    const capped = (maxOutputTokens) => ({ work: { maxOutputTokens } })
    const [whole, cut] = [await record({ worker: fourTurns }), await record({ ...capped(500), worker })]
    expect(await Promise.all([10, 9].map((cap) => whatIf(whole, capped(cap))))).toEqual([["Completed"], [1]])
    const ends = await Promise.all([500, 400, 600].map((cap) => whatIf(cut, capped(cap))))
    expect(ends).toEqual([["Completed"], [2], [2]])
  })

  it("a report that no longer fits `result`", async () => {
    const work = { result: Schema.Struct({ total: Schema.Number }) }
    expect((await play(await record({ worker: fourTurns }), { work })).replayed).toMatchObject([
      { divergesAt: 5, reason: expect.stringMatching(/report_outcome would fail.*result/) }
    ])
  })

  it("a run that shares a cap with one that differs, if the cap is within reach", async () => {
    const spare = (instructions) => [Agent.make({ name: "spare", model: "haiku", tools: [echo], instructions })]
    const both = (session) => Effect.all([session.run("spare", "A"), session.run("work", "B")])
    const fixture = await record({ others: spare("Old."), worker: fourTurns }, both)
    const under = (maxTokens) => whatIf(fixture, { others: spare("New."), limits: { maxTokens } })
    expect(await Promise.all([600, 1000].map(under))).toEqual([
      [1, 1],
      [1, "Completed"]
    ])
  })

  it("a tool that would now time out, or be asked about", async () => {
    const tools = [echo, tool("slow", () => Effect.sleep(2000))]
    const fixture = await record({ work: { tools }, worker: inTurn([look], [call("slow")], done) })
    expect(await whatIf(fixture, { work: { tools, toolTimeout: 1000 } })).toEqual([3])
    expect(await whatIf(fixture, { work: { tools, approve: ["echo"] } })).toEqual([2])
  })

  it("a parent, where it would read another ending or a refusal", async () => {
    const worker = (request) => (request.task === "long" ? fourTurns(request) : done)
    const coordinator = inTurn([launch("short")], [launch("long")], [launch("last")], [say("All done.")])
    const fixture = await record({ worker, coordinator }, coordinate)
    expect(await whatIf(fixture)).toEqual(Array(4).fill("Completed"))
    expect(await whatIf(fixture, { work: { maxTokens: 200 } })).toEqual([3, "Completed", "LimitReached (tokens)", null])
    expect(await whatIf(fixture, { limits: { maxTotal: 2 } })).toEqual([4, "Completed", "Completed", null])
    expect(await whatIf(fixture, { work: { instructions: "New." } })).toEqual([2, 1, 1, 1])
    expect(await whatIf(fixture, { boss: { instructions: "New." } })).toEqual([1, null, null, null])
  })

  it("a launch that was refused, and would now be made", async () => {
    const setup = { limits: { maxTotal: 0 } }
    const fixture = await record({ ...setup, coordinator: inTurn([launch("a")], [say("None.")]) }, coordinate)
    expect([await whatIf(fixture, setup), await whatIf(fixture)]).toEqual([["Completed"], [2]])
  })
})

describe("a session is played as it went", () => {
  const eventsOf = (runs, tag) => runs.map(({ events }) => events.filter(({ _tag }) => _tag === tag))

  it("runs with the same task keep their own replies", async () => {
    const worker = (request, requests) =>
      request.run === requests.find(({ model }) => model === "worker").run ? done : fourTurns(request)
    const coordinator = inTurn([launch("same"), launch("same")], [say("Both.")])
    const tree = await record({ worker, coordinator }, coordinate)
    expect(await whatIf(tree, { work: { maxTurns: 2 } })).toEqual([2, "Completed", "LimitReached (turns)"])
    const fanOut = await record({ worker }, (session) => session.forEach("work", ["same", "same"]))
    expect(await whatIf(fanOut, { work: { maxTurns: 2 } })).toEqual(["Completed", "LimitReached (turns)"])
    const refused = { now: null, divergesAt: null, unlaunched: true, reason: expect.stringMatching(/max_total/) }
    expect((await play(fanOut, { work: { maxTotal: 1 } })).replayed).toMatchObject([refused, refused])
  })

  it("a parent hears of its children in the stored order, however many now work at once", async () => {
    const worker = ({ task }) => [pause(Number(task)), ...done]
    const coordinator = inTurn(
      ["3000", "1000", "2000"].map((ms) => background(ms)),
      [say("Waiting.")]
    )
    const fixture = await record({ worker, coordinator }, coordinate)
    const heard = (runs) => eventsOf(runs, "Notified")[0].map(({ notices }) => notices.map(({ handle }) => handle))
    expect(heard(fixture.runs)).toEqual([["c2"], ["c3"], ["c1"]])
    expect(heard((await play(fixture, { limits: { maxParallel: 1 } })).runs)).toEqual(heard(fixture.runs))
  })

  it("a parent answers a question, steers and aborts, by the stored ids", async () => {
    const worker = ({ task, turn, text }) => {
      if (task === "ask") return text.includes("Leeds") ? done : [call("ask_parent", { question: "Where?" })]
      return task === "steer" && text.includes("Stop now") ? done : step(turn)
    }
    const coordinator = ({ turn, text }) => {
      const [, id] = /id="(sa-\w+)"/.exec(text) ?? []
      const replies = [
        [launch("ask"), background("steer"), background("abort")],
        [pause(1500), manage("resume", { id, text: "Leeds" }), send({ to: "c2", text: "Stop now" })],
        [pause(3000), send({ to: "c3", action: "abort" })]
      ]
      return replies[turn] ?? [say("Settled.")]
    }
    const fixture = await record({ worker, coordinator }, coordinate)
    expect(JSON.stringify(fixture)).toContain(`"id":"${fixture.runs[1].id}","text":"Leeds"`)
    expect(await whatIf(fixture)).toEqual(["Completed", "Completed", "Completed", "ParentAbort"])
    for (const run of fixture.runs.slice(1))
      expect((await play({ runs: [run] })).replayed[0].now).toEqual(run.events.at(-1).cause)
  })

  it("a person steers, aborts, and resumes with another model", async () => {
    const work = { fallback: ["google/spare"] }
    const worker = ({ text, turn }) => (text.includes("Finish") ? done : step(turn))
    const fixture = await record({ work, worker }, function* (session) {
      const run = yield* session.spawn("work", "Do it")
      yield* Effect.delay(run.steer("Look closer"), 1500)
      yield* Effect.delay(run.abort({ by: "person" }), 2000)
      yield* Effect.delay(session.resume("Finish", { model: "google/spare" }), "1 day")
      yield* session.idle
    })
    const { runs, requests } = await play(fixture, { work })
    expect(eventsOf(runs, "Ended")[0].map(({ cause }) => cause._tag)).toEqual(["UserInterrupt", "Completed"])
    expect(requests.map(({ text }) => text.includes("Look closer"))).toEqual([false, false, true, true, true])
    expect(await whatIf(fixture)).toEqual([4])
  })

  it("a conversation with a history, and a fork", async () => {
    const history = [
      { role: "user", text: "Earlier" },
      { role: "assistant", parts: [{ _tag: "Text", text: "Noted." }] }
    ]
    const setup = { work: { fork: true }, boss: { maxTurns: 2 } }
    const coordinator = inTurn([launch("a")], [say("One.")], [launch("b")], [say("Two.")])
    const talk = (given) =>
      Effect.flatMap(Subagents.session("desk"), (desk) => desk.spawn("boss", "Lead", { history: given })).pipe(
        Effect.flatMap((run) => Effect.zipRight(run.await, run.send("More")))
      )
    const fixture = await record({ ...setup, coordinator, worker: fourTurns }, () => talk(history))
    expect(await whatIf(fixture, setup)).toEqual(Array(3).fill("Completed"))
    expect(await whatIf(fixture, { boss: setup.boss })).toEqual([2, 1, 1])
    const own = (given) => Effect.runSync(simulate(talk(given), { ...catalog(setup), fixture }))
    expect([own(history).value.outcome, own(history).violations]).toEqual(["Two.", []])
    expect(own([]).replayed[0]).toMatchObject({ divergesAt: 1, reason: "Its history has changed." })
  })

  it("a function that is resumed carries on the child that it had given up", async () => {
    const run = () => Effect.flatMap(Delegate, (launcher) => launcher.run("work", "Go", { key: "go" }))
    const others = [Agent.fromFunction({ name: "hasty", run: () => Effect.ignore(Effect.timeout(run(), 3500)) })]
    const fixture = await record({ others, worker: fourTurns }, function* (session) {
      const { id } = yield* session.run("hasty", "Go")
      yield* Effect.all([Effect.sleep(1000), (yield* Subagents).resume(id), session.idle])
    })
    expect(eventsOf(fixture.runs, "Ended")[1].map(({ cause }) => cause._tag)).toEqual(["ParentAbort", "Completed"])
    expect(await whatIf(fixture, { others })).toEqual(["Completed", "Completed"])
  })

  it("approvals are answered as they were", async () => {
    const work = { approve: ["echo"] }
    const answer = ({ input }) => Effect.delay(Effect.succeed(input.text === "step 0"), "1 minute")
    const fixture = await record({ work, worker: fourTurns, layers: [Layer.succeed(Approvals, answer)] })
    const { runs } = await play(fixture, { work })
    expect(eventsOf(runs, "ApprovalDecided")[0].map(({ approved }) => approved)).toEqual([true, false, false])
    expect(runs[0].status).toBe("completed")
    expect(await whatIf(fixture, { work: { ...work, approvalTimeout: "30 seconds" } })).toEqual([2])
    expect(await whatIf(fixture)).toEqual([3])
  })

  it("a tool that asks for approval by its own rule is not asked again", async () => {
    const rule = (needsApproval) => ({ tools: [{ ...echo, needsApproval }] })
    const layers = [Layer.succeed(Approvals, () => Effect.succeed(false))]
    const work = rule(({ text }) => Effect.succeed(text === "step 1"))
    const fixture = await record({ work, worker: fourTurns, layers })
    const { runs } = await play(fixture, { work: rule(() => Effect.die("It ran.")) })
    expect(runs).toMatchObject([{ status: "completed", toolErrors: 1 }])
  })

  it("generated trees end as they did, and keep every guarantee under faults", () => {
    const sessions = FastCheck.tuple(Tree.arbitrary, Scenario.arbitrary({ maxFaults: 2 }), Scenario.arbitrary())
    const all = FastCheck.sample(sessions, { numRuns: 25, seed: 1 }).flatMap(([tree, then, now]) => {
      const fixture = Effect.runSync(Tree.run(tree, then))
      if (fixture.runs.length === 0) return []
      const [calm, faulty] = [Scenario.calm, now].map((scenario) =>
        Effect.runSync(replay(fixture, { ...Tree.catalog(tree), scenario }))
      )
      const broken = [...calm.violations, ...faulty.violations].filter(({ invariant }) => invariant !== "same-requests")
      expect(broken).toEqual([])
      return [calm.replayed.every((run) => run.now?._tag === run.was._tag)]
    })
    // In virtual time much falls in one millisecond, and about one tree in a hundred has a tie that goes the other way.
    expect(all.length).toBeGreaterThan(20)
    expect(all.filter((isSame) => !isSame).length).toBeLessThan(2)
  })
})

describe("no code of an agent runs, and no file is touched", () => {
  it("tools, toolsets, middleware and attachments", async () => {
    const workspace = folder({ "notes.txt": "Notes" })
    const ran: Array<string> = []
    const note = (what, effect) =>
      Effect.zipRight(
        Effect.sync(() => ran.push(what)),
        effect
      )
    const server = {
      name: "server",
      open: () => note("open", Effect.succeed([tool("served", () => note("served", Effect.void))]))
    }
    const middleware = { tool: (call, next) => note("middleware", next(call)) }
    const setup = {
      workspace,
      middleware,
      work: { tools: [...Tools.files, server], discoverable: ["served"], middleware }
    }
    const worker = inTurn([write("out.txt", "x"), call("find_tools", { query: "served" })], [call("served")], done)
    const coordinator = inTurn(
      [launch("a", { attachments: ["absent.txt"] })],
      [launch("a", { attachments: ["notes.txt"] })],
      [say("Done.")]
    )
    const fixture = await record({ ...setup, isReal: true, worker, coordinator }, coordinate)
    expect(new Set(ran.splice(0))).toEqual(new Set(["open", "served", "middleware"]))
    for (const name of ["out.txt", "notes.txt"]) rmSync(`${workspace}/${name}`)
    const { runs, replayed } = await play(fixture, setup)
    expect(replayed.map(({ now }) => now?._tag)).toEqual(["Completed", "Completed"])
    expect([runs[1].files, ran, readdirSync(workspace)]).toEqual([["out.txt"], [], []])
  })

  it("accept and apply give their stored verdicts, under today's max_rework", async () => {
    const workspace = folder()
    const work = { accept: "test -e tried || { touch tried; false; }", apply: "touch applied", maxRework: 1 }
    const fixture = await record({ workspace, work, isReal: true, worker: () => done })
    for (const name of ["tried", "applied"]) rmSync(`${workspace}/${name}`)
    expect(await whatIf(fixture, { workspace, work })).toEqual(["Completed"])
    expect(await whatIf(fixture, { workspace, work: { ...work, maxRework: 0 } })).toEqual(["Rejected"])
    expect(await whatIf(fixture, { workspace, work: { ...work, accept: "false" } })).toEqual([2])
    expect(await whatIf(fixture, { workspace, work: { ...work, apply: "false" } })).toEqual([3])
    expect(await whatIf(await record({ worker: () => done }), { workspace, work })).toEqual([2])
    expect(readdirSync(workspace)).toEqual([])
  })

  it("commands", async () => {
    const workspace = folder()
    const script = (more = {}) => ({
      workspace,
      others: [Agent.command({ name: "script", command: "touch ran; sleep 0.1; grep good", idempotent: true, ...more })]
    })
    const fixture = await record({ ...script(), isReal: true }, (session) => session.forEach("script", ["good", "bad"]))
    rmSync(`${workspace}/ran`)
    expect((await play(fixture, script())).runs).toMatchObject([
      { outcome: "good\n" },
      { status: "failed", retries: 1 }
    ])
    expect(await whatIf(fixture, script({ timeout: 50 }))).toEqual(Array(2).fill("LimitReached (time)"))
    expect(await whatIf(fixture, script({ command: "touch ran" }))).toEqual([1, 1])
    expect(existsSync(`${workspace}/ran`)).toBe(false)
  })

  it("functions, with their steps, sleeps, signals and children", async () => {
    let ran = 0
    const run = Effect.fnUntraced(function* () {
      ran++
      yield* Durable.step("charge", Effect.sleep(500))
      yield* Durable.sleep("cool-off", "1 day")
      const address = yield* Durable.signal("address", Schema.String)
      return (yield* (yield* Delegate).run("work", address, { key: "ship" })).outcome
    })
    const others = [Agent.fromFunction({ name: "order", idempotent: true, run })]
    const fixture = await record({ others, worker: fourTurns }, function* (session) {
      const order = yield* session.spawn("order", "A-1")
      yield* Effect.zipRight(Effect.delay(order.signal("address", "Leeds"), "2 days"), order.await)
    })
    ran = 0
    expect((await play(fixture, { others })).runs).toMatchObject([{ outcome: "Done." }, { task: "Leeds", turns: 4 }])
    expect(await whatIf(fixture, { others, work: { maxTurns: 1 } })).toEqual([1, "LimitReached (turns)"])
    expect(ran).toBe(0)
  })
})

describe("simulate takes a fixture as the model and the tools", () => {
  const setup = catalog({ work: { tools: [echo, tool("pay", () => Effect.as(Effect.sleep(100), "Paid."))] } })
  const [Work] = setup.agents
  const worker = ({ turn, task }) => [pause(100), ...([[look], [call("pay")]][turn] ?? [report(`Paid ${task}.`)])]
  const recorded = () => record({ work: Work, worker }, (session) => session.forEach("work", ["A", "B"]))
  const pay = (tasks, key) => Effect.flatMap(Subagents.session("shop"), (shop) => shop.forEach(Work, tasks, { key }))

  it("and reports the first request that differs", async () => {
    const fixture = await recorded()
    const same = Effect.runSync(simulate(pay(["B", "A"]), { ...setup, fixture }))
    expect([same.violations, same.value.map(({ outcome }) => outcome)]).toEqual([[], ["Paid B.", "Paid A."]])
    const other = Effect.runSync(simulate(pay(["C", "B"]), { ...setup, fixture }))
    expect(other.replayed).toMatchObject([
      { now: null, divergesAt: 1, reason: "Its task would be: C" },
      { divergesAt: null }
    ])
    expect(other.violations).toEqual([
      { invariant: "same-requests", message: "work (c1) differs at turn 1. Its task would be: C" }
    ])
  })

  it.each([
    { _tag: "Stall", request: 2, phase: "streaming" },
    { _tag: "CutStream", request: 1 },
    { _tag: "CutCall", request: 2 },
    { _tag: "EmptyReply", request: 3 },
    { _tag: "CoverNote", request: 0 },
    { _tag: "RepeatingToolError", request: 2, times: 2 },
    { _tag: "ModelDefect", request: 4 },
    { _tag: "RateLimit", request: 0, retryAfterMs: 2000 },
    { _tag: "Crash", events: 20, ms: 50 },
    { _tag: "Restart", events: 12 }
  ])("the runtime's advice after $_tag is no difference", async (fault) => {
    const scenario = { seed: 0, faults: [fault] }
    const trace = Effect.runSync(simulate(pay(["A", "B"], "batch"), { ...setup, fixture: await recorded(), scenario }))
    expect([trace.faults, trace.violations]).toEqual([[fault], []])
    expect(trace.replayed).toMatchObject(Array(2).fill({ now: { _tag: "Completed" }, divergesAt: null }))
  })

  it.each([[report("Paid.")], [say("Paid.")]])(
    "a restart at any event leaves the ending as it was: %j",
    async (last) => {
      const fixture = await record({ work: Work, worker: inTurn([look], [last]) }, (session) =>
        session.run("work", "A")
      )
      const program = Effect.flatMap(Subagents.session("shop"), (shop) => shop.run(Work, "A", { key: "A" }))
      for (const events of fixture.runs[0].events.keys()) {
        const scenario = { seed: 0, faults: [{ _tag: "Restart", events }] }
        const { value, violations } = Effect.runSync(simulate(program, { ...setup, fixture, scenario }))
        expect([events, value.status, violations]).toEqual([events, "completed", []])
      }
    }
  )

  it("a result that a fault has changed is a difference, and no violation", async () => {
    const scenario = { seed: 0, faults: [{ _tag: "ToolError", call: 0 }] }
    const trace = Effect.runSync(simulate(pay(["A", "B"]), { ...setup, fixture: await recorded(), scenario }))
    expect([trace.violations, trace.replayed.map(({ divergesAt }) => divergesAt)]).toEqual([[], [2, null]])
  })

  it("a bug in the program is found under generated faults, and shrinks to the one that matters", async () => {
    const fixture = await recorded()
    const payments = ({ journal }) =>
      journal.filter(({ event }) => event._tag === "ToolStarted" && event.name === "pay")
    const invariants = [
      { name: "paid once", check: (history) => (payments(history).length > 2 ? ["Paid twice."] : []) }
    ]
    const search = (key) => {
      const holds = (scenario) =>
        Effect.runSync(simulate(pay(["A", "B"], key), { ...setup, fixture, scenario, invariants })).violations
          .length === 0
      return FastCheck.check(FastCheck.property(Scenario.arbitrary({ size: 6 }), holds), { seed: 1, numRuns: 30 })
        .counterexample?.[0]
    }
    expect(search("batch")).toBeUndefined()
    expect(search(undefined)).toMatchObject({ seed: 0, faults: [{ _tag: expect.stringMatching(/Crash|Restart/) }] })
  })

  it("a session that lost its host and was recovered is one run to a program of one's own", async () => {
    const scenario = { seed: 0, faults: [{ _tag: "Crash", events: 20, ms: 50 }] }
    const fixture = Effect.runSync(simulate(pay(["A", "B"], "batch"), { ...setup, model: worker, scenario }))
    expect(fixture.runs.map(({ round }) => round)).toEqual([2, 2])
    const trace = Effect.runSync(simulate(pay(["A", "B"]), { ...setup, fixture }))
    expect([trace.violations, trace.value.map(({ status }) => status)]).toEqual([[], ["completed", "completed"]])
  })
})
