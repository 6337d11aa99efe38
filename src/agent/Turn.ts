import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Task from "../actor/Task.js"
import * as Watchdog from "../actor/Watchdog.js"
import type { Model, ModelFailure, Progress, Reply, Request, ToolSpec } from "../model/Model.js"
import type { StreamPhase } from "../run/Cause.js"
import * as Json from "../run/Json.js"
import type { Part } from "../run/Message.js"
import { callsOf, textOf } from "../run/Message.js"
import { TextBuffer } from "../run/TextBuffer.js"
import * as Usage from "../run/Usage.js"
import * as Digest from "../tools/Digest.js"
import * as Memo from "../tools/Memo.js"
import { CutOff, forgetTurn, type LoopContext, Stall, type TurnFailure } from "./LoopContext.js"
import * as Markup from "./Markup.js"
import { through } from "./ModelMiddleware.js"
import * as Repetition from "./Repetition.js"
import type { Settings } from "./Settings.js"
import * as Window from "./Window.js"

const PULSE_MS = 500
const PULSES_PER_CHECKPOINT = 4
/** A longer silence is stored with the reply, so that a replay can hold it against another deadline. */
const BRIEF_SILENCE_MS = 100

/** How long silence may last in a phase. After a stall in it, the deadline doubles, once. */
export const deadline = (phase: StreamPhase, settings: Settings, stalled: boolean, hidesCalls: boolean): number => {
  const patience = stalled ? 2 : 1
  switch (phase) {
    case "first-chunk":
      // Where calls are not announced, a long one that opens the reply looks like no reply at all.
      return Math.max(
        settings.firstChunkTimeoutMs * patience,
        stalled && hidesCalls ? settings.bufferedCallTimeoutMs : 0
      )
    case "streaming":
      return settings.streamIdleTimeoutMs * patience
    case "reasoning":
    case "buffered-call":
      return settings.bufferedCallTimeoutMs * patience
  }
}

/** The phase that follows some content. */
const phaseAfter = (content: "Text" | "Reasoning" | "Call" | "Closed", hidesCalls: boolean): StreamPhase => {
  if (content === "Reasoning") return "reasoning"
  return content === "Call" || hidesCalls ? "buffered-call" : "streaming"
}

/** Arguments that are nested too deeply would overflow the stack of whoever prints or decodes them. */
const withinDepth = (part: Part): Part =>
  part._tag === "Call" && Json.isTooDeep(part.input) ? { ...part, input: {}, malformed: Json.TOO_DEEP } : part

/** The failure that a reply stands for, if it reached the output cap with nothing of use in it. */
const cutOffIn = ({ cut, parts }: Reply): CutOff | undefined => {
  if (!cut) return undefined
  const text = textOf(parts)
  if (callsOf(parts).length > 0 || text.trim() === "") return new CutOff({ isRepetition: false })
  return Repetition.endsIn(text) ? new CutOff({ isRepetition: true }) : undefined
}

/** If a reply meant to call a tool and holds no call: how much of its text comes before the attempt. */
const missedCallAt = ({ parts, cut, stoppedForCall }: Reply, tools: ReadonlyArray<ToolSpec>): number | undefined => {
  if (tools.length === 0 || parts.some(({ _tag }) => _tag === "Call")) return undefined
  const text = textOf(parts).trim()
  const names = tools.map(({ name }) => name)
  return Markup.callIn(text, names, cut) ?? (stoppedForCall ? text.length : undefined)
}

