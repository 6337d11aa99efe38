import path from "node:path"
import { setTimeout as delay } from "node:timers/promises"
import { createOpenAICompatible } from "@ai-sdk/openai-compatible"
import * as Ai from "ai"
import { describe, expect, it, onTestFinished, vi } from "vitest"
import { z } from "zod"
import {
  agent,
  checkScenarios,
  content,
  createSubagents,
  Halted,
  replay,
  Step,
  StoreError,
  simulate,
  Tools,
  tool,
  withJsonSchema
} from "../../src/promise/index.js"
import * as Postgres from "../support/postgres.js"
import { folder, latch, local, report } from "./fixtures.js"

const open = async (options) => {
  const subagents = await createSubagents({ log: () => {}, ...options })
  onTestFinished(subagents.close)
  return { subagents, session: await subagents.session("desk") }
}

/** Has a model make these calls in one turn, and gives their results. */
const resultsOf = async (tools, calls, options = {}) => {
  const { server, models } = await local(({ turn }) => (turn === 0 ? calls : [report("Done.")]))
  const Caller = agent({ name: "caller", model: "local", tools })
  const { session } = await open({ agents: [Caller], models, ...options })
  expect((await session.run(Caller, "Go.")).status).toBe("completed")
  return server.requests[1].results
}

const bare = { "~standard": { version: 1, vendor: "bare", validate: (value) => ({ value }) } }
const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="

describe("a Standard Schema", () => {
  const define = (input) => () => tool({ name: "t", description: "", input, run: () => "" })

  it("that a model cannot be told of is refused where it is given", () => {
    expect(define(bare)).toThrow(/`input` of the tool "t" is a schema of bare that has no JSON Schema.*withJsonSchema/)
    expect(define(z.object({ at: z.date() }))).toThrow(/`input` of the tool "t" cannot be written as JSON Schema: Date/)
    expect(define({ type: "object" })).toThrow(/`input` of the tool "t" is .* It must be a Standard Schema/)
    expect(define(z.string())).toThrow(/must be an object/)
    expect(define(z.union([z.object({ a: z.string() }), z.object({ b: z.string() })]))).toThrow(/a union under a key/)
    expect(() => agent({ name: "a", result: bare })).toThrow(/`result` of the agent "a" is a schema of bare/)
    expect(define(withJsonSchema(bare, { type: "object", properties: {} }))).not.toThrow()
  })

  it("that is named, or holds itself, is offered as an object with `purpose` only at its root", async () => {
    const Tree = z.object({ name: z.string(), below: z.array(z.lazy(() => Tree)) })
    const inputs = { named: z.object({ id: z.string() }).meta({ id: "Order" }), tree: Tree }
    const tools = Object.entries(inputs).map(([name, input]) => tool({ name, description: "", input, run: () => "" }))
    const { server, models } = await local(() => [report("Done.")])
    const Caller = agent({ name: "caller", model: "local", tools })
    await (await open({ agents: [Caller], models })).session.run(Caller, "Go.")

    const offered = (name) => server.requests[0].body.tools.find((each) => each.function.name === name).function
    expect(offered("named").parameters.required).toEqual(["purpose", "id"])
    expect(Object.values(offered("tree").parameters.$defs)).toMatchObject([{ required: ["name", "below"] }])
  })

  it("may be async for a tool, and says so anywhere else", async () => {
    const known = z.object({ id: z.string().refine(async (id) => id === "o-1", "No such order") })
    const find = tool({ name: "find", description: "", input: known, run: ({ id }) => id })
    expect(await resultsOf([find], [Step.call("find", { id: "o-1" }), Step.call("find", { id: "x" })])).toEqual([
      "o-1",
      expect.stringContaining("Bad arguments for find: id: No such order")
    ])

    const Echo = agent({ name: "echo", input: known, run: ({ id }) => id })
    const { session } = await open({ agents: [Echo] })
    await expect(session.run(Echo, { id: "o-1" })).rejects.toThrow(/`input` of the agent "echo" has an async check/)
  })

  it("is given what it takes, and gives what it makes, once", async () => {
    const day = z.iso.date().transform((text) => new Date(text))
    const Next = agent({
      name: "next",
      input: z.object({ day, by: z.number().default(1) }),
      result: day,
      run: ({ day, by }) => new Date(day.getTime() + by * 86_400_000).toISOString().slice(0, 10)
    })
    const { session } = await open({ agents: [Next] })
    expect((await session.run(Next, { day: "2030-01-31" })).result).toEqual(new Date("2030-02-01"))
  })
})

