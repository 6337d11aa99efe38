// Never run: the compiler is the test.
import { Context, Effect, Layer, Schema } from "effect"
import { Agent, type ApprovalRequest, Approvals, Providers, Subagents, Tool } from "effect-subagents"
import { simulate } from "effect-subagents/testing"
import { expectTypeOf } from "vitest"

class Account extends Context.Tag("Account")<Account, string>() {}
class Database extends Context.Tag("Database")<Database, string>() {}
class Mailer extends Context.Tag("Mailer")<Mailer, string>() {}

const using = <R>(name: string, service: Effect.Effect<string, never, R>) =>
  Agent.make({ name, tools: [Tool.make({ name, description: name, input: Schema.Struct({}), run: () => service })] })
const agents = [using("clerk", Account)]
const services = Context.make(Account, "acme")

// What every session gives, the Layer does not need. What the lookup and its agents need, it does.
const given = Subagents.layer({
  agents,
  sessions: (name) => {
    expectTypeOf(name).toEqualTypeOf<string>()
    return Effect.as(Database, { services, agents: [using("mail", Mailer)] })
  }
})
expectTypeOf(given).toEqualTypeOf<Layer.Layer<Subagents, never, Database | Mailer>>()

// What only some sessions give, it needs all the same.
const sometimes = Subagents.layer({ agents, sessions: (name) => Effect.succeed(name === "a" ? { services } : {}) })
expectTypeOf(sometimes).toEqualTypeOf<Layer.Layer<Subagents, never, Account>>()

// The lookup has a scope of its own, and may fail.
const sessions = (name: string) =>
  name === ""
    ? Effect.fail("unknown")
    : Effect.map(Layer.build(Providers.layer), (models) => ({ services: Context.merge(models, services) }))
expectTypeOf(Subagents.layer({ agents, sessions })).toEqualTypeOf<Layer.Layer<Subagents>>()
const simulated = simulate(Effect.void, { agents, model: () => [], sessions })
expectTypeOf<Effect.Effect.Context<typeof simulated>>().toEqualTypeOf<never>()

// @ts-expect-error A budget has a key.
Subagents.layer({ agents: [], sessions: () => Effect.succeed({ budget: { maxTokens: 1 } }) })

// A program may wrap the port, and read its answer as a boolean.
declare const request: ApprovalRequest
expectTypeOf(Effect.flatMap(Approvals, (ask) => ask(request))).toEqualTypeOf<Effect.Effect<boolean>>()
