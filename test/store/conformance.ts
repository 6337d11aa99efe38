import { expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import * as Scheduler from "effect/Scheduler"
import type * as Scope from "effect/Scope"
import type { YieldWrap } from "effect/Utils"
import type { Append, Filter, Posted, Service, StoreError } from "../../src/store/Store.js"
import { closable, end, ids, launch, next, resume, settled, streamed } from "./fixtures.js"

type Step = Effect.Effect<unknown, unknown, Scope.Scope>
type Connect = Effect.Effect<Service, StoreError, Scope.Scope>

export const steer = (run: string, text: string): Posted => ({ run, command: { _tag: "Steer", id: text, text } })

/** Starts an operation, and checks that it waits. */
export const waiting = <A, E>(operation: Effect.Effect<A, E>) =>
  Effect.gen(function* () {
    const fiber = yield* Effect.fork(operation)
    yield* Effect.sleep("70 millis")
    expect(fiber.unsafePoll()).toBeNull()
    return fiber
  })

/** Interrupts an operation after so many of its fiber's steps. */
const interruptedAfter = <A, E>(steps: number, operation: Effect.Effect<A, E>) =>
  Effect.withFiberRuntime<A, E>((self) => {
    const isDue: Scheduler.Scheduler["shouldYield"] = (fiber) => {
      if (fiber !== self || steps-- !== 0) return false
      self.unsafeInterruptAsFork(self.id())
      return 0
    }
    return Effect.withScheduler(
      operation,
      Scheduler.make((...task) => Scheduler.defaultScheduler.scheduleTask(...task), isDue)
    )
  })

const sorted = (_: string, value: unknown) =>
  typeof value === "object" && value !== null && !Array.isArray(value)
    ? Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))
    : value

