import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { Agent, Subagents } from "../../src/index.js"
import { Step, simulate } from "../../src/testing/index.js"

it.effect("a run can be resumed as soon as its abort has returned, under any schedule", () =>
  Effect.gen(function* () {
    const Worker = Agent.make({ name: "worker", model: "haiku" })
    const program = Effect.gen(function* () {
      const session = yield* Subagents.session("desk")
      const manage = (yield* session.tools).find(({ name }) => name === "manage_subagents")
      const handle = yield* session.spawn(Worker, "Work.")
      yield* handle.abort()
      return yield* Effect.merge(manage.call({ action: "resume", id: "c1" }))
    })
    const model = () => [Step.pause("1 second"), Step.say("Done.")]
    for (let seed = 0; seed < 40; seed++) {
      const trace = yield* simulate(program, { agents: [Worker], model, scenario: { seed, faults: [] } })
      expect([trace.value, trace.violations]).toEqual([expect.stringContaining("Resumed c1"), []])
    }
  })
)
