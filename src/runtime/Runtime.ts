import type * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type * as Redacted from "effect/Redacted"
import type * as Scope from "effect/Scope"
import type { Self } from "../actor/Actor.js"
import type { AwakeClock } from "../actor/AwakeClock.js"
import type { Breaker } from "../actor/Breaker.js"
import type { Locks } from "../actor/Locks.js"
import type { Pool } from "../actor/Slots.js"
import type { Reader } from "../admission/Briefing.js"
import type { Budget } from "../admission/Budget.js"
import type { Cooldowns } from "../admission/Cooldown.js"
import type { KeyedBudget } from "../admission/KeyedBudget.js"
import type { Request } from "../admission/Policy.js"
import type { Refused } from "../admission/Refused.js"
import type * as Agent from "../agent/Agent.js"
import type { Conclusion } from "../agent/Loop.js"
import type { RetryState, TurnFailure } from "../agent/LoopContext.js"
import type { Model, Models } from "../model/Model.js"
import type { Ceiling, Event, EventOf } from "../run/Event.js"
import type { Call } from "../run/Message.js"
import type { Ending, RunRecord } from "../run/RunRecord.js"
import type { Row, Service, StoreError } from "../store/Store.js"
import type { RunAccess } from "../tools/Invocation.js"
import type { Sandbox } from "../tools/sandbox/Sandbox.js"
import type { Caller, Opened, ToolError } from "../tools/Tool.js"
import type { Config } from "./Config.js"
import type { Deadlines } from "./Deadlines.js"
import type { Feed } from "./deltas/Feed.js"
import type { Halt } from "./Halt.js"
import type { Journal, JournalWriter } from "./journal/Journal.js"
import type { Placement, Site } from "./Placement.js"
import type { Registry } from "./Registry.js"
import type { Decision, PendingApprovals } from "./run/Approvals.js"
import type { Children } from "./run/Children.js"
import type { Stop } from "./run/Lifecycle.js"
import type { RunSlots } from "./run/RunSlots.js"
import type { Signal, Waits } from "./run/Waits.js"
import type { Sink, Telemetry } from "./telemetry/Telemetry.js"

/** The services that the runs of one process share. */
export interface Runtime {
  readonly config: Config
  readonly store: Service
  readonly writer: JournalWriter
  readonly registry: Registry<LiveRun>
  readonly placement: Placement
  /** The limits of the whole process. */
  readonly budget: Budget
  /** The breaker of fan-outs, if the host wants one. */
  readonly halt: Halt | undefined
  /** The turns in which queued runs end. */
  readonly closing: Pool
  readonly providers: { readonly models: Models["Type"]; readonly cooldowns: Cooldowns }
  readonly clock: AwakeClock
  readonly deadlines: Deadlines
  readonly sink: Sink
  readonly feed: Feed
  /** By run: the messages that are on their way to it. */
  readonly sending: Locks
  /** The table of worker kinds. They launch runs themselves, so they lie above the runtime, in `workers/`. */
  kindOf(agent: Agent.Any<never>): WorkerKind
  newId(prefix: string): Effect.Effect<string>
  /** Logs a warning, unless this process has logged the same. */
  warnOnce(message: string): Effect.Effect<void>
  /** Runs an effect until it ends or the runtime closes. */
  background(name: string, effect: Effect.Effect<unknown>): void
}

/** What the host has given a session, for the runs that are launched or resumed with it. */
export interface Tenant {
  readonly services: Context.Context<never>
  /** Every agent that may run in the session: the Layer's, and its own. */
  readonly agents: ReadonlyMap<string, Agent.Any<never>>
  readonly budget: KeyedBudget | undefined
  /** Keeps its services open, until as many calls of `release`. */
  retain(): void
  release(): void
}

/** Whoever launches runs: a session, or a run. This is what its children take from it. */
export interface Parent {
  readonly runtime: Runtime
  readonly children: Children
  /** The run's id, or `null` for a session. */
  readonly id: string | null
  readonly depth: number
  readonly model: string | undefined
  /** The agents that it may launch by name. */
  readonly delegates: ReadonlyArray<Agent.Any<never>>
  readonly ceiling: Ceiling
  /** The session's own services, which go on top of the Layer's. */
  readonly services: Context.Context<never>
  readonly tenant: Tenant
  /** The worktree that it works in, if it is isolated. */
  readonly worktree: string | null
  /** The digests of the files that it may not change, or `undefined` for a session. */
  readonly guarded: Readonly<Record<string, string>> | undefined
  readonly site: Site
  /** Loads the children that other processes have launched in its name. Present if they can. */
  readonly catchUp?: Effect.Effect<void, StoreError> | undefined
  /** Present if its tools reach every stored run, and not only its children. */
  readonly operator?: {
    /** Resumes a run in the session that it belongs to, on what is left of its caps. */
    resume(row: Row, text: string | undefined): Effect.Effect<void, Refused | StoreError>
  }
}

