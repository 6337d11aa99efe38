// What `subagents replay` uses. It is apart from `jobs.ts`, so that no other command loads the test kit.

export { withoutOrphans } from "./store/WithoutOrphans.js"
export * as Fixture from "./testing/Fixture.js"
export { replay } from "./testing/Replay.js"
export { SAME_REQUESTS } from "./testing/replay/Verdicts.js"
export * as Scenario from "./testing/Scenario.js"
export type { Replayed, ReplayTrace } from "./testing/Trace.js"
