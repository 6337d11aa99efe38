// The desk under generated crashes, stalls and schedules. It needs no test runner, and fits into any.
import assert from "node:assert/strict"
import { Effect, FastCheck, Layer } from "effect"
import { Scenario, simulate } from "effect-subagents/testing"
import { Accounts, chat, options, Payments, say } from "./Support.js"
import { script } from "./scripted.js"

/** A customer writes twice at once, and a day later the staff answer whatever waits. After a crash this starts again. */
const ask = Effect.fn(function* (tenant: string, approved: boolean) {
  const session = yield* chat(tenant, "ada")
  const messages = ["Hello?", "I want my money back."].map((text) => say(tenant, "ada", text))
  if ((yield* session.runs).length === 0) yield* Effect.all(messages, { concurrency: 2 })
  yield* Effect.sleep("1 day")
  for (const { run, id } of yield* session.approvals) yield* (yield* session.get(run)).decide(approved, id)
})

const program = Effect.all([ask("acme", true), ask("globex", false)], { concurrency: 2, mode: "either" })

// With no models of their own, both tenants get the simulation's.
const accounts = new Map(["acme", "globex"].map((tenant) => [tenant, { models: Layer.empty, maxCostUsd: 1 }]))

let refunded = 0
const property = FastCheck.property(Scenario.arbitrary({ without: ["Freeze"] }), (scenario) => {
  const refunds: Array<string> = []
  const { violations, runs } = simulate(program, {
    ...options,
    model: script,
    price: { input: 1, output: 5 },
    scenario
  }).pipe(
    Effect.provideService(Accounts, accounts),
    Effect.provideService(Payments, (tenant) => Effect.sync(() => void refunds.push(tenant))),
    Effect.runSync
  )
  assert.deepEqual(violations, [])
  assert.equal(new Set(runs.map(({ session }) => session)).size, runs.length, "A chat has one run.")
  assert.match(refunds.join(), /^(acme)?$/, "Only the approved refund is paid, at most once, from its own tenant.")
  refunded += refunds.length
})

FastCheck.assert(property, { seed: 1, numRuns: 100 })
console.log(`100 scenarios pass, and ${refunded} of them refunded.`)
