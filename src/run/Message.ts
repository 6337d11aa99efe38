import * as Schema from "effect/Schema"

/** What a provider attached to a part, such as a reasoning signature. It goes back unchanged. */
const meta = Schema.optional(Schema.Record({ key: Schema.String, value: Schema.Unknown }))

/** A model's request for a tool. */
export const Call = Schema.TaggedStruct("Call", {
  id: Schema.String,
  name: Schema.String,
  /** Always an object, as providers demand of a transcript. Empty when the arguments were malformed. */
  input: Schema.Record({ key: Schema.String, value: Schema.Unknown }),
  /** The arguments as they came, when they were not a JSON object. */
  malformed: Schema.optional(Schema.String),
  meta
})
export type Call = typeof Call.Type

/** One piece of a model's reply. */
export const Part = Schema.Union(
  Schema.TaggedStruct("Text", { text: Schema.String, meta }),
  Schema.TaggedStruct("Reasoning", { text: Schema.String, meta }),
  Call
)
export type Part = typeof Part.Type

/** An image for the model to see. */
export const Image = Schema.Struct({ name: Schema.String, mediaType: Schema.String, base64: Schema.String })
export type Image = typeof Image.Type

/** The answer to one call. */
export interface CallResult {
  readonly id: string
  readonly name: string
  readonly text: string
  readonly isError: boolean
}

/** One message of a transcript. A reply with calls is always followed by one `tool` message that answers them all. */
export type Message =
  | { readonly role: "user"; readonly text: string; readonly images?: ReadonlyArray<Image> | undefined }
  | { readonly role: "assistant"; readonly parts: ReadonlyArray<Part> }
  | { readonly role: "tool"; readonly results: ReadonlyArray<CallResult> }

const CallResult = Schema.Struct({
  id: Schema.String,
  name: Schema.String,
  text: Schema.String,
  isError: Schema.Boolean
})

export const Message: Schema.Schema<Message> = Schema.Union(
  Schema.Struct({ role: Schema.Literal("user"), text: Schema.String, images: Schema.optional(Schema.Array(Image)) }),
  Schema.Struct({ role: Schema.Literal("assistant"), parts: Schema.Array(Part) }),
  Schema.Struct({ role: Schema.Literal("tool"), results: Schema.Array(CallResult) })
)

/** What a reply says in prose. */
export const textOf = (parts: ReadonlyArray<Part>): string => {
  let text = ""
  for (const part of parts) if (part._tag === "Text") text += part.text
  return text
}

/** The calls of a reply, in order. */
export const callsOf = (parts: ReadonlyArray<Part>): ReadonlyArray<Call> => parts.filter((part) => part._tag === "Call")

/** A message without its reasoning. */
export const withoutReasoning = (message: Message): Message =>
  message.role === "assistant" && message.parts.some(({ _tag }) => _tag === "Reasoning")
    ? { ...message, parts: message.parts.filter(({ _tag }) => _tag !== "Reasoning") }
    : message

/** A message as another model may read it: no reasoning, and none of the signatures and ids that a provider attached. */
export const portable = (message: Message): Message =>
  message.role === "assistant"
    ? {
        ...message,
        parts: message.parts.flatMap((part) => (part._tag === "Reasoning" ? [] : { ...part, meta: undefined }))
      }
    : message
