import { isDeepStrictEqual } from "node:util"
import type { Call } from "../run/Message.js"

interface Exchange {
  readonly call: Call
  readonly text: string
}

/** Long enough to see a few calls go round, and short enough to let a run read its files again after compaction. */
const WINDOW_TURNS = 4

/** Only the run changes what these see, as a rule. Any other tool may be polling something that changes by itself. */
const FILE_TOOLS: ReadonlySet<string> = new Set(["read_file", "write_file", "edit_file", "list_files", "search_files"])

/** A call's arguments without those that change nothing: its purpose, and what is null. */
export const argumentsOf = ({ input }: Call): Call["input"] =>
  Object.fromEntries(Object.entries(input).filter(([key, value]) => key !== "purpose" && value !== null))

const isSame = (a: Exchange, b: Exchange): boolean =>
  a.text === b.text && a.call.name === b.call.name && isDeepStrictEqual(argumentsOf(a.call), argumentsOf(b.call))

/** Notices a run whose turns only repeat its recent calls, and get the same answers. */
export class Circling {
  /** How many turns in a row have brought nothing new. */
  turns = 0
  /** How many of the last of those called only file tools. */
  fileTurns = 0
  private readonly recent: Array<ReadonlyArray<Exchange>> = []

  /** Takes a turn whose calls all succeeded. */
  add(exchanges: ReadonlyArray<Exchange>): void {
    const isOld = exchanges.every((exchange) => this.hasSeen(exchange))
    this.turns = isOld ? this.turns + 1 : 0
    this.fileTurns = isOld && exchanges.every(({ call }) => FILE_TOOLS.has(call.name)) ? this.fileTurns + 1 : 0
    if (this.recent.push(exchanges) > WINDOW_TURNS) this.recent.shift()
  }

  /** Takes any other turn. */
  reset(): void {
    this.turns = this.fileTurns = 0
  }

  private hasSeen(exchange: Exchange): boolean {
    for (const turn of this.recent) for (const earlier of turn) if (isSame(exchange, earlier)) return true
    return false
  }
}
