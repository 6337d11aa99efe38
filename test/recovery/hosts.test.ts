import { describe, it } from "@effect/vitest"
import Database from "better-sqlite3"
import { call, hang, say } from "../../src/testing/Step.js"
import { BIN, COMMAND, catalog, eventually, workspace } from "../support/command.js"
import { lines, stored } from "./stored.js"

const ITEMS = ["a", "b", "c", "d"]
const EACH = ["run", "{{item}}", "--agent", "work", "--each", "items.txt"]

const fanOut = (context, script) =>
  workspace({ context, script, catalog: catalog({ tools: ["run_command"] }), files: { "items.txt": ITEMS.join("\n") } })

const logThenReport = ({ task, turn }) => [
  turn === 0 ? call("run_command", { command: `echo ${task} >> log` }) : call("report_outcome", { outcome: task })
]

describe.concurrent("hosts", { timeout: 300_000 }, () => {
  it("runs a job once when two resumes race", async (context) => {
    const { expect } = context
    const w = await fanOut(context, (request, all) => (all.length <= ITEMS.length ? [hang] : logThenReport(request)))
    const first = w.start(...EACH)
    await eventually(() => w.server.requests.length === ITEMS.length)
    first.child.kill("SIGKILL")
    await first.done

    const results = await Promise.all([w.run("resume"), w.run("resume")])
    expect(results.map(({ code }) => code)).toEqual([0, 0])
    expect(lines(w, "log")).toEqual(ITEMS)
    expect(w.server.requests).toHaveLength(3 * ITEMS.length)
    expect((await stored(w)).runs).toMatchObject(ITEMS.map(() => ({ status: "completed", round: 2 })))
  })

  it("gives up a run that has killed its host in three recoveries, until a person names it", async (context) => {
    const { expect } = context
    const w = await fanOut(context, ({ turn }) => [
      turn < 4 ? call("run_command", { command: "kill -9 $(cat host); sleep 600" }) : say("Survived")
    ])
    for (const command of [["run", "Go", "--agent", "work"], ["resume"], ["resume"], ["resume"]]) {
      const host = w.launch("sh", "-c", 'echo $$ > host; exec "$@"', "sh", process.execPath, ...COMMAND, ...command)
      await host.done
      expect(host.child.signalCode).toBe("SIGKILL")
    }
    expect(await w.run("resume")).toMatchObject({ code: 1, stderr: expect.stringContaining("died 4 times") })
    expect(w.server.requests).toHaveLength(4)
    const [run] = (await stored(w)).runs
    expect(run.cause).toEqual({ _tag: "HostLost" })
    expect(await w.run("resume", run.id)).toMatchObject({ code: 0, stdout: "Survived\n" })
  })

  it("resumes a tree around a child whose journal is damaged", async (context) => {
    const { expect } = context
    const launches = ["a", "b"].map((task) => call("subagent", { agent: "work", task }))
    const w = await fanOut(context, ({ task, turn }, all) => {
      if (task === "Go") return turn === 0 ? launches : [say("Merged")]
      return all.length <= 3 ? [hang] : [say("Done")]
    })
    const first = w.start("run", "Go")
    await eventually(() => w.server.requests.length === 3)
    first.child.kill("SIGKILL")
    await first.done
    new Database(w.path(".subagents/store.db")).exec("UPDATE events SET body = '?' WHERE run = 2 AND seq = 1").close()

    const { json, stderr } = await w.run("resume", "--json")
    expect(json.runs.map(({ cause }) => cause._tag)).toEqual(["Completed", "HostLost", "Completed"])
    expect(stderr).toContain("Cannot read event 2")
  })

  it("lets a dozen processes create and share one store", async (context) => {
    const { expect } = context
    const w = await fanOut(context, logThenReport)
    const results = await Promise.all(Array.from({ length: 12 }, () => w.run(...EACH, "--json")))
    for (const { code, stderr } of results)
      expect([code, /busy|locked|warning/i.test(stderr)], stderr).toEqual([0, false])

    const { runs, inbox } = await stored(w)
    const reported = results.flatMap(({ json }) => json.runs.map(({ id }) => id))
    expect(new Set(runs.map(({ id }) => id))).toEqual(new Set(reported))
    expect(runs.map(({ status, turns }) => [status, turns])).toEqual(Array(48).fill(["completed", 2]))
    expect([lines(w, "log").length, inbox]).toEqual([48, []])
  })

  it("stops with a clear cause on a full disk, and resumes once there is room", async (context) => {
    const { expect } = context
    const steps = Array.from({ length: 12 }, (_, step) => String(step).padStart(2, "0"))
    const w = await fanOut(context, ({ turn }) =>
      turn < steps.length
        ? [say("x".repeat(100_000)), call("run_command", { command: `echo ${steps[turn]} >> log` })]
        : [call("report_outcome", { outcome: "Finished" })]
    )
    const command = [process.execPath, BIN, "run", "Go", "--agent", "work", "--json"]
    const full = await w.launch("sh", "-c", 'ulimit -f 1600; exec "$@"', "sh", ...command).done
    expect(full.code).toBe(1)
    expect(full.json.runs).toMatchObject([
      { status: "failed", cause: { _tag: "Crashed", message: expect.stringMatching(/store\.db.*free space/) } }
    ])
    expect(lines(w, "log").length).toBeLessThan(steps.length)

    expect((await w.run("resume", full.json.runs[0].id, "--json")).json.runs).toMatchObject([{ status: "completed" }])
    expect(lines(w, "log")).toEqual(steps.filter((step) => lines(w, "log").includes(step)))
    expect(lines(w, "log").length).toBeGreaterThanOrEqual(steps.length - 1)
  })
})
