// Never run: the compiler is the test.
import { Context, Effect, type Layer, Schema } from "effect"
import {
  Agent,
  type ApprovalRequest,
  Durable,
  type Ended,
  type Handle,
  type Session,
  Subagents
} from "effect-subagents"
import { simulate } from "effect-subagents/testing"
import { expectTypeOf } from "vitest"

class Declined extends Schema.TaggedError<Declined>()("Declined", { code: Schema.Number }) {}
const Receipt = Schema.Struct({ at: Schema.Date })
type Receipt = typeof Receipt.Type
class Payments extends Context.Tag("Payments")<Payments, { readonly charge: Effect.Effect<Receipt, Declined> }>() {}
const charge = Effect.flatMap(Payments, (payments) => payments.charge)
declare const session: Session

// A step has its schemas' types, its effect's services, and the failures of any step.
type Needs = Payments | Durable.Durable
expectTypeOf(Durable.step("a", charge, { result: Receipt, error: Declined })).toEqualTypeOf<
  Effect.Effect<Receipt, Declined | Durable.StepError, Needs>
>()
expectTypeOf(Durable.step("a", charge, { result: Receipt })).toEqualTypeOf<
  Effect.Effect<Receipt, Durable.StepError, Needs>
>()
expectTypeOf(Durable.step("a", Effect.asVoid(charge), { error: Declined, idempotent: true })).toEqualTypeOf<
  Effect.Effect<void, Declined | Durable.StepError, Needs>
>()
expectTypeOf(Durable.step("a", Effect.succeed({ ids: [1] }))).toEqualTypeOf<
  Effect.Effect<{ ids: Array<number> }, Durable.StepError, Durable.Durable>
>()
// @ts-expect-error A Date is not JSON, so it needs a schema.
Durable.step("a", charge)
// @ts-expect-error The result does not fit its schema.
Durable.step("a", charge, { result: Schema.String })
// @ts-expect-error The failure does not fit its schema.
Durable.step("a", charge, { result: Receipt, error: Schema.String })

// Only a signal with a time-out can time out.
expectTypeOf(Durable.sleep("a", "1 day")).toEqualTypeOf<Effect.Effect<void, never, Durable.Durable>>()
expectTypeOf(Durable.signal("a", Receipt)).toEqualTypeOf<
  Effect.Effect<Receipt, Durable.SchemaMismatch, Durable.Durable>
>()
expectTypeOf(Durable.signal("a", Schema.String, { timeout: "1 day" })).toEqualTypeOf<
  Effect.Effect<string, Durable.SchemaMismatch | Durable.SignalTimedOut, Durable.Durable>
>()
// @ts-expect-error Nothing but an agent's function can take a step.
void Effect.runPromise(Durable.sleep("a", 1))

// The runtime provides `Durable`, and the Layer needs the rest.
const Order = Agent.fromFunction({
  name: "order",
  result: Receipt,
  error: Declined,
  run: () => Durable.step("charge", charge, { result: Receipt, error: Declined })
})
expectTypeOf(Subagents.layer({ agents: [Order] })).toEqualTypeOf<Layer.Layer<Subagents, never, Payments>>()
const simulated = simulate(Effect.void, { agents: [Order], model: () => [] })
expectTypeOf<Effect.Effect.Context<typeof simulated>>().toEqualTypeOf<Payments>()

// Every launch gives the typed failure, and what takes any ending or handle still takes these.
export const launches = Effect.gen(function* () {
  const handle = yield* session.spawn(Order, "go")
  for (const ended of [
    yield* handle.await,
    yield* session.run(Order, "go"),
    ...(yield* session.forEach(Order, ["go"]))
  ]) {
    if (ended.cause._tag === "Failed") expectTypeOf(ended.cause.error).toEqualTypeOf<Declined>()
    expectTypeOf(ended).toExtend<Ended<Receipt>>()
  }
  expectTypeOf(handle).toExtend<Handle<Receipt>>()
  expectTypeOf(Order).toExtend<Agent.Agent<string, Receipt, Needs>>()
  expectTypeOf(yield* session.approvals).toEqualTypeOf<ReadonlyArray<ApprovalRequest>>()
})
