import type * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Advice from "../agent/Advice.js"
import type * as Agent from "../agent/Agent.js"
import * as Template from "../agent/Template.js"
import type { Briefed } from "../run/Event.js"
import * as Attachment from "../tools/Attachment.js"
import * as Digest from "../tools/Digest.js"
import * as Knowledge from "./Knowledge.js"
import { refusal } from "./Policy.js"
import type { Refused } from "./Refused.js"

/** One run's task, as it was asked for. */
export interface Assignment {
  readonly task: string
  /** With an item, `{{item}}` in the task and in the agent's paths stands for it. */
  readonly item?: unknown
  /** Launching again under the same key gives the same run. */
  readonly key?: string | undefined
  /** Its position in a fan-out whose key the caller gave. */
  readonly index?: number
  /** What its job is to compare later. */
  readonly inputs?: Briefed["inputs"]
}

/** The key that a caller gave, kept apart from those that the runtime gives to calls. */
export const givenKey = (key: string): string => `given:${key}`

/** The key of one run of a fan-out. */
export const keyAt = (key: string, index: number): string => `${key}[${index}]`

/** All that a run is given at launch. */
export interface Briefing extends Omit<Briefed, "_tag" | "at" | "workspace" | "system" | "prompt"> {
  /** The system prompt, in two parts: what the runs of a launch have in common, and what may be this one's own. */
  readonly system: readonly [shared: string, own: string]
  readonly task: string
  /** What follows the task in its first message. */
  readonly attached: string
}

const ATTACHMENT_TIMEOUT = "300 seconds"

/** The one form in which a file is put into a prompt. */
export const enclose = (file: Attachment.Attachment): string => {
  const [name, text] = file._tag === "Text" ? [file.name, file.text] : [file.image.name, "(an image, attached)"]
  return `<file name=${JSON.stringify(name)}>\n${text.replace(/<(\/?file\b)/g, "&lt;$1")}\n</file>`
}

/** Who reads a run's instructions. A function has none. */
export type Reader = "model" | "coding-agent" | "command" | "function"

/** Whether a model reads them, ours or a coding agent's. */
export const isPrompted = (reader: Reader): boolean => reader === "model" || reader === "coding-agent"

const NO_SYSTEM = ["", ""] as const

const preambleOf = ({ role }: Agent.Any, reader: Reader): string => {
  if (reader === "model") return role === "coordinator" ? Advice.COORDINATOR : Advice.SUBAGENT
  return reader === "coding-agent" ? Advice.CODING_AGENT : ""
}

/** What siblings share comes first, and their tasks last, so that they share a cached prefix too. */
const systemOf = (
  agent: Agent.Any,
  reader: Reader,
  instructions: string,
  knowledge: Knowledge.Knowledge | undefined,
  context: ReadonlyArray<Attachment.Attachment>,
  attached: ReadonlyArray<Attachment.Attachment>
): string => {
  const project = knowledge?.instructions
  const isGiven = [...context, ...attached].some((file) => file._tag === "Text" && file.text === project?.text)
  const parts = [
    preambleOf(agent, reader),
    instructions.trim(),
    project === undefined || isGiven ? "" : `The project's instructions:\n${enclose(project)}`,
    knowledge?.skillList,
    ...context.map(enclose)
  ]
  return parts.filter(Boolean).join("\n\n")
}

/** The task of one run, with its item filled in. */
export const taskOf = (agent: Agent.Any, { task, item }: Assignment, reader: Reader): Either.Either<string, string> => {
  if (task.trim() === "") return Either.left("the task is empty")
  if (item === undefined) return Either.right(task)
  if (Template.mentionsItem(task)) return Template.fill(task, item)
  // Every run would otherwise get the very same task. A command finds its item in the environment, if it fits.
  const needsItem = isPrompted(reader) || Template.asVariable(item) === undefined
  return Either.right(needsItem && agent.input === undefined ? `${task}\n\nItem: ${Template.show(item)}` : task)
}

