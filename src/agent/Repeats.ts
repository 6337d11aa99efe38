import type { Origin } from "../run/Cause.js"
import type { Call } from "../run/Message.js"
import * as Text from "../run/Text.js"
import * as Advice from "./Advice.js"
import { KIND, type LoopContext } from "./LoopContext.js"

/** How one call of a turn came out. */
export interface Answered {
  readonly call: Call
  readonly text: string
  readonly failed: boolean
  readonly wrote: boolean
  /** It succeeded, and may have changed something. */
  readonly changed: boolean
  /** It gave the endings of children, which are news whatever its text. */
  readonly hasEndings: boolean
}

// Numbers, and the ids and temporary names that are made of them.
const NOISE = /\b(?=[\da-f-]*\d)[\da-f][\da-f-]{5,}\b|\b0x[\da-f]+|\b(?=\w*\d[a-z])\w{8,}|\btmp\.\w{6,}|\d+/gi
// Our own errors that quote the argument at fault. Another guess at it that fails the same way is the same error.
const QUOTE = /^(Cannot edit .*?: old_text )".*"|^(Bad arguments for .*?, actual ).*/

const fingerprint = ({ call, text }: Answered): string =>
  `${call.name}: ${text.replace(QUOTE, "$1$2").replace(NOISE, "#").replace(/\s+/g, " ")}`

/** What a call was about: its success there shows that an earlier error there is over. */
const subjectOf = ({ name, input }: Call): string =>
  `${name} ${JSON.stringify(input["path"] ?? { ...input, purpose: undefined })}`

/**
 * Counts a turn's tool errors on the run's breaker. An error counts once a turn. Its numbers are noise, unless something
 * may have changed in between: five failing tests that become four are progress. Gives the cause if the breaker trips.
 */
const judgeErrors = (context: LoopContext, calls: ReadonlyArray<Answered>): Origin | undefined => {
  const { breaker, retryState } = context
  const { maxRepeats } = context.agent.settings
  const counted: Array<string> = []

  for (const answered of calls) {
    const { call, text } = answered
    if (answered.changed) retryState.changes++
    if (!answered.failed) {
      if (retryState.toolErrors.size === 0) continue
      for (const [kind, { subject }] of retryState.toolErrors) {
        if (!counted.includes(kind) && subject === subjectOf(call)) breaker.reset(kind)
      }
      continue
    }
    const kind = fingerprint(answered)
    if (counted.includes(kind)) continue
    counted.push(kind)
    const last = retryState.toolErrors.get(kind)
    if (last !== undefined && last.changes < retryState.changes && last.text !== text) breaker.reset(kind)
    retryState.toolErrors.set(kind, { text, subject: subjectOf(call), changes: retryState.changes })

    const count = breaker.count(kind)
    if (count >= maxRepeats)
      return { _tag: "RepeatedFailure", error: `${call.name}: ${Text.abridge(text, 2000)}`, count }
    if (count === maxRepeats - 1) retryState.advice.push(Advice.repeating(call.name, count))
  }
  return undefined
}

/** A repeat is cheap and may be meant, so it is allowed this many times as often as an error. */
const PATIENCE = 3

/** Warns a run that makes the same calls for the same answers, and stops it if they are only the file tools'. */
const judgeCircling = (context: LoopContext, calls: ReadonlyArray<Answered>): Origin | undefined => {
  const { circling, advice } = context.retryState
  const { maxRepeats } = context.agent.settings
  if (calls.some(({ failed, hasEndings }) => failed || hasEndings)) circling.reset()
  else circling.add(calls)
  // A command that only repeats itself is no sign that the model has learned to write in parts.
  if (calls.some(({ wrote, changed }) => wrote || (changed && circling.turns === 0))) context.breaker.reset(KIND.cutOff)
  if (circling.turns === 0) return undefined
  const name = calls[0]?.call.name ?? ""
  const count = circling.fileTurns + 1
  if (count >= PATIENCE * maxRepeats) {
    return { _tag: "RepeatedFailure", error: `${name} gave the same answer to the same call, turn after turn`, count }
  }
  const isFirst = circling.turns === Math.max(maxRepeats - 1, 1)
  if (isFirst || count === PATIENCE * maxRepeats - 1) advice.push(Advice.goingInCircles(name, count > 1))
  return undefined
}

/** Looks at a turn's calls for waste, and gives the cause if the run must stop. */
export const judge = (context: LoopContext, calls: ReadonlyArray<Answered>): Origin | undefined => {
  if (calls.length === 0) return undefined
  context.breaker.reset(KIND.noCall)
  return judgeErrors(context, calls) ?? judgeCircling(context, calls)
}
