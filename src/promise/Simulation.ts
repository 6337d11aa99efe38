import * as Cause from "effect/Cause"
import type * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as CoreRuntime from "effect/Runtime"
import { Subagents } from "../session/Subagents.js"
import type { Scenario } from "../testing/Scenario.js"
import type * as ScriptedModel from "../testing/ScriptedModel.js"
import type * as Core from "../testing/Trace.js"
import { type Awaitable, Calls, type Context, enter } from "./Calls.js"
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

/**
 * Runs a program on the real runtime, with a memory store, a scripted model, virtual time and the scenario's faults.
 * After a crash, a new host recovers the runs and the program starts again. It ends when no run is live.
 */
export const simulate = async <A>(program: Program<A>, options: SimulationOptions<NoInfer<A>>): Promise<Trace<A>> => {
  const kit = await import("../testing/index.js")
  const { model, price, contextWindow } = options
  const scripted = { model, price, contextWindow }
  const simulation = kit.simulate(effectOf(program), {
    ...Options.toCore(options, undefined),
    ...scripted,
    ...conditionsOf(options)
  })
  return withSettled(
    await new Calls(CoreRuntime.defaultRuntime).run(Effect.provide(simulation, Options.ports(options)))
  )
}
