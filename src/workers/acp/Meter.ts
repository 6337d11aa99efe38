import type * as Sdk from "@agentclientprotocol/sdk"
import * as Schema from "effect/Schema"
import type { Spending } from "../../run/Usage.js"
import * as Usage from "../../run/Usage.js"

const Count = Schema.NonNegativeInt
const Part = Schema.optionalWith(Count, { nullable: true, default: () => 0 })

/** The tokens of one prompt, as an agent gives them with its answer. The protocol has yet to make this stable. */
export const Reported = Schema.Struct({
  inputTokens: Count,
  outputTokens: Count,
  totalTokens: Part,
  thoughtTokens: Part,
  cachedReadTokens: Part,
  cachedWriteTokens: Part
})
export type Reported = typeof Reported.Type

/** Agents differ on whether input includes cached input, and output reasoning. Their total settles both. */
const tokensOf = (reported: Reported): Omit<Usage.Usage, "costUsd"> => {
  const { inputTokens, outputTokens, totalTokens, thoughtTokens, cachedReadTokens, cachedWriteTokens } = reported
  const beyond = totalTokens - inputTokens - outputTokens - thoughtTokens
  const output = outputTokens + (beyond === 0 || beyond === cachedReadTokens + cachedWriteTokens ? thoughtTokens : 0)
  return {
    inputTokens: Math.max(inputTokens, totalTokens - output),
    cachedInputTokens: cachedReadTokens,
    outputTokens: output
  }
}

/**
 * Counts what a session spends. Its tokens come only when a prompt ends. Until then they are estimated from the size of
 * its context, which each call to its model is charged for once more.
 */
export class Meter {
  private earlierCalls = 0
  private context = 0
  /** The session's cost so far, if the agent has given it. */
  private costUsd: number | undefined

  /** `bookedUsd` is what the run has booked for this session already. */
  constructor(private bookedUsd: number) {}

  get unbooked(): Spending {
    return { tokens: this.earlierCalls + this.context, costUsd: Math.max(0, (this.costUsd ?? 0) - this.bookedUsd) }
  }

  update({ used, cost }: Sdk.UsageUpdate): void {
    this.context = Math.max(0, used)
    if (cost?.currency !== "USD") return
    // An agent may count from nothing again when it loads a session.
    if (this.costUsd === undefined && cost.amount < this.bookedUsd) this.bookedUsd = 0
    this.costUsd = cost.amount
  }

  /** Notes that the agent calls its model again. */
  nextCall(): void {
    this.earlierCalls += this.context
    this.context = 0
  }

  /** The usage of a prompt that has ended. `isWhole` says whether this agent's report covers all its calls. */
  book(reported: Reported | undefined, isWhole: boolean): Usage.Usage {
    const { tokens, costUsd } = this.unbooked
    const cost = { costUsd: this.costUsd === undefined ? null : costUsd }
    this.bookedUsd += costUsd
    this.earlierCalls = this.context = 0
    const usage = { ...(reported === undefined ? Usage.none : tokensOf(reported)), ...cost }
    if (Usage.tokens(usage) > 0) return isWhole ? usage : { ...usage, estimated: true }
    return tokens > 0 ? { ...usage, inputTokens: tokens, estimated: true } : usage
  }
}
