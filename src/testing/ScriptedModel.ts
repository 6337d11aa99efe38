import * as Clock from "effect/Clock"
import type * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Failure from "../model/Failure.js"
import { Meter } from "../model/Meter.js"
import * as Model from "../model/Model.js"
import * as Price from "../model/Price.js"
import * as Usage from "../run/Usage.js"
import { Conversation } from "./internal/Conversation.js"
import { play } from "./internal/Playback.js"
import type { Recorded } from "./internal/Recorded.js"
import { tokensOf } from "./internal/Speaker.js"
import type * as Step from "./Step.js"

/** A request that the model took. */
export interface Request extends Step.Prompt {
  /** The id of the run that asks. */
  readonly run: string
  readonly provider: string
  /** When it came, in milliseconds since the epoch. */
  readonly at: number
  /** The last message, or the last results as one text. */
  readonly last: string
  /** The text that ends this request only. The runtime sends none. */
  readonly closing: string | undefined
  readonly maxOutputTokens: number | undefined
  /** The agent's `effort`, `temperature` and `providerOptions`. */
  readonly settings?: Model.Settings
  /** What its reply has reported so far. */
  readonly usage: Usage.Usage
}

/** Decides each reply. `requests` holds every request so far, this one last. If it throws, the reply is a 400. */
export type Script = (request: Request, requests: ReadonlyArray<Request>) => ReadonlyArray<Step.Step>

/** What holds for every model of the script. */
export interface Options {
  /** Default: unknown, so that a launch under a money cap is refused. */
  readonly price?: Price.Price | undefined
  /** In tokens. Default: unknown. */
  readonly contextWindow?: number | undefined
  /** @internal */
  readonly recorded?: Recorded | undefined
}

/** Models of any name that play a script, in this process and on Effect's `Clock`. */
export interface ScriptedModel {
  readonly layer: Layer.Layer<Model.Models>
  /** The layer's service. */
  readonly models: Context.Tag.Service<Model.Models>
  /** The requests so far, in order, without those refused as malformed. */
  readonly requests: ReadonlyArray<Request>
}

const ANNOUNCE_CALLS: ReadonlyArray<string> = ["anthropic", "openai"]

const NO_SETTINGS: Model.Settings = {}

/** A scripted model. Like a real API, it refuses a transcript in which a call has no adjacent result. */
export const make = (script: Script, options: Options = {}): ScriptedModel => {
  const { price, contextWindow, recorded } = options
  const requests: Array<Request> = []
  const conversations = new Map<string, Conversation>()
  const tariff = price && Price.flat(price)
  let calls = 0

  const call = (provider: string, model: string): Model.Model["call"] =>
    Effect.fnUntraced(function* (asked, report) {
      const { run, system, messages, tools, closing, maxOutputTokens, inherited = 0, settings = NO_SETTINGS } = asked
      const known = conversations.get(run)
      const conversation = known?.leadsTo(messages) ? known : new Conversation(inherited)
      conversations.set(run, conversation)
      const flaw = conversation.extend(messages)
      if (flaw !== undefined) return yield* Failure.of("bad-request", flaw)

      const { entries } = conversation
      const { length } = entries
      const request = {
        run,
        provider,
        model,
        system,
        closing,
        maxOutputTokens,
        settings,
        tools: Object.fromEntries(tools.map(({ name, parameters }) => [name, parameters])),
        turn: conversation.replies,
        task: entries[inherited]?.text ?? "",
        last: entries.at(-1)?.text ?? "",
        results: conversation.results,
        get text() {
          return [system, ...entries.slice(0, length).map(({ text }) => text), closing ?? []].flat().join("\n")
        },
        at: yield* Clock.currentTimeMillis,
        usage: Usage.none,
        closed: false
      }
      const reply = Effect.try({
        try: () => {
          requests.push(request)
          return script(request, requests)
        },
        catch: (error) => Failure.of("bad-request", String(error))
      })
      const onProgress = (progress: Model.Progress): void => {
        if (progress._tag === "Usage") request.usage = progress.usage
        report(progress)
      }
      const meter = new Meter(
        asked,
        tariff,
        () => request.at,
        (usage) => onProgress({ _tag: "Usage", usage })
      )
      return yield* reply.pipe(
        Effect.flatMap((steps) => {
          const stored = recorded?.play(steps, asked, onProgress)
          if (stored !== undefined) return stored
          const { input, cached, output } = tokensOf(steps)
          const tokens = { input, cacheRead: cached, cacheWrite: 0, output }
          const costUsd = tariff?.(tokens, request.at) ?? null
          return play(steps, {
            onProgress,
            nextCallId: () => `call_${++calls}`,
            meter,
            opening: provider === "anthropic" ? { ...tokens, output: 1 } : undefined,
            usage: { inputTokens: input, cachedInputTokens: cached, outputTokens: output, costUsd }
          })
        }),
        Effect.onExit((exit) =>
          Effect.sync(() => {
            if (exit._tag === "Failure") meter.estimate()
            request.closed = true
          })
        )
      )
    })

  const models = Model.Models.of({
    isScripted: true,
    keys: [],
    resolve: (name) => {
      const [, provider = name, id = name] = /^([^/]+)\/(.+)$/.exec(name) ?? []
      const traits = recorded?.traits(name) ?? {
        announcesCalls: ANNOUNCE_CALLS.includes(provider),
        priced: price !== undefined
      }
      return Effect.succeed({ name, provider, contextWindow, ...traits, call: call(provider, id) })
    }
  })
  return { layer: Layer.succeed(Model.Models, models), models, requests }
}

/** The `Models` of a script, for a test that does not look at the requests. */
export const layer = (script: Script, options?: Options): Layer.Layer<Model.Models> =>
  Layer.suspend(() => make(script, options).layer)
