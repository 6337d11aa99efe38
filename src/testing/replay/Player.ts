import * as Effect from "effect/Effect"
import * as Advice from "../../agent/Advice.js"
import { REPORT_OUTCOME } from "../../agent/Handoff.js"
import { RUNTIME_TOOLS } from "../../agent/LoopTool.js"
import { textsIn } from "../../model/Meter.js"
import * as Cause from "../../run/Cause.js"
import type { Event, EventOf, Launched } from "../../run/Event.js"
import { endingId } from "../../run/RunRecord.js"
import * as Text from "../../run/Text.js"
import { isDetour } from "../internal/FaultyModel.js"
import type { Attempt, Recording, Round, Steer, StoredCall } from "./Recording.js"

/** Where a run left its recording, and why. */
export interface Difference {
  /** From 1. */
  readonly turn: number
  readonly reason: string
  /** Whether it lies in the agent's definition, so that no fault and no schedule can have caused it. */
  readonly isInAgent: boolean
}

/** A stop from above or from outside may find a run a step further on than it was. */
const isStop = (cause: Cause.Cause): boolean => Cause.status(cause) === "aborted"

/** Whether a report or a question was refused because a child was live. */
export const isAboutLiveChildren = (refusal: string): boolean => refusal.startsWith("You still have ")

const textsOf = ({ history = [] }: EventOf<"Briefed">): string => textsIn({ system: "", messages: history }).join("\n")

/**
 * One run of the simulation, and how far it has come in its recording. It follows the run's stored events, so it stays
 * true through a crash.
 */
export class Player {
  readonly id: string
  /** Those that have a recording, by its id. */
  readonly children = new Map<string, Player>()
  /** The recording's round that it is in, and how many of the recording's replies it has had. */
  round = 0
  replies = 0
  /** How many of the recording's attempts it has begun, and how many it is done with. */
  begun = 0
  done = 0
  cause: Cause.Cause | null = null
  /** Whether its last round ended where the recording's did, and in the same way. */
  isAsStored = false
  difference: Difference | undefined
  /** Something that the run has been given, and the recording's next request had not. */
  surprise: string | undefined
  /** The recording's endings that its own stand for, by their ids, and those of its children that it has read. */
  readonly endings = new Map<string, string>()
  readonly read = new Set<string>()
  private readonly steers: Array<string> = []
  private rounds = 1
  private isOnDetour = false
  /** How far the simulation's clock is ahead of the recording's. */
  private lagMs = 0
  private readonly watchers = new Set<() => void>()

  constructor(
    readonly launched: Launched,
    readonly recording: Recording,
    readonly parent: Player | undefined
  ) {
    this.id = launched.id
    this.align(recording.launched, launched.at)
    parent?.children.set(recording.id, this)
    parent?.changed()
  }

  get storedRound(): Round | undefined {
    return this.recording.rounds[this.round]
  }

  /** The attempt that comes next, if its round has one. */
  get next(): Attempt | undefined {
    const attempt = this.recording.attempts[this.done]
    return attempt?.round === this.round ? attempt : undefined
  }

  /** The stored calls of its last reply. */
  get calls(): ReadonlyArray<StoredCall> {
    return this.isOnDetour ? [] : (this.recording.answered[this.replies - 1]?.calls ?? [])
  }

  /** Whether it has begun every attempt of its round, had every reply and made every launch. */
  get hasPlayedRound(): boolean {
    const { attempts = 0, replies = 0, ended } = this.storedRound ?? {}
    return this.begun >= attempts && this.replies >= replies && this.hasLaunched(ended?.at ?? Infinity)
  }

  /** Whether it has launched all the children that it had by a stored time. */
  hasLaunched(at: number): boolean {
    const { children } = this.recording
    return (
      this.children.size >= children.length ||
      children.every(({ id, launched }) => launched.at > at || this.children.has(id))
    )
  }

  /** Whether it has ended, and the recording does not go on from there. */
  get isOver(): boolean {
    return this.cause !== null && !(this.isAsStored && this.round + 1 < this.recording.rounds.length)
  }

  hasSteer({ event, nth }: Steer): boolean {
    return this.steers.filter((text) => text === event.text).length >= nth
  }

  /** Notes that the simulation is now at this stored event. */
  align(event: Event, now: number): void {
    this.lagMs = now - this.recording.awakeAt(event)
  }

  /** When a stored event is due in the simulation. */
  dueAt(event: Event): number {
    return this.recording.awakeAt(event) + this.lagMs
  }

