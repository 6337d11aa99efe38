import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type * as Exit from "effect/Exit"
import * as Struct from "effect/Struct"
import type * as Agent from "../../agent/Agent.js"
import type { Middleware } from "../../agent/Middleware.js"
import type { Models } from "../../model/Model.js"
import { Approvals } from "../../runtime/run/Approvals.js"
import type * as RuntimeLayer from "../../session/RuntimeLayer.js"
import type { Service } from "../../session/Subagents.js"
import type * as Tenants from "../../session/Tenants.js"
import * as Memo from "../../tools/Memo.js"
import * as Misuse from "../../tools/Misuse.js"
import type { Witness } from "../internal/Witness.js"
import type * as ScriptedModel from "../ScriptedModel.js"
import * as Briefs from "./Briefs.js"
import * as FixtureText from "./FixtureText.js"
import type { Options } from "./Options.js"
import * as OwnProgram from "./OwnProgram.js"
import { Players, Replaying } from "./Players.js"
import * as Recording from "./Recording.js"
import * as StandIns from "./StandIns.js"
import * as StoredModels from "./StoredModels.js"
import * as StoredTools from "./StoredTools.js"

/** What a fixture puts into a simulation, in place of a script and the agents' own code. */
export interface Setup {
  readonly players: Players
  readonly options: RuntimeLayer.Options<ReadonlyArray<Agent.Any>, Middleware, Tenants.Lookup> &
    ScriptedModel.Options & { readonly model: ScriptedModel.Script }
  readonly guard: (models: Models["Type"]) => Models["Type"]
  readonly services: Context.Context<Approvals | Replaying>
  /** The runtime as the program gets it. */
  readonly service: (real: Service) => Service
  /** How many more steps a simulation may take for what is stored. */
  readonly steps: number
}

const STEPS_PER_EVENT = 2000
/** In a scenario with a freeze, the runtime looks at the clock twice a second. */
const STEPS_PER_MS = 0.02

/** None of an agent's code is run, so it needs no services. */
const inert = (agent: Agent.Any): Agent.Any<never> => agent as Agent.Any<never>

/** The answers for the stored sessions. They are asked for before the simulation, so they may come from a database. */
const askTenants = (
  { sessions }: Options,
  recordings: ReadonlyArray<Recording.Recording>
): Effect.Effect<ReadonlyMap<string, Exit.Exit<Tenants.Options, unknown>>> =>
  Effect.gen(function* () {
    const answers = new Map<string, Exit.Exit<Tenants.Options, unknown>>()
    for (const { session } of recordings.map(({ launched }) => launched)) {
      if (sessions !== undefined && !answers.has(session))
        answers.set(session, yield* Effect.exit(Effect.scoped(sessions(session))))
    }
    return answers
  })

/** The cap that `--parallel` set, which is no part of a catalog. */
const storedParallel = (recordings: ReadonlyArray<Recording.Recording>): number =>
  recordings.reduce((most, { parent, launched }) => (parent ? most : Math.max(most, launched.parallel ?? Infinity)), 1)

/** Compares today's agents with the stored briefings, and makes the stand-ins. */
export const make: (options: Options, witness: Witness) => Effect.Effect<Setup> = Effect.fnUntraced(
  function* (options, witness) {
    const { fixture, models = {} } = options
    if (!Array.isArray(fixture?.runs)) throw Misuse.wrongType("`fixture`", fixture, "what Fixture.read gives")
    const flaw = FixtureText.flaw(fixture.runs)
    if (flaw !== undefined) throw new TypeError(`The fixture cannot be played: ${flaw}.`)
    const recordings = Recording.ofRuns(fixture.runs)
    const tenants = yield* askTenants(options, recordings)
    const agentOf = ({ launched: { session, agent } }: Recording.Recording): Agent.Any<never> | undefined => {
      const tenant = tenants.get(session)
      const own = tenant?._tag === "Success" ? tenant.value.agents : undefined
      const found = [...(own ?? []), ...options.agents].find(({ name }) => name === agent)
      return found && inert(found)
    }
    const players = new Players(recordings, yield* Briefs.differences(recordings, agentOf, options.workspace), witness)
    witness.onStored = (run, event) => players.stored(run, event)
    const { script, recorded, guard } = StoredModels.make(players, models)
    const standInOf = Memo.weak((agent: Agent.Any): Agent.Any => StandIns.of(players, inert(agent)))
    const { sessions: lookup } = options
    const sessions: Options["sessions"] =
      lookup &&
      ((name) =>
        Effect.map(tenants.get(name) ?? lookup(name), (tenant) => ({
          ...Struct.omit(tenant, "services"),
          agents: tenant.agents?.map(standInOf)
        })))
    // A catalog's `guarded` and `pinned` would read files, and middleware is code.
    const settings = Struct.pick(options, "limits", "limitsSource", "aliases", "workspace")
    const processLimits = { maxParallel: storedParallel(recordings), ...options.processLimits }
    const events = fixture.runs.reduce((sum, run) => sum + run.events.length, 0)
    return {
      players,
      options: { ...settings, processLimits, agents: options.agents.map(standInOf), sessions, model: script, recorded },
      guard,
      services: Context.add(Context.make(Approvals, StoredTools.approvals(players)), Replaying, players),
      service: (real) => OwnProgram.service(real, standInOf),
      steps: events * STEPS_PER_EVENT + Math.ceil(players.spanMs * STEPS_PER_MS)
    }
  }
)
