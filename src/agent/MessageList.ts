import * as Record from "effect/Record"
import { type Message, portable } from "../run/Message.js"
import * as Compaction from "./Compaction.js"
import type { Inheritance } from "./Inheritance.js"

const CHARS_PER_TOKEN = 3.5

/** The messages of a run's next request, with their size, and the breaks in what was sent before. */
export class MessageList implements Compaction.Shrinkable {
  readonly messages: Array<Message> = []
  readonly notices = new Set<number>()
  size = 0
  /** How many messages it held at the last break in its prefix. */
  beforeBreak = 0
  /** How many of its messages come before the task. */
  inherited = 0
  /** Its size at the last request whose input the provider counted, and that count. */
  measured = { size: 0, tokens: 0, messages: 0 }
  /** Where it was last told its notes and its roster. Each outdates the one before. */
  private latest: Record<string, number> = {}

  /** An estimate of the next request: what the provider counted last, and the text that has come or gone since. */
  get tokens(): number {
    const { size, tokens } = this.measured
    return this.size < size ? (tokens * this.size) / size : tokens + (this.size - size) / CHARS_PER_TOKEN
  }

  /** Puts messages before the task. It must come before the first event. */
  inherit({ messages, notices }: Inheritance): void {
    for (const message of messages) this.push(message)
    for (const index of notices) this.notices.add(index)
    this.inherited = this.beforeBreak = messages.length
  }

  protected push(message: Message): void {
    this.messages.push(message)
    this.size += Compaction.sizeOf(message)
  }

  /** Notes that the next message outdates the last of its kind, which may then shrink. */
  protected outdate(kind: "notes" | "roster"): void {
    const outdated = this.latest[kind]
    if (outdated !== undefined) this.notices.add(outdated)
    this.latest[kind] = this.messages.length
  }

  protected compact(cut: Compaction.Cut): void {
    if (cut.without === "history") return this.dropInherited(Math.min(cut.messages, this.inherited))
    const mayGo = (index: number): boolean =>
      cut.without === "tool-images" ? Compaction.hasSpareImages(this, index) : this.notices.has(index)
    this.rewrite((message, index) => (index < cut.messages ? Compaction.shrink(message, cut, mayGo(index)) : message))
  }

  /** Readies the messages for another model. */
  protected makePortable(): void {
    this.measured = { size: 0, tokens: 0, messages: 0 }
    this.rewrite(portable)
  }

  /** Puts one note in the place of the first messages, which is a break. */
  private dropInherited(count: number): void {
    if (count === 0) return
    const note = Compaction.noteFor(this.messages)
    this.size += Compaction.sizeOf(note)
    for (const message of this.messages.splice(0, count, note)) this.size -= Compaction.sizeOf(message)
    const moved = (index: number): number => index - count + 1
    const notices = [...this.notices].filter((index) => index >= count)
    this.notices.clear()
    for (const index of notices) this.notices.add(moved(index))
    this.latest = Record.map(this.latest, moved)
    this.inherited = moved(this.inherited)
    this.measured = { ...this.measured, messages: 0 }
    this.beforeBreak = this.messages.length
  }

  /** Changes what was sent before, which is a break. */
  private rewrite(change: (message: Message, index: number) => Message): void {
    this.beforeBreak = this.messages.length
    this.messages.forEach((message, index) => {
      const changed = change(message, index)
      if (changed === message) return
      this.size += Compaction.sizeOf(changed) - Compaction.sizeOf(message)
      this.messages[index] = changed
    })
  }
}
