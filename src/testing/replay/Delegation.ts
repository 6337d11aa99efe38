import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import { givenKey } from "../../admission/Briefing.js"
import { ASK_PARENT, REPORT_OUTCOME } from "../../agent/Handoff.js"
import type { ToolCall } from "../../agent/Middleware.js"
import type { EventOf } from "../../run/Event.js"
import { ToolError } from "../../tools/Tool.js"
import * as Outside from "./Outside.js"
import * as Pacing from "./Pacing.js"
import { isAboutLiveChildren, type Player } from "./Player.js"
import type { Play } from "./Players.js"
import type { Recording, Round, StoredCall } from "./Recording.js"

// The runtime's own tools do run in a replay, so that its rules decide again. Here they are kept in step with the
// children, and away from files and models.

type Next = (call: ToolCall) => Effect.Effect<string, ToolError>
type Answer = (play: Play, call: ToolCall, stored: StoredCall, next: Next) => Effect.Effect<string, ToolError>

/** The refusals that a launch decides again. Any other came of a file, a key or the machine. */
const OF_POLICY = /\bmax_[a-z_]+ |no such agent|may not run on|name one of its models|has no model|^Bad arguments/

const LAST_RANK = 8

/** A stored result, as a tool gives it. */
export const resultOf = ({ status, text }: EventOf<"ToolFinished">): Effect.Effect<string, ToolError> =>
  status === "ok" ? Effect.succeed(text) : new ToolError({ message: text })

const childNamed = ({ recording }: Player, name: unknown): Recording | undefined =>
  recording.children.find(({ id, launched }) => Predicate.isString(name) && [id, launched.handle].includes(name.trim()))

/** A stored call names a child by its handle or its id, and the child may have others here. */
const renamed = ({ player }: Play, call: ToolCall): ToolCall => {
  const rename = (name: unknown): unknown =>
    Array.isArray(name)
      ? name.map(rename)
      : (player.children.get(childNamed(player, name)?.id ?? "")?.launched.handle ?? name)
  const names = ["to", "id", "handle"].flatMap((key) => (key in call.input ? [[key, rename(call.input[key])]] : []))
  return { ...call, input: { ...call.input, ...Object.fromEntries(names) } }
}

/** For a call that the end of its round cut off: unless it had done its work by then, it does none here. */
const unlessDone = (play: Play, { result }: StoredCall, isDoneBy: (at: number) => boolean): Effect.Effect<void> => {
  const { recording, round, storedRound } = play.player
  const isAnswered = result !== undefined && result.status !== "interrupted" && recording.roundOf(result) <= round
  const isCutOff = !isAnswered && play.player.next === undefined && !isDoneBy(storedRound?.ended?.at ?? Infinity)
  return isCutOff ? Outside.pastRound(play) : Effect.void
}

const launch: Answer = Effect.fnUntraced(function* (play, call, stored, next) {
  const { recording, replies, calls } = play.player
  const { result } = stored
  const { key } = call.input
  const own = Predicate.isString(key) && key !== "" ? givenKey(key) : `call:${replies}.${calls.indexOf(stored)}`
  const child = recording.children.find(({ launched }) => `${launched.key}[`.startsWith(`${own}[`))
  yield* unlessDone(play, stored, (at) => child !== undefined && child.launched.at <= at)
  if (result?.status === "error" && !OF_POLICY.test(result.text)) return yield* resultOf(result)
  // Of launches at one moment, the first got the slot, and the last the refusal.
  yield* Pacing.giveWay(child?.rank ?? LAST_RANK)
  return yield* next({ ...call, input: { ...call.input, attachments: undefined } })
})

const send: Answer = Effect.fnUntraced(function* (play, call, stored, next) {
  const { player } = play
  const { started, result } = stored
  const { text, action } = call.input
  if (result?.status === "error") return yield* resultOf(result)
  const steered = player.recording.children.flatMap((child) => {
    const steer = child.steers.find(({ event }) => event.text === text && event.at >= (started?.at ?? 0))
    return steer === undefined || steer.event.at > (result?.at ?? Infinity) ? [] : { child, steer }
  })
  if (text) yield* unlessDone(play, stored, () => steered.length > 0)
  const isAbort = ({ ended }: Round, at: number): boolean =>
    ended?.cause._tag === "ParentAbort" && ended.at >= (started?.at ?? Infinity) && ended.at <= at
  const hasAborted = (at: number): boolean =>
    player.recording.children.some(({ rounds }) => rounds.some((round) => isAbort(round, at)))
  if (action === "abort") yield* unlessDone(play, stored, hasAborted)
  // It may name a child that another call of the same reply launches.
  if (player.calls.some((other) => other.call.name === "subagent")) yield* Pacing.giveWay(LAST_RANK + 1)
  for (const { child, steer } of steered) {
    const other = player.children.get(child.id)
    if (other !== undefined) yield* Pacing.waitFor(play, other, () => other.begun >= steer.after)
  }
  if (action === "abort" && started !== undefined) yield* Pacing.forDescendants(play, started)
  return yield* next(renamed(play, call))
})

const manage: Answer = Effect.fnUntraced(function* (play, call, stored, next) {
  const { started, result } = stored
  const child = childNamed(play.player, call.input["id"])
  const other = child && play.player.children.get(child.id)
  if (result?.status === "error") return yield* resultOf(result)
  if (call.input["action"] === "resume" && other !== undefined) {
    const from = started?.at ?? Infinity
    const isResumedBy = (at: number): boolean =>
      other.recording.rounds.some(({ start }) => start._tag === "Resumed" && start.at >= from && start.at <= at)
    yield* unlessDone(play, stored, isResumedBy)
    yield* Pacing.waitFor(play, other, () => other.cause !== null)
    yield* Pacing.forArrival(play, other)
  }
  return yield* next(renamed(play, call))
})

/** The search may ask a model, and the descriptions of a server's tools are not stored. */
const find: Answer = Effect.fnUntraced(function* (play, _, stored) {
  const { run, player } = play
  yield* unlessDone(play, stored, () => false)
  for (const event of player.recording.answered[player.replies - 1]?.events ?? [])
    if (event._tag === "ToolsFound") run.journal.record({ _tag: "ToolsFound", names: event.names })
  return yield* stored.result === undefined ? Effect.succeed("") : resultOf(stored.result)
})

/** A report or a question is refused while a child is live, which may be a matter of a millisecond. */
const close: Answer = Effect.fnUntraced(function* (play, call, { result }, next) {
  if (result?.status === "error" && isAboutLiveChildren(result.text)) return yield* resultOf(result)
  for (const child of result?.status === "ok" ? play.player.children.values() : []) {
    if ((child.storedRound?.ended?.at ?? Infinity) > (result?.at ?? 0)) continue
    yield* Pacing.waitFor(play, child, () => child.cause !== null)
    yield* Pacing.forArrival(play, child)
  }
  return yield* next(call)
})

const ANSWERS: Partial<Record<string, Answer>> = {
  subagent: launch,
  subagent_send: send,
  manage_subagents: manage,
  find_tools: find,
  [REPORT_OUTCOME]: close,
  [ASK_PARENT]: close
}

/** Answers a call to one of the runtime's own tools. */
export const answer: Answer = (play, call, stored, next) =>
  ANSWERS[call.name]?.(play, call, stored, next) ?? next(call.name === "todo" ? renamed(play, call) : call)
