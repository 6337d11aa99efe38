import * as Envelope from "../run/Envelope.js"
import type { Briefed, Event, EventOf, Inputs, Notice } from "../run/Event.js"
import { type Call, type CallResult, callsOf, type Image, textOf } from "../run/Message.js"
import { ASK_PARENT, Handoff, REPORT_OUTCOME } from "./Handoff.js"
import { Holdups } from "./Holdups.js"
import { MessageList } from "./MessageList.js"
import { Notes } from "./Notes.js"
import { Orchestration } from "./Orchestration.js"
import { Sightings } from "./Sightings.js"

/** A call of the last reply that has no result yet. */
export interface OpenCall {
  /** Its position in the reply. */
  readonly index: number
  readonly call: Call
  readonly started: boolean
}

/** A text that is owed a turn. */
export interface Steer {
  readonly id: string
  readonly text: string
}

/** A last reply that would end the run: with a call to `report_outcome` or `ask_parent`, or with no call. */
export interface Closing {
  readonly call: Call | undefined
  /** It meant to call a tool, and holds no call. */
  readonly missedCall?: boolean
}

/** The request for approval of a call of the last reply, and its answer if it has one. */
export interface Approval {
  readonly call: number
  readonly request: EventOf<"ApprovalRequested">
  readonly decision?: EventOf<"ApprovalDecided">
}

/** A step of acceptance since the last reply: `started` if its result was never stored. */
export type Check = "started" | EventOf<"Checked">

const NONE: ReadonlyArray<never> = []

/** Where a run's conversation stands, folded from its events. A worker is built from this alone, at every start. */
export class Transcript extends MessageList {
  brief: Omit<Briefed, "_tag" | "at"> = { system: "", prompt: "", images: [], guarded: {} }
  readonly handoff = new Handoff()
  readonly notes = new Notes()
  holdups = new Holdups()
  readonly sightings = new Sightings()
  /** The digest of the tools of its last request, if the journal has one. */
  tools: string | undefined
  /** The discoverable tools that `find_tools` has turned up. */
  readonly found = new Set<string>()
  /** What it has been told about its tools. */
  instructions: ReadonlyArray<string> = NONE
  /** The ids of the endings that it has taken. */
  readonly taken = new Set<string>()
  /** Steers that are not in a message yet, and those that are, but have had no reply. */
  waitingSteers: ReadonlyArray<Steer> = []
  unansweredSteers: ReadonlyArray<Steer> = []
  closing: Closing | undefined
  /** Whether an ending came while the run was idle, so that the next turn is not counted. */
  woken = false
  /** What the run has been told since it last did something, so that it is told once. */
  readonly told = new Set<EventOf<"Told">["kind"]>()
  reworks = 0
  checks: { accept?: Check; apply?: Check } = {}
  /** Whether an `apply` was started whose result nobody knows. It stays so until the run is rejected, and a person told. */
  isApplyUnknown = false
  /** The files of its inputs as it was given them, or has left them. Absent unless it is of a job. */
  inputFiles: Inputs["files"] | undefined
  /** How far the `setup` of its worktree has come. */
  setup: "unfinished" | "done" | undefined
  /** Whether the runtime has hidden a key in something that the model reads. */
  isMasked = false
  /** The session that its coding agent last opened. */
  connection: EventOf<"Connected"> | undefined
  approvals: ReadonlyArray<Approval> = NONE
  /** How many replies it holds. With a call's index, this names the call for good. */
  replies = 0

  private calls: ReadonlyArray<Call> = []
  private results: Array<CallResult | undefined> = []
  private started: Array<boolean> = []
  /** The images of the results so far, by call. Few runs have any. */
  private images: Array<ReadonlyArray<Image>> | undefined
  private tookNotices = false
  private durable: Orchestration | undefined

  get openCalls(): ReadonlyArray<OpenCall> {
    const open: Array<OpenCall> = []
    this.calls.forEach((call, index) => {
      if (this.results[index] === undefined) open.push({ index, call, started: this.started[index] === true })
    })
    return open
  }

