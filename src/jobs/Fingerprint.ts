import { createHash } from "node:crypto"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Predicate from "effect/Predicate"
import * as Record from "effect/Record"
import * as Briefing from "../admission/Briefing.js"
import { INSTRUCTION_FILES } from "../admission/Knowledge.js"
import * as Policy from "../admission/Policy.js"
import type { Refused } from "../admission/Refused.js"
import * as Agent from "../agent/Agent.js"
import * as Alias from "../model/Alias.js"
import type { Inputs } from "../run/Event.js"
import type { Parent } from "../runtime/Runtime.js"
import * as Checks from "../runtime/start/Checks.js"
import * as Lineup from "../runtime/start/Lineup.js"
import * as OwnChanges from "../runtime/worker/OwnChanges.js"
import type { Request } from "./Request.js"

// All that decides what a run of a job is asked to do, as digests.

/** Caps and deadlines, and what no run is told. Any other key counts, so a new one does without being listed. */
const NO_INPUT = /^max_|timeout$|^(retry_delay|description|idempotent)$/

const sorted = (_: string, value: unknown): unknown =>
  Predicate.isRecord(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value

/** A digest of a JSON value, in which the order of keys does not count. */
export const digest = (value: unknown): string =>
  createHash("sha256")
    .update(JSON.stringify(value ?? null, sorted))
    .digest("hex")
    .slice(0, 24)

const isUnset = (value: unknown): boolean => value === undefined || value === false || value === "off"

/** The agent's keys, with each model as what its name stands for today. */
const definitionOf = (
  parent: Parent,
  { models }: Request,
  agent: Agent.Any,
  model: Agent.Any["model"]
): Record<string, unknown> => {
  const resolve = (written: string): unknown => {
    const name = Alias.expand(written, Lineup.aliasesOf(parent))
    const own = Object.hasOwn(models, name) ? models[name] : undefined
    const id = Alias.qualify(own?.id ?? name)
    return own?.baseUrl === undefined ? id : [id, own.baseUrl]
  }
  const resolved = {
    ...agent.written,
    model: model && Arr.ensure(model).map(resolve),
    fallback: agent.fallback?.map(resolve),
    tools: agent.written?.["mcp_servers"] ? agent.written["tools"] : agent.tools.map(({ name }) => name).sort()
  }
  return Record.filter(resolved, (value, key) => !NO_INPUT.test(key) && !isUnset(value))
}

/** Gives the inputs of each item as they are now. A file that several share is read once. */
export const ofItems: (
  parent: Parent,
  request: Request,
  items: ReadonlyArray<unknown>
) => Effect.Effect<ReadonlyArray<Inputs>, Refused> = Effect.fnUntraced(function* (parent, request, items) {
  const { runtime } = parent
  const { agent, task, attachments } = request
  const { usesModel, reader } = runtime.kindOf(agent)
  const model = usesModel
    ? yield* Policy.modelFor(agent, request.model, undefined, Lineup.aliasesOf(parent))
    : undefined
  const [, ...delegates] = Checks.reachable(runtime.config.agents, agent)
  const common = Record.map<string, unknown, string>(
    {
      ...definitionOf(parent, request, agent, model),
      agent: agent.name,
      ...(request.readOnly && { "--read-only": true }),
      ...Object.fromEntries(
        delegates.map((each) => [`the delegate ${each.name}`, definitionOf(parent, request, each, each.model)])
      )
    },
    digest
  )
  // A command can read all of an item. A model sees only what is filled in, so it is not run again for another column.
  const seesItem = !usesModel || Agent.commandsOf(agent).length > 0
  const knowledge = agent.projectInstructions ? INSTRUCTION_FILES : []
  const scripts = [agent, ...delegates].flatMap((each) => (each.worker._tag === "Script" ? each.worker.path : []))
  const known = new Map<string, string>()
  const all: Array<Inputs> = []
  for (const item of items) {
    // What cannot be filled in is refused when the item is launched.
    const lists = [
      Briefing.requiredOf(agent, item),
      Briefing.contextOf(agent, item),
      Briefing.attachedOf(attachments, item)
    ]
    const [required = [], context = [], attached = []] = lists.map(Either.getOrElse(() => []))
    const named = [...required, ...context, ...attached]
    const paths = Arr.dedupe([...named.map(({ path }) => path), ...knowledge, ...scripts])
    const fresh = yield* OwnChanges.digests(
      runtime.config.workspace,
      paths.filter((path) => !known.has(path))
    )
    for (const [path, found] of Object.entries(fresh)) known.set(path, found)
    const own = {
      task: digest(Either.getOrNull(Briefing.taskOf(agent, { task, item }, reader))),
      instructions: digest(Either.getOrNull(Briefing.instructionsOf(agent, item))?.trim()),
      ...(agent.writes && { writes: digest(Either.getOrNull(Briefing.writesOf(agent, item))) }),
      ...(attached.length > 0 && { "--attach": digest(attached.map(({ path }) => path)) }),
      ...(seesItem && { item: digest(item) })
    }
    all.push({
      parts: { ...common, ...own },
      files: Object.fromEntries(paths.map((path) => [path, known.get(path) ?? ""])),
      own: Arr.dedupe(named.flatMap(({ path, isItems }) => (isItems ? path : [])))
    })
  }
  return all
})
