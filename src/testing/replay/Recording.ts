import * as Advice from "../../agent/Advice.js"
import type { Briefed, Event, EventOf, Launched } from "../../run/Event.js"
import { type Call, callsOf } from "../../run/Message.js"
import * as RunState from "../../run/RunState.js"
import * as Usage from "../../run/Usage.js"
import * as LostHosts from "./LostHosts.js"

/** A stored tool call, and what came of it. */
export interface StoredCall {
  readonly call: Call
  request?: EventOf<"ApprovalRequested">
  decision?: EventOf<"ApprovalDecided">
  started?: EventOf<"ToolStarted">
  result?: EventOf<"ToolFinished">
}

/** A message from a person or a parent. */
export interface Steer {
  readonly event: EventOf<"Steered">
  /** It is the run's `nth` with this text, from 1. */
  readonly nth: number
  /** How many attempts the run had begun when it came. */
  readonly after: number
  /** Whether it came with a resume. */
  readonly opensRound: boolean
}

/** One request to a model or a coding agent, or one start of a command or a function. */
export interface Attempt {
  readonly index: number
  /** How many replies came before it. */
  readonly turn: number
  readonly round: number
  readonly start: Event
  /** The events after its start, until the next attempt or the end of the round. */
  readonly events: Array<Event>
  readonly model: string | null
  /** The names of the tools on offer. The first release did not store them. */
  readonly names: ReadonlyArray<string> | undefined
  /** The settings of its request that the journal has. */
  readonly settings: Pick<EventOf<"ModelCalled">, "defined" | "maxOutputTokens">
  /** Whether the transcript had just been shrunk because the window was nearly full. */
  readonly isCompacted: boolean
  /** The ids of the endings, and the steers, that it was the first to read. */
  readonly endings: ReadonlyArray<string>
  readonly steers: ReadonlyArray<Steer>
  /** Whether the model had been told that it was out of turns. */
  readonly isWrapUp: boolean
  usage: Usage.Usage
  reply?: EventOf<"ModelReplied">
  failed?: EventOf<"ModelFailed">
  /** What the supervisor made of an attempt that had no reply. */
  verdict?: EventOf<"Retrying" | "Ended">
  calls: ReadonlyArray<StoredCall>
}

/** One round of a stored run. */
export interface Round {
  readonly start: EventOf<"Launched" | "Resumed">
  readonly events: Array<Event>
  ended?: EventOf<"Ended">
  /** How many attempts and replies the run had by its end. */
  attempts: number
  replies: number
}

/** What has gone into the transcript since the last attempt. */
interface News {
  readonly endings: Array<string>
  readonly steers: Array<Steer>
  isCompacted: boolean
}

const noNews = (): News => ({ endings: [], steers: [], isCompacted: false })

const NOT_OFFERED = /^(There is no tool named |\S+ (is not available until |did not run: this session))/

/** A stored run, in the form in which it is played. */
export class Recording {
  readonly id: string
  readonly children: Array<Recording> = []
  readonly rounds: Array<Round> = []
  readonly attempts: Array<Attempt> = []
  /** The attempts that had a reply, by turn. */
  readonly answered: Array<Attempt> = []
  readonly steers: Array<Steer> = []
  /** The tools that `find_tools` turned up. */
  readonly found = new Set<string>()
  /** How many other parents launched runs before it in the same millisecond. */
  rank = 0
  private readonly places = new Map<
    Event,
    { readonly workMs: number; readonly awakeAt: number; readonly round: number }
  >()
  private names: ReadonlyArray<string> | undefined
  private news = noNews()
  private isWrapUp = false

  constructor(
    readonly launched: Launched,
    readonly briefed: Briefed,
    readonly events: ReadonlyArray<Event>,
    /** Missing if it is at the top, or its parent is not in the fixture. */
    readonly parent: Recording | undefined
  ) {
    this.id = launched.id
    parent?.children.push(this)
    let state = RunState.launched(launched)
    for (const event of events) {
      state = RunState.apply(state, event)
      const awakeAt = event.at - state.suspendedMs
      this.places.set(event, { workMs: RunState.workMs(state, event.at), awakeAt, round: state.round - 1 })
      this.fold(event, state.model)
    }
  }

  /** Whether a model of this runtime worked it, and not a coding agent, a command or a function. */
  get isModel(): boolean {
    return this.launched.model !== null && this.launched.model !== "acp"
  }

  /** The tools that it called and had, which is all that is known of them where their names were not stored. */
  get used(): ReadonlyArray<string> {
    const calls = this.answered.flatMap(({ calls }) => calls)
    return calls.flatMap(({ call, started, result }) =>
      started && !NOT_OFFERED.test(result?.text ?? "") ? call.name : []
    )
  }

  /** How much of its `timeout` the run had used at an event. */
  workAt(event: Event): number {
    return this.places.get(event)?.workMs ?? 0
  }

  /** The time of an event, less the time before it in which the run's process was suspended. */
  awakeAt(event: Event): number {
    return this.places.get(event)?.awakeAt ?? event.at
  }

  /** The round of an event, from 0. */
  roundOf(event: Event): number {
    return this.places.get(event)?.round ?? 0
  }

  /** The working time between two events of one round. */
  between(from: Event, to: Event): number {
    return Math.max(0, this.workAt(to) - this.workAt(from))
  }

