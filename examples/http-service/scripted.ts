import { Step } from "effect-subagents/testing"

console.log("The model is scripted, so no key is needed.")

const slowly = (text: string) => text.split(/(?<= )/).flatMap((word) => [Step.pause("10 millis"), Step.say(word)])

export const script = ({ text, results: [result] }: Step.Prompt): ReadonlyArray<Step.Step> => {
  if (result !== undefined) return slowly(result === "Refunded." ? "It is on its way." : `It is ${result}.`)
  return text.includes("money back")
    ? [...slowly("I will ask for a refund. "), Step.call("refund", { order: "o-17" })]
    : [...slowly("Let me check. "), Step.call("find_order", { order: "o-17" })]
}
