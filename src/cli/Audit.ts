import * as Arr from "effect/Array"
import { type Cause, type Event, type EventOf, type RunRecord, Usage } from "../index.js"

/** A failure that came more than once. */
export interface Repeat {
  /** A tool's name, the reason for a retry, or `accept`. */
  readonly source: string
  /** Its first wording. Others may differ in their numbers. */
  readonly message: string
  readonly count: number
}

/** What one run was given, did and gave back. */
export interface Audit
  extends Pick<RunRecord, "id" | "session" | "parent" | "agent" | "model" | "status" | "turns" | "modelCalls">,
    Pick<RunRecord, "retries" | "toolCalls" | "toolErrors" | "usage"> {
  readonly cause: Cause.Cause | null
  readonly handedOver: {
    readonly task: string
    /** The instructions, context files, task and attachments together. */
    readonly characters: number
    /** The files that were put into its prompt. */
    readonly files: ReadonlyArray<string>
    readonly steers: ReadonlyArray<string>
  }
  readonly cameBack: Pick<RunRecord, "outcome" | "result" | "files">
  /** How often it called each tool. */
  readonly calls: Readonly<Record<string, number>>
  /** Input plus output over all its calls, without and with its descendants. */
  readonly totalTokens: number
  readonly treeTokens: number
  readonly repeatedErrors: ReadonlyArray<Repeat>
  /** Every verdict of `accept` and `apply`, in order. */
  readonly checks: ReadonlyArray<Pick<EventOf<"Checked">, "step" | "passed" | "output">>
  /** The size of all that it read and wrote. */
  readonly transcriptCharacters: number
  /** What its parent's notices held of it, or `null` if it has no parent run. */
  readonly parentSaw: { readonly characters: number; readonly share: number } | null
}

type Notice = EventOf<"Notified">["notices"][number]

const FILE_IN_PROMPT = /^<file name="(.*)">$/gm

const sum = (numbers: Iterable<number>): number => Arr.reduce(numbers, 0, (a, b) => a + b)

/** What an event adds to an audit: the text that the run read or wrote, its children's notices, and a failure. */
interface Contribution {
  readonly texts?: ReadonlyArray<string>
  readonly notices?: ReadonlyArray<Notice> | undefined
  readonly failure?: Omit<Repeat, "count"> | false
}

const contributionOf = (event: Event): Contribution => {
  switch (event._tag) {
    case "Briefed":
      return { texts: [event.system, event.prompt, ...(event.history ?? []).map((message) => JSON.stringify(message))] }
    case "ModelReplied":
      return {
        texts: event.parts.map((part) =>
          part._tag === "Call" ? (part.malformed ?? JSON.stringify(part.input)) : part.text
        )
      }
    case "CallAdded":
      return { texts: [JSON.stringify(event.call.input)] }
    case "Told":
      return { texts: [event.text] }
    case "Notified":
      return { notices: event.notices }
    case "ToolFinished": {
      const { name, text, notices, status } = event
      return { texts: [text], notices, failure: status === "error" && { source: name, message: text } }
    }
    case "Retrying":
      return { failure: { source: event.reason, message: event.message } }
    case "Checked":
      return { failure: !event.passed && { source: event.step, message: event.output } }
    case "Launched":
    case "Connected":
    case "Isolated":
    case "Working":
    case "Waiting":
    case "Steered":
    case "CoolingDown":
    case "ModelCalled":
    case "Streamed":
    case "ModelFailed":
    case "Compacted":
    case "ToolsChanged":
    case "ModelChanged":
    case "ToolStarted":
    case "ToolsFound":
    case "ApprovalRequested":
    case "ApprovalDecided":
    case "StepStarted":
    case "StepFinished":
    case "WaitStarted":
    case "WaitEnded":
    case "Signalled":
    case "SignalRefused":
    case "Noted":
    case "Planned":
    case "Checking":
    case "InputsChanged":
    case "Taken":
    case "Released":
    case "Suspended":
    case "Masked":
    case "Budgeted":
    case "Abandoned":
    case "Ended":
    case "Resumed":
      return {}
  }
}

const noticesOf = (event: Event): ReadonlyArray<Notice> => contributionOf(event).notices ?? []

const textsOf = (event: Event): ReadonlyArray<string> => contributionOf(event).texts ?? []

const sizeOf = (event: Event): number =>
  sum([...textsOf(event), ...noticesOf(event).map(({ text }) => text)].map((text) => text.length))

const repeatsIn = (events: ReadonlyArray<Event>): ReadonlyArray<Repeat> => {
  const kinds = new Map<string, Repeat>()
  for (const failure of events.flatMap((event) => contributionOf(event).failure || [])) {
    const kind = `${failure.source}: ${failure.message.replace(/\d+/g, "#")}`
    const first = kinds.get(kind) ?? { ...failure, count: 0 }
    kinds.set(kind, { ...first, count: first.count + 1 })
  }
  return [...kinds.values()].filter(({ count }) => count > 1).sort((a, b) => b.count - a.count)
}

const callsIn = (events: ReadonlyArray<Event>): Audit["calls"] => {
  const calls = new Map<string, number>()
  const replied = events.flatMap((event) => (event._tag === "ModelReplied" ? event.parts : []))
  for (const part of [...replied, ...events.flatMap((event) => (event._tag === "CallAdded" ? event.call : []))]) {
    if (part._tag === "Call") calls.set(part.name, (calls.get(part.name) ?? 0) + 1)
  }
  return Object.fromEntries(calls)
}

/** How much of each child a journal's notices hold, by the child's id. An ending that was read twice counts once. */
export const seenIn = (events: ReadonlyArray<Event>): ReadonlyMap<string, number> => {
  const shortestFirst = events.flatMap(noticesOf).sort((a, b) => a.text.length - b.text.length)
  const seen = new Map<string, number>()
  for (const { run, text } of new Map(shortestFirst.map((notice) => [notice.ending, notice])).values()) {
    seen.set(run, (seen.get(run) ?? 0) + text.length)
  }
  return seen
}

/** The audit of a run, from its journal and the characters of it that its parent saw. */
export const make = (record: RunRecord, events: ReadonlyArray<Event>, seen: number): Audit => {
  const { id, session, parent, agent, model, status, cause, task, outcome, result, files } = record
  const { turns, modelCalls, retries, toolCalls, toolErrors, usage, treeUsage } = record
  const brief = events.filter((event) => event._tag === "Briefed").flatMap(textsOf)
  // A worker that is not a model writes nothing but its outcome.
  const transcriptCharacters = sum(events.map(sizeOf)) + (model === null ? (outcome?.length ?? 0) : 0)
  const counts = { turns, modelCalls, retries, toolCalls, toolErrors, calls: callsIn(events) }
  return {
    id,
    session,
    parent,
    agent,
    model,
    status,
    cause,
    handedOver: {
      task,
      characters: sum(brief.map((text) => text.length)),
      files: brief.flatMap((text) => [...text.matchAll(FILE_IN_PROMPT)].flatMap(([, name]) => name ?? [])),
      steers: events.flatMap((event) => (event._tag === "Steered" ? event.text : []))
    },
    cameBack: { outcome, result, files },
    ...counts,
    usage,
    totalTokens: Usage.tokens(usage),
    treeTokens: Usage.tokens(treeUsage),
    repeatedErrors: repeatsIn(events),
    checks: events
      .filter((event) => event._tag === "Checked")
      .map(({ step, passed, output }) => ({ step, passed, output })),
    transcriptCharacters,
    parentSaw: parent === null ? null : { characters: seen, share: seen / Math.max(transcriptCharacters, seen, 1) }
  }
}
