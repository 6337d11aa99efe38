import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Cause from "../../run/Cause.js"
import * as Pacing from "./Pacing.js"
import type { Player } from "./Player.js"
import { diverge, type Play } from "./Players.js"
import type { Attempt, Round, Steer } from "./Recording.js"

// What happened to a stored run that no reply, result or setting accounts for: steers, stops, and the end of the journal.

/** A timer may ring a moment before its time is up. */
const TIMER_SLACK_MS = 5
const LIVE_SLACK_MS = 1000

/** Who brings a stored ending about in a replay. With `nobody`, the run goes on as if it had not come. */
type Source = "runtime" | "parent" | "program" | "replay" | "nobody"

const sourceOf = ({ run, player, players }: Play, { ended, events }: Round): Source => {
  if (ended === undefined) return "runtime"
  const { cause } = ended
  const { parent, recording } = player
  // A program of one's own would not have seen the ending of a round that lost its host and was recovered.
  if (!players.isDirected && Cause.lostItsHost(cause) && player.round + 1 < recording.rounds.length) return "nobody"
  const check = events.findLast((event) => event._tag === "Checked")
  switch (cause._tag) {
    case "ParentAbort":
      if (parent === undefined) return players.isDirected ? "replay" : "program"
      return parent.recording.isModel ? "parent" : "replay"
    case "ParentStopped":
    case "HostLost":
      return parent?.cause === null ? "parent" : "replay"
    case "UserInterrupt":
    case "Shutdown":
    case "Halted":
      return "replay"
    case "Crashed":
      if (check?.step === "setup" && !check.passed) return run.agent.setup !== undefined ? "replay" : "runtime"
      return recording.isModel || cause.by === "store" || events.every(({ _tag }) => _tag !== "ToolStarted")
        ? "replay"
        : "runtime"
    case "Rejected":
      return check?.output === cause.output ? "runtime" : "replay"
    case "LimitReached":
      return cause.limit === "context" ? "replay" : "runtime"
    default:
      return "runtime"
  }
}

/** Whether the run's round is to be ended by something other than its own work. */
export const isStopDue = (play: Play): boolean => {
  const round = play.player.storedRound
  return round !== undefined && !["runtime", "nobody"].includes(sourceOf(play, round))
}

/** Whether the run is to go on past the end of its stored round, as if its host had lived. */
export const isPassedOver = (play: Play): boolean =>
  play.player.storedRound !== undefined && sourceOf(play, play.player.storedRound) === "nobody"

const isFromParent = ({ player: { parent } }: Play, { event }: Steer): boolean =>
  parent?.recording.answered.some(({ calls }) =>
    calls.some(({ call: { input } }) => Predicate.isString(input["text"]) && input["text"].trim() === event.text.trim())
  ) ?? false

const isOurs = (play: Play, steer: Steer): boolean =>
  play.players.isDirected && !steer.opensRound && !isFromParent(play, steer)

/** The steers that have been sent, and may not be stored yet. */
const sending = new WeakMap<Play["run"], Set<Steer>>()

const send = ({ run, player }: Play, steer: Steer): Effect.Effect<unknown> =>
  Effect.suspend(() => {
    const sent = sending.get(run) ?? new Set()
    if (player.hasSteer(steer) || sent.has(steer)) return Effect.void
    sending.set(run, sent.add(steer))
    return run.asParent.runtime.registry.find(player.id)?.steer(steer.event.id, steer.event.text) ?? Effect.void
  })

/** Sends, or waits for, the steers that a stored request read. */
export const forSteers: (play: Play, attempt: Attempt) => Effect.Effect<void> = Effect.fnUntraced(
  function* (play, attempt) {
    const { player, players } = play
    for (const steer of attempt.steers) {
      if (steer.opensRound || player.hasSteer(steer)) continue
      if (isOurs(play, steer)) yield* send(play, steer)
      const hasCome = (): boolean => player.hasSteer(steer)
      if (!hasCome()) yield* Pacing.aside(play, player.until(hasCome), player.parent ? undefined : players.spanMs)
    }
  }
)

/** The players below this one, the deepest first. */
const below = (player: Player): ReadonlyArray<Player> =>
  [...player.children.values()].flatMap((child) => [...below(child), child])

/** A stop came to a run that stood where it stood. One that has had other news may have ended first. */
const unlessChanged = (play: Play): Effect.Effect<void> =>
  Effect.suspend(() => {
    const { surprise, children } = play.player
    const other = [...children.values()].find(({ cause, isAsStored }) => cause !== null && !isAsStored)
    const reason = surprise ?? (other && `It would get another ending from ${other.launched.handle}.`)
    return reason === undefined ? Effect.void : diverge(play, reason)
  })

