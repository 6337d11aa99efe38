import * as Effect from "effect/Effect"
import { type Budget, reached } from "../../admission/Budget.js"
import type { Origin } from "../../run/Cause.js"
import type { Spending } from "../../run/Usage.js"
import type { Parent, WorkerContext } from "../Runtime.js"

// The caps that hold for a run: its own, its session's, those that the session shares, and the process's.

/** The budgets that this parent's runs are charged to. */
export const budgetsOf = ({ children, tenant, runtime }: Parent): ReadonlyArray<Budget> =>
  tenant.budget === undefined
    ? [children.session.budget, runtime.budget]
    : [children.session.budget, tenant.budget, runtime.budget]

/** Brings up to date the budgets that other processes spend from too. */
export const recount = ({ asParent: { children, tenant }, journal }: WorkerContext): Effect.Effect<void> => {
  const own = children.session.budget.recount(journal.stored)
  return tenant.budget === undefined ? own : Effect.zipRight(own, tenant.budget.recount(journal.stored))
}

const plus = (spent: Spending, more: Spending | undefined): Spending =>
  more === undefined ? spent : { tokens: spent.tokens + more.tokens, costUsd: spent.costUsd + more.costUsd }

/** The cap that is used up, counting what the run has spent and is yet to book. */
export const overspent = ({ agent, asParent, journal }: WorkerContext, unbooked?: Spending): Origin | undefined =>
  budgetsOf(asParent).reduce(
    (cap, budget) => cap ?? reached(plus(budget, unbooked), budget.limits, budget.whose),
    reached(plus(journal.state.spent, unbooked), agent.settings, "its")
  )

/** What the run may still spend. It is `Infinity` where there is no cap. */
export const left = ({ agent: { settings }, asParent, journal: { state } }: WorkerContext): Spending => {
  const budgets = budgetsOf(asParent)
  return {
    tokens: Math.min(settings.maxTokens - state.spent.tokens, ...budgets.map((b) => b.limits.maxTokens - b.tokens)),
    costUsd: Math.min(settings.maxCostUsd - state.spent.costUsd, ...budgets.map((b) => b.limits.maxCostUsd - b.costUsd))
  }
}

/** The cap on turns, if the run has had the one turn past it in which it may report. */
export const pastTurns = ({ agent: { settings }, journal }: WorkerContext): Origin | undefined =>
  journal.state.spent.turns > settings.maxTurns
    ? { _tag: "LimitReached", limit: "turns", detail: `max_turns is ${settings.maxTurns}` }
    : undefined
