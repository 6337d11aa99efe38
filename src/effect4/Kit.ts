// @effect-diagnostics unstableApiUsage:off
import * as Effect3 from "effect/Effect"
import * as FastCheck from "effect/FastCheck"
import * as LogLevel3 from "effect/LogLevel"
import * as Runtime3 from "effect/Runtime"
import * as Kit from "../testing/index.js"
import { action, array, type Crossing, effect, fn, type Members, same, scoped, struct } from "./Crossing.js"
import { Models } from "./Definitions.js"
import { Arbitrary, Cause, Effect, Logger, Schema } from "./Effect4.js"
import * as Errors from "./Errors.js"
import { layer, RUNTIME_OPTIONS } from "./Services.js"
import { duration, exit } from "./Values.js"
import { Caller } from "./Ways.js"

const History = struct<Kit.History>({ exit })

const Options = struct({ ...RUNTIME_OPTIONS, invariants: array(struct<Kit.Invariant>({ check: fn([History], same) })) })

/** Hands what simulated code logs to the simulation, whose trace has it. */
const toTrace = Logger.make(({ fiber, logLevel, message, cause }) => {
  const level = LogLevel3.fromLiteral(logLevel === "Warn" ? "Warning" : logLevel)
  const thrown = cause.reasons.length === 0 ? [] : [String(Cause.squash(cause))]
  const runtime = fiber.getRef(Caller)?.runtime
  if (runtime !== undefined) Runtime3.runFork(runtime, Effect3.logWithLevel(level, ...[message].flat(), ...thrown))
})

// The table says that it is an effect.
const simulation: Crossing = (self, way) =>
  Effect.provideService(effect(History)(self, way) as Effect.Effect<unknown>, Logger.CurrentLoggers, new Set([toTrace]))

/** Effect 4 has its own generators. It draws the list and shrinks it, and each fault is drawn from a seed. */
const arbitrary = (options: Kit.Scenario.Options = {}): Arbitrary.Arbitrary<Kit.Scenario.Scenario> => {
  const seeds = Arbitrary.schema(Schema.Int.check(Schema.isBetween({ minimum: 0, maximum: 2 ** 31 - 1 })))
  const one = Kit.Scenario.arbitrary({ ...options, maxFaults: 1 })
  const faultOf = (seed: number): ReadonlyArray<Kit.Fault> =>
    FastCheck.sample(one, { seed, numRuns: 8 }).find(({ faults }) => faults.length > 0)?.faults ?? []
  const faults = Arbitrary.array(Arbitrary.map(seeds, faultOf), { maxLength: options.maxFaults ?? 6 })
  return Arbitrary.all({ faults: Arbitrary.map(faults, (each) => each.flat()), seed: seeds })
}

/** The names of `effect-subagents/testing`. */
export const KIT: Members<typeof Kit> = {
  Fixture: struct<typeof Kit.Fixture>({
    FixtureError: () => Errors.CLASSES.FixtureError,
    read: action,
    record: action,
    write: action
  }),
  Halted: () => Errors.CLASSES.Halted,
  ModelServer: struct<typeof Kit.ModelServer>({ serve: fn([], scoped()) }),
  Scenario: struct<typeof Kit.Scenario>({ arbitrary: () => arbitrary }),
  ScriptedModel: struct<typeof Kit.ScriptedModel>({
    make: fn([], struct<Kit.ScriptedModel.ScriptedModel>({ layer, models: Models })),
    layer: fn([], layer)
  }),
  Step: struct<typeof Kit.Step>({ pause: fn([duration], same) }),
  Virtual: struct<typeof Kit.Virtual>({ run: fn([effect()], effect()), freeze: fn([duration], effect()) }),
  replay: fn([same, Options], effect(History)),
  simulate: fn([scoped(), Options], simulation)
}
