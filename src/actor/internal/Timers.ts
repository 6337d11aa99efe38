import * as Clock from "effect/Clock"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import type * as Fiber from "effect/Fiber"
import * as FiberId from "effect/FiberId"
import { Bag } from "../Bag.js"
import type { Tree } from "./Tree.js"

const BEAT_MS = 500
/** A gap between two looks at the clock that no busy event loop explains. */
const SUSPENSION_MS = 1500

class Timer {
  dueAt = Infinity
  place = -1
  /** Timers that are due together ring in the order in which they were started. */
  order = 0

  constructor(
    private readonly timers: Timers,
    readonly ring: () => void
  ) {}

  set(ms: number): void {
    if (ms === Infinity) return this.clear()
    this.dueAt = this.timers.awakeMs() + ms
    this.timers.add(this)
  }

  clear(): void {
    this.timers.remove(this)
  }
}

/**
 * All the timers of an awake clock, behind one sleeper. Lateness alone cannot show a freeze, which may end just past
 * a deadline, so the sleeper wakes at every beat, and every reading of the time first looks for a gap.
 */
export class Timers implements Clock.Clock {
  readonly [Clock.ClockTypeId]: Clock.ClockTypeId = Clock.ClockTypeId
  readonly currentTimeMillis: Effect.Effect<number> = Effect.sync(() => this.unsafeCurrentTimeMillis())
  readonly currentTimeNanos: Effect.Effect<bigint> = Effect.sync(() => this.unsafeCurrentTimeNanos())
  resumedAt = -Infinity
  private readonly timers = new Bag<Timer>()
  private started = 0
  private readonly listeners = new Set<(ms: number) => void>()
  private sleeper: Fiber.RuntimeFiber<void> | undefined
  private wakeAt = Infinity
  private awake = 0
  private seenAt: number
  /** When anything but the sleeper last read the time. */
  private usedAt = 0
  private isLooking: boolean

  constructor(
    private readonly base: Clock.Clock,
    private readonly tree: Tree<never>,
    private readonly detect: boolean,
    private readonly stopLookingAfterMs: number
  ) {
    this.isLooking = detect
    this.seenAt = base.unsafeCurrentTimeMillis()
  }

  unsafeCurrentTimeMillis(): number {
    const now = this.look()
    this.usedAt = this.awake
    if (this.isLooking !== this.detect) {
      this.isLooking = true
      this.wakeBy(Infinity)
      this.restIfIdle()
    }
    return now
  }

  // The wall clock, because the monotonic one stands still during system sleep on some systems and not on others.
  private look(): number {
    const now = this.base.unsafeCurrentTimeMillis()
    const gap = now - this.seenAt
    this.seenAt = now
    if (gap < SUSPENSION_MS || !this.isLooking || this.sleeper === undefined) {
      this.awake += Math.max(0, gap)
    } else {
      this.resumedAt = this.awake
      for (const listener of this.listeners) listener(gap)
    }
    return now
  }

  unsafeCurrentTimeNanos(): bigint {
    return this.base.unsafeCurrentTimeNanos()
  }

  awakeMs(): number {
    this.unsafeCurrentTimeMillis()
    return this.awake
  }

  sleep(duration: Duration.Duration): Effect.Effect<void> {
    return Effect.async((resume) => {
      const timer = this.alarm(() => resume(Effect.void))
      timer.set(Duration.toMillis(duration))
      return Effect.sync(() => timer.clear())
    })
  }

  alarm(ring: () => void): Timer {
    return new Timer(this, ring)
  }

  onSuspended(listener: (ms: number) => void): () => void {
    this.awakeMs()
    this.listeners.add(listener)
    this.wakeBy(Infinity)
    return () => {
      this.listeners.delete(listener)
      this.restIfIdle()
    }
  }

  add(timer: Timer): void {
    if (this.timers.add(timer)) timer.order = this.started++
    this.wakeBy(timer.dueAt)
  }

  remove(timer: Timer): void {
    if (this.timers.delete(timer)) this.restIfIdle()
  }

  rest(): void {
    this.sleeper?.unsafeInterruptAsFork(FiberId.none)
    this.sleeper = undefined
    this.wakeAt = Infinity
  }

  private restIfIdle(): void {
    if (this.timers.items.length === 0 && this.listeners.size === 0) this.rest()
  }

  private wakeBy(dueAt: number): void {
    const wakeAt = this.isLooking ? Math.min(dueAt, this.awake + BEAT_MS) : dueAt
    if (wakeAt >= this.wakeAt) return
    this.rest()
    this.wakeAt = wakeAt
    this.sleeper = this.tree.fork(
      this.base.sleep(Duration.millis(Math.ceil(wakeAt - this.awake))).pipe(
        // Overdue timers fire before sockets are read. One more turn of the event loop lets pending input land.
        Effect.zipRight(this.detect ? this.base.sleep(Duration.zero) : Effect.void),
        Effect.map(() => this.ringDue())
      )
    )
  }

  private ringDue(): void {
    this.look()
    const now = this.awake
    this.rest()
    if (now - this.usedAt >= this.stopLookingAfterMs) this.isLooking = false
    const due: Array<Timer> = []
    let next = Infinity
    for (const timer of this.timers.items) {
      if (timer.dueAt <= now) due.push(timer)
      else next = Math.min(next, timer.dueAt)
    }
    this.wakeBy(next)
    for (const timer of due.sort((a, b) => a.dueAt - b.dueAt || a.order - b.order)) {
      // An earlier ring may have cleared this timer, or set it again.
      if (timer.dueAt <= now && this.timers.delete(timer)) timer.ring()
    }
    this.restIfIdle()
  }
}
