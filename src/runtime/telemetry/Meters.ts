import * as Context from "effect/Context"
import * as Metric from "effect/Metric"
import * as MetricBoundaries from "effect/MetricBoundaries"
import * as MetricLabel from "effect/MetricLabel"
import type { Usage } from "../../run/Usage.js"

/** One metric: Effect's own, and what it takes to declare it elsewhere. */
export interface Instrument {
  readonly name: string
  readonly description: string
  readonly kind: { readonly incremental: boolean } | { readonly boundaries: ReadonlyArray<number> }
  readonly metric: { unsafeUpdate(value: number, labels: ReadonlyArray<MetricLabel.MetricLabel>): void }
}

/** Takes a measurement. The same labels always come as the same array. */
export type Measure = (instrument: Instrument, value: number, labels: ReadonlyArray<MetricLabel.MetricLabel>) => void

/** Where measurements go: by default, to Effect's registry. */
export class Recorder extends Context.Reference<Recorder>()("effect-subagents/Recorder", {
  defaultValue:
    (): Measure =>
    ({ metric }, value, labels) =>
      metric.unsafeUpdate(value, labels)
}) {}

const counter = (name: string, incremental: boolean, description: string): Instrument => ({
  name,
  description,
  kind: { incremental },
  metric: Metric.counter(name, { description, incremental })
})

// The boundaries are those of OpenTelemetry's GenAI conventions.
const histogram = (name: string, start: number, factor: number, description: string): Instrument => {
  const boundaries = MetricBoundaries.exponential({ start, factor, count: 15 })
  const metric = Metric.histogram(name, boundaries, description)
  return { name, description, kind: { boundaries: boundaries.values }, metric }
}

const LIVE = counter("subagents.runs.live", false, "Runs that this process holds")
const ENDED = counter("subagents.runs.ended", true, "Rounds that ended, by cause")
const RETRIES = counter("subagents.retries", true, "Restarts of a worker, by reason")
const TOOL_CALLS = counter("subagents.tool.calls", true, "Tool calls, by status")
const COST = counter("subagents.cost", true, "US dollars spent on models whose price is known")
const TOKENS = histogram("gen_ai.client.token.usage", 1, 4, "Tokens of one model call")
const DURATION = histogram("gen_ai.client.operation.duration", 0.01, 2, "Seconds of one model call")

/** A set of labels. Effect finds a series at once only by an array that it has seen before, so sets are kept. */
class Labels {
  private readonly next = new Map<string, Map<string, Labels>>()

  constructor(readonly all: ReadonlyArray<MetricLabel.MetricLabel>) {}

  and(key: string, value: string): Labels {
    const known = this.next.get(key)?.get(value)
    if (known !== undefined) return known
    const labels = new Labels([...this.all, MetricLabel.make(key, value)])
    this.next.set(key, (this.next.get(key) ?? new Map<string, Labels>()).set(value, labels))
    return labels
  }
}

const NONE = new Labels([])

interface About {
  readonly provider: string
  readonly model: string
}

const labelsOf = ({ provider, model }: About): Labels =>
  NONE.and("gen_ai.operation.name", "chat").and("gen_ai.provider.name", provider).and("gen_ai.request.model", model)

/** The metrics of one run. No label is an id, or a name that a model made up for a tool. */
export class Meters {
  private readonly agent: Labels
  private model: Labels

  constructor(
    private readonly measure: Measure,
    agent: string,
    model: About | undefined
  ) {
    this.agent = NONE.and("gen_ai.agent.name", agent)
    this.model = model ? labelsOf(model) : NONE
  }

  changeModel(model: About): void {
    this.model = labelsOf(model)
  }

  /** Counts the run in, or out of, those that this process holds. */
  held(change: 1 | -1): void {
    this.measure(LIVE, change, this.agent.all)
  }

  ended(cause: string): void {
    this.held(-1)
    this.measure(ENDED, 1, this.agent.and("cause", cause).all)
  }

  retried(reason: string): void {
    this.measure(RETRIES, 1, this.agent.and("reason", reason).all)
  }

  called(status: string): void {
    this.measure(TOOL_CALLS, 1, this.agent.and("status", status).all)
  }

  spent({ inputTokens, outputTokens, costUsd }: Usage): void {
    if (inputTokens + outputTokens === 0) return
    this.measure(TOKENS, inputTokens, this.model.and("gen_ai.token.type", "input").all)
    this.measure(TOKENS, outputTokens, this.model.and("gen_ai.token.type", "output").all)
    if (costUsd !== null) this.measure(COST, costUsd, this.model.all)
  }

  requested(seconds: number, error: string | undefined): void {
    this.measure(DURATION, seconds, (error === undefined ? this.model : this.model.and("error.type", error)).all)
  }
}
