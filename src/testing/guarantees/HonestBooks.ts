import * as Arr from "effect/Array"
import type { Event } from "../../run/Event.js"
import { callsOf } from "../../run/Message.js"
import * as Usage from "../../run/Usage.js"
import type { ModelCall } from "../internal/Witness.js"
import { type Check, isTorn, only, roundAt, type Subject } from "./Evidence.js"

const tokensOf = (charges: ReadonlyArray<{ readonly usage: Usage.Usage }>): number =>
  charges.reduce((sum, { usage }) => sum + usage.inputTokens + usage.outputTokens, 0)

const chargesIn = (events: ReadonlyArray<Event>): ReadonlyArray<{ readonly usage: Usage.Usage }> =>
  events.filter((event) => event._tag === "ModelReplied" || event._tag === "ModelFailed")

function* callsAreBooked(subject: Subject, calls: ReadonlyArray<ModelCall>): Iterable<string> {
  const { name, events, rounds } = subject
  const booked = events.flatMap(({ _tag }, index) => (_tag === "ModelCalled" ? index : []))
  if (calls.some(({ stored }, index) => (booked[index] ?? Infinity) >= stored)) {
    yield `${name} called its model before the journal said so.`
  }
  for (const round of rounds.filter((round) => !isTorn(round))) {
    const used = tokensOf(calls.filter(({ stored }) => roundAt(subject, stored) === round))
    const charged = tokensOf(chargesIn(round.events))
    if (used !== charged) yield `${name} used ${used} tokens, and its journal has ${charged}.`
  }
}

function* countsAddUp({ name, state, events, rounds }: Subject): Iterable<string> {
  const replies = only(events, "ModelReplied")
  const counts = {
    turns: [state.turns, replies.length],
    "model calls": [state.modelCalls, only(events, "ModelCalled").length],
    retries: [state.retries, only(events, "Retrying").length],
    "tool calls": [state.toolCalls, replies.flatMap(({ parts }) => callsOf(parts)).length],
    "tool errors": [state.toolErrors, only(events, "ToolFinished").filter(({ status }) => status === "error").length],
    tokens: [Usage.tokens(state.usage), tokensOf(chargesIn(events))],
    rounds: [state.round, rounds.length],
    "rounds in flight": [Number(state.cause === null), rounds.filter(({ ended }) => ended === undefined).length]
  }
  for (const [what, [recorded, counted]] of Object.entries(counts)) {
    if (recorded !== counted) yield `The record of ${name} has ${recorded} ${what}, and its journal ${counted}.`
  }
}

/** Every model call and every token is in the journal, and every count follows from it. */
export const honestBooks: Check = function* ({ subjects, witness }) {
  const byRun = Arr.groupBy(witness.modelCalls, ({ run }) => run)
  for (const subject of subjects.values()) {
    const calls = byRun[subject.state.id] ?? []
    const isCopied = witness.copied.has(subject.state.id) && subject.agent.worker._tag === "Acp"
    if (!isCopied) yield* callsAreBooked(subject, calls)
    yield* countsAddUp(subject)
  }
}
