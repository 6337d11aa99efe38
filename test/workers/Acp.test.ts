import { execSync } from "node:child_process"
import * as fs from "node:fs"
import path from "node:path"
import { describe, expect, it } from "@effect/vitest"
import { Effect, Schema, Stream } from "effect"
import { onTestFinished, vi } from "vitest"
import { Agent, Tools } from "../../src/index.js"
import { eventually, workspace } from "../support/command.js"
import { echo, live } from "../support/runtime.js"
import { isAlive } from "../tools/fixtures/workspace.js"
import { acp, codingAgent, mission } from "./fixtures/mission.js"

const done = ({ say }) => say("Done.")
const SHELL = { tools: ["run_command"] }

describe("a coding agent", () => {
  it("is given instructions, context, the task and its item, and its last message is the outcome", async () => {
    const m = await acp(done, { instructions: "RULE-8", context: ["notes.md"] }, { files: { "notes.md": "NOTE-3" } })
    const [handle] = await m.go(m.session.spawnEach("work", "TASK-1", ["ITEM-2"]))
    expect(await m.go(handle.await)).toMatchObject({ status: "completed", outcome: "Done.", model: "acp" })
    expect(m.prompts()).toEqual([expect.stringMatching(/RULE-8.*NOTE-3.*TASK-1.*ITEM-2/s)])
    expect(m.prompts()[0]).not.toContain("report_outcome")
    expect(m.heard("session/new")[0].params.cwd).toBe(m.root)
  })

  it("shows its calls as the run's, overlapping ones too, and their titles as its activity", async () => {
    const m = await acp(async ({ say, start, finish, update, until }) => {
      say("Looking.")
      const first = start("read", "Reading a")
      const second = start("edit", "Preparing", { rawInput: {} })
      const written = { title: "Writing b", rawInput: { path: "b" }, locations: [{ path: "b" }, { path: "c" }] }
      update({ sessionUpdate: "tool_call_update", toolCallId: second, ...written })
      await until("go")
      finish(second, "B")
      update({ sessionUpdate: "tool_call_update", toolCallId: first, status: "failed", rawOutput: "A" })
      say("All is well.")
    })
    const run = await m.spawn()
    expect(await run.when(({ toolCalls }) => toolCalls === 2)).toMatchObject({ activity: "Writing b", phase: "tool" })
    m.touch("go")
    const ended = await run.ended()
    expect(ended).toMatchObject({ outcome: "All is well.", turns: 2, toolCalls: 2, toolErrors: 1, files: ["b", "c"] })
    expect((await m.history(ended.id)).filter(({ _tag }) => _tag === "ToolFinished")).toMatchObject([
      { call: 1, name: "write_file", text: "B", status: "ok" },
      { call: 0, name: "read_file", text: "A", status: "error" }
    ])
  })

  it("streams its text as deltas, also while a call is open", async () => {
    const m = await acp(async ({ say, start, finish, until }) => {
      await until("go")
      say("Looking")
      say(" now.")
      const call = start("read", "Reading a")
      say("Still")
      finish(call, "A")
      say(" here.")
    })
    const { handle } = await m.spawn()
    const deltas = m.go(Stream.runCollect(handle.deltas))
    m.touch("go")
    expect(Array.from(await deltas, ({ text }) => text)).toEqual(["Looking", " now.", "Still", " here."])
  })

  it("is sent an image only if it takes one", async () => {
    const png = Buffer.from(
      "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
      "base64"
    )
    for (const image of [true, false]) {
      const agent = { about: { agentCapabilities: { promptCapabilities: { image } } } }
      const m = await acp(done, {}, { agent, files: { "a.png": png } })
      await m.run("Look", { attachments: ["a.png"] })
      expect(m.heard("session/prompt")[0].params.prompt.some(({ type }) => type === "image")).toBe(image)
      expect(m.warnings.join().includes("takes no images")).toBe(!image)
    }
  })

  it("is asked again for a result that does not fit, in the library too", async () => {
    const { keys, prompts } = codingAgent(({ say, count }) =>
      say(`Here:\n\`\`\`json\n{ "n": ${count > 1 ? 3 : '"3"'} }\n\`\`\``)
    )
    const agent = Agent.acp({ name: "coder", ...keys, tools: Tools.files, result: Schema.Struct({ n: Schema.Number }) })
    await Effect.runPromise(
      live({ others: [agent] }, function* ({ session }) {
        expect((yield* session.run(agent, "Count")).result).toEqual({ n: 3 })
      })
    )
    expect(prompts()).toEqual([
      expect.stringContaining('"required":["n"]'),
      expect.stringMatching(/^Your result was not/)
    ])
    expect(() => Agent.acp({ name: "coder", acp: "x", tools: [echo] })).toThrow("only the built-in tools")
    expect(() => Agent.acp({ name: "coder" })).toThrow("`acp` of the agent")
  })

  it("is reminded once if it says nothing", async () => {
    const m = await acp(() => {})
    expect((await m.run()).cause).toEqual({ _tag: "EmptyOutcome" })
    expect(m.prompts()).toHaveLength(2)
  })

  it("works in its worktree, and goes back for rework in its own session", async () => {
    const m = await acp(
      ({ fs, say, text }) => {
        fs.writeFileSync("made.txt", text.includes("FLAW-4") ? "good" : "bad")
        say("Done.")
      },
      { isolation: "worktree", accept: "grep -q good made.txt || { echo FLAW-4; false; }", max_rework: 1 }
    )
    execSync("git init -q && git add -A && git -c user.name=T -c user.email=t@example.com commit -qm start", {
      cwd: m.root
    })
    const run = await m.run()
    expect(run).toMatchObject({ status: "completed", outcome: "Done.", usage: { inputTokens: 400 } })
    expect(fs.readFileSync(path.join(run.worktree, "made.txt"), "utf8")).toBe("good")
    expect(fs.existsSync(path.join(m.root, "made.txt"))).toBe(false)
    expect(m.heard("session/load")).toMatchObject([{ params: { sessionId: "s1", cwd: run.worktree } }])
    expect(m.prompts()[1]).not.toContain("TASK-1")
  })
})

