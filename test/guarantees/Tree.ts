import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as FastCheck from "effect/FastCheck"
import * as Schema from "effect/Schema"
import * as Agent from "../../src/agent/Agent.js"
import { Delegate } from "../../src/runtime/start/Launcher.js"
import { Subagents } from "../../src/session/Subagents.js"
import { simulate } from "../../src/testing/Simulation.js"
import { call, pause, say, think } from "../../src/testing/Step.js"
import * as Tool from "../../src/tools/Tool.js"
import * as Flows from "./Flows.js"

// A tree is plain data: what each run does, how the program launches the roots, and the caps.
// A run's task is its path in the tree, which is how the script and the function agents know their part.

const { array, constant, constantFrom, oneof, record } = FastCheck

const node = (depth) => {
  const tools = record({ tools: constantFrom(["read"], ["write"], ["write", "read", "write"], ["pay"], ["fail"]) })
  const launch = () =>
    record({
      child: node(depth - 1),
      items: constantFrom(0, 0, 2),
      how: constantFrom("block", "block", "leave", "wait", "steer", "abort", "resume", "poll", "cleanup", "misfit")
    })
  return record({
    agent: constantFrom("talker", "talker", "quiet", "capped", "code", "pure"),
    acts: array(depth === 0 ? tools : oneof(tools, { arbitrary: launch(), weight: 2 }), {
      minLength: depth === 2 ? 1 : 0,
      maxLength: 2
    }),
    end: constantFrom("report", "report", "prose", "essay", "ask", "hasty")
  })
}

export const arbitrary = FastCheck.noBias(
  record({
    roots: array(node(2), { minLength: 1, maxLength: 2 }),
    host: constantFrom("blocking", "background", "scoped", "coordinator"),
    limits: oneof(
      { arbitrary: constant({}), weight: 2 },
      constantFrom({ maxParallel: 1 }, { maxParallel: 2 }, { maxDepth: 1 }, { maxTotal: 2 }),
      constantFrom({ maxParallel: 1, maxTokens: 700 }, { maxCostUsd: 0.001 })
    ),
    priced: constantFrom(true, true, true, false)
  })
)

const tool = (name, readOnly, run) => Tool.make({ name, description: name, input: Schema.Struct({}), readOnly, run })
const tools = [
  tool("read", true, () => Effect.sleep(100)),
  tool("write", false, () => Effect.sleep(100)),
  tool("pay", false, () => Effect.succeed("Paid.")),
  tool("fail", true, () => Effect.fail("No such thing."))
]

// Deadlines are short because, where a freeze is due, every virtual second costs real time.
const common = {
  tools,
  delegates: ["talker", "quiet", "capped", "code", "pure"],
  approve: ["pay"],
  firstChunkTimeout: "4 seconds",
  streamIdleTimeout: "2 seconds",
  bufferedCallTimeout: "9 seconds",
  toolTimeout: "10 seconds",
  approvalTimeout: "1 second",
  retryDelay: "200 millis",
  maxRetries: 3
}

const coordinator = Agent.make({ ...common, name: "lead", model: "anthropic/lead", role: "coordinator" })
const modelAgents = [
  Agent.make({ ...common, name: "talker", model: "anthropic/talker", fallback: ["google/spare"] }),
  Agent.make({ ...common, name: "quiet", model: "google/quiet", maxParallel: 1 }),
  Agent.make({
    ...common,
    name: "capped",
    model: "openai/capped",
    maxTurns: 2,
    maxTokens: 400,
    maxTotal: 3,
    timeout: "5 seconds"
  }),
  coordinator
]

const find = (tree, task) => {
  const [root, ...path] = task.split(" ")[0].split(".")
  const top = root === "lead" ? lead(tree) : tree.roots[root]
  return path.reduce((parent, index) => parent.acts[index].child, top)
}

const lead = ({ roots }) => ({ acts: roots.map((child) => ({ child, items: 0, how: "leave" })), end: "prose" })

const ITEMS = ["a", "b"]
// Long enough to be worth compacting.
const MUSING = "Let me see. ".repeat(50)

