import * as Effect from "effect/Effect"
import * as Cause from "../../run/Cause.js"
import type { Event } from "../../run/Event.js"
import * as Control from "../../runtime/Control.js"
import * as Recovery from "../../session/Recovery.js"
import type { LoadedSession, Sessions } from "../../session/Sessions.js"
import { Subagents } from "../../session/Subagents.js"
import type { StoreError } from "../../store/Store.js"
import { START } from "../internal/World.js"
import * as Launches from "./Launches.js"
import * as Pacing from "./Pacing.js"
import type { Player } from "./Player.js"
import { type Players, Replaying } from "./Players.js"
import type { Recording, Round } from "./Recording.js"

// The program of a replay: the launches and the resumes that a person or a host made, each at its stored time.

/** The events that show that a resumed run had restored its children. */
const UNDER_WAY: ReadonlyArray<Event["_tag"]> = ["ModelCalled", "ToolStarted", "Waiting", "Notified", "Ended"]

/** Whether a child's round began because its parent's did. */
const beginsWith = ({ start }: Round, parent: Round): boolean =>
  parent.start._tag === "Resumed" &&
  parent.start.at <= start.at &&
  start.at <= (parent.events.find(({ _tag }) => UNDER_WAY.includes(_tag))?.at ?? Infinity)

const isResumedFromOutside = ({ parent, rounds }: Recording, round: Round): boolean => {
  if (round.start._tag !== "Resumed") return false
  if (parent === undefined) return true
  // A function carries such a child on by launching its key again, and functions are not run.
  if (!parent.isModel && rounds[rounds.indexOf(round) - 1]?.ended?.interrupted) return true
  return (
    (round.start.fresh || round.start.followUp === true || !parent.isModel) &&
    !parent.rounds.some((above) => beginsWith(round, above))
  )
}

/** Whether runs below that had failed went on with a round, and not only those that were cut off. */
const takesUnfinished = ({ children }: Recording, round: Round): boolean =>
  children.some((child) =>
    child.rounds.some((own, index) => {
      const before = child.rounds[index - 1]?.ended?.cause
      return before !== undefined && beginsWith(own, round) && (!Cause.isCutOff(before) || takesUnfinished(child, own))
    })
  )

/** Launches top-level runs in their session, under its tenant. */
const launch = (players: Players, sessions: Sessions, group: Launches.Group): Effect.Effect<unknown, StoreError> => {
  const { session, ceiling } = group[0].launched
  const inSession = (loaded: LoadedSession): Effect.Effect<unknown> =>
    loaded.launcher(ceiling, sessions.settings.tenants.of(session)).pipe(
      Effect.matchEffect({
        onFailure: (refused) => Effect.sync(() => group.forEach((each) => players.refusals.set(each, refused))),
        onSuccess: (parent) => Launches.launch(players, parent, group)
      }),
      Effect.scoped
    )
  return sessions.use(session, inSession, "children")
}

/** Waits for the player of a stored run, for as long as it may yet be launched. */
const playerOf = (players: Players, recording: Recording): Effect.Effect<Player | undefined> =>
  Effect.suspend(() => {
    if (recording.parent === undefined) return Effect.succeed(players.firstOf(recording))
    return Effect.flatMap(playerOf(players, recording.parent), (parent) => {
      const find = (): Player | undefined => parent?.children.get(recording.id)
      return Effect.map(parent?.until(() => find() !== undefined || parent.cause !== null) ?? Effect.void, find)
    })
  })

/** Resumes a run if its round has ended as it did. Had it ended otherwise, nobody knows what a person would have done. */
const resume = Effect.fnUntraced(function* (players: Players, sessions: Sessions, recording: Recording, round: Round) {
  const { start, events } = round
  const index = recording.rounds.indexOf(round)
  const player = yield* playerOf(players, recording)
  if (player === undefined || start._tag !== "Resumed") return
  yield* player.until(() => player.round >= index || player.cause !== null)
  if (player.round !== index - 1 || !player.isAsStored || player.parent?.difference !== undefined) return
  // Its ending is on its way to its parent.
  yield* Pacing.giveWay()
  players.witness.acts.add("Resume")
  const changed = events.find((event) => event._tag === "ModelChanged")
  yield* Recovery.one({ sessions, options: {} }, yield* Control.row(sessions.runtime, player.id), {
    text: recording.steers.find(({ event, opensRound }) => opensRound && events.includes(event))?.event.text,
    model: changed?.by === "resume" ? changed.to : undefined,
    fresh: start.fresh,
    followUp: start.followUp,
    named: true,
    unfinished: takesUnfinished(recording, round)
  }).pipe(
    Effect.catchTag("Refused", ({ message, reason }) =>
      Effect.sync(() => {
        if (reason === "taken" || player.cause === null) return
        player.difference ??= { turn: player.replies + 1, reason: message, isInAgent: false }
      })
    )
  )
})

/** Does all that. After a crash it starts again, and finds what it has done. */
export const stored: Effect.Effect<void, never, Subagents | Replaying> = Effect.gen(function* () {
  const players = yield* Replaying
  const { sessions } = yield* Subagents
  const { recordings } = players
  players.isDirected = true
  const launches = Launches.groups(recordings.filter(({ parent }) => parent === undefined)).map((group) => ({
    at: group[0].launched.at,
    act: launch(players, sessions, group)
  }))
  const resumes = recordings.flatMap((recording) =>
    recording.rounds
      .filter((round) => isResumedFromOutside(recording, round))
      .map((round) => ({ at: round.start.at, act: resume(players, sessions, recording, round) }))
  )
  const acts = [...launches, ...resumes].sort((a, b) => a.at - b.at)
  for (const { at, act } of acts) {
    yield* Pacing.sleepUntil(players, START + at - (acts[0]?.at ?? at))
    yield* Effect.ignoreLogged<unknown, unknown, never>(act)
  }
})