  private fold(event: Event, model: string | null): void {
    if (event._tag === "Launched" || event._tag === "Resumed")
      this.rounds.push({ start: event, events: [], attempts: 0, replies: 0 })
    if (event._tag === "ModelCalled" || event._tag === "ToolsChanged") this.names = event.names ?? this.names
    const round = this.rounds.at(-1)
    if (round === undefined) return
    if (event._tag === (model === null ? "ToolStarted" : "ModelCalled")) this.begin(event, model)
    else this.current?.events.push(event)
    this.takeNews(event, round)
    this.takeAnswer(event)
    this.takeCall(event)
    round.events.push(event)
    round.attempts = this.attempts.length
    round.replies = this.answered.length
    if (event._tag === "Ended") round.ended = event
  }

  /** The last attempt, if it is of the last round. */
  private get current(): Attempt | undefined {
    const last = this.attempts.at(-1)
    return last?.round === this.rounds.length - 1 ? last : undefined
  }

  private begin(start: Event, model: string | null): void {
    const { current, news } = this
    // A defect, a middleware that asked again or a move to another node is nothing that a setting decides.
    const isVoid = current?.verdict?._tag !== "Retrying" || current.verdict.reason === "defect"
    const replaced = this.isModel && current?.reply === undefined && isVoid ? current : undefined
    if (replaced !== undefined) this.attempts.pop()
    this.attempts.push({
      index: this.attempts.length,
      turn: this.answered.length,
      round: this.rounds.length - 1,
      start,
      events: [],
      model,
      names: this.names,
      settings: { ...replaced?.settings, ...(start._tag === "ModelCalled" && start) },
      isCompacted: news.isCompacted || (replaced?.isCompacted ?? false),
      endings: [...(replaced?.endings ?? []), ...news.endings],
      steers: [...(replaced?.steers ?? []), ...news.steers],
      isWrapUp: this.isWrapUp,
      usage: replaced?.usage ?? Usage.none,
      calls: []
    })
    this.news = noNews()
  }

  private takeNews(event: Event, round: Round): void {
    if (event._tag === "Notified" || event._tag === "ToolFinished")
      for (const { ending } of event.notices ?? []) this.news.endings.push(ending)
    // After a failure, it was the provider that refused the size.
    if (event._tag === "Compacted" && event.without !== "tool-images")
      this.news.isCompacted = this.current?.failed === undefined
    if (event._tag === "ToolsFound") for (const name of event.names) this.found.add(name)
    if (event._tag === "Steered" && !Advice.isOwnSteer(event.text)) {
      const nth = this.steers.filter((steer) => steer.event.text === event.text).length + 1
      const opensRound = round.events.every(({ _tag }) => _tag === "Resumed" || _tag === "ModelChanged")
      this.steers.push({ event, nth, after: this.attempts.length, opensRound })
    }
    if (event._tag === "Told") this.news.steers.push(...this.steers.filter((s) => event.steers?.includes(s.event.id)))
    if (event._tag === "Told" && event.kind === "wrap-up") this.isWrapUp = true
    if (event._tag === "ModelReplied" || event._tag === "Resumed") this.isWrapUp = false
  }

  private takeAnswer(event: Event): void {
    const attempt = this.current
    if (attempt === undefined || attempt.reply !== undefined) return
    if (event._tag === "ModelReplied" || event._tag === "ModelFailed")
      attempt.usage = Usage.add(event.usage, attempt.usage)
    if (event._tag === "ModelFailed") attempt.failed = event
    if (event._tag === "Retrying" || event._tag === "Ended") attempt.verdict ??= event
    if (event._tag !== "ModelReplied") return
    attempt.reply = event
    attempt.calls = callsOf(event.parts).map((call) => ({ call }))
    this.answered.push(attempt)
  }

  private takeCall(event: Event): void {
    const calls = this.answered.at(-1)?.calls ?? []
    const update = (call: StoredCall | undefined, change: Partial<StoredCall>): void => {
      if (call !== undefined) Object.assign(call, change)
    }
    if (event._tag === "ToolStarted") update(calls[event.call], { started: event })
    if (event._tag === "ToolFinished") update(calls[event.call], { result: event })
    if (event._tag === "ApprovalDecided")
      update(
        calls.find(({ request }) => request?.id === event.id),
        { decision: event }
      )
    if (event._tag !== "ApprovalRequested") return
    // The first release did not store the position.
    const isIts = ({ call, decision }: StoredCall): boolean =>
      call.name === event.tool && decision === undefined && JSON.stringify(call.input) === JSON.stringify(event.input)
    update(event.call === undefined ? calls.find(isIts) : calls[event.call], { request: event })
  }
}

/** The runs of a fixture, in its order. */
export const ofRuns = (runs: ReadonlyArray<{ readonly events: ReadonlyArray<Event> }>): ReadonlyArray<Recording> => {
  const byId = new Map<string | null, Recording>()
  for (const events of LostHosts.redate(runs.map((run) => run.events))) {
    const [launched, briefed] = events
    if (launched?._tag === "Launched" && briefed?._tag === "Briefed")
      byId.set(launched.id, new Recording(launched, briefed, events, byId.get(launched.parent)))
  }
  const all = [...byId.values()]
  for (const [index, recording] of all.entries()) {
    const last = all[index - 1]
    if (last?.launched.at === recording.launched.at)
      recording.rank = last.rank + Number(last.parent !== recording.parent)
  }
  return all
}
