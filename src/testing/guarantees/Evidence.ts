import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Limits from "../../admission/Limits.js"
import type * as Agent from "../../agent/Agent.js"
import type { Middleware } from "../../agent/Middleware.js"
import type { Aliases } from "../../model/Alias.js"
import { Models } from "../../model/Model.js"
import type { Event, EventOf } from "../../run/Event.js"
import type { Ending, RunRecord } from "../../run/RunRecord.js"
import * as RunState from "../../run/RunState.js"
import * as Usage from "../../run/Usage.js"
import type * as RuntimeLayer from "../../session/RuntimeLayer.js"
import type { Database } from "../../store/Memory.js"
import { nameOf } from "../internal/Halting.js"
import type { Witness } from "../internal/Witness.js"
import type * as ScriptedModel from "../ScriptedModel.js"

/** One round of a run: its events from the launch or the resume on. */
export interface Round {
  /** The id of its ending. */
  readonly id: string
  readonly events: ReadonlyArray<Event>
  /** Where it starts in the run's journal. */
  readonly from: number
  readonly ended: EventOf<"Ended"> | undefined
}

/** A run, with all that is known of it. */
export interface Subject {
  readonly name: string
  readonly state: RunState.RunState
  readonly agent: Agent.Any
  /** Its session's. */
  readonly limits: Limits.Limits
  /** Whether its model may have a price. */
  readonly priced: boolean
  readonly events: ReadonlyArray<Event>
  readonly rounds: ReadonlyArray<Round>
}

/** What the guarantees are judged on. */
export interface Evidence {
  readonly witness: Witness
  readonly runs: ReadonlyArray<RunRecord & { readonly events: ReadonlyArray<Event> }>
  readonly subjects: ReadonlyMap<string, Subject>
  readonly undelivered: ReadonlyArray<Ending>
  /** An event's place in the order of all that was stored. */
  readonly position: (event: Event) => number
  readonly processLimits: Limits.Limits
  readonly aliases: Aliases
  /** The Layer's. */
  readonly middleware: Middleware<unknown> | undefined
  /** Fibers that outlived their host. */
  readonly leftovers: number
  /** Whether the simulation ran to its end. If not, what has yet to happen is no breach. */
  readonly isOver: boolean
}

/** Gives a message for each breach of one guarantee. */
export type Check = (evidence: Evidence) => Iterable<string>

/** The events with this tag. */
export const only = <Tag extends Event["_tag"]>(events: ReadonlyArray<Event>, tag: Tag): ReadonlyArray<EventOf<Tag>> =>
  events.filter((event): event is EventOf<Tag> => event._tag === tag)

/** The round that a call belongs to, given how many events were stored when it began. */
export const roundAt = ({ rounds }: Subject, stored: number): Round | undefined =>
  rounds.findLast(({ from }) => from < stored)

/** Whether the round's host died before it stored all that happened. */
export const isTorn = ({ ended }: Round): boolean => ended === undefined || ended.cause._tag === "HostLost"

const roundsOf = (run: string, events: ReadonlyArray<Event>): ReadonlyArray<Round> => {
  const starts = events.flatMap(({ _tag }, index) => (_tag === "Launched" || _tag === "Resumed" ? index : []))
  return starts.map((from, index) => {
    const own = events.slice(from, starts[index + 1])
    return { id: `${run}#${index + 1}`, events: own, from, ended: only(own, "Ended")[0] }
  })
}

/** Reads the store as a simulation left it. */
export const gather = (
  database: Database,
  witness: Witness,
  options: RuntimeLayer.AnyOptions & ScriptedModel.Options,
  leftovers: number
): Effect.Effect<Omit<Evidence, "isOver">> =>
  Effect.gen(function* () {
    const store = yield* database.connect
    const states = (yield* store.rows({})).map(({ state }) => state)
    const below = new Map<string | null, Usage.Usage>()
    for (const { id, parent, usage } of states.toReversed()) {
      below.set(
        parent,
        [usage, below.get(id), below.get(parent)].reduce<Usage.Usage>((a, b) => (b ? Usage.add(a, b) : a), Usage.none)
      )
    }
    const runs = states.map((state) => ({
      ...RunState.toRecord(state, witness.world.now, below.get(state.id) ?? Usage.none),
      events: witness.events.get(state.id) ?? []
    }))
    const subjects = new Map<string, Subject>()
    for (const [index, run] of runs.entries()) {
      const { id, events } = run
      const { agents = [], services = Context.empty(), ...own } = witness.tenants.get(run.session) ?? {}
      const [state, agent] = [states[index], [...agents, ...options.agents].find(({ name }) => name === run.agent)]
      if (state === undefined || agent === undefined) continue
      const limits = Limits.make(Limits.make(Limits.SESSION, options.limits), own.limits)
      const isPriced = options.recorded?.traits(state.model ?? "").priced ?? options.price !== undefined
      const priced = isPriced || Option.isSome(Context.getOption(services, Models))
      subjects.set(id, { name: nameOf(run, runs), state, agent, limits, priced, events, rounds: roundsOf(id, events) })
    }
    const positions = new Map(witness.journal.map(({ event }, position) => [event, position]))
    return {
      witness,
      runs,
      subjects,
      undelivered: yield* store.inbox(),
      position: (event: Event) => positions.get(event) ?? Infinity,
      processLimits: Limits.make(Limits.NONE, options.processLimits),
      aliases: options.aliases ?? {},
      middleware: options.middleware,
      leftovers
    }
  }).pipe(Effect.scoped, Effect.orDie)
