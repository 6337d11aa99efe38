import { execSync } from "node:child_process"
import { createHash } from "node:crypto"
import * as fs from "node:fs"
import * as path from "node:path"
import { describe, expect, it } from "vitest"
import { Step } from "../../../src/testing/index.js"
import { catalog, eventually, workspace } from "../../support/command.js"
import * as Postgres from "../../support/postgres.js"
import { background, report, sh, write } from "../../support/runtime.js"
import { AGENT } from "../../workers/fixtures/mission.js"

const SERVER = path.resolve("test/tools/fixtures/mcp-server.mjs")

type Workspace = Awaited<ReturnType<typeof workspace>>

/** Every file of a workspace with its digest, the store and git's own too. */
const filesOf = ({ dir }: Workspace) =>
  fs
    .readdirSync(dir, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => path.join(parentPath, name))
    .map((file) => `${file} ${createHash("sha256").update(fs.readFileSync(file)).digest("hex")}`)

/** For each run under this catalog: how it would end, or else the turn at which it differs. */
const whatIf = async (w: Workspace, id: string, config?: object) => {
  if (config) w.write("subagents.yml", JSON.stringify(config))
  const { code, json } = await w.run("replay", id, "--json")
  expect([code, json.violations]).toEqual([0, []])
  return json.runs.map(({ now, divergesAt }) => now?._tag ?? divergesAt)
}

const withoutKeys = (w: Workspace) => {
  for (const name of Object.keys(w.server.env)) delete w.env[name]
}