describe("a steer for a coding agent", () => {
  it("goes into the prompt under way, if the agent takes one there", async () => {
    const agent = { about: { _meta: { steering: { supported: true } } } }
    const m = await acp(async ({ say, steered }) => say(await steered()), {}, { agent })
    const run = await m.spawn()
    await eventually(() => m.prompts().length)
    await m.go(run.handle.steer("STEER-5"))
    expect((await run.ended()).outcome).toContain("STEER-5")
    expect([m.prompts().length, m.heard("session/cancel")]).toEqual([1, []])
  })

  it("otherwise waits for the call under way, and comes as the next prompt", async () => {
    const m = await acp(async ({ say, start, finish, until, cancelled, text, count }) => {
      if (count > 1) return say(text)
      const call = start("read", "Reading")
      return Promise.race([cancelled(), until("go").then(() => (finish(call), cancelled()))])
    })
    const run = await m.spawn()
    await run.when(({ activity }) => activity)
    await m.go(run.handle.steer("STEER-5"))
    m.touch("go")
    const ended = await run.ended()
    expect(ended).toMatchObject({ outcome: "Message from whoever launched you:\nSTEER-5", usage: { inputTokens: 400 } })
    expect(await m.history(ended.id)).toContainEqual(expect.objectContaining({ _tag: "ToolFinished", status: "ok" }))
  })

  it("comes with the task and the work so far, for an agent that forgets a cancelled prompt", async () => {
    const play = ({ say, start, finish, cancelled, count }) =>
      count > 1 ? say("Done.") : (finish(start("read", "Reading"), "SEEN-2"), cancelled())
    const m = await acp(play, {}, { agent: { about: { agentInfo: { name: "gemini-cli" } } } })
    const run = await m.spawn()
    await run.when(({ activity }) => activity)
    await m.go(run.handle.steer("STEER-5"))
    await run.ended()
    expect(m.prompts()[1]).toMatch(/TASK-1.*Reading.*SEEN-2.*STEER-5/s)
  })
})

