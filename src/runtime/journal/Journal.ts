import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import type { Inheritance } from "../../agent/Inheritance.js"
import type * as LoopContext from "../../agent/LoopContext.js"
import { Transcript } from "../../agent/Transcript.js"
import * as Cause from "../../run/Cause.js"
import type { Event, Launched, Unstamped } from "../../run/Event.js"
import * as Json from "../../run/Json.js"
import { type Ending, endingId, endingOf, type Phase } from "../../run/RunRecord.js"
import * as RunState from "../../run/RunState.js"
import type { Usage } from "../../run/Usage.js"
import type { Append, Row, Service, StoreError } from "../../store/Store.js"
import * as Forks from "./Forks.js"

/** Another owner has claimed the run. */
export class Fenced extends Data.TaggedError("Fenced") {}

/** Why what was recorded is not stored. */
export type WriteFailure = StoreError | Fenced

/** What stamps a journal's events and commits them. */
export interface JournalWriter {
  now(): number
  /** Whether a write that was begun at this time still proves that its run has no other owner. */
  vouchesFor(begunAt: number): boolean
  /** Includes the journal in the next commit. */
  schedule(journal: Journal): void
}

/** A write that is on its way to the store, and what to do with the answer. */
export interface Write {
  readonly append: Append
  settle(failure: WriteFailure | undefined): void
}

/** Who hears of each event as it is recorded, and of each write that fails. */
export interface Listener {
  recorded(event: Event): void
  failed(failure: WriteFailure): void
}

const WAITING = new Set<Phase | null>(["slot", "retry", "children", "approval", "sleep", "signal"])
const CALLING = new Set<Phase | null>(Cause.StreamPhase.literals)

type Waiter = (failure: WriteFailure | undefined) => void

/**
 * The writing end of one run's journal. Recording is synchronous, so a decision and its event are one step, and all
 * that is recorded in one step is stored together or not at all.
 */
export class Journal implements LoopContext.Journal {
  /** Why the last write failed, until one succeeds. */
  failure: WriteFailure | undefined
  /** How many events it holds, stored or not. */
  length: number
  /** The transcript. While that is unloaded: how many stored events it had folded, and what has been recorded since. */
  private folded: Transcript | { readonly stored: number; readonly since: Array<Event> } = new Transcript()
  private listener: Listener | undefined
  private budget: string | undefined
  private isFrozen = false
  private events: Array<Event> = []
  private deliver: Array<Ending> = []
  private collect: Array<string> = []
  private waiters: Array<Waiter> = []
  private writing: Array<Waiter> | undefined
  private dirty = false
  private sealed = false
  private released = false
  private provenAt = 0
  private waitForStore: Effect.Effect<void> | undefined

  private constructor(
    private readonly writer: JournalWriter,
    public state: RunState.RunState,
    readonly epoch: number,
    private seq: number
  ) {
    this.length = seq
  }

  /** The journal of a new run. */
  static open(writer: JournalWriter, launched: Omit<Launched, "at">): Journal {
    const event = Object.assign({ at: writer.now() }, launched)
    const journal = new Journal(writer, RunState.launched(event), 1, 0)
    journal.events.push(event)
    journal.length++
    journal.touch()
    return journal
  }

  /** The journal of a stored run. Its first write claims the run, and is fenced if anyone wrote after `row` was read. */
  static claim(writer: JournalWriter, row: Row, events: ReadonlyArray<Event>, inheritance?: Inheritance): Journal {
    const journal = new Journal(writer, row.state, row.epoch + 1, row.seq)
    journal.folded = Forks.fold(events, inheritance)
    return journal
  }

  get isLoaded(): boolean {
    return this.folded instanceof Transcript
  }

  get transcript(): Transcript {
    if (this.folded instanceof Transcript) return this.folded
    throw new Error(`The transcript of ${this.state.id} is not loaded.`)
  }

  /** Lets the transcript go, if the store has all of it. */
  unload(): void {
    if (this.isLoaded && this.events.length === 0 && this.writing === undefined)
      this.folded = { stored: this.seq, since: [] }
  }

  /** Reads the transcript back, if it was unloaded. */
  load(store: Pick<Service, "events">): Effect.Effect<void, StoreError> {
    const { folded } = this
    if (folded instanceof Transcript) return Effect.void
    return Effect.flatMap(store.events(this.state.id), (events) =>
      Effect.flatMap(Forks.inheritedBy(store, events), (inheritance) => {
        // It may have been loaded and let go again during the read, which is then out of date.
        if (this.folded === folded) this.loadFrom(events, inheritance)
        return this.load(store)
      })
    )
  }

  /** The same from the stored events. With none, it holds only what was recorded since it was unloaded. */
  loadFrom(events: ReadonlyArray<Event>, inheritance?: Inheritance): void {
    const { folded } = this
    if (folded instanceof Transcript) return
    this.folded = Forks.fold([...events.slice(0, folded.stored), ...folded.since], inheritance)
  }

  listen(listener: Listener): void {
    this.listener = listener
  }

