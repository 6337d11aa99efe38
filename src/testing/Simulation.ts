import * as Cause from "effect/Cause"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as FiberRef from "effect/FiberRef"
import * as HashSet from "effect/HashSet"
import type * as Layer from "effect/Layer"
import * as Logger from "effect/Logger"
import * as Runtime from "effect/Runtime"
import * as RuntimeFlags from "effect/RuntimeFlags"
import type * as Scope from "effect/Scope"
import { DetectSuspension, StopLookingAfter } from "../actor/DetectSuspension.js"
import type * as Agent from "../agent/Agent.js"
import type * as Middleware from "../agent/Middleware.js"
import { ToolRunner } from "../agent/Toolbox.js"
import { Models } from "../model/Model.js"
import * as Thrown from "../run/Thrown.js"
import type * as RuntimeLayer from "../session/RuntimeLayer.js"
import { Subagents } from "../session/Subagents.js"
import type * as Tenants from "../session/Tenants.js"
import * as Memory from "../store/Memory.js"
import { StepObserver } from "../workers/Orchestrator.js"
import * as Evidence from "./guarantees/Evidence.js"
import * as Guarantees from "./guarantees/Guarantees.js"
import * as Driver from "./internal/Driver.js"
import * as FaultyModel from "./internal/FaultyModel.js"
import * as FaultyStore from "./internal/FaultyStore.js"
import * as FaultyTools from "./internal/FaultyTools.js"
import * as Halting from "./internal/Halting.js"
import { Hosts } from "./internal/Hosts.js"
import * as Moments from "./internal/Moments.js"
import * as Timeline from "./internal/Timeline.js"
import * as Watched from "./internal/Watched.js"
import * as WatchedTenants from "./internal/WatchedTenants.js"
import { Witness } from "./internal/Witness.js"
import { START, World } from "./internal/World.js"
import type { Options as FixtureOptions } from "./replay/Options.js"
import * as Setup from "./replay/Setup.js"
import * as Verdicts from "./replay/Verdicts.js"
import * as Scenario from "./Scenario.js"
import type * as ScriptedModel from "./ScriptedModel.js"
import type { History, Invariant, ReplayTrace, Trace, Violation } from "./Trace.js"
import { Halted } from "./Virtual.js"

/** What `Subagents.layer` and the scripted model take, and what is to go wrong. */
export interface Options<
  Agents extends ReadonlyArray<Agent.Any>,
  A,
  E,
  M extends Middleware.Middleware<unknown> = Middleware.Middleware,
  L extends Tenants.Lookup = Tenants.None
> extends RuntimeLayer.Options<Agents, M, L>,
    ScriptedModel.Options {
  readonly model: ScriptedModel.Script
  /** Default: no faults. */
  readonly scenario?: Scenario.Scenario | undefined
  /** Your own, which are checked beside the guarantees. */
  readonly invariants?: ReadonlyArray<Invariant<A, E>> | undefined
  /** Lets promises settle between steps, so that async code can run. It can then not be run by `Effect.runSync`. */
  readonly promises?: boolean | undefined
  /** After this many turns of a fiber, the program counts as endless. Default 500,000. */
  readonly maxSteps?: number | undefined
}

/** What a simulation takes whose model and tools are a fixture. */
export interface ReplayOptions<A = unknown, E = unknown>
  extends FixtureOptions,
    Pick<Options<[], A, E>, "scenario" | "invariants" | "promises" | "maxSteps"> {}

/** The services that the program and the agents need, without those that the simulation provides. */
export type Requirements<
  Agents extends ReadonlyArray<Agent.Any>,
  R,
  M = never,
  L extends Tenants.Lookup = Tenants.None
> = Exclude<R, Subagents | Scope.Scope> | RuntimeLayer.Requirements<Agents, M, L>

/** Longer than a slow write takes to store an event. */
const QUIET_MS = 60_000

const breaches = <A, E>({ name, check }: Invariant<A, E>, history: History<A, E>): ReadonlyArray<Violation> => {
  try {
    const messages = check(history)
    return Array.isArray(messages) ? messages.map((message) => ({ invariant: name, message })) : []
  } catch (error) {
    return [{ invariant: name, message: Thrown.message(error) }]
  }
}

const loggerFor = (witness: Witness): Logger.Logger<unknown, unknown> =>
  Logger.make(({ logLevel, message, cause }) =>
    witness.log([logLevel.label, message, Cause.isEmpty(cause) ? [] : String(Cause.squash(cause))].flat().join(" "))
  )

