import type { EventOf } from "../run/Event.js"
import { type Message, type Part, withoutReasoning } from "../run/Message.js"
import * as Text from "../run/Text.js"

/** In the first `messages` messages, whatever may shrink is cut to about `keep` characters. */
export type Cut = Omit<EventOf<"Compacted">, "_tag" | "at">

/** A transcript, as far as compaction cares. */
export interface Shrinkable {
  readonly messages: ReadonlyArray<Message>
  /** In characters. */
  readonly size: number
  /** The user messages that hold notices, outdated notes or the images of results. All others, the task and steers among them, are kept whole. */
  readonly notices: ReadonlySet<number>
  /** How many of the messages come before the task. They alone can be left out altogether. */
  readonly inherited?: number
}

/** With more in a request, Anthropic refuses those of over 2,000 pixels a side. */
export const MAX_IMAGES = 20

const STUB = 400
/** As many characters as the tokens of a large image would hold. */
const IMAGE_SIZE = 5600
const NEWEST = [16_000, 4000, 1000]
/** Shrinking starts at this share of the window and aims for the next, so that the cache is not lost at every turn. */
export const FULL = 0.8
const ROOMY = 0.5

// The margin leaves room for the mark, so that what has been cut is not cut again.
const shorten = (text: string, keep: number): string => (text.length > keep + 100 ? Text.abridge(text, keep) : text)

// Signed reasoning goes back unchanged or not at all.
const shrinkPart = (part: Part, keep: number): Part => {
  if (part._tag === "Reasoning") return part
  if (part._tag === "Text") return { ...part, text: shorten(part.text, keep) }
  const entries = Object.entries(part.input)
  return {
    ...part,
    input: Object.fromEntries(entries.map(([k, v]) => [k, typeof v === "string" ? shorten(v, keep) : v]))
  }
}

const withoutImages = (message: Message): Message => {
  if (message.role !== "user" || !message.images?.length) return message
  const names = message.images.map(({ name }) => name).join(", ")
  return { role: "user", text: `${message.text}\n\n[No longer shown, to make room: ${names}]` }
}

const shorter = (message: Message, keep: number, isNotice: boolean): Message => {
  switch (message.role) {
    case "user":
      return isNotice ? { ...message, text: shorten(message.text, keep) } : message
    case "assistant":
      return { ...message, parts: message.parts.map((part) => shrinkPart(part, keep)) }
    case "tool":
      return { ...message, results: message.results.map((result) => ({ ...result, text: shorten(result.text, keep) })) }
  }
}

/** The message with its bulk cut to about `keep` characters a piece, and without what the cut takes whole. */
export const shrink = (message: Message, { keep, without }: Cut, isNotice: boolean): Message => {
  const losesImages = without === "images" || (without === "tool-images" && isNotice)
  const rest = without === "reasoning" ? withoutReasoning(message) : losesImages ? withoutImages(message) : message
  return shorter(rest, keep, isNotice)
}

const sizeOfPart = (part: Part): number => {
  if (part._tag === "Call") return JSON.stringify(part.input).length
  // Reasoning may come encrypted, with little or no text.
  const hidden = part._tag === "Reasoning" && part.meta !== undefined ? JSON.stringify(part.meta).length : 0
  return Math.max(part.text.length, hidden)
}

/** About how many characters a message takes in a request. */
export const sizeOf = (message: Message): number => {
  switch (message.role) {
    case "user":
      return message.text.length + (message.images?.length ?? 0) * IMAGE_SIZE
    case "assistant":
      return message.parts.reduce((n, part) => n + sizeOfPart(part), 0)
    case "tool":
      return message.results.reduce((n, result) => n + result.text.length, 0)
  }
}

const imagesIn = (message: Message): number => (message.role === "user" ? (message.images?.length ?? 0) : 0)

/** Whether a message's images are not the task's own: those of results, and those that came before the task. */
export const hasSpareImages = ({ notices, inherited = 0 }: Shrinkable, index: number): boolean =>
  index < inherited || notices.has(index)

/** The cut that takes such images out of the first `count` messages, if they hold any. */
export const withoutToolImages = (transcript: Shrinkable, count = transcript.messages.length): Cut | undefined =>
  transcript.messages.some(
    (message, index) => index < count && imagesIn(message) > 0 && hasSpareImages(transcript, index)
  )
    ? { messages: count, keep: Infinity, without: "tool-images" }
    : undefined

