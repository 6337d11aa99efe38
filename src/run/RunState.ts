import * as Schema from "effect/Schema"
import * as Cause from "./Cause.js"
import { Ceiling, type Event, type EventOf, type Launched, Placement } from "./Event.js"
import { RunRecord } from "./RunRecord.js"
import * as Usage from "./Usage.js"

/** What a run has used of its caps, since its launch or its last fresh allowance. */
export const Spent = Schema.Struct({
  turns: Schema.Number,
  tokens: Schema.Number,
  costUsd: Schema.Number,
  workMs: Schema.Number
})
export type Spent = typeof Spent.Type

/** The fold of a run's events: its record, and what admission and recovery must know without reading the journal. */
export const RunState = Schema.Struct({
  ...RunRecord.omit("treeUsage", "silentMs").fields,
  key: Schema.NullOr(Schema.String),
  depth: Schema.Number,
  delegated: Schema.Boolean,
  ceiling: Ceiling,
  spent: Spent,
  /** `null` unless this round belongs to a cluster. */
  placement: Schema.NullOr(Placement),
  /** How many times in a row the host died while this run was working, with no progress between. */
  hostLosses: Schema.Number,
  /** `durationMs` and `spent.workMs` are counted up to this time. */
  countedAt: Schema.Number,
  /** The last sign of life from the model or the tool that the run waits on. */
  heardAt: Schema.NullOr(Schema.Number)
})
export type RunState = typeof RunState.Type

const NOTHING_SPENT: Spent = { turns: 0, tokens: 0, costUsd: 0, workMs: 0 }
const NONE: ReadonlyArray<never> = []

type Draft = { -readonly [Key in keyof RunState]: RunState[Key] }

/** The state of a run that has just been launched. */
export const launched = (event: Launched): RunState => ({
  id: event.id,
  session: event.session,
  parent: event.parent,
  handle: event.handle,
  agent: event.agent,
  model: event.model,
  task: event.task,
  item: event.item ?? null,
  status: "queued",
  cause: null,
  outcome: null,
  result: null,
  files: NONE,
  activity: null,
  turns: 0,
  modelCalls: 0,
  retries: 0,
  toolCalls: 0,
  toolErrors: 0,
  usage: Usage.none,
  launchedAt: event.at,
  durationMs: 0,
  suspendedMs: 0,
  round: 1,
  maxTurns: event.maxTurns,
  phase: "slot",
  retryAt: null,
  approvals: NONE,
  worktree: null,
  key: event.key,
  depth: event.depth,
  delegated: event.delegated,
  ceiling: event.ceiling,
  spent: NOTHING_SPENT,
  placement: event.placement ?? null,
  hostLosses: 0,
  countedAt: event.at,
  heardAt: null
})

/** A copy to change. It is made at every event, and spelled out because V8 is far slower over a spread of this size. */
export const draft = (state: RunState): Draft => ({
  id: state.id,
  session: state.session,
  parent: state.parent,
  handle: state.handle,
  agent: state.agent,
  model: state.model,
  task: state.task,
  item: state.item,
  status: state.status,
  cause: state.cause,
  outcome: state.outcome,
  result: state.result,
  files: state.files,
  activity: state.activity,
  turns: state.turns,
  modelCalls: state.modelCalls,
  retries: state.retries,
  toolCalls: state.toolCalls,
  toolErrors: state.toolErrors,
  usage: state.usage,
  launchedAt: state.launchedAt,
  durationMs: state.durationMs,
  suspendedMs: state.suspendedMs,
  round: state.round,
  maxTurns: state.maxTurns,
  phase: state.phase,
  retryAt: state.retryAt,
  approvals: state.approvals,
  worktree: state.worktree,
  key: state.key,
  depth: state.depth,
  delegated: state.delegated,
  ceiling: state.ceiling,
  spent: state.spent,
  placement: state.placement,
  hostLosses: state.hostLosses,
  countedAt: state.countedAt,
  heardAt: state.heardAt
})

