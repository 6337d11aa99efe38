import * as Text from "../run/Text.js"
import * as Usage from "../run/Usage.js"
import { type Append, type Recipient, StoreError, type Tally } from "./Store.js"

/** What the fence needs to know of a stored run. */
export interface Head<Owner> {
  readonly seq: number
  readonly epoch: number
  readonly owner: Owner
}

/** Whether an append by `writer` neither claims the run nor continues its own claim. A new run has no `head`. */
export const isFenced = <Owner>(head: Head<Owner> | undefined, append: Append, writer: Owner): boolean => {
  if (append.expectedSeq !== (head?.seq ?? 0)) return true
  return append.epoch <= (head?.epoch ?? 0) && !(append.epoch === head?.epoch && head.owner === writer)
}

/** Whether an append ends a round, which drops the commands that were left for it. */
export const endsRound = ({ state, events }: Append): boolean =>
  state.cause !== null || events.some((event) => event._tag === "Ended")

/** What an append adds to a budget, if anything. */
export const chargeOf = ({ budget: key, events }: Append): ({ readonly key: string } & Usage.Spending) | undefined => {
  if (key === undefined) return undefined
  const calls = events.flatMap((event) => ("usage" in event ? event.usage : []))
  if (calls.length === 0) return undefined
  const costUsd = calls.reduce((sum, call) => sum + (call.costUsd ?? 0), 0)
  return { key, tokens: calls.reduce((sum, call) => sum + Usage.tokens(call), 0), costUsd }
}

/** Whose inbox a run's endings go to: its parent's, or else its session's. */
export const recipientOf = ({ parent, session }: Append["state"]): Recipient =>
  parent === null ? { session } : { run: parent }

/** The refusal of an append that cannot be encoded. */
export const notJson = (where: string, thrown: unknown): StoreError =>
  new StoreError({
    message: `Cannot write to the store at ${where}: ${String(thrown)}. Results, items and inputs must be JSON values.`,
    isAboutData: true
  })

/** The refusal to purge while these runs are held. */
export const stillLive = (runs: ReadonlyArray<string>): StoreError => {
  const named = `${runs.slice(0, 3).join(", ")}${runs.length > 3 ? ", …" : ""}`
  return new StoreError({
    message: `Cannot purge the store: it has ${Text.count(runs.length, "live run")} (${named}). Abort or await each first.`
  })
}

/** What some runs of one agent add up to. */
export interface Subtotal {
  readonly agent: string
  readonly runs: number
  readonly delegated: number
  readonly tokens: number
  readonly cost: number
}

/** A session's tally from its parts. */
export const tally = (parts: Iterable<Subtotal>, lastHandle: string | undefined): Tally => {
  const sum = { tokens: 0, costUsd: 0, delegated: 0, launches: new Map<string, number>(), lastHandle }
  for (const { agent, runs, delegated, tokens, cost } of parts) {
    sum.tokens += tokens
    sum.costUsd += cost
    sum.delegated += delegated
    sum.launches.set(agent, (sum.launches.get(agent) ?? 0) + runs)
  }
  return sum
}
