// The agents of the recorded stores. A later version may add to them, but the old stores must still find theirs.
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Schema from "effect/Schema"
import {
  Agent,
  Approvals,
  Delegate,
  Durable,
  type Store,
  type StoreError,
  Subagents,
  Tool
} from "../../../src/index.js"
import * as Postgres from "../../../src/postgres.js"
import * as Sqlite from "../../../src/sqlite.js"
import { ScriptedModel, Step } from "../../../src/testing/index.js"

export const SESSION = "desk"
export const TASKS = { whole: "Refund order 1", cutOff: "Refund order 2" }
export const STEER = "Answer in French: «ça va»"
export const HALF_SAID = "The refund is made, and"

/** From format 2 on, a second session has a budget, steps, a signal, a fork, a fallback and a large text. */
export const SHOP = "shop"
export const LARGE = `Ship this: ${"a lamp, ".repeat(400)}`

const report = (outcome: string, result?: object) => Step.call("report_outcome", { outcome, result })

const lead = ({ task, turn, last }: ScriptedModel.Request) => {
  if (task === TASKS.cutOff) {
    if (turn === 0) return [Step.call("subagent", { agent: "clerk", task })]
    return [last.includes("Refunded") ? report("Order 2 is settled.") : Step.say("Waiting.")]
  }
  if (turn > 0) return [turn === 1 ? Step.say("Waiting.") : report("Order 1 is settled.")]
  return [
    Step.think("A clerk can do this."),
    Step.call("scratchpad", { action: "append", text: "One refund is owed." }),
    Step.call("todo", { action: "add", text: "Refund" }),
    Step.call("subagent", { agent: "clerk", task, run_in_background: true })
  ]
}

/** The runtime on a store. While `recording`, the second clerk stops in the middle of a sentence. */
export const world = (place: string, { recording }: { readonly recording: boolean }) => {
  const refunds: Array<string> = []
  const Refund = Tool.make({
    name: "refund",
    description: "Refunds an order.",
    input: Schema.Struct({ order: Schema.String }),
    run: ({ order }) => Effect.sync(() => `Refund ${refunds.push(order)} is made.`)
  })
  const charges: Array<string> = []
  const model = "anthropic/scripted"
  const agents = [
    Agent.make({ name: "lead", model, delegates: ["clerk"] }),
    Agent.make({
      name: "clerk",
      model,
      tools: [Refund],
      discoverable: ["refund"],
      approve: ["refund"],
      accept: "echo fine",
      result: Schema.Struct({ euros: Schema.Number }),
      retryDelay: "300 millis"
    }),
    Agent.make({ name: "packer", model: "anthropic/spent", fallback: [model], delegates: ["twin"] }),
    Agent.make({ name: "twin", model, fork: true }),
    Agent.fromFunction({
      name: "order",
      idempotent: true,
      run: Effect.fnUntraced(function* (task: string) {
        const receipt = yield* Durable.step(
          "charge",
          Effect.sync(() => charges.push(task))
        )
        const history = [{ role: "user", text: "It is a gift." }] as const
        const { outcome } = yield* (yield* Delegate).run("packer", task, { key: "pack", history })
        yield* Durable.sleep("cool-off", "1 milli")
        const paper = yield* Durable.signal("paper", Schema.String)
        return [receipt, outcome, paper, yield* Durable.signal("address", Schema.String)].join(" ")
      })
    })
  ]
  const script: ScriptedModel.Script = (request, requests) => {
    const { task, turn, tools, run } = request
    if (request.model.endsWith("spent")) return [Step.httpError(401)]
    if (request.text.includes(LARGE)) {
      return [
        "subagent" in tools && !request.text.includes("Packed.")
          ? Step.call("subagent", { agent: "twin", task: "Pack." })
          : report("Packed.")
      ]
    }
    if ("subagent" in tools) return lead(request)
    if (recording && requests.filter((each) => each.run === run).length === 1) return [Step.httpError(529)]
    if (turn === 0) return [Step.call("find_tools", { query: "refund" })]
    if (turn === 1) return [Step.call("refund", { purpose: "Refunding", order: task })]
    return recording && task === TASKS.cutOff ? [Step.say(HALF_SAID), Step.hang] : [report("Refunded.", { euros: 12 })]
  }
  const store: Layer.Layer<Store, StoreError> = place.startsWith("postgres:")
    ? Postgres.layer({ url: place, lease: "3 seconds" })
    : Sqlite.layer({ path: place })
  const { layer: models, requests } = ScriptedModel.make(script, { price: { input: 1, output: 5 } })
  const approvals = Layer.succeed(Approvals, () => Effect.succeed(true))
  const sessions = (name: string) => Effect.succeed(name === SHOP ? { budget: { key: "acme", maxCostUsd: 1 } } : {})
  const layer = Layer.provide(Subagents.layer({ agents, sessions, workspace: "/" }), [store, models, approvals])
  return { layer, refunds, charges, requests }
}
