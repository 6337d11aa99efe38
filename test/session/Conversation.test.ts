import { describe, expect, it } from "@effect/vitest"
import { Context, Effect, FastCheck, Fiber, Layer, Schema, Stream } from "effect"
import { Agent, Delegate, Durable, type Message, Subagents } from "../../src/index.js"
import * as Sqlite from "../../src/sqlite.js"
import { Store } from "../../src/store/Store.js"
import { Scenario, Step, simulate, Virtual } from "../../src/testing/index.js"
import { hosts, memory } from "../support/hosts.js"
import { eventsOf, folder, launch, live, look, report, virtual } from "../support/runtime.js"

const notes = ({ text }) => [Step.pause(100), Step.say([...new Set(text.match(/note-\d+/g))].join())]
const Chat = Agent.make({ name: "chat", model: "anthropic/worker", role: "coordinator" })
const PNG = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==",
  "base64"
)

describe("send", () => {
  it.live("steers a live run and resumes an ended one, and gives the typed ending that answers", () => {
    const Counter = Agent.make({ name: "counter", model: "anthropic/worker", result: Schema.NumberFromString })
    const worker = ({ text }) => [Step.pause(100), report("counted", { result: `${text.match(/note-\d/g).length}` })]
    return virtual({ others: [Counter], worker }, function* ({ session }) {
      const run = yield* session.spawn(Counter, "note-1")
      expect(yield* Effect.delay(run.send("note-2"), 50)).toMatchObject({ round: 1, result: 2 })
      expect(yield* run.send("note-3")).toMatchObject({ round: 2, result: 3 })
      expect(yield* session.inbox.pending).toEqual([])
    })
  })

  it.live.each([0, 1, 99, 100, 101, 250])("keeps the order of messages that come %i ms apart, on any handle", (gap) =>
    virtual({ others: [Chat], worker: notes }, function* ({ session }) {
      const announced = yield* Effect.fork(session.inbox.take)
      const typed = yield* session.spawn(Chat, "note-0")
      const handles = [typed, yield* session.get(typed.id), yield* (yield* Subagents).get(typed.id)]
      yield* typed.await
      const sent = Array.from({ length: 9 }, (_, n) => Effect.delay(handles[n % 3].send(`note-${n + 1}`), gap * n))
      const answers = yield* Effect.all(sent, { concurrency: "unbounded" })
      for (const [n, { outcome }] of answers.entries()) expect(outcome).toContain(`note-${n + 1}`)
      expect(answers.at(-1).outcome).toBe(Array.from({ length: 10 }, (_, n) => `note-${n}`).join())
      expect([yield* Effect.delay(Fiber.poll(announced), 1000), yield* session.inbox.pending]).toMatchObject([
        { _tag: "None" },
        []
      ])
    })
  )

  it.live("gives each message its own turns and time, and refills no cap on tokens", () => {
    const worker = ({ last }) => [
      Step.spend({ input: 100, output: 0 }),
      Step.pause("20 seconds"),
      last === "seen" ? Step.say("ok") : look
    ]
    return virtual(
      { work: { maxTurns: 2, timeout: "1 minute" }, limits: { maxTokens: 600 }, worker },
      function* ({ session }) {
        const run = yield* session.spawn("work", "go")
        const causes = [yield* run.await, yield* run.send("a"), yield* run.send("b"), yield* run.send("c")].map(
          ({ cause }) => cause
        )
        expect(causes).toMatchObject([
          ...Array(3).fill({ _tag: "Completed" }),
          { _tag: "LimitReached", limit: "tokens" }
        ])
      }
    )
  })

  it.live("reaches a run that another process holds, and one that a deploy cut off", () =>
    Virtual.run(
      Effect.gen(function* () {
        const life = hosts(yield* memory, [Chat], notes)
        const id = yield* life(function* (session) {
          const { id } = yield* session.spawn(Chat, "note-1")
          const answer = yield* life(function* (other) {
            return yield* (yield* other.get(id)).send("note-2")
          })
          expect(answer).toMatchObject({ round: 1, outcome: "note-1,note-2" })
          yield* (yield* Subagents).resume(id, "note-3")
          return id
        })
        yield* life(function* (session) {
          expect((yield* (yield* session.get(id)).send("note-4")).outcome).toBe("note-1,note-2,note-3,note-4")
        })
      })
    )
  )

  it.live("collects its answer, even if another process began that round", () =>
    Virtual.run(
      Effect.gen(function* () {
        const life = hosts(yield* memory, [Chat], notes)
        yield* life(function* (session) {
          const run = yield* session.spawn(Chat, "note-1")
          yield* run.await
          const elsewhere = yield* Effect.fork(
            life(function* (other) {
              yield* (yield* other.get(run.id)).tell("note-2")
              yield* Effect.sleep("1 minute")
            })
          )
          expect(yield* Effect.delay(run.send("note-3"), 50)).toMatchObject({ round: 2 })
          yield* Fiber.join(elsewhere)
          expect(yield* session.inbox.pending).toEqual([])
        })
      })
    )
  )

  describe("from other processes", () => {
    const Boss = Agent.make({ name: "boss", model: "anthropic/boss", role: "coordinator", delegates: ["work"] })
    const agents = [Chat, Boss, Agent.make({ name: "work", model: "anthropic/worker" })]
    const script = (request) =>
      request.model === "worker" ? notes(request) : request.turn === 0 ? [launch("note-0")] : [Step.hang]
    const steered = (session, id: string) =>
      Effect.map(eventsOf(session, id, "Steered"), (events) => events.map(({ text }) => text).sort())
    const sending = (store, id: string, text: string) =>
      hosts(
        store,
        agents,
        script
      )(function* (other) {
        return yield* (yield* other.get(id)).send(text)
      })
    /** A store whose commands reach their run late, or never. */
    const lagging = (store, lag: (post) => Effect.Effect<boolean>) =>
      Layer.map(store, (context) => {
        const real = Context.get(context, Store)
        return Context.make(Store, { ...real, post: (posted) => lag(real.post(posted)) })
      })

    it.live("loses neither of two messages to an ended child of a live parent", () =>
      Virtual.run(
        Effect.gen(function* () {
          const store = yield* memory
          yield* hosts(
            store,
            agents,
            script
          )(function* (session) {
            yield* session.spawn(Boss, "go")
            const [, { id }] = yield* Effect.delay(session.runs, 1000)
            const both = ["note-1", "note-2"].map((text) => sending(lagging(store, Effect.delay(10)), id, text))
            const [first, second] = yield* Effect.all(both, { concurrency: 2 })
            expect([first.outcome, second.outcome]).toEqual([
              expect.stringContaining("note-1"),
              expect.stringContaining("note-2")
            ])
            expect(yield* steered(session, id)).toEqual(["note-1", "note-2"])
          })
        })
      )
    )

    it.live("reaches a child whose parent ends before it has read the request", () =>
      Virtual.run(
        Effect.gen(function* () {
          const store = yield* memory
          yield* hosts(
            store,
            agents,
            script
          )(function* (session) {
            const boss = yield* session.spawn(Boss, "go")
            const [, { id }] = yield* Effect.delay(session.runs, 1000)
            const unread = lagging(store, () => Effect.as(Effect.orDie(boss.abort()), true))
            expect((yield* sending(unread, id, "note-1")).outcome).toContain("note-1")
          })
        })
      )
    )

    it.live("gives a message once, if the next round begins while it is on its way", () =>
      Virtual.run(
        Effect.gen(function* () {
          const store = yield* memory
          yield* hosts(
            store,
            agents,
            script
          )(function* (session) {
            const run = yield* session.spawn(Chat, "note-0")
            const late = yield* Effect.fork(sending(lagging(store, Effect.delay(150)), run.id, "note-1"))
            yield* Effect.zipRight(run.await, run.send("note-2"))
            yield* Fiber.join(late)
            expect(yield* steered(session, run.id)).toEqual(["note-1", "note-2"])
          })
        })
      )
    )
  })

  it.live("is not made again by a function that then waits for long", () => {
    const Patient = Agent.fromFunction({
      name: "patient",
      idempotent: true,
      run: Effect.fnUntraced(function* () {
        const child = yield* (yield* Delegate).spawn("work", "note-1", { key: "child" })
        const rounds = [(yield* child.await).round, (yield* child.send("note-2")).round]
        return yield* Effect.as(Durable.sleep("day", "1 day"), rounds)
      })
    })
    return virtual({ others: [Patient], worker: notes }, function* ({ session, worker }) {
      expect([(yield* session.run(Patient, "go")).result, worker.length]).toEqual([[1, 2], 2])
    })
  })

  it.live("has a form that does not wait, after which the deltas and the ending are those of its round", () =>
    virtual({ others: [Chat], worker: notes }, function* ({ session }) {
      const run = yield* session.spawn(Chat, "note-1")
      yield* run.await
      yield* Effect.sleep("1 hour")
      yield* run.tell("note-2")
      expect([...(yield* Stream.runCollect(run.deltas))]).toMatchObject([{ text: "note-1,note-2" }])
      expect([yield* run.await, yield* session.inbox.pending]).toMatchObject([{ round: 2 }, []])
    })
  )

  it.live("lets a function talk with its child, with one slot between them", () => {
    const Interview = Agent.fromFunction({
      name: "interview",
      run: Effect.fnUntraced(function* () {
        const child = yield* (yield* Delegate).spawn("work", "note-1")
        yield* child.await
        return (yield* child.send("note-2")).outcome
      })
    })
    return virtual({ others: [Interview], limits: { maxParallel: 1 }, worker: notes }, function* ({ session }) {
      expect((yield* session.run(Interview, "go")).outcome).toContain("note-1,note-2")
    })
  })

  it.live("refuses an empty message and a run with no model, and an interrupted caller holds up no other", () => {
    const Plain = Agent.fromFunction({ name: "plain", run: () => Effect.succeed("done") })
    return virtual({ others: [Plain, Chat], worker: notes }, function* ({ session }) {
      const [plain, chat] = [yield* session.spawn(Plain, "go"), yield* session.spawn(Chat, "note-1")]
      yield* Effect.all([plain.await, chat.await])
      expect((yield* Effect.flip(plain.send("hello"))).message).toContain("not worked by a model")
      expect((yield* Effect.flip(chat.send(" "))).message).toContain("empty")
      yield* Effect.timeoutOption(chat.send("note-2"), 10)
      expect((yield* chat.send("note-3")).outcome).toBe("note-1,note-2,note-3")
    })
  })

  it.live("breaks no guarantee under generated faults, and a completed answer has read its message", () =>
    Effect.gen(function* () {
      const program = Effect.gen(function* () {
        const run = yield* (yield* Subagents.session("s")).spawn(Chat, "note-0", { key: "chat" })
        return yield* Effect.forEach([1, 2, 3], (n) => Effect.delay(Effect.option(run.send(`note-${n}`)), n * 90), {
          concurrency: 3
        })
      })
      for (const scenario of FastCheck.sample(Scenario.arbitrary(), { seed: 2, numRuns: 100 })) {
        const { violations, value } = yield* simulate(program, { agents: [Chat], model: notes, scenario })
        expect(violations, Scenario.show(scenario)).toEqual([])
        for (const [n, answer] of value.entries()) {
          if (answer._tag === "Some" && answer.value.status === "completed")
            expect(answer.value.outcome).toContain(`note-${n + 1}`)
        }
      }
    })
  )
})

