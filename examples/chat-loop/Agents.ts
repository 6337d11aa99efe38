import { Context, Data, Effect, Layer, Schema } from "effect"
import { Agent, Subagents, Tool } from "effect-subagents"

export class NotFound extends Data.TaggedError("NotFound")<{ readonly id: string }> {}

/** The service's own data. The chat loop and the subagents both use it. */
export class Orders extends Context.Tag("Orders")<Orders, { find(id: string): Effect.Effect<string, NotFound> }>() {}

export const OrdersLive = Layer.succeed(Orders, {
  find: (id) => (id === "o-17" ? Effect.succeed("held at the Leeds depot") : new NotFound({ id }))
})

const LookupOrder = Tool.make({
  name: "lookup_order",
  description: "Finds an order by its id.",
  input: Schema.Struct({ id: Schema.String }),
  readOnly: true,
  run: ({ id }) => Effect.flatMap(Orders, (orders) => orders.find(id))
})

const Investigator = Agent.make({
  name: "investigator",
  description: "Finds out why an order is late.",
  model: "anthropic/claude-haiku-4-5",
  tools: [LookupOrder]
})

/** It needs `Orders`, because a tool of one of its agents does. */
export const SubagentsLive = Subagents.layer({ agents: [Investigator] })