const run = <A, E, R>(
  program: Effect.Effect<A, E, R>,
  options: Options<ReadonlyArray<Agent.Any>, A, E, Middleware.Middleware<unknown>, Tenants.Lookup>,
  witness: Witness,
  replay?: Setup.Setup
): Effect.Effect<Trace<A, E>> =>
  Effect.gen(function* () {
    const { scenario: { faults } = Scenario.calm, invariants = [] } = options
    const { maxSteps = Halting.MAX_STEPS + (replay?.steps ?? 0) } = options
    const { world } = witness
    const inModel = faults.filter((fault) => "request" in fault)
    const inTool = faults.filter((fault) => "call" in fault)
    const inStore = faults.filter((fault) => "write" in fault)
    const inDelivery = faults.filter((fault) => "delivery" in fault)
    const atMoment = faults.filter((fault) => "events" in fault)
    const freezes = faults.some(({ _tag }) => _tag === "Freeze")

    const { models, requests, watch } = FaultyModel.make(options.model, options, inModel, witness)
    const sessions = options.sessions && WatchedTenants.make(options.sessions, watch, witness)
    const deliveryFails = FaultyStore.deliveries(inDelivery, witness)
    const database = yield* Memory.database
    const runtime = (yield* Effect.runtime()).pipe(
      Runtime.updateContext((own) => Context.merge(own, replay?.services ?? Context.empty())),
      Runtime.provideService(Models, replay?.guard(models) ?? models),
      Runtime.provideService(ToolRunner, FaultyTools.make(inTool, witness)),
      Runtime.provideService(StepObserver, (run, { key, idempotent }) => {
        witness.steps.push({ ...witness.begin(run, key), idempotent })
      }),
      Runtime.provideService(DetectSuspension, freezes),
      // A fault comes at most its `ms` after an event, which is a use of the clock.
      Runtime.provideService(StopLookingAfter, QUIET_MS + Math.max(0, ...atMoment.map(({ ms = 0 }) => ms))),
      // Fibers that a crash drops would count as active for ever.
      Runtime.disableRuntimeFlag(RuntimeFlags.RuntimeMetrics),
      Runtime.setFiberRef(FiberRef.currentLoggers, HashSet.make(loggerFor(witness)))
    )
    const hosts = new Hosts<A, E, never>(
      {
        runtime,
        database,
        spoil: FaultyStore.make(inStore, deliveryFails, witness),
        watch: (service) => Watched.make(replay?.service(service) ?? service, deliveryFails, witness),
        // The signatures of `simulate` demand the services that these two need.
        layer: Subagents.layer({ ...options, sessions }) as Layer.Layer<Subagents>,
        program: program as Effect.Effect<A, E, Subagents | Scope.Scope>
      },
      witness
    )

    Moments.schedule(atMoment, witness, (fault) => hosts.strike(fault))
    hosts.boot()
    const halt = yield* Driver.drive(world, () => hosts.exit !== undefined, { maxSteps, promises: options.promises })
    const { leftovers } = hosts
    world.end()

    const evidence = yield* Evidence.gather(database, witness, options, leftovers)
    const halted =
      halt &&
      new Halted({
        reason: halt._tag,
        message: Halting.report(halt, world, Halting.waits(evidence.runs, hosts.isInProgram))
      })
    const exit: Exit.Exit<A, E | Halted> = halted
      ? Exit.fail(halted)
      : (hosts.exit ?? Exit.die("The program has no exit."))
    const violations: Array<Violation> = halted
      ? [{ invariant: halted.reason === "RealAsync" ? "replayable" : "no-deadlock", message: halted.message }]
      : []
    const history: History<A, E> = {
      exit,
      get value() {
        if (Exit.isSuccess(exit)) return exit.value
        throw new Error(`The program has no value. ${Cause.pretty(exit.cause)}`)
      },
      runs: evidence.runs,
      journal: witness.journal,
      requests,
      undelivered: evidence.undelivered,
      faults: faults.filter((fault) => witness.struck.has(fault)),
      logs: witness.logs,
      durationMs: world.now - START
    }
    if (halt?._tag !== "RealAsync") violations.push(...Guarantees.check({ ...evidence, isOver: halt === undefined }))
    if (replay !== undefined) violations.push(...Verdicts.violations(replay.players))
    if (halt === undefined) violations.push(...invariants.flatMap((invariant) => breaches(invariant, history)))
    return Timeline.trace(history, violations, witness.marks)
  })

const either = <A, E, R>(
  program: Effect.Effect<A, E, R>,
  options: ReplayOptions<A, E> | Options<ReadonlyArray<Agent.Any>, A, E, Middleware.Middleware<unknown>, Tenants.Lookup>
): Effect.Effect<Trace<A, E> | ReplayTrace<A, E>> =>
  Effect.gen(function* () {
    const witness = new Witness(new World((options.scenario ?? Scenario.calm).seed))
    if (!("fixture" in options)) return yield* run(program, options, witness)
    const replay = yield* Setup.make(options, witness)
    const { scenario, invariants, promises, maxSteps } = options
    const trace = yield* run(program, { ...replay.options, scenario, invariants, promises, maxSteps }, witness, replay)
    return Object.assign(trace, { replayed: Verdicts.replayed(replay.players) })
  })

/**
 * Runs a program on the real runtime, with a memory store, a scripted model, virtual time and the scenario's faults.
 * After a crash, a new host recovers the runs and the program starts again. It ends when no run is live.
 */
export const simulate: {
  /**
   * With a fixture as its model and its tools. No tool, middleware, command or function of the agents is run. A run
   * whose next request would differ from the stored one ends there, and the trace says so.
   */
  <A, E, R>(
    program: Effect.Effect<A, E, R>,
    options: ReplayOptions<NoInfer<A>, NoInfer<E>>
  ): Effect.Effect<ReplayTrace<A, E>, never, Requirements<[], R>>
  <
    A,
    E,
    R,
    const Agents extends ReadonlyArray<Agent.Any>,
    M extends Middleware.Middleware<unknown> = Middleware.Middleware,
    L extends Tenants.Lookup = Tenants.None
  >(
    program: Effect.Effect<A, E, R>,
    options: Options<Agents, NoInfer<A>, NoInfer<E>, M, L>
  ): Effect.Effect<Trace<A, E>, never, Requirements<Agents, R, M, L>>
  // The options say which kind of trace it gives.
} = either as typeof simulate