  /** The results that the calls of the last reply have. */
  get resultsSoFar(): ReadonlyArray<CallResult> {
    return this.results.filter((result) => result !== undefined)
  }

  /** Only a function has steps and signals, so this is made when it is first used. */
  get orchestration(): Orchestration {
    return (this.durable ??= new Orchestration())
  }

  /** Whether a `Durable.step` has started and not finished. */
  get isInStep(): boolean {
    return Boolean(this.durable?.underWay.size)
  }

  /** How many images the results of the last reply have brought, while some calls are open. */
  get openImages(): number {
    return this.images?.flat().length ?? 0
  }

  apply(event: Event): void {
    switch (event._tag) {
      case "Briefed":
        if (event.history !== undefined) this.inherit({ messages: event.history, notices: NONE })
        this.brief = event
        this.inputFiles = event.inputs?.files
        this.size += event.system.length
        return this.push({ role: "user", text: event.prompt, images: event.images })
      case "Steered":
        this.waitingSteers = [...this.waitingSteers, event]
        return
      case "Told":
        if (event.handles !== undefined) this.sightings.listed(event.handles)
        return this.tell(event)
      case "Notified":
        this.woken ||= this.closing !== undefined && this.closing.call === undefined
        this.closing = undefined
        for (const notice of event.notices) {
          this.notices.add(this.messages.length)
          this.push({ role: "user", text: this.take(notice) })
        }
        return
      case "ModelReplied":
        this.handoff.replied(event)
        this.sightings.replied()
        return this.reply(event)
      case "Connected":
        this.connection = event
        return
      case "CallAdded":
        return this.addCall(event.call)
      case "ToolStarted":
        this.started[event.call] = true
        this.durable?.underWay.clear()
        return
      case "ToolFinished":
        if (event.wrote !== undefined) this.handoff.wrote(event.wrote)
        return this.answer(event)
      case "ToolsFound":
        for (const name of event.names) this.found.add(name)
        return
      case "Compacted":
        this.sightings.compacted()
        return this.compact(event)
      case "ModelCalled":
        this.handoff.called()
        this.holdups.called()
        this.tools = event.tools ?? this.tools
        return
      case "ToolsChanged":
        this.tools = event.tools
        this.beforeBreak = this.messages.length
        return
      case "ModelChanged":
        return this.makePortable()
      case "Checking":
        if (event.step === "setup") this.setup = "unfinished"
        else this.checks[event.step] = "started"
        this.isApplyUnknown ||= event.step === "apply"
        return
      case "Checked":
        if (event.step !== "setup") this.checks[event.step] = event
        else if (event.passed) this.setup = "done"
        this.isApplyUnknown &&= event.step !== "apply"
        return
      case "InputsChanged":
        this.inputFiles = { ...this.inputFiles, ...event.files }
        return
      case "Masked":
        this.isMasked = true
        return
      case "ApprovalRequested":
        return this.ask(event)
      case "ApprovalDecided":
        this.approvals = this.approvals.map((each) =>
          each.request.id === event.id ? { ...each, decision: event } : each
        )
        return
      case "StepStarted":
      case "StepFinished":
      case "WaitStarted":
      case "WaitEnded":
      case "Signalled":
      case "SignalRefused":
        return this.orchestration.apply(event)
      case "Streamed":
        return this.handoff.streamed(event.text)
      case "Ended":
        if (event.cause._tag === "Rejected") this.isApplyUnknown = false
        // A command or a function has no next reply, which is what outdates the checks of a model.
        if (event.cause._tag === "Rejected" || event.cause._tag === "Completed") this.checks = {}
        return this.handoff.ended(event.cause)
      case "Noted":
        return this.notes.noted(event)
      case "Planned":
        return this.notes.planned(event.todo)
      case "CoolingDown":
        return this.holdups.hold(`${event.provider} was cooling down after a rate limit or an overload`)
      case "Retrying":
        return event.reason === "model-error" ? this.holdups.hold(event.message) : undefined
      case "Resumed":
        this.handoff.resumed()
        this.holdups = new Holdups()
        this.told.clear()
        if (event.fresh || event.followUp) this.reworks = 0
        return
      case "Launched":
      case "Isolated":
      case "Budgeted":
      case "Working":
      case "Waiting":
      case "ModelFailed":
      case "Taken":
      case "Released":
      case "Suspended":
      case "Abandoned":
        return
      default:
        return event satisfies never
    }
  }

