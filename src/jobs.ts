// What the command uses beyond the package's exports. The rule of a job has yet to prove itself, so this is not one of them.

export { SESSION as SESSION_LIMITS } from "./admission/Limits.js"
export { agentNamed } from "./admission/Policy.js"
export * as Estimate from "./jobs/Estimate.js"
export * as ItemList from "./jobs/ItemList.js"
export * as Job from "./jobs/Job.js"
export * as Ledger from "./jobs/Ledger.js"
export * as Questions from "./jobs/Questions.js"
export type { Request } from "./jobs/Request.js"
export * as Runs from "./jobs/Runs.js"
export * as Worktrees from "./jobs/Worktrees.js"
export { kindOf as kindOfCause } from "./run/Cause.js"
export { endingId, runOfEnding } from "./run/RunRecord.js"