/** What every store promises. `database` makes an empty one, and gives the way to connect to it. */
export const conformance = (database: Effect.Effect<Connect, never, Scope.Scope>) => {
  const test = (name: string, body: (store: Service, connect: Connect) => Generator<YieldWrap<Step>>) =>
    it.scopedLive(name, () =>
      Effect.gen(function* () {
        const connect = yield* database
        yield* body(yield* connect, connect)
      })
    )

  test("an empty store reads as empty", function* (store) {
    expect(yield* store.row("a")).toBeUndefined()
    expect(yield* store.position).toBe(0)
    const lists = yield* Effect.all([store.rows({}), store.events("a"), store.orphans, store.inbox()])
    expect(lists).toEqual([[], [], [], []])
    expect(yield* store.append([])).toEqual(new Set())
  })

  test("large text comes back whole, wherever it stands and whatever it holds", function* (store, connect) {
    const odd = `\0"\\\ud83d ${"é😀\n\n".repeat(900)}`
    const text = `Intro\n\n<file name="a">\n${odd}\n</file>\n\n${odd.replace("\ud83d", "\ud83e")}\n\nEnd`
    const item = JSON.parse(`{"$texts": [1], "__proto__": ${JSON.stringify(text)}, "list": [${JSON.stringify(odd)}]}`)
    const first = launch("a", { task: text, item, maxTurns: Infinity })
    const last = end(first, text)
    yield* store.append([first, last])
    const other = yield* connect
    const read = [(yield* other.row("a"))?.state, yield* other.events("a"), yield* other.inbox()]
    expect(JSON.stringify(read, sorted)).toBe(
      JSON.stringify([last.state, [...first.events, ...last.events], last.deliver], sorted)
    )
    expect((yield* other.tail({ after: 0, limit: 9 }))[1].event).toMatchObject({ outcome: text })
    expect((yield* other.rows({}))[0].state).toMatchObject({ task: text, maxTurns: Infinity })
  })

  test("erasing a run spares the text that it shares with another", function* (store) {
    const task = "shared ".repeat(999)
    yield* store.append([...settled("a", { task }), ...settled("b", { task })])
    yield* store.erase(yield* store.retire(["a"], 1))
    expect((yield* store.rows({})).map(({ state }) => state.task)).toEqual([task])
  })

  test("a session is tallied, and endings are read by id", function* (store) {
    const usage = { inputTokens: 7, cachedInputTokens: 0, outputTokens: 0, costUsd: 0.25 }
    const spent = (first: Append) => next(first, { _tag: "ModelFailed", at: 2, usage })
    const [a, b] = [launch("a", { handle: "c9" }), launch("b", { handle: "c10", agent: 'é"\n' })]
    const child = launch("c", { parent: "a", delegated: true, handle: "c77" })
    yield* store.append([
      a,
      spent(a),
      end(spent(a), "long ".repeat(999)),
      b,
      end(b),
      child,
      spent(child),
      launch("d", { session: "t" })
    ])
    const launches = new Map(Object.entries({ translate: 2, 'é"\n': 1 }))
    expect(yield* store.tally("s")).toEqual({ tokens: 14, costUsd: 0.5, delegated: 1, launches, lastHandle: "c10" })
    expect(yield* store.tally("none")).toMatchObject({ tokens: 0, launches: new Map(), lastHandle: undefined })
    expect([yield* store.inboxIds({ session: "s" }), yield* store.inboxIds({ run: "a" })]).toEqual([["a#1", "b#1"], []])
    expect(yield* store.endings(["b#1", "gone#1"])).toEqual(end(b).deliver)
  })

  test("another connection reads what was appended", function* (store, connect) {
    const first = launch("a", { item: { language: "fr" } })
    const second = next(first, { _tag: "Working", at: 2 }, streamed("hello"))
    yield* store.append([first])
    expect(yield* store.append([second])).toEqual(new Set())
    const other = yield* connect
    expect(yield* other.row("a")).toEqual({ state: second.state, seq: 3, epoch: 1, retiredAt: null })
    expect(yield* other.events("a")).toEqual([...first.events, ...second.events])
    expect(yield* other.events("a", 2)).toEqual([streamed("hello")])
  })

  test("an append with no events changes only the state", function* (store) {
    const first = launch("a")
    yield* store.append([first])
    const position = yield* store.position
    yield* store.append([{ ...next(first), state: { ...first.state, heardAt: 9 } }])
    expect(yield* store.row("a")).toMatchObject({ seq: 1, state: { heardAt: 9 } })
    expect(yield* store.position).toBe(position)
  })

  test("a fenced append changes nothing, and spares the rest of its batch", function* (store) {
    const [a, b] = [launch("a"), launch("b")]
    yield* store.append([a, b, end(b)])
    const stale = { ...end(a), expectedSeq: 2, collect: ["b#1"] }
    const batch = [stale, launch("c"), { ...launch("d"), epoch: 0 }, { ...launch("e"), expectedSeq: 1 }, b]
    expect(yield* store.append(batch)).toEqual(new Set(["a", "d", "e", "b"]))
    expect(ids(yield* store.rows({}))).toEqual(["a", "b", "c"])
    expect((yield* store.row("a"))?.state).toEqual(a.state)
    expect(yield* store.inbox()).toEqual(end(b).deliver)
  })

  test("only a higher epoch takes a run, and its old owner is then fenced", function* (store, connect) {
    const other = yield* connect
    const first = launch("a")
    const more = next(first, streamed("x"))
    yield* store.append([first])
    expect(yield* other.append([more])).toEqual(new Set(["a"]))
    expect(yield* other.append([{ ...next(first), epoch: 2 }])).toEqual(new Set())
    expect(yield* store.append([more])).toEqual(new Set(["a"]))
    expect(yield* store.append([{ ...more, epoch: 2 }])).toEqual(new Set(["a"]))
    expect(yield* other.append([more])).toEqual(new Set(["a"]))
    expect(yield* other.append([{ ...more, epoch: 2 }])).toEqual(new Set())
  })

  test("a batch of any size keeps its order", function* (store) {
    const launches = Array.from({ length: 343 }, (_, n) => launch(`r${343 - n}`))
    const names = launches.map(({ state }) => state.id)
    expect(yield* store.append([...launches, ...launches.map((first) => end(first))])).toEqual(new Set())
    expect(ids(yield* store.rows({ live: false }))).toEqual(names)
    expect((yield* store.inbox()).map(({ record }) => record.id)).toEqual(names)
    expect((yield* store.tail({ after: 0, limit: Infinity })).map(({ run }) => run)).toEqual([...names, ...names])
  })

  test("every field of a filter must match", function* (store) {
    yield* store.append([
      launch("p"),
      launch("q", { session: "t" }),
      ...settled("q1", { session: "t", parent: "q" }),
      ...settled("p1", { parent: "p" }),
      launch("p2", { parent: "p" })
    ])
    yield* store.retire(["p1"], 5)
    const cases: Array<[Filter, string]> = [
      [{}, "p q q1 p1 p2"],
      [{ session: "t" }, "q q1"],
      [{ parents: ["p", "q", "p"] }, "q1 p1 p2"],
      [{ parents: [] }, ""],
      [{ parents: ["p", "q"], session: "s", live: true }, "p2"],
      [{ live: true }, "p q p2"],
      [{ live: false }, "q1 p1"],
      [{ retired: true }, "p1"],
      [{ retired: false, live: false }, "q1"],
      [{ after: "q", limit: 2 }, "q1 p1"],
      [{ after: "q", session: "s" }, "p1 p2"],
      [{ after: "unknown" }, ""],
      [{ limit: 0 }, ""]
    ]
    for (const [filter, expected] of cases) {
      expect(ids(yield* store.rows(filter)).join(" "), JSON.stringify(filter)).toBe(expected)
    }
  })

  test("any text comes back as it went in", function* (store) {
    const text = "nul\0 half\ud83d other\udc00 😀 '\"\\u0041 \n"
    const first = launch(text, { session: text, parent: `${text}p`, task: text })
    const last = end(first, text)
    yield* store.append([first, launch("twin", { session: text.replace("\ud83d", "\ud83e") })])
    yield* store.post(steer(text, text))
    expect(yield* store.takeCommands).toEqual([steer(text, text)])
    yield* store.append([last])
    expect((yield* store.rows({ session: text })).map(({ state }) => state)).toEqual([last.state])
    expect(ids(yield* store.rows({ parents: [`${text}p`] }))).toEqual([text])
    expect(yield* store.events(text, 1)).toEqual(last.events)
    expect(yield* store.tail({ after: 0, limit: 1, session: text })).toMatchObject([{ run: text }])
    expect(yield* store.inbox({ run: `${text}p` })).toEqual(last.deliver)
    yield* store.collect([`${text}#1`])
    expect(yield* store.retire([text], 1)).toEqual([text])
    yield* store.modify(text, () => [null, text])
    expect(yield* store.modify(text, (value) => [value, value])).toBe(text)
  })

  test("a cap that is off stays off", function* (store) {
    const first = launch("a", { maxTurns: Infinity })
    yield* store.append([first, end(first)])
    expect((yield* store.row("a"))?.state).toEqual(end(first).state)
    expect((yield* store.events("a"))[0]).toEqual(first.events[0])
    expect(yield* store.inbox()).toEqual(end(first).deliver)
  })

  test("an ending lies once in its parent's inbox, or its session's, until it is collected", function* (store) {
    const [parent, child, top] = [launch("x"), launch("c", { parent: "x" }), launch("t", { session: "x" })]
    const again = { ...next(end(child)), deliver: end(child).deliver }
    yield* store.append([parent, child, top, end(top), end(child), again])
    yield* store.append([again])
    expect(yield* store.inbox({ run: "x" })).toEqual(end(child).deliver)
    expect(yield* store.inbox({ session: "x" })).toEqual(end(top).deliver)
    expect(yield* store.inbox({ session: "s" })).toEqual([])
    expect((yield* store.inbox()).map(({ id }) => id)).toEqual(["t#1", "c#1"])
    yield* store.append([{ ...next(parent), collect: ["c#1"] }])
    yield* store.collect(["t#1", "unknown"])
    expect(yield* store.inbox()).toEqual([])
  })

  test("deliveries and collections in one batch apply in order", function* (store) {
    const [a, b] = [launch("a"), launch("b")]
    yield* store.append([{ ...a, collect: ["b#1"] }, b, end(a), { ...end(b), collect: ["a#1"] }])
    expect(yield* store.inbox()).toEqual(end(b).deliver)
  })

  test("tail pages through commits, and waits for one of its session", function* (store, connect) {
    const [a, b] = [launch("a"), launch("b", { session: "t" })]
    yield* store.append([a, b, next(a, streamed("1"))])
    const page = yield* store.tail({ after: 0, limit: 2 })
    expect(page.map(({ run }) => run)).toEqual(["a", "b"])
    const after = yield* store.position
    const rest = yield* store.tail({ after: page[1].position, limit: 9 })
    expect(rest).toEqual([{ position: after, run: "a", seq: 1, event: streamed("1") }])
    const own = yield* waiting(store.tail({ after, limit: 9 }))
    yield* store.append([launch("c")])
    expect(yield* Fiber.join(own)).toMatchObject([{ run: "c" }])
    const theirs = yield* waiting((yield* connect).tail({ after, limit: 9, session: "t" }))
    yield* store.append([launch("d"), next(b, streamed("2"))])
    expect(yield* Fiber.join(theirs)).toMatchObject([{ run: "b", event: streamed("2") }])
  })

  test("closing a connection makes orphans of its live runs, until they are claimed", function* (store, connect) {
    const [other, close] = yield* closable(connect)
    const b = launch("b")
    yield* store.append([launch("a")])
    yield* other.append([b, ...settled("c"), launch("d")])
    expect(yield* store.orphans).toEqual([])
    yield* close
    expect(ids(yield* store.orphans)).toEqual(["b", "d"])
    expect((yield* Effect.flip(other.append([next(b, streamed("late"))])))._tag).toBe("StoreError")
    yield* store.append([{ ...next(b), epoch: 2 }])
    expect(ids(yield* store.orphans)).toEqual(["d"])
  })

  test("changed waits for an event, a lost owner or an erasure", function* (store, connect) {
    const [other, close] = yield* closable(connect)
    const a = launch("a")
    yield* other.append([a, ...settled("b")])
    yield* store.changed("a", 0)
    yield* store.changed("unknown", 0)
    const event = yield* waiting(store.changed("a", 1))
    yield* other.append([next(a, streamed("x"))])
    yield* Fiber.join(event)
    const lost = yield* waiting(store.changed("a", 2))
    yield* close
    yield* Fiber.join(lost)
    const erased = yield* waiting(store.changed("b", 2))
    yield* store.erase(yield* store.retire(["b"], 1))
    yield* Fiber.join(erased)
  })

  test("settled waits for an ending or a lost owner, and not for an event", function* (store, connect) {
    const [other, close] = yield* closable(connect)
    const a = launch("a")
    const more = next(a, streamed("x"))
    yield* other.append([a, launch("b"), ...settled("c")])
    yield* store.settled("c")
    yield* store.settled("unknown")
    const [ended, lost] = yield* Effect.all([Effect.fork(store.settled("a")), Effect.fork(store.settled("b"))])
    yield* other.append([more])
    yield* waiting(Fiber.join(ended))
    yield* other.append([end(more)])
    yield* Fiber.join(ended)
    yield* waiting(Fiber.join(lost))
    yield* close
    yield* Fiber.join(lost)
  })

  test("commands reach the run's owner alone, once and in order", function* (store, connect) {
    const other = yield* connect
    yield* store.append([launch("a"), ...settled("ended")])
    yield* other.append([launch("b")])
    expect(yield* other.post(steer("ended", "x"))).toBe(false)
    expect(yield* other.post(steer("unknown", "x"))).toBe(false)
    for (const posted of [steer("a", "1"), steer("b", "2"), steer("a", "3")]) {
      expect(yield* other.post(posted)).toBe(true)
    }
    expect(yield* store.takeCommands).toEqual([steer("a", "1"), steer("a", "3")])
    const taker = yield* waiting(store.takeCommands)
    yield* store.post(steer("a", "4"))
    expect(yield* Fiber.join(taker)).toEqual([steer("a", "4")])
    expect(yield* other.takeCommands).toEqual([steer("b", "2")])
  })

  test("an ending drops a run's commands, and a claim takes them over", function* (store, connect) {
    const other = yield* connect
    const [a, b] = [launch("a"), launch("b")]
    yield* store.append([a, b])
    yield* store.post(steer("a", "dropped"))
    yield* store.post(steer("b", "kept"))
    yield* store.append([end(a)])
    const taker = yield* waiting(other.takeCommands)
    yield* other.append([resume(end(a)), { ...next(b), epoch: 2 }])
    expect(yield* Fiber.join(taker)).toEqual([steer("b", "kept")])
  })

  test("a take that is interrupted at any step loses no command", function* (store) {
    yield* store.append([launch("a")])
    const taken: Array<Posted> = []
    const keep = (commands: ReadonlyArray<Posted>) => void taken.push(...commands)
    let interrupted = 0
    for (let done = false; !done; ) {
      const posted = steer("a", `${interrupted}`)
      yield* store.post(posted)
      const taker = yield* Effect.fork(interruptedAfter(interrupted, Effect.tap(store.takeCommands, keep)))
      yield* Fiber.await(taker)
      done = taken.length > 0
      if (!done) {
        interrupted++
        keep(yield* Effect.timeout(store.takeCommands, "10 seconds"))
      }
      expect(taken.splice(0)).toEqual([posted])
    }
    expect(interrupted).toBeGreaterThan(0)
  })

  test("only a run that has ended and been collected is retired, until a claim", function* (store) {
    const undelivered = launch("undelivered")
    const [first, last] = settled("done")
    yield* store.append([launch("live"), undelivered, end(undelivered), first, last])
    expect(yield* store.retire(["live", "undelivered", "done", "done", "unknown"], 7)).toEqual(["done"])
    expect(yield* store.retire(["done"], 8)).toEqual([])
    yield* store.append([next(last)])
    expect((yield* store.row("done"))?.retiredAt).toBe(7)
    yield* store.append([resume(last)])
    expect((yield* store.row("done"))?.retiredAt).toBeNull()
  })

  test("erase takes a retired run with its journal and inbox, and nothing else", function* (store) {
    const child = launch("c", { parent: "p" })
    yield* store.append([child, end(child), ...settled("kept"), ...settled("p")])
    yield* store.retire(["p"], 1)
    const position = yield* store.position
    yield* store.erase(["p", "c", "kept", "unknown"])
    expect(ids(yield* store.rows({ session: "s" }))).toEqual(["c", "kept"])
    expect(yield* Effect.all([store.events("p"), store.inbox()])).toEqual([[], []])
    expect(yield* store.tail({ after: 0, limit: 9 })).toHaveLength(4)
    yield* store.append([launch("new")])
    expect(yield* store.tail({ after: position, limit: 9 })).toMatchObject([{ run: "new" }])
    expect(yield* store.events("new")).toHaveLength(1)
  })

  test("purge refuses while a run is held, then leaves nothing and reuses no position", function* (store, connect) {
    const [other, close] = yield* closable(connect)
    const b = launch("b")
    yield* other.append([launch("held"), b, end(b)])
    yield* store.post(steer("held", "old"))
    yield* store.modify("key", () => [null, "value"])
    const position = yield* store.position
    expect((yield* Effect.flip(store.purge)).message).toContain("1 live run (held)")
    expect(yield* store.rows({})).toHaveLength(2)
    yield* close
    yield* store.purge
    expect(yield* Effect.all([store.rows({}), store.events("b"), store.inbox()])).toEqual([[], [], []])
    expect(yield* store.modify("key", (value) => [value, value])).toBeUndefined()
    yield* store.append([launch("held")])
    expect((yield* store.tail({ after: 0, limit: 9 }))[0].position).toBeGreaterThan(position)
    yield* store.post(steer("held", "new"))
    expect(yield* store.takeCommands).toEqual([steer("held", "new")])
  })

  test("a budget adds up the calls that are stored, outlasts their runs, and goes with a purge", function* (store, connect) {
    const budget = "acme\0'"
    const usage = { inputTokens: 100, cachedInputTokens: 0, outputTokens: 20, costUsd: 0.25 }
    const call = (last: Append, costUsd: number | null = 0.25) => ({
      ...next(last, { _tag: "ModelFailed", at: 2, usage: { ...usage, costUsd } }),
      budget
    })
    const [a, b, c] = ["a", "b", "c"].map((id) => launch(id))
    yield* store.append([a, b, c])
    yield* store.append([call(a), call(b, null), { ...call(c), budget: "other" }])
    expect(yield* (yield* connect).append([call(call(a))])).toEqual(new Set(["a"]))
    yield* store.append([a, b, c].map((first) => ({ ...end(call(first)), deliver: [] })))
    yield* store.erase(yield* store.retire(["a", "b", "c"], 1))
    expect(yield* store.spent(budget)).toEqual({ tokens: 240, costUsd: 0.25 })
    yield* store.purge
    expect(yield* store.spent(budget)).toEqual({ tokens: 0, costUsd: 0 })
  })

  test("runs are found by their ids, and by the start of an id or a session", function* (store) {
    yield* store.append([launch("a_1", { session: "a%" }), launch("ab"), launch("a_2", { session: "a%" })])
    expect(ids(yield* store.rows({ ids: ["a_2", "none", "a_1"] }))).toEqual(["a_1", "a_2"])
    expect(yield* store.startingWith("a_", 5)).toEqual({ runs: ["a_1", "a_2"], sessions: [] })
    expect(yield* store.startingWith("a%", 5)).toEqual({ runs: [], sessions: ["a%"] })
    expect((yield* store.startingWith("a", 2)).runs).toHaveLength(2)
  })

  test("a lock has one holder, until its scope closes or its connection is gone", function* (store, connect) {
    const [other, close] = yield* closable(connect)
    yield* other.lock("job")
    yield* Effect.scoped(store.lock("another"))
    const release = yield* Effect.makeLatch()
    const held = yield* Effect.makeLatch()
    yield* waiting(Effect.scoped(Effect.all([store.lock("job"), held.open, release.await])))
    yield* waiting(held.await)
    yield* close
    yield* held.await
    const next = yield* waiting(store.lock("job"))
    yield* release.open
    yield* Fiber.join(next)
  })

  test("modify replaces a value atomically, and keeps it if the function throws", function* (store, connect) {
    const stores = [store, yield* connect]
    const add = (n: number) => stores[n % 2].modify("n", (value = "0") => [Number(value), `${Number(value) + 1}`])
    const counts = Array.from({ length: 20 }, (_, n) => n)
    const seen = yield* Effect.forEach(counts, add, { concurrency: "unbounded" })
    expect(new Set(seen)).toEqual(new Set(counts))
    const thrown = store.modify("n", () => {
      throw new Error("a defect")
    })
    expect(Exit.isFailure(yield* Effect.exit(thrown))).toBe(true)
    expect(yield* Effect.all([store.value("n"), store.value("none")])).toEqual(["20", undefined])
    expect(yield* store.modify("n", (value) => [value, ""])).toBe("20")
    expect(yield* store.modify("n", (value) => [value, undefined])).toBe("")
    expect(yield* store.modify("n", (value) => [value, value])).toBeUndefined()
  })
}
