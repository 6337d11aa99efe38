import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as FiberId from "effect/FiberId"
import type * as Scope from "effect/Scope"
import * as Policy from "../../admission/Policy.js"
import type { Refused } from "../../admission/Refused.js"
import type * as Agent from "../../agent/Agent.js"
import type { Origin } from "../../run/Cause.js"
import type { Spending } from "../../run/Usage.js"
import * as Usage from "../../run/Usage.js"
import type { WorkerContext } from "../../runtime/Runtime.js"
import * as Caps from "../../runtime/worker/Caps.js"
import * as Profiles from "./Profiles.js"

// A cap holds only for an agent that reports what it counts. The protocol has no way to ask, so that is known from the
// agent's profile, or else from its last answer.

type Reports = Profiles.Profile["reports"]

const seen = new WeakMap<Agent.Any, Reports>()

/** The run that is finding out what an agent reports, and what the others wait for. */
const scouts = new WeakMap<Agent.Any, { readonly run: WorkerContext; readonly back: Deferred.Deferred<void> }>()

const dismissScout = (agent: Agent.Any): void => {
  const scout = scouts.get(agent)
  scouts.delete(agent)
  if (scout !== undefined) Deferred.unsafeDone(scout.back, Effect.void)
}

const learn = (agent: Agent.Any, reports: Reports): void => {
  seen.set(agent, reports)
  dismissScout(agent)
}

const CAPS = [
  { amount: "tokens", key: "max_tokens", limit: "tokens", lacks: "does not report all its tokens" },
  { amount: "costUsd", key: "max_cost_usd", limit: "cost", lacks: "reports no cost" }
] as const

type Cap = (typeof CAPS)[number]

const unheld = (reports: Reports, caps: Spending): Cap | undefined =>
  CAPS.find(({ amount }) => caps[amount] < Infinity && reports?.[amount] === false)

const explain = ({ key, lacks }: Cap): string =>
  `${key} cannot hold, because its coding agent ${lacks}. Remove the cap, and bound it with max_turns and timeout`

/** Refuses a launch under a cap that its agent is known not to report for. */
export const refusal = ({ agent, session, process }: Policy.Request, command: string): Refused | undefined => {
  const all = [agent.settings, session.limits, process.limits]
  const cap = unheld(seen.get(agent) ?? Profiles.startedBy(command)?.reports, {
    tokens: Math.min(...all.map(({ maxTokens }) => maxTokens)),
    costUsd: Math.min(...all.map(({ maxCostUsd }) => maxCostUsd))
  })
  if (cap === undefined) return undefined
  const isOwn = (cap.amount === "tokens" ? agent.settings.maxTokens : agent.settings.maxCostUsd) < Infinity
  return Policy.refusal(agent, cap.key, explain(cap), isOwn ? cap.key : undefined)
}

/**
 * Under a cap, lets one run at a time try an agent of which nothing is known. The others keep their slots, or the whole
 * queue would start only to wait. So must that one, which could not get them back after an approval.
 */
export const awaitTurn: (run: WorkerContext, command: string) => Effect.Effect<void, never, Scope.Scope> =
  Effect.fnUntraced(function* (run, command) {
    const { agent, slots } = run
    const left = Caps.left(run)
    if (Profiles.startedBy(command) !== undefined || CAPS.every(({ amount }) => left[amount] === Infinity)) return
    yield* Effect.addFinalizer(() => Effect.sync(() => scouts.get(agent)?.run === run && dismissScout(agent)))
    while (!seen.has(agent)) {
      const scout = scouts.get(agent)
      if (scout === undefined) {
        scouts.set(agent, { run, back: Deferred.unsafeMake(FiberId.none) })
        return yield* slots.pin
      }
      yield* Effect.scoped(Effect.zipRight(slots.pin, slots.whileWaiting("slot", Deferred.await(scout.back))))
      yield* slots.acquire
    }
  })

/** Stops a run under such a cap that was admitted, now that its agent has named itself. */
export const beforePrompt = (run: WorkerContext, { reports }: Profiles.Profile): Origin | undefined => {
  if (reports !== undefined) learn(run.agent, reports)
  const cap = unheld(seen.get(run.agent), Caps.left(run))
  return cap && { _tag: "LimitReached", limit: cap.limit, detail: explain(cap) }
}

/** Learns from the usage of a whole answer what an agent with no profile reports. */
export const afterPrompt = (run: WorkerContext, profile: Profiles.Profile, usage: Usage.Usage): Origin | undefined => {
  if (profile.reports === undefined)
    learn(run.agent, { tokens: Usage.tokens(usage) > 0, costUsd: usage.costUsd !== null })
  return beforePrompt(run, profile)
}
