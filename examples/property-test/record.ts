// Records support.json, which main.ts tests with. In a service, you would give Fixture.record a session of your store.
import { Effect, Layer } from "effect"
import { Subagents } from "effect-subagents"
import { Fixture, ScriptedModel, Step } from "effect-subagents/testing"
import { Clerk, Payments, triage } from "./Triage.js"

// A script stands in for the provider, so that anyone can record it again.
const models = ScriptedModel.layer(({ task, turn, results }) => [
  Step.pause("1 second"),
  turn === 0
    ? Step.call("refund", { ticket: task })
    : Step.call("report_outcome", { outcome: `${task}: ${results[0]}` })
])
const payments = Layer.succeed(Payments, { refund: () => Effect.sleep("200 millis") })

await triage(["T-1", "T-2", "T-3"], undefined).pipe(
  Effect.andThen(Fixture.record("support")),
  Effect.andThen((fixture) => Fixture.write("examples/property-test/support.json", fixture)),
  Effect.provide(Layer.provide(Subagents.layer({ agents: [Clerk] }), [models, payments])),
  Effect.runPromise
)
