// A strict program on Effect 4. The compiler checks its types, and the check of the package runs it.
import assert from "node:assert/strict"
import { Arbitrary, Context, Duration, Effect, Layer, Schema, type Scope, Stream } from "effect"
import {
  Agent,
  Approvals,
  Delegate,
  Durable,
  type Refused,
  RunRecord,
  Scenario,
  ScriptedModel,
  Sqlite,
  Step,
  type StoreError,
  Subagents,
  simulate,
  Tool,
  ToolError,
  Tools
} from "effect-subagents/effect4"
import { same } from "./Same.js"

export class Orders extends Context.Service<Orders, { find(id: string): Effect.Effect<number> }>()("Orders") {}
export class Ticket extends Schema.Class<Ticket>("Ticket")({ id: Schema.String, opened: Schema.Date }) {}
export class Closed extends Schema.TaggedError<Closed>()("Closed", {}) {}

export const Lookup = Tool.make({
  name: "lookup",
  description: "Finds an order.",
  input: Schema.Struct({ id: Schema.String }),
  run: Effect.fnUntraced(function* ({ id }) {
    same<typeof id, string>()
    if (id === "") return yield* new ToolError({ message: "Name an order." })
    return yield* (yield* Orders).find(id)
  })
})

export const Investigator = Agent.make({
  name: "investigator",
  model: "haiku",
  input: Ticket,
  result: Schema.Struct({ days: Schema.Number }),
  tools: [Lookup, ...Tools.files],
  approve: ["lookup"],
  timeout: Duration.minutes(5)
})

export const Triage = Agent.fromFunction({
  name: "triage",
  input: Ticket,
  error: Closed,
  idempotent: true,
  run: Effect.fnUntraced(function* (ticket) {
    const opened = yield* Durable.step("note", Effect.succeed(ticket.opened), { result: Schema.Date })
    same<typeof opened, Date>()
    const { result } = yield* (yield* Delegate).run(Investigator, ticket, { key: "look" })
    return result === null ? yield* new Closed() : result.days
  })
})

const agents = [Triage, Investigator] as const
const runtime = Subagents.layer({ agents })
same<typeof runtime, Layer.Layer<Subagents, never, Orders>>()
const orders = { find: () => Effect.succeed(3) }
const perTenant = Subagents.layer({
  agents,
  sessions: () => Effect.succeed({ services: Context.make(Orders, orders) })
})
same<typeof perTenant, Layer.Layer<Subagents>>()

const program = Effect.gen(function* () {
  const session = yield* Subagents.session()
  // @ts-expect-error A launch takes the input's decoded type.
  yield* Effect.ignore(session.run(Triage, "o-1"))
  const handle = yield* session.spawn(Triage, new Ticket({ id: "o-1", opened: new Date(0) }))
  const deltas = yield* Effect.orDie(Stream.runCollect(handle.deltas))
  const ended = yield* handle.await
  if (ended.cause._tag === "Failed") same<typeof ended.cause.error, Closed>()
  same<typeof ended.result, number | null>()
  assert(Schema.is(RunRecord)(ended))
  yield* session.runs
  return [deltas.map(({ text }) => text).join(""), ended.result]
})
same<[Effect.Error<typeof program>, Effect.Services<typeof program>], [Refused | StoreError, Subagents | Scope.Scope]>()

const model: ScriptedModel.Script = ({ turn, results }) =>
  turn === 0
    ? [Step.call("lookup", { id: "o-1" })]
    : [Step.say("Late."), Step.call("report_outcome", { outcome: "Late.", result: { days: Number(results[0]) } })]
const ports = Layer.mergeAll(
  Layer.succeed(Orders, orders),
  Layer.succeed(Approvals, ({ tool }) => Effect.succeed(tool === "lookup"))
)
const live = Layer.provide(runtime, [Sqlite.layer({ path: "effect4.db" }), ScriptedModel.layer(model), ports])
assert.deepEqual(await Effect.runPromise(Effect.provide(Effect.scoped(program), live)), ["Late.", 3])

const holds = (scenario: Scenario.Scenario) =>
  Effect.map(simulate(program, { agents, model, scenario }), ({ violations }) => violations.length === 0)
const checked = Arbitrary.checkEffect(Scenario.arbitrary({ size: 2 }), holds, { runs: 20, seed: 1 })
assert.equal(Arbitrary.formatCheckFailure(await Effect.runPromise(Effect.provide(checked, ports))), undefined)
