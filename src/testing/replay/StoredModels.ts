import * as Effect from "effect/Effect"
import * as Alias from "../../model/Alias.js"
import type * as Definition from "../../model/Definition.js"
import type { Model, ModelFailure, Models, Progress, Reply } from "../../model/Model.js"
import * as Price from "../../model/Price.js"
import { StreamPhase } from "../../run/Cause.js"
import { textOf } from "../../run/Message.js"
import * as Text from "../../run/Text.js"
import * as Usage from "../../run/Usage.js"
import type { Recorded } from "../internal/Recorded.js"
import type * as ScriptedModel from "../ScriptedModel.js"
import type { Step } from "../Step.js"
import * as Answers from "./Answers.js"
import * as Outside from "./Outside.js"
import { diverge, type Play, type Players } from "./Players.js"
import type { Attempt } from "./Recording.js"
import * as Requests from "./Requests.js"

type Report = (progress: Progress) => void

/** A request that was never answered waits for its run to be stopped, for at most this many signs of life. */
const MOST_TICKS = 200

/** The stored usage, at today's price if the model has one of its own. Writes to a cache are not stored apart. */
const priced = (usage: Usage.Usage, price: Price.Price | undefined): Usage.Usage => {
  if (price === undefined || (price.cacheWrite !== undefined && usage.costUsd !== null)) return usage
  const tokens = { input: usage.inputTokens, cacheRead: usage.cachedInputTokens, output: usage.outputTokens }
  return { ...usage, costUsd: Price.flat(price)({ ...tokens, cacheWrite: 0 }, 0) }
}

/** Plays what came of a stored request, over the time that it took. */
const answer: (play: Play, attempt: Attempt, usage: Usage.Usage, report: Report) => Effect.Effect<Reply, ModelFailure> =
  Effect.fnUntraced(function* (play, attempt, usage, report) {
    const { run, player } = play
    const stored = Answers.of(attempt)
    const ms = player.recording.between(attempt.start, attempt.reply ?? attempt.failed ?? attempt.start)
    const tickMs = Math.ceil(run.agent.settings.bufferedCallTimeoutMs / 2)
    const say = (text: string): void => (text === "" ? undefined : report({ _tag: "Text", text }))

    if (stored._tag === "Reply") {
      let leftMs = ms
      for (const phase of ["first-chunk", ...StreamPhase.literals.slice(1)] as const) {
        // A longer one lay across a suspension.
        const silentMs = stored.reply.silences?.[phase] ?? Infinity
        if (silentMs > leftMs + 1) continue
        report(Answers.SIGNS[phase])
        yield* Effect.sleep(silentMs)
        leftMs -= silentMs
      }
      yield* Answers.alive(leftMs, tickMs, report)
      // A request of the same millisecond had not seen this reply's cost, or a shared cap might have stopped it.
      yield* Effect.sleep(0)
      say(textOf(stored.reply.parts))
      report({ _tag: "Usage", usage })
      return { ...Answers.replyOf(attempt, stored.reply), usage }
    }

    report({ _tag: "Usage", usage })
    say(attempt.events.map((event) => (event._tag === "Streamed" ? event.text : "")).join(""))
    if (stored._tag === "None") {
      const ending = Outside.awaitEnding(play, MOST_TICKS * tickMs)
      yield* Effect.raceFirst(ending, Effect.zipRight(Answers.alive(Infinity, tickMs, report), Effect.never))
      return yield* diverge(play, Outside.whyNoMore(play))
    }
    if (stored._tag !== "Stall") {
      yield* Answers.alive(ms, tickMs, report)
      player.finish(attempt)
      return stored._tag === "Failure" ? yield* stored.failure : { ...Answers.CUT_OFF, usage }
    }
    if (stored.phase !== "first-chunk") yield* Answers.alive(ms - stored.silentMs, tickMs, report)
    report(Answers.SIGNS[stored.phase])
    player.finish(attempt)
    yield* Effect.sleep(stored.silentMs + 1)
    const silence = Text.duration(stored.silentMs)
    return yield* diverge(play, `Its model was given up after ${silence} of silence, and would now get longer.`)
  })

/** The models of a replay. */
export interface StoredModels {
  readonly script: ScriptedModel.Script
  readonly recorded: Recorded
  /** Lets through only those requests that are as the stored ones were. */
  readonly guard: (models: Models["Type"]) => Models["Type"]
}

/** Models that answer each run from its recording. `definitions` are today's, of which no address or key is used. */
export const make = (players: Players, definitions: Definition.Definitions): StoredModels => {
  const attempts = players.recordings.flatMap((recording) => recording.attempts)
  const spent = attempts.filter(({ usage }) => Usage.tokens(usage) > 0)
  const unpriced = new Set(spent.map(Requests.storedId))
  for (const attempt of spent) if (attempt.usage.costUsd !== null) unpriced.delete(Requests.storedId(attempt))
  const idOf = (name: string): string => Requests.idOf(name, definitions) ?? name
  const priceOf = (name: string): Price.Price | undefined => definitions[name]?.price
  const served = new WeakMap<ReadonlyArray<Step>, Attempt>()

  const script: ScriptedModel.Script = ({ run }) => {
    const attempt = players.find(run)?.next
    if (attempt === undefined) return []
    const steps = Answers.steps(attempt)
    served.set(steps, attempt)
    return steps
  }

  const recorded: Recorded = {
    traits: (name) => ({
      announcesCalls: /^(anthropic|openai)\//.test(idOf(name)),
      priced: priceOf(name) !== undefined || !unpriced.has(idOf(name))
    }),
    play: (steps, { run }, report) => {
      const attempt = served.get(steps)
      if (attempt === undefined) return undefined
      return Effect.flatMap(players.playOf(run), (play) =>
        answer(play, attempt, priced(attempt.usage, priceOf(play.run.journal.state.model ?? "")), report)
      )
    }
  }

  const guarded =
    ({ name, call }: Model): Model["call"] =>
    (request, report) =>
      Effect.flatMap(players.playOf(request.run), (play) => {
        const attempt = play.player.next
        if (attempt === undefined) return diverge(play, Outside.whyNoMore(play))
        const inAgent = Requests.inAgent(play, attempt, { name, definitions, request })
        if (inAgent !== undefined) return diverge(play, inAgent, { isInAgent: play.run.journal.state.modelCalls === 1 })
        const inNews = Requests.inMessages(play, attempt)
        if (inNews !== undefined) return diverge(play, inNews)
        if (players.undecided.has(play.run.journal.state.session))
          return diverge(play, "It shares a cap with a run that differs, which may have used it up by now.")
        play.player.begin(attempt, players.now)
        return call(request, report)
      })

  const guard: StoredModels["guard"] = (models) => ({
    ...models,
    names: Object.keys(definitions),
    resolve: (name) =>
      Effect.map(models.resolve(Object.hasOwn(definitions, name) ? name : Alias.qualify(name)), (model) => ({
        ...model,
        call: guarded(model)
      }))
  })
  return { script, recorded, guard }
}
