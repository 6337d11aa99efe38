import * as Duration from "effect/Duration"
import { DEFAULT_TOKENS } from "./internal/Tokens.js"

/** A request to a scripted model, in the same plain terms whatever the API. */
export interface Prompt {
  /** The model's id, without its provider. */
  readonly model: string
  readonly system: string
  /** The JSON Schema of each tool on offer, by name. */
  readonly tools: Readonly<Record<string, unknown>>
  /** How many replies the transcript holds: 0 in a run's first request. Only a server counts those before the task. */
  readonly turn: number
  /** The run's task. A server gives the first user message. */
  readonly task: string
  /** The system prompt and every message, tool results included. */
  readonly text: string
  /** The results of the last reply's calls, in the order of the calls. */
  readonly results: ReadonlyArray<string>
  /** Whether the reply has ended or the caller has hung up. It changes while the reply plays. */
  readonly closed: boolean
}

/** One thing that a scripted model does. A reply is a list of steps, and ends properly after the last. */
export type Step =
  | { readonly _tag: "Say"; readonly text: string }
  | { readonly _tag: "Think"; readonly text: string }
  | { readonly _tag: "Call"; readonly name: string; readonly input: Readonly<Record<string, unknown>> }
  | { readonly _tag: "Announce"; readonly name: string }
  | { readonly _tag: "Arguments"; readonly json: string }
  | { readonly _tag: "Spend"; readonly tokens: Tokens }
  | { readonly _tag: "Pause"; readonly ms: number }
  | { readonly _tag: "Until"; readonly condition: () => boolean }
  | { readonly _tag: "KeepAlive" }
  | { readonly _tag: "Hang" }
  | { readonly _tag: "Cut" }
  | { readonly _tag: "FinishAtLength" }
  | {
      readonly _tag: "HttpError"
      readonly status: number
      readonly error: Readonly<Record<string, unknown>>
      readonly headers: Readonly<Record<string, string>>
    }

/** The usage of one reply. Input includes cached input. */
export interface Tokens {
  readonly input: number
  readonly cached: number
  readonly output: number
}

/** Streams text. */
export const say = (text: string): Step => ({ _tag: "Say", text })

/** Streams reasoning, which stays open until something else is sent. */
export const think = (text: string): Step => ({ _tag: "Think", text })

/** Sends a whole tool call. */
export const call = (name: string, input: Readonly<Record<string, unknown>> = {}): Step => ({
  _tag: "Call",
  name,
  input
})

/** Opens a tool call, whose arguments follow with `args`. */
export const announce = (name: string): Step => ({ _tag: "Announce", name })

/** Streams a piece of the announced call's arguments, valid JSON or not. */
export const args = (json: string): Step => ({ _tag: "Arguments", json })

/** Sets the usage that this reply reports, wherever in the reply it stands. */
export const spend = (tokens: Partial<Tokens>): Step => ({ _tag: "Spend", tokens: { ...DEFAULT_TOKENS, ...tokens } })

/** Stays silent for a while. */
export const pause = (duration: Duration.DurationInput): Step => ({ _tag: "Pause", ms: Duration.toMillis(duration) })

/** Stays silent until the condition holds. */
export const until = (condition: () => boolean): Step => ({ _tag: "Until", condition })

/** Shows that the connection lives, without any content. */
export const keepAlive: Step = { _tag: "KeepAlive" }

/** Stays silent until the caller hangs up. */
export const hang: Step = { _tag: "Hang" }

/** Stops the stream before its end. */
export const cut: Step = { _tag: "Cut" }

/** Ends the reply at the output cap. */
export const finishAtLength: Step = { _tag: "FinishAtLength" }

/** Fails with the body `{ error }`. After other output the status is already sent, so the error goes in the stream. */
export const httpError = (
  status: number,
  error: Readonly<Record<string, unknown>> = { message: `Scripted error ${status}` },
  headers: Readonly<Record<string, string>> = {}
): Step => ({ _tag: "HttpError", status, error, headers })
