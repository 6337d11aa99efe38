import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Advice from "../../agent/Advice.js"
import type * as Agent from "../../agent/Agent.js"
import { RUNTIME_TOOLS } from "../../agent/LoopTool.js"
import type { Middleware } from "../../agent/Middleware.js"
import * as Cause from "../../run/Cause.js"
import type { EventOf } from "../../run/Event.js"
import type { WorkerKind } from "../../runtime/Runtime.js"
import type { Approvals } from "../../runtime/run/Approvals.js"
import * as Digest from "../../tools/Digest.js"
import * as Invocation from "../../tools/Invocation.js"
import type { Tool, ToolError } from "../../tools/Tool.js"
import * as Delegation from "./Delegation.js"
import * as Outside from "./Outside.js"
import { diverge, type Play, type Players } from "./Players.js"
import type { StoredCall } from "./Recording.js"

// Tools, approvals and acceptance tests that give what was stored, over the time that they took, and do nothing.

/** The argument in which the middleware tells a stand-in which of the reply's calls it answers. */
const POSITION = "effect-subagents/position"

/** In a program of one's own, its own answer to a request for approval comes first. */
const OWN_ANSWER_MS = 100

const playCall: (play: Play, stored: StoredCall) => Effect.Effect<string, ToolError> = Effect.fnUntraced(function* (
  play,
  { call: { name }, started, result }
) {
  const { player } = play
  const { recording } = player
  const cause = player.storedRound?.ended?.cause
  const isCutOff = result?.status === "interrupted" && player.next === undefined
  if (result === undefined || recording.roundOf(result) > player.round || isCutOff) yield* Outside.pastRound(play)
  const isUnknown = isCutOff && !(cause !== undefined && Cause.lostItsHost(cause))
  if (result === undefined || started === undefined || isUnknown)
    return yield* diverge(play, `Its call of ${name} would run, and has no stored result.`)

  const invocation = yield* Invocation.Current
  const output = result.status === "error" ? Advice.outputOfTimedOut(name, result.text) : undefined
  if (output !== undefined) invocation.follow(() => output)
  yield* Effect.sleep(recording.between(started, result) + (output === undefined ? 0 : 1))
  if (output !== undefined) return yield* diverge(play, `Its call of ${name} timed out, and would now get longer.`)
  for (const image of result.images ?? []) invocation.attach(image)
  return yield* Delegation.resultOf(result)
})

/** The position of an open call in its reply. */
const positionOf = ({ run }: Play, id: string): number =>
  run.journal.transcript.openCalls.find(({ call }) => call.id === id)?.index ?? -1

/** A tool's own rule for approvals is code, so it is taken to say what it said. */
const wasAsked = Effect.fnUntraced(function* (players: Players, run: string, id: string) {
  const play = yield* players.playOf(run)
  yield* play.run.journal.stored
  return play.player.calls[positionOf(play, id)]?.request !== undefined
})

/** A tool's stand-in. */
export const standIn = (players: Players, tool: Omit<Tool, "call">): Tool => ({
  name: tool.name,
  description: tool.description,
  parameters: tool.parameters,
  readOnly: tool.readOnly,
  writesFiles: tool.writesFiles,
  needsApproval: tool.needsApproval && ((_, { run }, id) => wasAsked(players, run, id)),
  call: (input, { run }) =>
    Effect.flatMap(players.playOf(run), (play) => {
      const stored = Predicate.hasProperty(input, POSITION) ? play.player.calls[Number(input[POSITION])] : undefined
      return stored === undefined ? diverge(play, `Its call of ${tool.name} is not stored.`) : playCall(play, stored)
    })
})

/** Tells each stand-in its call, and keeps the runtime's own tools from files and models. */
export const middleware = (players: Players): Middleware => ({
  tool: (call, next) =>
    Effect.flatMap(players.playOf(call.run), (play) => {
      const index = positionOf(play, call.id)
      if (!RUNTIME_TOOLS.includes(call.name)) return next({ ...call, input: { ...call.input, [POSITION]: index } })
      const stored = play.player.calls[index]
      return stored === undefined ? next(call) : Delegation.answer(play, call, stored, next)
    })
})

/** Answers each request for approval as it was answered. */
export const approvals = (players: Players): Approvals["Type"] =>
  Effect.fnUntraced(function* ({ run, id, tool }, note) {
    const play = yield* players.playOf(run)
    const { player } = play
    const index = play.run.journal.transcript.approvals.find(({ request }) => request.id === id)?.call
    const { request, decision, started } = player.calls[index ?? -1] ?? {}
    const unasked = `Its call of ${tool} would need approval, and no answer is stored.`
    const isOpen = decision === undefined ? started === undefined : player.recording.roundOf(decision) > player.round
    if (isOpen && player.next === undefined) yield* Outside.pastRound(play)
    if (request === undefined || decision === undefined) return yield* diverge(play, unasked)
    const hadTimedOut = !decision.approved && decision.by === undefined && decision.reason.startsWith("nobody answered")
    yield* Effect.sleep(
      player.recording.awakeAt(decision) -
        player.recording.awakeAt(request) +
        (hadTimedOut || !players.isDirected ? OWN_ANSWER_MS : 0)
    )
    if (hadTimedOut) return yield* diverge(play, unasked)
    note?.({ by: decision.by, reason: decision.reason })
    return decision.approved
  })

/** Whether a stored `setup`, `accept` or `apply` has another text today. */
export const hasChanged = (agent: Agent.Any, stored: EventOf<"Checking"> | undefined): boolean =>
  stored?.command !== undefined && stored.command !== Digest.ofText(agent[stored.step] ?? "")

/** Gives the stored verdict of `accept` or `apply` on the run's last report. */
export const checks =
  (players: Players): NonNullable<WorkerKind["check"]> =>
  (run, step) =>
    Effect.gen(function* () {
      const play = yield* players.playOf(run.journal.state.id)
      const { recording, done, storedRound } = play.player
      const { start = storedRound?.start } = recording.attempts[done - 1] ?? {}
      const end = recording.attempts[done]?.start
      const events = recording.events
        .slice(start ? recording.events.indexOf(start) : 0, end && recording.events.indexOf(end))
        .filter((event) => recording.roundOf(event) === play.player.round)
      const started = events.find(
        (event): event is EventOf<"Checking"> => event._tag === "Checking" && event.step === step
      )
      if (hasChanged(run.agent, started)) return yield* diverge(play, `Its \`${step}\` has changed, and would run.`)
      const checked = events.find(
        (event): event is EventOf<"Checked"> => event._tag === "Checked" && event.step === step
      )
      if (started !== undefined && checked === undefined) yield* Outside.awaitEnding(play)
      if (started === undefined || checked === undefined)
        return yield* diverge(play, `Its \`${step}\` would run, and has no stored result.`)
      const hadTimedOut = checked.output.startsWith(`\`${step}\` timed out after `)
      yield* Effect.sleep(recording.between(started, checked) + Number(hadTimedOut))
      if (hadTimedOut) return yield* diverge(play, `Its \`${step}\` timed out, and would now get longer.`)
      const { passed, output, cannotRun } = checked
      return cannotRun ? { passed, output, cannotRun } : { passed, output }
    })