/** The input of an agent, read from a task. */
export const inputOf = ({ input }: Agent.Any, task: string): Either.Either<unknown, string> => {
  if (input === undefined) return Either.right(task)
  const json = Either.getOrElse(
    Either.try((): unknown => JSON.parse(task)),
    () => task
  )
  return Either.mapLeft(input.decode(json), (problem) => `the task must be JSON that fits its input: ${problem}`)
}

/** The globs that a run may write. */
export const writesOf = (
  { writes }: Agent.Any,
  item: unknown
): Either.Either<ReadonlyArray<string> | undefined, string> =>
  writes === undefined
    ? Either.right(undefined)
    : Either.all(writes.map((glob) => Template.fill(glob, item, Template.quoteGlob)))

/** With no item, `{{item}}` may be part of a file's name. */
const fillIfAny = (text: string, item: unknown): Either.Either<string, string> =>
  item === undefined ? Either.right(text) : Template.fill(text, item)

/** The instructions of one run. */
export const instructionsOf = ({ instructions }: Agent.Any, item: unknown): Either.Either<string, string> =>
  Template.fillLoosely(instructions, item)

/** A file that a run is given. */
export interface Named {
  readonly written: string
  readonly path: string
  /** Whether the item has a say in the path. */
  readonly isItems: boolean
  /** The agent's key that names it. */
  readonly key: string | undefined
}

type Listed = Either.Either<ReadonlyArray<Named>, { readonly problem: string; readonly key: string | undefined }>

const named = (list: ReadonlyArray<string>, item: unknown, name?: string): Listed =>
  Either.all(
    list.map((written, index) => {
      const key = name && `${name}.${index}`
      return Either.mapBoth((name === undefined ? fillIfAny : Template.fill)(written, item), {
        onLeft: (problem) => ({ problem, key }),
        onRight: (path) => ({ written, path, isItems: path !== written, key })
      })
    })
  )

/** The files that a run requires. */
export const requiredOf = ({ requires }: Agent.Any, item: unknown): Listed => named(requires, item, "requires")

/** The files that go into a run's prompt. */
export const contextOf = (agent: Agent.Any, item: unknown): Listed =>
  agent.context === undefined
    ? Either.map(requiredOf(agent, item), (files) => files.filter(({ path }) => /\.(md|txt)$/i.test(path)))
    : named(agent.context, item, "context")

/** The files that go with a run's task. */
export const attachedOf = (attachments: ReadonlyArray<string>, item: unknown): Listed => named(attachments, item)

/** What runs with the same sources have one copy of, since it may hold whole files. */
interface Shared extends Pick<Briefing, "attached" | "images"> {
  readonly sources: ReadonlyArray<string | Attachment.Attachment>
  readonly system: string
}

const isSame = <A>(some: ReadonlyArray<A>, others: ReadonlyArray<A>): boolean =>
  some.length === others.length && some.every((each, index) => each === others[index])

