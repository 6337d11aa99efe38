import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as FiberRef from "effect/FiberRef"
import * as Predicate from "effect/Predicate"
import picomatch from "picomatch"
import * as Task from "../actor/Task.js"
import type { ToolSpec } from "../model/Model.js"
import type { Ceiling } from "../run/Event.js"
import type { Image } from "../run/Message.js"
import * as Arguments from "../tools/Arguments.js"
import * as Invocation from "../tools/Invocation.js"
import * as Memo from "../tools/Memo.js"
import { type Caller, type Opened, type Tool, ToolError } from "../tools/Tool.js"
import * as Advice from "./Advice.js"
import type * as Agent from "./Agent.js"
import { findTools } from "./Discovery.js"
import type { LoopContext } from "./LoopContext.js"
import * as LoopTool from "./LoopTool.js"
import { askParent, reportOutcome } from "./Reporting.js"

/** The tools of one run. */
export interface Toolbox {
  /** What the model is offered now. */
  specs(): ReadonlyArray<ToolSpec>
  /** The tool of this name, or what to tell a model that called it. */
  find(name: string): LoopTool.LoopTool<LoopContext> | string
  /** Only if its tools can change: takes them as they are now, and gives what their servers say about them. */
  readonly refresh?: Effect.Effect<ReadonlyArray<string>>
}

/** How an agent's own tools are called. A simulation stands here to watch the calls, and to make them fail. */
export class ToolRunner extends Context.Reference<ToolRunner>()("effect-subagents/ToolRunner", {
  defaultValue:
    () =>
    (tool: Tool, input: unknown, caller: Caller): Effect.Effect<string, ToolError> =>
      tool.call(input, caller)
}) {}

const matcher = (globs: ReadonlyArray<string>): ((name: string) => boolean) =>
  globs.length === 0 ? () => false : picomatch([...globs])

/** What one call hands over besides its text. */
export class ToolInvocation implements Invocation.Invocation {
  images: Array<Image> | undefined
  soFar: (() => string) | undefined

  constructor(
    readonly run: Invocation.RunAccess,
    readonly id: string
  ) {}

  attach(image: Image): void {
    ;(this.images ??= []).push(image)
  }

  follow(soFar: () => string): void {
    this.soFar = soFar
  }
}

const withinDeadline = (
  context: LoopContext,
  tool: Tool,
  input: unknown,
  { index, id = "" }: LoopTool.CallContext
): Task.Started<string, ToolError, LoopTool.Answer, ToolError> => {
  const { toolTimeoutMs } = context.agent.settings
  const invocation = new ToolInvocation(context.access, id)
  const work = Effect.withFiberRuntime<string, ToolError>(({ currentContext }) =>
    Context.get(currentContext, ToolRunner)(tool, input, context.caller)
  )
  const task = context.fork(
    `the tool ${tool.name}`,
    Effect.flatMap(FiberRef.set(Invocation.ref, invocation), () => work),
    index
  )
  const alarm = context.clock.alarm(() =>
    task.unsafeStop(new ToolError({ message: Advice.timedOut(tool.name, toolTimeoutMs, invocation.soFar?.() ?? "") }))
  )
  alarm.set(toolTimeoutMs)
  return {
    task,
    settle: (exit) => {
      alarm.clear()
      const { images } = invocation
      return Exit.isSuccess(exit) ? Effect.succeed({ text: exit.value, images }) : Effect.failCause(exit.cause)
    }
  }
}

const withoutPurpose = (input: unknown): unknown => {
  if (!Predicate.hasProperty(input, "purpose")) return input
  const { purpose: _, ...own } = input
  return own
}

// These are made once, and not at every start of a worker.
const loopToolOf = Memo.weak((tool: Tool): LoopTool.LoopTool<LoopContext> => {
  const spec = LoopTool.specOf(tool.name, tool.description, tool.parameters)
  const keepsPurpose = spec.parameters === tool.parameters
  const inputOf = (given: unknown): unknown =>
    Arguments.understand(keepsPurpose ? given : withoutPurpose(given), tool.parameters)
  const { needsApproval } = tool
  return {
    spec,
    order: tool.readOnly ? "free" : tool.writesFiles ? "write" : "ordered",
    repeatable: () => tool.readOnly,
    needsApproval: needsApproval && (({ input, id }, { caller }) => needsApproval(inputOf(input), caller, id)),
    answer: (given, context, callContext) =>
      Effect.flatMap(context.slots.acquire, () => {
        // A middleware may put a time-out or a race around the call.
        const run = context.middleware.tool.length === 0 ? Task.run : Task.runInterruptibly
        return run(() => withinDeadline(context, tool, inputOf(given), callContext))
      })
  }
})

