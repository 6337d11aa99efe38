import type { VNode } from "preact"
import { useMemo } from "preact/hooks"
import { capitalize } from "../../present/Events.js"
import type { Row } from "../Board.js"
import { prose } from "./Characters.js"
import * as Format from "./Format.js"
import type { Scope, Scoped } from "./Scope.js"

interface Props {
  readonly scope: Scope
  readonly scoped: Scoped
  /** The kind of cause that the list is narrowed to. */
  readonly cause: string | undefined
  readonly onCause: (cause: string | undefined) => void
}

const STATUSES: ReadonlyArray<Row["status"]> = [
  "completed",
  "failed",
  "blocked",
  "aborted",
  "running",
  "waiting",
  "queued"
]

/** The runs that ended without completing, by their kind of cause, largest group first. */
const failuresOf = (rows: ReadonlyArray<Row>): ReadonlyArray<{ kind: string; first: Row; count: number }> => {
  const groups = new Map<string, { kind: string; first: Row; count: number }>()
  for (const row of rows) {
    if (row.causeKind === null || row.status === "completed") continue
    const group = groups.get(row.causeKind) ?? { kind: row.causeKind, first: row, count: 0 }
    groups.set(row.causeKind, { ...group, count: group.count + 1 })
  }
  return [...groups.values()].sort((a, b) => b.count - a.count)
}

const figuresOf = ({ rows, replaced }: Scoped) => {
  const all = [...rows.values()]
  return {
    ended: all.filter(({ ending }) => ending !== null).length,
    shares: STATUSES.map((status) => ({ status, count: all.filter((row) => row.status === status).length })).filter(
      ({ count }) => count > 0
    ),
    failures: failuresOf(all),
    spending: Format.spending(all),
    withReplaced: replaced.length > 0 && Format.spending([...all, ...replaced])
  }
}

/** How far a session or a job has got, why its runs failed, and what it has cost. */
export const Progress = ({ scope, scoped, cause, onCause }: Props): VNode => {
  const { ended, shares, failures, spending, withReplaced } = useMemo(() => figuresOf(scoped), [scoped])
  const total = scoped.rows.size
  return (
    <section class="progress" aria-label="Progress">
      <div class="totals">
        <h2>
          {capitalize(scope.kind)} {prose(scope.name)}
        </h2>
        <span>
          <b>
            {ended} of {total}
          </b>{" "}
          ended
        </span>
        <span class="aside">{shares.map(({ status, count }) => `${count} ${status}`).join(", ")}</span>
        <span class="spent">
          {spending}
          {withReplaced && <span class="aside"> ({withReplaced} with the runs that it replaced)</span>}
        </span>
      </div>
      <div class="bar" role="progressbar" aria-label="Runs ended" aria-valuemax={total} aria-valuenow={ended}>
        {shares.map(({ status, count }) => (
          <span key={status} class={`is-${status}`} style={{ flexGrow: count }} />
        ))}
      </div>
      {failures.length > 0 && (
        <div class="causes" role="group" aria-label="Failures by cause">
          {failures.map(({ kind, first, count }) => (
            <button
              key={kind}
              type="button"
              class={`is-${first.status}`}
              title={prose(first.ending ?? "")}
              aria-pressed={kind === cause}
              onClick={() => onCause(kind === cause ? undefined : kind)}
            >
              <b>{count}</b> {prose(kind)}
            </button>
          ))}
        </div>
      )}
    </section>
  )
}