interface RunParts {
  readonly journal: Journal
  readonly asParent: Parent
  readonly telemetry: Telemetry
  record(): RunRecord
}

/** A run that this process holds, as others control it. */
export interface LiveRun extends RunParts {
  /** Gives `false` if the run ended before the text was sure of a turn. */
  steer(id: string, text: string): Effect.Effect<boolean>
  /** Gives `false` if no such request is waiting. */
  decide(approval: string, decision: Decision): Effect.Effect<boolean>
  /** Stores a signal, or gives the reason why not. It gives `false` if the run is stopping. */
  signal(signal: Signal): Effect.Effect<boolean | string, StoreError>
  /** Stops it and its subtree, unless it is stopping already. */
  stop(reason: Stop): void
  /** Has its tree take no new step, so that it can be handed over. Gives whether no step is under way. */
  drain(): boolean
  /** Waits until it has ended, or has been handed over, which gives nothing. */
  readonly ending: Effect.Effect<Ending | undefined>
}

/** A run's working folder and its open tools. They last for the round, through every restart of its worker. */
export interface RunResources {
  readonly caller: Caller
  readonly tools: Opened
  readonly access: RunAccess
  readonly sandbox?: Sandbox | undefined
}

/** A worker's access to its run: the journal, the slots, the approvals and the children. It cannot end the run. */
export interface WorkerContext extends RunParts {
  readonly agent: Agent.Any<never>
  readonly kind: WorkerKind
  /** The model that the round starts on, then its fallbacks. */
  readonly lineup: ReadonlyArray<Model>
  readonly slots: RunSlots
  readonly approvals: PendingApprovals
  readonly waits: Waits
  /** Stops the worker, which must be in its only wait, and starts it again when that is over. */
  park(): void
  /** Opens the worktree and the toolsets, the first time. */
  readonly resources: Effect.Effect<RunResources, ToolError>
  /** Opens something that lasts until the round ends. */
  keep<A, E>(resource: Effect.Effect<A, E, Scope.Scope>): Effect.Effect<A, E>
  /** What `redact` hides. */
  readonly keys: ReadonlyArray<Redacted.Redacted>
  /** Hides keys. */
  redact(text: string): string
}

/** One attempt at a job, between two restarts. */
export interface Attempt {
  /** The worker's actor, whose tasks end with the attempt. */
  readonly self: Self<never, TurnFailure, never>
  readonly resources: RunResources
  readonly breaker: Breaker
  readonly retryState: RetryState
}

/** All that differs between a model, a coding agent, a command and a function as the worker of an agent. */
export interface WorkerKind {
  /** Works from wherever the journal stands. It starts with the run's slots held. */
  work(run: WorkerContext, attempt: Attempt): Effect.Effect<Conclusion, TurnFailure>
  /** Whether a launch resolves a model for it. */
  readonly usesModel: boolean
  /** What its record gives as its model, if it brings one of its own. */
  readonly ownModel?: string
  /** Whom a launch writes the instructions for. */
  readonly reader: Reader
  /** Its own reason to refuse a launch or a resume. */
  refuses?(request: Request): Refused | undefined
  readonly takesSteers: boolean
  readonly takesSignals?: boolean
  /** Whether it may be started again unasked, once it has started. */
  readonly isRestartable: boolean
  /** Whether this event shows that it had started. */
  isStart(event: Event): boolean
  /** Whether a resume would make this started call again. Left out, it has no such calls. */
  repeats?(run: WorkerContext, call: Call, resources: RunResources | undefined): boolean
  /** What stands in for the commands of `setup`, `accept` and `apply`. Only a replay's kinds have it. */
  check?(
    run: WorkerContext,
    step: EventOf<"Checked">["step"]
  ): Effect.Effect<Omit<EventOf<"Checked">, "_tag" | "at" | "step">>
  /** Whether it can write files by other means than the file tools. */
  readonly writesFreely: boolean
  /** The agent's key that makes it run a program, which a read-only session refuses. */
  readonly commandKey?: string
  /** The file of the workspace that holds that program. */
  readonly file?: string
}
