import { existsSync } from "node:fs"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { type Catalog, Subagents } from "../../index.js"
import { Fixture, type ReplayTrace, replay, Scenario, withoutOrphans } from "../../replay.js"
import * as Lookup from "../Lookup.js"
import * as Output from "../Output.js"
import type { Failure, Perform } from "../Perform.js"
import * as Runtime from "../Runtime.js"
import * as Scenarios from "../Scenarios.js"
import type { Shared } from "../Shared.js"
import * as ReplayView from "../views/ReplayView.js"

interface Given extends Shared {
  readonly scenarios?: number
  readonly save?: string
}

/** The runtime is built only to read the store, and for the keys that it knows, which a fixture must not hold. */
const fromStore = (given: Given, catalog: Catalog.Catalog, id: string): Effect.Effect<Fixture.Fixture, Failure> =>
  Effect.gen(function* () {
    const reader = Layer.provide(Subagents.layer({ agents: [] }), withoutOrphans)
    const found = yield* Effect.provide(Lookup.any(given, id), reader)
    const [first = found.id, ...more] = found.named?.map((run) => run.id) ?? found.sessions
    return yield* Effect.provide(Fixture.record(first, ...more), Runtime.agents(catalog))
  }).pipe(Effect.provide(Runtime.store(given, { create: false, migrate: false })))

/** A session may have any name, so a dot or a slash makes a path only of what is there. */
const isFile = (id: string): boolean => /\.json$/i.test(id) || (/[./]/.test(id) && existsSync(id))

/** `subagents replay`. */
export const perform: Perform<[Given, id: string]> = Effect.fnUntraced(function* (given, id) {
  const catalog = yield* Runtime.catalog(given)
  const fixture = yield* isFile(id) ? Fixture.read(id) : fromStore(given, catalog, id)
  if (given.save !== undefined) {
    yield* Fixture.write(given.save, fixture)
    yield* Output.note(`Wrote the fixture ${given.save}. It holds the runs' prompts, replies and results.`)
  }
  const options = { ...Runtime.optionsOf(catalog), models: catalog.models }
  const play = (scenario: Scenario.Scenario): Effect.Effect<ReplayTrace> => replay(fixture, { ...options, scenario })
  const trace = yield* play(Scenario.calm)
  const calm = Scenarios.violationsIn(trace, Scenario.calm)
  const searched =
    given.scenarios === undefined || calm.length > 0
      ? { scenarios: 0, violations: calm }
      : yield* Scenarios.search(play, { count: given.scenarios, size: Math.max(1, trace.requests.length) })
  if (searched.violations.length > 0) yield* Output.exitWith(1)
  const runs = trace.replayed.map(({ id, was, now, divergesAt }) => ({ id, was, now, divergesAt }))
  yield* given.json ? Output.json({ runs, ...searched }) : Output.print(ReplayView.of(fixture, trace, searched))
})