const repliesOf = (self, path) => {
  let launched = 0
  return self.acts.flatMap((act, index) => {
    if (act.tools) return [[think(MUSING), say(`Step ${index} of ${path}.`), ...act.tools.map((name) => call(name))]]
    const { child, items, how } = act
    const input = {
      agent: child.agent,
      task: `${path}.${index}`,
      ...(items > 0 && { items: ITEMS, task: `${path}.${index} {{item}}` })
    }
    if (how === "misfit") return [[call("subagent", { ...input, agent: "talker", model: "anthropic/dear" })]]
    const to = `c${launched + 1}`
    launched += items || 1
    const start = call("subagent", { ...input, run_in_background: how !== "block" })
    const send = (more) => call("subagent_send", { to, ...more })
    const manage = (action) => call("manage_subagents", { action, id: to })
    return {
      block: [[start]],
      leave: [[start]],
      wait: [[start], [send({ action: "wait", to: "all" })]],
      steer: [[start, send({ text: `Steer from ${path}.` })]],
      abort: [[start], [send({ action: "abort" })]],
      resume: [[start], [send({ action: "wait" })], [manage("resume")]],
      poll: [[start], [send({}), send({ action: "wait", timeoutMs: 100 })]],
      cleanup: [[start], [send({ action: "wait" })], [manage("get"), manage("cleanup")]]
    }[how]
  })
}

