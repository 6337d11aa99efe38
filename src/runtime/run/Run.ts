import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as FiberId from "effect/FiberId"
import type * as Redacted from "effect/Redacted"
import type * as Scope from "effect/Scope"
import type * as Tracer from "effect/Tracer"
import type { Farewell, Self } from "../../actor/Actor.js"
import { hibernate } from "../../actor/Hibernate.js"
import type * as Agent from "../../agent/Agent.js"
import * as Environment from "../../agent/Environment.js"
import type * as Cause from "../../run/Cause.js"
import type { Event } from "../../run/Event.js"
import type { Ending, RunRecord } from "../../run/RunRecord.js"
import * as RunState from "../../run/RunState.js"
import * as Secrets from "../../run/Secrets.js"
import * as Usage from "../../run/Usage.js"
import type { StoreError } from "../../store/Store.js"
import type { ToolError } from "../../tools/Tool.js"
import type { Journal, WriteFailure } from "../journal/Journal.js"
import * as Placement from "../Placement.js"
import type { LiveRun, Parent, RunResources as Resources, Runtime, WorkerContext, WorkerKind } from "../Runtime.js"
import * as Lineup from "../start/Lineup.js"
import { Telemetry } from "../telemetry/Telemetry.js"
import * as Caps from "../worker/Caps.js"
import { Worker, type Message as WorkerMessage } from "../worker/Worker.js"
import { type Decision, PendingApprovals } from "./Approvals.js"
import type { ChildEnded } from "./Children.js"
import * as Lifecycle from "./Lifecycle.js"
import { RunAsParent } from "./RunAsParent.js"
import * as RunResources from "./RunResources.js"
import { RunSlots } from "./RunSlots.js"
import { type Steer, Steers } from "./Steers.js"
import * as Teardown from "./Teardown.js"
import { type Signal, Waits } from "./Waits.js"

/** A run's mailbox. An abort is not here: it is a stop signal, which must not queue behind anything. */
type Message =
  { readonly _tag: "Begin"; readonly first: Effect.Effect<void, Cause.Origin> } | WorkerMessage | Steer | ChildEnded

const START = (): Effect.Effect<void> => Effect.void
/** An error becomes the run's cause, and `end` deals with what is unread. */
const QUIET = ["errors", "unread"] as const

/** What one round of a run starts from. */
export interface Start {
  readonly agent: Agent.Any<never>
  readonly lineup: Lineup.Lineup
  readonly journal: Journal
  /** The span of whoever asked for it. */
  readonly caller: Tracer.AnySpan | undefined
}

/**
 * One round of a run: the actor that owns its journal, its worker and its children. Its state is a `Lifecycle`. While it
 * is queued or parked it has no fiber and no transcript, and nothing that is made on first use.
 */
export class Run implements LiveRun, WorkerContext {
  readonly agent: Agent.Any<never>
  readonly lineup: Lineup.Lineup
  readonly journal: Journal
  readonly slots: RunSlots
  readonly telemetry: Telemetry
  private state = Lifecycle.STARTING
  private readonly runtime: Runtime
  private readonly actor: Self<Message, Lifecycle.Stop, never>
  private stopListening: (() => void) | undefined
  private ownKind: WorkerKind | undefined
  private parent: Parent | undefined
  private pending: PendingApprovals | undefined
  private ownWaits: Waits | undefined
  private worker: Worker | undefined
  private steers: Steers | undefined
  private opened: Resources | undefined
  private ended: Deferred.Deferred<Ending | undefined> | undefined

  /** Starts a round as a child of `above`, in one synchronous step. It queues for its slots, and works after `begin`. */
  static unsafeStart(above: Parent, start: Start): Run {
    const run = new Run(above, start)
    above.children.started(start.journal.state)
    const { tenant } = above
    tenant.retain()
    if (tenant.budget !== undefined && start.journal.state.model !== null)
      start.journal.record({ _tag: "Budgeted", key: tenant.budget.key })
    // A coding agent's request ends with its process.
    if (start.journal.transcript.approvals.length > 0 && run.kind.usesModel) run.approvals.reopen()
    const halted = above.runtime.halt?.queued(start.journal.state)
    if (halted === undefined) run.slots.queue()
    else run.stop(halted)
    return run
  }

