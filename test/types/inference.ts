// Never run: the compiler is the test.
import * as AiTool from "@effect/ai/Tool"
import * as AiToolkit from "@effect/ai/Toolkit"
import * as Old from "@effect/schema/Schema"
import { Context, Data, Effect, type Layer, Schedule, Schema, type Scope } from "effect"
import {
  Agent,
  type Chat,
  Delegate,
  type Refused,
  type RunFailed,
  type Session,
  Subagents,
  Tool,
  Tools
} from "effect-subagents"
import { Actor, Group, Pool, Supervisor } from "effect-subagents/actor"
import * as Ai from "effect-subagents/ai"
import { fromLegacy } from "effect-subagents/legacy-schema"
import { expectTypeOf } from "vitest"

class NotFound extends Data.TaggedError("NotFound") {}
class Orders extends Context.Tag("Orders")<Orders, { find(id: string): Effect.Effect<string, NotFound> }>() {}
class Mail extends Context.Tag("Mail")<Mail, { send(text: string): Effect.Effect<void> }>() {}
const Ticket = Schema.Struct({ id: Schema.String, opened: Schema.Date })
type Ticket = typeof Ticket.Type
const Findings = Schema.Struct({ isLost: Schema.Boolean })
type Findings = typeof Findings.Type
declare const session: Session
declare const ticket: Ticket

// A tool's input is the schema's decoded type, and its services are those of `run`.
const Lookup = Tool.make({
  name: "lookup",
  description: "",
  input: Ticket,
  run: (input) => {
    expectTypeOf(input).toEqualTypeOf<Ticket>()
    return Effect.flatMap(Orders, (orders) => orders.find(input.id))
  }
})
const Send = Tool.make({
  name: "send",
  description: "",
  input: Ticket,
  run: () => Effect.flatMap(Mail, (mail) => mail.send(""))
})
expectTypeOf(Lookup).toEqualTypeOf<Tool.Tool<Orders>>()

// An agent needs what all its tools need.
const Investigator = Agent.make({ name: "a", input: Ticket, result: Findings, tools: [Lookup, Send, ...Tools.files] })
const Plain = Agent.make({ name: "b" })
expectTypeOf(Investigator).toEqualTypeOf<Agent.Agent<Ticket, Findings, Orders | Mail>>()
expectTypeOf(Plain).toEqualTypeOf<Agent.Agent<string, unknown, never>>()

// A missing service is a compile error.
const layer = Subagents.layer({ agents: [Investigator, Plain] })
expectTypeOf(layer).toEqualTypeOf<Layer.Layer<Subagents, never, Orders | Mail>>()
declare const orders: Layer.Layer<Orders>
declare const mail: Layer.Layer<Mail>
const lacksMail = Subagents.session("name").pipe(Effect.provide(layer), Effect.provide(orders))
// @ts-expect-error
void Effect.runPromise(lacksMail)
void Effect.runPromise(Effect.provide(lacksMail, mail))

// Only an unnamed session needs a scope.
expectTypeOf(Subagents.session("name")).toEqualTypeOf<Effect.Effect<Session, never, Subagents>>()
expectTypeOf(Subagents.session()).toEqualTypeOf<Effect.Effect<Session, never, Subagents | Scope.Scope>>()

// A launch checks its input, needs nothing of its caller, and fails only with a refusal.
// @ts-expect-error
void session.spawn(Investigator, "a ticket")
// @ts-expect-error
void session.run(Investigator, { id: "1", opened: "today" })
// @ts-expect-error
void session.forEach(Plain, [1])
// @ts-expect-error
void session.run("by name", ticket)
const awaited = Effect.flatMap(session.spawn(Investigator, ticket), (run) => run.await)
expectTypeOf<Effect.Effect.Error<typeof awaited>>().toEqualTypeOf<Refused>()
expectTypeOf<Effect.Effect.Context<typeof awaited>>().toBeNever()

