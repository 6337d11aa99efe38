import * as Path from "node:path"
import type * as Sdk from "@agentclientprotocol/sdk"
import * as Arr from "effect/Array"
import * as Predicate from "effect/Predicate"
import * as Calls from "../../agent/Calls.js"
import type { OpenReply } from "../../agent/LoopContext.js"
import type { EventOf } from "../../run/Event.js"
import * as Json from "../../run/Json.js"
import type { Call, Part } from "../../run/Message.js"
import * as Secrets from "../../run/Secrets.js"
import * as Text from "../../run/Text.js"
import { none as NO_USAGE, type Usage } from "../../run/Usage.js"
import type { WorkerContext } from "../../runtime/Runtime.js"
import * as Confinement from "../../tools/Confinement.js"
import * as Permissions from "./Permissions.js"

const MAX_RESULT = 50_000
const MAX_REPLY_CHARS = 8_000_000
const MAX_OPEN_CALLS = 1000
const PATH_ARGUMENTS = ["file_path", "filePath", "path"]

/** A call that has no result yet. */
export class Tracked implements Permissions.Request {
  kind: Sdk.ToolKind = "other"
  title = ""
  /** Its position in the journal's last reply, once it is there. */
  index: number | undefined
  isAllowed = false
  private places: ReadonlyArray<string> = []
  private rawInput: unknown
  private rawOutput: unknown
  private content: ReadonlyArray<Sdk.ToolCallContent> = []

  constructor(
    readonly id: string,
    private readonly redact: (text: string) => string
  ) {}

  /** An update has only the fields that changed. */
  merge(update: Sdk.ToolCallUpdate): void {
    this.kind = update.kind ?? this.kind
    this.title = update.title ? Text.line(this.redact(update.title), 200) : this.title
    this.rawInput = update.rawInput ?? this.rawInput
    this.rawOutput = update.rawOutput ?? this.rawOutput
    this.content = update.content ?? this.content
    const places = [...(update.locations ?? []), ...this.content.filter((part) => part.type === "diff")]
    this.places = Arr.union(
      this.places,
      places.map(({ path }) => path)
    )
  }

  /** The files that it names: as its locations, in its diffs or in its arguments. */
  get paths(): ReadonlyArray<string> {
    const { rawInput } = this
    const given = Predicate.isRecord(rawInput) ? PATH_ARGUMENTS.map((name) => rawInput[name]) : []
    return Arr.union(this.places, given.filter(Predicate.isString).filter(Boolean))
  }

  /** Whether its model is still writing its arguments. opencode fills in the folder beforehand. */
  get isBeingWritten(): boolean {
    return Predicate.isRecord(this.rawInput) && Object.keys(this.rawInput).every((key) => key === "cwd")
  }

  /** What a person sees of it: its arguments, or else its files, and its title. */
  get input(): Record<string, unknown> {
    const { rawInput, paths, title } = this
    const own = Predicate.isRecord(rawInput) && !Json.isTooDeep(rawInput) ? rawInput : paths.length > 0 ? { paths } : {}
    const hide = (_: string, value: unknown): unknown => (Predicate.isString(value) ? this.redact(value) : value)
    const input: unknown = JSON.parse(JSON.stringify(own, hide))
    return { ...(Predicate.isRecord(input) && input), purpose: title }
  }

  get output(): string {
    const { content, rawOutput } = this
    if (Predicate.isString(rawOutput)) return rawOutput
    const texts = content.flatMap((part) =>
      part.type === "content" && part.content.type === "text" ? part.content.text : []
    )
    return texts.length > 0 || rawOutput === undefined || Json.isTooDeep(rawOutput)
      ? texts.join("\n")
      : JSON.stringify(rawOutput)
  }
}

/**
 * Writes one prompt's updates into the journal as a model's turns. The protocol does not show where a reply ends, so a
 * reply is what the agent says, and the calls that it makes until none is open.
 */
export class Recorder {
  /** How many calls are in the journal without a result. */
  open = 0
  private text = ""
  private savedChars = 0
  private shownChars = 0
  private shown: OpenReply
  private message: string | undefined
  private nextIndex = 0
  private readonly calls = new Map<string, Tracked>()
  private readonly finished = new Set<string>()

  constructor(
    private readonly run: WorkerContext,
    private readonly root: string,
    /** Collects the files that were written. An event has room for only one of a call's. */
    private readonly written: Set<string>
  ) {
    this.shown = run.asParent.runtime.feed.open(run.journal)
  }

