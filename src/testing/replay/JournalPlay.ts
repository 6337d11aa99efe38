import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Advice from "../../agent/Advice.js"
import type { Conclusion } from "../../agent/Loop.js"
import type { Event, EventOf } from "../../run/Event.js"
import { textOf } from "../../run/Message.js"
import * as Caps from "../../runtime/worker/Caps.js"
import * as SingleStep from "../../workers/SingleStep.js"
import * as Launches from "./Launches.js"
import * as Outside from "./Outside.js"
import * as Pacing from "./Pacing.js"
import { diverge, type Play } from "./Players.js"
import type { Attempt } from "./Recording.js"

// A coding agent, a command and a function are programs, which a replay does not run. Each takes its stored time,
// spends what it spent, launches what it launched and ends as it ended, unless a cap or a deadline comes first.

/** Launches the children that the function had launched by a stored event. */
const launchUntil: (play: Play, event: Event) => Effect.Effect<void> = Effect.fnUntraced(function* (play, event) {
  const { run, player, players } = play
  const { at } = event
  const due = player.recording.children.filter(({ id, launched }) => launched.at <= at && !player.children.has(id))
  for (const group of Launches.groups(due)) {
    yield* Pacing.catchUp(play, event, group[0].launched.at - at)
    yield* Pacing.giveWay(group[0].rank)
    const refused = yield* Launches.launch(players, run.asParent, group)
    if (refused !== undefined) return yield* diverge(play, refused.message)
  }
})

/** Waits for the children that had ended by a stored time. The function's own work may depend on what they gave. */
const hearFromChildren: (play: Play, at: number) => Effect.Effect<void> = Effect.fnUntraced(function* (play, at) {
  for (const child of play.player.children.values()) {
    const last = child.recording.rounds.findLastIndex(({ ended }) => ended !== undefined && ended.at <= at)
    const cause = child.recording.rounds[last]?.ended?.cause
    if (cause === undefined || cause._tag === "ParentStopped" || cause._tag === "HostLost") continue
    const hasEnded = (): boolean => child.round > last || (child.round === last && child.isAsStored)
    yield* Pacing.waitFor(play, child, hasEnded)
    if (!hasEnded()) return yield* diverge(play, `It would get another ending from ${child.launched.handle}.`)
  }
})

/** Begins a coding agent's turn, unless a cap forbids it. */
const beginTurn: (play: Play) => Effect.Effect<Conclusion | undefined> = Effect.fnUntraced(function* (play) {
  const { run, player } = play
  const capped = Caps.pastTurns(run) ?? Caps.overspent(run)
  if (capped !== undefined) return capped
  if (player.surprise !== undefined) return yield* diverge(play, player.surprise)
  for (const { id, text } of run.journal.transcript.waitingSteers)
    run.journal.record({ _tag: "Told", kind: "steer", text: Advice.steer(text), steers: [id] })
  run.journal.record({ _tag: "ModelCalled" })
  return yield* Effect.as(run.journal.stored, undefined)
})

const reported = ({ run }: Play, { events, reply, start }: Attempt): Effect.Effect<Conclusion> => {
  const ended = events.find((event) => event._tag === "Ended")
  const printed = events.findLast((event) => event._tag === "Streamed")?.text ?? ""
  const isCommand = start._tag === "ToolStarted" && start.name === "command"
  const result = isCommand ? SingleStep.resultOf(run.agent, printed) : Either.right(ended?.result ?? null)
  if (Either.isLeft(result)) return SingleStep.crash(`the command's output does not fit \`result\`: ${result.left}`)
  const own = ended?.cause._tag === "Completed" ? ended.outcome : textOf(reply?.parts ?? []) || printed
  return Effect.succeed(SingleStep.reported(own.trim() === "" ? "Its report is not stored." : own, result.right))
}