// The result is there only once the status says so.
declare const ended: Effect.Effect.Success<typeof awaited>
expectTypeOf(ended.result).toEqualTypeOf<Findings | null>()
if (ended.status === "completed") expectTypeOf(ended.result).toEqualTypeOf<Findings>()
if (ended.cause._tag === "NeedsInput") expectTypeOf(ended.cause.question).toBeString()
const results = Effect.map(session.all(Investigator, [ticket]), (runs) => runs.map((run) => run.result))
expectTypeOf(results).toEqualTypeOf<Effect.Effect<Array<Findings>, Refused | RunFailed>>()

// A function agent's services are inferred, and the runtime supplies `Delegate`.
const Triage = Agent.fromFunction({
  name: "c",
  input: Schema.Array(Ticket),
  result: Schema.Number,
  run: (tickets) =>
    Effect.gen(function* () {
      const runs = yield* (yield* Delegate).all(Investigator, tickets)
      yield* (yield* Mail).send("")
      return runs.filter((run) => run.result.isLost).length
    })
})
expectTypeOf(Triage).toEqualTypeOf<Agent.Agent<ReadonlyArray<Ticket>, number, Delegate | Mail>>()
expectTypeOf(Subagents.layer({ agents: [Triage] })).toEqualTypeOf<Layer.Layer<Subagents, never, Mail>>()
// @ts-expect-error
Agent.fromFunction({ name: "d", result: Schema.Number, run: () => Effect.succeed("many") })

// Without a schema a function gets the task's text, so it must take a string.
const idOf = (input: Ticket) => Effect.succeed(input.id)
// @ts-expect-error
Agent.fromFunction({ name: "object", run: idOf })
// @ts-expect-error
Agent.fromFunction({ name: "number", run: (n: number) => Effect.succeed(n) })
// @ts-expect-error
Agent.fromFunction({ name: "weak", run: (input: { readonly id?: string }) => Effect.succeed(input.id) })
// @ts-expect-error
Agent.fromFunction({ name: "result only", result: Schema.String, run: idOf })
// @ts-expect-error
export const Annotated: Agent.Agent<Ticket> = Agent.fromFunction({ name: "g", run: (input) => idOf(input) })
// @ts-expect-error
Agent.fromFunction({ name: "typo", run: () => Effect.void, idempotnet: true })
expectTypeOf(Agent.fromFunction({ name: "text", run: (task) => Effect.succeed(task.length) })).toEqualTypeOf<
  Agent.Agent<string, number>
>()
expectTypeOf(Agent.fromFunction({ name: "literal", run: (task: "a" | "b") => Effect.succeed(task) })).toEqualTypeOf<
  Agent.Agent<"a" | "b", "a" | "b">
>()
Agent.fromFunction({ name: "inferred", run: (task) => Effect.succeed(expectTypeOf(task).toEqualTypeOf<string>()) })
Agent.fromFunction({ name: "unknown", run: (task: unknown) => Effect.succeed(task) })
Agent.fromFunction({ name: "optional", run: (task?: string) => Effect.succeed(task) })

// A schema may come through type arguments, a wrapper, or options that are declared apart.
Agent.fromFunction<Ticket, string>({ name: "explicit", input: Ticket, run: idOf, idempotent: true })
declare const shared: Agent.Options<Ticket, string>
expectTypeOf(Agent.fromFunction({ ...shared, run: idOf })).toEqualTypeOf<Agent.Agent<Ticket, string>>()
const withExtras = { name: "extras", input: Ticket, run: idOf, owner: "billing" }
Agent.fromFunction(withExtras)
export const echoOf = <A, I>(input: Schema.Schema<A, I>): Agent.Agent<A, A> =>
  Agent.fromFunction({ name: "echo", input, run: (value) => Effect.succeed(value) })
export const retried = <A, B>(options: Agent.Options<A, B> & { readonly run: (input: A) => Effect.Effect<B> }) => [
  Agent.fromFunction(options),
  Agent.fromFunction<A, B>(options),
  Agent.fromFunction({ ...options, idempotent: true })
]
export const wholly = <O extends Agent.Options<Ticket, string> & { readonly run: typeof idOf }>(options: O) =>
  Agent.fromFunction(options)
