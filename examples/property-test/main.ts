// A property test of an orchestration, from a recorded session. It needs no test runner, and fits into any.
import assert from "node:assert/strict"
import { fileURLToPath } from "node:url"
import { Effect, FastCheck } from "effect"
import { Fixture, type History, Scenario, simulate } from "effect-subagents/testing"
import { Clerk, triage } from "./Triage.js"

console.log("The replies and the refunds are recorded and time is virtual, so no key is needed.")

// The compiled program lies in examples/out, and the fixture beside its source.
const fixture = await Effect.runPromise(
  Fixture.read(fileURLToPath(new URL("../../property-test/support.json", import.meta.url)))
)
const tickets = ["T-1", "T-2", "T-3"]

const refundedTwice = ({ runs }: History) => {
  const refunds = runs.flatMap(({ task, events }) =>
    events.flatMap((event) =>
      event._tag === "ToolFinished" && event.name === "refund" && event.status === "ok" ? task : []
    )
  )
  return refunds.filter((ticket, index) => refunds.indexOf(ticket) < index)
}

const violations = (scenario: Scenario.Scenario, key: string | undefined) =>
  Effect.runSync(
    simulate(triage(tickets, key), {
      agents: [Clerk],
      fixture,
      scenario,
      invariants: [
        { name: "every ticket gets an answer", check: ({ value }) => assert.equal(value.length, tickets.length) },
        { name: "no ticket is refunded twice", check: refundedTwice }
      ]
    })
  ).violations

/** The smallest scenario in which something is violated, if there is one. */
const search = (key: string | undefined) => {
  const property = FastCheck.property(
    Scenario.arbitrary({ size: 6, without: ["Freeze", "FailedWrite"] }),
    (scenario) => violations(scenario, key).length === 0
  )
  return FastCheck.check(property, { seed: 1, numRuns: 50 }).counterexample?.[0]
}

// The bug is that the service launches with no key. On the day of the recording it did no harm.
assert.deepEqual(violations(Scenario.calm, undefined), [])
console.log("The session passes as it was recorded.")

const found = search(undefined)
assert.ok(found)
const [violation] = violations(found, undefined)
console.log(`This scenario breaks "${violation?.invariant}":`)
console.log(Scenario.show(found))
console.log(violation?.timeline)

assert.equal(search("batch-1"), undefined)
console.log("With a key, 50 scenarios pass.")
