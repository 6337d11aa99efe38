import * as Predicate from "effect/Predicate"
import * as Json from "./Json.js"
import { type FailureKind, ModelFailure } from "./Model.js"
import * as Overflow from "./Overflow.js"

/** An error as a provider sent it. */
export interface Complaint {
  /** Absent when it came inside a stream, after a 200. */
  readonly status?: number | undefined
  readonly headers?: Readonly<Record<string, unknown>> | undefined
  /** Its text, or its parsed JSON. */
  readonly body: unknown
}

const PASSING: Readonly<Record<FailureKind, boolean>> = {
  "rate-limit": true,
  overloaded: true,
  server: true,
  network: true,
  "cut-stream": true,
  "bad-output": true,
  context: false,
  quota: false,
  auth: false,
  "unknown-model": false,
  "bad-request": false,
  refusal: false,
  middleware: false
}

/** A failure that is passing or not as its kind is. */
export const of = (kind: FailureKind, message: string): ModelFailure =>
  new ModelFailure({ kind, message, passing: PASSING[kind] })

interface Facts {
  /** 0 if there is none. */
  readonly status: number
  /** The error's type, code and details. */
  readonly codes: string
  /** Those and its message. */
  readonly words: string
  /** How long it says to wait, if it does. */
  readonly waitMs: number | undefined
}

/** A longer wait than this is a quota that is used up. Sitting it out would look like a hang. */
const LONGEST_WAIT_MS = 3_600_000

const anyOf = (...patterns: ReadonlyArray<string>): RegExp => new RegExp(patterns.join("|"), "i")

const EXHAUSTED = anyOf(
  "insufficient[_ ](quota|credits|balance)",
  "billing_(error|hard_limit|not_active)",
  "credit[_ ]balance",
  "(spend|usage)_limit_(exceeded|reached)",
  "reached your specified .*usage limits",
  'quotaId":"[^"]*PerDay'
)
const BAD_KEY = anyOf(
  "(incorrect|invalid|wrong|malformed|expired|missing|no) (x-)?api[ -]?key",
  "api[ -]?key (is |was |has )?(not valid|invalid|incorrect|expired|missing|not found)",
  "authorization header is badly formatted"
)
const BAD_KEY_CODE = /invalid_?api_?key|api_key_(invalid|expired)/i
const FILTERED = /content_filter|content_policy|moderation|invalid_prompt/i

/** The first row that fits decides. Words outrank the status, since a 429 may be an empty account or a full context. */
const TABLE: ReadonlyArray<readonly [FailureKind, (facts: Facts) => boolean]> = [
  ["context", ({ status, words }) => Overflow.isReported(status, words)],
  ["quota", ({ status, waitMs = 0 }) => status < 500 && waitMs > LONGEST_WAIT_MS],
  ["rate-limit", ({ status, waitMs }) => status === 402 && waitMs !== undefined],
  ["quota", ({ status, words }) => status === 402 || EXHAUSTED.test(words)],
  ["bad-output", ({ words }) => /tool_use_failed|output_parse_failed|error parsing tool call/i.test(words)],
  ["refusal", ({ status, words }) => status < 500 && FILTERED.test(words)],
  ["unknown-model", ({ status, words }) => status === 404 || /model_not_found|not a valid model/i.test(words)],
  ["auth", ({ status, codes }) => status === 401 || status === 403 || BAD_KEY_CODE.test(codes)],
  ["rate-limit", ({ status }) => status === 429],
  // xAI, Google and Copilot answer a bad key with a 400.
  ["auth", ({ status, words }) => status < 500 && BAD_KEY.test(words)],
  ["overloaded", ({ status }) => status === 503 || status === 529],
  ["server", ({ status }) => status >= 500 || status === 408 || status === 409],
  ["bad-request", ({ status }) => status >= 300],
  // Inside a stream there may be nothing but a name to go by.
  ["rate-limit", ({ words }) => /rate.?limit|slow_down|RESOURCE_EXHAUSTED|too.many.requests/i.test(words)],
  ["overloaded", ({ words }) => /overloaded|UNAVAILABLE/i.test(words)],
  ["auth", ({ codes }) => /authenticat|permission/i.test(codes)],
  ["unknown-model", ({ codes }) => /not_found/i.test(codes)],
  ["bad-request", ({ codes }) => /invalid|bad_request/i.test(codes)]
]

/** Kinds that no header can make worth sending again. */
const isCertain = (kind: FailureKind): boolean => kind === "context" || kind === "quota" || kind === "refusal"

const ADVICE: Partial<Record<FailureKind, string>> = {
  auth: "Check the key.",
  quota: "Add credit or raise the account's limit.",
  "unknown-model": "Check the model's id and the base URL."
}

