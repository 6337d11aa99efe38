import * as Effect from "effect/Effect"
import type * as Cause from "../../run/Cause.js"
import type { Event, EventOf } from "../../run/Event.js"
import { endingId, runOfEnding } from "../../run/RunRecord.js"
import * as RunState from "../../run/RunState.js"
import type { Player } from "./Player.js"
import type { Play, Players } from "./Players.js"
import type { Attempt } from "./Recording.js"

// A replay takes the stored time over each step. That alone would leave near ties to chance, and a parent's stored
// replies fit only the order in which it heard from its children. So a run also waits for the runs next to it.

/** Longer than the delays that faults cause. A wait that lasts this long is for something that no longer happens. */
const PATIENCE_MS = 3_600_000

/** Sleeps until a time of the simulation. */
export const sleepUntil = (players: Players, at: number): Effect.Effect<void> =>
  Effect.suspend(() => (at > players.now ? Effect.sleep(at - players.now) : Effect.void))

/** Lets all else that is due in this millisecond go first, this many times over. */
export const giveWay = (times = 1): Effect.Effect<void> =>
  Effect.replicateEffect(Effect.sleep(0), times, { discard: true })

/** Works on until the run has used as much of its `timeout` as it had at a stored event. */
export const catchUp = ({ run, player, players }: Play, event: Event, moreMs = 0): Effect.Effect<void> =>
  Effect.suspend(() => {
    const behindMs = player.recording.workAt(event) - RunState.workMs(run.journal.state, players.now)
    return sleepUntil(players, players.now + behindMs + moreMs)
  })

/** A wait that is the replay's own, and so takes neither a slot nor time from the run. */
export const aside = (
  { run, players }: Play,
  wait: Effect.Effect<unknown>,
  ms = players.spanMs + PATIENCE_MS
): Effect.Effect<void> => run.slots.whileWaiting("slot", Effect.asVoid(Effect.timeoutOption(wait, ms)))

/** Waits aside until a condition on another run holds, or that run is over. */
export const waitFor = (play: Play, other: Player, condition: () => boolean): Effect.Effect<void> =>
  Effect.suspend(() => {
    const isMet = (): boolean => condition() || other.isOver
    return isMet() ? Effect.void : aside(play, other.until(isMet))
  })

/** Whether the run above will end a run so. A function is not run, so the children that it aborted stop by themselves. */
const isFromAbove = ({ parent }: Player, { _tag }: Cause.Cause): boolean =>
  _tag === "ParentStopped" || _tag === "HostLost" || (_tag === "ParentAbort" && parent?.recording.isModel === true)

/** Whether a run has done all that it had done by itself at a stored time. */
const hasReached = (player: Player, at: number): boolean => {
  const { recording, cause, round } = player
  const later = recording.rounds[round + 1]
  if (cause !== null) return later === undefined || later.start.at >= at
  const ended = player.storedRound?.ended
  if (ended !== undefined && ended.at <= at && !isFromAbove(player, ended.cause)) return false
  const isLater = (event: Event | undefined): boolean =>
    event === undefined || event.at > at || recording.roundOf(event) > round
  const [attempt, reply] = [recording.attempts[player.begun]?.start, recording.answered[player.replies]?.reply]
  return isLater(attempt) && isLater(reply) && player.hasLaunched(at)
}

/** Waits until the runs below have come as far as they had at a stored event. */
export const forDescendants: (play: Play, event: Event, top?: Player) => Effect.Effect<void> = Effect.fnUntraced(
  function* (play, event, top = play.player) {
    for (const child of top.children.values()) {
      yield* waitFor(play, child, () => hasReached(child, event.at))
      yield* forDescendants(play, event, child)
    }
  }
)

/** Waits until a child that has ended is known to its parent as such. */
export const forArrival = (play: Play, child: Player): Effect.Effect<void> =>
  Effect.suspend(() => {
    const { children } = play.run.asParent
    const hasArrived = (): boolean => !children.find(child.id)?.ending || children.pendingOf(child.id).length > 0
    return hasArrived() ? Effect.void : aside(play, children.until(hasArrived))
  })

/** Waits until the endings that a stored request read are in the run's inbox. */
export const forEndings: (play: Play, attempt: Attempt) => Effect.Effect<void> = Effect.fnUntraced(
  function* (play, attempt) {
    for (const ending of attempt.endings) {
      const child = play.player.children.get(runOfEnding(ending))
      if (child === undefined || play.player.read.has(ending)) continue
      yield* waitFor(play, child, () => [...child.endings.values()].includes(ending))
      yield* forArrival(play, child)
    }
  }
)

/** Holds a run's ending back until its parent has made the requests that did not read it. */
export const forParent = (play: Play): Effect.Effect<void> =>
  Effect.suspend(() => {
    const { parent, recording, round } = play.player
    const ending = endingId({ id: recording.id, round: round + 1 })
    const reader = parent?.recording.attempts.find(({ endings }) => endings.includes(ending))
    return parent && reader ? waitFor(play, parent, () => parent.begun >= reader.index) : Effect.void
  })

/** Brings a run that has played its round to the point at which that ended, or at which its work was judged. */
export const toEnding = (play: Play, ended: EventOf<"Ended">, until: Event = ended): Effect.Effect<void> =>
  Effect.all([catchUp(play, until), forDescendants(play, ended), forParent(play)], { discard: true })