const recordFound =
  ({ journal }: LoopContext) =>
  (names: ReadonlyArray<string>): void =>
    journal.record({ _tag: "ToolsFound", names })

const reportingOf = Memo.weak(
  (agent: Agent.Any): ReadonlyArray<LoopTool.LoopTool<LoopContext>> =>
    agent.role === "subagent" ? [reportOutcome(agent.result), askParent] : []
)

/** What a toolbox is made from. */
export interface Contents {
  readonly agent: Agent.Any<never>
  readonly tools: Opened
  readonly delegation: ReadonlyArray<LoopTool.LoopTool<LoopContext>>
  readonly ceiling: Ceiling
  /** The names that `find_tools` has turned up. It grows. */
  readonly found: ReadonlySet<string>
}

/** Sorts an agent's tools into those that are always offered, those to be found, and those that the ceiling hides. */
const sort = (options: Contents): Toolbox => {
  const { agent, tools, delegation, ceiling, found } = options
  const allowed = tools.filter((tool) => tool.readOnly || !ceiling.readOnly)
  const toDelegate = agent.delegation === "discoverable" ? delegation.map(({ spec }) => spec.name) : []
  const isDiscoverable = matcher(agent.discoverable)
  const needsApproval = matcher(agent.approve)
  const discoverable = new Set([
    ...allowed.map(({ name }) => name).filter((name) => isDiscoverable(name)),
    ...toDelegate
  ])
  const loopTools = new Map(
    [
      ...allowed.map(loopToolOf),
      ...(discoverable.size > 0 ? [LoopTool.via(findTools(allowed, toDelegate), recordFound)] : []),
      ...delegation,
      ...reportingOf(agent)
    ].map((loopTool) => [
      loopTool.spec.name,
      needsApproval(loopTool.spec.name) ? { ...loopTool, needsApproval: () => Effect.succeed(true) } : loopTool
    ])
  )
  const isOffered = (name: string): boolean => !discoverable.has(name) || found.has(name)

  let cached: { readonly found: number; readonly specs: ReadonlyArray<ToolSpec> } | undefined
  const specs = (): ReadonlyArray<ToolSpec> => {
    if (cached?.found !== found.size) {
      cached = {
        found: found.size,
        specs: Array.from(loopTools.values(), ({ spec }) => spec).filter(({ name }) => isOffered(name))
      }
    }
    return cached.specs
  }
  return {
    specs,
    find: (name) => {
      const loopTool = loopTools.get(name)
      if (loopTool !== undefined)
        return isOffered(name) ? loopTool : `${name} is not available until find_tools has found it.`
      if (tools.some((tool) => tool.name === name)) return `${name} did not run: this session is read-only.`
      return `There is no tool named ${name}. You have: ${
        specs()
          .map((spec) => spec.name)
          .join(", ") || "none"
      }.`
    }
  }
}

const plainOf = Memo.weak((agent: Agent.Any<never>) =>
  sort({ agent, tools: agent.tools, delegation: [], ceiling: { readOnly: false, unattended: false }, found: new Set() })
)

/** Changes only between turns, so that a reply's calls find the tools that its request offered. */
const changing = (contents: Contents, latest: Effect.Effect<Opened>): Toolbox => {
  let { tools } = contents
  let sorted = sort(contents)
  return {
    specs: () => sorted.specs(),
    find: (name) => sorted.find(name),
    refresh: Effect.map(latest, (now) => {
      if (now !== tools) sorted = sort({ ...contents, tools: now })
      tools = now
      return now.instructions ?? []
    })
  }
}

/** A run's toolbox. Runs that have just their agent's own tools, all of them and from the start, share one. */
export const make = (contents: Contents): Toolbox => {
  const { agent, tools, delegation, ceiling } = contents
  if (tools.latest !== undefined) return changing(contents, tools.latest)
  const isPlain = tools === agent.tools && delegation.length + agent.discoverable.length === 0 && !ceiling.readOnly
  return isPlain ? plainOf(agent) : sort(contents)
}
