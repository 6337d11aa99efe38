import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as ParseResult from "effect/ParseResult"
import * as Schema from "effect/Schema"
import { sizeOf } from "../agent/Compaction.js"
import * as Json from "../run/Json.js"
import { callsOf, Message, type Part, portable } from "../run/Message.js"
import * as Text from "../run/Text.js"
import * as Thrown from "../run/Thrown.js"
import * as Images from "../tools/Images.js"

// A history stays in the transcript, so a flaw in it would fail every request of the run.

const MAX_CHARS = 10_000_000

/** Some APIs want a user to speak first. */
const OPENING: Message = { role: "user", text: "(The conversation begins.)" }

const decodeAll = ParseResult.decodeUnknownEither(Schema.Array(Message))

const decode = (history: unknown): Either.Either<ReadonlyArray<Message>, string> =>
  Either.mapLeft(decodeAll(history), (issue) => {
    const [{ path, message } = { path: [], message: "" }] = ParseResult.ArrayFormatter.formatIssueSync(issue)
    return `history${path.map((key) => `[${JSON.stringify(key)}]`).join("")} is not as a \`Message\` has it: ${Text.line(message, 200)}`
  })

const idsOf = (items: ReadonlyArray<{ readonly id: string }>): string =>
  JSON.stringify(items.map(({ id }) => id).sort())

/** The first reply whose calls the next message does not answer, or results that answer nothing. */
const unpaired = (messages: ReadonlyArray<Message>): string | undefined => {
  for (let index = 0; index <= messages.length; index++) {
    const [before, message] = [messages[index - 1], messages[index]]
    const calls = before?.role === "assistant" ? callsOf(before.parts) : []
    if (new Set(calls.map(({ id }) => id)).size < calls.length) return `history[${index - 1}] has two calls with one id`
    if (calls.length === 0 && message?.role === "tool") return `history[${index}] has results, and follows no call`
    if (idsOf(calls) !== idsOf(message?.role === "tool" ? message.results : [])) {
      return `the calls of history[${index - 1}] need a \`tool\` message next, with one result for each of ${idsOf(calls)}`
    }
  }
  return undefined
}

/** Many servers number their calls anew in each reply, and some APIs refuse an id that comes twice. */
const withUniqueIds = (messages: ReadonlyArray<Message>): ReadonlyArray<Message> => {
  const firstUse = new Map<string, number>()
  const renamed = <A extends { readonly id: string }>(item: A, reply: number): A => {
    if (!firstUse.has(item.id)) firstUse.set(item.id, reply)
    return firstUse.get(item.id) === reply ? item : { ...item, id: `${item.id}_at${reply}` }
  }
  return messages.map((message, index) => {
    if (message.role === "user") return message
    if (message.role === "tool") return { ...message, results: message.results.map((each) => renamed(each, index - 1)) }
    return { ...message, parts: message.parts.map((part) => (part._tag === "Call" ? renamed(part, index) : part)) }
  })
}

/** Gemini pairs a result with its call by name and position, where others go by id. */
const withResultsAsCalled = (message: Message, before: Message | undefined): Message => {
  if (message.role !== "tool" || before?.role !== "assistant") return message
  const byId = new Map(message.results.map((result) => [result.id, result]))
  const results = callsOf(before.parts).flatMap(({ id, name }) => {
    const result = byId.get(id)
    return result === undefined ? [] : { ...result, name }
  })
  return { ...message, results }
}

/** Chat templates that want roles to alternate refuse two replies in a row. */
const withRepliesJoined = (messages: ReadonlyArray<Message>): ReadonlyArray<Message> => {
  const joined: Array<Message> = []
  let parts: Array<Part> | undefined
  for (const message of messages) {
    if (message.role !== "assistant") {
      parts = undefined
      joined.push(message)
    } else if (parts === undefined) joined.push({ role: "assistant", parts: (parts = [...message.parts]) })
    else {
      const last = parts.at(-1)
      // Chat Completions runs the texts of one reply together.
      if (last?._tag === "Text") parts[parts.length - 1] = { ...last, text: `${last.text}\n\n` }
      for (const part of message.parts) parts.push(part)
    }
  }
  return joined
}

const withCheckedImages = (message: Message, index: number): Effect.Effect<Message, string> =>
  message.role !== "user" || !message.images?.length
    ? Effect.succeed(message)
    : Effect.forEach(message.images, ({ name, base64 }) =>
        Effect.tryPromise({
          try: () => Images.prepare(name, Buffer.from(base64, "base64")),
          catch: (error) => `the image ${name} of history[${index}] cannot be shown: ${Thrown.message(error)}`
        })
      ).pipe(Effect.map((images) => ({ ...message, images })))

/** The messages as any provider takes them, or what is wrong with them. */
export const prepare: (history: unknown) => Effect.Effect<ReadonlyArray<Message>, string> = Effect.fnUntraced(
  function* (history) {
    if (Json.isTooDeep(history)) return yield* Effect.fail(`its history is ${Json.TOO_DEEP}`)
    const given = yield* decode(history)
    const size = yield* Either.try({
      try: () => given.reduce((sum, message) => sum + sizeOf(message), 0),
      catch: (error) => `its history is not JSON: ${Thrown.message(error)}`
    })
    const problem = size > MAX_CHARS ? `its history is over ${MAX_CHARS} characters` : unpaired(given)
    if (problem !== undefined) return yield* Effect.fail(problem)
    const checked = yield* Effect.forEach(given, withCheckedImages)
    const paired = checked.map((message, index) => portable(withResultsAsCalled(message, checked[index - 1])))
    const messages = withRepliesJoined(withUniqueIds(paired))
    return messages[0]?.role === "assistant" ? [OPENING, ...messages] : messages
  }
)
