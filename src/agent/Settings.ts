import * as Duration from "effect/Duration"
import * as Predicate from "effect/Predicate"
import * as Model from "../model/Model.js"
import * as Misuse from "../tools/Misuse.js"

/** The caps, deadlines and retry rules of one run. A cap or a deadline of `Infinity` is off. */
export interface Settings {
  readonly maxTurns: number
  readonly maxTokens: number
  readonly maxCostUsd: number
  readonly maxRetries: number
  readonly maxRepeats: number
  readonly maxRework: number
  /** Runs of this agent working at once, in one session. */
  readonly maxParallel: number
  /** Launches of this agent in one session. */
  readonly maxTotal: number
  readonly timeoutMs: number
  readonly firstChunkTimeoutMs: number
  readonly streamIdleTimeoutMs: number
  readonly bufferedCallTimeoutMs: number
  readonly toolTimeoutMs: number
  readonly approvalTimeoutMs: number
  readonly retryDelayMs: number
  /** The cap on one reply. `undefined` leaves it to the model's adapter. */
  readonly maxOutputTokens: number | undefined
  /** What it asks of its model, or `undefined` if it asks nothing. */
  readonly model: Model.Settings | undefined
}

/** Settings as they are written. */
export interface Options extends Model.Settings {
  /** Answered turns, after which the run gets one more call to report what it has. Default 40. */
  readonly maxTurns?: number | undefined
  /** Input plus output, over all the run's calls. */
  readonly maxTokens?: number | undefined
  /** US dollars. A model with no known price is then refused. */
  readonly maxCostUsd?: number | undefined
  /** Retries of one turn after passing provider errors. Default 8. */
  readonly maxRetries?: number | undefined
  /** The run stops when the same stall, cut-off or tool error has come this many times. Default 3. */
  readonly maxRepeats?: number | undefined
  /** How often a failed acceptance test goes back to the agent. Default 0. */
  readonly maxRework?: number | undefined
  /** Runs of this agent working at once in one session. More of them queue. */
  readonly maxParallel?: number | undefined
  /** Launches of this agent in one session. More of them are refused. */
  readonly maxTotal?: number | undefined
  /** The cap on one reply, in tokens. */
  readonly maxOutputTokens?: number | undefined
  /** Working time: not time queued, suspended or waiting. Default 60 minutes. */
  readonly timeout?: Duration.DurationInput | undefined
  /** From the request to the first content. Default 120 seconds. */
  readonly firstChunkTimeout?: Duration.DurationInput | undefined
  /** Silence in a stream that cannot be hiding a tool call. Default 60 seconds. */
  readonly streamIdleTimeout?: Duration.DurationInput | undefined
  /** Silence that may hide a tool call or reasoning. Default 6 minutes. */
  readonly bufferedCallTimeout?: Duration.DurationInput | undefined
  /** One tool call, other than a wait for a subagent. Default 10 minutes. */
  readonly toolTimeout?: Duration.DurationInput | undefined
  /** How long a request for approval waits before it is denied. Default 5 minutes, or `toolTimeout` if shorter. */
  readonly approvalTimeout?: Duration.DurationInput | undefined
  /** The first back-off, doubled with jitter up to a minute. Default 1 second. */
  readonly retryDelay?: Duration.DurationInput | undefined
}

/** Gives the value back, or throws if it is below the least that makes sense. */
export const atLeast = (least: number, name: string, value: number): number => {
  if (value >= least) return value
  throw new RangeError(`${name} is ${value}, and must be at least ${least}. Infinity switches a limit off.`)
}

const deadline = (name: string, input: Duration.DurationInput): number =>
  atLeast(1, `${name}, in milliseconds,`, Misuse.millis(name, input))

const ofModel = ({ effort, temperature, providerOptions }: Options): Model.Settings | undefined => {
  if (effort !== undefined && !Model.EFFORTS.includes(effort)) {
    throw new RangeError(`effort is ${JSON.stringify(effort)}, and must be one of ${Model.EFFORTS.join(", ")}.`)
  }
  if (temperature !== undefined && !(Number.isFinite(temperature) && temperature >= 0)) {
    throw new RangeError(`temperature is ${temperature}, and must be a number, 0 or more.`)
  }
  if (providerOptions !== undefined && !Predicate.isRecord(providerOptions)) {
    throw new RangeError("providerOptions must be an object of options by their names.")
  }
  return (effort ?? temperature ?? providerOptions) === undefined ? undefined : { effort, temperature, providerOptions }
}

/** Fills in the defaults. Throws a `RangeError` for a value that cannot work. */
export const make = (options: Options): Settings => ({
  maxTurns: atLeast(0, "maxTurns", options.maxTurns ?? 40),
  maxTokens: atLeast(0, "maxTokens", options.maxTokens ?? Infinity),
  maxCostUsd: atLeast(0, "maxCostUsd", options.maxCostUsd ?? Infinity),
  maxRetries: atLeast(0, "maxRetries", options.maxRetries ?? 8),
  maxRepeats: atLeast(1, "maxRepeats", options.maxRepeats ?? 3),
  maxRework: atLeast(0, "maxRework", options.maxRework ?? 0),
  maxParallel: atLeast(1, "maxParallel", options.maxParallel ?? Infinity),
  maxTotal: atLeast(0, "maxTotal", options.maxTotal ?? Infinity),
  timeoutMs: deadline("timeout", options.timeout ?? "60 minutes"),
  firstChunkTimeoutMs: deadline("firstChunkTimeout", options.firstChunkTimeout ?? "120 seconds"),
  streamIdleTimeoutMs: deadline("streamIdleTimeout", options.streamIdleTimeout ?? "60 seconds"),
  bufferedCallTimeoutMs: deadline("bufferedCallTimeout", options.bufferedCallTimeout ?? "6 minutes"),
  toolTimeoutMs: deadline("toolTimeout", options.toolTimeout ?? "10 minutes"),
  approvalTimeoutMs: deadline(
    "approvalTimeout",
    options.approvalTimeout ?? Duration.min("5 minutes", options.toolTimeout ?? Duration.infinity)
  ),
  retryDelayMs: Misuse.millis("retryDelay", options.retryDelay ?? "1 second"),
  maxOutputTokens: options.maxOutputTokens,
  model: ofModel(options)
})
