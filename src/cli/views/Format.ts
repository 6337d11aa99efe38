import { existsSync } from "node:fs"
import * as Arr from "effect/Array"
import { Cause, type RunRecord, Usage } from "../../index.js"
import * as Item from "../../present/Item.js"
import * as Phases from "../../present/Phases.js"
import * as Sanitize from "./Sanitize.js"

/** `1 turn`, `2 turns`. */
export const count = (n: number, noun: string, plural = `${noun}s`): string => `${n} ${n === 1 ? noun : plural}`

/** `330`, `12.4k`, `3.1M`. */
export const tokens = (usage: Usage.Usage): string => {
  const n = Usage.tokens(usage)
  if (n < 10_000) return String(n)
  return n < 999_950 ? `${(n / 1e3).toFixed(1)}k` : `${(n / 1e6).toFixed(1)}M`
}

/** A small cost is not shown as nothing. */
export const dollars = (usd: number): string =>
  `$${usd > 0 && usd < 0.0001 ? usd.toFixed(Math.min(20, 1 - Math.floor(Math.log10(usd)))) : usd.toFixed(usd < 1 ? 4 : 2)}`

/** Tokens and money. An unknown price is not shown as free. */
export const spending = (usage: Usage.Usage): string => {
  const { costUsd } = usage
  if (Usage.tokens(usage) === 0) return "0 tokens"
  return `${usage.estimated ? "about " : ""}${tokens(usage)} tokens, ${costUsd === null ? "cost unknown" : dollars(costUsd)}`
}

/** `11 completed, 2 failed`. */
const statuses = (runs: ReadonlyArray<RunRecord>): string =>
  Cause.Status.literals
    .map((status) => ({ status, n: runs.filter((run) => run.status === status).length }))
    .flatMap(({ status, n }) => (n === 0 ? [] : `${n} ${status}`))
    .join(", ")

/** Counts by status, tokens and cost. */
export const totals = (runs: ReadonlyArray<RunRecord>): string =>
  `${count(runs.length, "run")}: ${statuses(runs)}; ${spending(runs.map((run) => run.usage).reduce(Usage.add, Usage.none))}`

const LABEL_CHARS = 32

/** An item on one short line. Paths differ at their ends, so a text with no space keeps its end. */
export const item = (value: unknown): string => {
  const whole = Array.from(Sanitize.line(Item.label(value), 1000))
  if (whole.length <= LABEL_CHARS) return whole.join("")
  return whole.includes(" ")
    ? `${whole.slice(0, LABEL_CHARS - 1).join("")}…`
    : `…${whole.slice(1 - LABEL_CHARS).join("")}`
}

/** The run's agent, with its item if it is part of a fan-out. */
export const name = (run: Pick<RunRecord, "agent" | "item">): string =>
  Sanitize.line(run.agent, 40) + (run.item === null ? "" : ` [${item(run.item)}]`)

const LIST_CHARS = 60

/** As much of a list as fits on a line, with how many more there are. */
export const some = (names: ReadonlyArray<string>): string => {
  let length = 0
  const shown = Arr.takeWhile(names, (name, index) => (length += name.length + 2) <= LIST_CHARS || index === 0)
  return shown.join(", ") + (names.length > shown.length ? ` and ${names.length - shown.length} more` : "")
}

/** What a live run waits on, for how long, and when it tries again. */
export const liveness = ({ phase, silentMs, retryAt, approvals }: RunRecord, now: number): string =>
  [
    Phases.describe(
      phase,
      approvals.map(({ tool }) => Sanitize.line(tool))
    ),
    Phases.silence(silentMs, 1000),
    Phases.nextTry(retryAt, now)
  ]
    .filter(Boolean)
    .join(", ")

/** One line on what a run is doing, or why it stopped. */
export const activity = (run: RunRecord, now: number): string => {
  if (run.cause !== null && run.status !== "completed") return Sanitize.line(Cause.describe(run.cause))
  if (run.cause !== null) return Sanitize.line(run.outcome ?? "", 100)
  const state = liveness(run, now)
  const doing = Sanitize.line(run.activity ?? run.task, 100)
  return state === "" ? doing : `${state}: ${doing}`
}

/** All that an ended run hands back. */
export const handedBack = ({ outcome, result, files, worktree }: RunRecord): string =>
  [
    outcome?.trimEnd(),
    result !== null && JSON.stringify(result) !== outcome?.trim() && `Result: ${Sanitize.json(result)}`,
    files.length > 0 && `Files: ${files.join(", ")}`,
    worktree !== null && existsSync(worktree) && `Any changes are in the worktree ${worktree}`
  ]
    .filter(Boolean)
    .join("\n\n")

const GLANCE_CHARS = 400

/** A slice of a string keeps the whole alive, so this makes a copy. */
const startOf = (text: string): string =>
  text.length > GLANCE_CHARS ? Buffer.from(text.trimStart().slice(0, GLANCE_CHARS)).toString() : text

/** A record with only as much of its long texts as one line can show. */
export const atAGlance = (run: RunRecord): RunRecord => ({
  ...run,
  task: startOf(run.task),
  outcome: run.outcome && startOf(run.outcome),
  result: null
})
