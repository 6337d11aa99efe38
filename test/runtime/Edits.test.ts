import { cpSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs"
import { describe, expect, it } from "@effect/vitest"
import { Effect, Layer } from "effect"
import { Agent, Subagents, Tools } from "../../src/index.js"
import * as Sqlite from "../../src/sqlite.js"
import { Step } from "../../src/testing/index.js"
import { causes, logsInto, MODEL, runtime, using } from "../session/fixtures.js"
import { catalog, eventually, workspace } from "../support/command.js"
import { folder, live, report } from "../support/runtime.js"

const shell = (command) => Step.call("run_command", { command })
const tools = [Tools.runCommand]
const guarded = ["subagents.yml"]

describe("a change to the catalog", () => {
  it.live("by a person, while a run that has commands thinks, costs that run nothing", () => {
    const root = folder({ "subagents.yml": "a" })
    const worker = ({ turn }) => {
      if (turn === 1) setTimeout(() => writeFileSync(`${root}/subagents.yml`, "b"), 100)
      return turn === 0 ? [shell("true")] : [Step.pause(200), report("Done.")]
    }
    return live({ workspace: root, guarded, work: { tools }, worker }, function* ({ session }) {
      expect((yield* session.run("work", "go")).status).toBe("completed")
      expect(readFileSync(`${root}/subagents.yml`, "utf8")).toBe("b")
    })
  })

  it.live.each(["echo b > subagents.yml; touch -t 200001010000 subagents.yml", "rm subagents.yml"])(
    "by the run is rejected: %s",
    (command) =>
      live(
        { workspace: folder({ "subagents.yml": "a" }), guarded, work: { tools }, worker: [[shell(command)]] },
        function* ({ session }) {
          expect((yield* session.run("work", "go")).cause).toMatchObject({
            output: expect.stringContaining("subagents.yml changed")
          })
        }
      )
  )

  const AGENT = ".claude/agents/work.md"
  const agentFile = (more = "") => `---\ndescription: Works.\nmodel: ${catalog().missions.work.model}\n${more}---\n`
  const [plain, listing] = [JSON.stringify(catalog()), JSON.stringify({ agent_files: [AGENT] })]

  it.each([
    ["it is edited", { "subagents.yml": plain }, "subagents.yml", `${plain}\n`, "has changed"],
    ["it is created", { [AGENT]: agentFile() }, "subagents.yml", plain, "is new"],
    ["one is created that comes first", { "subagents.yaml": plain }, "subagents.yml", plain, "is new"],
    ["an agent file is edited", { [AGENT]: agentFile() }, AGENT, agentFile("tools: Read\n"), "has changed"],
    ["an agent file is deleted", { [AGENT]: agentFile(), "subagents.yml": listing }, AGENT, undefined, "has changed"]
  ])("makes `serve` refuse launches, and say what to do, when %s", async (_, files, name, text, words) => {
    const w = await workspace({ files, script: () => [report("Done.")] })
    const { seen } = w.start("serve", "--port", "0", "--json")
    const { url, token } = JSON.parse(await eventually(() => seen.stdout.endsWith("\n") && seen.stdout))
    const launch = () =>
      fetch(new URL("/api/runs", url), {
        method: "POST",
        headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
        body: JSON.stringify({ agent: "work", task: "Go." })
      })
    w.write(".claude/agents/.work.md.swp", "An editor's file decides nothing.")
    expect((await launch()).ok).toBe(true)
    if (text === undefined) rmSync(w.path(name))
    else w.write(name, text)
    const refused = await launch()
    expect([refused.ok, await refused.text()]).toEqual([false, expect.stringMatching(`${name} ${words}.*Restart`)])
  })
})

it.live("queued runs stop before spending when a file that they require has changed", () => {
  const root = folder({ "spec.md": "a" })
  const worker = () => (writeFileSync(`${root}/spec.md`, "b"), [report("Done.")])
  return live(
    { workspace: root, work: { requires: ["spec.md"], maxParallel: 1 }, worker },
    function* ({ session, worker }) {
      const runs = yield* session.forEach("work", ["a", "b", "c"])
      expect([causes(runs), worker.length]).toEqual([["Completed", "Rejected", "Rejected"], 1])
      expect(runs[1].outcome).toContain("spec.md changed after the launch")
    }
  )
})

describe("a resume", () => {
  const script = ({ turn }) => (turn === 0 ? [Step.call("ask_parent", { question: "Now?" })] : [report("Done.")])
  const life = (root, options, body) => {
    const agent = Agent.make({ name: "work", model: MODEL, tools, instructions: "Be brief.", ...options })
    const layer = runtime([agent], script, { workspace: root, guarded, pinned: true })
    return using(Layer.provide(layer, Sqlite.layer({ path: `${root}/store.db` })), body)
  }
  const blocked = (root) =>
    life(root, {}, function* () {
      return (yield* (yield* Subagents.session("s")).run("work", "go")).id
    })
  const resumed = (root, id, options = {}) =>
    life(root, options, function* () {
      return yield* (yield* (yield* Subagents).resume(id, "Yes.")).await
    })

  it.live("is refused from a copy of the project, and goes on once the project has moved", () =>
    Effect.gen(function* () {
      const top = folder({ "a/subagents.yml": "a" })
      const id = yield* blocked(`${top}/a`)
      cpSync(`${top}/a`, `${top}/copy`, { recursive: true })
      expect((yield* Effect.flip(resumed(`${top}/copy`, id))).message).toContain(
        `it works in ${top}/a, and this is ${top}/copy`
      )
      renameSync(`${top}/a`, `${top}/moved`)
      expect((yield* resumed(`${top}/moved`, id)).status).toBe("completed")
    })
  )

  it.live("of a session is refused for each run while the catalog differs from the one that was read", () => {
    const root = folder({ "subagents.yml": "a" })
    return life(root, {}, function* () {
      const session = yield* Subagents.session("s")
      yield* session.forEach("work", ["a", "b"])
      writeFileSync(`${root}/subagents.yml`, "b")
      const { refused } = yield* session.resume("Yes.")
      expect(refused.map(({ message }) => message)).toEqual(
        Array(2).fill(expect.stringContaining("subagents.yml has changed"))
      )
      writeFileSync(`${root}/subagents.yml`, "a")
      expect((yield* session.resume("Yes.")).runs).toHaveLength(2)
    })
  })

  it.live("after an edit keeps the prompt and the model, and says so", () =>
    Effect.gen(function* () {
      const root = folder({ "subagents.yml": "a" })
      const logs = []
      const id = yield* blocked(root)
      writeFileSync(`${root}/subagents.yml`, "b")
      const run = yield* Effect.provide(
        resumed(root, id, { instructions: "Be thorough.", model: "haiku" }),
        logsInto(logs)
      )
      expect(run).toMatchObject({ status: "completed", model: MODEL })
      expect(logs.map(({ text }) => text)).toEqual([
        expect.stringContaining("instructions"),
        expect.stringContaining(`stays on ${MODEL}`)
      ])
    })
  )
})

it.live.each(["a model", "a command"])(
  "an apply of %s that was cut off runs again only once a person has been told",
  (kind) => {
    const root = folder()
    const apply = "echo once >> applied.log; test -e go || sleep 60"
    const applied = () => readFileSync(`${root}/applied.log`, { encoding: "utf8", flag: "a+" })
    const others = [Agent.command({ name: "script", command: "true", apply })]
    return live({ workspace: root, others, work: { apply }, worker: () => [report("Done.")] }, function* ({ session }) {
      const run = yield* session.spawn(kind === "a model" ? "work" : "script", "go")
      yield* Effect.promise(() => eventually(applied))
      expect((yield* run.abort({ by: "person" })).outcome).toContain("`apply` was cut off")
      writeFileSync(`${root}/go`, "")
      const again = Effect.zipRight(session.resume(), (yield* session.get(run.id)).await)
      expect([(yield* again).cause._tag, applied()]).toEqual(["Rejected", "once\n"])
      expect([(yield* again).cause._tag, applied()]).toEqual(["Completed", "once\nonce\n"])
    })
  }
)
