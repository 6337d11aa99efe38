import type { SharedV3ProviderOptions } from "@ai-sdk/provider"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type * as Redacted from "effect/Redacted"
import * as Call from "./Call.js"
import * as CallOptions from "./CallOptions.js"
import * as ErrorRedaction from "./ErrorRedaction.js"
import * as Failure from "./Failure.js"
import { Meter } from "./Meter.js"
import { type Model, ModelFailure, type Progress, type Request } from "./Model.js"
import * as OutputCap from "./OutputCap.js"
import type { Tariff } from "./Price.js"
import * as Quirks from "./Quirks.js"
import type { Sdk } from "./Sdk.js"

/** All that it takes to put an SDK's model behind the port. */
export interface Parts
  extends Sdk,
    Pick<Model, "name" | "defined" | "provider" | "account" | "contextWindow" | "truncates" | "check"> {
  readonly tariff: Tariff | undefined
  /** Whether `contextWindow` is only the most that the model allows, and its server may have been given less. */
  readonly windowMayBeSmaller?: boolean | undefined
  readonly keys: ReadonlyArray<Redacted.Redacted>
  readonly maxOutputTokens?: number | undefined
  readonly providerOptions?: SharedV3ProviderOptions | undefined
  /** Hears what the SDK says that it left out of a request, or changed. */
  readonly onWarnings?: (warnings: Parameters<Call.Call["onWarnings"]>[0]) => Effect.Effect<void>
}

const CALL_ENDED = new DOMException("The call has ended.", "AbortError")

/** Puts an SDK's model behind the port. */
export const make = (parts: Parts): Model => {
  const { name, dialect, contextWindow, providerOptions } = parts
  const usualCap = parts.maxOutputTokens ?? OutputCap.of(parts.model.modelId, contextWindow)
  const window = parts.windowMayBeSmaller ? undefined : contextWindow
  let known = Quirks.none

  const explain = (failure: ModelFailure, request: Request, adapted: boolean): ModelFailure => {
    const { kind, passing, retryAfterMs, message } = failure
    const said = ErrorRedaction.scrub(message, request, parts.keys).replace(/(?<![.!?…])$/, ".")
    const advice = dialect.adviceOn?.(message) ?? Failure.adviceOn(kind)
    const words = `${name}: ${said}${advice ? ` ${advice}` : ""}`
    return new ModelFailure({ kind, passing, retryAfterMs, message: words, ...(adapted && { adapted }) })
  }

  const call: Model["call"] = (request, report) =>
    Clock.clockWith((clock) => {
      const controller = new AbortController()
      const { signal } = controller
      const quirks = known
      const defaultCap = Math.min(usualCap, quirks.outputCap)
      const cap = request.maxOutputTokens ?? defaultCap
      const now = (): number => clock.unsafeCurrentTimeMillis()
      const onProgress = (progress: Progress): void => (signal.aborted ? undefined : report(progress))
      const meter = new Meter(request, parts.tariff, now, (usage) => onProgress({ _tag: "Usage", usage }))
      const options = (): ReturnType<typeof CallOptions.of> =>
        CallOptions.of(request, cap, { dialect, quirks, providerOptions })
      let warned: Effect.Effect<void> = Effect.void
      const onWarnings: Call.Call["onWarnings"] = (warnings) => {
        if (warnings.length > 0 && parts.onWarnings) warned = parts.onWarnings(warnings)
      }
      const fail = (failure: ModelFailure): ModelFailure => {
        const lesson = Quirks.learn(quirks, request.maxOutputTokens === undefined ? defaultCap : undefined, failure)
        if (lesson !== undefined) known = Quirks.add(known, lesson)
        return explain(failure, request, lesson !== undefined)
      }
      const end = Effect.suspend(() => {
        meter.estimate()
        controller.abort(CALL_ENDED)
        return warned
      })
      return Effect.promise(() =>
        Call.stream(parts, { request, options, cap, window, meter, signal, now, onProgress, onWarnings })
      ).pipe(Effect.ensuring(end), Effect.flatMap(Either.mapLeft(fail)))
    })

  const { defined, provider, account, tariff, truncates, check } = parts
  const { announcesCalls } = dialect
  const priced = tariff !== undefined
  return { name, defined, provider, account, announcesCalls, contextWindow, priced, tariff, truncates, check, call }
}
