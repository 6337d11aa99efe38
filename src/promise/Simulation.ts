import * as Cause from "effect/Cause"
import type * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as CoreRuntime from "effect/Runtime"
import { Subagents } from "../session/Subagents.js"
import type { Fixture } from "../testing/Fixture.js"
import type * as Kit from "../testing/index.js"
import type { Scenario } from "../testing/Scenario.js"
import type * as ScriptedModel from "../testing/ScriptedModel.js"
import type * as Core from "../testing/Trace.js"
import { type Awaitable, Calls, type Context, enter } from "./Calls.js"
import * as Models from "./Models.js"
import * as Options from "./Options.js"
import * as Runtime from "./Runtime.js"

/** What happened in a simulation. */
export interface History<A = unknown> extends Omit<Core.History<A>, "exit"> {
  /** How the program ended. It is rejected with `Halted` if it could not be run to its end. */
  readonly settled: PromiseSettledResult<A>
}

/** Something that must hold of every simulation. `check` throws, or gives a message for each breach. */
export interface Invariant<A = unknown> {
  readonly name: string
  readonly check: (history: History<A>) => ReadonlyArray<string> | undefined | void
}

/** A breach of a guarantee or an invariant. It prints with the part of the timeline that led to it. */
export interface Violation extends Core.Violation, Core.Timed {}

/** A history, with the guarantees and invariants that it broke. It prints as a timeline. */
export interface Trace<A = unknown> extends History<A>, Core.Timed {
  readonly violations: ReadonlyArray<Violation>
}

/** What is to go wrong, and what is to be checked. */
export interface Conditions<A> {
  /** Default: no faults. */
  readonly scenario?: Scenario | undefined
  /** Your own, which are checked beside the guarantees. */
  readonly invariants?: ReadonlyArray<Invariant<A>> | undefined
  /** After this many turns of a fiber, the program counts as endless. Default 500,000. */
  readonly maxSteps?: number | undefined
}

/** What `simulate` takes. */
export interface SimulationOptions<A = unknown> extends Options.RuntimeOptions, ScriptedModel.Options, Conditions<A> {
  /** It answers in the place of every model. */
  readonly model: ScriptedModel.Script
}

/** What a replay takes: today's settings. Of `models`, only the ids, prices and windows are used. */
export interface ReplayOptions<A = unknown>
  extends Pick<Options.RuntimeOptions, "agents" | "models" | "limits" | "processLimits" | "sessions" | "workspace">,
    Conditions<A> {}

/** The trace of a simulation that played a fixture. */
export interface ReplayTrace<A = unknown> extends Trace<A> {
  /** One for each of the fixture's runs, in its order. */
  readonly replayed: ReadonlyArray<Core.Replayed>
}

/** What a simulated program is given beside its runtime. A real timer would halt it. */
export interface SimulationContext extends Context {
  /** Waits in virtual time. */
  readonly sleep: (duration: Duration.DurationInput) => Promise<void>
}

/** The code under test. After a crash it is started again, so give its launches a `key`. */
export type Program<A> = (subagents: Runtime.Runtime, context: SimulationContext) => Awaitable<A>

/** The same object with `settled` in the place of its exit. Its other members may be getters, which a copy would run. */
const withSettled = <A, H extends Core.History<A>>(history: H): H & History<A> => {
  const settled: PromiseSettledResult<A> = Exit.match(history.exit, {
    onSuccess: (value) => ({ status: "fulfilled", value }),
    onFailure: (cause) => ({ status: "rejected", reason: Cause.squash(cause) })
  })
  Object.defineProperty(history, "exit", { enumerable: false })
  return Object.assign(history, { settled })
}

const conditionsOf = <A>({ scenario, invariants = [], maxSteps }: Conditions<A>) => ({
  scenario,
  maxSteps,
  promises: true,
  invariants: invariants.map(
    ({ name, check }): Core.Invariant<A> => ({ name, check: (all) => check(withSettled(all)) })
  )
})

const effectOf = <A>(program: Program<A>): Effect.Effect<A, unknown, Subagents> =>
  Effect.flatMap(Subagents, (service) =>
    enter((context, calls) =>
      program(Runtime.make(service, calls), { ...context, sleep: (duration) => calls.run(Effect.sleep(duration)) })
    )
  )

/** Runs something of the kit, which is loaded when it is first used. */
export const withKit = async <A>(use: (kit: typeof Kit) => Effect.Effect<A, unknown>): Promise<A> =>
  new Calls(CoreRuntime.defaultRuntime).run(use(await import("../testing/index.js")))

const replayOf = <A>(options: ReplayOptions<A>) => ({
  ...Options.toCore(options, undefined),
  ...conditionsOf(options),
  models: Models.definitionsOf(Options.definedIn(options))
})

/**
 * Runs a program on the real runtime, with a memory store, a scripted model, virtual time and the scenario's faults.
 * After a crash, a new host recovers the runs and the program starts again. It ends when no run is live.
 */
export function simulate<A>(program: Program<A>, options: SimulationOptions<NoInfer<A>>): Promise<Trace<A>>
/** The same with a fixture as its model and its tools. No tool, middleware, command or function of the agents is run. */
export function simulate<A>(
  program: Program<A>,
  options: ReplayOptions<NoInfer<A>> & { readonly fixture: Fixture }
): Promise<ReplayTrace<A>>
export async function simulate<A>(
  program: Program<A>,
  options: SimulationOptions<A> | (ReplayOptions<A> & { readonly fixture: Fixture })
): Promise<Trace<A>> {
  const trace = await withKit((kit): Effect.Effect<Core.Trace<A>> => {
    if ("fixture" in options) return kit.simulate(effectOf(program), { ...replayOf(options), fixture: options.fixture })
    const { model, price, contextWindow } = options
    const own = { ...Options.toCore(options, undefined), ...conditionsOf(options), model, price, contextWindow }
    return Effect.provide(kit.simulate(effectOf(program), own), Options.ports(options))
  })
  return withSettled(trace)
}

/** Plays stored runs again under today's agents and limits. It calls no model, and runs no tool, command or function. */
export const replay = async (fixture: Fixture, options: ReplayOptions<void>): Promise<ReplayTrace<void>> =>
  withSettled(await withKit((kit) => kit.replay(fixture, replayOf(options))))
