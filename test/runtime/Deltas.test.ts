import { describe, expect, it } from "@effect/vitest"
import { Effect, FastCheck, Fiber, Layer, Stream } from "effect"
import { Agent, type Delta, Providers, Subagents } from "../../src/index.js"
import { ModelServer, Scenario, Step, simulate, Virtual } from "../../src/testing/index.js"
import { hosts, memory } from "../support/hosts.js"
import { launch, look, virtual } from "../support/runtime.js"

const collect = <E>(deltas: Stream.Stream<Delta, E>) => Effect.map(Stream.runCollect(deltas), (all) => [...all])
const brief = (deltas: ReadonlyArray<Delta>) => deltas.map(({ _tag, text }) => `${_tag} ${text}`.trim())

/** The text that a client would show for one run. */
const shown = (deltas: ReadonlyArray<Delta>, run = deltas[0]?.run) =>
  deltas
    .filter((delta) => delta.run === run && delta._tag !== "Reasoning")
    .reduce((text, delta) => text.slice(0, text.length - (delta.withdrawn ?? 0)) + delta.text, "")

const slowly = (...texts: Array<string>) => texts.flatMap((text) => [Step.pause("1 second"), Step.say(text)])
const Plain = Agent.make({ name: "plain", model: "anthropic/worker" })

it.live("each piece of text and reasoning comes as it is written, until the run ends", () =>
  virtual(
    { worker: [[Step.pause(10), Step.think("Hm."), ...slowly("a", "b"), Step.say("c"), look], slowly("d")] },
    function* ({ session }) {
      const run = yield* session.spawn("work", "go")
      const start = yield* Effect.clockWith((clock) => clock.currentTimeMillis)
      const timed = Stream.mapEffect(run.deltas, (delta) =>
        Effect.clockWith((clock) => Effect.map(clock.currentTimeMillis, (now) => [delta, now - start]))
      )
      const at = (ms: number, _tag: string, text: string) => [{ _tag, run: run.id, text }, ms]
      expect([...(yield* Stream.runCollect(timed))]).toEqual([
        at(10, "Reasoning", "Hm."),
        at(1010, "Text", "a"),
        at(2010, "Text", "b"),
        at(2010, "Text", "c"),
        at(3010, "Text", "d")
      ])
    }
  )
)

it.live("a run's are those of its whole tree, and a session's are those of all its runs and no other's", () => {
  const coordinator = [[...slowly("Asking."), launch("child")], slowly("Done.")]
  return virtual({ coordinator, worker: ({ task }) => slowly(`${task}!`) }, function* ({ session }) {
    const all = yield* Effect.fork(collect(Stream.interruptAfter(session.deltas, "1 minute")))
    yield* (yield* Subagents.session("other")).spawn("work", "stranger")
    yield* Effect.fork(Effect.delay(session.spawn("work", "sibling"), 500))
    const boss = yield* session.spawn("boss", "go")
    expect(brief(yield* collect(boss.deltas))).toEqual(["Text Asking.", "Text child!", "Text Done."])
    expect(brief(yield* Fiber.join(all))).toEqual(["Text Asking.", "Text sibling!", "Text child!", "Text Done."])
    expect(brief(yield* collect(boss.deltas)).sort()).toEqual(["Text Asking.", "Text Done.", "Text child!"])
  })
})

it.live("a reply that breaks off is taken back, and so is one that a middleware changes", () => {
  const model = (call, next) => Effect.map(next(call), () => ({ parts: [{ _tag: "Text", text: "Card [hidden]" }] }))
  return virtual(
    { worker: [[...slowly("Half"), Step.cut], slowly("Card ", "4111")], middleware: { model } },
    function* ({ session }) {
      const deltas = yield* collect((yield* session.spawn("work", "go")).deltas)
      expect(brief(deltas)).toEqual([
        "Text Half",
        "Restarted",
        "Text Card",
        "Text 4111",
        "Restarted",
        "Text Card [hidden]"
      ])
      expect(shown(deltas)).toBe("Card [hidden]")
    }
  )
})

it.live("a reader that comes late gets the round from its start, and then each piece as it comes", () =>
  virtual({ worker: ({ turn }) => slowly(...(turn === 0 ? "old" : "abcdefgh").split("")) }, function* ({ session }) {
    const run = yield* session.spawn("work", "go")
    yield* run.await
    yield* Effect.fork(run.send("again"))
    yield* Effect.sleep(3200)
    const both = [run.deltas, Stream.interruptAfter(session.deltas, "1 minute")]
    for (const deltas of yield* Effect.forEach(both, collect, { concurrency: 2 })) {
      expect([shown(deltas), brief(deltas).slice(-3)]).toEqual(["abcdefgh", ["Text f", "Text g", "Text h"]])
    }
  })
)

it.live("a reader that joins a reply has its start at once, and does not wait for a checkpoint", () =>
  virtual(
    { worker: ["abcdefghij".split("").flatMap((text) => [Step.say(text), Step.pause(400)])] },
    function* ({ session }) {
      const run = yield* session.spawn("work", "go")
      for (const [wait, start] of [
        [1000, "abc"],
        [1990, "abcdefgh"]
      ]) {
        yield* Effect.sleep(wait)
        const both = [run.deltas, session.deltas].map((deltas) => collect(Stream.interruptAfter(deltas, 10)))
        expect((yield* Effect.all(both, { concurrency: 2 })).map((deltas) => shown(deltas))).toEqual([start, start])
      }
    }
  )
)

