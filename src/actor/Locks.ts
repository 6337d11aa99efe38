import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as FiberId from "effect/FiberId"
import { Slots } from "./Slots.js"

/** Waits for a turn that has been asked for, and gives it up when the effect has ended. */
export type InTurn = <A, E>(effect: Effect.Effect<A, E>) => Effect.Effect<A, E>

/** A lock for each key, which takes no memory while nobody holds it or waits for it. */
export class Locks {
  private readonly inUse = new Map<string, { readonly slot: Slots; users: number }>()

  /** Joins the queue for a key at once, and runs `use`, which may prepare before it takes its turn. */
  queued<A, E>(key: string, use: (inTurn: InTurn) => Effect.Effect<A, E>): Effect.Effect<A, E> {
    const join = Effect.sync(() => {
      const lock = this.inUse.get(key) ?? { slot: new Slots(1), users: 0 }
      this.inUse.set(key, lock)
      lock.users++
      const turn = Deferred.unsafeMake<void>(FiberId.none)
      const leave = Effect.sync(lock.slot.request(false, () => Deferred.unsafeDone(turn, Effect.void)))
      return { lock, turn, leave }
    })
    return Effect.acquireUseRelease(
      join,
      ({ turn, leave }) => use((effect) => Effect.ensuring(Effect.zipRight(turn, effect), leave)),
      ({ lock, leave }) => Effect.map(leave, () => --lock.users === 0 && this.inUse.delete(key))
    )
  }

  /** Runs an effect while it alone holds the key. */
  with<A, E>(key: string, effect: Effect.Effect<A, E>): Effect.Effect<A, E> {
    return this.queued(key, (inTurn) => inTurn(effect))
  }
}
