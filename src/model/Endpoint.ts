import { createHash } from "node:crypto"
import * as Config from "effect/Config"
import * as Either from "effect/Either"
import * as Option from "effect/Option"
import * as Redacted from "effect/Redacted"
import type * as Secrets from "../run/Secrets.js"
import { fill, namesIn } from "../run/Variables.js"
import * as Headers from "./Headers.js"

interface Row {
  /** The variables that may hold its key. The first that is set counts. */
  readonly keys: ReadonlyArray<Secrets.Variable>
  readonly address: string
  readonly standard: string
  /** What the API's paths need after the address. */
  readonly suffix: string
  /** The variables from which the vendor's own SDK takes headers. */
  readonly headers?: Headers.Sources
}

const OPENAI: Row = {
  keys: ["OPENAI_API_KEY"],
  address: "OPENAI_BASE_URL",
  standard: "https://api.openai.com/v1",
  suffix: "",
  headers: {
    list: "OPENAI_CUSTOM_HEADERS",
    single: { "openai-organization": "OPENAI_ORG_ID", "openai-project": "OPENAI_PROJECT_ID" }
  }
}

const ROWS = {
  anthropic: {
    keys: ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
    address: "ANTHROPIC_BASE_URL",
    standard: "https://api.anthropic.com",
    suffix: "/v1",
    headers: { list: "ANTHROPIC_CUSTOM_HEADERS", single: {} }
  },
  openai: OPENAI,
  "openai-chat": OPENAI,
  google: {
    keys: ["GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"],
    address: "GOOGLE_GEMINI_BASE_URL",
    standard: "https://generativelanguage.googleapis.com",
    suffix: "/v1beta"
  },
  openrouter: {
    keys: ["OPENROUTER_API_KEY"],
    address: "OPENROUTER_BASE_URL",
    standard: "https://openrouter.ai/api/v1",
    suffix: ""
  },
  ollama: { keys: ["OLLAMA_API_KEY"], address: "OLLAMA_HOST", standard: "http://127.0.0.1:11434", suffix: "/v1" }
} satisfies Record<string, Row>

/** The part of a model's name before the first `/`. */
export type Provider = keyof typeof ROWS

/** Whether a name is a built-in provider's. */
export const isProvider = (name: string): name is Provider => Object.hasOwn(ROWS, name)

/** The built-in providers. */
export const PROVIDERS: ReadonlyArray<string> = Object.keys(ROWS)

/** Where a provider is, and how to be let in. */
export interface Endpoint {
  readonly provider: Provider
  /** With no `/` at its end. */
  readonly url: string
  readonly key: Redacted.Redacted | undefined
  /** Anthropic's bearer token, which may stand beside its key or in place of it. */
  readonly token: Redacted.Redacted | undefined
  /** By their names in lower case. */
  readonly headers: Readonly<Record<string, Redacted.Redacted>>
}

/** What one model has of its own, in place of its provider's. */
export interface Own {
  readonly baseUrl?: string | undefined
  readonly apiKeyEnv?: string | undefined
  readonly apiKey?: Redacted.Redacted | undefined
  readonly headers?: Readonly<Record<string, string>> | undefined
}

/** The variables that are set. Addresses are hidden like keys, since they may hold a password. */
export type Variables = ReadonlyMap<string, Redacted.Redacted>

const KEYS = [...new Set(Object.values(ROWS).flatMap((row) => row.keys))]
const PROXIES = ["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"].flatMap((name) => [name, name.toLowerCase()])

const variable = (name: string): Config.Config<ReadonlyArray<readonly [string, Redacted.Redacted]>> =>
  Config.map(Config.option(Config.string(name)), (found) => {
    const value = Option.getOrElse(found, () => "").trim()
    return value === "" ? [] : [[name, Redacted.make(value)]]
  })

const ALL: ReadonlyArray<Row> = Object.values(ROWS)

const namesOf = ({ apiKeyEnv, baseUrl = "", headers = {} }: Own): ReadonlyArray<string> => [
  ...(apiKeyEnv === undefined ? [] : [apiKeyEnv]),
  ...[baseUrl, ...Object.values(headers)].flatMap(namesIn)
]

/** Reads every variable that a provider or one of these models uses. An empty one counts as unset. */
export const variables = (models: ReadonlyArray<Own>): Config.Config<Variables> => {
  const ofProviders = ALL.flatMap(({ address, headers }) => [address, ...Headers.variablesOf(headers)])
  const names = new Set([...KEYS, ...PROXIES, ...ofProviders, ...models.flatMap(namesOf)])
  return Config.map(Config.all([...names].map(variable)), (found) => new Map(found.flat()))
}

/** The value of a variable, or an empty string. */
export const read = (variables: Variables, name: string): string => {
  const value = variables.get(name)
  return value === undefined ? "" : Redacted.value(value)
}

const reader =
  (variables: Variables) =>
  (name: string): string | undefined =>
    read(variables, name) || undefined

/** The variables that hold a model's keys. A key may be only a part of a header or of an address. */
const keyNamesOf = (own: Own): ReadonlyArray<string> => [
  ...(own.apiKeyEnv === undefined ? [] : [own.apiKeyEnv]),
  ...namesOf(own).filter(Headers.namesKey),
  ...Object.entries(own.headers ?? {}).flatMap(([name, value]) => (Headers.namesKey(name) ? namesIn(value) : []))
]