export const wordOf = <Word extends string>(run: (word: Word) => Effect.Effect<void>) =>
  Agent.fromFunction({ name: "word", run })

// An old schema keeps its type through the bridge, and is refused without it.
const Due = Old.Struct({ on: Old.Date })
expectTypeOf(Agent.make({ name: "e", result: fromLegacy(Due) })).toEqualTypeOf<
  Agent.Agent<string, { readonly on: Date }>
>()
// @ts-expect-error
Agent.make({ name: "f", result: Due })

// The toolkit keeps the types of your own tools.
declare const chat: Chat
const Weather = AiToolkit.make(AiTool.make("weather", { parameters: { city: Schema.String }, success: Schema.Number }))
declare const kit: Effect.Effect.Success<ReturnType<typeof Ai.toolkit<AiToolkit.Tools<typeof Weather>>>>
expectTypeOf(Effect.map(kit.handle("weather", { city: "" }), ({ result }) => result)).toEqualTypeOf<
  Effect.Effect<number>
>()
void Effect.flatMap(Weather, (own) => Ai.toolkit(chat, own))

// An address checks messages and answers, and a group keeps its members' types and services.
declare const counter: Actor.Behaviour<{ readonly reply: Actor.Reply<number> }, NotFound, Orders, number>
const group = Group.make(
  { strategy: "one-for-all", ...Supervisor.upTo(3, Schedule.forever) },
  (join: Group.Join<unknown, Orders>) => join(counter)
)
const member = Effect.flatMap(Actor.spawn(group), Group.members)
expectTypeOf<Effect.Effect.Context<typeof member>>().toEqualTypeOf<Orders | Scope.Scope>()
declare const address: Effect.Effect.Success<typeof member>
expectTypeOf(address.ask((reply: Actor.Reply<number>) => ({ reply }))).toEqualTypeOf<
  Effect.Effect<number, Actor.ActorStopped>
>()
// @ts-expect-error
void address.tell("count")
// @ts-expect-error
void address.ask<string>((reply) => ({ reply }))

// `self.done` stands where a state is due, and leaves the state's type to be inferred.
const countdown = Actor.spawn({
  init: () => Effect.succeed(3),
  receive: (step: number, left, self) => {
    expectTypeOf(left).toEqualTypeOf<number>()
    return left > step ? Effect.succeed(left - step) : self.done
  }
})
expectTypeOf<Effect.Effect.Success<typeof countdown>>().toEqualTypeOf<Actor.Self<number, never, never>>()
export const stateless: Actor.Behaviour<string> = { init: (self) => self.done, receive: (_, __, self) => self.done }
export const lost: Actor.Behaviour<string, never, never, number> = {
  init: () => Effect.succeed(0),
  // @ts-expect-error Stashing gives no state.
  receive: (message, _, self) => self.stash(message)
}

// A failure of `init` keeps its type.
expectTypeOf(address.started).toEqualTypeOf<Effect.Effect<void, Actor.ActorStopped<NotFound>>>()

// An actor can stash, schedule and forward only its own messages, and forward only to one that takes them.
declare const self: Actor.Self<string | number, never, never>
declare const words: Actor.Ref<string>
export const allowed = [self.stash(1), self.timers.every("key", "1 second", "tick"), self.forward(words, "word")]
// @ts-expect-error It takes no boolean.
export const stashed = self.stash(true)
// @ts-expect-error It takes no boolean.
export const scheduled = self.timers.once("key", 1, true)
// @ts-expect-error The other takes no number.
export const forwarded = self.forward(words, 1)

// A pool takes its workers' messages, and needs their services.
expectTypeOf(Actor.spawn(Pool.make(counter, { size: 2 }))).toEqualTypeOf<
  Effect.Effect<
    Actor.Self<{ readonly reply: Actor.Reply<number> }, Group.MemberFailed<NotFound>, Orders>,
    never,
    Orders | Scope.Scope
  >
>()
