import type * as Effect from "effect/Effect"
import type { Fixture } from "./Fixture.js"
import * as Program from "./replay/Program.js"
import { type ReplayOptions, simulate } from "./Simulation.js"
import type { ReplayTrace } from "./Trace.js"

/**
 * Plays stored runs again under today's agents and limits, with the launches, steers, aborts and resumes that they had.
 * It calls no model, and runs no tool, command or function.
 */
export const replay = (
  fixture: Fixture,
  options: Omit<ReplayOptions<void, never>, "fixture">
): Effect.Effect<ReplayTrace<void, never>> =>
  // A simulation with a fixture provides the one service that the program needs beyond the usual.
  simulate(Program.stored, { ...options, fixture }) as Effect.Effect<ReplayTrace<void, never>>
