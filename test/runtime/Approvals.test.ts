import { expect, it } from "@effect/vitest"
import { Duration, Effect } from "effect"
import { Agent, Approvals } from "../../src/index.js"
import { Step, Virtual } from "../../src/testing/index.js"
import { hosts, memory } from "../support/hosts.js"
import { eventsOf, launch, type Setup, tool, virtual } from "../support/runtime.js"

const guarded = (options: Setup["work"] = {}) => {
  const ran: Array<string> = []
  const work = { tools: [tool("deploy", (text) => Effect.sync(() => ran.push(text)))], approve: ["dep*"], ...options }
  return { ran, work, worker: [[Step.call("deploy", { text: "prod" })]] }
}

it.live.each([true, false])(
  "a nested run's call waits for a person, outside its timeout, and runs if approved: %s",
  (approved) => {
    const { ran, ...setup } = guarded({ timeout: "10 seconds" })
    return virtual({ ...setup, coordinator: [[launch("go")]] }, function* ({ session }) {
      const boss = yield* session.spawn("boss", "go")
      const [, child] = yield* Effect.delay(session.runs, "1 minute")
      expect(child).toMatchObject({
        status: "waiting",
        phase: "approval",
        approvals: [{ tool: "deploy", input: { text: "prod" } }]
      })
      const handle = yield* session.get(child.id)
      yield* handle.decide(approved)
      yield* boss.await
      expect(yield* handle.record).toMatchObject({ status: "completed", toolErrors: approved ? 0 : 1, approvals: [] })
      expect(ran).toEqual(approved ? ["prod"] : [])
      expect((yield* Effect.flip(handle.decide(true)))._tag).toBe("NotDelivered")
    })
  }
)

it.live.each([
  { name: "after 5 minutes", ms: 300_000 },
  { name: "at approvalTimeout", ms: 7000, options: { approvalTimeout: 7000 } },
  { name: "at toolTimeout", ms: 3000, options: { toolTimeout: 3000 } },
  { name: "at approvalTimeout alone", ms: 86_400_000, options: { approvalTimeout: "1 day", toolTimeout: 3000 } },
  { name: "at once when unattended", ms: 0, session: { unattended: true } }
])("a call that nobody answers is denied $name", ({ ms, options, session }) => {
  const { ran, ...setup } = guarded(options)
  return virtual({ ...setup, session }, function* ({ session, worker }) {
    expect(yield* session.run("work", "go")).toMatchObject({ status: "completed", durationMs: ms })
    expect([ran, worker[1].results[0]]).toEqual([[], expect.stringMatching(/denied.*nobody/)])
  })
})

it.live("an answer that is neither true nor false is refused, and the request goes on waiting", () => {
  const { ran, ...setup } = guarded({})
  return virtual(setup, function* ({ session }) {
    const run = yield* session.spawn("work", "go")
    const refused = yield* Effect.flip(Effect.delay(run.decide("false"), 1000))
    expect([refused.message, ran, (yield* session.approvals).length]).toEqual([
      "The answer must be true or false.",
      [],
      1
    ])
  })
})

it.live("a session lists the requests of all its trees, and the journal has who decided and why", () => {
  const { ran, ...setup } = guarded()
  return virtual({ ...setup, coordinator: [[launch("go")]] }, function* ({ session, worker }) {
    yield* session.spawn("boss", "go")
    yield* session.spawn("work", "go")
    const requests = yield* Effect.delay(session.approvals, "1 minute")
    const request = { session: session.id, agent: "work", tool: "deploy", input: { text: "prod" } }
    expect(requests).toMatchObject([request, request])
    const run = yield* session.get(requests[1].run)
    const tooLong = yield* Effect.flip(run.decide(false, requests[1].id, { reason: "x".repeat(10_001) }))
    expect(tooLong.message).toContain("at most 10000")
    yield* run.decide(false, requests[1].id, { by: "on-call", reason: "Not on a Friday." })
    expect(yield* run.history).toContainEqual(
      expect.objectContaining({ _tag: "ApprovalDecided", approved: false, by: "on-call", reason: "Not on a Friday." })
    )
    yield* run.await
    expect([ran, worker.findLast((each) => each.run === run.id).results[0]]).toEqual([
      [],
      expect.stringContaining("Friday")
    ])
    expect(yield* session.approvals).toEqual([requests[0]])
  })
})

it.live("the port can say who decided and why", () => {
  const { ran, ...setup } = guarded()
  const decision = { approved: false, by: "on-call", reason: "Frozen." }
  return virtual(setup, function* ({ session }) {
    const { id } = yield* session.run("work", "go")
    expect([ran, yield* eventsOf(session, id, "ApprovalDecided")]).toMatchObject([[], [decision]])
  }).pipe(
    Effect.provideService(Approvals, (_, note) =>
      Effect.sync(() => note({ by: "on-call", reason: "Frozen." }) ?? false)
    )
  )
})

/** Asks at once, is deployed anew after 6 hours and `downMs`, and gives what `then` makes of the request. */
const acrossADeploy = (downMs: number, then) =>
  Virtual.run(
    Effect.gen(function* () {
      const { ran, work } = guarded({ approvalTimeout: "1 day" })
      const script = ({ turn, results }) => [turn === 0 ? Step.call("deploy", { text: "prod" }) : Step.say(results[0])]
      const life = hosts(yield* memory, [Agent.make({ name: "work", model: "anthropic/worker", ...work })], script)
      const [request] = yield* life(function* (session) {
        yield* session.spawn("work", "go")
        return yield* Effect.delay(session.approvals, "6 hours")
      })
      yield* Effect.sleep(downMs)
      yield* life(function* (session) {
        const early = yield* Effect.flip((yield* session.get(request.run)).decide(true, request.id))
        expect(early.message).toContain("Recover or resume it")
        yield* session.recover
        expect(yield* session.approvals).toEqual([request])
        yield* then(yield* session.get(request.run), request, ran)
      })
    })
  )

it.live("a request keeps its id through a restart, and can be answered at once", () =>
  acrossADeploy(0, function* (run, request, ran) {
    yield* run.decide(true, request.id)
    expect([(yield* run.await).toolErrors, ran]).toEqual([0, ["prod"]])
  })
)

it.live.each([
  { name: "keeps its deadline through a restart", downHours: 2, leftHours: 16 },
  { name: "gets its time anew if it ran out while nobody could answer", downHours: 48, leftHours: 24 }
])("a request $name", ({ downHours, leftHours }) =>
  acrossADeploy(downHours * 3_600_000, function* (run) {
    const [waited, { outcome }] = yield* Effect.timed(run.await)
    expect([Duration.toHours(waited), outcome]).toEqual([leftHours, expect.stringContaining("nobody answered")])
  })
)
