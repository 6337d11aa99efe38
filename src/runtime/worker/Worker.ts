import * as Context from "effect/Context"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Tracer from "effect/Tracer"
import type { Failure, Self, StopReason } from "../../actor/Actor.js"
import * as Breaker from "../../actor/Breaker.js"
import * as Supervisor from "../../actor/Supervisor.js"
import { Circling } from "../../agent/Circling.js"
import * as Compaction from "../../agent/Compaction.js"
import type { Report } from "../../agent/Handoff.js"
import type { Conclusion } from "../../agent/Loop.js"
import { forgetTurn, KIND, type RetryState, type TurnFailure } from "../../agent/LoopContext.js"
import * as Window from "../../agent/Window.js"
import type { Attempt, WorkerContext } from "../Runtime.js"
import type { Input } from "../run/Lifecycle.js"
import { cooldownOf, type Lineup } from "../start/Lineup.js"
import * as Acceptance from "./Acceptance.js"
import * as GuardedFiles from "./GuardedFiles.js"
import * as Restarts from "./Restarts.js"
import * as Shell from "./Shell.js"

/** The value that a job ends with. It reaches the run as a message. */
type Finished = Exclude<Input, { readonly _tag: "Ready" | "Parked" }>

/** What a run hears from its worker. `Exited` says that a job's actor has ended without a failure. Its value came before. */
export type Message = Finished | { readonly _tag: "Exited" }

type Owner = Pick<Self<Message, never, never>, "unsafeTell" | "unsafeSpawn" | "watch">

/** The journal has each failure and restart. The defects of users' code are logged where they arise, with keys hidden. */
const QUIET = ["errors", "defects"] as const

/** Gives an effect its session's services, and the span of the tool call at this position, or else the current one. */
export const inSession = <A, E>(
  run: WorkerContext,
  effect: Effect.Effect<A, E>,
  call?: number
): Effect.Effect<A, E> => {
  const { services } = run.asParent
  const span = run.telemetry.current(call)
  if (span !== undefined) return Effect.provide(effect, Context.add(services, Tracer.ParentSpan, span))
  return services.unsafeMap.size === 0 ? effect : Effect.provide(effect, services)
}

/** The models that a run can still use: the present one first, then its fallbacks. */
export const modelsLeft = ({ lineup, journal }: WorkerContext): Lineup => {
  const inUse = lineup.findIndex(({ name }) => name === journal.state.model)
  return lineup.slice(Math.max(0, inUse))
}

/**
 * Does the jobs of one round, each in an actor under the supervision table. Every attempt starts from the journal, and
 * from what the failures of this round have taught.
 */
export class Worker {
  private hasBegun = false
  private readonly breaker = Breaker.make()
  private readonly retryState: RetryState = {
    stalled: new Set(),
    retried: new Map(),
    refusedSize: Infinity,
    toolErrors: new Map(),
    changes: 0,
    circling: new Circling(),
    advice: []
  }

  constructor(
    private readonly run: WorkerContext,
    private readonly owner: Owner
  ) {}

  /** Works on the task, as the run's kind of worker does. */
  work(): Effect.Effect<void> {
    const { run } = this
    const worked = (conclusion: Conclusion): Finished => ({
      _tag: "Worked",
      conclusion,
      isJudged: Acceptance.isNeeded(run)
    })
    return this.supervise(run.slots.acquire, (attempt) => {
      const isFirst = !this.hasBegun
      this.hasBegun = true
      if (!isFirst || run.agent.requires.length === 0) return Effect.map(run.kind.work(run, attempt), worked)
      return Effect.flatMap(GuardedFiles.beforeWork(run, attempt.resources), (rejected) =>
        rejected === undefined ? Effect.map(run.kind.work(run, attempt), worked) : Effect.succeed(worked(rejected))
      )
    })
  }

  /** Puts a report through acceptance. */
  judge(report: Report): Effect.Effect<void> {
    return this.supervise(Effect.void, ({ resources }) =>
      Effect.map(Acceptance.judge(this.run, resources, report), (cause) => ({ _tag: "Judged", cause }))
    )
  }