/** Checks and reads all that the runs of one launch need. A file that they share is read once. */
export const prepare: (
  agent: Agent.Any,
  assignments: ReadonlyArray<Assignment>,
  from: {
    readonly root: string
    /** The clock that times the reading of files. */
    readonly clock: Clock.Clock
    readonly attachments: ReadonlyArray<string | Attachment.Bytes>
    readonly reader: Reader
    /** Whether a model chose the attachments, which must then lie in the workspace. */
    readonly confined: boolean
    /** What the launcher itself may not change. */
    readonly guarded: Briefed["guarded"]
    /** Absent if no prompt is wanted. */
    readonly project?: Knowledge.Source | undefined
  }
) => Effect.Effect<ReadonlyArray<Briefing>, Refused> = Effect.fnUntraced(function* (agent, assignments, from) {
  const { root, reader } = from
  const valid = <A>(value: Either.Either<A, string>, key?: string): Either.Either<A, Refused> =>
    Either.mapLeft(value, (problem) => refusal(agent, "bad-input", problem, key))
  const listed = (files: Listed): Either.Either<ReadonlyArray<Named>, Refused> =>
    Either.mapLeft(files, ({ problem, key }) => refusal(agent, "bad-input", problem, key))
  const files = new Map<string, Attachment.Attachment>()
  const read = ({ path, isItems, key }: Named): Effect.Effect<Attachment.Attachment, Refused> => {
    // A catalog or a person may name any file. An item may not lead out of the workspace.
    const confined = isItems || (key === undefined && from.confined)
    const known = files.get(`${confined} ${path}`)
    if (known !== undefined) return Effect.succeed(known)
    return Attachment.prepare(path, { root, confined }).pipe(
      Effect.timeoutFail({
        duration: ATTACHMENT_TIMEOUT,
        onTimeout: () => ({ message: `${path} was not read in ${ATTACHMENT_TIMEOUT}` })
      }),
      Effect.withClock(from.clock),
      Effect.mapError(({ message }) => refusal(agent, "missing-file", message, key)),
      Effect.tap((file) => files.set(`${confined} ${path}`, file))
    )
  }
  const attachments = yield* Effect.forEach(
    from.attachments,
    (each): Effect.Effect<string | Attachment.Attachment, Refused> =>
      typeof each === "string"
        ? Effect.succeed(each)
        : Effect.mapError(Attachment.fromBytes(each), ({ message }) => refusal(agent, "bad-input", message))
  )
  const knowledge = isPrompted(reader) && from.project ? yield* Knowledge.read(agent, from.project) : undefined
  const digests = new Map<string, string | undefined>()
  const briefings: Array<Briefing> = []
  let shared: Shared | undefined

  for (const assignment of assignments) {
    const { item } = assignment
    const attached: Array<Attachment.Attachment> = []
    for (const each of attachments) {
      if (typeof each !== "string") attached.push(each)
      else for (const file of yield* listed(attachedOf([each], item))) attached.push(yield* read(file))
    }
    const task = yield* valid(taskOf(agent, assignment, reader))
    yield* valid(inputOf(agent, task))
    const instructions = yield* valid(instructionsOf(agent, item), "instructions")
    const writes = yield* valid(writesOf(agent, item), "writes")
    const guarded = { ...from.guarded }
    const required = yield* listed(requiredOf(agent, item))
    for (const { path, key } of required) {
      const digest = digests.get(path) ?? (yield* Digest.of(root, path))
      if (digest === undefined) return yield* refusal(agent, "missing-file", `${path} is missing`, key)
      digests.set(path, digest)
      guarded[path] ??= digest
    }
    const context: Array<Attachment.Attachment> = []
    for (const file of yield* listed(contextOf(agent, item))) context.push(yield* read(file))
    const own = [
      required.length > 0
        ? `\n\nProvided, to use and not to change: ${required.map(({ path }) => path).join(", ")}`
        : "",
      writes === undefined ? "" : `\n\nYou may write only: ${writes.join(", ") || "nothing"}`
    ]
    const sources = [instructions, ...context, ...attached]
    if (shared === undefined || !isSame(sources, shared.sources)) {
      shared = {
        sources,
        system: systemOf(agent, reader, instructions, knowledge, context, attached),
        attached: attached.map((file) => `\n\n${enclose(file)}`).join(""),
        images: [...context, ...attached].flatMap((file) => (file._tag === "Image" ? file.image : []))
      }
    }
    briefings.push({
      task,
      system: reader === "function" ? NO_SYSTEM : [shared.system, isPrompted(reader) ? own.join("") : ""],
      attached: shared.attached,
      images: shared.images,
      guarded: required.length === 0 ? from.guarded : guarded,
      skills: knowledge?.skills.length ? knowledge.skills : undefined
    })
  }
  return briefings
})