describe("a tool of the ai SDK", () => {
  it("gets its call's id and a signal, in each form of schema and of result", async () => {
    const seen = []
    const tools = {
      zod: Ai.tool({
        inputSchema: z.object({ n: z.number() }),
        execute: async ({ n }, options) => seen.push(options) && { twice: 2 * n }
      }),
      json: Ai.tool({
        inputSchema: Ai.jsonSchema(
          { type: "object", properties: {} },
          { validate: () => ({ success: false, error: new Error("Never right.") }) }
        ),
        execute: () => "Ran."
      }),
      streamed: Ai.tool({
        inputSchema: Ai.zodSchema(z.object({})),
        async *execute() {
          yield "Loading."
          yield "Loaded."
        }
      }),
      shown: Ai.tool({
        inputSchema: z.object({}),
        execute: () => PIXEL,
        toModelOutput: ({ output }) => ({
          type: "content",
          value: [
            { type: "text", text: "A pixel." },
            { type: "image-data", data: output, mediaType: "image/png" }
          ]
        })
      })
    }
    const calls = [Step.call("zod", { n: 2 }), Step.call("json"), Step.call("streamed"), Step.call("shown")]

    expect(await resultsOf([Tools.readFile, tools], calls)).toEqual([
      '{"twice":4}',
      expect.stringContaining("Never right."),
      "Loaded.",
      expect.stringMatching(/^A pixel\.\n.*image 1/)
    ])
    expect(seen).toEqual([
      { toolCallId: expect.stringMatching(/\w/), abortSignal: expect.any(AbortSignal), messages: [] }
    ])
    expect(seen[0].abortSignal.aborted).toBe(false)
  })

  it("is asked for whenever its needsApproval says so, or throws", async () => {
    const [asked, ran] = [[], []]
    const needing = (needsApproval) =>
      Ai.tool({ inputSchema: z.object({ sum: z.number() }), needsApproval, execute: ({ sum }) => ran.push(sum) })
    const tools = {
      always: needing(true),
      large: needing(async ({ sum }) => sum > 100),
      broken: needing(() => Promise.reject(new Error("No rules.")))
    }
    const approvals = ({ input }) => asked.push(input.sum) && { approved: input.sum === 500, reason: "Too odd." }
    const calls = Object.entries({ 1: "always", 2: "large", 3: "broken", 200: "large", 500: "large" })

    const results = await resultsOf(
      tools,
      calls.map(([sum, name]) => Step.call(name, { sum: Number(sum) })),
      { approvals }
    )
    expect(asked).toEqual([1, 3, 200, 500])
    expect(ran).toEqual([2, 500])
    expect(results[0]).toMatch(/denied.*Too odd/)
  })

  it("that cannot run here is refused by name", () => {
    const using = (tools) => () => agent({ name: "a", tools })
    expect(using({ ask: Ai.tool({ inputSchema: z.object({}) }) })).toThrow(/"ask".*has no `execute`/)
    expect(using({ web: { type: "provider", inputSchema: z.object({}) } })).toThrow(/"web".*its provider defines it/)
    expect(using({ old: { inputSchema: bare, execute: () => 1 } })).toThrow(/"old".*`zodSchema`/)
    expect(using([Ai.tool({ inputSchema: z.object({}), execute: () => 1 })])).toThrow(/under their names/)
  })
})