  private supervise(
    first: Effect.Effect<void>,
    job: (attempt: Attempt) => Effect.Effect<Finished, TurnFailure>
  ): Effect.Effect<void> {
    const { run, owner, breaker, retryState } = this
    const init = (self: Attempt["self"]): Effect.Effect<void, TurnFailure> => {
      const finished = Effect.matchEffect(
        Effect.flatMap(first, () => run.resources),
        {
          onFailure: (error) => Effect.succeed<Finished>({ _tag: "Failed", cause: Shell.causeOf(error) }),
          onSuccess: (resources) => job({ self, resources, breaker, retryState })
        }
      )
      // Sent at once, and not when the actor has ended, which a tool that will not stop could delay past the `timeout`.
      return Effect.map(inSession(run, finished), (value) => void owner.unsafeTell(value))
    }
    const policy: Supervisor.Policy<TurnFailure> = {
      breaker,
      rule: (failure) => this.rowOf(failure).restart,
      onRestart: (restart) => Effect.sync(() => this.learn(restart))
    }
    const behaviour = { name: `the worker of ${run.agent.name}`, quiet: QUIET, init }
    const actor = owner.unsafeSpawn(Supervisor.supervise(behaviour, policy))
    return owner.watch(actor, (reason) => this.exitOf(reason))
  }

  private exitOf(reason: StopReason<TurnFailure>): Message {
    if (reason._tag === "GaveUp") return { _tag: "Failed", cause: this.rowOf(reason.failure).cause(reason.count) }
    const isFailure = reason._tag === "Stopped" || reason._tag === "Crashed"
    return isFailure ? { _tag: "Failed", cause: this.rowOf(reason).cause(1) } : { _tag: "Exited" }
  }

  private rowOf(failure: Failure<TurnFailure>): Restarts.Row {
    const { run } = this
    return Restarts.row(failure, {
      settings: run.agent.settings,
      restartable: run.kind.isRestartable,
      canShrink: () => Window.canShrink(run.journal.transcript),
      withoutToolImages: () => Compaction.withoutToolImages(run.journal.transcript),
      hasFallback: modelsLeft(run).length > 1,
      retried: this.retryState.retried
    })
  }

  /** Records a restart, and changes what the next attempt does differently. */
  private learn({ failure, count, delay }: Supervisor.Restart<TurnFailure>): void {
    const { run, retryState, breaker } = this
    const { journal } = run
    const [model, next] = modelsLeft(run)
    const { restart, message, advice, cut } = this.rowOf(failure)
    const kind = restart?.kind ?? "defect"
    const reason = failure._tag === "Stopped" ? failure.reason : undefined
    const delayMs = Math.round(Duration.toMillis(delay))
    retryState.retried.set(kind, count)
    if (advice !== undefined) retryState.advice.push(advice)
    if (reason?._tag === "Stall") retryState.stalled.add(reason.phase)
    if (reason?._tag === "ModelFailure") {
      if (kind === KIND.context) retryState.refusedSize = journal.transcript.size
      const isShared = reason.kind === "rate-limit" || reason.kind === "overloaded" || reason.retryAfterMs !== undefined
      if (isShared && model !== undefined) cooldownOf(run.asParent, model).pause(reason.retryAfterMs || delayMs)
    }
    const stall = reason?._tag === "Stall" && { phase: reason.phase, silentMs: reason.silentMs }
    journal.record({ _tag: "Retrying", reason: kind, message, attempt: count, delayMs, ...stall })
    if (cut !== undefined) journal.record({ _tag: "Compacted", ...cut })
    if (kind !== KIND.fallback || model === undefined || next === undefined) return
    journal.record({ _tag: "ModelChanged", from: model.name, to: next.name, by: "fallback" })
    forgetTurn(retryState, breaker)
    retryState.refusedSize = Infinity
  }
}
