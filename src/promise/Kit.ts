import * as CoreRuntime from "effect/Runtime"
import type { Fixture } from "../testing/Fixture.js"
import type * as ModelServer from "../testing/ModelServer.js"
import type * as Scenarios from "../testing/Scenario.js"
import { type Awaitable, Calls, type Closeable, closeable } from "./Calls.js"
import { withKit } from "./Simulation.js"

// The kit is loaded when it is first used, so that a service does not pay for it.

/** Serves a scripted model on loopback, in each provider's protocol. */
export const serveModel = async (
  script: ModelServer.Script,
  options?: ModelServer.Options
): Promise<ModelServer.ModelServer & Closeable> => {
  const kit = await import("../testing/index.js")
  const [server, close] = await new Calls(CoreRuntime.defaultRuntime).acquire(kit.ModelServer.serve(script, options))
  return { ...server, ...closeable(close) }
}

/** Reads a fixture's file. */
export const readFixture = (path: string): Promise<Fixture> => withKit((kit) => kit.Fixture.read(path))

/** Writes a fixture as JSON, an event a line. It replaces an earlier fixture, and no other file. */
export const writeFixture = (path: string, fixture: Fixture): Promise<void> =>
  withKit((kit) => kit.Fixture.write(path, fixture))

/** What `checkScenarios` takes. */
export interface CheckOptions extends Scenarios.Options {
  /** How many scenarios to try. Default 100. */
  readonly runs?: number | undefined
  /** The same seed gives the same scenarios. Default 1. */
  readonly seed?: number | undefined
}

/**
 * Tries a property under generated scenarios. If it throws or gives `false` for one, this rejects with the smallest
 * scenario that does so, written as source code, and with what was thrown as the `cause`.
 */
export const checkScenarios = async (
  property: (scenario: Scenarios.Scenario) => Awaitable<boolean | void>,
  { runs = 100, seed = 1, ...options }: CheckOptions = {}
): Promise<void> => {
  const [{ Scenario }, FastCheck] = await Promise.all([import("../testing/index.js"), import("effect/FastCheck")])
  const holds = FastCheck.asyncProperty(Scenario.arbitrary(options), async (scenario) => property(scenario))
  const { counterexample, errorInstance: cause } = await FastCheck.check(holds, { numRuns: runs, seed })
  if (counterexample !== null) throw new Error(`The property fails for ${Scenario.show(counterexample[0])}`, { cause })
}
