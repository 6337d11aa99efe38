// A strict program with no Effect. The compiler checks its types, and the check of the package runs it.
import assert from "node:assert/strict"
import { createOpenAICompatible } from "@ai-sdk/openai-compatible"
import { tool as aiTool, type LanguageModel } from "ai"
import type { Agent, Flow, Session, Subagents, Trace } from "effect-subagents/promise"
import { agent, createSubagents, Refused, Step, serveModel, simulate, Tools, tool } from "effect-subagents/promise"
import { z } from "zod"
import { same } from "./Same.js"

const weather = tool({
  name: "weather",
  description: "The weather in a city.",
  input: z.object({ city: z.string(), days: z.number().default(1) }),
  run: async (input, { signal }) => {
    same<[typeof input, typeof signal], [{ city: string; days: number }, AbortSignal]>()
    return { celsius: input.city.length }
  }
})
const wind = aiTool({ inputSchema: z.object({}), needsApproval: true, execute: (_, { toolCallId }) => toolCallId })

await using server = await serveModel(({ turn, results }) =>
  turn === 0
    ? [Step.call("weather", { city: "Oslo" }), Step.call("wind")]
    : [Step.say("Cold."), Step.call("report_outcome", { outcome: "Cold.", result: JSON.parse(results[0] ?? "") })]
)

export const Forecaster = agent({
  name: "forecaster",
  model: createOpenAICompatible({ name: "own", baseURL: `${server.url}/v1` })("small"),
  tools: [weather, { wind }, ...Tools.files],
  result: z.object({ celsius: z.number() }),
  timeout: "5 minutes"
})

export const Trip = agent({
  name: "trip",
  input: z.object({ city: z.string(), on: z.iso.date().transform((day) => new Date(day)) }),
  error: z.object({ code: z.literal("closed") }),
  run: async ({ city, on }, flow) => {
    const booked = await flow.step("book", async () => ({ on }))
    const seats = await flow.step("count", () => "2", { result: z.string().transform(Number) })
    const name = await flow.signal("name", z.string(), { timeout: "1 day" })
    const [forecast] = await flow.all(Forecaster, [city])
    same<[typeof on, typeof booked, typeof seats, typeof name], [Date, { on: string }, number, string]>()
    return { name, seats, celsius: forecast?.result.celsius ?? 0 }
  }
})

// @ts-expect-error The function must return what `result` takes.
agent({ name: "wrong", result: z.object({ n: z.number() }), run: async () => ({}) })
// @ts-expect-error With no `input` the function gets text.
agent({ name: "wrong", run: async (order: { id: number }) => order.id })
// @ts-expect-error A duration has a unit that exists.
export const wrong = () => agent({ name: "wrong", timeout: "5 mins" })

// What a function returns keeps its literals, and is typed as the journal gives it back.
agent({ name: "fixed", result: z.object({ sizes: z.array(z.enum(["s", "m"])) }), run: async () => ({ sizes: ["s"] }) })
export const sized = (flow: Flow) =>
  flow.step("size", async () => ({ size: "s" }), { result: z.object({ size: z.enum(["s", "m"]) }) })
const Index = agent({ name: "index", run: () => ({ byName: new Map([["a", 1n]]) }) })
same<typeof Index, Agent<string, { byName: Array<[string, string]> }>>()
export const withAnyModel = (model: LanguageModel) => agent({ name: "any", model })

// A library that emits declarations must be able to name whatever it is given.
export const given = (subagents: Subagents, session: Session, trace: Trace) => ({
  planned: session.plan("a", "Go."),
  cleanedUp: subagents.cleanup(),
  spent: subagents.spent("team"),
  server: serveModel(() => []),
  violations: trace.violations
})

const agents = [Trip, Forecaster]
await using subagents = await createSubagents({ agents, store: "promise.db", approvals: async () => true })
const session = await subagents.session("desk")
const handle = await session.spawn(Trip, { city: "Oslo", on: "2030-01-01" })
await handle.signal("name", "Kim")
let text = ""
for await (const delta of handle.deltas) text += delta.text
const ended = await handle.await()
if (ended.cause._tag === "Failed") same<typeof ended.cause.error, { code: "closed" }>()
assert(ended.status === "completed", ended.outcome)
same<typeof ended.result, { name: string; seats: number; celsius: number }>()
assert.deepEqual([text, ended.result], ["Cold.", { name: "Kim", seats: 2, celsius: 4 }])
// @ts-expect-error A launch takes what the input's schema takes.
await assert.rejects(session.run(Trip, { city: "Oslo", on: new Date() }), Refused)

const trace = await simulate(async (runtime) => (await runtime.session("s")).run(Forecaster, "Oslo", { key: "k" }), {
  agents,
  model: () => [Step.pause("1 second"), Step.call("report_outcome", { outcome: "Cold.", result: { celsius: 1 } })],
  scenario: { seed: 1, faults: [{ _tag: "Crash", events: 3 }] }
})
same<typeof trace.value.result, { celsius: number } | null>()
assert.deepEqual([trace.violations, trace.value.result], [[], { celsius: 1 }])
