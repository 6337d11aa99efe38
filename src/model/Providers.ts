import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Layer from "effect/Layer"
import type { Dispatcher } from "undici"
import * as Adapter from "./Adapter.js"
import * as Definition from "./Definition.js"
import * as Endpoint from "./Endpoint.js"
import { type Model, Models, ModelUnavailable } from "./Model.js"
import * as OutputCap from "./OutputCap.js"
import * as Price from "./Price.js"
import * as Rehearsal from "./Rehearsal.js"
import * as Sdk from "./Sdk.js"

/** Additions to the built-in providers. */
export interface Options {
  /** Models by name, found before any other: ready to call, or a built-in provider's with its own address or key. */
  readonly models?: Readonly<Record<string, Model | Definition.Definition>>
  /** Prices for built-in providers' models by `provider/id`, in place of the bundled list's. */
  readonly prices?: Readonly<Record<string, Price.Price>>
  /** Their context windows in tokens, likewise. */
  readonly contextWindows?: Readonly<Record<string, number>>
}

/** Names come from models and from HTTP requests, so there may be no end of them. */
const MAX_REMEMBERED = 1000

const isModel = (entry: Model | Definition.Definition): entry is Model => "call" in entry

const hasOwnKey = (entry: Model | Definition.Definition): boolean =>
  isModel(entry) || (entry.apiKey ?? entry.apiKeyEnv ?? entry.baseUrl) !== undefined

/** What a person calls the owner of a rate limit. OpenAI's two forms use one address and one key. */
const limitOf = ({ name, provider, definition }: Definition.Identity, { url }: Endpoint.Endpoint): string => {
  const { baseUrl, apiKeyEnv, apiKey } = definition
  if (apiKey !== undefined) return `${provider} (${name})`
  if (baseUrl === undefined && apiKeyEnv === undefined) return provider === "openai-chat" ? "openai" : provider
  return `${new URL(url).host}${apiKeyEnv === undefined ? "" : ` (${apiKeyEnv})`}`
}

/**
 * The built-in providers with additions. Keys and addresses are read through `Config` when the layer is built.
 * Throws a `RangeError` for a definition whose values cannot work.
 */
export const layerWith = ({ models = {}, prices = {}, contextWindows = {} }: Options): Layer.Layer<Models> => {
  const own = new Map<string, Model>()
  const definitions: Record<string, Definition.Definition> = {}
  for (const [name, entry] of Object.entries(models)) {
    const flaw = isModel(entry) ? undefined : Definition.flaw(entry)
    if (flaw !== undefined) throw new RangeError(`Cannot define the model "${name}": ${flaw}.`)
    if (isModel(entry)) own.set(name, entry)
    else definitions[name] = entry
  }

  return Layer.scoped(
    Models,
    Effect.gen(function* () {
      const variables = yield* Effect.orDie(Endpoint.variables(Object.values(definitions)))
      const keys = Endpoint.keysIn(variables, Object.values(definitions))
      const remembered = new Map<string, Model>()
      const dispatchers: { direct?: Dispatcher; proxied?: Dispatcher } = {}
      yield* Effect.addFinalizer(() =>
        Effect.promise(() => Promise.all(Object.values(dispatchers).map((dispatcher) => dispatcher.destroy())))
      )

      const load = Effect.fnUntraced(function* (asked: string) {
        const identity = yield* Definition.identify(asked, definitions, [...own.keys()])
        const { name, provider, id, definition } = identity
        const unusable = (why: string): ModelUnavailable =>
          new ModelUnavailable({ message: `Cannot use "${name}": ${why}`, onlyHere: true })
        const endpoint = yield* Either.mapLeft(Endpoint.of(provider, variables, definition), unusable)

        const Transport = yield* Effect.promise(() => import("./Transport.js"))
        const dispatcher = Transport.isLoopback(endpoint.url)
          ? (dispatchers.direct ??= Transport.direct())
          : yield* Effect.try({
              try: () => (dispatchers.proxied ??= Transport.proxied(variables)),
              catch: () => unusable("HTTP_PROXY and HTTPS_PROXY must be URLs, like http://proxy:8080.")
            })
        const sdk = yield* Effect.promise(() => Sdk.load(endpoint, id, Transport.fetchWith(dispatcher)))
        const listing = (yield* Effect.promise(() => import("./PriceList.js"))).find(endpoint, id)
        const price = definition.price ?? prices[`${provider}/${id}`]
        const givenWindow = definition.contextWindow ?? contextWindows[`${provider}/${id}`]
        const contextWindow = givenWindow ?? listing?.contextWindow
        const model = Adapter.make({
          ...sdk,
          name,
          defined: Object.hasOwn(definitions, name)
            ? { id: `${provider}/${id}`, contextWindow: definition.contextWindow }
            : undefined,
          provider: limitOf(identity, endpoint),
          account: Endpoint.accountOf(endpoint),
          tariff: price === undefined ? listing?.tariff : Price.flat(price),
          contextWindow,
          // A server with no TLS is one of the user's own, whose window the list cannot know.
          windowMayBeSmaller: givenWindow === undefined && endpoint.url.startsWith("http:"),
          truncates: provider === "ollama",
          check: (settings, cap = OutputCap.of(id, contextWindow)) =>
            Effect.promise(() => Rehearsal.check(endpoint, id, settings, cap)),
          keys
        })
        if (remembered.size >= MAX_REMEMBERED) remembered.clear()
        remembered.set(asked, model)
        return model
      })

      return Models.of({
        keys,
        names: Object.keys(models),
        hasOwnKeys: Object.values(models).some(hasOwnKey),
        resolve: (name) =>
          Effect.suspend(() => {
            const model = own.get(name) ?? remembered.get(name)
            return model === undefined ? load(name) : Effect.succeed(model)
          })
      })
    })
  )
}

/** The built-in providers: anthropic, openai, openai-chat, google, openrouter and ollama. */
export const layer: Layer.Layer<Models> = layerWith({})
