// Never run: the compiler is the test.
import { Context, Effect, type Layer } from "effect"
import { Agent, type Middleware, Subagents, type ToolError } from "effect-subagents"
import { simulate } from "effect-subagents/testing"
import { expectTypeOf } from "vitest"

class Audit extends Context.Tag("Audit")<Audit, string>() {}
class Cache extends Context.Tag("Cache")<Cache, string>() {}

// The arguments are inferred, and the Layer needs the services of both kinds.
const layer = Subagents.layer({
  agents: [],
  middleware: {
    model: (call, next) => {
      expectTypeOf(call).toEqualTypeOf<Middleware.ModelCall>()
      return Effect.zipRight(Cache, next(call))
    },
    tool: (call, next) => {
      expectTypeOf(next(call)).toEqualTypeOf<Effect.Effect<string, ToolError>>()
      return Effect.zipRight(Audit, next(call))
    }
  }
})
expectTypeOf(layer).toEqualTypeOf<Layer.Layer<Subagents, never, Audit | Cache>>()

// So does an agent, and a simulation.
const audited: Middleware.Middleware<Audit> = { tool: (call, next) => Effect.zipRight(Audit, next(call)) }
const Clerk = Agent.make({ name: "clerk", middleware: { model: (call, next) => Effect.zipRight(Cache, next(call)) } })
expectTypeOf<Agent.Requirements<typeof Clerk>>().toEqualTypeOf<Cache>()
const simulated = simulate(Effect.void, { agents: [Clerk], model: () => [], middleware: audited })
expectTypeOf<Effect.Effect.Context<typeof simulated>>().toEqualTypeOf<Audit | Cache>()

// @ts-expect-error A model's answer is a reply.
Subagents.layer({ agents: [], middleware: { model: () => Effect.succeed("text") } })
// @ts-expect-error A command makes no calls.
Agent.command({ name: "command", command: "true", middleware: audited })
