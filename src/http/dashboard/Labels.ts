import type { Row } from "../Board.js"
import { prose } from "./Characters.js"

// The items of a fan-out are often long and alike, and a line must show the part in which they differ.

type Labelled = Pick<Row, "session" | "parent" | "agent" | "label">

const WHOLE_CHARS = 32
const PART_CHARS = 18

const fanOutOf = ({ session, parent, agent }: Labelled): string => `${session} ${parent} ${agent}`

const sharedStart = (a: string, b: string): string => {
  let length = 0
  while (length < a.length && a[length] === b[length]) length++
  return a.slice(0, length)
}

/** Gives each of these runs' items in a few words. A long one loses the start that its fan-out shares, and its middle. */
export const shortener = (rows: Iterable<Labelled>): ((row: Labelled) => string) => {
  const starts = new Map<string, string>()
  for (const row of rows) {
    if (row.label !== null) starts.set(fanOutOf(row), sharedStart(starts.get(fanOutOf(row)) ?? row.label, row.label))
  }
  return (row) => {
    const label = row.label ?? ""
    if (label.length <= WHOLE_CHARS) return prose(label)
    const start = starts.get(fanOutOf(row)) ?? ""
    const lastWord = start.search(/[\p{L}\p{N}]{0,10}$/u)
    const from = start === label || lastWord < PART_CHARS / 2 ? 0 : lastWord
    const rest = Array.from(label.slice(from))
    if (rest.length > 2 * PART_CHARS + 1) rest.splice(PART_CHARS, rest.length - 2 * PART_CHARS, "…")
    return prose((from > 0 ? "…" : "") + rest.join(""))
  }
}
