import * as Effect from "effect/Effect"

interface Ticket {
  readonly granted: () => void
}

/** A counted resource. */
export abstract class Pool {
  /**
   * Asks for a slot, perhaps for a named holder, and gives the function that frees it or leaves the queue. Whoever is
   * `returning` to work that it has begun goes before those who have not.
   */
  abstract request(returning: boolean, granted: () => void, holder?: string): () => void

  /** Runs an effect in a slot. */
  with<A, E>(effect: Effect.Effect<A, E>): Effect.Effect<A, E> {
    return Effect.suspend(() => {
      let free: (() => void) | undefined
      const granted = Effect.async<void>((resume) => {
        free = this.request(false, () => resume(Effect.void))
      })
      return Effect.ensuring(
        Effect.zipRight(granted, effect),
        Effect.sync(() => free?.())
      )
    })
  }
}

/**
 * The slots of one process, and with one slot its lock. Effect's semaphore will not do: it keeps no order, and it loses
 * a permit for good if a fiber yields just as it takes one and is then interrupted.
 */
export class Slots extends Pool {
  private readonly holders = new Set<Ticket>()
  private readonly returning = new Set<Ticket>()
  private readonly arriving = new Set<Ticket>()
  private granting = false

  /**
   * A holder whose `granted` throws loses its slot. If its `request` has not yet returned, that throws. Otherwise the
   * defect is printed, since whoever happened to free the slot is not to blame.
   */
  constructor(private size: number) {
    super()
  }

  request(returning: boolean, granted: () => void): () => void {
    const ticket = { granted }
    const queue = returning ? this.returning : this.arriving
    queue.add(ticket)
    this.grant(ticket)
    return () => {
      queue.delete(ticket)
      if (this.holders.delete(ticket)) this.grant()
    }
  }

  /** Changes how many may hold a slot. Those who hold one keep it. */
  resize(size: number): void {
    if (size === this.size) return
    this.size = size
    this.grant()
  }

  private grant(requester?: Ticket): void {
    // A holder may free its slot from inside `granted`, and a long queue must not become a deep stack.
    if (this.granting) return
    this.granting = true
    let own: { readonly defect: unknown } | undefined
    while (this.holders.size < this.size) {
      const queue = this.returning.size > 0 ? this.returning : this.arriving
      const [ticket] = queue
      if (ticket === undefined) break
      queue.delete(ticket)
      this.holders.add(ticket)
      try {
        ticket.granted()
      } catch (defect) {
        this.holders.delete(ticket)
        if (ticket === requester) own = { defect }
        else console.error("The holder of a slot threw, and has lost it.", defect)
      }
    }
    this.granting = false
    if (own !== undefined) throw own.defect
  }
}