describe.concurrent("subagents replay", () => {
  it("shows a person what a new cap would have done to a tree, with no key and no model", async (context) => {
    const w = await workspace({
      context,
      catalog: catalog(),
      script: ({ model, task, turn }) => {
        if (model === "lead") return turn === 0 ? [background("1"), background("4")] : [Step.say("Done.")]
        return [turn < Number(task) ? write(`${task}-${turn}.txt`, "x") : report("Written.")]
      }
    })
    const { session, runs } = (await w.run("run", "Lead", "--json")).json
    const requests = w.server.requests.length
    withoutKeys(w)
    const same = await w.run("replay", session.slice(0, -2), "--scenarios", "3", "--json")
    expect(same.json).toEqual({
      runs: runs.map(({ id, cause }) => ({ id, was: cause, now: cause, divergesAt: null })),
      scenarios: 3,
      violations: []
    })
    w.write("subagents.yml", JSON.stringify(catalog({ max_tokens: 300 })))
    const [whole, child] = await Promise.all([w.run("replay", session), whatIf(w, runs[2].id)])
    expect(
      whole.stdout
        .replace(/sa-\w+/g, "ID")
        .split(/\n/)
        .map((line) => line.replace(/ +/g, " "))
    ).toEqual([
      "ID AGENT WAS NOW",
      expect.stringMatching(
        /^ID coordinator Completed unknown Differs at turn \d\. It would read another ending of c2: LimitReached\.$/
      ),
      "ID ├ work Completed Completed",
      "ID └ work Completed LimitReached Reached a limit: its max_tokens is 300, and 330 are used.",
      "",
      "3 runs: 1 would end as before, 1 would end otherwise, 1 unknown.",
      ""
    ])
    expect([whole.code, child, w.server.requests.length]).toEqual([0, ["LimitReached"], requests])
  })

  it("starts no worktree, set-up, command, test, server or coding agent, and changes no file", async (context) => {
    const mark = (name: string) => `echo ${name} >> "$HOME/ran"`
    const config = (work = {}, coder = {}) => ({
      ...catalog(),
      missions: {
        work: {
          ...catalog().missions.work,
          tools: ["run_command", "mcp__shop__echo"],
          mcp_servers: {
            shop: { command: "sh", args: ["-c", `${mark("server")}; exec ${process.execPath} ${SERVER} stdio`] }
          },
          isolation: "worktree",
          setup: mark("setup"),
          accept: mark("accept"),
          apply: mark("apply"),
          ...work
        },
        script: { command: `${mark("script")}; echo Printed` },
        coder: {
          acp: `${mark("coder")}; exec ${process.execPath} ${AGENT}`,
          env: { PLAY: "${HOME}/play.cjs", HEARD: "${HOME}/heard" },
          ...coder
        }
      }
    })
    const w = await workspace({
      context,
      catalog: config(),
      files: {
        "play.cjs": `module.exports = { play: ({ say, start, finish }) => (finish(start("read", "Reading"), "A"), say("Coded.")) }`
      },
      script: ({ model, turn }) => {
        if (turn > 0) return [model === "lead" ? Step.say("Done.") : report("Worked.")]
        if (model === "hand") return [sh(mark("tool")), Step.call("mcp__shop__echo", { text: "Hello" })]
        return ["work", "script", "coder"].map((agent) => Step.call("subagent", { agent, task: "Go" }))
      }
    })
    execSync("git init -q && git add -A && git -c user.name=T -c user.email=t@example.com commit -qm start", {
      cwd: w.dir
    })
    const { session } = (await w.run("run", "Lead", "--json")).json
    expect(w.read("ran").trim().split("\n").sort()).toEqual([
      "accept",
      "apply",
      "coder",
      "script",
      "server",
      "setup",
      "tool"
    ])
    const before = filesOf(w)
    const { code, json } = await w.run("replay", session, "--scenarios", "3", "--json")
    expect([code, json.runs.map(({ now }) => now?._tag)]).toEqual([0, Array(4).fill("Completed")])
    expect(filesOf(w)).toEqual(before)
    const changed = config({ tools: ["run_command", "mcp__shop__fail"] }, { max_turns: 1 })
    expect(await whatIf(w, session, changed)).toEqual([2, 1, "Completed", "LimitReached"])
  })

  it("plays a script's launches and steps without starting it", async (context) => {
    const config = (script: string, work = {}) => {
      const { missions, ...rest } = catalog(work)
      return { ...rest, missions: { ...missions, flow: { script, delegates: ["work"] } } }
    }
    const flow = `import fs from "node:fs"
      export default async (task, flow) => {
        await flow.step("mark", () => fs.appendFileSync("ran", "x"))
        return (await flow.run("work", task)).outcome
      }`
    const w = await workspace({
      context,
      catalog: config("flow.mjs"),
      files: { "flow.mjs": flow, "other.mjs": flow },
      script: ({ turn }) => [turn === 0 ? write("out.txt", "x") : report("Worked.")]
    })
    const { session } = (await w.run("run", "Go", "--agent", "flow", "--json")).json
    expect(await whatIf(w, session)).toEqual(["Completed", "Completed"])
    expect(await whatIf(w, session, config("flow.mjs", { max_tokens: 100 }))).toEqual([1, "LimitReached"])
    expect(await whatIf(w, session, config("other.mjs"))).toEqual([1, null])
    expect(w.read("ran")).toBe("x")
  })

  it("plays a store of the last release, and leaves it as it was", async (context) => {
    const model = "anthropic/scripted"
    const missions = (lead = {}) => ({ missions: { lead: { model, tools: [], delegates: ["lead"], ...lead } } })
    const w = await workspace({ context, catalog: missions() })
    fs.mkdirSync(w.path(".subagents"))
    fs.copyFileSync("test/store/released/0.1.0/sqlite.db", w.path(".subagents/store.db"))
    const before = filesOf(w)
    const { json } = await w.run("replay", "desk", "--json")
    expect(json.runs.map(({ was, divergesAt }) => [was._tag, divergesAt])).toEqual([
      ["Completed", 2],
      ["Completed", 1],
      ["HostLost", 2],
      ["HostLost", 1]
    ])
    expect(filesOf(w)).toEqual(before)
  })

  it.skipIf(!Postgres.available)("leaves the last release's PostgreSQL store in its format", async (context) => {
    const server = await Postgres.server()
    context.onTestFinished(server.close)
    const url = await server.database()
    await Postgres.query(url, fs.readFileSync("test/store/released/0.1.0/postgres.sql", "utf8"))
    const state = () =>
      Postgres.query(url, "SELECT version, (SELECT count(*) FROM subagents.events) FROM subagents.format")
    const before = await state()
    const missions = { lead: { model: "anthropic/scripted", tools: [], delegates: ["lead"] } }
    const { stdout } = await (await workspace({ context, catalog: { missions } })).run("replay", "desk", "--store", url)
    expect(stdout).toMatch(/lead +Completed +unknown +Differs at turn 2.*4 runs.*older version stored this/s)
    expect(await state()).toEqual(before)
  })

  it("says where another context window would compact otherwise, and which launches a cap would refuse", async (context) => {
    const config = (context_window: number, work = {}) =>
      catalog({ model: "local", ...work }, { models: { local: { id: "openai-chat/hand", context_window } } })
    const w = await workspace({
      context,
      catalog: config(12_000),
      files: { "big.txt": "lorem ipsum dolor\n".repeat(600) },
      script: ({ turn, text }) => [
        Step.spend({ input: Math.ceil(text.length / 4), output: 10 }),
        turn < 4 ? Step.call("read_file", { path: "big.txt", offset: turn + 1 }) : report("Read.")
      ]
    })
    const { session } = (await w.run("run", "Go", "--agent", "work", "--json")).json
    const under = async (name: string, content: object) => {
      w.write(name, JSON.stringify(content))
      return (await w.run("replay", session, "--catalog", name)).stdout
    }
    const others = [config(12_000), config(100_000), config(4000), config(12_000, { max_total: 0 })]
    expect(await Promise.all(others.map((each, index) => under(`${index}.yml`, each)))).toEqual([
      expect.stringContaining("1 would end as before"),
      expect.stringMatching(/Differs at turn [45]\. Its context was compacted here/),
      expect.stringMatching(/Differs at turn [23]\. Its \d+ tokens would fill a context_window of 4000/),
      expect.stringMatching(/unlaunched +Cannot start.*1 would not be launched/s)
    ])
  })

  it("plays a run that was killed, saves it with no key, and sees what a defined model stands for", async (context) => {
    const config = (id: string) => catalog({ model: "local" }, { models: { local: { id } } })
    const w = await workspace({
      context,
      catalog: config("openai-chat/small"),
      script: ({ turn }) => (turn === 0 ? [write("key.txt", "later-known-key")] : [Step.hang])
    })
    const { child, done } = w.start("run", "Go", "--agent", "work")
    await eventually(() => w.server.requests.length === 2)
    child.kill("SIGKILL")
    await done
    w.env.OPENAI_API_KEY = "later-known-key"
    const saved = await w.run("replay", "sa-", "--save", "tests/killed.json", "--json")
    expect(saved.json.runs).toMatchObject([{ was: { _tag: "HostLost" }, now: { _tag: "HostLost" } }])
    expect(w.read("tests/killed.json")).toContain('"content":"[redacted]"')
    expect(w.read("tests/killed.json")).not.toMatch(new RegExp(`later-known-key|${w.dir}`))
    fs.rmSync(w.path(".subagents"), { recursive: true })
    expect(await whatIf(w, "tests/killed.json", config("openai-chat/large"))).toEqual([1])
    expect(w.exists(".subagents")).toBe(false)
  })

  it("exits 1 on a violation, with the one fault that matters, and 2 on bad input", async (context) => {
    const off = { timeout: "off", first_chunk_timeout: "off", buffered_call_timeout: "off" }
    const w = await workspace({ context, catalog: catalog(off), script: () => [report("Done.")] })
    const { session } = (await w.run("run", "Go", "--agent", "work", "--json")).json
    const [found, absent] = await Promise.all([
      w.run("replay", session, "--scenarios", "200"),
      w.run("replay", "sa-none")
    ])
    expect(found.stdout).toMatch(
      /Violation of "no-deadlock".*shrinks to: \{ seed: 0, faults: \[\n {2}\{ _tag: "Stall".*\}\n\] \}/s
    )
    expect([found.code, absent.code, absent.stderr]).toEqual([
      1,
      2,
      expect.stringContaining('There is no run "sa-none"')
    ])
  })
})
