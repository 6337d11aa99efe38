import type { Launched } from "../../run/Event.js"
import * as Text from "../../run/Text.js"
import { nameOf } from "../internal/Halting.js"
import type { Replayed, Violation } from "../Trace.js"
import type { Difference, Player } from "./Player.js"
import type { Players } from "./Players.js"
import type { Recording } from "./Recording.js"

/** The invariant that a run breaks by leaving its recording. */
export const SAME_REQUESTS = "same-requests"

type Verdict = Pick<Replayed, "now" | "divergesAt" | "unlaunched" | "reason">

const diverged = ({ turn, reason }: Pick<Difference, "turn" | "reason">): Verdict => ({
  now: null,
  divergesAt: turn,
  unlaunched: false,
  reason
})

const unknown = (reason: string): Verdict => ({ now: null, divergesAt: null, unlaunched: false, reason })

const unlaunched = (reason: string): Verdict => ({ ...unknown(reason), unlaunched: true })

const hasLeft = (player: Player | undefined): boolean =>
  player !== undefined && (player.difference !== undefined || hasLeft(player.parent))

const ofPlayer = ({ difference, cause, parent, isOver }: Player): Verdict => {
  if (difference !== undefined) return diverged(difference)
  if (cause === null) return unknown("The simulation stopped before it had ended.")
  const isLeftOpen = cause._tag === "ParentStopped" || !isOver
  if (isLeftOpen && hasLeft(parent)) return unknown("A run above it differs first.")
  return { now: cause, divergesAt: null, unlaunched: false, reason: null }
}

const otherTask = (launched: Launched): string => `Its task would be: ${Text.line(launched.task, 100)}`

/** What became of each stored run. */
export const replayed = (players: Players): ReadonlyArray<Replayed> => {
  const strangers = [...players.strangers]
  const verdicts = new Map<Recording, Verdict>()
  const ofUnplayed = (recording: Recording): Verdict => {
    const refused = players.refusals.get(recording)
    if (refused?.reason === "session") return unknown(refused.message)
    const brief = players.briefs.get(recording)
    if (brief !== undefined) return diverged({ turn: 1, reason: brief })
    if (refused !== undefined) {
      const isInRequest = refused.reason === "model" || refused.reason === "bad-input"
      return isInRequest ? diverged({ turn: 1, reason: refused.message }) : unlaunched(refused.message)
    }
    if (recording.parent !== undefined && verdicts.get(recording.parent)?.unlaunched)
      return unlaunched("The run above it would not be launched.")
    const parent = recording.parent && players.firstOf(recording.parent)
    if (recording.parent !== undefined && (parent === undefined || hasLeft(parent)))
      return unknown("A run above it does not get as far as its launch.")
    const index = strangers.findIndex(
      (run) => run.agent === recording.launched.agent && run.parent === (parent?.id ?? null)
    )
    const [other] = index < 0 ? [] : strangers.splice(index, 1)
    if (other !== undefined) return diverged({ turn: 1, reason: otherTask(other) })
    const isCutShort = parent === undefined ? players.isDirected : parent.cause === null
    return isCutShort
      ? unknown("The simulation did not get as far as its launch.")
      : unlaunched("It would not be launched.")
  }
  return players.recordings.map((recording) => {
    const player = players.firstOf(recording)
    const was = recording.rounds.at(-1)?.ended?.cause ?? null
    const { id, agent } = recording.launched
    const verdict = player === undefined ? ofUnplayed(recording) : ofPlayer(player)
    verdicts.set(recording, verdict)
    return { id, agent, was, ...verdict }
  })
}

/** The differences that are no fault's doing. A test on a fixture that no longer fits must not pass in silence. */
export const violations = (players: Players): ReadonlyArray<Violation> => {
  const isCalm = players.witness.struck.size === 0
  const launches = [...players.all.map(({ launched }) => launched), ...players.strangers]
  const at = (name: string, turn: number, reason: string): string => `${name} differs at turn ${turn}. ${reason}`
  const ofPlayers = players.all.flatMap(({ launched, difference }) =>
    difference && (isCalm || difference.isInAgent)
      ? at(nameOf(launched, launches), difference.turn, difference.reason)
      : []
  )
  const ofStrangers = players.strangers.map((run) => at(nameOf(run, launches), 1, otherTask(run)))
  const ofUnplayed = players.recordings.flatMap((recording) => {
    const reason = players.briefs.get(recording) ?? (isCalm ? players.refusals.get(recording)?.message : undefined)
    return reason === undefined || players.firstOf(recording) ? [] : at(recording.id, 1, reason)
  })
  return [...ofPlayers, ...(isCalm ? ofStrangers : []), ...ofUnplayed].map((message) => ({
    invariant: SAME_REQUESTS,
    message
  }))
}
