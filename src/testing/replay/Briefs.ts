import * as Path from "node:path"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Briefing from "../../admission/Briefing.js"
import type { Refused } from "../../admission/Refused.js"
import * as Agent from "../../agent/Agent.js"
import * as Template from "../../agent/Template.js"
import * as Secrets from "../../run/Secrets.js"
import * as Text from "../../run/Text.js"
import * as Digest from "../../tools/Digest.js"
import { kindOf } from "../../workers/Kinds.js"
import type { Recording } from "./Recording.js"

// Whether a launch would brief a stored run as it was briefed. This is the only part of a replay that reads files.

type Reader = Briefing.Reader

const FILE = /<file name=(".*")>\n([^]*?)\n<\/file>/g

const WORKERS: Record<Reader, string> = {
  model: "a model",
  "coding-agent": "a coding agent",
  command: "a command",
  function: "a function"
}

/** A stored text has a mask where today's has a key. */
const isSame = (stored: string, now: string): boolean => {
  const [first = "", ...rest] = stored.split(Secrets.MASK)
  const last = rest.pop()
  if (last === undefined) return stored === now
  let from = now.startsWith(first) ? first.length : -1
  for (const part of rest) if (from >= 0) from = now.includes(part, from) ? now.indexOf(part, from) + part.length : -1
  return from >= 0 && now.slice(from).endsWith(last)
}

/** A system prompt's files, and the rest of it without the runtime's first paragraph and the places of skills. */
const partsOf = (system: string, reader: Reader): { files: Map<string, string>; instructions: string } => {
  const own = Briefing.isPrompted(reader) ? system.replace(/^.*/, "") : system
  return {
    files: new Map(Array.from(own.matchAll(FILE), ([, name = "", text = ""]) => [name, text])),
    instructions: own
      .replace(FILE, "")
      .replace(/^(- \S+) \(.*?SKILL\.md\):/gim, "$1:")
      .replace(/\n{2,}/g, "\n\n")
      .trim()
  }
}

const inPrompt = ({ briefed }: Recording, now: Briefing.Briefing, reader: Reader): string | undefined => {
  const [was, is] = [partsOf(briefed.system, reader), partsOf(now.system.join(""), reader)]
  const files = [...new Set([...was.files.keys(), ...is.files.keys()])].filter((name) => {
    const [before, after] = [was.files.get(name), is.files.get(name)]
    return before === undefined || after === undefined || !isSame(before, after)
  })
  const images = now.images.filter(({ base64 }, index) => briefed.images[index]?.base64 !== base64)
  const changed = new Set([...files, ...images.map(({ name }) => JSON.stringify(name))])
  if (changed.size > 0) return `Its context has changed: ${[...changed].join(", ")}.`
  return isSame(was.instructions, is.instructions) ? undefined : "Its instructions have changed."
}

const readerOf = ({ launched: { model }, attempts: [first] }: Recording, today: Reader): Reader => {
  if (model !== null) return model === "acp" ? "coding-agent" : "model"
  if (first?.start._tag === "ToolStarted") return first.start.name === "command" ? "command" : "function"
  return today === "function" ? today : "command"
}

/** The first release stored only the start of a command's text. */
const inProgram = ({ briefed, attempts: [first] }: Recording, agent: Agent.Any<never>): string | undefined => {
  const program = Agent.programOf(agent.worker)
  if (program === undefined) return briefed.program && "Its worker was a program, and is now a function."
  const isAsStored =
    briefed.program === undefined
      ? first?.start._tag !== "ToolStarted" || isSame(first.start.purpose ?? "", `Running ${Text.line(program, 120)}`)
      : briefed.program === Digest.ofText(program)
  return isAsStored ? undefined : `Its \`${kindOf(agent).commandKey}\` has changed.`
}

const usesItem = ({ instructions, requires, context = [], writes = [] }: Agent.Any): boolean =>
  [instructions, ...requires, ...context, ...writes].some(Template.mentionsItem)

/** For each run that today's agents would brief in another way, how. */
export const differences: (
  recordings: ReadonlyArray<Recording>,
  agentOf: (recording: Recording) => Agent.Any<never> | undefined,
  workspace: string | undefined
) => Effect.Effect<ReadonlyMap<Recording, string>> = Effect.fnUntraced(function* (recordings, agentOf, workspace) {
  const root = Path.resolve(workspace ?? "")
  const clock = yield* Effect.clock
  const project = { workspace: root, isElsewhere: false, warn: () => Effect.void }
  const prepared = new Map<string, Either.Either<ReadonlyArray<Briefing.Briefing>, Refused>>()

  const differenceOf = Effect.fnUntraced(function* (recording: Recording) {
    const { launched, briefed } = recording
    const agent = agentOf(recording)
    if (agent === undefined) return `There is no agent "${launched.agent}" any more.`
    const { reader } = kindOf(agent)
    const stored = readerOf(recording, reader)
    if (stored !== reader) return `Its worker was ${WORKERS[stored]}, and is now ${WORKERS[reader]}.`
    const couldFork = briefed.history === undefined && (recording.parent?.isModel ?? briefed.fork !== undefined)
    if (couldFork && (agent.fork ?? false) !== (briefed.fork !== undefined))
      return `Its context has changed: it would ${agent.fork ? "now" : "no longer"} start from its parent's conversation.`
    const item = usesItem(agent) ? launched.item : undefined
    const key = JSON.stringify([launched.session, agent.name, item])
    const from = { root, clock, attachments: [], reader, confined: false, guarded: {}, project }
    const briefings =
      prepared.get(key) ??
      (yield* Effect.either(Briefing.prepare({ ...agent, input: undefined }, [{ task: "Any", item }], from)))
    prepared.set(key, briefings)
    if (Either.isLeft(briefings)) return briefings.left.message
    const [now] = briefings.right
    // The first release gave a command no instructions.
    const isComparable = now !== undefined && (briefed.system !== "" || Briefing.isPrompted(reader))
    return inProgram(recording, agent) ?? (isComparable ? inPrompt(recording, now, reader) : undefined)
  })

  const found = new Map<Recording, string>()
  for (const recording of recordings) {
    const difference = yield* differenceOf(recording)
    if (difference !== undefined) found.set(recording, difference)
  }
  return found
})
