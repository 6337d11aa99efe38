// A support desk for several tenants. A chat is a session, named `tenant/chat`, with one run that takes each message.
import { Context, Effect, Layer, Schema } from "effect"
import { Agent, Subagents, Tool } from "effect-subagents"

export interface Account {
  /** Its own models, and so its own key. */
  readonly models: Layer.Layer<never>
  readonly maxCostUsd: number
}

export class Accounts extends Context.Tag("Accounts")<Accounts, ReadonlyMap<string, Account>>() {}
export class Payments extends Context.Tag("Payments")<
  Payments,
  (tenant: string, order: string) => Effect.Effect<void>
>() {}

/** Only sessions give this, so the Layer does not ask for it. */
class Tenant extends Context.Tag("Tenant")<Tenant, string>() {}

const FindOrder = Tool.make({
  name: "find_order",
  description: "Says where an order is.",
  input: Schema.Struct({ order: Schema.String }),
  readOnly: true,
  run: () => Effect.succeed("held at the Leeds depot")
})

const Refund = Tool.make({
  name: "refund",
  description: "Pays an order back.",
  input: Schema.Struct({ order: Schema.String }),
  run: Effect.fnUntraced(function* ({ order }) {
    yield* (yield* Payments)(yield* Tenant, order)
    return "Refunded."
  })
})

const Support = Agent.make({
  name: "support",
  role: "coordinator",
  model: "support",
  instructions: "Help the customer with their order.",
  tools: [FindOrder, Refund],
  approve: ["refund"],
  approvalTimeout: "2 days"
})

/** The runtime asks this whenever a chat's run is to work, after a restart too. */
const sessions = Effect.fnUntraced(function* (name: string) {
  const [tenant = ""] = name.split("/")
  const account = (yield* Accounts).get(tenant)
  if (account === undefined) return yield* Effect.fail(`There is no tenant "${tenant}".`)
  return {
    services: Context.add(yield* Layer.build(account.models), Tenant, tenant),
    budget: { key: tenant, maxCostUsd: account.maxCostUsd }
  }
})

export const options = { agents: [Support], sessions }

export const chat = (tenant: string, id: string) => Subagents.session(`${tenant}/${id}`)

/** Starts the chat's run with the first message, and tells it each later one. */
export const say = Effect.fn(function* (tenant: string, id: string, text: string) {
  const session = yield* chat(tenant, id)
  const [known] = yield* session.runs
  // Two first messages may come at once. The key gives both the same run, whose task is one of them.
  const run = yield* session.spawn(Support, text, { key: "chat" })
  if (known !== undefined || (yield* run.record).task !== text) yield* run.tell(text)
})
