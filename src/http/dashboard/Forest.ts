import type { Row } from "../Board.js"

/** Whether a run goes no further without a person. A parent may answer its child's question, but need not. */
export const needsPerson = (row: Row): boolean =>
  row.approvals.length > 0 || row.phase === "signal" || (row.status === "blocked" && !row.isDismissed)

/** The ways to narrow the list. */
export const VIEWS = {
  All: () => true,
  Live: (row) => row.ending === null,
  "Needs you": needsPerson,
  Failed: (row) => row.status === "failed",
  Aborted: (row) => row.status === "aborted",
  Completed: (row) => row.status === "completed"
} satisfies Record<string, (row: Row) => boolean>

/** A run at its place in the list. */
export interface Line {
  readonly row: Row
  /** The top of its tree. */
  readonly root: Row
  readonly level: number
  /** Its place among its siblings, from 1. */
  readonly position: number
  readonly siblings: number
  /** `undefined` if it has no children. */
  readonly isOpen: boolean | undefined
}

/** Which runs the list shows. */
export interface Query {
  readonly view: (row: Row) => boolean
  readonly search: string
  /** Only the runs that ended with this kind of cause. */
  readonly cause?: string | undefined
}

/** The test of whether a run is in a query's view, and has every word of its search. */
export const matching = ({ view, search, cause }: Query): ((row: Row) => boolean) => {
  const words = search.toLowerCase().split(/\s+/).filter(Boolean)
  const hasWords = ({ id, session, agent, model, label, task, activity, ending, causeKind }: Row): boolean => {
    const text = [id, session, agent, model, label, task, activity, ending, causeKind].join(" ").toLowerCase()
    return words.every((word) => text.includes(word))
  }
  return (row) => view(row) && (cause === undefined || row.causeKind === cause) && (words.length === 0 || hasWords(row))
}

const BATCH_GAP_MS = 1000

/** A fan-out keeps its order, or the few that work would lie under all those that queue. */
const newestFirst = (roots: ReadonlyArray<Row>): ReadonlyArray<Row> => {
  const batches: Array<Array<Row>> = []
  for (const [index, row] of roots.entries()) {
    const last = roots[index - 1]
    if (last?.session === row.session && row.launchedAt - last.launchedAt < BATCH_GAP_MS) batches.at(-1)?.push(row)
    else batches.push([row])
  }
  return batches.reverse().flat()
}

/** The wanted runs and their ancestors, depth first: the newest tree on top, and children in the order of launch. */
export const lines = (
  rows: ReadonlyMap<string, Row>,
  isWanted: (row: Row) => boolean,
  closed: ReadonlySet<string>
): ReadonlyArray<Line> => {
  const parentOf = (row: Row): Row | undefined => (row.parent === null ? undefined : rows.get(row.parent))
  const shown = new Set<Row>()
  for (const row of rows.values()) {
    if (!isWanted(row)) continue
    for (let up: Row | undefined = row; up !== undefined && !shown.has(up); up = parentOf(up)) shown.add(up)
  }

  const children = new Map<Row | undefined, Array<Row>>()
  for (const row of [...shown].sort((a, b) => a.launchedAt - b.launchedAt)) {
    const siblings = children.get(parentOf(row)) ?? []
    siblings.push(row)
    children.set(parentOf(row), siblings)
  }

  const walk = (siblings: ReadonlyArray<Row>, level: number, top?: Row): ReadonlyArray<Line> =>
    siblings.flatMap((row, index) => {
      const below = children.get(row)
      const root = top ?? row
      const isOpen = below && !closed.has(row.id)
      const line = { row, root, level, position: index + 1, siblings: siblings.length, isOpen }
      return below && isOpen ? [line, ...walk(below, level + 1, root)] : [line]
    })
  return walk(newestFirst(children.get(undefined) ?? []), 1)
}
