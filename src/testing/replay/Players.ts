import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import { reached } from "../../admission/Budget.js"
import type { Refused } from "../../admission/Refused.js"
import type { Cause } from "../../run/Cause.js"
import type { Event, Launched } from "../../run/Event.js"
import * as Usage from "../../run/Usage.js"
import type { WorkerContext } from "../../runtime/Runtime.js"
import * as Caps from "../../runtime/worker/Caps.js"
import type { Witness } from "../internal/Witness.js"
import { type Difference, Player } from "./Player.js"
import type { Recording } from "./Recording.js"

/** What a hook of a replay works with: a run of the simulation, its player, and all the others. */
export interface Play {
  readonly run: WorkerContext
  readonly player: Player
  readonly players: Players
}

/** The key under which a replay launches a stored run itself. */
export const keyOf = ({ id }: Recording): string => `replay:${id}`

/** How a run ends that has left its recording. To its parent and to the guarantees, its model has failed. */
export const causeOf = (reason: string): Extract<Cause, { _tag: "ModelError" }> => ({
  _tag: "ModelError",
  kind: "diverged",
  message: `The fixture has no more for it. ${reason}`
})

const SLACK_MS = 10_000

const placeOf = (parent: string | undefined, { agent, task }: Launched): string => JSON.stringify([parent, agent, task])

/** Gives each run of a simulation the recording that it stands for. */
export class Players {
  /** The runs that have no recording. */
  readonly strangers: Array<Launched> = []
  /** Why a launch that the replay made itself was refused. */
  readonly refusals = new Map<Recording, Refused>()
  /** Longer than any wait of the stored runs. */
  readonly spanMs: number
  /** The time of the last stored event. */
  readonly lastAt: number
  /** Whether the replay also does what was done from outside: launches, steers, aborts and resumes. */
  isDirected = false
  /** Whether a top-level run has ended otherwise than it did. */
  haveChanged = false
  /** The sessions in which a run differs whose spending would decide who gets the last of a shared cap. */
  readonly undecided = new Set<string>()
  /** What each stored session spent. */
  private readonly spent = new Map<string, Usage.Usage>()
  /** The first player of each recording, by the recording's id. */
  private readonly firsts = new Map<string, Player>()
  private readonly byRun = new Map<string, Player>()
  private readonly plays = new Map<string, Play>()
  private readonly byKey = new Map<string | null, Recording>()
  private readonly byPlace = new Map<string, Array<Recording>>()
  /** For each parent in the simulation and each place, the recordings that it has yet to launch. */
  private readonly unclaimed = new Map<string, Array<Recording>>()

  constructor(
    readonly recordings: ReadonlyArray<Recording>,
    /** How today's agents would brief a run otherwise. */
    readonly briefs: ReadonlyMap<Recording, string>,
    readonly witness: Witness
  ) {
    let [first, last] = [Infinity, 0]
    for (const recording of recordings) {
      const { launched, parent, events } = recording
      const place = placeOf(parent?.id, launched)
      this.byKey.set(keyOf(recording), recording)
      this.byPlace
        .set(place, this.byPlace.get(place) ?? [])
        .get(place)
        ?.push(recording)
      const usages = recording.attempts.map(({ usage }) => usage)
      this.spent.set(launched.session, usages.reduce(Usage.add, this.spent.get(launched.session) ?? Usage.none))
      first = Math.min(first, launched.at)
      last = Math.max(last, events.at(-1)?.at ?? 0)
    }
    this.lastAt = last
    this.spanMs = last - first + SLACK_MS
  }

  get now(): number {
    return this.witness.world.now
  }

  get all(): ReadonlyArray<Player> {
    return [...this.byRun.values()]
  }

  /** The player of a run of the simulation. */
  find(run: string | null): Player | undefined {
    return this.byRun.get(run ?? "")
  }

  /** The player that a stored run's verdict comes from. A program may launch the same work twice. */
  firstOf({ id }: Recording): Player | undefined {
    return this.firsts.get(id)
  }

  /** Hears of each event as it is stored. */
  stored(run: string, event: Event): void {
    if (event._tag === "Launched") return this.add(event)
    const player = this.find(run)
    player?.apply(event, (other) => this.find(other))
    this.haveChanged ||= event._tag === "Ended" && player?.parent === undefined && !player?.isAsStored
  }

  private add(event: Launched): void {
    const parent = this.find(event.parent)
    const recording = this.byKey.get(event.key) ?? this.claim(event, parent)
    if (recording === undefined) return void this.strangers.push(event)
    const player = new Player(event, recording, parent)
    this.byRun.set(event.id, player)
    if (!this.firsts.has(recording.id)) this.firsts.set(recording.id, player)
  }

  /** Notes that a run has left its recording, and so spends less than it would. */
  left({ asParent, journal }: WorkerContext, { recording }: Player): void {
    const usage = this.spent.get(recording.launched.session) ?? Usage.none
    const spent = { tokens: Usage.tokens(usage), costUsd: usage.costUsd ?? 0 }
    if (Caps.budgetsOf(asParent).some(({ limits, whose }) => reached(spent, limits, whose)))
      this.undecided.add(journal.state.session)
  }

  /** Notes that a run's worker has started. Gives nothing if the run has no recording. */
  enter(run: WorkerContext): Play | undefined {
    const player = this.find(run.journal.state.id)
    const play = player && { run, player, players: this }
    if (play !== undefined) this.plays.set(play.player.id, play)
    return play
  }

  /** The play of a run that is at work. */
  playOf(run: string): Effect.Effect<Play> {
    return Effect.suspend(() => Effect.orDie(Effect.fromNullable(this.plays.get(run))))
  }

  /** Runs with the same agent and task are told apart by their keys, and else by their order. */
  private claim(launched: Launched, parent: Player | undefined): Recording | undefined {
    const place = placeOf(parent?.recording.id, launched)
    const own = `${launched.parent} ${place}`
    const known = this.unclaimed.get(own)
    // Work that is launched once more is played once more.
    const left = known?.length ? known : [...(this.byPlace.get(place) ?? [])]
    this.unclaimed.set(own, left)
    const index = left.findIndex((recording) => recording.launched.key === launched.key)
    return left.splice(Math.max(0, index), 1)[0]
  }
}

/** What the stored program needs of the replay that runs it. */
export class Replaying extends Context.Tag("effect-subagents/Replaying")<Replaying, Players>() {}

/** Stops a run with a cause, and waits to be interrupted. */
export const stop = ({ asParent, journal }: WorkerContext, cause: ReturnType<typeof causeOf>): Effect.Effect<never> =>
  Effect.suspend(() => {
    asParent.runtime.registry.find(journal.state.id)?.stop(cause)
    return Effect.never
  })

/** Notes that a run's next turn is not the stored one, and ends the run: nothing is known beyond. */
export const diverge = (
  { run, player, players }: Play,
  reason: string,
  { turn, isInAgent = false }: Partial<Difference> = {}
): Effect.Effect<never> =>
  Effect.flatMap(run.journal.stored, () => {
    player.difference ??= { turn: turn ?? player.replies + 1, reason, isInAgent }
    players.left(run, player)
    return stop(run, causeOf(reason))
  })
