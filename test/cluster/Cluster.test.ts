import { Context, Effect, Exit, Fiber, Layer, Schedule, Schema, Scope, Stream } from "effect"
import { afterAll, beforeAll, describe, it } from "vitest"
import * as Cluster from "../../src/cluster.js"
import { Agent, Delegate, Durable, Models, Subagents } from "../../src/index.js"
import * as PostgresStore from "../../src/postgres.js"
import { Store } from "../../src/store/Store.js"
import { ScriptedModel, Step } from "../../src/testing/index.js"
import * as Postgres from "../support/postgres.js"
import { echo, eventsOf, look, report, tool } from "../support/runtime.js"

let database: Postgres.Server

const eventually = <E>(holds: Effect.Effect<boolean, E>) =>
  Effect.repeat(holds, { until: (isSo) => isSo, schedule: Schedule.spaced("20 millis") })

const work = (more = {}) => Agent.make({ name: "work", model: "anthropic/worker", tools: [echo], ...more })

/** Runs a test on an empty database. Each `replica` is a runtime with a connection of its own, as a process has. */
const cluster = (name: string, { script, ...shared }, body) =>
  it(name, async ({ expect }) => {
    const url = await database.database()
    const model = ScriptedModel.make(script ?? (({ task }) => [report(`did ${task}`)]))
    const replica = Effect.fnUntraced(function* (options = {}, alter = (store) => store) {
      const scope = yield* Effect.acquireRelease(Scope.make(), (scope) => Scope.close(scope, Exit.void))
      const layer = Layer.provide(Cluster.layer({ agents: [work()], ...shared, ...options }), [
        Layer.map(PostgresStore.layer({ url }), (all) => Context.add(all, Store, alter(Context.get(all, Store)))),
        model.layer
      ])
      const services = yield* Layer.buildWithScope(layer, scope)
      const { self } = Context.get(services, Cluster.Workers)
      return { subagents: Context.get(services, Subagents), self, close: Scope.close(scope, Exit.void) }
    })
    const replicas = (count: number) =>
      Effect.all(
        Array.from({ length: count }, () => replica()),
        { concurrency: count }
      )
    await Effect.runPromise(
      Effect.scoped(Effect.gen(() => body({ expect, replica, replicas, url, requests: model.requests })))
    )
  })

const TASKS = Array.from({ length: 24 }, (_, index) => `task ${index}`)