  private constructor(
    private readonly above: Parent,
    { agent, lineup, journal, caller }: Start
  ) {
    const runtime = (this.runtime = above.runtime)
    this.agent = agent
    this.lineup = lineup
    this.journal = journal
    this.telemetry = new Telemetry(runtime.sink, journal, runtime.registry.find(above.id)?.telemetry.span, caller)
    this.actor = above.children.owner.unsafeSpawn<Message, Lifecycle.Stop, void>({
      name: `the run ${journal.state.id}`,
      quiet: QUIET,
      init: START,
      receive: (message) => this.receive(message),
      onStop: (farewell) => this.loadAndEnd(farewell)
    })
    this.slots = new RunSlots(agent, journal, above.children.session.budget, runtime, this.actor)
    journal.listen(this)
    runtime.registry.add(this)
  }

  /** Starts the worker, once `first` has run. No other message is handled before. */
  beginAfter(first: Effect.Effect<void, Cause.Origin>): void {
    this.actor.unsafeTell({ _tag: "Begin", first })
  }

  /** Starts the worker, once its events are stored and it has its slots. */
  begin(): void {
    this.journal.whenStored(() => {
      if (!this.slots.isHeld && this.steers === undefined && this.actor.reason === undefined) this.journal.unload()
      this.slots.whenHeld(() => this.beginAfter(this.load))
    })
  }

  park(): void {
    const state = Lifecycle.next(this.state, { _tag: "Parked" }, false)
    if (state === undefined || this.actor.reason !== undefined) return
    this.state = state
    this.waits.whenOver(() => this.unpark())
    this.stopListening?.()
    this.stopListening = this.worker = this.opened = undefined
    hibernate(this.actor, () => this.shrink())
  }

  private unpark(): void {
    if (this.actor.reason !== undefined) return
    this.slots.queue()
    this.begin()
  }

  /** Lets go of all that a parked run can make again. */
  private shrink(): void {
    this.journal.whenStored(() => {
      if (!this.waits.isParked || this.actor.reason !== undefined) return
      if (this.parent?.children.all.size === 0) this.parent = undefined
      this.ownKind = undefined
      this.slots.shrink()
      this.journal.unload()
    })
  }

  get kind(): WorkerKind {
    return (this.ownKind ??= this.runtime.kindOf(this.agent))
  }

  get asParent(): Parent {
    return (this.parent ??= new RunAsParent(this.above, this.agent, this.journal, this.actor))
  }

  get approvals(): PendingApprovals {
    return (this.pending ??= new PendingApprovals(this))
  }

  get waits(): Waits {
    return (this.ownWaits ??= new Waits(this.journal, this.runtime.deadlines))
  }

  get ending(): Effect.Effect<Ending | undefined> {
    return this.state._tag === "Ended"
      ? Effect.succeed(this.state.ending)
      : Deferred.await((this.ended ??= Deferred.unsafeMake(FiberId.none)))
  }

  get resources(): Effect.Effect<Resources, ToolError> {
    this.opened ??= RunResources.ready(this)
    if (this.opened !== undefined) return Effect.succeed(this.opened)
    return Effect.tap(this.keep(RunResources.open(this)), (opened) => {
      this.opened = opened
    })
  }

  keep<A, E>(resource: Effect.Effect<A, E, Scope.Scope>): Effect.Effect<A, E> {
    return this.actor.acquire(resource)
  }

  record(): RunRecord {
    return RunState.toRecord(this.journal.state, this.runtime.clock.unsafeCurrentTimeMillis(), this.usageBelow())
  }

  get keys(): ReadonlyArray<Redacted.Redacted> {
    return [...Environment.secrets(this.agent), ...Lineup.keysOf(this.above)]
  }

  redact(text: string): string {
    const hidden = Secrets.redact(text, this.keys)
    const isFirst = hidden !== text && !(this.journal.isLoaded && this.journal.transcript.isMasked)
    if (isFirst && this.actor.reason === undefined) this.journal.record({ _tag: "Masked" })
    return hidden
  }

