import { setImmediate } from "node:timers/promises"
import * as Effect from "effect/Effect"
import * as FastCheck from "effect/FastCheck"
import { type ReplayTrace, SAME_REQUESTS, Scenario } from "../replay.js"

/** A guarantee that was broken, with the smallest scenario that breaks it. */
export interface Violation {
  readonly invariant: string
  readonly message: string
  readonly scenario: Scenario.Scenario
  readonly timeline: string
}

/** What a search came to. It stops at the first scenario with a violation. */
export interface Searched {
  readonly scenarios: number
  readonly violations: ReadonlyArray<Violation>
}

/** The same scenarios every time, so that a find can be seen again. */
const SEED = 1

/** A request that differs has a column of its own, and is no fault of the runtime's. */
export const violationsIn = ({ violations }: ReplayTrace, scenario: Scenario.Scenario): ReadonlyArray<Violation> =>
  violations
    .filter(({ invariant }) => invariant !== SAME_REQUESTS)
    .map(({ invariant, message, timeline }) => ({ invariant, message, scenario, timeline }))

/** Plays generated scenarios over about `size` requests, and shrinks the first that breaks a guarantee. */
export const search = (
  play: (scenario: Scenario.Scenario) => Effect.Effect<ReplayTrace>,
  { count, size }: { readonly count: number; readonly size: number }
): Effect.Effect<Searched> =>
  Effect.gen(function* () {
    const holds = async (scenario: Scenario.Scenario): Promise<boolean> => {
      // A simulation never yields to the event loop, where Ctrl-C is heard.
      await setImmediate()
      return violationsIn(await Effect.runPromise(play(scenario)), scenario).length === 0
    }
    const property = FastCheck.asyncProperty(Scenario.arbitrary({ size }), holds)
    const found = yield* Effect.promise(() => FastCheck.check(property, { numRuns: count, seed: SEED }))
    const [scenario] = found.counterexample ?? []
    const violations = scenario === undefined ? [] : violationsIn(yield* play(scenario), scenario)
    return { scenarios: found.numRuns, violations }
  })