describe.skipIf(!Postgres.available).concurrent("a cluster", { timeout: 180_000 }, () => {
  beforeAll(async () => {
    database = await Postgres.server()
  })
  afterAll(() => database.close())

  let most = 0
  cluster(
    "spreads runs over its workers, within an agent's max_parallel",
    {
      agents: [work({ maxParallel: 3 })],
      script: ({ task }, all) => {
        most = Math.max(most, all.filter(({ closed }) => !closed).length)
        return [Step.until(() => most >= 3), Step.pause("30 millis"), report(`did ${task}`)]
      }
    },
    function* ({ expect, replicas }) {
      const [a, b] = yield* replicas(2)
      const session = yield* a.subagents.session()
      const runs = yield* session.forEach("work", TASKS)
      expect(runs.map(({ outcome }) => outcome)).toEqual(TASKS.map((task) => `did ${task}`))
      const taken = yield* Effect.forEach(runs, ({ id }) => eventsOf(session, id, "Taken"))
      expect(new Set(taken.flat().map(({ worker }) => worker))).toEqual(new Set([a.self, b.self]))
      expect(most).toBe(3)
      expect(yield* session.inbox.pending).toEqual([])
    }
  )

  const parent = Agent.fromFunction({
    name: "parent",
    run: (task) =>
      Effect.flatMap(Delegate, (delegate) => Effect.either(delegate.run("work", task))).pipe(
        Effect.map((child) => (child._tag === "Left" ? child.left.reason : child.right.status))
      )
  })
  cluster(
    "holds a session's max_total across workers",
    { agents: [parent, work()], limits: { maxTotal: 5 } },
    function* ({ expect, replicas, requests }) {
      const [a] = yield* replicas(2)
      const runs = yield* (yield* a.subagents.session()).forEach(parent, TASKS.slice(0, 12))
      expect(runs.map(({ outcome }) => outcome).toSorted()).toEqual([
        ...Array(5).fill("completed"),
        ...Array(7).fill("max_total")
      ])
      expect(requests).toHaveLength(5)
    }
  )

  cluster(
    "holds a session's max_tokens across workers",
    { limits: { maxTokens: 1000, maxParallel: 2 }, script: () => [look] },
    function* ({ expect, replicas, requests }) {
      const [a] = yield* replicas(2)
      const session = yield* a.subagents.session()
      const runs = yield* session.forEach("work", TASKS.slice(0, 8))
      for (const { cause } of runs) expect(cause).toMatchObject({ _tag: "LimitReached", limit: "tokens" })
      // Ten calls reach the cap, and each other working run may have begun one more.
      expect([10, 11]).toContain(requests.length)
      expect((yield* Effect.flip(session.spawn("work", "more"))).reason).toBe("max_tokens")
    }
  )

  cluster("gives replicas one view of a named session", {}, function* ({ expect, replicas }) {
    const [here, there] = yield* Effect.forEach(yield* replicas(2), ({ subagents }) => subagents.session("chat"))
    const waiting = yield* Effect.fork(there.inbox.take)
    const first = yield* here.spawn("work", "first")
    expect((yield* Fiber.join(waiting)).endings.map(({ record }) => record.id)).toEqual([first.id])

    const spawn = (session, task, key) => session.spawn("work", task, { key })
    const launches = [
      spawn(here, "same", "k"),
      spawn(there, "same", "k"),
      spawn(here, "x", "x"),
      spawn(there, "y", "y")
    ]
    const [one, two] = yield* Effect.all(launches, { concurrency: "unbounded" })
    expect(one.id).toBe(two.id)
    yield* eventually(Effect.map(there.inbox.pending, (endings) => endings.length === 4))
    expect((yield* here.runs).map(({ handle }) => handle)).toEqual(["c1", "c2", "c3", "c4"])
    yield* there.inbox.acknowledge(yield* there.inbox.pending)
    yield* eventually(Effect.map(here.inbox.pending, (endings) => endings.length === 0))
  })

  cluster(
    "steers, aborts and resumes from a process that is no worker",
    {
      script: ({ text }) => (text.includes("finish") ? [report("finished")] : [Step.pause("50 millis"), look]),
      agents: [work({ maxTurns: 9999 })]
    },
    function* ({ expect, replica }) {
      yield* replica()
      const { subagents } = yield* replica({ worker: false })
      const session = yield* subagents.session("chat")
      const [steered, aborted] = yield* session.spawnEach("work", "Go on", [1, 2])
      expect(yield* session.busy).toHaveLength(2)
      expect(yield* session.roster).toMatch(/c2 \(work, /)
      yield* steered.steer("finish")
      expect((yield* steered.await).outcome).toBe("finished")
      expect((yield* aborted.abort({ by: "person" })).cause).toEqual({ _tag: "UserInterrupt" })
      expect(yield* (yield* subagents.resume(aborted.id, "finish")).await).toMatchObject({
        outcome: "finished",
        round: 2
      })

      const blocking = yield* Effect.fork(session.run("work", "Go on"))
      yield* eventually(Effect.map(session.busy, (runs) => runs.some(({ status }) => status === "running")))
      yield* Fiber.interrupt(blocking)
      expect((yield* session.runs).at(-1).cause).toEqual({ _tag: "ParentAbort" })

      const scoped = yield* Effect.scoped(Effect.flatMap(subagents.session(), (own) => own.spawn("work", "Go on")))
      expect((yield* scoped.record).cause).toEqual({ _tag: "Shutdown" })
    }
  )

  const started = { slow: 0, once: 0, again: 0 }
  const forever = (name, idempotent) =>
    Agent.fromFunction({
      name,
      idempotent,
      run: () => Effect.suspend(() => (++started[name] === 1 ? Effect.never : Effect.succeed("done")))
    })
  const slow = tool("slow", () =>
    Effect.zipRight(
      Effect.sync(() => started.slow++),
      Effect.never
    )
  )
  cluster(
    "keeps begun work in place when a worker joins, and repeats only what is safe when one leaves",
    {
      agents: [work({ tools: [slow] }), forever("once", false), forever("again", true)],
      script: ({ turn, results }) => [turn === 0 ? Step.call("slow") : report(results[0])]
    },
    function* ({ expect, replica }) {
      const first = yield* replica({ worker: { grace: "100 millis" } })
      const session = yield* (yield* replica({ worker: false })).subagents.session()
      const calls = yield* session.spawnEach("work", "Call it", TASKS.slice(0, 12))
      const [once, again] = yield* Effect.forEach(["once", "again"], (agent) => session.spawn(agent, "Go"))
      yield* eventually(Effect.sync(() => started.slow + started.once + started.again === 14))
      yield* replica()
      for (const { id } of calls) expect(yield* eventsOf(session, id, "Released")).toEqual([])

      yield* first.close
      for (const run of calls)
        expect(yield* run.await).toMatchObject({ round: 1, outcome: expect.stringMatching(/unknown/) })
      expect((yield* once.await).cause).toEqual({ _tag: "Shutdown" })
      expect((yield* again.await).outcome).toBe("done")
      expect(started).toEqual({ slow: 12, once: 1, again: 2 })
    }
  )

  cluster(
    "stops a tree that has no worker, and refuses a launch",
    { agents: [parent, work()], script: () => [Step.say("Half of it."), Step.hang] },
    function* ({ expect, replica, requests }) {
      const worker = yield* replica({ worker: { grace: 0 } })
      const session = yield* (yield* replica({ worker: false })).subagents.session()
      const run = yield* session.spawn(parent, "Go")
      yield* eventually(Effect.sync(() => requests.length === 1))
      yield* worker.close
      expect((yield* session.runs).map(({ status }) => status)).toEqual(["queued", "queued"])
      yield* run.abort()
      const [top, child] = yield* session.runs
      expect([top.cause, child.cause]).toEqual([{ _tag: "ParentAbort" }, { _tag: "ParentStopped", origin: top.cause }])
      expect(child.outcome).toContain("Half of it.")

      yield* Effect.sleep("1100 millis")
      expect((yield* Effect.flip(session.spawn("work", "Go"))).reason).toBe("no-worker")
      expect(yield* session.runs).toHaveLength(2)
    }
  )

  cluster(
    "lets an operator resume a grandchild of its own session, however slow the store is",
    { agents: [parent, work()] },
    function* ({ expect, replica }) {
      const { subagents } = yield* replica({}, (store) => ({
        ...store,
        row: (run) => Effect.delay(store.row(run), "110 millis")
      }))
      const session = yield* subagents.session("named", { operator: true })
      yield* session.run(parent, "Go")
      const [[, child], [, , manage]] = [yield* session.runs, yield* session.tools]
      expect(yield* manage.call({ action: "resume", id: child.id })).toContain("Resumed")
    }
  )

  cluster(
    "stops the children of a run that cannot be handed over, with its cause",
    { agents: [parent, work()], script: () => [Step.hang] },
    function* ({ expect, replica, requests }) {
      const worker = yield* replica({ worker: { grace: 0 } })
      const session = yield* (yield* replica({ worker: false })).subagents.session()
      const run = yield* session.spawn(parent, "Go")
      yield* eventually(Effect.sync(() => requests.length === 1))
      yield* worker.close
      yield* replica()
      yield* run.await
      const origin = { _tag: "Shutdown" }
      expect((yield* session.runs).map(({ cause }) => cause)).toEqual([origin, { _tag: "ParentStopped", origin }])
    }
  )

  const asked: Array<string> = []
  const hanging = ScriptedModel.make(() => [Step.say("Half of "), Step.hang])
  const tenant = (key: string, { models }) => ({
    sessions: (name: string) =>
      // Its first answer on each node fails.
      Effect.suspend(() =>
        asked.push(key) && key !== "launcher" && asked.filter((each) => each === key).length === 1
          ? Effect.fail("The tenants' database is down.")
          : Effect.succeed({ services: Context.make(Models, models), agents: [work({ name })], budget: { key: name } })
      )
  })
  cluster("asks for a session's tenant on each node that takes its run", {}, function* ({ expect, replica, requests }) {
    const first = yield* replica({ ...tenant("first", hanging), worker: { grace: 0 } })
    const { subagents } = yield* replica({ ...tenant("launcher", hanging), worker: false })
    const run = yield* (yield* subagents.session("acme")).spawn("acme", "Go")
    const deltas = yield* Effect.fork(Stream.runCollect(run.deltas))
    yield* eventually(Effect.map(run.history, (events) => events.some(({ _tag }) => _tag === "Streamed")))
    yield* first.close
    yield* replica(
      tenant(
        "second",
        ScriptedModel.make(({ turn }) => [Step.say(`Answer ${turn}.`)])
      )
    )
    const ended = yield* run.await
    expect([ended.outcome, ended.round, requests]).toEqual(["Answer 0.", 1, []])
    const streamed = Array.from(yield* Fiber.join(deltas), ({ _tag, text }) => text || _tag)
    expect([streamed[0], ...streamed.slice(-2)]).toEqual(["Half of ", "Restarted", "Answer 0."])
    const { outcome, usage } = yield* run.send("More.")
    expect(outcome).toContain("Answer 1.")
    expect((yield* subagents.spent("acme")).tokens).toBe(usage.inputTokens + usage.outputTokens)
  })

  let charges = 0
  const charge = Effect.sync(() => ++charges)
  const order = Effect.all([Durable.step("charge", charge), Durable.signal("address", Schema.String)])
  cluster(
    "carries steps and a signal through a handover and a takeover",
    { agents: [Agent.fromFunction({ name: "order", idempotent: true, run: () => order })] },
    function* ({ expect, replica, url }) {
      const first = yield* replica()
      const run = yield* (yield* (yield* replica({ worker: false })).subagents.session()).spawn("order", "Go")
      const waits = (times: number) =>
        eventually(
          Effect.map(run.history, (events) => events.filter(({ _tag }) => _tag === "Waiting").length === times)
        )
      yield* waits(1)
      yield* first.close
      const second = yield* replica()
      yield* waits(2)
      const sql = (text: string) => Effect.promise(() => Postgres.query(url, text))
      // To the store, this is a worker that has died.
      yield* sql("UPDATE subagents.runs SET owner = 'gone'")
      const sending = yield* Effect.fork(run.signal("address", "Leeds"))
      yield* eventually(Effect.map(sql("SELECT FROM subagents.commands"), (posted) => posted.length === 1))
      yield* second.close
      yield* replica()
      yield* Fiber.join(sending)
      expect([yield* run.await, charges]).toMatchObject([{ result: [1, "Leeds"], round: 1 }, 1])
    }
  )

  const loop = { steps: 0, isOver: false }
  const lap = Effect.suspend(() => Effect.as(Effect.sleep("50 millis"), ++loop.steps && loop.isOver))
  const laps = (n: number) =>
    Effect.flatMap(Durable.step(`lap ${n}`, lap), (isOver) => (isOver ? Effect.succeed(n) : laps(n + 1)))
  cluster(
    "hands a function over between two steps",
    { agents: [Agent.fromFunction({ name: "laps", idempotent: true, run: () => laps(1) })] },
    function* ({ expect, replica }) {
      const first = yield* replica({ worker: { grace: "1 hour" } })
      const run = yield* (yield* (yield* replica({ worker: false })).subagents.session()).spawn("laps", "Go")
      yield* eventually(Effect.sync(() => loop.steps > 0))
      yield* first.close
      loop.isOver = true
      yield* replica()
      expect(yield* run.await).toMatchObject({ result: loop.steps, retries: 0 })
    }
  )

  cluster(
    "carries an approval to the next worker, when the one that asked has gone",
    {
      agents: [work({ tools: [tool("risky", () => Effect.succeed("done"))], approve: ["risky"] })],
      script: ({ turn, results }) => [turn === 0 ? Step.call("risky") : report(results[0])]
    },
    function* ({ expect, replica, url }) {
      const worker = yield* replica()
      const run = yield* (yield* (yield* replica({ worker: false })).subagents.session()).spawn("work", "Go")
      yield* eventually(Effect.map(run.record, ({ approvals }) => approvals.length === 1))
      const sql = (text: string) => Effect.promise(() => Postgres.query(url, text))
      // To the store, this is a worker that has died.
      yield* sql("UPDATE subagents.runs SET owner = 'gone'")
      const deciding = yield* Effect.fork(run.decide(true))
      yield* eventually(Effect.map(sql("SELECT FROM subagents.commands"), (posted) => posted.length === 1))
      yield* worker.close
      yield* replica()
      yield* Fiber.join(deciding)
      expect((yield* run.await).outcome).toBe("done")
    }
  )

  class Tenant extends Context.Tag("Tenant")<Tenant, string>() {}
  const whose = Agent.fromFunction({ name: "whose", run: () => Effect.serviceOptional(Tenant) })
  cluster(
    "runs here what needs a session's services, and says when a worker lacks an agent",
    {},
    function* ({ expect, replica }) {
      const worker = yield* replica()
      const { subagents } = yield* replica({ worker: false, agents: [whose] })
      const own = yield* subagents.session({ services: Context.make(Tenant, "acme") })
      expect((yield* own.run(whose, "Go")).outcome).toBe("acme")
      const { cause } = yield* (yield* subagents.session()).run(whose, "Go")
      expect(cause).toEqual({ _tag: "Crashed", message: expect.stringMatching(`${worker.self}.*"whose" is not known`) })
    }
  )
})
