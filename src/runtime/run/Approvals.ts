import * as Cause from "effect/Cause"
import type * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as FiberId from "effect/FiberId"
import * as Predicate from "effect/Predicate"
import type * as Agent from "../../agent/Agent.js"
import type { EventOf } from "../../run/Event.js"
import type { PendingApproval } from "../../run/RunRecord.js"
import * as Text from "../../run/Text.js"
import * as Tool from "../../tools/Tool.js"
import type { Journal } from "../journal/Journal.js"

/** A call, of a run at any depth, that needs a person's yes. */
export interface ApprovalRequest extends PendingApproval {
  readonly run: string
  readonly session: string
  readonly agent: string
}

/**
 * The port through which a host asks a person. It is interrupted if the answer comes from a handle first, or the time
 * runs out. By default it waits for one of those. Before it answers, it may `note` who decides and why.
 */
export class Approvals extends Context.Reference<Approvals>()("effect-subagents/Approvals", {
  defaultValue: (): ((request: ApprovalRequest, note?: (note: Note) => void) => Effect.Effect<boolean>) => () =>
    Effect.never
}) {}

/** Who decided on a request, and why. */
export interface Note {
  readonly by?: string | undefined
  readonly reason?: string | undefined
}

/** An answer to a request. */
export interface Decision extends Note {
  readonly approved: boolean
}

type Decided = Pick<EventOf<"ApprovalDecided">, "approved" | "reason">

const denialIn = ({ approved, reason }: Decided): string | undefined => (approved ? undefined : reason)

/** A port in JavaScript may give anything, and an object is a yes only if it says so. */
const decisionOf = (answer: boolean | Decision): Decision =>
  Predicate.isObject(answer) ? { ...answer, approved: Boolean(answer.approved) } : { approved: Boolean(answer) }

/** One run's requests for approval. They are in its journal, so a request and its answer outlast the process. */
export class PendingApprovals {
  private readonly waiting = new Map<string, Deferred.Deferred<Decided>>()
  private asked = 0

  constructor(
    private readonly run: {
      readonly agent: Agent.Any
      readonly journal: Journal
      readonly asParent: { readonly runtime: { readonly clock: Clock.Clock } }
      redact(text: string): string
    }
  ) {}

  /**
   * Makes again the requests that were cut off, so that they can be answered before the worker has got to them. Each
   * keeps its deadline, unless that passed while no process was there to take an answer.
   */
  reopen(): void {
    const { journal } = this.run
    const { approvals, openCalls } = journal.transcript
    for (const { call, request, decision } of approvals) {
      if (decision !== undefined || !openCalls.some(({ index }) => index === call)) continue
      const { id, tool, input, at, since = at } = request
      journal.record({ _tag: "ApprovalRequested", id, tool, input, call, ...(this.leftMs(since) > 0 && { since }) })
    }
  }

  /** Answers a request. Gives `false` if it is not waiting. */
  decide(id: string, { approved, by, reason }: Decision): boolean {
    const { run } = this
    if (!run.journal.state.approvals.some((request) => request.id === id)) return false
    const why = reason?.trim() ? run.redact(reason) : `a person said ${approved ? "yes" : "no"}.`
    this.settle(id, { approved, reason: why, ...(by && { by: run.redact(by) }) })
    return true
  }

  /** Denies a request whose asker has gone. */
  withdraw(id: string, reason: string): void {
    this.settle(id, { approved: false, reason })
  }

  /** Asks, and gives the reason if the answer is no. Only a request for a `call` of the last reply is found again. */
  ask(tool: string, input: unknown, call?: number): Effect.Effect<string | undefined> {
    return Effect.flatMap(Approvals, (askPerson) => {
      const { journal, agent } = this.run
      const { id: run, session, ceiling } = journal.state
      const earlier = journal.transcript.approvals.find((each) => each.call === call)
      if (earlier?.decision !== undefined) return Effect.succeed(denialIn(earlier.decision))
      const id = earlier?.request.id ?? `a${journal.epoch}.${++this.asked}`
      if (earlier === undefined)
        journal.record({ _tag: "ApprovalRequested", id, tool, input, ...(call !== undefined && { call }) })
      const answer = Deferred.unsafeMake<Decided>(FiberId.none)
      this.waiting.set(id, answer)
      const deny = (reason: string): Effect.Effect<void> =>
        Effect.sync(() => {
          if (this.waiting.has(id)) this.settle(id, { approved: false, reason })
        })

      let note: Note = {}
      const person = Effect.flatMap(journal.stored, () =>
        askPerson({ id, run, session, agent: agent.name, tool, input }, (given) => void (note = given))
      ).pipe(
        Effect.map((answer) => this.decide(id, { ...note, ...decisionOf(answer) })),
        // Its type has no failure, but a port in JavaScript may have one.
        Effect.orDie,
        Effect.catchAllDefect((defect) =>
          Effect.zipRight(
            Effect.logError(`The Approvals port has a defect, so ${tool} of ${run} was denied.`, Cause.die(defect)),
            deny(`nobody could be asked, because of a bug in the host: ${this.run.redact(Tool.explain(defect))}`)
          )
        )
      )
      const { approvalTimeoutMs } = agent.settings
      const leftMs = earlier ? this.leftMs(earlier.request.since ?? earlier.request.at) : approvalTimeoutMs
      const asking = ceiling.unattended
        ? deny("the session is unattended, so nobody can approve it.")
        : Effect.zipRight(
            Effect.timeoutOption(Effect.race(Deferred.await(answer), person), leftMs > 0 ? leftMs : approvalTimeoutMs),
            deny(`nobody answered in ${Text.duration(approvalTimeoutMs)}.`)
          )
      return Effect.zipRight(asking, Effect.map(Deferred.await(answer), denialIn))
    })
  }

  private leftMs(since: number): number {
    const { agent, asParent } = this.run
    return since + agent.settings.approvalTimeoutMs - asParent.runtime.clock.unsafeCurrentTimeMillis()
  }

  private settle(id: string, decided: Decided & { readonly by?: string }): void {
    const answer = this.waiting.get(id)
    this.waiting.delete(id)
    this.run.journal.record({ _tag: "ApprovalDecided", id, ...decided })
    if (answer !== undefined) Deferred.unsafeDone(answer, Effect.succeed(decided))
  }
}