  begin(attempt: Attempt, now: number): void {
    this.align(attempt.start, now)
    this.begun = Math.max(this.begun, attempt.index + 1)
    this.changed()
  }

  finish(attempt: Attempt): void {
    this.done = Math.max(this.done, attempt.index + 1)
  }

  /** Makes its last reply the next one again. */
  takeBackReply(): void {
    this.replies--
    this.done--
  }

  /** Goes on to the recording's next round. */
  nextRound(): void {
    const attempts = this.storedRound?.attempts ?? 0
    this.done = Math.max(this.done, attempts)
    this.begun = Math.max(this.begun, attempts)
    this.round++
  }

  /** Waits until a condition on this player holds. */
  until(condition: () => boolean): Effect.Effect<void> {
    return Effect.async((resume) => {
      const watcher = (): void => {
        if (condition() && this.watchers.delete(watcher)) resume(Effect.void)
      }
      this.watchers.add(watcher)
      watcher()
      return Effect.sync(() => void this.watchers.delete(watcher))
    })
  }

  /** Takes one of the run's events, as it is stored. `find` gives the player of another run. */
  apply(event: Event, find: (run: string) => Player | undefined): void {
    if (event._tag === "Briefed" && textsOf(event) !== textsOf(this.recording.briefed))
      this.surprise = "Its history has changed."
    if (event._tag === "ModelReplied") this.replied(event)
    if (event._tag === "ToolFinished") this.compare(event)
    if (event._tag === "ToolFinished" || event._tag === "Notified") {
      for (const { run, ending, handle, cause } of event.notices ?? []) {
        const child = find(run)
        const stored = child?.endings.get(ending)
        if (stored !== undefined) this.read.add(stored)
        else if (child === undefined || child.difference) this.surprise ??= `It would read of ${handle}, which differs.`
        else this.surprise ??= `It would read another ending of ${handle}: ${cause}.`
      }
    }
    if (event._tag === "Steered" && !Advice.isOwnSteer(event.text)) {
      this.steers.push(event.text)
      if (!this.recording.steers.some((steer) => steer.event.text === event.text))
        this.surprise ??= `It would read a new message: ${Text.line(event.text, 60)}`
    }
    if (event._tag === "Ended") this.ended(event.cause)
    if (event._tag === "Resumed") this.resumed(event.at)
    this.changed()
  }

  private changed(): void {
    for (const watcher of this.watchers) watcher()
  }

  private replied({ parts }: EventOf<"ModelReplied">): void {
    const attempt = this.recording.answered[this.replies]
    this.isOnDetour = attempt?.reply === undefined || (this.recording.isModel && isDetour(parts, attempt.reply.parts))
    if (attempt === undefined || this.isOnDetour) return
    this.replies++
    if (this.recording.isModel) this.finish(attempt)
  }

  /** The runtime's own results are its own wording, but for whether a launch was made and a `result` fits. */
  private compare({ call, name, status, text }: EventOf<"ToolFinished">): void {
    const stored = this.calls[call]?.result
    const isMisfit = name === REPORT_OUTCOME && status === "error" && !isAboutLiveChildren(text)
    if (stored === undefined || (name !== "subagent" && !isMisfit && RUNTIME_TOOLS.includes(name))) return
    if (status === stored.status || status === "interrupted" || stored.status === "interrupted") return
    this.surprise ??=
      status === "ok"
        ? `Its call of ${name} would not fail.`
        : `Its call of ${name} would fail: ${Text.line(text, 200)}`
  }

  private ended(cause: Cause.Cause): void {
    const { ended, replies } = this.storedRound ?? {}
    const isAlone = this.parent === undefined && ended !== undefined
    // With no parent here, what stopped that parent has stopped the run itself.
    const expected = isAlone ? Cause.originOf(ended.cause) : ended?.cause
    const isAlike = expected !== undefined && Cause.kindOf(expected) === Cause.kindOf(cause)
    this.isAsStored = isAlike && this.difference === undefined && (this.replies === replies || isStop(cause))
    this.cause = this.isAsStored && isAlone && ended.cause._tag === "ParentStopped" ? ended.cause : cause
    if (!this.isAsStored) return
    this.endings.set(
      endingId({ id: this.id, round: this.rounds }),
      endingId({ id: this.recording.id, round: this.round + 1 })
    )
  }

  private resumed(at: number): void {
    if (this.isAsStored) this.nextRound()
    if (this.isAsStored && this.storedRound !== undefined) this.align(this.storedRound.start, at)
    this.rounds++
    this.cause = null
    this.isAsStored = false
  }
}
