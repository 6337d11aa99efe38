import type { Usage } from "../../index.js"
import { duration } from "../../present/Duration.js"
import { capitalize } from "../../present/Events.js"
import * as Phases from "../../present/Phases.js"
import type { Row } from "../Board.js"
import { prose } from "./Characters.js"

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 })
const twoDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 2 })
const calendar = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" })

/** A count in at most five characters. */
export const count = (n: number): string => compact.format(n)

/** Input plus output. */
export const tokens = (usage: Usage.Usage): number => usage.inputTokens + usage.outputTokens

/** Dollars. An unknown price is a dash, and a small cost keeps two digits, so that neither reads as free. */
export const cost = (usd: number | null): string =>
  usd === null ? "–" : `$${usd < 0.01 ? twoDigits.format(usd) : usd.toFixed(usd < 1 ? 3 : 2)}`

/** The tokens and the cost of some runs together. */
export const spending = (rows: ReadonlyArray<Row>): string => {
  const used = rows.map(({ usage }) => usage).filter((usage) => tokens(usage) > 0)
  const priced = used.flatMap(({ costUsd }) => costUsd ?? [])
  const usd = priced.reduce((sum, each) => sum + each, 0)
  const total = `${count(used.reduce((sum, usage) => sum + tokens(usage), 0))} tokens`
  if (priced.length === used.length) return used.length === 0 ? total : `${total} · ${cost(usd)}`
  return `${total} · ${usd === 0 ? "cost unknown" : `over ${cost(usd)}`}`
}

const DAY_MS = 24 * 3600 * 1000

/** How long a wait has left. */
export const until = (at: number, now: number): string =>
  at - now < DAY_MS ? `for another ${duration(at - now)}` : `until ${calendar.format(at)}`

/** What a live run is waiting on, or why an ended one ended. */
export const state = ({ ending, approvals, phase, retryAt, isSuspended, isDismissed }: Row, now: number): string => {
  if (ending !== null) return prose(isDismissed ? `Dismissed. ${ending}` : ending)
  if (isSuspended) return "Its process is suspended"
  const parts = [Phases.describe(phase, approvals) ?? "working", Phases.nextTry(retryAt, now)]
  return prose(capitalize(parts.filter(Boolean).join(", ")))
}

/** What a live run said it was doing. That was before any call that now waits for approval, and would mislead. */
export const activity = (row: Row, now: number): string | null => {
  if (row.ending !== null || row.approvals.length > 0 || row.isSuspended || row.activity === null) return null
  // A record gives the end of a wait in UTC.
  const isWait = row.phase === "sleep" || row.phase === "signal"
  return prose(
    isWait ? row.activity.replace(/until (\d{4}-\S+Z)$/, (_, at: string) => until(Date.parse(at), now)) : row.activity
  )
}

/** How long the model or the tool has said nothing, once that is worth a look. */
export const silence = ({ silentMs, isSuspended }: Row): string | null =>
  isSuspended ? null : Phases.silence(silentMs, 2000)
