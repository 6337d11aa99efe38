import type * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as DefaultServices from "effect/DefaultServices"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as FiberId from "effect/FiberId"
import * as FiberRef from "effect/FiberRef"
import * as LogLevel from "effect/LogLevel"
import * as Option from "effect/Option"
import * as Runtime from "effect/Runtime"
import * as Tracer from "effect/Tracer"
import type { Journal } from "../../agent/LoopContext.js"
import * as Cause from "../../run/Cause.js"
import type { Event } from "../../run/Event.js"
import * as Text from "../../run/Text.js"
import type { Usage } from "../../run/Usage.js"
import { explain } from "../../tools/Tool.js"
import { isMovable } from "../Placement.js"
import { type Measure, Meters, Recorder } from "./Meters.js"

type Attributes = Readonly<Record<string, unknown>>

/** The Layer's tracer and logger, in a form that a synchronous listener can use. Each is absent if it is off. */
export interface Sink {
  readonly clock: Clock.Clock
  readonly measure: Measure
  readonly tracer: Tracer.Tracer | undefined
  readonly log: ((message: string, annotations: Attributes) => void) | undefined
  /** Reports an exception of the tracer. That is the host's code, and is called in steps that must be whole. */
  readonly threw: (defect: unknown) => void
}

/** The sink of the calling fiber. */
export const sink: (warnOnce: (message: string) => Effect.Effect<void>) => Effect.Effect<Sink> = Effect.fnUntraced(
  function* (warnOnce) {
    const fork = Runtime.runFork(yield* Effect.runtime<never>())
    const isLogged = LogLevel.lessThanEqual(yield* FiberRef.get(FiberRef.currentMinimumLogLevel), LogLevel.Debug)
    const log: Sink["log"] = (message, annotations) =>
      void fork(Effect.annotateLogs(Effect.logDebug(message), annotations))
    const tracer = yield* Effect.tracer
    // Effect's default tracer hands its spans to nobody.
    const isHeard = tracer !== Context.get(DefaultServices.liveServices, Tracer.Tracer)
    return {
      clock: yield* Effect.clock,
      measure: yield* Recorder,
      tracer: isHeard && (yield* FiberRef.get(FiberRef.currentTracerEnabled)) ? tracer : undefined,
      log: isLogged ? log : undefined,
      threw: (defect: unknown) => void fork(warnOnce(`The tracer threw: ${explain(defect)}`))
    }
  }
)

/** The span of whoever asks for a launch or a resume. */
export const caller: Effect.Effect<Tracer.AnySpan | undefined> = Effect.map(
  Effect.serviceOption(Tracer.ParentSpan),
  Option.getOrUndefined
)

/** OpenTelemetry's names for providers, where they are not ours. */
const PROVIDERS = new Map([
  ["openai-chat", "openai"],
  ["google", "gcp.gemini"]
])

let last: { readonly name: string; readonly provider: string; readonly model: string } | undefined

/** The runs of a fan-out share one answer. */
const aboutModel = (name: string): { readonly provider: string; readonly model: string } => {
  if (last?.name === name) return last
  const [, provider = name, model = name] = /^([^/]+)\/(.+)$/.exec(name) ?? []
  last = { name, provider: PROVIDERS.get(provider) ?? provider, model }
  return last
}

const annotate = (span: Tracer.Span | undefined, attributes: Attributes): void => {
  if (span === undefined) return
  for (const key in attributes) if (attributes[key] !== undefined) span.attribute(key, attributes[key])
}

const aboutUsage = (usage: Usage): Attributes => ({
  "gen_ai.usage.input_tokens": usage.inputTokens,
  "gen_ai.usage.cache_read.input_tokens": usage.cachedInputTokens,
  "gen_ai.usage.output_tokens": usage.outputTokens,
  "subagents.cost_usd": usage.costUsd ?? undefined
})

/** A failure is its type alone: messages may quote a prompt or a tool's output. */
const FINE = Exit.void
const STOPPED = Exit.interrupt(FiberId.none)
const TOOL_VERDICTS = { ok: FINE, error: Exit.fail("tool_error"), interrupted: STOPPED }
type Verdict = Exit.Exit<void, string>

const errorOf = (verdict: Verdict): string | undefined =>
  Exit.isFailure(verdict) && verdict.cause._tag === "Fail" ? verdict.cause.error : undefined

const verdictOf = (cause: Cause.Cause): Verdict => {
  const status = Cause.status(cause)
  return status === "failed" ? Exit.fail(cause._tag) : status === "aborted" ? STOPPED : FINE
}

/** The spans, metrics and logs of one round, all read from its events. Names follow OpenTelemetry's GenAI conventions. */
export class Telemetry {
  readonly span: Tracer.Span | undefined
  private model: ReturnType<typeof aboutModel> | undefined
  private readonly meters: Meters
  private openTools: Map<number, Tracer.Span | undefined> | undefined
  private request: { readonly span: Tracer.Span | undefined; readonly from: bigint; to: bigint | undefined } | undefined

  /** A run outlives its caller, so the caller is a link, and only a run is a run's parent. */
  constructor(
    private readonly sink: Sink,
    private readonly journal: Journal,
    parent: Tracer.Span | undefined,
    caller: Tracer.AnySpan | undefined
  ) {
    const { id, agent, model, round } = journal.state
    this.model = model === null ? undefined : aboutModel(model)
    this.meters = new Meters(sink.measure, agent, this.model)
    this.meters.held(1)
    try {
      this.span = this.open("invoke_agent", agent, parent, caller === parent ? undefined : caller)
      annotate(this.span, { ...this.aboutRequest, "subagents.run.id": id, "subagents.run.round": round })
    } catch (defect) {
      sink.threw(defect)
    }
    this.log(
      round > 1 ? `Resumed, in round ${round}.` : isMovable(journal.state) ? "Started on this worker." : "Launched."
    )
  }