const uncountedMs = (state: RunState, now: number): number =>
  state.status === "running" || state.status === "waiting" ? Math.max(0, now - state.countedAt) : 0

/** The time that counts against the run's `timeout`. */
export const workMs = (state: RunState, now: number): number =>
  state.spent.workMs + (state.status === "running" ? uncountedMs(state, now) : 0)

/** What a live run waits on. */
export type Liveness = Pick<RunState, "phase" | "heardAt" | "retryAt">

const waitOn = (next: Draft, phase: RunState["phase"], heardAt: number | null = null): void => {
  next.phase = phase
  next.heardAt = heardAt
  next.retryAt = null
}

const spend = (next: Draft, turns: number, tokens: number, costUsd: number, workMs: number): void => {
  const { spent } = next
  next.spent = { turns: spent.turns + turns, tokens: spent.tokens + tokens, costUsd: spent.costUsd + costUsd, workMs }
}

const countTime = (next: Draft, at: number, workedUntil = at): void => {
  next.durationMs += uncountedMs(next, at)
  spend(next, 0, 0, 0, workMs(next, workedUntil))
  next.countedAt = at
}

const become = (next: Draft, at: number, status: Cause.Status, phase: RunState["phase"]): void => {
  countTime(next, at)
  next.status = status
  waitOn(next, phase)
}

const charge = (next: Draft, usage: Usage.Usage, turns: number): void => {
  next.usage = Usage.add(next.usage, usage)
  spend(next, turns, Usage.tokens(usage), usage.costUsd ?? 0, next.spent.workMs)
  waitOn(next, null)
}

const end = (next: Draft, { at, cause, outcome, result, files }: EventOf<"Ended">): void => {
  next.hostLosses = cause._tag === "HostLost" ? next.hostLosses + (next.status === "running" ? 1 : 0) : 0
  become(next, at, Cause.status(cause), null)
  next.cause = cause
  next.outcome = outcome
  next.result = result ?? null
  next.files = files
  next.approvals = NONE
}

const resume = (next: Draft, { at, fresh, followUp, maxTurns, placement }: EventOf<"Resumed">): void => {
  next.status = "queued"
  next.phase = "slot"
  next.cause = next.outcome = next.result = null
  next.files = NONE
  next.round++
  next.maxTurns = maxTurns
  next.placement = placement ?? null
  if (fresh) next.spent = NOTHING_SPENT
  else if (followUp) next.spent = { ...next.spent, turns: 0, workMs: 0 }
  next.countedAt = at
}

/** Between two nodes a run waits as it did before its first. */
const requeue = (next: Draft, until: number): void => become(next, until, "queued", "slot")

/** It is shown after the phase, which says what kind of wait it is. */
const describeWait = ({ key, until }: EventOf<"WaitStarted">): string =>
  until === null ? `"${key}"` : `"${key}" until ${new Date(until).toISOString()}`