/** Whether the last that the prompt says of some child is that it was launched or resumed. */
const hasLiveChildren = (text) => {
  const live = new Set()
  const news = /(?:Launched \w+ as|Resumed) (c\d+(?:, c\d+)*)(?! \(already)|handle="(c\d+)"|^(c\d+) \(\w+, /gm
  for (const [, started, ended, listed] of text.matchAll(news)) {
    if (ended) live.delete(ended)
    else for (const handle of (started ?? listed).split(", ")) live.add(handle)
  }
  return live.size > 0
}

const scriptFor =
  (tree) =>
  ({ task, turn, text }) => {
    const path = task.split(" ")[0]
    const self = find(tree, task)
    const replies = repliesOf(self, path)
    if (self.end === "essay")
      replies.push([say(`The long findings of ${path}, which no report repeats.`), call("read")])
    const report = [think("Done?"), pause(50), call("report_outcome", { outcome: `Outcome of ${path}.` })]
    if (turn < replies.length) return [pause(50), ...replies[turn]]
    if (self.end === "hasty") return report
    if (self.end === "prose" || hasLiveChildren(text))
      return [say(`Words of ${path}`), pause(50), say(` in turn ${turn}.`)]
    return self.end === "ask" && turn === replies.length ? [call("ask_parent", { question: "Which?" })] : report
  }

const perform = (launcher, { child: { agent }, items, how }, task) =>
  Effect.gen(function* () {
    const options = { key: task, model: how === "misfit" ? "anthropic/dear" : undefined }
    const tasks = items > 0 ? ITEMS.map((item) => `${task} ${item}`) : [task]
    if (how === "block" || how === "misfit") return yield* launcher.forEach(agent, tasks, options)
    if (how === "cleanup") return yield* launcher.all(agent, tasks, options)
    if (how === "poll") return yield* Effect.timeout(launcher.forEach(agent, tasks, options), 150)
    const handle = yield* launcher.spawn(agent, task, options)
    if (how === "steer") yield* handle.steer(`Steer for ${task}.`)
    if (how === "abort") yield* Effect.delay(handle.abort(), 60)
    if (how !== "leave") yield* handle.await
  }).pipe(Effect.ignore)

const functionAgents = (tree, seen) => {
  const run = Effect.fnUntraced(function* (task) {
    const path = task.split(" ")[0]
    const { acts, end } = find(tree, task)
    const launcher = yield* Delegate
    let failedAt = Infinity
    const noteLeak = Effect.map(Clock.currentTimeMillis, (at) => at > failedAt && seen.leaked.push(task))
    yield* Effect.fork(Effect.ensuring(Effect.never, noteLeak))
    const note = Effect.map(Clock.currentTimeMillis, (at) => end !== "hasty" && seen.computing.push({ task, at }))
    const compute = Effect.zipRight(Effect.delay(note, 50), Effect.sleep(50))
    const work = (tools, index) => (tree.durable ? Flows.perform(tools, task, index, seen) : compute)
    const act = (each, index) => (each.tools ? work(each.tools, index) : perform(launcher, each, `${path}.${index}`))
    yield* Effect.forEach(acts, act, { concurrency: end === "hasty" ? "unbounded" : 1 })
    if (end === "ask") failedAt = yield* Clock.currentTimeMillis
    return end === "ask" ? yield* Effect.fail("Injected failure") : `Value of ${path}.`
  })
  return [Agent.fromFunction({ name: "code", run }), Agent.fromFunction({ name: "pure", idempotent: true, run })]
}

const programFor = ({ roots, host, durable }, heard, seen) =>
  Effect.gen(function* () {
    const session = yield* host === "scoped" ? Subagents.session() : Subagents.session("chat")
    if (durable) yield* Effect.forkScoped(Flows.signal(session, seen))
    if (host === "coordinator") return yield* Effect.ignore(session.run(coordinator, "lead", { key: "lead" }))
    const how = { blocking: "block", background: "leave", scoped: "leave" }[host]
    if (host === "background") {
      const hear = ({ endings }) => Effect.sync(() => endings.forEach(({ id }) => heard.add(id)))
      yield* Effect.forkScoped(session.inbox.deliver(hear))
    }
    const launch = (child, index) => perform(session, { child, items: 0, how }, `${index}`)
    yield* Effect.forEach(roots, launch, { concurrency: "unbounded" })
    if (host === "scoped") return yield* Effect.sleep(400)
    yield* Effect.ignore(session.idle)
    if (host === "background") yield* Effect.sleep("4 seconds")
  })

const invariantsFor = ({ host }, heard, seen) => [
  Flows.invariant(seen),
  // These two go by the clock, which a fault may move.
  {
    name: "no-orphans",
    check: ({ faults }) => (faults.length > 0 ? [] : seen.leaked.map((task) => `A fork of ${task} outlived a restart.`))
  },
  {
    name: "bounded-waste",
    check: ({ runs, faults }) =>
      (faults.length > 0 ? [] : seen.computing).flatMap(({ task, at }) => {
        const isWorking = ({ events }) =>
          events.findLast((event) => event.at <= at && /^(Working|Waiting)$/.test(event._tag))?._tag === "Working"
        return runs.some((run) => run.task === task && isWorking(run)) ? [] : `${task} computed with no slot.`
      })
  },
  { name: "the program ends well", check: ({ exit }) => (Exit.isSuccess(exit) ? [] : [String(exit.cause)]) },
  {
    name: "nothing crashes by itself",
    check: ({ journal, logs }) =>
      [
        ...journal.flatMap(({ event }) => {
          if (event._tag === "Retrying" && event.reason === "defect") return event.message
          if (event._tag !== "Ended") return []
          return event.cause._tag === "Crashed" || event.cause.kind === "bad-request" ? event.cause.message : []
        }),
        ...logs.filter((line) => line.startsWith("ERROR"))
      ].filter((message) => !/Injected/.test(message))
  },
  {
    name: "nothing is abandoned that could have stopped",
    check: ({ journal, faults }) =>
      faults.some(
        ({ _tag, stubborn }) => stubborn || _tag === "SlowWrite" || _tag === "FailedWrite" || _tag === "UnstorableEvent"
      )
        ? []
        : journal.flatMap(({ event }) => (event._tag === "Abandoned" ? event.what : []))
  },
  {
    name: "never-nothing",
    check: ({ runs, undelivered }) =>
      runs
        .filter(({ parent }) => host === "background" && parent === null)
        .map(({ id, round }) => `${id}#${round}`)
        .filter((ending) => !heard.has(ending) && !undelivered.some(({ id }) => id === ending))
        .map((ending) => `The session never heard of ${ending}.`)
  }
]

const unseen = () => ({ leaked: [], computing: [], effects: 0, given: [], signals: [] })

/** The agents and the limits of a tree. */
export const catalog = (tree, seen = unseen()) => ({
  agents: [...modelAgents, ...functionAgents(tree, seen)],
  limits: tree.limits
})

/** Simulates a tree under a scenario. */
export const run = (tree, scenario) =>
  Effect.suspend(() => {
    const heard = new Set()
    const seen = unseen()
    return simulate(programFor(tree, heard, seen), {
      ...catalog(tree, seen),
      price: tree.priced ? { input: 1, output: 5 } : undefined,
      model: scriptFor(tree),
      invariants: invariantsFor(tree, heard, seen),
      scenario,
      maxSteps: 100_000
    })
  })