describe("a coding agent's deadlines", () => {
  it.each([
    ["first-chunk", "first_chunk_timeout", ({ cancelled }) => cancelled()],
    ["streaming", "stream_idle_timeout", ({ say, cancelled }) => (say("Half"), cancelled())],
    [
      "buffered-call",
      "buffered_call_timeout",
      ({ start, cancelled }) => (start("edit", "Writing", { rawInput: {} }), cancelled())
    ]
  ])("end a silence in the phase %s by %s", async (phase, key, play) => {
    const m = await acp(play, { [key]: "200ms", max_repeats: 1 })
    expect((await m.run()).cause).toMatchObject({ _tag: "Stalled", phase })
  })

  it("start it again after a stall, in its session", async () => {
    const play = ({ say, cancelled, count }) => (count > 1 ? say("Done.") : (say("Half"), cancelled()))
    const m = await acp(play, { stream_idle_timeout: "100ms" })
    expect(await m.run()).toMatchObject({ status: "completed", retries: 1 })
    expect(m.heard("session/load")).toHaveLength(1)
    expect(m.prompts()[1]).toContain("never arrived")
  })

  it("stop a call at tool_timeout, and tell the agent", async () => {
    const play = ({ say, start, cancelled, count, text }) =>
      count > 1 ? say(text) : (start("execute", "sleep"), cancelled())
    const m = await acp(play, { ...SHELL, tool_timeout: "100ms" })
    expect(await m.run()).toMatchObject({
      toolErrors: 1,
      outcome: expect.stringContaining("sleep timed out after 100ms")
    })
  })

  it("end the run at timeout", async () => {
    const m = await acp(({ cancelled }) => cancelled(), { timeout: "300ms" })
    expect((await m.run()).cause).toMatchObject({ _tag: "LimitReached", limit: "time" })
  })
})

describe("a coding agent that is stopped", () => {
  const busy = ({ say, start, spawn, fs, cancelled, count, text }) => {
    if (count > 1) return say(text)
    say("WORK-6")
    fs.writeFileSync("pid", String(spawn("sleep", ["600"]).pid))
    start("execute", "Sleeping")
    return cancelled()
  }

  it("is cancelled, booked and left with no process, and a resume loads its session", async () => {
    const m = await acp(busy, SHELL)
    const run = await m.spawn()
    await run.when(({ activity }) => activity)
    const stopped = await m.go(run.handle.abort({ by: "person" }))
    expect(stopped).toMatchObject({ cause: { _tag: "UserInterrupt" }, usage: { inputTokens: 200 } })
    expect(stopped.outcome).toContain("WORK-6")
    expect([m.heard()[0].pid, fs.readFileSync(path.join(m.root, "pid"), "utf8")].filter(isAlive)).toEqual([])

    const { status, outcome } = await m.resume(stopped.id, "MORE-7")
    expect([status, m.heard("session/new").length, m.heard("session/load").length]).toEqual(["completed", 1, 1])
    expect(outcome).toContain("MORE-7")
    expect(outcome).not.toMatch(/TASK-1|Replayed/)
  })

  it.each([
    ["loads no session", { about: { agentCapabilities: {} } }],
    ["has lost its session", { on: { "session/load": { error: { code: -32002, message: "Not found" } } } }]
  ])("is told what it had done if it %s", async (_, agent) => {
    const m = await acp(({ say }) => say("WORK-6"), {}, { agent })
    expect((await m.resume((await m.run()).id)).status).toBe("completed")
    expect(m.prompts()[1]).toMatch(/TASK-1.*You said: WORK-6.*You were resumed/s)
    expect(m.warnings).toEqual([expect.stringContaining("could not load its session")])
  })

  it("leaves no key in its work so far, though the key came in pieces", async () => {
    vi.stubEnv("ACP_TEST_KEY", "sk-0123456789s")
    onTestFinished(() => void vi.unstubAllEnvs())
    const play = async ({ say, start, ask, cancelled }) => {
      start("read", "Reading")
      // Each request stores what has streamed. The key ends as it begins.
      for (const piece of ["It is sk-0123", "456789s", " or sk"]) {
        say(piece)
        await ask("read", piece.trim().slice(0, 2))
      }
      return cancelled()
    }
    const m = await acp(play, { env: { KEY: "${ACP_TEST_KEY}" } })
    const run = await m.spawn()
    await run.when(({ activity }) => activity === "or")
    expect((await m.go(run.handle.abort())).outcome).toContain("It is [redacted] or sk")
  })

  it("is killed if it ignores the cancel and the signal, and what it used is estimated", async () => {
    const m = await acp(({ used, start }) => {
      process.on("SIGTERM", () => {})
      used(500)
      start("read", "Reading")
      return new Promise(() => setInterval(() => {}, 1000))
    })
    const run = await m.spawn()
    await run.when(({ activity }) => activity)
    expect((await m.go(run.handle.abort())).usage).toMatchObject({ inputTokens: 500, estimated: true })
    await eventually(() => !isAlive(m.heard()[0].pid))
  })

  it("in the built command takes a message from another process, dies with its host, and is resumed", async () => {
    const { keys, heard } = codingAgent(busy)
    const w = await workspace({ catalog: { missions: { work: { ...keys, ...SHELL } } } })
    const { child } = w.start("run", "TASK-1", "--agent", "work")
    await eventually(() => w.exists("pid"))
    const [{ id }] = (await w.run("ps", "--json")).json
    expect((await w.run("send", id, "STEER-5")).code).toBe(0)
    child.kill("SIGKILL")
    await eventually(() => !isAlive(heard()[0].pid) && !isAlive(w.read("pid")))
    const { json } = await w.run("resume", id, "--json")
    expect(json.runs).toMatchObject([{ status: "completed", outcome: expect.stringContaining("STEER-5") }])
    expect((await w.run("agents")).stdout).toContain("Coding agent: ")
  })
})

