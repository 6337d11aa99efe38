import { Chat, type LanguageModel, Prompt, Tool, Toolkit } from "@effect/ai"
import { Cache, Effect, Schema, Scope } from "effect"
import { Subagents } from "effect-subagents"
import * as Ai from "effect-subagents/ai"
import { Orders } from "./Agents.js"

const MAX_TURNS = 10

const OwnTools = Toolkit.make(
  Tool.make("order_status", {
    description: "Where an order is now.",
    parameters: { id: Schema.String },
    success: Schema.String
  })
)

const OwnHandlers = OwnTools.toLayer(
  Effect.map(Orders, (orders) => ({
    order_status: ({ id }) => Effect.orElseSucceed(orders.find(id), () => "There is no such order.")
  }))
)

/** One conversation: the service's own chat loop, with a session's tools and inbox plugged in. */
const conversation = Effect.fnUntraced(function* (id: string) {
  const model = yield* Effect.context<LanguageModel.LanguageModel>()
  const own = yield* Effect.provide(OwnTools, OwnHandlers)
  const session = yield* Subagents.session(id)
  const toolkit = Ai.toolkit(yield* session.chat({ dedicated: Object.values(own.tools) }), own)
  const history = yield* Chat.empty
  const oneAtATime = (yield* Effect.makeSemaphore(1)).withPermits(1)
  // Only the model's own answers are for the person. A subagent's envelope never is.
  const answers: Array<string> = []

  const respond = Effect.fnUntraced(
    function* (text: string) {
      // The roster joins the history like any message, so that each request only appends to the last.
      let prompt = Prompt.make([text, yield* session.roster].filter(Boolean).join("\n\n"))
      for (let turn = 0; turn < MAX_TURNS; turn++, prompt = Prompt.empty) {
        const response = yield* history.generateText({ prompt, toolkit, concurrency: "unbounded" })
        if (response.toolCalls.length === 0) return answers[answers.push(response.text) - 1]
      }
      return yield* Effect.fail(`No answer in ${MAX_TURNS} turns.`)
    },
    oneAtATime,
    Effect.provide(model)
  )

  // An ending wakes the conversation, long after the request that launched its run.
  yield* Effect.forkScoped(session.inbox.deliver(({ forModel }) => respond(forModel)))

  return {
    say: (text: string) => Effect.scoped(Effect.zipRight(session.inbox.hold, respond(text))),
    read: Effect.map(session.busy, (runs) => ({ answers, busyWith: runs.map(({ agent }) => agent) }))
  }
})

/** The conversations, by id. They are kept for as long as the service runs. */
export class Conversations extends Effect.Service<Conversations>()("Conversations", {
  scoped: Effect.flatMap(Effect.scope, (scope) =>
    Cache.make({
      capacity: Infinity,
      timeToLive: Infinity,
      lookup: (id: string) => Scope.extend(conversation(id), scope)
    })
  )
}) {}