describe("a model of the ai SDK", () => {
  it("serves an agent as it is, or by a name with a price, and never in a simulation", async () => {
    const { server } = await local(({ model }) => [report(model)])
    const provider = createOpenAICompatible({ name: "own", baseURL: `${server.url}/v1`, includeUsage: true })
    const Direct = agent({ name: "direct", model: provider("small") })
    const Named = agent({ name: "named", model: "best" })
    const models = { big: { model: provider("large"), price: { input: 1, output: 1 } }, best: "big" }
    const { subagents, session } = await open({ agents: [Direct, Named], models })

    expect(await session.run(Direct, "Go.")).toMatchObject({ model: "own/small", outcome: "small" })
    const named = await session.run(Named, "Go.")
    expect(named).toMatchObject({ model: "big", outcome: "large" })
    expect(named.usage.costUsd).toBeGreaterThan(0)

    const program = async (subagents) => (await (await subagents.session("s")).run(Direct, "Go.")).outcome
    expect((await simulate(program, { agents: [Direct], model: () => [report("Scripted.")] })).value).toBe("Scripted.")
    const { replayed } = await replay(await subagents.fixture("desk"), { agents: [Direct, Named], models })
    expect(replayed.map(({ now }) => now)).toEqual([{ _tag: "Completed" }, { _tag: "Completed" }])
    expect(server.requests).toHaveLength(2)
  })

  const ofVersion4 = (...replies) => {
    const requests = []
    const usage = { inputTokens: { total: 10 }, outputTokens: { total: 2 } }
    const doStream = async (options) => {
      const [unified, ...parts] = replies[requests.push(options) - 1]
      const warnings = [{ type: "deprecated", setting: "seed", message: "It will go." }]
      const all = [{ type: "stream-start", warnings }, { type: "ping" }, ...parts]
      return { stream: ReadableStream.from([...all, { type: "finish", usage, finishReason: { unified } }]) }
    }
    return { requests, model: { specificationVersion: "v4", provider: "own.chat", modelId: "m", doStream } }
  }

  it("of version 4 is sent images and effort in its own terms, and a reply that it gave up is retried", async () => {
    const call = { type: "tool-call", toolCallId: "1", toolName: "report_outcome", input: '{"outcome":"Seen."}' }
    const { model, requests } = ofVersion4(
      ["interrupted", { type: "text-delta", id: "0", delta: "I" }],
      ["tool-calls", call]
    )
    const Viewer = agent({ name: "viewer", model, effort: "high", retryDelay: 1 })
    const logs = []
    const { session } = await open({ agents: [Viewer], log: (entry) => logs.push(entry) })
    const attachments = [{ name: "a.png", bytes: Buffer.from(PIXEL, "base64") }]

    expect(await session.run(Viewer, "Look.", { attachments })).toMatchObject({ outcome: "Seen.", retries: 1 })
    expect(requests[0].reasoning).toBe("high")
    expect(JSON.stringify(requests[0].providerOptions)).not.toContain("high")
    expect(requests[0].prompt[1].content[0]).toMatchObject({ type: "file", data: { type: "data", data: PIXEL } })
    expect(logs.filter(({ level }) => level === "warn")).toMatchObject([{ message: "own/m: seed: It will go." }])
  })

  it("of another version says what to install", () => {
    expect(() => agent({ name: "a", model: { specificationVersion: "v2", modelId: "m" } })).toThrow(/"v2".*"ai" 6 or 7/)
    expect(() => agent({ name: "a", model: () => {} })).toThrow(/Call its provider with an id/)
  })
})

describe("an async function", () => {
  it("whose step finishes after it was stopped keeps that result", async () => {
    const [begun, charges] = [latch(), []]
    const charge = ({ signal }) =>
      new Promise((resolve) => {
        signal.addEventListener("abort", () => resolve(charges.push("charged")))
        begun.open()
      })
    const Order = agent({ name: "order", idempotent: true, run: (_, flow) => flow.step("charge", charge) })
    const store = path.join(folder(), "store.db")
    const first = await open({ agents: [Order], store })
    const { id } = await first.session.spawn(Order, "o-1")
    await begun.opened
    await first.subagents.close()

    const { subagents } = await open({ agents: [Order], store })
    await subagents.recover()
    expect(await (await subagents.get(id)).await()).toMatchObject({ status: "completed", result: 1 })
    expect(charges).toHaveLength(1)
  })

  it("leaves nothing behind: what it does not await ends with it, and rejects to nobody", async () => {
    const Sleeper = agent({ name: "sleeper", run: (_, flow) => flow.sleep("long", "1 day") })
    let kept
    const Hasty = agent({
      name: "hasty",
      run: async (_, flow) => {
        kept = flow
        void flow.run(Sleeper, "Sleep.")
        return Promise.race([flow.signal("go"), flow.sleep("short", 20).then(() => "Woke.")])
      }
    })
    const { session } = await open({ agents: [Hasty, Sleeper] })

    expect((await session.run(Hasty, "Go.")).result).toBe("Woke.")
    expect((await session.runs()).map(({ cause }) => cause._tag)).toEqual(["Completed", "ParentAbort"])
    await expect(kept.run(Sleeper, "Late.")).rejects.toThrow("The function that made this call has ended.")
  })

  it("is given by name an object as JSON", async () => {
    const Echo = agent({ name: "echo", run: (task) => task })
    const { session } = await open({ agents: [Echo] })
    expect((await session.run("echo", { a: 1 })).outcome).toBe('{"a":1}')
  })
})

