import { LanguageModel, type Response } from "@effect/ai"
import { Effect, Layer, Stream } from "effect"
import { ScriptedModel, Step } from "effect-subagents/testing"

console.log("Both models are scripted, so no key is needed.")

/** The subagents' model. Leave this Layer out to call the real one. */
export const scriptedModels = ScriptedModel.layer(({ turn, last }) =>
  turn === 0
    ? [Step.pause("300 millis"), Step.call("lookup_order", { id: "o-17" })]
    : [Step.call("report_outcome", { outcome: `It is ${last}, for want of a house number.` })]
)

const say = (text: string): Response.PartEncoded => ({ type: "text", text })
const call = (name: string, params: object): Response.PartEncoded => ({ type: "tool-call", id: name, name, params })

const replyTo = (last: string): Response.PartEncoded => {
  const [, finding] = /<SubagentNotification.*?>\\n(.*?)\\n/.exec(last) ?? []
  if (finding !== undefined) return say(`I have news. ${finding}`)
  if (last.includes("Where is")) return call("order_status", { id: "o-17" })
  if (last.includes("order_status")) return say("It is at the Leeds depot.")
  if (last.includes("look into")) return call("find_tools", { query: "background research" })
  if (!last.includes("find_tools")) return say("I will look into it, and let you know.")
  return call("subagent", { agent: "investigator", task: "Why is o-17 late?", run_in_background: true })
}

/** The chat loop's model. A real one comes from a package such as `@effect/ai-anthropic`. */
export const scriptedChat = Layer.effect(
  LanguageModel.LanguageModel,
  LanguageModel.make({
    generateText: ({ prompt }) => Effect.sync(() => [replyTo(JSON.stringify(prompt.content.at(-1)))]),
    streamText: () => Stream.dieMessage("This example does not stream.")
  })
)
