import type * as Layer from "effect/Layer"
import * as Predicate from "effect/Predicate"
import * as Record from "effect/Record"
import * as Redacted from "effect/Redacted"
import * as AiSdk from "../model/AiSdk.js"
import type { Definition } from "../model/Definition.js"
import type { Model, Models } from "../model/Model.js"
import type { Price } from "../model/Price.js"
import * as Providers from "../model/Providers.js"
import * as Misuse from "../tools/Misuse.js"

/** A built-in provider's model, as in a catalog. */
export interface ModelDefinition {
  /** `provider/id`, a bare id or a built-in alias. Default: the name that it is defined under. */
  readonly id?: string | undefined
  /** Its own address. It is then sent no key and no header but those given here. `${VAR}` is filled in. */
  readonly baseUrl?: string | undefined
  /** The variable that holds its key. */
  readonly apiKeyEnv?: string | undefined
  /** Its key, in place of `apiKeyEnv`. */
  readonly apiKey?: string | undefined
  /** Sent with every request. `${VAR}` is filled in. */
  readonly headers?: Readonly<Record<string, string>> | undefined
  /** In tokens. Default: the bundled list's. */
  readonly contextWindow?: number | undefined
  /** Default: the bundled list's. */
  readonly price?: Price | undefined
}

/** Enough to tell a model of the `ai` SDK, whose own types differ between its releases. Its version is checked when it is given. */
export interface LanguageModel {
  readonly specificationVersion: string
  readonly provider: string
  readonly modelId: string
  doStream(options: never): PromiseLike<unknown>
}

/** A model of the `ai` SDK, with what it cannot say of itself. */
export interface DescribedModel {
  readonly model: LanguageModel
  /** Without one its cost is unknown, and it cannot run under a money cap. */
  readonly price?: Price
  /** In tokens. Without one, the context is shrunk only once the provider has refused it. */
  readonly contextWindow?: number
  /** The cap on one reply, for agents that set none. */
  readonly maxOutputTokens?: number
}

/** A model of the `ai` SDK. */
export type SdkModel = LanguageModel | DescribedModel

/** Models by name. A string is an alias. */
export type ModelTable = Readonly<Record<string, string | ModelDefinition | SdkModel>>

const DESCRIPTION = ["price", "contextWindow", "maxOutputTokens"]
const DEFINITION = ["id", "baseUrl", "apiKeyEnv", "apiKey", "headers", "contextWindow", "price"]

/** The core's model for one of the SDK's. */
export const fromSdk = (given: SdkModel, name?: string): Model => {
  const { model, ...options } = "specificationVersion" in given || !("model" in given) ? { model: given } : given
  Misuse.onlyKeys("A model of the ai SDK", options, DESCRIPTION)
  // The adapter refuses a version that it does not speak.
  return AiSdk.fromLanguageModel(model as AiSdk.LanguageModel, name === undefined ? options : { ...options, name })
}

const entryOf = (entry: ModelTable[string], name: string): Model | Definition => {
  if (typeof entry === "string") return { id: entry }
  if (!Predicate.isObject(entry) || "specificationVersion" in entry || "model" in entry) return fromSdk(entry, name)
  Misuse.onlyKeys(`The model "${name}"`, entry, DEFINITION)
  return { ...entry, apiKey: entry.apiKey === undefined ? undefined : Redacted.make(entry.apiKey) }
}

/** The entries that only rename another. */
export const aliasesIn = (table: ModelTable): Record<string, string> => Record.filter(table, Predicate.isString)

/** The built-in providers, with these models. */
export const layer = (table: ModelTable): Layer.Layer<Models> =>
  Providers.layerWith({ models: Record.map(table, entryOf) })

/** What a replay needs of each model: its id, its price and its window. */
export const definitionsOf = (table: ModelTable): Record<string, Definition> =>
  Record.map(table, (given, name) => {
    const entry = entryOf(given, name)
    if (!("call" in entry)) return entry
    return {
      contextWindow: entry.contextWindow,
      price: typeof given === "object" && "price" in given ? given.price : undefined
    }
  })
