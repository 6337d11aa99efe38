import { createRequire } from "node:module"
import { pathToFileURL } from "node:url"
import { describe, expect, it } from "vitest"
import { agent, createSubagents } from "../../src/promise/index.js"
import { Step } from "../../src/testing/index.js"
import { catalog, eventually, workspace } from "../support/command.js"

const ZOD = JSON.stringify(pathToFileURL(createRequire(import.meta.url).resolve("zod")).href)

const shout = ({ task }, requests) => [
  task.includes("hang") && requests.filter((each) => each.task === task).length === 1
    ? Step.hang
    : Step.call("report_outcome", { outcome: task.toUpperCase() })
]

/** A workspace whose mission "flow" is a script with this body. */
const withScript = async (context, body, keys = {}) => {
  const base = catalog()
  const missions = {
    ...base.missions,
    other: { command: "true" },
    flow: { script: "flow.mjs", delegates: ["work"], ...keys }
  }
  const head = `import * as fs from "node:fs"\nimport zod from ${ZOD}\nconst { z } = zod\n`
  const files = { "flow.mjs": `${head}export default async (task, flow) => {\n${body}\n}` }
  const place = await workspace({ context, catalog: { ...base, missions }, script: shout, files })
  const first = async () => (await place.run("ps", "--json")).json[0]
  return {
    ...place,
    flow: async (task = "Go.", ...flags) => (await place.run("run", task, "--agent=flow", "--json", ...flags)).json,
    waitsOn: (phase) =>
      eventually(() =>
        first().then(
          (run) => run?.phase === phase && run,
          () => undefined
        )
      )
  }
}

const isAlive = (pid) => {
  try {
    return process.kill(Number(pid), 0)
  } catch {
    return false
  }
}

