import { expect, it } from "@effect/vitest"
import { Effect, FastCheck, Layer, Logger, Redacted } from "effect"
import { Agent, ModelFailure, Providers, Subagents } from "../../src/index.js"
import * as Sqlite from "../../src/sqlite.js"
import { ModelServer, Scenario, Step, simulate } from "../../src/testing/index.js"
import { hosts } from "../support/hosts.js"
import { echo, eventsOf, folder, launch, live, report, tool, virtual } from "../support/runtime.js"
import { png } from "../tools/fixtures/images.js"

const PNG = Buffer.concat([png(1, 1), Buffer.from("IEND")])
const read = (text: string) => Step.call("echo", { text })
const Boss = Agent.make({
  name: "boss",
  model: "anthropic/boss",
  role: "coordinator",
  tools: [echo],
  delegates: ["work"],
  instructions: "BOSS RULES"
})
const Fork = Agent.make({ name: "work", model: "anthropic/worker", fork: true, instructions: "WORKER RULES" })
const script = ({ model, turn, text }) =>
  model === "worker"
    ? [Step.pause(50), report(`knows ${[...new Set(text.match(/FACT-\d/g))].join()}`)]
    : ([[Step.think("SECRET"), read("FACT-1")], [launch("tidy")]][turn] ?? [Step.say("done")])