const ending: (play: Play, attempt: Attempt, ended: EventOf<"Ended">) => Effect.Effect<Conclusion | undefined> =
  Effect.fnUntraced(function* (play, attempt, ended) {
    const { cause } = ended
    const capped = Caps.pastTurns(play.run) ?? (cause._tag === "LimitReached" ? Caps.overspent(play.run) : undefined)
    if (capped !== undefined) return capped
    if (Outside.isStopDue(play) || Outside.isPassedOver(play)) return undefined
    if (cause._tag === "LimitReached" || cause._tag === "ParentStopped") return undefined
    yield* Pacing.toEnding(play, ended)
    if (cause._tag === "Crashed" && attempt.model === null) return yield* SingleStep.crash(cause.message)
    return cause._tag === "Completed" ? yield* reported(play, attempt) : cause
  })

/** Plays one event of an attempt. Gives the conclusion that it stands for, if any. */
const step: (play: Play, attempt: Attempt, event: Event) => Effect.Effect<Conclusion | undefined> = Effect.fnUntraced(
  function* (play, attempt, event) {
    const { run, player, players } = play
    const { journal } = run
    if (event._tag === "Working" || event._tag === "Ended") yield* hearFromChildren(play, event.at)
    if (event._tag === "Working" && player.dueAt(event) > players.now)
      yield* Pacing.aside(play, Pacing.sleepUntil(players, player.dueAt(event)))
    if (event._tag === "Working" || event._tag === "Ended") yield* run.slots.acquire
    yield* launchUntil(play, event)
    yield* Pacing.catchUp(play, event)
    if (event._tag === "Waiting") player.align(event, players.now)
    if (event._tag === "ModelFailed") journal.record({ _tag: "ModelFailed", usage: event.usage })
    if (event._tag === "ModelReplied")
      journal.record({ _tag: "ModelReplied", parts: [], usage: event.usage, cut: false, woken: event.woken })
    const isDefect = event._tag === "Retrying" && event.reason === "defect" && attempt.model === null
    if (!isDefect && event._tag !== "Checking" && event._tag !== "Ended") return undefined
    player.finish(attempt)
    if (event._tag === "Retrying") return yield* SingleStep.crash(event.message)
    if (event._tag === "Ended") return yield* ending(play, attempt, event)
    yield* hearFromChildren(play, event.at)
    return Caps.pastTurns(run) ?? (yield* reported(play, attempt))
  }
)

/** Works a run that is no model's. */
export const work: (play: Play) => Effect.Effect<Conclusion> = Effect.fnUntraced(function* (play) {
  const { run, player, players } = play
  const { recording } = player
  players.witness.copied.add(player.id)
  // After a crash, work that had been finished and not judged is done again.
  const last = recording.attempts[player.done - 1]
  const isReport = (event: Event): boolean =>
    event._tag === "Checking" || (event._tag === "Ended" && event.cause._tag === "Completed")
  let again = run.journal.state.round > player.round + 1 && last?.events.some(isReport) ? last : undefined
  while (true) {
    const attempt = player.next ?? again
    again = undefined
    if (attempt === undefined) {
      const reportedBefore =
        player.storedRound?.events.some(isReport) && last !== undefined && last.round < player.round
      if (reportedBefore && last !== undefined) return yield* reported(play, last)
      yield* Outside.pastRound(play)
      continue
    }
    const { start } = attempt
    yield* Outside.forSteers(play, attempt)
    yield* run.slots.acquire
    yield* Pacing.catchUp(play, start)
    if (start._tag === "ToolStarted") yield* SingleStep.start(run, start.name, start.purpose ?? start.name)
    const capped = start._tag === "ToolStarted" ? undefined : yield* beginTurn(play)
    if (capped !== undefined) return capped
    player.begin(attempt, players.now)
    for (const event of attempt.events) {
      const conclusion = yield* step(play, attempt, event)
      if (conclusion !== undefined) return conclusion
    }
    player.finish(attempt)
  }
})