  private get tools(): Map<number, Tracer.Span | undefined> {
    return (this.openTools ??= new Map())
  }

  /** The span that code should see: that of this tool call, else of the model call in progress, else of the run. */
  current(call?: number): Tracer.Span | undefined {
    return (call === undefined ? this.request?.span : this.tools.get(call)) ?? this.span
  }

  observe(event: Event): void {
    switch (event._tag) {
      case "ModelCalled":
        this.endRequest(STOPPED)
        this.request = { span: this.open("chat", this.model?.model, this.span), from: this.now, to: undefined }
        return annotate(this.request.span, this.aboutRequest)
      case "ModelReplied":
      case "ModelFailed":
        this.meters.spent(event.usage)
        annotate(this.request?.span, aboutUsage(event.usage))
        // Why a call failed is known only from the retry or the ending that follows.
        if (this.request !== undefined) this.request.to = this.now
        return event._tag === "ModelReplied" ? this.endRequest(FINE) : undefined
      case "ToolStarted":
        return this.span && this.model && this.startTool(event.call, event.name)
      case "ToolFinished":
        this.meters.called(event.status)
        return this.endTool(event.call, TOOL_VERDICTS[event.status])
      case "Retrying":
        this.endCalls(Exit.fail(event.reason))
        this.meters.retried(event.reason)
        return this.log(`Retry ${event.attempt} in ${Text.duration(event.delayMs)} (${event.reason}): ${event.message}`)
      case "ModelChanged":
        this.model = aboutModel(event.to)
        this.meters.changeModel(this.model)
        return this.log(`Goes on with ${event.to}.`)
      case "Suspended":
        this.span?.event("suspended", this.now, { ms: event.ms })
        return this.log(`The process was suspended for ${Text.duration(event.ms)}.`)
      case "Released":
        this.endCalls(STOPPED)
        this.meters.held(-1)
        this.close(this.span, STOPPED)
        return this.log("Left to another worker.")
      case "Ended":
        this.endCalls(verdictOf(event.cause))
        this.meters.ended(event.cause._tag)
        annotate(this.span, { "subagents.run.cause": event.cause._tag })
        this.close(this.span, verdictOf(event.cause))
        return this.log(`Ended as ${event.cause._tag}.`)
      case "Launched":
      case "Briefed":
      case "Connected":
      case "CallAdded":
      case "Isolated":
      case "Working":
      case "Waiting":
      case "Told":
      case "Steered":
      case "Notified":
      case "CoolingDown":
      case "Streamed":
      case "Compacted":
      case "ToolsChanged":
      case "ToolsFound":
      case "ApprovalRequested":
      case "ApprovalDecided":
      case "StepStarted":
      case "StepFinished":
      case "WaitStarted":
      case "WaitEnded":
      case "Signalled":
      case "SignalRefused":
      case "Noted":
      case "Planned":
      case "Checking":
      case "Checked":
      case "InputsChanged":
      case "Taken":
      case "Masked":
      case "Budgeted":
      case "Abandoned":
      case "Resumed":
        return
      default:
        return event satisfies never
    }
  }

  private get now(): bigint {
    return this.sink.clock.unsafeCurrentTimeNanos()
  }

  private get aboutRequest(): Attributes {
    return { "gen_ai.provider.name": this.model?.provider, "gen_ai.request.model": this.model?.model }
  }

  private startTool(index: number, name: string): void {
    // A middleware may run it again.
    this.endTool(index, STOPPED)
    const span = this.open("execute_tool", name, this.span)
    const id = this.journal.transcript.openCalls.find((open) => open.index === index)?.call.id
    annotate(span, { "gen_ai.tool.name": name, "gen_ai.tool.call.id": id, "gen_ai.tool.type": "function" })
    this.tools.set(index, span)
  }

  private endTool(index: number, verdict: Verdict): void {
    this.close(this.tools.get(index), verdict)
    this.tools.delete(index)
  }

  private endRequest(verdict: Verdict): void {
    if (this.request === undefined) return
    const { span, from, to = this.now } = this.request
    this.request = undefined
    this.meters.requested(Number(to - from) / 1e9, errorOf(verdict))
    this.close(span, verdict, to)
  }

  private endCalls(verdict: Verdict): void {
    this.endRequest(verdict)
    for (const index of this.tools.keys()) this.endTool(index, verdict)
  }

  private open(
    operation: "invoke_agent" | "chat" | "execute_tool",
    subject: string | undefined,
    parent: Tracer.Span | undefined,
    link?: Tracer.AnySpan
  ): Tracer.Span | undefined {
    if (this.sink.tracer === undefined) return undefined
    const { agent, session } = this.journal.state
    const span = this.sink.tracer.span(
      `${operation} ${subject}`,
      Option.fromNullable(parent),
      Context.empty(),
      link === undefined ? [] : [{ _tag: "SpanLink", span: link, attributes: {} }],
      this.now,
      operation === "chat" ? "client" : "internal",
      { root: parent === undefined }
    )
    annotate(span, {
      "gen_ai.operation.name": operation,
      "gen_ai.agent.name": agent,
      "gen_ai.conversation.id": session
    })
    return span
  }

  private close(span: Tracer.Span | undefined, verdict: Verdict, at?: bigint): void {
    annotate(span, { "error.type": errorOf(verdict) })
    span?.end(at ?? this.now, verdict)
  }

  private log(message: string): void {
    const { id, agent, session } = this.journal.state
    this.sink.log?.(message, { run: id, agent, session })
  }
}
