import type { LanguageModelV3StreamPart, SharedV3ProviderMetadata } from "@ai-sdk/provider"
import * as Predicate from "effect/Predicate"
import { callsOf, type Message, type Part } from "../run/Message.js"
import * as Json from "./Json.js"
import type { Meter } from "./Meter.js"
import type { Progress } from "./Model.js"

interface Block {
  readonly tag: Part["_tag"]
  readonly id: string
  name: string
  /** Its text, or a call's arguments. */
  text: string
  meta: SharedV3ProviderMetadata | undefined
}

/** A reply while it streams. */
export interface Draft {
  /** Takes the next event. Those that are not about text, reasoning or calls change nothing. */
  readonly add: (event: LanguageModelV3StreamPart) => void
  /** How many texts, reasonings and calls it has. */
  readonly length: () => number
  /** Whether a call was announced and never finished. */
  readonly hasOpenCall: () => boolean
  /** The reply so far, with no call id that it or the transcript already has. */
  readonly parts: (transcript: ReadonlyArray<Message>) => ReadonlyArray<Part>
}

const REASONING: Progress = { _tag: "Reasoning" }
const CALL: Progress = { _tag: "Call" }
const CLOSED: Progress = { _tag: "Closed" }

const partOf = ({ tag, id, name, text, meta }: Block, unique: (id: string) => string): Part => {
  const kept = meta === undefined ? {} : { meta: Json.plain(meta) }
  if (tag !== "Call") return { _tag: tag, text, ...kept }
  const parsed = text.trim() === "" ? {} : Json.parse(text)
  // Some servers encode the arguments twice.
  const input = typeof parsed === "string" ? Json.parse(parsed) : parsed
  const args = Predicate.isRecord(input) ? { input } : { input: {}, malformed: text }
  return { _tag: tag, id: unique(id), name, ...args, ...kept }
}

const idsAfter = (transcript: ReadonlyArray<Message>): ((id: string) => string) => {
  const taken = new Set<string>()
  for (const message of transcript) {
    if (message.role === "assistant") for (const call of callsOf(message.parts)) taken.add(call.id)
  }
  return (wanted) => {
    const stem = wanted || "call"
    let id = stem
    for (let n = taken.size + 1; taken.has(id); n++) id = `${stem}_${n}`
    taken.add(id)
    return id
  }
}

/** Takes more of a text, a reasoning or a call's arguments. */
export type OnDelta = (tag: Part["_tag"], text: string) => void

/** Meters and reports each delta. */
export const reporter =
  (onProgress: (progress: Progress) => void, meter: Pick<Meter, "deliver">): OnDelta =>
  (tag, text) => {
    if (text === "") return
    meter.deliver(text)
    onProgress(tag === "Call" ? CALL : { _tag: tag, text })
  }

/** Starts a reply, whose content is reported and metered as it comes. */
export const make = (
  onProgress: (progress: Progress) => void,
  meter: Pick<Meter, "deliver">,
  onDelta: OnDelta = reporter(onProgress, meter)
): Draft => {
  const blocks: Array<Block> = []
  const open: Record<Part["_tag"], Map<string, Block>> = { Text: new Map(), Reasoning: new Map(), Call: new Map() }

  const block = (tag: Part["_tag"], id: string, meta: SharedV3ProviderMetadata | undefined): Block => {
    let found = open[tag].get(id)
    if (found === undefined) {
      found = { tag, id, name: "", text: "", meta: undefined }
      open[tag].set(id, found)
      blocks.push(found)
    }
    for (const provider in meta) {
      found.meta = { ...found.meta, [provider]: { ...found.meta?.[provider], ...meta[provider] } }
    }
    return found
  }

  const add = (event: LanguageModelV3StreamPart): void => {
    switch (event.type) {
      case "text-start":
      case "text-end":
        block("Text", event.id, event.providerMetadata)
        if (event.type === "text-end") open.Text.delete(event.id)
        return
      case "text-delta":
        block("Text", event.id, event.providerMetadata).text += event.delta
        return onDelta("Text", event.delta)
      case "reasoning-start":
        block("Reasoning", event.id, event.providerMetadata)
        return onProgress(REASONING)
      case "reasoning-delta":
        block("Reasoning", event.id, event.providerMetadata).text += event.delta
        return onDelta("Reasoning", event.delta)
      case "reasoning-end":
        block("Reasoning", event.id, event.providerMetadata)
        open.Reasoning.delete(event.id)
        return onProgress(CLOSED)
      case "tool-input-start":
        // A tool that the provider runs itself is not ours to answer.
        if (event.providerExecuted !== true) block("Call", event.id, event.providerMetadata).name = event.toolName
        return onProgress(CALL)
      case "tool-input-delta":
        if (open.Call.has(event.id)) block("Call", event.id, event.providerMetadata).text += event.delta
        return onDelta("Call", event.delta)
      case "tool-call":
        if (event.providerExecuted !== true) {
          if (!open.Call.has(event.toolCallId)) onProgress(CALL)
          const call = block("Call", event.toolCallId, event.providerMetadata)
          if (call.text === "") meter.deliver(event.input)
          call.name = event.toolName
          call.text = event.input
          open.Call.delete(event.toolCallId)
        }
        return onProgress(CLOSED)
      default:
        return
    }
  }

  return {
    add,
    length: () => blocks.length,
    hasOpenCall: () => open.Call.size > 0,
    parts: (transcript) => {
      const unique = idsAfter(transcript)
      return blocks.filter(({ tag, text }) => tag !== "Text" || text !== "").map((block) => partOf(block, unique))
    }
  }
}
