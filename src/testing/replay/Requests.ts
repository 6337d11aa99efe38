import * as Either from "effect/Either"
import { FULL } from "../../agent/Compaction.js"
import { ASK_PARENT, REPORT_OUTCOME } from "../../agent/Handoff.js"
import { RUNTIME_TOOLS } from "../../agent/LoopTool.js"
import * as Definition from "../../model/Definition.js"
import type { Request } from "../../model/Model.js"
import * as Text from "../../run/Text.js"
import * as Answers from "./Answers.js"
import type { Play } from "./Players.js"
import type { Attempt } from "./Recording.js"

// How a request of the simulation differs from the stored one, in words. `undefined` is no difference.

/** A request, the name of the model that it is for, and today's definitions of models. */
export interface Asked {
  readonly name: string
  readonly definitions: Definition.Definitions
  readonly request: Request
}

/** The `provider/id` that a name stands for, if it is a built-in provider's. */
export const idOf = (name: string, definitions: Definition.Definitions): string | undefined =>
  Either.match(Definition.identify(name, definitions), {
    onLeft: () => undefined,
    onRight: ({ provider, id }) => `${provider}/${id}`
  })

/** The same for the model of a stored request, or else its name. */
export const storedId = ({ model, settings }: Attempt): string =>
  settings.defined?.id ?? idOf(model ?? "", {}) ?? model ?? ""

const inModel = (attempt: Attempt, { name, definitions }: Asked): string | undefined => {
  const [was, now] = [storedId(attempt), idOf(name, definitions)]
  if (was === now) return undefined
  if (attempt.model !== name) return `Its model was ${attempt.model}, and would be ${name}.`
  return now === undefined || (was === name && !name.includes("/"))
    ? undefined
    : `Its model ${name} was ${was}, and is now ${now}.`
}

const inTools = ({ player, run }: Play, { names, turn }: Attempt, request: Request): string | undefined => {
  const offered = request.tools.map(({ name }) => name)
  const { recording } = player
  const stored = names ?? (turn === 0 ? recording.used.filter((name) => !recording.found.has(name)) : [])
  // Whether a server has tools to discover cannot be told without asking it.
  const counts = (name: string): boolean => name !== "find_tools" || run.agent.discoverable.length === 0
  const lost = [...new Set(stored)].filter((name) => !offered.includes(name) && counts(name))
  const gained = offered.filter((name) => names?.includes(name) === false && counts(name))
  const own = (list: ReadonlyArray<string>): ReadonlyArray<string> =>
    list.includes("subagent") ? list.filter((name) => name === "subagent" || !RUNTIME_TOOLS.includes(name)) : list
  const changes = [
    ...(lost.length > 0 ? [`lose ${own(lost).join(", ")}`] : []),
    ...(gained.length > 0 ? [`gain ${own(gained).join(", ")}`] : [])
  ]
  return changes.length === 0 ? undefined : `Its tools have changed: it would ${changes.join(" and ")}.`
}

/** Another window matters only to a request that was shrunk to fit the old one, or is too large for the new. */
const inWindow = (
  { settings, isCompacted, usage, turn }: Attempt,
  { name, definitions }: Asked
): string | undefined => {
  const [was, now] = [settings.defined?.contextWindow, definitions[name]?.contextWindow]
  if (was === now) return undefined
  if (isCompacted) return "Its context was compacted here, to fit a context_window that has changed."
  // Nothing can be cut from a first request.
  const room = now === undefined || now > (was ?? Infinity) ? Infinity : now * (turn === 0 ? 1 : FULL)
  return usage.inputTokens > room ? `Its ${usage.inputTokens} tokens would fill a context_window of ${now}.` : undefined
}

const inOutputCap = (attempt: Attempt, { maxOutputTokens: now }: Request): string | undefined => {
  const { settings, usage, reply, names } = attempt
  const was = settings.maxOutputTokens
  if (was === now) return undefined
  if (now !== undefined && now < usage.outputTokens && now < (was ?? Infinity))
    return `Its reply had ${usage.outputTokens} tokens, and max_output_tokens is now ${now}.`
  // The first release stored neither the names nor the cap.
  const wasCut = names !== undefined && (reply?.cut || Answers.of(attempt)._tag === "CutOff")
  return wasCut ? "Its reply was cut off at a max_output_tokens that has changed." : undefined
}

/** A difference that comes of the agent's definition or its model's. */
export const inAgent = (play: Play, attempt: Attempt, asked: Asked): string | undefined =>
  inModel(attempt, asked) ??
  inTools(play, attempt, asked.request) ??
  inWindow(attempt, asked) ??
  inOutputCap(attempt, asked.request)

/** A difference in what the run has been told. */
export const inMessages = ({ player, run }: Play, attempt: Attempt): string | undefined => {
  if (player.surprise !== undefined) return player.surprise
  if (!attempt.endings.every((ending) => player.read.has(ending))) return "It read an ending that would not come."
  const steer = attempt.steers.find((each) => !player.hasSteer(each))
  if (steer !== undefined) return `It read a message that would not come: ${Text.line(steer.event.text, 60)}`
  const { isWrapUp, reply, calls } = attempt
  const closes = calls.length === 0 || calls.some(({ call }) => [REPORT_OUTCOME, ASK_PARENT].includes(call.name))
  const wasForced = isWrapUp && reply !== undefined && closes && !run.journal.transcript.told.has("wrap-up")
  return wasForced ? "It reported here because it was out of turns, and now it would not be." : undefined
}
