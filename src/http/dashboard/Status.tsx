import type { VNode } from "preact"
import type { Row } from "../Board.js"
import { needsPerson } from "./Forest.js"

/** A shape for each status, so that colour is never the only sign. */
const SHAPES: Record<Row["status"], string> = {
  queued: "M8 5v3l2 1.5",
  running: "M8 1.5A6.5 6.5 0 0 1 14.5 8",
  waiting: "M6.5 5.75v4.5M9.5 5.75v4.5",
  completed: "M5.25 8.25l2 2 3.5-4",
  blocked: "M8 4.75v3.75M8 11.1v.1",
  aborted: "M5.25 8h5.5",
  failed: "M5.75 5.75l4.5 4.5M10.25 5.75l-4.5 4.5"
}

/** The status whose shape and colour a run has. */
const lookOf = (row: Row): Row["status"] => {
  if (row.isSuspended) return "waiting"
  if (row.isDismissed) return "aborted"
  return needsPerson(row) ? "blocked" : row.status
}

/** The class that colours what belongs to a run. */
export const tone = (row: Row): string => `is-${lookOf(row)}`

/** A run's status as an icon. */
export const Status = ({ row }: { readonly row: Row }): VNode => (
  <span class="status" role="img" aria-label={row.isSuspended ? "suspended" : row.status}>
    <svg aria-hidden="true" viewBox="0 0 16 16">
      <circle cx="8" cy="8" r="6.5" />
      <path d={SHAPES[lookOf(row)]} />
    </svg>
  </span>
)
