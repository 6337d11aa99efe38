import * as Effect from "effect/Effect"
import * as Struct from "effect/Struct"
import picomatch from "picomatch"
import type * as Agent from "../../agent/Agent.js"
import { RUNTIME_TOOLS } from "../../agent/LoopTool.js"
import type { WorkerContext, WorkerKind } from "../../runtime/Runtime.js"
import * as Memo from "../../tools/Memo.js"
import { isBuiltIn, type Tool, type Toolset } from "../../tools/Tool.js"
import * as Kinds from "../../workers/Kinds.js"
import * as JournalPlay from "./JournalPlay.js"
import * as ModelPlay from "./ModelPlay.js"
import * as Outside from "./Outside.js"
import type { Player } from "./Player.js"
import { causeOf, diverge, type Play, type Players, stop } from "./Players.js"
import type { Recording } from "./Recording.js"
import * as StoredTools from "./StoredTools.js"

// An agent's stand-in has its caps, deadlines and rules, and nothing with which it could read a file or run any code.

const ANY_OBJECT = { type: "object", properties: {} }

/** A toolset is not opened, so it is taken to have those of the stored tools that could be its own. */
const mayOffer = ({ offers }: Toolset<unknown>, name: string): boolean => offers?.(name) ?? !isBuiltIn(name)

/** The names of the tools that a stored run was offered, found or used. */
const namesIn = Memo.weak(({ attempts, found, used }: Recording): ReadonlySet<string> => {
  const offered = [...new Set(attempts.map(({ names }) => names))].flatMap((names) => names ?? [])
  return new Set([...offered, ...found, ...used])
})

/** A server of which the stored run had no tool would bring some. */
const newServer = ({ toolsets, discoverable }: Agent.Any, recording: Recording): string | undefined => {
  if (discoverable.length > 0 || recording.attempts[0]?.names === undefined) return undefined
  const { readOnly } = recording.launched.ceiling
  const added = toolsets.find(({ offers }) => offers && !readOnly && ![...namesIn(recording)].some(offers))
  return added && `Its tools have changed: it would gain those of the MCP server "${added.name}".`
}

/** A set-up that ended the run may have been mended since. */
const newSetup = (agent: Agent.Any, { storedRound }: Player): string | undefined => {
  const { events = [] } = storedRound ?? {}
  const hadFailed = events.some((event) => event._tag === "Checked" && event.step === "setup" && !event.passed)
  const started = events.find((event) => event._tag === "Checking")
  return hadFailed && StoredTools.hasChanged(agent, started) ? "Its `setup` had failed, and has changed." : undefined
}

/** The stand-in of an agent. */
export const of = (players: Players, agent: Agent.Any<never>): Agent.Any<never> => {
  const own = agent.tools.map((tool) => StoredTools.standIn(players, tool))
  const stored = players.recordings.filter(({ launched }) => launched.agent === agent.name)
  const served = [...new Set(agent.toolsets.length > 0 ? stored.flatMap((each) => [...namesIn(each)]) : [])]
    .filter((name) => !RUNTIME_TOOLS.includes(name) && !own.some((tool) => tool.name === name))
    .filter((name) => agent.toolsets.some((toolset) => mayOffer(toolset, name)))
  const servedTools = (names: ReadonlyArray<string>, readOnly: boolean): ReadonlyArray<Tool> =>
    names.map((name) =>
      StoredTools.standIn(players, { name, description: "", parameters: ANY_OBJECT, readOnly, writesFiles: false })
    )
  const tools = [...own, ...servedTools(served, false)]
  const isKnown = (entry: string): boolean =>
    [...tools.map(({ name }) => name), ...RUNTIME_TOOLS].some((name) => entry !== "" && picomatch.isMatch(name, entry))

  /** A server's tools may change from turn to turn. */
  const toolsOf = ({ player }: Play): (() => ReadonlyArray<Tool>) => {
    const { recording } = player
    const forNames = Memo.weak((names: ReadonlyArray<string>) => {
      const offered = served.filter((name) => names.includes(name) || recording.found.has(name))
      return [...own, ...servedTools(offered, recording.launched.ceiling.readOnly)]
    })
    return () => forNames((player.next ?? recording.attempts[player.done - 1])?.names ?? served)
  }

  /** The rounds whose worker has started. It may be restarted. */
  const started = new WeakSet<WorkerContext>()
  const real = Struct.omit(Kinds.kindOf(agent), "refuses")
  const kind: WorkerKind = {
    ...real,
    check: StoredTools.checks(players),
    work: (run, attempt) =>
      Effect.flatMap(run.journal.stored, () => {
        const isFirst = !started.has(run)
        started.add(run)
        const play = players.enter(run)
        if (play === undefined) return stop(run, causeOf("No stored run has its agent and its task."))
        const { player } = play
        const { recording, difference, storedRound } = player
        const inAgent = players.briefs.get(recording) ?? newServer(agent, recording)
        if (difference !== undefined) return diverge(play, difference.reason)
        if (inAgent !== undefined) return diverge(play, inAgent, { turn: 1, isInAgent: true })
        const inSetup = newSetup(agent, player)
        if (inSetup !== undefined) return diverge(play, inSetup)
        const working = storedRound?.events.find(({ _tag }) => _tag === "Working")
        const hasBegun = recording.attempts[player.begun - 1]?.round === player.round
        if (working !== undefined && !hasBegun) player.align(working, players.now)
        if (isFirst) run.asParent.children.owner.unsafeFork("the replay of steers and stops", Outside.act(play))
        return real.usesModel ? ModelPlay.work(play, attempt, toolsOf(play)) : JournalPlay.work(play)
      })
  }
  return Kinds.withKind(kind, {
    ...agent,
    tools,
    toolsets: [],
    approve: agent.toolsets.length > 0 ? agent.approve.filter(isKnown) : agent.approve,
    middleware: real.usesModel ? StoredTools.middleware(players) : undefined,
    instructions: "",
    requires: [],
    context: [],
    skills: [],
    projectInstructions: false,
    writes: undefined,
    isolation: undefined,
    sandbox: undefined,
    env: undefined
  })
}
