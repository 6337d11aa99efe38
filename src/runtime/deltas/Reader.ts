import type { Event } from "../../run/Event.js"
import { Cursor, type Delta } from "./Cursor.js"
import type { Piece } from "./Feed.js"

/** What waits for a slow reader, in characters. Past this, pieces are dropped, and their text comes from the store. */
const MAX_HELD = 500_000
/** What a piece takes besides its text. */
const OVERHEAD = 50

const weightOf = ({ text }: Piece): number => text.length + OVERHEAD

/** One reader's place in each run, and the live pieces that it has not been given. */
export class Reader {
  private readonly cursors = new Map<string, Cursor>()
  private readonly held = new Map<string, Array<Piece>>()
  private weight = 0

  hold(piece: Piece): void {
    if (this.weight + weightOf(piece) > MAX_HELD) return
    this.weight += weightOf(piece)
    const pieces = this.held.get(piece.run) ?? []
    this.held.set(piece.run, pieces)
    pieces.push(piece)
  }

  follows(run: string): boolean {
    return this.cursors.has(run)
  }

  /** Takes a run's events from a place in its journal on. Those that it has read already give nothing. */
  read(run: string, from: number, events: ReadonlyArray<Event>): ReadonlyArray<Delta> {
    const cursor = this.cursors.get(run) ?? new Cursor(run, from)
    this.cursors.set(run, cursor)
    return events.flatMap((event, index) => {
      if (from + index < cursor.seq) return []
      // A piece is older than the event that stores its text, so it goes first.
      const live = this.release(run)
      cursor.seq = from + index
      return [...live, ...cursor.read(event)]
    })
  }

  /** The pieces that can be given now. */
  flush(): ReadonlyArray<Delta> {
    return [...this.held.keys()].flatMap((run) => this.release(run))
  }

  /** Lets go of a run whose round has ended at this place in its journal. */
  forget(run: string, seq: number): void {
    if (!this.cursors.get(run)?.isMidReply) this.cursors.delete(run)
    this.drop(run, (this.held.get(run) ?? []).filter(({ after }) => after <= seq).length)
  }

  private release(run: string): ReadonlyArray<Delta> {
    const [cursor, pieces] = [this.cursors.get(run), this.held.get(run)]
    if (cursor === undefined || pieces === undefined) return []
    const given: Array<ReadonlyArray<Delta>> = []
    for (const piece of pieces) {
      const deltas = cursor.hear(piece)
      if (deltas === undefined) break
      given.push(deltas)
    }
    this.drop(run, given.length)
    return given.flat()
  }

  private drop(run: string, count: number): void {
    const pieces = this.held.get(run) ?? []
    for (const piece of pieces.splice(0, count)) this.weight -= weightOf(piece)
    if (pieces.length === 0) this.held.delete(run)
  }
}
