import * as Schema from "effect/Schema"

/** Tokens and money. Input includes cached input, and output includes reasoning. */
export const Usage = Schema.Struct({
  inputTokens: Schema.Number,
  cachedInputTokens: Schema.Number,
  outputTokens: Schema.Number,
  /** `null` when a price is unknown, which is not the same as free. */
  costUsd: Schema.NullOr(Schema.Number),
  /** Present if some of it was worked out from characters, because the provider did not report it. */
  estimated: Schema.optional(Schema.Literal(true))
})
export type Usage = typeof Usage.Type

/** The usage of no call at all. */
export const none: Usage = { inputTokens: 0, cachedInputTokens: 0, outputTokens: 0, costUsd: null }

/** Input plus output. */
export const tokens = (usage: Usage): number => usage.inputTokens + usage.outputTokens

/** The sum of two usages. One unknown price makes the whole cost unknown. */
export const add = (a: Usage, b: Usage): Usage => {
  if (tokens(b) === 0) return a
  if (tokens(a) === 0) return b
  const sum = {
    inputTokens: a.inputTokens + b.inputTokens,
    cachedInputTokens: a.cachedInputTokens + b.cachedInputTokens,
    outputTokens: a.outputTokens + b.outputTokens,
    costUsd: a.costUsd === null || b.costUsd === null ? null : a.costUsd + b.costUsd
  }
  return a.estimated || b.estimated ? { ...sum, estimated: true } : sum
}

/** An amount of tokens and money, as caps count it. */
export interface Spending {
  /** Input plus output. */
  readonly tokens: number
  /** US dollars, of the calls whose price is known. */
  readonly costUsd: number
}
