/** What a bag can hold. It is in one bag at most, and `place` is -1 while it is in none. */
export interface Item {
  place: number
}

/**
 * A set without order, for members that come and go at every call. A `Set` leaves its outgrown tables in V8's old
 * generation, where they keep former members, and all that those refer to, alive until a full collection.
 */
export class Bag<A extends Item> {
  private readonly held: Array<A> = []

  get items(): ReadonlyArray<A> {
    return this.held
  }

  /** Gives `false` if it was there already. */
  add(item: A): boolean {
    if (item.place >= 0) return false
    item.place = this.held.push(item) - 1
    return true
  }

  /** Gives `false` if it was not there. */
  delete(item: A): boolean {
    if (item.place < 0) return false
    const last = this.held.pop() ?? item
    if (last !== item) this.held[(last.place = item.place)] = last
    item.place = -1
    return true
  }
}
