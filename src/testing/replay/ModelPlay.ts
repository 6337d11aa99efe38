import * as Effect from "effect/Effect"
import * as Advice from "../../agent/Advice.js"
import { ASK_PARENT, REPORT_OUTCOME } from "../../agent/Handoff.js"
import type { Conclusion } from "../../agent/Loop.js"
import type { TurnFailure } from "../../agent/LoopContext.js"
import type { Cause } from "../../run/Cause.js"
import { runOfEnding } from "../../run/RunRecord.js"
import type { Attempt as WorkerAttempt } from "../../runtime/Runtime.js"
import * as Caps from "../../runtime/worker/Caps.js"
import type { Opened, Tool } from "../../tools/Tool.js"
import * as ModelWorker from "../../workers/ModelWorker.js"
import * as Answers from "./Answers.js"
import * as Outside from "./Outside.js"
import * as Pacing from "./Pacing.js"
import { diverge, type Play } from "./Players.js"

// A model's run is played by the real loop. The replay steps in before each turn, and when the loop has ended.

const CLOSED: ReadonlyArray<Cause["_tag"] | undefined> = ["Completed", "NeedsInput", "Rejected"]

/** Whether a stored run reached a cap of its session that still stands. */
const isSharedCap = ({ run }: Play, cause: Cause): boolean => {
  const { whose, limits } = run.asParent.children.session.budget
  const caps = [`${whose} max_tokens is ${limits.maxTokens},`, `${whose} max_cost_usd is ${limits.maxCostUsd},`]
  return cause._tag === "LimitReached" && caps.some((cap) => cause.detail.startsWith(cap))
}

/** A fault may stop a run between its report and its ending. Told to carry on, a model would report once more. */
const isAskedAgain = ({ run, player, players }: Play): boolean => {
  const { waitingSteers } = run.journal.transcript
  const last = player.recording.answered[player.replies - 1]
  const isAdvised = waitingSteers.length > 0 && waitingSteers.every(({ text }) => Advice.isOwnSteer(text))
  const wasLast = player.next === undefined && last?.round === player.round && last.index === player.done - 1
  const onlyCloses = last?.calls.every(({ call }) => call.name === REPORT_OUTCOME || call.name === ASK_PARENT) ?? false
  const hadClosed = CLOSED.includes(player.storedRound?.ended?.cause._tag)
  return players.witness.struck.size > 0 && isAdvised && wasLast && onlyCloses && hadClosed
}

/** Brings the run to where it stood before its next stored request. A cap that ends it there is left to the loop. */
const beforeTurn: (play: Play) => Effect.Effect<void> = Effect.fnUntraced(function* (play) {
  const { run, player } = play
  yield* run.journal.stored
  if (player.surprise !== undefined || Caps.overspent(run) !== undefined) return
  if (isAskedAgain(play)) player.takeBackReply()
  const attempt = player.next
  if (attempt !== undefined && !(Answers.of(attempt)._tag === "None" && Outside.isPassedOver(play))) {
    yield* Outside.forSteers(play, attempt)
    yield* Pacing.forEndings(play, attempt)
    yield* run.slots.acquire
    return yield* Pacing.catchUp(play, attempt.start)
  }
  const ended = player.storedRound?.ended
  yield* run.slots.acquire
  if (ended !== undefined) yield* Pacing.catchUp(play, ended)
  if (ended !== undefined && isSharedCap(play, ended.cause)) {
    // The other runs may have yet to spend what reached it.
    yield* Pacing.giveWay(2)
    if (Caps.overspent(run) === undefined) yield* Pacing.aside(play, Effect.never, play.players.spanMs)
  }
  if (Caps.overspent(run) !== undefined) return
  yield* Outside.pastRound(play)
  yield* beforeTurn(play)
})

/** Holds a conclusion until the stored run had come to it. */
const beforeConclusion: (play: Play, conclusion: Conclusion) => Effect.Effect<void> = Effect.fnUntraced(
  function* (play, conclusion) {
    const { run, player } = play
    yield* run.journal.stored
    const { next, storedRound } = player
    const isClosing = conclusion._tag === "Reported" || conclusion._tag === "NeedsInput"
    if (next !== undefined && isClosing) {
      // A steer sends the run back to work.
      yield* Outside.forSteers(play, next)
      const isOwedTurn = run.journal.transcript.waitingSteers.length > 0
      if (!isOwedTurn && next.endings.some((ending) => player.children.has(runOfEnding(ending))))
        yield* diverge(play, "It would hear from its subagents in another order.")
    }
    if (next !== undefined || storedRound?.ended === undefined) return
    const last = player.recording.attempts[player.done - 1]
    const judged = last?.events.find((event) => event._tag === "Checking")
    if (isClosing && judged === undefined && Outside.isStopDue(play)) yield* Outside.awaitEnding(play)
    yield* Pacing.toEnding(play, storedRound.ended, judged)
  }
)

/** The same for a failure after which the stored run was not restarted. */
const beforeFailure = (play: Play): Effect.Effect<void> => {
  const { verdict } = play.player.recording.attempts[play.player.done - 1] ?? {}
  const isLast = verdict?._tag === "Ended" && verdict === play.player.storedRound?.ended
  return isLast ? Pacing.toEnding(play, verdict) : Effect.void
}

/** Works a model's run. `toolsOf` gives its tools for the next turn, and the same array until they change. */
export const work = (
  play: Play,
  attempt: WorkerAttempt,
  toolsOf: () => ReadonlyArray<Tool>
): Effect.Effect<Conclusion, TurnFailure> => {
  let last: { readonly source: ReadonlyArray<Tool>; readonly opened: Opened } | undefined
  const open = (): Opened => {
    const source = toolsOf()
    if (source !== last?.source) last = { source, opened: Object.assign([...source], { latest }) }
    return last.opened
  }
  // The loop asks for the latest tools just before each turn.
  const latest: Effect.Effect<Opened> = Effect.map(beforeTurn(play), open)
  return ModelWorker.kind.work(play.run, { ...attempt, resources: { ...attempt.resources, tools: open() } }).pipe(
    Effect.tapError(() => beforeFailure(play)),
    Effect.tap((conclusion) => beforeConclusion(play, conclusion))
  )
}
