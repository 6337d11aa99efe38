import type { VNode } from "preact"
import { useMemo } from "preact/hooks"
import type { Row } from "../Board.js"
import { prose } from "./Characters.js"
import type { Scope } from "./Scope.js"

interface Props {
  /** Every run, in the order of launch. */
  readonly rows: ReadonlyMap<string, Row>
  readonly jobs: ReadonlyArray<string>
  readonly scope: Scope | undefined
  readonly onScope: (scope: Scope | undefined) => void
}

/** An older session is reached from any of its runs. */
const MAX_SESSIONS = 200
const TASK_CHARS = 40

const scopeOf = (value: string): Scope | undefined =>
  value === ""
    ? undefined
    : { kind: value.startsWith("job:") ? "job" : "session", name: value.slice(value.indexOf(":") + 1) }

/** Chooses a job or a session, newest first. */
export const ScopePicker = ({ rows, jobs, scope, onScope }: Props): VNode => {
  // A session is named by its first run, so only a new run can change the list.
  const sessions = useMemo(() => {
    const firsts = new Map<string, Row>()
    for (const row of rows.values()) if (!firsts.has(row.session)) firsts.set(row.session, row)
    return [...firsts.values()]
      .reverse()
      .filter(({ session }, index) => index < MAX_SESSIONS || session === scope?.name)
      .map(({ session, agent, task }) => (
        <option key={session} value={`session:${session}`}>
          {prose(`${session} · ${agent}: ${task.slice(0, TASK_CHARS)}`)}
        </option>
      ))
  }, [rows.size, scope])
  return (
    <select
      aria-label="Session or job"
      value={scope ? `${scope.kind}:${scope.name}` : ""}
      onChange={(event) => onScope(scopeOf(event.currentTarget.value))}
    >
      <option value="">All sessions</option>
      {jobs.length > 0 && (
        <optgroup label="Jobs">
          {jobs.toReversed().map((name) => (
            <option key={name} value={`job:${name}`}>
              {prose(name)}
            </option>
          ))}
        </optgroup>
      )}
      {sessions.length > 0 && <optgroup label="Sessions">{sessions}</optgroup>}
    </select>
  )
}
