import { createHash, pbkdf2, randomBytes } from "node:crypto"
import { readFile } from "node:fs/promises"
import { setTimeout as wait } from "node:timers/promises"
import { promisify } from "node:util"
import { gzip, gzipSync } from "node:zlib"
import { expect, it } from "@effect/vitest"
import { Effect, FastCheck, Fiber, Schema } from "effect"
import { vi } from "vitest"
import { Agent, Subagents, Tool } from "../../src/index.js"
import { Scenario, Step, simulate, Virtual } from "../../src/testing/index.js"

const model = ({ turn, results }) => [
  Step.pause(100),
  turn < 2 ? Step.call("act") : Step.call("report_outcome", { outcome: results[0] })
]
const withTool = (run, { tasks = ["a"], ...options } = {}) => {
  const tool = Tool.make({ name: "act", description: "Acts.", input: Schema.Struct({}), run })
  const agent = Agent.make({ name: "worker", model: "haiku", tools: [tool] })
  const program = Effect.flatMap(Subagents.session("s"), (session) => session.forEach(agent, tasks, { key: "k" }))
  return simulate(program, { agents: [agent], model, promises: true, ...options })
}
const withAsync = (code, options?) => withTool(() => Effect.promise(code), options)

it.effect("replays async tools exactly under generated faults, alone or beside other simulations and real timers", () =>
  Effect.gen(function* () {
    const played = (scenario) => {
      let calls = 0
      const code = async () => {
        const call = calls++
        for (let hop = 0; hop < call % 4; hop++)
          await new Promise((done) => (hop % 2 ? process.nextTick(done) : queueMicrotask(done)))
        return `call ${call} of ${calls}`
      }
      return Effect.map(withAsync(code, { tasks: ["a", "b", "c"], scenario }), (trace) => {
        expect(trace.violations).toEqual([])
        return trace.journal
      })
    }
    const scenarios = FastCheck.sample(Scenario.arbitrary({ without: ["Freeze"] }), { seed: 1, numRuns: 20 })
    const alone = yield* Effect.forEach(scenarios, played)
    const noise = yield* Effect.fork(Effect.forever(Effect.promise(() => wait(1))))
    expect(yield* Effect.forEach(scenarios, played, { concurrency: "unbounded" })).toEqual(alone)
    yield* Fiber.interrupt(noise)
  })
)

it.effect("lets no virtual time pass while a promise settles, also one that a later step resolves", () =>
  Effect.gen(function* () {
    const program = Effect.suspend(() => {
      let open
      const gate = new Promise((resolve) => (open = resolve))
      const waited = Effect.timed(
        Effect.timeout(
          Effect.promise(() => gate),
          6000
        )
      )
      return Effect.zipLeft(
        waited,
        Effect.delay(
          Effect.sync(() => open("opened")),
          5000
        ),
        { concurrent: true }
      )
    })
    expect((yield* Virtual.run(program, { promises: true })).map(String)).toEqual(["Duration(5s)", "opened"])
  })
)

it.effect("gives a rejection to the model, and times out a promise that never settles", () =>
  Effect.gen(function* () {
    const rejected = yield* withTool(() =>
      Effect.tryPromise({ try: () => Promise.reject(new Error("no")), catch: String })
    )
    const hung = yield* withAsync(() => new Promise(() => {}))
    expect([rejected, hung].map(({ value }) => value[0].outcome)).toEqual([
      "Error: no",
      expect.stringContaining("timed out")
    ])
  })
)

it.effect.each([
  ["timer", () => wait(1)],
  ["timer", () => new Promise((done) => setImmediate(done))],
  ["I/O operation", () => readFile("package.json")],
  ["I/O operation", () => promisify(pbkdf2)("a", "b", 1, 8, "sha256")],
  ["I/O operation", () => promisify(gzip)("a")]
])("still halts at a real %s, even after an await (%#)", ([what, start]) =>
  Effect.map(
    withAsync(() => Promise.resolve().then(() => start())),
    ({ violations }) =>
      expect(violations).toEqual([
        { invariant: "replayable", message: expect.stringMatching(`real ${String(what)} .*Promises.test`) }
      ])
  )
)

it.effect("halts when something from outside wakes a fiber", () =>
  Effect.gen(function* () {
    let turns = 0
    // If it settled before the simulation had begun to wait for it, that would be no fault.
    const outside = vi.waitUntil(() => turns > 10, { timeout: 30_000, interval: 5 })
    const busy = Effect.forever(Effect.promise(async () => turns++))
    const halted = yield* Effect.flip(
      Virtual.run(
        Effect.race(
          Effect.promise(() => outside),
          busy
        ),
        { promises: true }
      )
    )
    expect(halted.message).toContain("started outside the simulation")
  })
)

it.effect("does not halt at synchronous hashing, compression or printing", () =>
  Effect.gen(function* () {
    const { violations } = yield* withAsync(async () => {
      console.log(await Promise.resolve("An async tool may print."))
      return createHash("sha256")
        .update(gzipSync(randomBytes(8)))
        .digest("hex")
    })
    expect(violations).toEqual([])
  })
)

it.effect("stops when it is interrupted", () =>
  Effect.gen(function* () {
    let turns = 0
    const fiber = yield* Effect.fork(
      Virtual.run(Effect.forever(Effect.promise(async () => turns++)), { promises: true })
    )
    while (turns === 0) yield* Effect.promise(() => wait(1))
    yield* Fiber.interrupt(fiber)
    const before = turns
    yield* Effect.promise(() => wait(5))
    expect(turns).toBe(before)
  })
)

it.effect("points to the option when a promise halts a simulation without it", () =>
  Effect.map(
    withAsync(async () => "seen", { promises: false }),
    ({ violations }) => expect(violations[0].message).toContain("`promises: true`")
  )
)