/** One request, watched: a stall stops it, and what has streamed is kept if no reply comes of it. */
const request = (
  context: LoopContext,
  model: Model,
  tools: ReadonlyArray<ToolSpec>
): Task.Started<Reply, TurnFailure, void, TurnFailure> => {
  const { agent, journal, clock, retryState, breaker } = context
  const hidesCalls = tools.length > 0 && !model.announcesCalls
  let phase: StreamPhase = "first-chunk"
  let usage = Usage.none
  const unsaved = new TextBuffer()
  let shown = context.openReply(unsaved)
  let heardAt = clock.unsafeCurrentTimeMillis()
  let silences: Partial<Record<StreamPhase, number>> | undefined
  let pulses = 0
  let pulsing = false
  let over = false

  const watchdog = Watchdog.make<StreamPhase>(clock, (stall) =>
    task.unsafeStop(new Stall({ ...stall, mayHideCall: hidesCalls || stall.phase === "buffered-call" }))
  )
  const expect = (): void =>
    watchdog.expect(phase, deadline(phase, agent.settings, retryState.stalled.has(phase), hidesCalls))
  const checkpoint = (): void => {
    if (!unsaved.isEmpty) journal.record({ _tag: "Streamed", text: unsaved.take() })
  }
  // Other processes see the phase through the store, so it is published on a pulse and not at every chunk.
  const pulse = clock.alarm(() => {
    pulsing = clock.unsafeCurrentTimeMillis() - heardAt < PULSE_MS
    journal.show({ phase: pulsing && !unsaved.isEmpty ? "streaming" : phase, heardAt, retryAt: null })
    if (!pulsing || ++pulses % PULSES_PER_CHECKPOINT === 0) checkpoint()
    if (pulsing) pulse.set(PULSE_MS)
  })
  const onProgress = (progress: Progress): void => {
    if (over || progress._tag === "KeepAlive") return
    if (progress._tag === "Usage") {
      usage = progress.usage
      return
    }
    if (progress._tag === "Text") unsaved.add(progress.text)
    if ((progress._tag === "Text" || progress._tag === "Reasoning") && progress.text)
      shown.say(progress._tag, progress.text)
    const next = phaseAfter(progress._tag, hidesCalls)
    const now = clock.unsafeCurrentTimeMillis()
    // Deltas come in bursts, and all of one millisecond give the same deadline.
    if (pulsing && next === phase && now === heardAt) return
    if (now - heardAt > (silences?.[phase] ?? BRIEF_SILENCE_MS)) (silences ??= {})[phase] = now - heardAt
    phase = next
    heardAt = now
    expect()
    if (!pulsing) pulse.set(PULSE_MS)
    pulsing = true
  }

  const { brief, messages, beforeBreak, inherited } = journal.transcript
  const { maxOutputTokens, model: settings } = agent.settings
  const asked = {
    run: journal.state.id,
    system: brief.system,
    messages,
    beforeBreak,
    inherited,
    tools,
    maxOutputTokens,
    settings
  }
  const rest = (): void => {
    over = true
    pulsing = false
    watchdog.rest()
    pulse.clear()
    shown.close()
  }
  const book = (): void => {
    checkpoint()
    journal.record({ _tag: "ModelFailed", usage })
  }
  /** A middleware's own time is no silence of the model's, and the books have what the provider reported. */
  const throughMiddleware = (): Effect.Effect<Reply, ModelFailure> => {
    const send = (changed: Request): Effect.Effect<Reply, ModelFailure> =>
      Effect.suspend(() => {
        over = false
        phase = "first-chunk"
        heardAt = clock.unsafeCurrentTimeMillis()
        expect()
        return Effect.tap(model.call(changed, onProgress), (reply) => {
          usage = reply.usage
          // What becomes of a whole reply is for the middleware to say.
          unsaved.take()
        })
      }).pipe(Effect.ensuring(Effect.sync(rest)))
    const again = (): void => {
      book()
      usage = Usage.none
      journal.record({ _tag: "ModelCalled" })
      shown = context.openReply(unsaved)
    }
    return Effect.map(through(context, model, asked, { send, again }), (reply) => ({ ...reply, usage }))
  }
  const isDirect = context.middleware.model.length === 0
  const call = isDirect ? Effect.suspend(() => model.call(asked, onProgress)) : throughMiddleware()
  const task = context.fork<Reply, TurnFailure>(`the call to ${model.name}`, call)
  if (isDirect) expect()

  const settle = (exit: Exit.Exit<Reply, TurnFailure>): Effect.Effect<void, TurnFailure> => {
    rest()
    const failure = Exit.isSuccess(exit)
      ? (Window.overflowIn(exit.value, model, journal.transcript) ?? cutOffIn(exit.value))
      : undefined
    if (Exit.isSuccess(exit) && failure === undefined) {
      const { parts, usage, cut } = exit.value
      const missed = missedCallAt(exit.value, tools)
      const { woken } = journal.transcript
      const replied = { _tag: "ModelReplied", parts: parts.map(withinDepth), usage, cut, woken } as const
      const timed = silences === undefined ? replied : { ...replied, silences }
      journal.record(missed === undefined ? timed : { ...timed, missedCallAt: missed })
      forgetTurn(retryState, breaker)
      return Effect.void
    }
    if (Exit.isSuccess(exit)) usage = exit.value.usage
    book()
    return failure === undefined ? Effect.asVoid(exit) : Effect.fail(failure)
  }
  return { task, settle }
}

const offerOf = Memo.weak((tools: ReadonlyArray<ToolSpec>): { tools: string; names: ReadonlyArray<string> } => ({
  tools: Digest.ofText(JSON.stringify(tools)),
  names: tools.map(({ name }) => name)
}))

/** Takes one turn: a single request, whose reply or failure goes into the journal. */
export const take = (
  context: LoopContext,
  model: Model,
  tools: ReadonlyArray<ToolSpec>
): Effect.Effect<void, TurnFailure> => {
  const { journal } = context
  Window.makeRoom(context, model)
  const roster = context.inbox.roster()
  if (roster !== undefined) journal.record({ _tag: "Told", kind: "roster", ...roster })
  const offer = offerOf(tools)
  const isFirst = journal.state.modelCalls === 0
  if (!isFirst && offer.tools !== journal.transcript.tools) journal.record({ _tag: "ToolsChanged", ...offer })
  const { maxOutputTokens } = context.agent.settings
  journal.record({
    _tag: "ModelCalled",
    ...(isFirst && offer),
    ...(model.defined && { defined: model.defined }),
    ...(maxOutputTokens !== undefined && { maxOutputTokens })
  })
  return Effect.flatMap(journal.stored, () => Task.run(() => request(context, model, tools)))
}