/** The keys that are set, of the providers and of these models, those in headers included. */
export const keysIn = (variables: Variables, models: ReadonlyArray<Own>): ReadonlyArray<Redacted.Redacted> => {
  const named = [...new Set([...KEYS, ...models.flatMap(keyNamesOf)])]
  const headers = [
    ...ALL.map((row) => Headers.of(row.headers, {}, reader(variables))),
    ...models.flatMap(({ headers = {} }) =>
      Object.entries(headers).map(([name, value]) => Headers.of(undefined, { [name]: value }, reader(variables)))
    )
  ]
  return [
    ...named.flatMap((name) => variables.get(name) ?? []),
    ...models.flatMap(({ apiKey }) => apiKey ?? []),
    ...headers.flatMap(Either.match({ onLeft: () => [], onRight: Headers.keysIn }))
  ]
}

/** Reads OLLAMA_HOST as Ollama does: it is also the server's address to listen on, so any part may be missing. */
const ollamaUrl = (value: string): string => {
  const [, scheme, authority = "", path = ""] = /^["']?(\w+:\/\/)?([^/"']*)([^"']*)/.exec(value) ?? []
  const isBareIpv6 = /^[^[]*:.*:/.test(authority) && !authority.includes("@")
  const host = (isBareIpv6 ? `[${authority}]` : authority)
    .replace(/^(0\.0\.0\.0)?(?=:|$)/, "127.0.0.1")
    .replace("[::]", "[::1]")
  const port = scheme !== undefined || /:\d+$/.test(host) ? "" : ":11434"
  return `${scheme ?? "http://"}${host}${port}${path.replace(/\/v1\/*$/, "")}`
}

/** Whether an API's paths can be added to this address. */
export const isBaseUrl = (address: string): boolean => {
  if (!URL.canParse(address)) return false
  const { protocol, username, password, search, hash } = new URL(address)
  return /^https?:$/.test(protocol) && username + password + search + hash === ""
}

const baseOf = (provider: Provider, variables: Variables, { baseUrl }: Own): Either.Either<string, string> =>
  Either.gen(function* () {
    const row: Row = ROWS[provider]
    const given =
      baseUrl === undefined
        ? read(variables, row.address) || row.standard
        : yield* Either.mapLeft(
            fill(baseUrl, reader(variables)),
            (unset) => `its base_url needs ${unset.join(" and ")}. Set that in the environment.`
          )
    const address = provider === "ollama" ? ollamaUrl(given) : given
    if (!isBaseUrl(address)) {
      const source = baseUrl === undefined ? row.address : "its base_url"
      return yield* Either.left(
        `${source} must be an http or https URL with no password or query, like ${row.standard}.`
      )
    }
    const base = new URL(address).href.replace(/\/+$/, "")
    // Vendors' SDKs disagree on whether the version is part of the address, so a catalog may have it either way.
    return baseUrl !== undefined && row.suffix !== "" && base.endsWith(row.suffix)
      ? base.slice(0, -row.suffix.length)
      : base
  })

type Credentials = Pick<Endpoint, "key" | "token">

const sendable = (source: string, key: Redacted.Redacted): Either.Either<Redacted.Redacted, string> =>
  /[^\x20-\x7e]/.test(Redacted.value(key))
    ? Either.left(`${source} holds a line break or another character that no key has. Copy it again.`)
    : Either.right(key)

const ownCredentials = (variables: Variables, { apiKey, apiKeyEnv }: Own): Either.Either<Credentials, string> => {
  const key = apiKeyEnv === undefined ? apiKey : variables.get(apiKeyEnv)
  if (key !== undefined) return Either.map(sendable(apiKeyEnv ?? "its apiKey", key), () => ({ key, token: undefined }))
  return apiKeyEnv === undefined
    ? Either.right({ key, token: undefined })
    : Either.left(`it has no key. Set ${apiKeyEnv}.`)
}

const sharedCredentials = (
  provider: Provider,
  variables: Variables,
  base: string
): Either.Either<Credentials, string> => {
  const row: Row = ROWS[provider]
  const set = [...variables].filter(([name]) => row.keys.some((key) => key === name))
  const needsKey = provider !== "ollama" && (provider !== "openai-chat" || base === row.standard)
  if (needsKey && set.length === 0) {
    const or = provider === "openai-chat" ? `, or ${row.address} for a server that needs no key` : ""
    return Either.left(`it has no key. Set ${row.keys.slice(0, 2).join(" or ")}${or}.`)
  }
  const token = provider === "anthropic" ? variables.get("ANTHROPIC_AUTH_TOKEN") : undefined
  return Either.map(Either.all(set.map(([name, key]) => sendable(name, key))), (keys) => ({
    key: keys.find((key) => key !== token),
    token
  }))
}

/** A model's endpoint, or what to fix. No value is ever quoted. */
export const of = (provider: Provider, variables: Variables, own: Own = {}): Either.Either<Endpoint, string> =>
  Either.gen(function* () {
    const row: Row = ROWS[provider]
    const base = yield* baseOf(provider, variables, own)
    // What the environment holds for a provider is not for another address.
    const isElsewhere = own.baseUrl !== undefined
    const credentials = yield* isElsewhere || own.apiKey !== undefined || own.apiKeyEnv !== undefined
      ? ownCredentials(variables, own)
      : sharedCredentials(provider, variables, base)
    const headers = yield* Headers.of(isElsewhere ? undefined : row.headers, own.headers ?? {}, reader(variables))
    return { provider, url: base + row.suffix, headers, ...credentials }
  })

/** A digest of the address and the keys, which are what a rate limit belongs to. */
export const accountOf = ({ url, key, token, headers }: Endpoint): string => {
  const keys = [key ?? [], token ?? [], Headers.keysIn(headers)].flat().map(Redacted.value)
  return createHash("sha256")
    .update(JSON.stringify([url, ...keys]))
    .digest("base64url")
}

/** A provider's usual endpoint with no key, for building a request that will not be sent. */
export const standard = (provider: Provider): Endpoint => {
  const { standard, suffix } = ROWS[provider]
  return { provider, url: standard + suffix, key: undefined, token: undefined, headers: {} }
}