  private ask(request: EventOf<"ApprovalRequested">): void {
    // The first release did not store the position.
    const json = JSON.stringify(request.input)
    const isIts = ({ call }: OpenCall): boolean => call.name === request.tool && JSON.stringify(call.input) === json
    const call = request.call ?? this.openCalls.find(isIts)?.index ?? -1
    this.approvals = [...this.approvals.filter((each) => each.call !== call), { call, request }]
  }

  private take(notice: Notice): string {
    this.taken.add(notice.ending)
    this.sightings.read(notice.handle)
    return Envelope.render(notice)
  }

  private tell({ kind, text, steers }: EventOf<"Told">): void {
    if (steers !== undefined) {
      this.unansweredSteers = [...this.unansweredSteers, ...this.waitingSteers.filter(({ id }) => steers.includes(id))]
      this.waitingSteers = this.waitingSteers.filter(({ id }) => !steers.includes(id))
    }
    if (kind === "rework") this.reworks++
    if (kind === "tools") this.instructions = [...this.instructions, text]
    if (kind === "notes" || kind === "roster") this.outdate(kind)
    this.told.add(kind)
    this.closing = undefined
    this.checks = {}
    this.push({ role: "user", text })
  }

  private reply({ parts, usage, missedCallAt }: EventOf<"ModelReplied">): void {
    this.replies++
    this.approvals = NONE
    if (usage.inputTokens > 0 && !usage.estimated)
      this.measured = { size: this.size, tokens: usage.inputTokens, messages: this.messages.length }
    this.calls = callsOf(parts)
    this.results = this.calls.map(() => undefined)
    this.started = this.calls.map(() => false)
    this.unansweredSteers = []
    this.woken = this.tookNotices = false
    this.checks = {}
    this.closing = this.calls.length === 0 ? { call: undefined, missedCall: missedCallAt !== undefined } : undefined
    const spoke = textOf(parts).trim() !== ""
    if (this.told.size > 0 && (spoke || this.calls.some(({ name }) => name !== REPORT_OUTCOME))) this.told.clear()
    // Providers refuse a message with nothing in it.
    if (spoke || this.calls.length > 0) this.push({ role: "assistant", parts })
  }

  private addCall(call: Call): void {
    this.calls = [...this.calls, call]
    this.results.push(undefined)
    const index = this.messages.findLastIndex(({ role }) => role === "assistant")
    const reply = this.messages[index]
    if (reply?.role === "assistant") this.messages[index] = { role: "assistant", parts: [...reply.parts, call] }
  }

  private answer({ call: index, text, status, notices = [], images }: EventOf<"ToolFinished">): void {
    const call = this.calls[index]
    if (call === undefined) return
    const whole = notices.length === 0 ? text : [...notices.map((notice) => this.take(notice)), text].join("\n").trim()
    this.results[index] = { id: call.id, name: call.name, text: whole, isError: status !== "ok" }
    if (images !== undefined) (this.images ??= [])[index] = images
    this.tookNotices ||= notices.length > 0
    if (status === "ok" && (call.name === REPORT_OUTCOME || call.name === ASK_PARENT)) this.closing ??= { call }

    const { results } = this
    if (!results.every((result) => result !== undefined)) return
    this.push({ role: "tool", results })
    if (this.images !== undefined) this.showImages(this.images.flat())
    // A report that was written before the model read a child's ending cannot have taken it into account.
    if (this.tookNotices) this.closing = undefined
  }

  /** Chat Completions takes no image in a result, and every API takes one in a user message. */
  private showImages(images: ReadonlyArray<Image>): void {
    this.images = undefined
    this.notices.add(this.messages.length)
    this.push({
      role: "user",
      text: `The images of those results: ${images.map(({ name }) => name).join(", ")}`,
      images
    })
  }
}