describe("a coding agent that cannot work", () => {
  const outcomeOf = async (command) => (await (await mission({ acp: command })).run()).outcome

  it("says that it is missing, or too old for the protocol, and what to do", async () => {
    expect(await outcomeOf("./bin/codex-acp")).toMatch(
      /`.\/bin\/codex-acp` is not installed.*npm install --global @agentclientprotocol\/codex-acp/
    )
    expect(await outcomeOf("echo Usage; echo Unknown flag >&2; exit 1")).toMatch(
      /may be too old.*status 1.\nUnknown flag/
    )
    const m = await acp(done, {}, { agent: { about: { protocolVersion: 0 } } })
    expect((await m.run()).outcome).toMatch(/is too old: it speaks version 0 .* Update it/)
    expect(m.prompts()).toEqual([])
  })

  it("halts a fan-out, and is refused an item in its command", async () => {
    const missions = { work: { acp: "./missing", max_parallel: 1 }, other: { acp: "agent {{item}}" } }
    const w = await workspace({ catalog: { missions }, files: { items: "a\nb\nc\nd\n" } })
    const each = (agent) => w.run("run", "Go", "--agent", agent, "--each", "items", "--json")
    expect((await each("work")).json.runs.map(({ cause }) => cause._tag)).toEqual([
      ...Array(3).fill("Crashed"),
      "Halted"
    ])
    expect(await each("other")).toMatchObject({ code: 2, stderr: expect.stringContaining("its `acp` has {{item}}") })
  })

  it("says so if it never answers", async () => {
    const m = await mission({ acp: "sleep 600", first_chunk_timeout: "1ms" })
    expect((await m.run()).outcome).toMatch(/opened no session in 5s.*speaks the Agent Client Protocol/)
  })

  it.each(["session/new", "session/prompt"])("says that it is not logged in, at %s", async (method) => {
    const m = await acp(
      done,
      {},
      { agent: { on: { [method]: { error: { code: -32000, message: "Authentication required" } } } } }
    )
    const { cause, retries } = await m.run()
    expect([cause.kind, retries]).toEqual(["auth", 0])
    expect(cause.message).toMatch(/agent\.cjs` is not logged in.*Log in.*`env/)
  })

  it.each([
    [() => ({ stopReason: "refusal" }), { _tag: "ModelError", kind: "refusal" }],
    [() => ({ stopReason: "max_turn_requests" }), { _tag: "LimitReached", limit: "turns" }],
    [() => ({ stopReason: "cancelled" }), { _tag: "RepeatedFailure", count: 3 }],
    [
      () => ({ error: { code: -32603, message: "FAULT-9" } }),
      { _tag: "ModelError", message: expect.stringContaining("FAULT-9") }
    ],
    [
      ({ start }) => void Array.from({ length: 2000 }, () => start("read", "a")),
      { message: expect.stringContaining("flood") }
    ],
    [({ say }) => say("x".repeat(8_000_001)), { _tag: "Crashed", message: expect.stringContaining("flood") }],
    [
      () => (console.error("LAST-WORDS"), process.exit(3)),
      { _tag: "Crashed", message: expect.stringMatching(/status 3.\nLAST-WORDS/) }
    ]
  ])("ends with the true cause: %#", async (play, cause) => {
    expect((await (await acp(play)).run()).cause).toMatchObject(cause)
  })

  it("does not complete on the error that Codex says as a message", async () => {
    const play = ({ say, update }) => {
      update({ sessionUpdate: "session_info_update", _meta: { codex: { threadStatus: { type: "systemError" } } } })
      say("FAULT-9")
    }
    const m = await acp(play, {}, { agent: { about: { agentInfo: { name: "@agentclientprotocol/codex-acp" } } } })
    expect((await m.run()).cause).toMatchObject({ _tag: "ModelError", message: expect.stringContaining("FAULT-9") })
  })
})
