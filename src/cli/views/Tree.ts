import type { RunRecord } from "../../index.js"

/** A run in its place. */
export interface Branch<Run = RunRecord> {
  readonly run: Run
  /** The lines that join it to its parent. */
  readonly stem: string
}

/** The runs with each one's children below it. A run whose parent is not among them is at the top. */
export const of = <Run extends Pick<RunRecord, "id" | "parent">>(
  runs: ReadonlyArray<Run>
): ReadonlyArray<Branch<Run>> => {
  const children = new Map<string | null, Array<Run>>(runs.map(({ id }) => [id, []]))
  const top: Array<Run> = []
  for (const run of runs) (children.get(run.parent) ?? top).push(run)
  const below = ({ id }: Run, margin: string): ReadonlyArray<Branch<Run>> =>
    (children.get(id) ?? []).flatMap((run, index, { length }) => {
      const [joint, rest] = index === length - 1 ? ["└ ", "  "] : ["├ ", "│ "]
      return [{ run, stem: margin + joint }, ...below(run, margin + rest)]
    })
  return top.flatMap((run) => [{ run, stem: "" }, ...below(run, "")])
}