describe("plain JavaScript", () => {
  const run = () => ""

  it.each([
    [{ maxTurn: 3 }, /The agent "a" has "maxTurn"/],
    [{ approve: "run_command" }, /`approve` of the agent "a" is the string.*an array/],
    [{ delegates: [agent({ name: "b" })] }, /`delegates\[0\]` .* must be a name/],
    [{ fallback: "haiku" }, /`fallback` .* an array of models/],
    [{ timeout: "5m" }, /timeout is the string "5m".*"30 seconds"/],
    [{ run, command: "cat" }, /`command` .* cannot stand beside `run`/],
    [{ run, tools: Tools.files }, /`tools` .* is for a model/],
    [{ error: z.string() }, /`error` .* has no `run`/],
    [{ model: { model: {}, prices: {} } }, /has "prices"/]
  ])("is told of an agent's option that would be lost: %#", (options, message) => {
    expect(() => agent({ name: "a", ...options })).toThrow(message)
  })

  it("is told of the same in a tool, a runtime, a session and a call", async () => {
    const pay = { name: "pay", description: "", input: z.object({}), run }
    expect(() => tool({ ...pay, needApproval: true })).toThrow(/The tool "pay" has "needApproval"/)
    await expect(open({ agents: [], limits: { maxCost: 1 } })).rejects.toThrow(/`limits` has "maxCost"/)
    await expect(open({ agents: [], approvals: true })).rejects.toThrow(/`approvals` is true/)
    await expect(open({ agents: [], store: null })).rejects.toThrow(/`store` is null/)

    const Echo = agent({ name: "echo", run })
    const { subagents, session } = await open({ agents: [Echo] })
    await expect(subagents.session("s", { readonly: true })).rejects.toThrow(/has "readonly"/)
    const stop = new AbortController()
    await expect(session.run(Echo, "", stop.signal)).rejects.toThrow("as { signal }")
    await expect(session.run(Echo, "", { abortSignal: stop.signal })).rejects.toThrow("as { signal }")
    await expect(session.run(Echo, "", { signal: stop })).rejects.toThrow("controller.signal")
    await expect(session.run(agent({ name: "stray", run }), "")).rejects.toThrow("that the runtime was given")
    expect(await session.runs()).toEqual([])
  })
})

