import { Cause, type Event, Usage } from "../../index.js"
import { kindOfCause } from "../../jobs.js"
import { type Fixture, type Replayed, type ReplayTrace, Scenario } from "../../replay.js"
import type { Searched } from "../Scenarios.js"
import * as Format from "./Format.js"
import * as Layout from "./Layout.js"
import * as Sanitize from "./Sanitize.js"
import * as Tree from "./Tree.js"

const MOST_SHOWN = 20

type Change = "same" | "other" | "unlaunched" | "unknown"

const changeIn = ({ was, now, unlaunched }: Replayed): Change => {
  if (now === null) return unlaunched ? "unlaunched" : "unknown"
  return was !== null && kindOfCause(was) === kindOfCause(now) ? "same" : "other"
}

const explain = (run: Replayed): string => {
  const { now, divergesAt, reason } = run
  if (now !== null) return changeIn(run) === "same" || now._tag === "Completed" ? "" : Cause.describe(now)
  return `${divergesAt === null ? "" : `Differs at turn ${divergesAt}. `}${reason}`
}

/** Where the terminal is too narrow for the last column, each of its cells goes below its row. */
const fitted = (rows: ReadonlyArray<ReadonlyArray<string>>): ReadonlyArray<string> => {
  const columns = (process.stdout.isTTY && process.stdout.columns) || Infinity
  const lines = Layout.table(rows)
  if (lines.every((line) => Layout.width(line) <= columns)) return lines
  const asMuchAsFits = new RegExp(`\\S.{0,${Math.max(20, columns - 4)}}(?= |$)|\\S+`, "g")
  return Layout.table(rows.map((row) => row.slice(0, -1))).flatMap((line, index) => [
    line,
    ...(rows[index]?.at(-1)?.match(asMuchAsFits) ?? []).map(Layout.indent)
  ])
}

/** A line for each run. Of many runs, only those that would not end as they did. */
const table = (fixture: Fixture.Fixture, replayed: ReadonlyArray<Replayed>): ReadonlyArray<string> => {
  const runs = replayed.map((run, index) => {
    const [first] = fixture.runs[index]?.events ?? []
    const { parent = null, item = null } = first?._tag === "Launched" ? first : {}
    return { ...run, parent, item }
  })
  const wanted = runs.length <= MOST_SHOWN ? runs : runs.filter((run) => changeIn(run) !== "same")
  if (wanted.length === 0) return []
  const rows = Tree.of(wanted.slice(0, MOST_SHOWN)).map(({ run, stem }) => [
    Sanitize.line(run.id),
    stem + Format.name(run),
    run.was?._tag ?? "live",
    run.now?._tag ?? changeIn(run),
    Sanitize.line(explain(run), 300)
  ])
  const more = wanted.length > MOST_SHOWN ? [`… and ${wanted.length - MOST_SHOWN} more, which --json lists.`] : []
  return [...fitted([["ID", "AGENT", "WAS", "NOW", ""], ...rows]), ...more, ""]
}

const spentBy = (runs: ReadonlyArray<{ readonly events: ReadonlyArray<Event> }>): string => {
  const spent = runs
    .flatMap(({ events }) => events.flatMap((event) => ("usage" in event ? event.usage : [])))
    .reduce(Usage.add, Usage.none)
  const cost = spent.costUsd ? ` (${Format.dollars(spent.costUsd)})` : ""
  return `${Format.tokens(spent)} tokens${cost}`
}

const totals = (fixture: Fixture.Fixture, { replayed, runs }: ReplayTrace): string => {
  const words: Record<Change, string> = {
    same: "would end as before",
    other: "would end otherwise",
    unlaunched: "would not be launched",
    unknown: "unknown"
  }
  const counts = Object.entries(words).flatMap(([change, text]) => {
    const { length } = replayed.filter((run) => changeIn(run) === change)
    return length === 0 ? [] : `${length} ${text}`
  })
  const [was, now] = [spentBy(fixture.runs), spentBy(runs)]
  const isKnown = replayed.every((run) => changeIn(run) !== "unknown")
  const spending = isKnown && now !== was ? ` Spending would go from ${was} to ${now}.` : ""
  return `${Format.count(replayed.length, "run")}: ${counts.join(", ")}.${spending}`
}

/** What the table could be taken to say, and does not. */
const caveats = ({ runs }: Fixture.Fixture): ReadonlyArray<string> => {
  const lacksNames = ({ events }: (typeof runs)[number]): boolean => {
    const [launched] = events
    const first = events.find((event) => event._tag === "ModelCalled")
    return launched?._tag === "Launched" && launched.model !== "acp" && first !== undefined && !first.names
  }
  return runs.some(lacksNames) ? ["An older version stored this, so a tool that was added since goes unseen."] : []
}

const findings = ({ scenarios, violations }: Searched, { replayed }: ReplayTrace): ReadonlyArray<string> => {
  const [first] = violations
  const reach = replayed.some(({ divergesAt }) => divergesAt !== null) ? " before the turns that differ" : ""
  if (first === undefined)
    return scenarios === 0 ? [] : [`${Format.count(scenarios, "scenario")}: no violation${reach}.`]
  return [
    "",
    ...violations.map(({ invariant, message }) => `Violation of "${invariant}": ${message}`),
    `${scenarios === 0 ? "It needs no fault" : `Scenario ${scenarios} found it, and shrinks to`}: ${Scenario.show(first.scenario)}`,
    "",
    first.timeline
  ]
}

/** What a replay has shown, for a person. */
export const of = (fixture: Fixture.Fixture, trace: ReplayTrace, searched: Searched): string =>
  [...table(fixture, trace.replayed), totals(fixture, trace), ...caveats(fixture), ...findings(searched, trace)].join(
    "\n"
  )
