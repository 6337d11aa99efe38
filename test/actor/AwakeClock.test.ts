import { describe, expect, it } from "@effect/vitest"
import { Clock, Duration, Effect } from "effect"
import { DetectSuspension } from "../../src/actor/DetectSuspension.js"
import { AwakeClock, Watchdog } from "../../src/actor/index.js"
import { settle } from "./actors.js"

/** An awake clock over one that is moved by hand: `pass` wakes sleepers on time, and `freeze` wakes them late. */
const rig = Effect.gen(function* () {
  let now = 0
  const sleepers = new Set()
  const base = {
    [Clock.ClockTypeId]: Clock.ClockTypeId,
    unsafeCurrentTimeMillis: () => now,
    sleep: (duration) =>
      Effect.async((resume) => {
        if (Duration.isZero(duration)) return resume(Effect.void)
        const sleeper = { at: now + Duration.toMillis(duration), resume }
        sleepers.add(sleeper)
        return Effect.sync(() => sleepers.delete(sleeper))
      })
  }
  const freeze = (ms) =>
    Effect.gen(function* () {
      yield* settle
      now += ms
      for (const sleeper of sleepers) if (sleeper.at <= now && sleepers.delete(sleeper)) sleeper.resume(Effect.void)
      yield* settle
    })
  const pass = (ms) => Effect.repeatN(freeze(500), ms / 500 - 1)
  const clock = yield* AwakeClock.make.pipe(Effect.withClock(base), Effect.provideService(DetectSuspension, true))
  return { clock, pass, freeze, sleepers }
})

describe("an awake clock", () => {
  it.scoped("charges a sleep nothing for a freeze, and reports the freeze once", () =>
    Effect.gen(function* () {
      const { clock, pass, freeze } = yield* rig
      const gaps = []
      clock.onSuspended((ms) => gaps.push(ms))
      const sleep = yield* Effect.fork(Effect.withClock(Effect.sleep("3 seconds"), clock))
      yield* pass(1000)
      yield* freeze(60_000)
      yield* pass(1500)
      expect([sleep.unsafePoll(), gaps, clock.unsafeCurrentTimeMillis()]).toEqual([null, [60_000], 62_500])
      yield* pass(500)
      expect(sleep.unsafePoll()).not.toBeNull()
    })
  )

  it.scoped("rings alarms in order, by their last setting, and then holds no timer", () =>
    Effect.gen(function* () {
      const { clock, pass, sleepers } = yield* rig
      const rung = []
      const [late, early, cleared] = ["late", "early", "cleared"].map((name) => clock.alarm(() => rung.push(name)))
      for (const alarm of [late, early, cleared]) alarm.set(100)
      late.set(900)
      early.set(800)
      cleared.clear()
      yield* pass(2000)
      expect([rung, sleepers.size]).toEqual([["early", "late"], 0])
    })
  )

  it.scoped("rings alarms that are due together in the order of their start, whichever were cleared", () =>
    Effect.gen(function* () {
      const { clock, pass } = yield* rig
      const rung = []
      const alarms = [0, 1, 2, 3, 4, 5].map((n) => clock.alarm(() => rung.push(n)))
      for (const alarm of alarms) alarm.set(100)
      for (const n of [1, 0, 0]) alarms[n].clear()
      alarms[0].set(100)
      alarms[3].set(100)
      yield* pass(100)
      expect(rung).toEqual([2, 3, 4, 5, 0])
    })
  )

  it.scopedLive("sees the real process stand still", () =>
    Effect.gen(function* () {
      const clock = yield* AwakeClock.make
      const gaps = []
      yield* Effect.acquireRelease(
        Effect.sync(() => clock.onSuspended((ms) => gaps.push(ms))),
        Effect.sync
      )
      const before = clock.awakeMs()
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1600)
      expect([clock.awakeMs() - before, gaps.length]).toEqual([0, 1])
    })
  )
})

describe("a watchdog", () => {
  const watched = Effect.map(rig, (parts) => {
    const stalls = []
    return { ...parts, stalls, watchdog: Watchdog.make(parts.clock, (stall) => stalls.push(stall)) }
  })

  it.scoped("judges silence by the phase of the last sign of life", () =>
    Effect.gen(function* () {
      const { watchdog, stalls, pass } = yield* watched
      watchdog.expect("connecting", 1000)
      yield* pass(500)
      watchdog.expect("reading", 2000)
      yield* pass(1500)
      expect(stalls).toEqual([])
      yield* pass(3000)
      expect(stalls).toEqual([{ phase: "reading", silentMs: 2000 }])
    })
  )

  it.scoped("starts its deadline again after a freeze, even one that ends just past it", () =>
    Effect.gen(function* () {
      const { watchdog, stalls, pass, freeze } = yield* watched
      watchdog.expect("reading", 3000)
      yield* pass(1000)
      yield* freeze(2001)
      yield* pass(2500)
      expect(stalls).toEqual([])
      yield* pass(500)
      expect(stalls).toEqual([{ phase: "reading", silentMs: 4000 }])
    })
  )

  it.scoped("expects nothing at rest", () =>
    Effect.gen(function* () {
      const { watchdog, stalls, pass } = yield* watched
      watchdog.expect("reading", 500)
      watchdog.rest()
      yield* pass(2000)
      expect(stalls).toEqual([])
    })
  )
})
