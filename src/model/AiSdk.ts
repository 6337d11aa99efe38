import type { LanguageModelV3, SharedV3ProviderOptions } from "@ai-sdk/provider"
import * as Effect from "effect/Effect"
import type * as Redacted from "effect/Redacted"
import * as Adapter from "./Adapter.js"
import * as Dialect from "./Dialect.js"
import type { Model } from "./Model.js"
import * as OutputCap from "./OutputCap.js"
import * as Price from "./Price.js"
import * as Rehearsal from "./Rehearsal.js"
import * as SpecV4 from "./SpecV4.js"

/** What an SDK's model cannot say of itself. */
export interface Options {
  /** By default `provider/id`, as the SDK has them. */
  readonly name?: string
  /** Models of one `Models` service with the same value share a cool-down. By default, the name up to its first `/`. */
  readonly provider?: string
  /** Without one its cost is unknown, and it cannot run under a money cap. */
  readonly price?: Price.Price
  /** In tokens. Without one, the context is shrunk only once the provider has refused it. */
  readonly contextWindow?: number
  /** The cap on one reply, for agents that set none. */
  readonly maxOutputTokens?: number
  /** Whether a tool call is always announced before its arguments. Known for Anthropic's API and Responses. */
  readonly announcesCalls?: boolean
  /** Passed to the SDK with every call. */
  readonly providerOptions?: SharedV3ProviderOptions
  /** Keys to hide, should an error repeat one. */
  readonly keys?: ReadonlyArray<Redacted.Redacted>
}

/** A language model of the `ai` SDK: version 3 of its specification (`ai` 6), or version 4 (`ai` 7). */
export type LanguageModel = LanguageModelV3 | SpecV4.LanguageModelV4

const dialectOf = ({ provider, modelId, specificationVersion }: LanguageModel): Dialect.Dialect => {
  if (provider.endsWith("anthropic.messages")) return Dialect.anthropic(modelId)
  if (/^(openai|azure)\.responses$/.test(provider)) return Dialect.responses(modelId)
  if (provider === "google.generative-ai") return Dialect.gemini(modelId)
  const plain = Dialect.plain(provider.replace(/\..*/, ""), modelId)
  return specificationVersion === "v4" ? { ...plain, effort: SpecV4.effort } : plain
}

const asV3 = (model: LanguageModel): LanguageModelV3 => {
  const version: unknown = model?.specificationVersion
  if (version === "v3" || version === "v4") return model.specificationVersion === "v4" ? SpecV4.asV3(model) : model
  throw new TypeError(
    version === undefined
      ? 'This is not a language model of the "ai" SDK. Call its provider with an id, as in openai("gpt-5.4").'
      : `The model "${model.modelId}" follows the specification ${JSON.stringify(version)} of the "ai" SDK, and only "v3" and "v4" work here. Use the release of its provider that is made for "ai" 6 or 7.`
  )
}

/** Makes a model of any `@ai-sdk` language model, such as one on Bedrock, Vertex or Azure. */
export const fromLanguageModel = (given: LanguageModel, options: Options = {}): Model => {
  const model = asV3(given)
  const name = options.name ?? `${model.provider.replace(/\..*/, "")}/${model.modelId}`
  const dialect = dialectOf(given)
  const usualCap = options.maxOutputTokens ?? OutputCap.of(model.modelId, options.contextWindow)
  const warned = new Set<string>()
  return Adapter.make({
    name,
    provider: options.provider ?? name.replace(/\/.*/, ""),
    model,
    dialect: { ...dialect, announcesCalls: options.announcesCalls ?? dialect.announcesCalls },
    tariff: options.price && Price.flat(options.price),
    contextWindow: options.contextWindow,
    keys: options.keys ?? [],
    maxOutputTokens: options.maxOutputTokens,
    providerOptions: options.providerOptions,
    check: (settings, cap = usualCap) => Effect.succeed(Rehearsal.effortProblem(dialect, settings, cap)),
    // Its requests cannot be rehearsed, since it has its own `fetch`. So what its SDK drops is told at the first call.
    onWarnings: (warnings) => {
      const news = warnings.map(Rehearsal.describe).filter((warning) => !warned.has(warning))
      for (const warning of news) warned.add(warning)
      return Effect.forEach(news, (warning) => Effect.logWarning(`${name}: ${warning}`), { discard: true })
    }
  })
}
