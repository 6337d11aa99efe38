import { type CallResult, callsOf, type Message, portable } from "../run/Message.js"

/** The messages that come before a run's task. Any provider takes them, since no signature or reasoning is in them. */
export interface Inheritance {
  readonly messages: ReadonlyArray<Message>
  /** The user messages among them that compaction may shorten. */
  readonly notices: Iterable<number>
}

/** A conversation as a fork gets it. `results` are those that the calls of its last reply have so far. */
export const of = (parent: {
  readonly messages: ReadonlyArray<Message>
  readonly notices: ReadonlySet<number>
  readonly resultsSoFar: ReadonlyArray<CallResult>
}): Inheritance => {
  const messages = parent.messages.map(portable)
  const last = messages.at(-1)
  if (last?.role === "assistant" && callsOf(last.parts).length > 0) {
    const results = parent.resultsSoFar
    const parts = last.parts.filter((part) =>
      part._tag === "Call" ? results.some(({ id }) => id === part.id) : part.text.trim() !== ""
    )
    messages.pop()
    if (parts.length > 0) messages.push({ role: "assistant", parts })
    if (results.length > 0) messages.push({ role: "tool", results })
  }
  return { messages, notices: [...parent.notices] }
}