it.live("a late reader gets the children of the latest round and no others, though no time has passed", () =>
  virtual(
    {
      coordinator: [[launch("first")], [Step.say("1")], [launch("second")], [Step.say("2")]],
      worker: ({ task }) => [Step.say(task)]
    },
    function* ({ session }) {
      const boss = yield* session.spawn("boss", "go")
      yield* boss.await
      expect(brief(yield* collect(boss.deltas))).toEqual(["Text 1", "Text first"])
      yield* boss.send("again")
      expect(brief(yield* collect(boss.deltas))).toEqual(["Text 2", "Text second"])
    }
  )
)

it.live("a reader that stops slows no run, holds a bounded part, and later gets all the text", () => {
  const words = Array.from({ length: 30_000 }, (_, n) => `${n} `)
  return virtual({ worker: [[...slowly("Go: "), Step.pause(100), ...words.map(Step.say)]] }, function* ({ session }) {
    const run = yield* session.spawn("work", "go")
    const stalled = Stream.tap(run.deltas, ({ text }) => (text === "Go: " ? Effect.sleep("1 hour") : Effect.void))
    const reader = yield* Effect.fork(collect(stalled))
    expect((yield* run.await).durationMs).toBe(1100)
    const deltas = yield* Fiber.join(reader)
    expect(shown(deltas)).toBe(`Go: ${words.join("")}`)
    expect(deltas.length).toBeLessThan(10_000)
  })
})

describe("from another process", () => {
  it.live("they are the stored checkpoints", () =>
    Virtual.run(
      Effect.gen(function* () {
        const life = hosts(yield* memory, [Plain], () =>
          "abcdefghijklmnopqrst".split("").flatMap((text) => [Step.pause(300), Step.say(text)])
        )
        yield* life(function* (session) {
          const { id } = yield* session.spawn(Plain, "go")
          const deltas = yield* life(function* (other) {
            return yield* collect((yield* other.get(id)).deltas)
          })
          expect([shown(deltas), deltas.length]).toEqual(["abcdefghijklmnopqrst", 3])
        })
      })
    )
  )

  it.live("a session's go on across a deploy, and take back what it cut off", () =>
    Virtual.run(
      Effect.gen(function* () {
        const life = hosts(yield* memory, [Plain], () => slowly("a", "b", "c"))
        const watcher = yield* Effect.fork(
          life(function* (session) {
            return yield* collect(Stream.interruptAfter(session.deltas, "1 minute"))
          })
        )
        yield* life(function* (session) {
          yield* Effect.zipRight(session.spawn(Plain, "go"), Effect.sleep(2200))
        })
        yield* life(function* (session) {
          yield* Effect.zipRight(session.recover, session.idle)
        })
        const deltas = yield* Fiber.join(watcher)
        expect([shown(deltas), brief(deltas).includes("Restarted")]).toEqual(["abc", true])
      })
    )
  )
})

it.live("under any faults and schedule, what a reader shows of a completed run is its stored replies", () =>
  Effect.gen(function* () {
    const program = Effect.gen(function* () {
      const run = yield* (yield* Subagents.session("s")).spawn(Plain, "go", { key: "one" })
      return yield* Effect.forEach([0, 1500, 3500], (ms) => Effect.delay(collect(run.deltas), ms), { concurrency: 3 })
    })
    const model = ({ turn }) => [Step.think("Hm."), ...slowly("a", "bb"), Step.say("c"), ...(turn === 0 ? [look] : [])]
    let checked = 0
    for (const scenario of FastCheck.sample(Scenario.arbitrary(), { seed: 3, numRuns: 100 })) {
      const { violations, exit, runs } = yield* simulate(program, { agents: [Plain], model, scenario })
      expect(violations, Scenario.show(scenario)).toEqual([])
      if (exit._tag === "Failure" || runs[0].status !== "completed" || runs[0].round > 1) continue
      const stored = runs[0].events.flatMap(({ parts = [] }) =>
        parts.flatMap((part) => (part._tag === "Text" ? part.text : []))
      )
      for (const deltas of exit.value) expect(shown(deltas), Scenario.show(scenario)).toBe(stored.join(""))
      checked++
    }
    expect(checked).toBeGreaterThan(40)
  })
)

it.scopedLive.each(["anthropic/claude-sonnet-4-5", "openai/gpt-5.4", "openai-chat/qwen3", "google/gemini-2.5-flash"])(
  "%s streams its reasoning and its text piece by piece",
  (id) =>
    Effect.gen(function* () {
      let isListening = false
      const server = yield* ModelServer.serve(() => [
        Step.until(() => isListening),
        ...["Let ", "me ", "see."].map(Step.think),
        ...["One ", "two ", "three."].map(Step.say)
      ])
      const models = Providers.layerWith({
        models: { main: { id, baseUrl: server.url + (id.startsWith("openai") ? "/v1" : "") } }
      })
      const deltas = yield* Effect.gen(function* () {
        const run = yield* (yield* Subagents.session()).spawn("plain", "go")
        const reader = yield* Effect.fork(collect(run.deltas))
        yield* Effect.delay(
          Effect.sync(() => (isListening = true)),
          20
        )
        return yield* Fiber.join(reader)
      }).pipe(
        Effect.scoped,
        Effect.provide(
          Layer.provide(Subagents.layer({ agents: [Agent.make({ name: "plain", model: "main" })] }), models)
        )
      )
      expect(brief(deltas)).toEqual([
        "Reasoning Let",
        "Reasoning me",
        "Reasoning see.",
        "Text One",
        "Text two",
        "Text three."
      ])
    })
)
