// What users test with. A module that also exports internals is narrowed by its namesake in `public/`.

export type { Fault } from "./Fault.js"
/** Stored runs as a file, to be played again. */
export * as Fixture from "./Fixture.js"
/** A scripted model that is served on loopback, in each provider's protocol. */
export * as ModelServer from "./public/ModelServer.js"
/** Virtual time and a seeded scheduler, for any Effect. */
export * as Virtual from "./public/Virtual.js"
export { replay } from "./Replay.js"
/** A seed and a list of faults. */
export * as Scenario from "./Scenario.js"
/** A scripted model in this process. */
export * as ScriptedModel from "./ScriptedModel.js"
export {
  type Options as SimulationOptions,
  type ReplayOptions,
  type Requirements as SimulationRequirements,
  simulate
} from "./Simulation.js"
/** What a scripted model can do. */
export * as Step from "./Step.js"
export type {
  History,
  Invariant,
  Replayed,
  ReplayTrace,
  Stored as JournalEntry,
  Timed,
  Trace,
  Violation
} from "./Trace.js"
export { Halted } from "./Virtual.js"