/** The cut that makes way for the newest results' images, if a request would hold too many. */
export const forImages = (transcript: Shrinkable): Cut | undefined => {
  const { messages, notices, inherited = 0 } = transcript
  if (notices.size + inherited === 0) return undefined
  if (messages.reduce((n, message) => n + imagesIn(message), 0) <= MAX_IMAGES) return undefined
  return withoutToolImages(
    transcript,
    messages.findLastIndex(({ role }) => role === "assistant")
  )
}

const LEFT_OUT = "\n\n[Messages that followed are left out, to make room.]"
const NOTE = 1000

/** What stands for the first messages of a conversation once they are left out: how it began. */
export const noteFor = ([first]: ReadonlyArray<Message>): Message => {
  const text = first?.role === "user" ? first.text : ""
  return { role: "user", text: text.endsWith(LEFT_OUT) ? text : shorten(text, NOTE) + LEFT_OUT }
}

/** The fewest of the first `inherited` messages whose going saves this much, or else all, and what that saves. */
const toLeaveOut = (
  messages: ReadonlyArray<Message>,
  inherited: number,
  wanted: number
): { readonly count: number; readonly saved: number } => {
  let [count, saved] = [0, -sizeOf(noteFor(messages))]
  for (const message of messages.slice(0, inherited)) {
    // A result cannot stay without its call.
    if (saved >= wanted && message.role !== "tool") break
    saved += sizeOf(message)
    count++
  }
  return saved > 0 ? { count, saved } : { count: 0, saved: 0 }
}

/**
 * The cuts that make room in a window of this many characters, each only if those before it are not enough: old output
 * and reasoning, images that the model has seen, the newest turn's output, its reasoning, and the oldest of the messages
 * before the task. None if there is room already, or if nothing can shrink.
 */
export const plan = ({ messages, size, notices, inherited = 0 }: Shrinkable, window: number): ReadonlyArray<Cut> => {
  if (size <= window * FULL) return []
  const cuts: Array<Cut> = []
  const smaller = [...messages]
  let left = size
  /** Shrinks the messages from `from` on, and gives how much that saved. */
  const apply = (cut: Cut, from: number): number => {
    const before = left
    smaller.slice(from, cut.messages).forEach((message, offset) => {
      const shrunk = shrink(message, cut, notices.has(from + offset))
      left += sizeOf(shrunk) - sizeOf(message)
      smaller[from + offset] = shrunk
    })
    return before - left
  }

  const newest = Math.max(
    0,
    messages.findLastIndex(({ role }) => role === "assistant")
  )
  const oldest = (count: number): Cut => ({ messages: count, keep: STUB, without: "reasoning" })
  let old = 0
  while (old < newest && left > window * ROOMY) apply(oldest(old + 1), old++)
  if (left < size) cuts.push(oldest(old))
  const images: Cut = { messages: newest, keep: STUB, without: "images" }
  if (left > window * FULL && apply(images, 0) > 0) cuts.push(images)

  // Each of these takes all that the one before it does, so only the last that is needed is made.
  const all = messages.length
  const hardest: Cut = { messages: all, keep: Math.min(...NEWEST), without: "reasoning" }
  const harder: ReadonlyArray<Cut> = [...NEWEST.map((keep) => ({ messages: all, keep })), hardest]
  const least = (): number =>
    smaller.reduce(
      (sum, message, index) =>
        index < newest ? sum : sum + sizeOf(shrink(message, hardest, notices.has(index))) - sizeOf(message),
      left
    )
  const floor = inherited > 0 && left > window * FULL ? least() : 0
  const { count, saved } = toLeaveOut(smaller, floor > window * FULL ? inherited : 0, floor - window * ROOMY)
  left -= saved
  let last: Cut | undefined
  for (const cut of harder) if (left > window * FULL && apply(cut, Math.max(newest, count)) > 0) last = cut
  if (last !== undefined) cuts.push(last)
  // It moves the other messages, so it comes after the cuts that count them.
  if (count > 0) cuts.push({ messages: count, keep: 0, without: "history" })
  return cuts
}