  steer(id: string, text: string): Effect.Effect<boolean> {
    const accepted = this.actor.ask<void>((reply) => ({ _tag: "Steer", id, text: this.redact(text), reply }))
    // Once stored it is accepted, even if the run stops meanwhile: its outcome then reports it as undelivered.
    return Effect.isSuccess(Effect.zipRight(accepted, this.journal.commit))
  }

  decide(approval: string, decision: Decision): Effect.Effect<boolean> {
    return Effect.suspend(() =>
      this.isOpen && this.approvals.decide(approval, decision)
        ? Effect.isSuccess(this.journal.commit)
        : Effect.succeed(false)
    )
  }

  signal({ id, key, value }: Signal): Effect.Effect<boolean | string, StoreError> {
    return Effect.suspend(() => {
      const { journal } = this
      if (!this.isOpen) return Effect.succeed(false)
      if (!journal.isLoaded) return Effect.zipRight(journal.load(this.runtime.store), this.signal({ id, key, value }))
      const problem = this.waits.offer({ id, key, value: Lineup.redactJson(this.above, value) }, this.kind)
      if (this.waits.isParked) this.shrink()
      return Effect.matchEffect(journal.commit, {
        onSuccess: () => Effect.succeed(problem ?? true),
        onFailure: (failure) => (failure._tag === "Fenced" ? Effect.succeed(false) : failure)
      })
    })
  }

  /** Whether it still takes what is sent to it. */
  private get isOpen(): boolean {
    return this.actor.reason === undefined && this.state._tag !== "HandingOver"
  }

  stop(reason: Lifecycle.Stop): void {
    this.actor.unsafeStop(reason)
  }

  drain(): boolean {
    const below = Array.from(
      this.parent?.children.live ?? [],
      ({ id }) => this.runtime.registry.find(id)?.drain() ?? true
    )
    this.drainSelf()
    return this.state._tag === "HandingOver" && !below.includes(false)
  }

  private drainSelf(isBetweenSteps = this.journal.isBetweenSteps): void {
    if (this.actor.reason === undefined) this.state = Lifecycle.drain(this.state, isBetweenSteps)
    if (this.state._tag === "HandingOver") this.journal.freeze()
  }

  /** Hears of a write that failed. */
  failed(failure: WriteFailure): void {
    const { message } = failure
    if (failure._tag === "Fenced")
      this.stop(Placement.isMovable(this.journal.state) ? Lifecycle.HAND_OVER : { _tag: "HostLost" })
    else this.stop(failure.isAboutData ? { _tag: "Crashed", message } : { _tag: "Crashed", message, by: "store" })
  }

  /** Hears of each event as it is recorded. */
  recorded(event: Event): void {
    // A suspension costs a queued run nothing, so it records none.
    if (event._tag === "Working") {
      this.stopListening ??= this.runtime.clock.onSuspended((ms) => this.journal.record({ _tag: "Suspended", ms }))
    }
    if (event._tag === "ModelReplied" || event._tag === "ModelFailed") {
      const spending = { tokens: Usage.tokens(event.usage), costUsd: event.usage.costUsd ?? 0 }
      for (const budget of Caps.budgetsOf(this.above)) budget.charge(spending)
    }
    // A worker that waits for its children wakes for a steer too.
    if (event._tag === "Steered") this.parent?.children.changed()
    try {
      this.telemetry.observe(event)
    } catch (defect) {
      this.runtime.sink.threw(defect)
    }
    if (this.state._tag !== "Draining") return
    // A function that can be run again leaves after a step, so that its next is not cut off.
    if (event._tag === "StepFinished" && this.kind.isRestartable) this.drainSelf(!this.journal.transcript.isInStep)
    else this.drainSelf()
  }

  private get load(): Effect.Effect<void, Cause.Origin> {
    const loaded = Effect.suspend(() => this.journal.load(this.runtime.store))
    return Effect.mapError(loaded, ({ message }) => ({ _tag: "Crashed", message, by: "store" }))
  }