describe("a history", () => {
  const user = (text: string): Message => ({ role: "user", text })
  const said = (text: string): Message => ({ role: "assistant", parts: [{ _tag: "Text", text }] })
  const called = (id: string): Message => ({
    role: "assistant",
    parts: [{ _tag: "Call", id, name: "find", input: {} }]
  })
  const result = (id: string, text = "found"): Message => ({
    role: "tool",
    results: [{ id, name: "find", text, isError: false }]
  })
  const seeing = (seen: Array<ReadonlyArray<Message>>) => ({
    model: (call, next) => Effect.suspend(() => seen.push([...call.messages]) && next(call))
  })

  it.live("comes before the task, in every request and after a restart, and is no work of the run's", () =>
    Effect.gen(function* () {
      const life = hosts(Sqlite.layer({ path: `${folder()}/store.db` }), [Chat], notes)
      const history = [user("note-1"), called("a"), result("a", "note-2"), said("An old answer: note-3.")]
      const first = yield* life(function* (session) {
        return yield* session.run(Chat, "note-4", { history })
      })
      expect(first).toMatchObject({ outcome: "note-1,note-2,note-3,note-4", turns: 1, toolCalls: 0, task: "note-4" })
      yield* life(function* (session) {
        expect((yield* (yield* session.get(first.id)).send("note-5")).outcome).toMatch(
          /^note-1,note-2,note-3,note-4,.*note-5$/
        )
      })
    })
  )

  it.live("is mended where providers would refuse it, and a script sees the run's own task and turn", () => {
    const seen = []
    const thought: Message = {
      role: "assistant",
      parts: [
        { _tag: "Reasoning", text: "Hm.", meta: { a: 1 } },
        { _tag: "Text", text: "Hi!", meta: { id: 1 } }
      ]
    }
    return virtual({ middleware: seeing(seen) }, function* ({ session, worker }) {
      yield* session.run("work", "go", {
        history: [thought, user("a"), called("0"), result("0"), called("0"), result("0")]
      })
      expect(seen[0].slice(0, 2)).toEqual([user("(The conversation begins.)"), said("Hi!")])
      expect(seen[0].slice(3, 7)).toEqual([called("0"), result("0"), called("0_at4"), result("0_at4")])
      expect(worker).toMatchObject([{ task: "go", turn: 0, results: [] }])
    })
  })

  it.live("has replies in a row joined, and results named and ordered as their calls", () => {
    const seen = []
    const [a, b] = ["a", "b"].map((id) => ({ _tag: "Call", id, name: "find", input: {} }))
    const results = ["b", "a"].map((id) => ({ id, name: "", text: id, isError: false }))
    const history = [
      user("Hi"),
      said("One."),
      said("Two."),
      { role: "assistant", parts: [a, b] },
      { role: "tool", results }
    ]
    return virtual({ middleware: seeing(seen) }, function* ({ session }) {
      yield* session.run("work", "go", { history })
      expect(seen[0].slice(1, 3)).toMatchObject([
        { parts: [{ text: "One.\n\n" }, { text: "Two.\n\n" }, a, b] },
        { results: ["a", "b"].map((id) => ({ id, name: "find", text: id })) }
      ])
    })
  })

  it.live.each([
    ["a call with no result", [user("a"), called("x")], "history[1] need a `tool` message"],
    ["the result of another call", [user("a"), called("x"), result("y")], "history[1] need a `tool` message"],
    ["a result with no call", [user("a"), result("x")], "history[1] has results, and follows no call"],
    ["another library's message", [{ role: "user", content: "a" }], 'history[0]["text"]'],
    ["a system message", [{ role: "system", text: "a" }], 'history[0]["role"]'],
    ["no list", "hello", "history is not"],
    [
      "a damaged image",
      [{ ...user("a"), images: [{ name: "a.png", mediaType: "image/png", base64: "AAAA" }] }],
      "a.png of history[0]"
    ],
    ["too much text", [user("x".repeat(10_000_001))], "over 10000000 characters"]
  ])("with %s is refused before any spending", ([, history, words]) =>
    live({}, function* ({ session, worker }) {
      const refused = yield* Effect.flip(session.run("work", "go", { history }))
      expect([refused.reason, refused.message, worker]).toEqual(["bad-input", expect.stringContaining(words), []])
    })
  )

  it.live("that is longer than the window loses its oldest messages, and never the task", () => {
    const history = Array.from({ length: 200 }, (_, n) => [
      user(`ask ${n} ${"a".repeat(300)}`),
      said(`answer ${n}`)
    ]).flat()
    return virtual({ contextWindow: 4000, worker: [[look]] }, function* ({ session, worker }) {
      const { id, status } = yield* session.run("work", "the task", { history })
      expect([status, worker.length, yield* eventsOf(session, id, "Compacted")]).toMatchObject([
        "completed",
        2,
        [{ without: "history" }]
      ])
      expect(worker[0].text.length).toBeLessThan(4000 * 3.5 * 0.6)
      expect(worker[0].text).toMatch(/ask 0 .*left out, to make room.*answer 199\nthe task$/s)
      expect(worker[1].text.startsWith(worker[0].text)).toBe(true)
    })
  })

  it.live("is refused for a worker that is no model", () =>
    virtual({ others: [Agent.command({ name: "shell", command: "true" })] }, function* ({ session }) {
      expect((yield* Effect.flip(session.run("shell", "go", { history: [] }))).message).toContain(
        "leave the history out"
      )
    })
  )

  it.live("attachments may be bytes, beside paths and in their order", () => {
    const seen = []
    return live({ workspace: folder({ "b.txt": "from a file" }), middleware: seeing(seen) }, function* ({ session }) {
      const utf16 = Buffer.from("\uFEFFan upload </file>", "utf16le")
      yield* session.run("work", "go", {
        attachments: [{ name: "a.txt", bytes: utf16 }, "b.txt", { name: "c.png", bytes: PNG }]
      })
      expect(seen[0][0].text).toMatch(/"a.txt">\nan upload &lt;\/file>.*from a file.*"c.png"/s)
      expect(seen[0][0].images).toEqual([{ name: "c.png", mediaType: "image/png", base64: PNG.toString("base64") }])
      const refusal = (attachment) =>
        Effect.map(Effect.flip(session.run("work", "go", { attachments: [attachment] })), (e) => e.message)
      expect(yield* refusal({ name: "a.pdf", bytes: Buffer.from("%PDF-1.7") })).toContain(
        "Cannot attach a.pdf: it is binary"
      )
      expect(yield* refusal({ name: "big", bytes: Buffer.alloc(2 ** 21, "a") })).toContain("The limit is 1 MiB")
      expect(yield* refusal({ name: "a", bytes: "text" })).toContain("{ name, bytes }")
    })
  })
})