describe.concurrent("a script", () => {
  it("launches its delegates in every form, and what it prints spoils nothing", async (context) => {
    const { flow } = await withScript(
      context,
      `console.log("Starting.")
      const both = await flow.forEach("work", task.split(" "))
      const one = await flow.run("work", { sum: both.map((run) => run.outcome) })
      const handle = await flow.spawn("work", "late")
      const tags = []
      for await (const event of handle.events) tags.push(event._tag)
      const [each] = await flow.spawnEach("work", "item {{item}}", [7])
      const refusal = await flow.run("other", "x").catch((error) => [error instanceof Error, error._tag, error.reason])
      const aborted = await flow.run("work", "hang", { signal: AbortSignal.timeout(50) }).catch((error) => error.name)
      const outcomes = [one, await handle.await(), await each.await()].map((run) => run.outcome)
      return { outcomes, last: tags.at(-1), refusal, aborted, team: process.env.TEAM, key: process.env.OPENAI_API_KEY }`,
      { env: { TEAM: "north" }, result: { type: "object" } }
    )
    const { runs } = await flow("a b")
    expect(runs[0].result).toEqual({
      outcomes: ['{"SUM":["A","B"]}', "LATE", "ITEM 7"],
      last: "Ended",
      refusal: [true, "Refused", "unknown-agent"],
      aborted: "TimeoutError",
      team: "north"
    })
    expect(runs.slice(1).every(({ parent, cause }) => parent === runs[0].id && cause !== null)).toBe(true)
  })

  it("goes on from its steps after kill -9, and takes a signal that fits", async (context) => {
    const { start, run, read, waitsOn } = await withScript(
      context,
      `const receipt = await flow.step("charge", () => (fs.appendFileSync("charges", "x"), "7"), { result: z.coerce.number() })
      const declined = await flow.step("ship", () => Promise.reject({ code: 1 }), { error: z.object({ code: z.number() }) }).catch((error) => error)
      const failed = await flow.step("mail", () => Promise.reject(new Error("No mail."))).catch((error) => error.message)
      const { outcome } = await flow.run("work", "pack", { key: "pack" })
      await flow.sleep("rest", "10 millis")
      fs.writeFileSync("pid", String(process.pid))
      return [receipt, declined, failed, outcome, await flow.signal("address", z.string())]`,
      { idempotent: true }
    )
    const host = start("run", "Go.", "--agent=flow")
    const { id } = await waitsOn("signal")
    host.child.kill("SIGKILL")
    await eventually(() => !isAlive(read("pid")))

    const resumed = run("resume", id, "--json")
    await waitsOn("signal")
    expect((await run("signal", id, "address", "7")).stderr).toContain("must be string")
    await run("signal", id, "address", '"Leeds"')
    const { runs } = (await resumed).json
    expect(runs[0].result).toEqual([7, { code: 1 }, 'The step "mail" failed: No mail.', "PACK", "Leeds"])
    expect(runs).toHaveLength(2)
    expect(read("charges")).toBe("x")
  })

  it("that is aborted finishes its step and its finally block, and its children stop", async (context) => {
    const { flow, run, read, exists, server } = await withScript(
      context,
      `if (!fs.existsSync("cleaned")) await flow.spawn("work", "hang")
      void flow.signal("never")
      try {
        const charged = await flow.step("charge", ({ signal }) => new Promise((resolve) => {
          signal.onabort = () => resolve("Charged.")
          fs.writeFileSync("id", process.env.SUBAGENT_ID)
        }))
        return fs.existsSync("cleaned") ? charged : await flow.sleep("long", "1 day")
      } finally {
        await new Promise((resolve) => setImmediate(resolve))
        fs.writeFileSync("cleaned", "")
      }`
    )
    const ended = flow()
    await eventually(() => exists("id") && read("id") && server.requests.length > 0)
    await run("abort", read("id"))

    expect((await ended).runs.map(({ cause }) => cause._tag)).toEqual(["UserInterrupt", "ParentStopped"])
    expect(exists("cleaned")).toBe(true)
    expect((await run("resume", read("id"), "--json")).json.runs[0].outcome).toBe("Charged.")
  })

  it("ends only its own run, whatever it does", async (context) => {
    const { run, write } = await withScript(
      context,
      `if (task.includes("throw")) throw new RangeError("Too far.")
      if (task.includes("exit")) process.exit(3)
      if (task.includes("float")) await new Promise(() => setImmediate(() => Promise.reject(new Error("Afloat."))))
      if (task.includes("wait")) await new Promise(() => {})
      setInterval(() => {}, 1000)
      return process.env.SUBAGENT_ITEM`
    )
    write("items.txt", "throw\nexit\nfloat\nwait\nfine\n")
    const { runs } = (await run("run", "{{item}}", "--agent=flow", "--each=items.txt", "--json")).json
    expect(runs.map(({ cause, outcome }) => cause.message ?? outcome)).toEqual([
      expect.stringMatching(/flow\.mjs threw RangeError: Too far\.\n.*flow\.mjs:5/),
      expect.stringContaining("flow.mjs exited with status 3."),
      expect.stringContaining("flow.mjs exited with status 1."),
      expect.stringContaining("flow.mjs waits for a promise that nothing can settle."),
      "fine"
    ])
    expect(runs[2].outcome).toContain("Afloat.")
  })

  it("has a flow that gives and refuses what that of an async function does", async (context) => {
    const body = `const tries = [
        () => flow.step("map", () => ({ byName: new Map([["a", 1n]]), tags: new Set("a") })),
        () => flow.step("misfit", () => ({ n: "1" }), { result: z.object({ n: z.number() }) }),
        () => flow.step("typo", () => 1, { idempotant: true }),
        () => flow.step(undefined, () => 1),
        () => flow.sleep("unit", "5s"),
        () => flow.signal("typo", { timeOut: 1 }),
        () => flow.run("other", { at: new URL("file:///a"), skipped() {} }).then((run) => run.outcome)
      ]
      const all = []
      for (const attempt of tries) all.push(await attempt().catch((error) => error.name + ": " + error.message))
      return all`
    const { flow, write } = await withScript(context, body)
    write("subagents.yml", "missions:\n  other: { command: cat }\n  flow: { script: flow.mjs, delegates: [other] }")
    const { default: run } = await import(
      `data:text/javascript,${encodeURIComponent(`import zod from ${ZOD}\nconst { z } = zod\nexport default async (task, flow) => {${body}}`)}`
    )
    const subagents = await createSubagents({
      agents: [agent({ name: "flow", run }), agent({ name: "other", command: "cat" })]
    })
    context.onTestFinished(subagents.close)
    const { result } = await (await subagents.session("desk")).run("flow", "Go.")

    expect(result).toEqual([
      { byName: [["a", "1"]], tags: ["a"] },
      expect.stringMatching(/^SchemaMismatch: .* n: /),
      expect.stringContaining('has "idempotant"'),
      expect.stringContaining("a key must be a text"),
      expect.stringContaining('such as "30 seconds"'),
      expect.stringContaining('has "timeOut"'),
      '{"at":"file:///a"}'
    ])
    expect((await flow()).runs[0].result).toEqual(result)
  })

  it("may be compiled to CommonJS and ask whether it is the main module, and a syntax error is located", async (context) => {
    const { flow, write } = await withScript(context, "return )")
    expect((await flow()).runs[0].cause.message).toMatch(/SyntaxError.*\n.*flow\.mjs:5\nreturn \)/)
    write("subagents.yml", "missions:\n  flow: { script: 'a #1.cjs' }")
    write("a #1.cjs", 'exports.default = () => require("node:fs").realpathSync(process.argv[1]) === __filename')
    expect((await flow()).runs[0].result).toBe(false)
  })

  it("that spins is stopped at its timeout", async (context) => {
    const { flow } = await withScript(context, "for (;;);", { timeout: "300ms" })
    expect((await flow()).runs[0].cause).toMatchObject({ _tag: "LimitReached", limit: "time" })
  })

  it("is refused when it is missing, read-only or beside another worker, and must export a function", async (context) => {
    const { run, write, flow } = await withScript(context, "")
    const refusal = async (...flags) => (await run("run", "Go.", "--agent=flow", ...flags)).stderr
    expect(await refusal("--read-only")).toMatch(/read-only, and its `script`/)
    expect((await run("agents")).stdout).toMatch(/Script: flow\.mjs\n *Delegates: work/)
    write("flow.mjs", "export const main = () => {}")
    expect((await flow()).runs[0].cause.message).toContain("flow.mjs has no default export")
    write("subagents.yml", "missions:\n  flow:\n    script: gone.mjs")
    expect(await refusal()).toContain('Cannot start "flow": gone.mjs is missing (set in subagents.yml:3).')
    write("subagents.yml", "missions:\n  flow: { script: flow.mjs, command: cat }")
    expect(await refusal()).toContain('"script" and "command" would both do the work')
  })

  it("is an input of a job: an edit to it starts the items again", async (context) => {
    const { run, write, read } = await withScript(context, 'fs.appendFileSync("starts", "x")')
    write("items.txt", "a\n")
    const job = () => run("run", "{{item}}", "--agent=flow", "--each=items.txt", "--job=j")
    await job()
    await job()
    expect(read("starts")).toBe("x")
    write("flow.mjs", read("flow.mjs").replace('"x"', '"y"'))
    await job()
    expect(read("starts")).toBe("xy")
  })
})
