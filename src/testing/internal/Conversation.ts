import { callsOf, type Message, textOf } from "../../run/Message.js"
import { type Entry, flaw } from "../wire/Wire.js"

const entryOf = (message: Message): Entry => {
  switch (message.role) {
    case "user":
      return { role: "user", text: message.text, calls: [], results: [] }
    case "assistant": {
      const calls = callsOf(message.parts).map(({ id }) => id)
      return { role: "assistant", text: textOf(message.parts), calls, results: [] }
    }
    case "tool":
      return {
        role: "tool",
        text: message.results.map(({ text }) => text).join("\n"),
        calls: [],
        results: message.results
      }
  }
}

/** One run's transcript. It only grows, so all the run's requests share it, and each is read once. */
export class Conversation {
  readonly entries: Array<Entry> = []
  /** The run's own. */
  replies = 0
  private readonly messages: Array<Message> = []
  private lastReply = -1

  /** `inherited`: how many messages come before the task. */
  constructor(private readonly inherited: number) {}

  /** Whether these messages begin with the ones so far. After a compaction or a resume they do not. */
  leadsTo(messages: ReadonlyArray<Message>): boolean {
    return this.messages.every((message, index) => messages[index] === message)
  }

  /** Takes in the new messages. Gives the reason if a real API would refuse them. */
  extend(messages: ReadonlyArray<Message>): string | undefined {
    const unchecked = Math.max(0, this.lastReply)
    for (const message of messages.slice(this.messages.length)) {
      if (message.role === "assistant") {
        if (this.entries.length >= this.inherited) this.replies++
        this.lastReply = this.entries.length
      }
      this.messages.push(message)
      this.entries.push(entryOf(message))
    }
    return flaw(this.entries.slice(unchecked))
  }

  /** The results of the last reply's calls. */
  get results(): ReadonlyArray<string> {
    if (this.replies === 0) return []
    return this.entries[this.lastReply + 1]?.results.map(({ text }) => text) ?? []
  }
}