it.live(
  "a fork has its parent's conversation, less its reasoning and its open calls, with its own instructions and tools",
  () => {
    const seen = []
    const model = (call, next) =>
      Effect.suspend(() => (call.agent === "work" && seen.push([...call.messages]), next(call)))
    const slow = tool("slow", () => Effect.sleep("1 minute"), { readOnly: true })
    const coordinator = [
      [Step.think("SECRET"), read("FACT-1")],
      [Step.say("Forking."), Step.call("slow"), launch("tidy")]
    ]
    const setup = {
      work: { fork: true, tools: [], instructions: "WORKER RULES" },
      boss: { tools: [echo, slow], instructions: "BOSS RULES" }
    }
    return virtual({ ...setup, coordinator, middleware: { model } }, function* ({ session, worker }) {
      yield* session.run("boss", "the big task")
      expect(seen[0]).toMatchObject([
        { role: "user", text: "the big task" },
        { role: "assistant", parts: [{ _tag: "Call", name: "echo" }] },
        { role: "tool", results: [{ text: "FACT-1" }] },
        { role: "assistant", parts: [{ _tag: "Text", text: "Forking." }] },
        { role: "user", text: expect.stringMatching(/your parent's.*\n\ntidy$/s) }
      ])
      expect([worker[0].system.match(/\w+ RULES/g), "echo" in worker[0].tools]).toEqual([["WORKER RULES"], false])
    })
  }
)

it.live("its journal holds none of that, and it has all of it after a restart and its parent's clean-up", () =>
  Effect.gen(function* () {
    const life = hosts(Sqlite.layer({ path: `${folder()}/store.db` }), [Boss, Fork], script)
    const [boss, fork] = yield* life(function* (session) {
      yield* session.run(Boss, "go")
      const runs = yield* session.runs
      const [briefed] = yield* eventsOf(session, runs[1].id, "Briefed")
      expect([JSON.stringify(briefed).includes("FACT-1"), briefed.fork.run]).toEqual([false, runs[0].id])
      expect((yield* (yield* Subagents).cleanup).retired).toBe(2)
      return runs
    })
    const seen = []
    const model = (call, next) =>
      Effect.suspend(() => seen.push(JSON.stringify(call.messages.slice(0, 3))) && next(call))
    yield* life(
      function* () {
        const subagents = yield* Subagents
        yield* (yield* subagents.resume(boss.id, "FACT-2")).await
        yield* (yield* subagents.resume(fork.id, "again")).await
      },
      { middleware: { model } }
    )
    expect([seen.at(-1).includes("FACT-1"), seen.at(-1).includes("SECRET")]).toEqual([true, false])
  })
)

it.live("a clean-up erases no parent while its fork is in use", () =>
  virtual(
    { work: { fork: true }, boss: { tools: [echo] }, worker: script, coordinator: script },
    function* ({ session, worker }) {
      const subagents = yield* Subagents
      yield* session.run("boss", "go")
      const [, { id }] = yield* session.runs
      yield* Effect.zipRight(subagents.cleanup, Effect.sleep("6 days"))
      yield* (yield* subagents.get(id)).send("again")
      expect((yield* Effect.delay(subagents.cleanup, "2 days")).erased).toBe(0)
      yield* (yield* subagents.get(id)).send("once more")
      expect(worker.at(-1).text).toMatch(/FACT-1.*tidy.*again.*once more/s)
    }
  )
)

it.live("forks that queue, and a fork of a fork, read the same from the store", () => {
  const worker = ({ task, turn, text }) =>
    task.endsWith("deep")
      ? [report(`${text.match(/FACT-\d/g)}`)]
      : ([[read("FACT-2")], [launch("deep")]][turn] ?? [report("done")])
  const coordinator = [[read("FACT-1")], [launch("{{item}}", { items: ["a", "b", "c"] })]]
  const setup = { work: { fork: true, delegates: ["work"] }, boss: { tools: [echo] }, limits: { maxParallel: 1 } }
  return virtual({ ...setup, worker, coordinator }, function* ({ session }) {
    yield* session.run("boss", "go")
    const deep = (yield* session.runs).filter(({ task }) => task === "deep")
    expect(deep.map(({ outcome }) => outcome)).toEqual(Array(3).fill("FACT-1,FACT-2"))
  })
})

it.live("launched by a session it starts from its task, and only a model can be one", () => {
  expect(() => Agent.command({ name: "shell", command: "true", fork: true })).toThrow("its worker is not a model")
  return virtual({ work: { fork: true } }, function* ({ session, worker }) {
    yield* session.run("work", "alone")
    expect(worker[0].task).toBe("alone")
  })
})

it.live(
  "only a run is told that its fork sees the conversation, and a coordinator that is one warns of nothing",
  () => {
    const warnings = []
    const noting = Logger.replace(
      Logger.defaultLogger,
      Logger.make(({ message }) => warnings.push(message))
    )
    const offered = []
    const model = (call, next) => Effect.suspend(() => offered.push(JSON.stringify(call.tools)) && next(call))
    return virtual({ work: { fork: true }, boss: { fork: true }, middleware: { model } }, function* ({ session }) {
      yield* session.run("boss", "go")
      expect([offered[0], warnings]).toEqual([expect.stringContaining("also sees this conversation"), []])
      expect((yield* session.tools)[0].description).not.toContain("also sees")
    }).pipe(Effect.provide(noting))
  }
)

it.live("a fork whose model takes no images goes on without its parent's", () => {
  const model = (call, next) =>
    call.agent === "work" && call.messages.some(({ images }) => images?.length)
      ? new ModelFailure({ kind: "bad-request", passing: false, message: "This model does not support image input" })
      : next(call)
  const setup = { work: { fork: true }, coordinator: [[launch("tidy")]], middleware: { model } }
  return live(setup, function* ({ session, worker }) {
    yield* session.run("boss", "the big task", { attachments: [{ name: "a.png", bytes: PNG }] })
    expect((yield* session.runs)[1].status).toBe("completed")
    expect(worker[0].text).toMatch(/the big task.*No longer shown.*a\.png.*tidy.*were refused/s)
  })
})

it.live("under generated faults it breaks no guarantee, and knows what its parent had read", () =>
  Effect.gen(function* () {
    const program = Effect.flatMap(Subagents.session("s"), (session) =>
      Effect.either(session.run(Boss, "go", { key: "one" }))
    )
    let forks = 0
    for (const scenario of FastCheck.sample(Scenario.arbitrary(), { seed: 4, numRuns: 100 })) {
      const { violations, requests } = yield* simulate(program, { agents: [Boss, Fork], model: script, scenario })
      expect(violations, Scenario.show(scenario)).toEqual([])
      const hadRead = requests.some(({ model, results }) => model === "boss" && results[0] === "FACT-1")
      for (const { text } of requests.filter(({ model }) => model === "worker" && hadRead && ++forks))
        expect(text).toContain("FACT-1")
    }
    expect(forks).toBeGreaterThan(50)
  })
)

const MODELS = [
  "anthropic/claude-sonnet-4-5",
  "openai/gpt-5.4",
  "openai-chat/qwen3",
  "google/gemini-3-pro-preview",
  "openai-chat/mistral-large-latest"
]

/** Runs a parent that reads `pages` pages and then forks, against a server that refuses what each API refuses. */
const onServer = Effect.fnUntraced(function* (
  parent: string,
  child: string,
  { pages = 1, contextWindow, refuseOver = Infinity }: Record<string, number | undefined>
) {
  const isChild = ({ system }) => system.includes("WORKER RULES")
  const server = yield* ModelServer.serve(
    (request) => {
      if (isChild(request) && request.text.length > refuseOver)
        return [Step.httpError(400, { message: "prompt is too long" })]
      if (isChild(request)) return [Step.think("Mine."), request.results[0] === "own" ? report("forked") : read("own")]
      const { turn } = request
      if (turn < pages)
        return [
          Step.think("SECRET"),
          Step.say(`On page ${turn}: ${"so ".repeat(100)}`),
          read(`FACT-${turn} ${"x ".repeat(900)}`)
        ]
      return turn === pages ? [Step.think("SECRET"), launch("tidy")] : [Step.say("done")]
    },
    { strict: true }
  )
  const at = (id: string) => ({
    id,
    baseUrl: server.url + (id.startsWith("openai") ? "/v1" : ""),
    apiKey: Redacted.make("key-of-the-test")
  })
  const models = Providers.layerWith({ models: { parent: at(parent), child: { ...at(child), contextWindow } } })
  const agents = [
    { ...Boss, model: "parent" },
    { ...Fork, model: "child", tools: [echo] }
  ]
  const runs = yield* Effect.flatMap(Subagents.session(), (session) =>
    Effect.zipRight(session.run("boss", "the big task"), session.runs)
  ).pipe(Effect.scoped, Effect.provide(Layer.provide(Subagents.layer({ agents }), models)))
  return { runs, requests: server.requests.filter(isChild) }
})

it.scopedLive.each(MODELS.flatMap((parent) => MODELS.map((child) => [parent, child])))(
  "a fork of %s is accepted by %s",
  ([parent, child]) =>
    Effect.map(onServer(parent, child, {}), ({ runs, requests }) => {
      expect(runs).toMatchObject([{ status: "completed" }, { outcome: "forked", retries: 0 }])
      expect(requests[0].text).toContain("FACT-0")
      expect(JSON.stringify(requests[0].body)).not.toContain("SECRET")
    })
)

it.scopedLive("it is compacted to its own window, before its first request", () =>
  Effect.map(
    onServer(MODELS[0], MODELS[3], { pages: 30, contextWindow: 4000, refuseOver: 14_000 }),
    ({ runs, requests }) => {
      expect(runs[1]).toMatchObject({ outcome: "forked", retries: 0 })
      expect(requests[0].text).toMatch(/the big task.*left out.*FACT-29.*tidy$/s)
    }
  )
)

it.scopedLive("where its window is unknown, it shrinks until the provider takes it", () =>
  Effect.map(onServer(MODELS[0], MODELS[2], { pages: 30, refuseOver: 8000 }), ({ runs }) =>
    expect(runs[1].outcome).toBe("forked")
  )
)