/** Stops the run as it was stopped. A host that died took the runs below with it, each with a cause of its own. */
const stopAsStored = (play: Play, cause: Cause.Cause): Effect.Effect<void> =>
  Effect.suspend(() => {
    const { run, player, players } = play
    const { witness } = players
    const origin = Cause.originOf(cause)
    if (origin._tag === "Halted" && players.haveChanged) return diverge(play, "It was halted after others that differ.")
    if (origin._tag === "UserInterrupt") witness.interrupted.add(player.id)
    if (Cause.lostItsHost(origin)) witness.acts.add("Crash")
    const lost = below(player).filter(({ storedRound }) => storedRound?.ended?.cause._tag === "HostLost")
    for (const { id } of [...(origin._tag === "HostLost" ? lost : []), player]) {
      witness.copied.add(id)
      run.asParent.runtime.registry.find(id)?.stop(origin)
    }
    return Effect.void
  })

/** Does to a run what was done to it from outside in its stored round, each thing at its time. It ends with the run. */
export const act: (play: Play) => Effect.Effect<void> = Effect.fnUntraced(function* (play) {
  const { player, players } = play
  const { recording, storedRound: round } = player
  if (round === undefined) return
  for (const steer of recording.steers) {
    if (recording.roundOf(steer.event) !== player.round || !isOurs(play, steer)) continue
    yield* player.until(() => player.begun >= steer.after)
    yield* Pacing.sleepUntil(players, player.dueAt(steer.event))
    yield* send(play, steer)
  }
  if (round.ended !== undefined && sourceOf(play, round) === "replay") {
    yield* player.until(() => player.hasPlayedRound)
    yield* Pacing.sleepUntil(players, player.dueAt(round.ended))
    yield* Pacing.giveWay()
    yield* Pacing.forDescendants(play, round.ended)
    yield* Pacing.forParent(play)
    yield* unlessChanged(play)
    return yield* stopAsStored(play, round.ended.cause)
  }
  yield* player.until(() => player.storedRound !== round)
  yield* act(play)
})

/** A run that was live had come no further by the fixture's last event. Until then, the others play on. */
const toEndOfFixture = (play: Play, patienceMs: number): Effect.Effect<void> =>
  Effect.suspend(() => {
    const { player, players } = play
    const last = player.recording.events.at(-1)
    if (last === undefined || player.storedRound === undefined) return Effect.void
    const leftMs = player.dueAt(last) + (players.lastAt - last.at) + LIVE_SLACK_MS - players.now
    return Pacing.aside(play, Effect.never, Math.max(0, Math.min(leftMs, patienceMs)))
  })

/** Works on until the stored round ended, and waits for whatever ended it. It returns if that does not come. */
export const awaitEnding: (play: Play, patienceMs?: number) => Effect.Effect<void> = Effect.fnUntraced(function* (
  play,
  patienceMs = Infinity
) {
  const ended = play.player.storedRound?.ended
  if (ended === undefined) return yield* toEndOfFixture(play, patienceMs)
  yield* unlessChanged(play)
  const isTimedOut = ended.cause._tag === "LimitReached" && ended.cause.limit === "time"
  yield* Pacing.catchUp(play, ended, isTimedOut ? TIMER_SLACK_MS : 0)
  if (isStopDue(play)) yield* Pacing.aside(play, Effect.never, Math.min(patienceMs, play.players.spanMs))
})

/** Why nothing more is stored for a run, in words. */
export const whyNoMore = ({ player }: Play): string => {
  const cause = player.storedRound?.ended?.cause
  if (player.surprise !== undefined) return player.surprise
  if (player.storedRound !== undefined && cause === undefined) return "It was still at work here."
  return `It would go on${cause === undefined ? "" : ` past its ${Cause.kindOf(cause)}`}, and no more is stored.`
}

/**
 * For a run that needs more than its stored round has. If only a cap, the breaker or a stop ended that round, and the run
 * was resumed, it goes on with the next. Otherwise it ends here.
 */
export const pastRound: (play: Play) => Effect.Effect<void> = Effect.fnUntraced(function* (play) {
  const { player, run } = play
  yield* awaitEnding(play)
  const { ended, attempts = 0 } = player.storedRound ?? {}
  const last = player.recording.attempts[attempts - 1]
  const hadFailed = last?.round === player.round && last.reply === undefined && !isPassedOver(play)
  const cause = ended?.cause
  const wasCut = cause && (cause._tag === "LimitReached" || cause._tag === "RepeatedFailure" || Cause.isCutOff(cause))
  const isResumed = player.round + 1 < player.recording.rounds.length
  if (!wasCut || hadFailed || !isResumed) return yield* diverge(play, whyNoMore(play))
  player.nextRound()
  yield* run.slots.acquire
})
