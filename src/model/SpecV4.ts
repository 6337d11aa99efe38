import type {
  LanguageModelV3,
  LanguageModelV3CallOptions,
  LanguageModelV3FinishReason,
  LanguageModelV3StreamPart,
  SharedV3Warning
} from "@ai-sdk/provider"
import * as Record from "effect/Record"
import type * as Effort from "./Effort.js"

// The adapter speaks version 3 of the `ai` SDK's specification. This puts a model of version 4 behind it.

/** A model of version 4 of the specification, as the providers of `ai` 7 give. That version's package needs Node 22. */
export interface LanguageModelV4 {
  readonly specificationVersion: "v4"
  readonly provider: string
  readonly modelId: string
  doStream(options: never): PromiseLike<{ readonly stream: unknown }>
}

type Warning = SharedV3Warning | { readonly type: "deprecated"; readonly setting: string; readonly message: string }

type Part =
  | Exclude<LanguageModelV3StreamPart, { type: "stream-start" | "finish" }>
  | { readonly type: "ping" }
  | { readonly type: "stream-start"; readonly warnings: ReadonlyArray<Warning> }
  | (Omit<Extract<LanguageModelV3StreamPart, { type: "finish" }>, "finishReason"> & {
      readonly finishReason: LanguageModelV3FinishReason | { readonly unified: "interrupted"; readonly raw?: string }
    })

/** Version 3 has no option for effort, so it travels among the provider's own. */
const EFFORT = "effect-subagents/effort"

/** Effort for a provider that we do not know: version 4 has each translate it. */
export const effort: Effort.Translation = (level) => ({ options: { [EFFORT]: level } })

const optionsOf = ({ prompt, providerOptions = {}, ...rest }: LanguageModelV3CallOptions): object => ({
  ...rest,
  prompt: prompt.map((message) =>
    message.role === "user"
      ? {
          ...message,
          content: message.content.map((part) =>
            part.type === "file" ? { ...part, data: { type: "data", data: part.data } } : part
          )
        }
      : message
  ),
  reasoning: Object.values(providerOptions).find((own) => EFFORT in own)?.[EFFORT],
  providerOptions: Record.map(providerOptions, (own) => Record.remove(own, EFFORT))
})

const warningOf = (warning: Warning): SharedV3Warning =>
  warning.type === "deprecated" ? { type: "other", message: `${warning.setting}: ${warning.message}` } : warning

const partOf = (part: Part): LanguageModelV3StreamPart => {
  switch (part.type) {
    case "ping":
      return { type: "raw", rawValue: part }
    case "stream-start":
      return { ...part, warnings: part.warnings.map(warningOf) }
    case "finish": {
      const reason = part.finishReason
      return {
        ...part,
        finishReason:
          reason.unified === "interrupted" ? { unified: "error", raw: reason.raw ?? reason.unified } : reason
      }
    }
    default:
      return part
  }
}

/** The model as one of version 3, as far as the adapter uses that. */
export const asV3 = (model: LanguageModelV4): LanguageModelV3 => ({
  specificationVersion: "v3",
  provider: model.provider,
  modelId: model.modelId,
  supportedUrls: {},
  doGenerate: () => Promise.reject(new Error("Replies are only ever streamed.")),
  doStream: async (options) => {
    // The type above leaves the options and the parts open, so that any release of the specification fits it.
    const stream = (await model.doStream(optionsOf(options) as never)).stream as ReadableStream<Part>
    return {
      stream: stream.pipeThrough(new TransformStream({ transform: (part, output) => output.enqueue(partOf(part)) }))
    }
  }
})