  /** What it has said since its last reply. */
  get said(): string {
    return this.text
  }

  /** Whether the reply is larger than any that a model writes. */
  get isFlooded(): boolean {
    return this.text.length > MAX_REPLY_CHARS || this.calls.size > MAX_OPEN_CALLS
  }

  say(text: string, message: string | undefined): void {
    this.text += this.text !== "" && message !== this.message ? `\n\n${text}` : text
    this.message = message
    const piece = this.settled(this.shownChars)
    this.shownChars += piece.length
    if (piece !== "") this.shown.say("Text", this.run.redact(piece))
  }

  /** Stores what has streamed, so that it survives a crash. */
  checkpoint(): void {
    this.save(this.settled(this.savedChars))
  }

  /** The call that an update is about. It is none if the update comes late, and is not the start of another of that id. */
  track(update: Sdk.ToolCallUpdate, mayBeNew: boolean): Tracked | undefined {
    const id = update.toolCallId
    if (this.finished.has(id) && !mayBeNew) return undefined
    const call = this.calls.get(id) ?? new Tracked(id, (text) => this.run.redact(text))
    this.finished.delete(id)
    this.calls.set(id, call)
    call.merge(update)
    return call
  }

  /** Puts a call into the journal, unless it is there. */
  start(call: Tracked): void {
    if (call.index !== undefined) return
    const { journal } = this.run
    const name = Permissions.nameOf(call.kind)
    const part: Call = { _tag: "Call", id: call.id, name, input: call.input }
    if (this.open++ === 0) {
      this.nextIndex = 0
      this.reply([part], NO_USAGE, false)
    } else journal.record({ _tag: "CallAdded", call: part })
    call.index = this.nextIndex++
    journal.record({ _tag: "ToolStarted", call: call.index, name, purpose: call.title || null })
  }

  /** Gives a call its result, unless it has one. */
  finish(call: Tracked, status: EventOf<"ToolFinished">["status"], output: string): void {
    if (this.calls.get(call.id) !== call || call.index === undefined) return
    this.calls.delete(call.id)
    this.finished.add(call.id)
    this.open--
    const files = (status === "ok" && call.kind === "edit" ? call.paths : [])
      .map((path) => Path.resolve(this.root, path))
      .filter((path) => Confinement.isWithin(this.root, path))
      .map((path) => Path.relative(this.root, path))
    for (const file of files) this.written.add(file)
    const [wrote] = files
    const text = Text.abridge(this.run.redact(output), MAX_RESULT) || "(no output)"
    const name = Permissions.nameOf(call.kind)
    this.run.journal.record({ _tag: "ToolFinished", call: call.index, name, text, status, ...(wrote && { wrote }) })
  }

  /** The calls that are in the journal without a result. */
  get openCalls(): ReadonlyArray<Tracked> {
    return [...this.calls.values()].filter(({ index }) => index !== undefined)
  }

  /** Records the end of the prompt: with a last reply, which may have been `cut` at the output cap, or with none. */
  end(usage: Usage, last: { readonly cut: boolean } | undefined): void {
    const { journal } = this.run
    for (const open of journal.transcript.openCalls) Calls.interrupt(journal, open)
    if (last !== undefined) return this.reply([], usage, last.cut)
    this.save(this.text.slice(this.savedChars))
    journal.record({ _tag: "ModelFailed", usage })
  }

  /** Its text from a place on. An end that may be the start of a key waits for the rest. */
  private settled(from: number): string {
    const rest = this.text.slice(from)
    return rest.slice(0, Secrets.settledLength(rest, this.run.keys))
  }

  private save(piece: string): void {
    if (piece === "") return
    this.run.journal.record({ _tag: "Streamed", text: this.run.redact(piece) })
    this.savedChars += piece.length
  }

  private reply(calls: ReadonlyArray<Call>, usage: Usage, cut: boolean): void {
    const said: ReadonlyArray<Part> = this.text === "" ? [] : [{ _tag: "Text", text: this.run.redact(this.text) }]
    this.text = ""
    this.savedChars = this.shownChars = 0
    this.run.journal.record({ _tag: "ModelReplied", parts: [...said, ...calls], usage, cut, woken: false })
    this.shown = this.run.asParent.runtime.feed.open(this.run.journal)
  }
}