const fold = (next: Draft, event: Event): void => {
  switch (event._tag) {
    case "ModelCalled":
      next.modelCalls++
      next.approvals = NONE
      return waitOn(next, "first-chunk", event.at)
    case "ModelReplied":
      next.turns++
      for (const part of event.parts) if (part._tag === "Call") next.toolCalls++
      return charge(next, event.usage, event.woken ? 0 : 1)
    case "CallAdded":
      next.toolCalls++
      return
    case "ModelFailed":
      return charge(next, event.usage, 0)
    case "ModelChanged":
      next.model = event.to
      return
    case "CoolingDown":
      if (event.paused) become(next, event.at, "waiting", "retry")
      waitOn(next, "retry")
      next.retryAt = event.until
      return
    case "ToolStarted":
      next.activity = event.purpose ?? next.activity ?? event.name
      next.phase = "tool"
      next.heardAt = event.at
      return
    case "ToolFinished":
      if (event.status === "error") next.toolErrors++
      if (event.status !== "interrupted") next.hostLosses = 0
      return
    case "Isolated":
      next.worktree = event.path
      return
    case "Working":
      return become(next, event.at, "running", null)
    case "Waiting":
      // A run that has got as far as a wait of its own is not what killed its hosts.
      if (event.on !== "children" && event.on !== "slot") next.hostLosses = 0
      return become(next, event.at, "waiting", event.on)
    case "Retrying":
      next.retries++
      waitOn(next, "retry")
      next.retryAt = event.at + event.delayMs
      return
    case "StepStarted":
      next.activity = `Running the step "${event.key}"`
      return
    case "StepFinished":
      if (event.status !== "not-run") next.hostLosses = 0
      return
    case "WaitStarted":
      next.activity = describeWait(event)
      return
    case "WaitEnded":
      next.activity = `Running ${next.agent}`
      return
    case "ApprovalRequested":
      if (next.approvals.some(({ id }) => id === event.id)) return
      next.approvals = [...next.approvals, { id: event.id, tool: event.tool, input: event.input }]
      return
    case "ApprovalDecided":
      next.approvals = next.approvals.filter(({ id }) => id !== event.id)
      return
    case "Checking":
      next.phase = event.step === "setup" ? "tool" : "acceptance"
      if (event.step === "setup") next.activity = "Setting up its worktree"
      next.heardAt = event.at
      return
    case "Taken":
      if (event.lost && next.status === "running") next.hostLosses++
      // The time since it was last heard of is no work of the run's.
      return requeue(next, Math.max(next.countedAt, next.heardAt ?? 0))
    case "Released":
      return requeue(next, event.at)
    case "Suspended":
      countTime(next, event.at, event.at - event.ms)
      next.suspendedMs += event.ms
      if (next.heardAt !== null) next.heardAt = event.at
      return
    case "Ended":
      return end(next, event)
    case "Resumed":
      return resume(next, event)
    case "Launched":
    case "Briefed":
    case "Connected":
    case "Told":
    case "Steered":
    case "Notified":
    case "Streamed":
    case "Compacted":
    case "ToolsChanged":
    case "ToolsFound":
    case "Noted":
    case "Planned":
    case "Checked":
    case "InputsChanged":
    case "Signalled":
    case "SignalRefused":
    case "Masked":
    case "Budgeted":
    case "Abandoned":
      return
    default:
      return event satisfies never
  }
}

/** The state after one more event. */
export const apply = (state: RunState, event: Event): RunState => {
  const next = draft(state)
  fold(next, event)
  return next
}

/** The state with a new sign of life. */
export const showing = (state: RunState, liveness: Liveness): RunState => Object.assign(draft(state), liveness)

/** The record that a state shows at `now`, given what the run's descendants have used. */
export const toRecord = (state: RunState, now: number, below: Usage.Usage): RunRecord => ({
  id: state.id,
  session: state.session,
  parent: state.parent,
  handle: state.handle,
  agent: state.agent,
  model: state.model,
  task: state.task,
  item: state.item,
  status: state.status,
  cause: state.cause,
  outcome: state.outcome,
  result: state.result,
  files: state.files,
  activity: state.activity,
  turns: state.turns,
  modelCalls: state.modelCalls,
  retries: state.retries,
  toolCalls: state.toolCalls,
  toolErrors: state.toolErrors,
  usage: state.usage,
  treeUsage: Usage.add(state.usage, below),
  launchedAt: state.launchedAt,
  durationMs: state.durationMs + uncountedMs(state, now),
  suspendedMs: state.suspendedMs,
  round: state.round,
  maxTurns: state.maxTurns,
  phase: state.phase,
  silentMs: state.heardAt === null ? null : Math.max(0, now - state.heardAt),
  retryAt: state.retryAt,
  approvals: state.approvals,
  worktree: state.worktree
})