  record(unstamped: Unstamped, at?: number): void {
    if (this.sealed || this.isFrozen) return
    // Stamped in place, since a copy of an object of so many shapes costs as much as all that follows.
    const event = unstamped as Event & { at: number }
    event.at = at ?? this.writer.now()
    const { cause } = this.state
    // A round that was cut off is carried on, and its parent needs only the ending that comes of that.
    if (event._tag === "Resumed" && cause !== null && Cause.isCutOff(cause)) this.collect.push(endingId(this.state))
    if (event._tag === "Budgeted") this.budget = event.key
    if ("notices" in event) for (const { ending } of event.notices ?? []) this.collect.push(ending)
    this.state = RunState.apply(this.state, event)
    if (this.folded instanceof Transcript) this.folded.apply(event)
    else this.folded.since.push(event)
    this.events.push(event)
    this.length++
    this.touch()
    this.listener?.recorded(event)
  }

  show(liveness: RunState.Liveness): void {
    if (this.sealed || this.isFrozen) return
    this.state = RunState.showing(this.state, liveness)
    this.touch()
  }

  /** Records the end of the round together with its delivery. Whatever abandoned code records later is refused. */
  end(ended: Omit<Extract<Unstamped, { _tag: "Ended" }>, "_tag">, below: Usage, at?: number): Ending {
    if (this.state.cause === null) this.record({ _tag: "Ended", ...ended }, at)
    this.sealed = true
    const ending = endingOf(RunState.toRecord(this.state, this.state.countedAt, below))
    this.deliver.push(ending)
    return ending
  }

  /** Whether the run could stop here and go on elsewhere with nothing lost: no call and no command of its is under way. */
  get isBetweenSteps(): boolean {
    const { phase, model } = this.state
    if (!this.isLoaded) return true
    if (this.transcript.isInStep) return false
    if (WAITING.has(phase)) return true
    const { openCalls, checks } = this.transcript
    const isRunning = openCalls.some(({ started }) => started) || Object.values(checks).includes("started")
    return model !== null && !CALLING.has(phase) && !isRunning
  }

  /** Takes no more events before `handOver`. No step can begin, because its intent is never stored. */
  freeze(): void {
    this.isFrozen = true
  }

  /** Records that the run leaves this process in the middle of its round. */
  handOver(): void {
    this.isFrozen = false
    this.record({ _tag: "Released" })
    this.release()
  }

  /** Makes this write the owner's last, and leaves the run for a node to take. */
  release(): void {
    this.sealed = this.released = true
    this.touch()
  }

  /** Waits until all that was recorded is stored. After a failed write, this tries it again. */
  get commit(): Effect.Effect<void, WriteFailure> {
    return Effect.async((resume) => this.afterWrite((failure) => resume(failure ? Effect.fail(failure) : Effect.void)))
  }

  get stored(): Effect.Effect<void> {
    return (this.waitForStore ??= Effect.async((resume) => this.whenStored(() => resume(Effect.void))))
  }

  /** `stored` for callbacks. */
  whenStored(next: () => void): void {
    this.afterWrite((failure) => {
      // A failure has stopped the run by now, so whoever waits is about to be interrupted.
      if (failure !== undefined || this.isFrozen) return
      if (this.writer.vouchesFor(this.provenAt)) return next()
      // The process may have been frozen since the write, and the run taken from it. Only another write can tell.
      this.touch()
      this.whenStored(next)
    })
  }

  /** Takes all that is waiting, for a write that begins at this time. If that fails, it is kept for the next. */
  take(begunAt: number): Write | undefined {
    if (!this.dirty || this.failure?._tag === "Fenced") return undefined
    const { epoch, seq, events, state, deliver, collect, waiters } = this
    this.events = []
    this.deliver = []
    this.collect = []
    this.waiters = []
    this.writing = waiters
    this.dirty = false
    return {
      append: { epoch, expectedSeq: seq, events, state, deliver, collect, release: this.released, budget: this.budget },
      settle: (failure) => {
        this.writing = undefined
        this.failure = failure
        if (failure === undefined) {
          this.seq += events.length
          this.provenAt = begunAt
        } else {
          this.events = [...events, ...this.events]
          this.deliver = [...deliver, ...this.deliver]
          this.collect = [...collect, ...this.collect]
          if (failure._tag === "StoreError" && failure.isAboutData) this.mend()
          this.dirty = true
          waiters.push(...this.waiters.splice(0))
          this.listener?.failed(failure)
        }
        for (const waiter of waiters) waiter(failure)
      }
    }
  }

  /** Replaces what can never be written, so that the run's ending can be. */
  private mend(): void {
    this.events = this.events.map(Json.mend)
    this.deliver = this.deliver.map(Json.mend)
    this.state = Json.mend(this.state)
  }

  private afterWrite(waiter: Waiter): void {
    if (this.failure?._tag === "Fenced") return waiter(this.failure)
    if (!this.dirty) return this.writing ? void this.writing.push(waiter) : waiter(undefined)
    this.waiters.push(waiter)
    this.writer.schedule(this)
  }

  private touch(): void {
    if (this.dirty) return
    this.dirty = true
    this.writer.schedule(this)
  }
}
