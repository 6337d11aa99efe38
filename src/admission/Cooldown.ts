import * as Effect from "effect/Effect"
import type { Alarm, AwakeClock } from "../actor/AwakeClock.js"
import type { Model, Models } from "../model/Model.js"

const WAVE_MS = 200
const GROWTH = 1.5

interface Waiter {
  readonly retries: number
  readonly admit: () => void
}

/**
 * One account's pause after a rate limit, shared by all its runs. When it is over they go on in growing waves, not
 * all at once, and those that have been refused most go first, so that none uses up its retries by bad luck.
 */
export class Cooldown {
  /** When the pause ends, in milliseconds since the epoch. */
  until = 0
  private wave = 1
  private readonly waiters = new Set<Waiter>()
  private readonly alarm: Alarm

  constructor(private readonly clock: AwakeClock) {
    this.alarm = clock.alarm(() => this.admitWave())
  }

  /** Whether a request would have to wait. */
  get isOn(): boolean {
    return this.waiters.size > 0 || this.clock.unsafeCurrentTimeMillis() < this.until
  }

  /** Begins a pause, or makes the present one longer. */
  pause(ms: number): void {
    this.until = Math.max(this.until, this.clock.unsafeCurrentTimeMillis() + ms)
    this.wave = 1
  }

  wait(retries: number): Effect.Effect<void> {
    return Effect.async((resume) => {
      const waiter = { retries, admit: () => resume(Effect.void) }
      this.waiters.add(waiter)
      if (this.waiters.size === 1) this.alarm.set(this.until - this.clock.unsafeCurrentTimeMillis())
      return Effect.sync(() => {
        this.waiters.delete(waiter)
        if (this.waiters.size === 0) this.alarm.clear()
      })
    })
  }

  private admitWave(): void {
    const leftMs = this.until - this.clock.unsafeCurrentTimeMillis()
    if (leftMs > 0) return this.alarm.set(leftMs)
    for (const waiter of [...this.waiters].sort((a, b) => b.retries - a.retries).slice(0, this.wave)) {
      this.waiters.delete(waiter)
      waiter.admit()
    }
    this.wave = Math.ceil(this.wave * GROWTH)
    if (this.waiters.size > 0) this.alarm.set(WAVE_MS)
  }
}

/** Tenants come and go, so accounts whose pause is over are forgotten once there are this many. */
const MAX_REMEMBERED = 1000

/** The cool-downs of a process. */
export class Cooldowns {
  private readonly byAccount = new Map<string, Cooldown>()
  private readonly byService = new WeakMap<Models["Type"], Map<string, Cooldown>>()

  constructor(private readonly clock: AwakeClock) {}

  /** That of a model's address and key. Where those are unknown, only models of the same service can share one. */
  of(models: Models["Type"], { account, provider }: Model): Cooldown {
    const known = account === undefined ? (this.byService.get(models) ?? new Map<string, Cooldown>()) : this.byAccount
    const found = known.get(account ?? provider)
    if (found !== undefined) return found
    if (account === undefined) this.byService.set(models, known)
    if (known.size >= MAX_REMEMBERED) for (const [name, { isOn }] of known) if (!isOn) known.delete(name)
    const cooldown = new Cooldown(this.clock)
    known.set(account ?? provider, cooldown)
    return cooldown
  }
}
