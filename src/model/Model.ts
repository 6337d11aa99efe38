import * as Context from "effect/Context"
import * as Data from "effect/Data"
import type * as Effect from "effect/Effect"
import type * as Redacted from "effect/Redacted"
import type { Message, Part } from "../run/Message.js"
import type { Usage } from "../run/Usage.js"
import type { Tariff } from "./Price.js"

/** A tool as a model sees it. */
export interface ToolSpec {
  readonly name: string
  readonly description: string
  /** A JSON Schema of type `object`. */
  readonly parameters: Readonly<Record<string, unknown>>
}

/** How hard a model thinks. Each provider gets it in its own terms. */
export const EFFORTS = ["none", "low", "medium", "high", "max"] as const
/** One of those. */
export type Effort = (typeof EFFORTS)[number]

/** What an agent asks of whichever model it runs on. */
export interface Settings {
  /** How hard the model thinks. Default: the provider's own. */
  readonly effort?: Effort | undefined
  /** Sent as it is, 0 included. */
  readonly temperature?: number | undefined
  /** Passed to the provider's SDK. Options under a provider's name go to that provider's models alone. */
  readonly providerOptions?: Readonly<Record<string, unknown>> | undefined
}

/** A setting that a model would not apply as it was written. */
export interface SettingProblem {
  /** As a catalog spells it: `effort`, `temperature` or `provider_options.NAME`. */
  readonly key: string
  /** Goes on from the key, as in "is not applied: the model does not think". */
  readonly message: string
  /** Whether it would fail every request. Otherwise it is only left out or changed. */
  readonly isFatal: boolean
}

/** One request. It only appends to the run's last one, except at a break: compaction, or a change of tools or model. */
export interface Request {
  /** The run that asks. It serves as the key of a prompt cache. */
  readonly run: string
  readonly system: string
  /** Valid until the call ends: copy it to keep it. */
  readonly messages: ReadonlyArray<Message>
  readonly tools: ReadonlyArray<ToolSpec>
  /** How many of the messages came before the last break. Their reasoning was made for a prefix that is gone. */
  readonly beforeBreak?: number | undefined
  /** How many of the messages come before the run's task: a launch's `history`, or what a fork has of its parent. */
  readonly inherited?: number | undefined
  /**
   * Text that ends this request only, as a user message. The runtime sends none, and nor should you: the next request
   * then changes a prefix that providers bind reasoning and caches to. Append a message instead.
   */
  readonly closing?: string | undefined
  /** The agent's own cap on one reply, if it has one. */
  readonly maxOutputTokens?: number | undefined
  readonly settings?: Settings | undefined
}

/** A sign of life during a call. The event that merely opens a stream is a `KeepAlive`. */
export type Progress =
  | { readonly _tag: "KeepAlive" }
  | { readonly _tag: "Text"; readonly text: string }
  /** Reasoning opened, or more of it came, with its text if the provider shows that. */
  | { readonly _tag: "Reasoning"; readonly text?: string | undefined }
  /** A call was announced, or more of its arguments came. */
  | { readonly _tag: "Call" }
  /** The open reasoning or call is whole. */
  | { readonly _tag: "Closed" }
  /** The usage of this call so far. It replaces the last one, and is charged if the call never replies. */
  | { readonly _tag: "Usage"; readonly usage: Usage }

/** A reply whose stream ended properly. */
export interface Reply {
  readonly parts: ReadonlyArray<Part>
  readonly usage: Usage
  /** It stopped at the output cap. A call in it may be half written, and is never run. */
  readonly cut: boolean
  /** It was cut far below the cap, which is how some servers show that the context window is full. */
  readonly early?: boolean | undefined
  /** Its stop reason says that it calls a tool, whether or not a call came. */
  readonly stoppedForCall?: boolean | undefined
}

/** What went wrong with a call. */
export type FailureKind =
  | "rate-limit"
  | "overloaded"
  | "server"
  | "network"
  /** The stream stopped before its end. */
  | "cut-stream"
  /** The provider could not make sense of the model's own output. */
  | "bad-output"
  /** The prompt does not fit the context window. */
  | "context"
  | "quota"
  | "auth"
  | "unknown-model"
  | "bad-request"
  | "refusal"
  /** A middleware of the host's failed. */
  | "middleware"

/** A call that gave no reply. The message holds no key and none of the prompt. */
export class ModelFailure extends Data.TaggedError("ModelFailure")<{
  readonly kind: FailureKind
  readonly message: string
  /** Whether the same request may succeed later. */
  readonly passing: boolean
  /** How long the provider asked to wait. */
  readonly retryAfterMs?: number | undefined
  /** The model has learned what its server demands, and sends the same request in another form from now on. */
  readonly adapted?: boolean | undefined
}> {}

/** A model that is ready to call. */
export interface Model {
  /** `provider/id`, or the name under which it was defined. */
  readonly name: string
  /** @internal For a defined name, the `provider/id` that it stands for and the window that it was given. */
  readonly defined?: { readonly id: string; readonly contextWindow?: number | undefined } | undefined
  /** Models of one `Models` service with the same value share a rate limit, and so a cool-down. */
  readonly provider: string
  /** @internal A digest of its address and its key, if both are known. It then decides that in place of `provider`. */
  readonly account?: string | undefined
  /** Whether the API always announces a tool call before it goes silent over the arguments. */
  readonly announcesCalls: boolean
  /** In tokens, if known. */
  readonly contextWindow: number | undefined
  /** Whether usage comes with a cost. */
  readonly priced: boolean
  /** @internal What a call costs, for an estimate. */
  readonly tariff?: Tariff | undefined
  /** Whether its server drops, without an error, the part of a prompt that does not fit. */
  readonly truncates?: boolean | undefined
  /** What it would not apply of these settings. It makes no request. */
  readonly check?:
    | ((settings: Settings, maxOutputTokens?: number) => Effect.Effect<ReadonlyArray<SettingProblem>>)
    | undefined
  /** Makes exactly one request, and never retries. Interrupting it closes the connection. */
  readonly call: (request: Request, onProgress: (progress: Progress) => void) => Effect.Effect<Reply, ModelFailure>
}

/** A model that cannot be used: an unknown provider, or a missing key. The message says what to do. */
export class ModelUnavailable extends Data.TaggedError("ModelUnavailable")<{
  readonly message: string
  /** Whether only this process lacks something, such as a key, which a worker of its cluster may have. */
  readonly onlyHere?: boolean | undefined
}> {}

/** The port through which runs reach models. */
export class Models extends Context.Tag("effect-subagents/Models")<
  Models,
  {
    /** Finds the model `provider/id`, without any request to it. */
    readonly resolve: (name: string) => Effect.Effect<Model, ModelUnavailable>
    /** Whether it answers for every model, even for one that an agent of `/promise` was given as an object. */
    readonly isScripted?: boolean | undefined
    /** The keys in use. The runtime keeps them from commands, and hides them wherever a tool's output repeats them. */
    readonly keys: ReadonlyArray<Redacted.Redacted>
    /** The models that it defines by name. These are found before an alias of the same name. */
    readonly names?: ReadonlyArray<string> | undefined
    /** Whether some of those have keys of their own. As a tenant's service it then gives no model but those `names`. */
    readonly hasOwnKeys?: boolean | undefined
  }
>() {}