  private receive(message: Message): Effect.Effect<void, Lifecycle.Stop> {
    switch (message._tag) {
      case "Begin":
        return Effect.flatMap(message.first, () => this.advance({ _tag: "Ready" }))
      case "Worked":
      case "Judged":
      case "Failed":
        return this.advance(message)
      case "Exited":
        return Effect.void
      case "Steer": {
        const isWelcome = (): boolean => this.kind.takesSteers && Lifecycle.takesSteers(this.state)
        const steers = (this.steers ??= new Steers(this.journal, this.actor, isWelcome))
        return this.journal.isLoaded ? steers.offer(message) : Effect.flatMap(this.load, () => steers.offer(message))
      }
      case "ChildEnded":
        return Effect.sync(() => this.asParent.children.ended(message.ending))
    }
  }

  private advance(input: Lifecycle.Input): Effect.Effect<void> {
    const isOwedATurn = this.kind.takesSteers && this.journal.transcript.waitingSteers.length > 0
    const state = Lifecycle.next(this.state, input, isOwedATurn)
    if (state === undefined) return Effect.void
    const worker = (this.worker ??= new Worker(this, this.actor))
    this.state = state
    const step = Lifecycle.stepOf(state)
    if (step._tag === "Working") return Effect.zipRight(this.actor.unstashAll, worker.work())
    if (step._tag === "Judging") return worker.judge(step.report)
    if (step._tag === "Concluded") this.stop(step.cause)
    return Effect.void
  }

  private usageBelow(): Usage.Usage {
    return this.parent?.children.usage((id) => this.runtime.registry.find(id)?.record().treeUsage) ?? Usage.none
  }

  /** Runs once its worker and its children have ended. A whole queue may be stopped at once, and then ends in turns. */
  private loadAndEnd(farewell: Farewell<Message, Lifecycle.Stop>): Effect.Effect<void> {
    const { journal, runtime } = this
    if (journal.isLoaded) return this.end(farewell)
    return runtime.closing.with(
      Effect.suspend(() =>
        // In its first round it has no work to hand back. Otherwise its work stays in the store, even if that fails now.
        Effect.flatMap(journal.state.round === 1 ? Effect.void : Effect.ignore(this.load), () => {
          journal.loadFrom([])
          return this.end(farewell)
        })
      )
    )
  }

  private end({ reason, unread, abandoned }: Farewell<Message, Lifecycle.Stop>): Effect.Effect<void> {
    const { journal, state } = this
    const cause = Lifecycle.causeOf(state, reason, this.above.id !== null)
    for (const message of unread) if (message._tag === "ChildEnded") this.asParent.children.ended(message.ending)
    for (const what of abandoned) journal.record({ _tag: "Abandoned", what })
    if (cause === undefined) {
      journal.handOver()
      return this.close(undefined)
    }
    const ending = Teardown.round(this, cause, {
      report: state._tag === "Concluded" ? state.report : undefined,
      abandoned,
      below: () => this.usageBelow(),
      isRepeatable: (call) => this.kind.repeats?.(this, call, this.opened) ?? true,
      interrupted: reason._tag === "Stopped" && reason.reason._tag === "Interrupted"
    })
    return Effect.flatMap(ending, (recorded) => this.close(recorded))
  }

  /** Stores its last events, and then tells its parent. */
  private close(recorded: Ending | undefined): Effect.Effect<void> {
    const { runtime, journal, above } = this
    runtime.halt?.ended(journal.state)
    this.slots.release()
    this.ownWaits?.clear()
    this.stopListening?.()
    above.tenant.release()
    return Effect.map(
      Teardown.store(runtime, journal, () => runtime.registry.remove(this)),
      () => {
        const wasTaken = Placement.isMovable(journal.state) && journal.failure?._tag === "Fenced"
        const ending = wasTaken ? undefined : recorded
        // A tree stays together, so the parent of a run that has left follows it.
        if (ending === undefined) runtime.registry.find(above.id)?.stop(Lifecycle.HAND_OVER)
        else above.children.owner.unsafeTell({ _tag: "ChildEnded", ending })
        this.state = { _tag: "Ended", ending }
        if (this.ended !== undefined) Deferred.unsafeDone(this.ended, Effect.succeed(ending))
      }
    )
  }
}