const milliseconds = (text: string, unit: number): number | undefined =>
  /^\s*\d+(\.\d+)?\s*$/.test(text) ? Math.ceil(Number(text) * unit) : undefined

const retryAfterMs = (headers: unknown, error: unknown, now: number): number | undefined => {
  const after = Json.textAt(headers, "retry-after")
  const date = /[a-z]/i.test(after) ? Date.parse(after) : Number.NaN
  const delay = Json.listAt(error, "details").find((detail) => Json.at(detail, "retryDelay"))
  return (
    milliseconds(Json.textAt(headers, "retry-after-ms"), 1) ??
    milliseconds(after, 1000) ??
    (Number.isNaN(date) ? undefined : Math.max(0, date - now)) ??
    milliseconds(Json.textAt(delay, "retryDelay").replace(/s$/, ""), 1000)
  )
}

const errorIn = (body: unknown): unknown => {
  const parsed = typeof body === "string" ? (Json.parse(body) ?? body) : body
  const one = Json.listAt(parsed)[0] ?? parsed
  const error = Json.at(one, "error") ?? Json.at(one, "response", "error")
  if (!Predicate.isString(error)) return error ?? one
  // Where the error is only a string, as xAI's is, the rest stands beside it.
  return { code: Json.at(one, "code"), message: `${error} ${Json.textAt(one, "message")}`.trim() }
}

const statusIn = (error: unknown): number =>
  ["code", "status", "status_code"].map((key) => Number(Json.at(error, key))).find((n) => n >= 400 && n < 600) ?? 0

/** What a provider's error means. The message is the provider's own, and may repeat a key or the prompt. */
export const classify = ({ status, headers, body }: Complaint, now: number): ModelFailure => {
  const error = errorIn(body)
  const own = Predicate.isString(error) ? error : Json.textAt(error, "message") || Json.textAt(error, "detail")
  // OpenRouter says only "Provider returned error", and puts that error here.
  const said = `${own} ${Json.textAt(error, "metadata", "raw")}`.trim()
  const codes = JSON.stringify(["type", "code", "status", "details"].map((key) => Json.at(error, key)))
  const wait = retryAfterMs(headers, error, now)
  const facts: Facts = {
    status: status ?? statusIn(error),
    codes,
    words: `${codes} ${said.slice(0, 4000)}`,
    waitMs: wait
  }
  const kind = TABLE.find(([, fits]) => fits(facts))?.[0] ?? "server"
  const shouldRetry = Json.textAt(headers, "x-should-retry")
  const passing = shouldRetry !== "false" && (PASSING[kind] || (shouldRetry === "true" && !isCertain(kind)))
  const name = Json.textAt(error, "code") || Json.textAt(error, "type") || Json.textAt(error, "status")
  const head = `${status === undefined ? "Error in the stream" : `HTTP ${status}`}${name && ` (${name})`}`
  return new ModelFailure({
    kind,
    passing,
    retryAfterMs: passing ? wait : undefined,
    message: said === "" ? `${head}.` : `${head}: ${said}`
  })
}

/** What a person can do about a kind of failure, where there is something. */
export const adviceOn = (kind: FailureKind): string | undefined => ADVICE[kind]

/** The provider's own error inside an SDK's exception, if it holds one. */
export const bodyOf = (error: unknown): unknown => Json.at(error, "responseBody") ?? Json.at(error, "data", "error")

/** Whether a connection failed for its certificate, which no retry mends. */
export const isCertificate = (code: string): boolean => /CERT|SELF_SIGNED|UNABLE_TO_VERIFY/.test(code)

/** What an exception means, whether from a socket or from an SDK. */
export const ofThrown = (error: unknown, now: number): ModelFailure => {
  const status = Json.countAt(error, "statusCode")
  const body = bodyOf(error) ?? error
  if (!Predicate.isError(error) || (status !== undefined && status >= 300)) {
    const headers = Json.at(error, "responseHeaders")
    return classify({ status, body, headers: Predicate.isRecord(headers) ? headers : undefined }, now)
  }
  const cause = Json.textAt(error, "cause", "code") ? error.cause : error
  const code = Json.textAt(cause, "code")
  if (code !== "") {
    const message = `The connection failed (${code}): ${Json.textAt(cause, "message")}`
    return new ModelFailure({ kind: "network", message, passing: !isCertificate(code) })
  }
  if (/LoadAPIKey|LoadSetting/.test(error.name)) return of("auth", error.message)
  if (/Unsupported|InvalidPrompt|InvalidArgument/.test(error.name)) return of("bad-request", error.message)
  return of(/InvalidResponseData/.test(error.name) ? "bad-output" : "network", error.message)
}
