import * as Effect from "effect/Effect"
import type { Task } from "../actor/Actor.js"
import type { AwakeClock } from "../actor/AwakeClock.js"
import type { Breaker } from "../actor/Breaker.js"
import type * as Agent from "../agent/Agent.js"
import * as Loop from "../agent/Loop.js"
import type { Inbox, Journal, LoopContext, OpenReply, RetryState, Slots } from "../agent/LoopContext.js"
import * as Middleware from "../agent/Middleware.js"
import * as Toolbox from "../agent/Toolbox.js"
import type { OpenCall } from "../agent/Transcript.js"
import * as DelegationTools from "../delegation/DelegationTools.js"
import * as Roster from "../delegation/Roster.js"
import type { Model } from "../model/Model.js"
import type { Origin } from "../run/Cause.js"
import * as Envelope from "../run/Envelope.js"
import type { Notice } from "../run/Event.js"
import type { Ending } from "../run/RunRecord.js"
import type { Attempt, WorkerContext, WorkerKind } from "../runtime/Runtime.js"
import * as Checks from "../runtime/start/Checks.js"
import * as Lineup from "../runtime/start/Lineup.js"
import * as Caps from "../runtime/worker/Caps.js"
import { inSession, modelsLeft } from "../runtime/worker/Worker.js"
import type { RunAccess } from "../tools/Invocation.js"
import type { Caller, Opened } from "../tools/Tool.js"
import * as Toolsets from "../tools/Toolsets.js"

// These are classes because there is one of each for every live run, and methods take no room in an instance.

class ChildrenInbox implements Inbox {
  constructor(private readonly run: WorkerContext) {}

  get live(): number {
    return this.run.asParent.children.live.size
  }

  get endings(): ReadonlyArray<Ending> {
    return this.run.asParent.children.pending
  }

  get news(): Effect.Effect<void> {
    const { children } = this.run.asParent
    const hasSteer = (): boolean => this.run.journal.transcript.waitingSteers.length > 0
    return Effect.zipRight(
      children.until(() => children.pending.length > 0 || children.live.size === 0 || hasSteer()),
      children.linger
    )
  }

  take(batch: ReadonlyArray<Ending>): ReadonlyArray<Notice> {
    this.run.asParent.children.take(batch.map(({ id }) => id))
    return Envelope.notices(batch)
  }

  roster(): ReturnType<Inbox["roster"]> {
    const { asParent, journal } = this.run
    if (this.live === 0) return undefined
    const handles = Array.from(asParent.children.live, ({ handle }) => handle)
    const text = journal.transcript.sightings.missesAny(handles) ? Roster.text(asParent) : undefined
    return text === undefined ? undefined : { text, handles }
  }
}

class RunLoopContext implements LoopContext {
  readonly agent: Agent.Any<never>
  readonly caller: Caller
  readonly access: RunAccess
  readonly journal: Journal
  readonly inbox: Inbox
  readonly slots: Slots
  readonly middleware: Middleware.Stack
  readonly clock: AwakeClock
  readonly breaker: Breaker
  readonly retryState: RetryState

  constructor(
    private readonly run: WorkerContext,
    private readonly attempt: Attempt
  ) {
    this.agent = run.agent
    this.caller = attempt.resources.caller
    this.access = attempt.resources.access
    this.journal = run.journal
    this.inbox = new ChildrenInbox(run)
    this.slots = run.slots
    this.middleware = Middleware.stack(run.asParent.runtime.config.middleware, run.agent.middleware)
    this.clock = run.asParent.runtime.clock
    this.breaker = attempt.breaker
    this.retryState = attempt.retryState
  }

  cleared(model: Model): Effect.Effect<void> {
    const { asParent, slots, journal } = this.run
    const counted = Caps.recount(this.run)
    const cooldown = Lineup.cooldownOf(asParent, model)
    if (!cooldown.isOn) return counted
    const wait = cooldown.wait(journal.state.retries)
    return Effect.zipRight(slots.coolingDown(model.provider, cooldown.until, wait), counted)
  }

  overspent(): Origin | undefined {
    return Caps.overspent(this.run)
  }

  approval({ call, index }: OpenCall): Effect.Effect<string | undefined> {
    return this.run.approvals.ask(call.name, call.input, index)
  }

  openReply(unsaved: { readonly text: string }): OpenReply {
    return this.run.asParent.runtime.feed.open(this.run.journal, unsaved)
  }

  redact(text: string): string {
    return this.run.redact(text)
  }

  fork<A, E>(name: string, effect: Effect.Effect<A, E>, call?: number): Task<A, E> {
    return this.attempt.self.unsafeFork(name, inSession(this.run, effect, call))
  }
}

/** A model in the agent loop. It goes on from its transcript, so it can always be restarted. */
export const kind: WorkerKind = {
  work: (run, attempt) => {
    const { agent, asParent, journal } = run
    const [model] = modelsLeft(run)
    if (model === undefined) return Effect.dieMessage(`No model was resolved for "${agent.name}".`)
    const { tools } = attempt.resources
    const loopWith = (tools: Opened): ReturnType<typeof Loop.run> => {
      const delegation = DelegationTools.forRun(asParent)
      const toolbox = Toolbox.make({
        agent,
        tools,
        delegation,
        ceiling: asParent.ceiling,
        found: journal.transcript.found
      })
      return Loop.run(new RunLoopContext(run, attempt), model, toolbox)
    }
    if (agent.toolsets.length === 0) return loopWith(tools)
    return Effect.matchEffect(Checks.approve(asParent.runtime, agent, tools), {
      onFailure: ({ message }) => Effect.succeed({ _tag: "Crashed", message } as const),
      // They may have changed before a restart of the worker.
      onSuccess: () => Effect.flatMap(Toolsets.latest(tools), loopWith)
    })
  },
  usesModel: true,
  reader: "model",
  takesSteers: true,
  isRestartable: true,
  isStart: ({ _tag }) => _tag === "ModelCalled" || _tag === "ToolStarted",
  repeats: ({ asParent }, { name, input }, resources) => {
    const loopTool = DelegationTools.forRun(asParent).find(({ spec }) => spec.name === name)
    return loopTool?.repeatable(input) ?? resources?.tools.find((tool) => tool.name === name)?.readOnly ?? true
  },
  writesFreely: false
}
