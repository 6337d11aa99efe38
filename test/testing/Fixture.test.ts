import * as fs from "node:fs"
import { Effect, Schema } from "effect"
import { describe, expect, it } from "vitest"
import { Agent, Subagents } from "../../src/index.js"
import * as Sqlite from "../../src/sqlite.js"
import { Fixture, replay, Step } from "../../src/testing/index.js"
import { folder, launch, report, tool } from "../support/runtime.js"
import { served } from "../support/served.js"
import { inTurn, record } from "./recording.js"

const { runPromise } = Effect
const ODD = "Red: \u001b[31m \u009b31m, a break: \r\n\u2028, a mark: \n\uFEFF."
const recorded = () => record({ worker: () => [report(ODD)] })

const written = async () => {
  const [fixture, file] = [await recorded(), `${folder()}/deep/run.json`]
  await runPromise(Fixture.write(file, fixture))
  return { fixture, file, text: fs.readFileSync(file, "utf8") }
}

describe("a fixture", () => {
  it("is of a session, or of a run with all below it", async () => {
    const coordinator = inTurn([launch("a")], [Step.say("Done.")])
    await record({ coordinator, worker: () => [report("Done.")] }, function* (session) {
      yield* session.forEach("boss", ["one", "two"])
      const ids = (yield* session.runs).map(({ id }) => id)
      const idsIn = (id) => Effect.map(Fixture.record(id), ({ runs }) => runs.map((run) => run.id))
      expect(yield* Effect.forEach(["desk", ids[0], ids[3]], idsIn)).toEqual([ids, [ids[0], ids[2]], [ids[3]]])
      expect((yield* Effect.flip(Fixture.record("other"))).message).toBe('There is no run "other".')
    })
  })

  it("holds no key and no signature of a provider", () => {
    const env = { ANTHROPIC_API_KEY: "sk-ant-not-for-a-file" }
    const script = () => [Step.think("Hm."), report(`The key is ${env.ANTHROPIC_API_KEY}`)]
    return runPromise(
      served({ work: { model: "haiku" }, script, env }, function* ({ session, subagents }) {
        const { id } = yield* session.run("work", "Go")
        const secrets = /sk-ant-not|signature/g
        expect(new Set(JSON.stringify(yield* subagents.history(id)).match(secrets)).size).toBe(2)
        expect(JSON.stringify(yield* Fixture.record(id))).not.toMatch(secrets)
      })
    )
  })

  it("is read as it was written, also after an editor has saved it", async () => {
    const { fixture, file, text } = await written()
    const forms = [
      text,
      `\uFEFF${text.replaceAll("\n", "\r\n")}`,
      Buffer.from(`\uFEFF${text}`, "utf16le"),
      JSON.stringify(JSON.parse(text), null, "\t").replaceAll("\u009b", "\\u009b").replaceAll("\u2028", "\\u2028")
    ]
    for (const form of forms) {
      fs.writeFileSync(file, form)
      expect(await runPromise(Fixture.read(file))).toEqual(fixture)
    }
  })

  it.each([
    ["cut short", (text) => text.slice(0, -20), /run\.json(:\d+)?: The fixture is damaged: it is not whole.*--save/],
    ["merged badly", (text) => text.replace('    {"_tag":"Working"', "<<<<<<< HEAD\n$&"), /damaged: it is not whole/],
    [
      "with a wrong value",
      (text) => text.replace('"inputTokens":100', '"inputTokens":"x"'),
      /runs\.0\.events\.4\.usage\.inputTokens: Expected number/
    ],
    [
      "with an unknown event",
      (text) => text.replace('"Working"', '"Dozing"'),
      /runs\.0\.events\.2\._tag: no such kind/
    ],
    ["without its launch", (text) => text.replace(/.*"Launched".*\n/, ""), /do not begin with its Launched/],
    ["of a newer version", (text) => text.replace('"fixture":1', '"fixture":2'), /newer version wrote it/],
    ["that is other JSON", () => '{ "runs": [] }', /It is not a fixture/],
    ["that is empty", () => "", /It is not a fixture/]
  ])("%s is refused", async (_, damage, message) => {
    const { file, text } = await written()
    fs.writeFileSync(file, damage(text))
    expect((await runPromise(Effect.flip(Fixture.read(file)))).message).toMatch(message)
  })

  it("replaces an earlier fixture, and no other file", async () => {
    const { fixture, file } = await written()
    await runPromise(Fixture.write(file, fixture))
    const root = folder({ "package.json": "{}" })
    const refusal = (name) => runPromise(Effect.flip(Fixture.write(`${root}/${name}`, fixture)))
    expect((await refusal("package.json")).message).toMatch(/exists, and is no fixture/)
    expect((await refusal("package.json/run.json")).message).toMatch(/^Cannot write .*Check the path/)
    expect(fs.readFileSync(`${root}/package.json`, "utf8")).toBe("{}")
  })

  it("is made from a store of the last release, whose runs end as they did", async () => {
    const path = `${folder()}/store.db`
    fs.copyFileSync("test/store/released/0.1.0/sqlite.db", path)
    const reader = [Effect.provide(Subagents.layer({ agents: [] })), Effect.provide(Sqlite.layer({ path }))]
    const fixture = await runPromise(Fixture.record("desk").pipe(...reader))
    const model = "anthropic/scripted"
    const ends = async (lead = {}, clerk = {}) => {
      const agents = [
        Agent.make({ name: "lead", model, delegates: ["clerk"], ...lead }),
        Agent.make({
          name: "clerk",
          model,
          tools: [tool("refund", () => Effect.die("It ran."))],
          discoverable: ["refund"],
          approve: ["refund"],
          accept: "false",
          result: Schema.Struct({ euros: Schema.Number }),
          ...clerk
        })
      ]
      const { replayed, violations } = await runPromise(replay(fixture, { agents }))
      expect(violations.filter(({ invariant }) => invariant !== "same-requests")).toEqual([])
      return replayed.map(({ now, divergesAt }) => now?._tag ?? divergesAt)
    }
    expect(await ends()).toEqual(["Completed", "Completed", "HostLost", "HostLost"])
    expect(await ends({}, { maxRetries: 0 })).toEqual([2, "ModelError", 2, "ModelError"])
    expect(await ends({ delegates: [] })).toEqual([1, null, 1, null])
  })
})