describe("a runtime", () => {
  it.skipIf(!Postgres.available)("on PostgreSQL ends its readers too when it closes", async () => {
    const server = await Postgres.server()
    onTestFinished(server.close)
    const { subagents, session } = await open({ agents: [], store: await server.database() })
    const waits = [session.deltas, subagents.events()].map((items) => items[Symbol.asyncIterator]().next())
    const all = Promise.all(waits)
    await subagents.position()
    await subagents.close()
    expect(await all).toMatchObject([{ done: true }, { done: true }])
  })

  it("refuses a mistyped option, and a store that it cannot open", async () => {
    await expect(createSubagents({ agents: [], stores: "a.db" })).rejects.toThrow(/has "stores", and takes only/)
    await expect(createSubagents({ agents: [], models: { a: { base_url: "x" } } })).rejects.toThrow(/has "base_url"/)
    await expect(createSubagents({ agents: [{ name: "a" }] })).rejects.toThrow(/as `agent` gives/)
    await expect(createSubagents({ agents: [], store: "redis://a" })).rejects.toBeInstanceOf(StoreError)
    await expect(createSubagents({ agents: [], store: folder() })).rejects.toBeInstanceOf(StoreError)
  })

  it("starts nothing under a signal that has aborted, and shares one signal without a warning", async () => {
    const warned = vi.spyOn(process, "emitWarning")
    onTestFinished(() => warned.mockRestore())
    const Sleeper = agent({ name: "sleeper", run: (_, flow) => flow.sleep("long", "1 day") })
    const { session } = await open({ agents: [Sleeper] })
    await expect(session.run(Sleeper, "a", { signal: AbortSignal.abort("No.") })).rejects.toBe("No.")
    expect(await session.runs()).toEqual([])

    const stop = new AbortController()
    const all = Promise.allSettled(Array.from({ length: 15 }, () => session.run(Sleeper, "b", { signal: stop.signal })))
    await vi.waitFor(async () => expect(await session.busy()).toHaveLength(15))
    stop.abort("Enough.")
    expect(new Set((await all).map(({ reason }) => reason))).toEqual(new Set(["Enough."]))
    expect(warned).not.toHaveBeenCalled()
  })

  it("gives the handle of a spawn that had begun when its signal aborted, and begins none after", async () => {
    const Echo = agent({ name: "echo", run: (task) => task })
    const { session } = await open({ agents: [Echo] })
    const stop = new AbortController()
    const spawned = session.spawn(Echo, "a", stop)
    stop.abort("No.")
    await expect(session.spawnEach(Echo, "b", [1], stop)).rejects.toBe("No.")
    const { id } = await spawned
    expect(await session.runs()).toMatchObject([{ id }])
  })

  it("ends its readers when they leave or it closes, and then rejects every call", async () => {
    const { subagents, session } = await open({ agents: [] })
    const [left, stays] = [0, 1].map(() => session.deltas[Symbol.asyncIterator]())
    const waits = [left.next(), stays.next()]
    await delay(1)
    await left.return()
    await subagents[Symbol.asyncDispose]()

    expect(await Promise.all(waits)).toMatchObject([{ done: true }, { done: true }])
    await expect(session.runs()).rejects.toThrow("These subagents are closed.")
  })

  it("gives each tenant its own key and budget, and its unnamed sessions end when closed", async () => {
    const { server, models } = await local(() => [Step.spend({ input: 60, output: 0 }), report("Done.")])
    const Clerk = agent({ name: "clerk", model: "local" })
    const Sleeper = agent({ name: "sleeper", run: (_, flow) => flow.sleep("long", "1 day") })
    const sessions = async (name) => ({
      models: { local: { ...models.local, apiKey: `key-of-${name}` } },
      budget: { key: name, maxTokens: 50 }
    })
    const { subagents, session } = await open({ agents: [Clerk, Sleeper], sessions })

    await session.run(Clerk, "Go.")
    expect(server.requests[0].headers.authorization).toBe("Bearer key-of-desk")
    await expect(session.run(Clerk, "Again.")).rejects.toMatchObject({ reason: "max_tokens" })

    const own = await subagents.session()
    const handle = await own.spawn(Sleeper, "Sleep.")
    await own.close()
    expect((await handle.record()).cause).toEqual({ _tag: "Shutdown" })
  })

  it("does not wait for a person who was being asked, and delivers endings to a function", async () => {
    const { models } = await local(() => [Step.call("see")])
    const see = tool({
      name: "see",
      description: "",
      input: z.object({}),
      needsApproval: true,
      run: () => content({ images: [] })
    })
    const Asker = agent({ name: "asker", model: "local", tools: [see] })
    const asked = latch()
    const { session } = await open({ agents: [Asker], models, approvals: () => new Promise(() => asked.open()) })
    const handle = await session.spawn(Asker, "Go.")
    await asked.opened
    await handle.abort()

    expect((await handle.history()).map(({ _tag }) => _tag)).not.toContain("Abandoned")
    const [stop, batches] = [new AbortController(), []]
    const delivering = session.inbox.deliver(({ endings }) => batches.push(endings) && stop.abort("Done."), stop)
    await expect(delivering).rejects.toBe("Done.")
    expect(batches).toMatchObject([[{ record: { id: handle.id } }]])
  })
})

describe("the test kit", () => {
  it("finds the one fault that repeats a side effect, and halts at a real timer", async () => {
    const property = async (scenario) => {
      let charges = 0
      const Order = agent({
        name: "order",
        idempotent: true,
        run: async (_, flow) => {
          charges++
          await flow.sleep("cool-off", "1 second")
        }
      })
      const program = async (subagents) => (await subagents.session("s")).run(Order, "o-1", { key: "o-1" })
      await simulate(program, { agents: [Order], model: () => [], scenario })
      expect(charges).toBeLessThan(2)
    }
    const failure = await checkScenarios(property, { size: 1, only: ["Crash", "SlowWrite"] }).catch((error) => error)
    expect(failure.message).toMatch(/^The property fails for { seed: \d+, faults: \[\n {2}{ _tag: "Crash"[^\n]*\n] }$/)
    expect(failure.cause.message).toContain("to be less than 2")

    const { settled } = await simulate(() => delay(1), { agents: [], model: () => [] })
    expect(settled.reason).toBeInstanceOf(Halted)
  })
})
