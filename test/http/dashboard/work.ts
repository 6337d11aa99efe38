import { expect, it } from "@effect/vitest"
import { Effect, Schema } from "effect"
import { Agent, Durable } from "../../../src/index.js"
import * as Sqlite from "../../../src/sqlite.js"
import { call, hang, httpError, say, spend, until } from "../../../src/testing/Step.js"
import { hosts } from "../../support/hosts.js"
import { codingAgent } from "../../workers/fixtures/mission.js"
import { report } from "../serving.js"
import { open, shows } from "./browser.js"
import { site, taskFor, watch } from "./site.js"

export const work = () => {
  it("names a fan-out's rows by their items, and shows a job's and a session's progress, failures and cost", async (context) => {
    const { home, api } = site
    let isMended = false
    const play = taskFor(({ task, turn }) => {
      if (task.includes("plum")) return [httpError(400)]
      const cost = spend({ input: 100, cached: 0, output: 100 })
      if (!task.includes("pear") || isMended) return [cost, report("Done")]
      return turn === 0 ? [cost, call("list_files")] : [httpError(401)]
    })
    home.write("fruit.txt", "apple\npear\nplum\n")
    const task = `${play} ${"The same long preamble. ".repeat(20)}{{item}}`
    const start = () => home.run("run", task, "--agent", "work", "--each", "fruit.txt", "--job", "fruit / 1")
    await start()
    const { page, line, search, region, button, problems } = await open(context, api.url)
    await search("PEAR")
    await line("pear").waitFor()
    expect(await page.getByRole("treeitem").count()).toBe(1)

    const picker = page.getByRole("combobox")
    await picker.selectOption("fruit / 1")
    await shows(region("Progress"), /3 of 3 ended.*1 completed, 2 failed/)
    expect(await page.getByRole("treeitem").locator(".label").allTextContents()).toEqual(["apple", "pear", "plum"])
    await shows(line("apple"), "$0.00002 cost")
    await button("1 ModelError (auth)").click()
    await line("apple").waitFor({ state: "detached" })
    await line("pear").waitFor()

    isMended = true
    await start()
    await shows(
      region("Progress"),
      /3 of 3 ended.*2 completed, 1 failed.*400 tokens · \$0\.00004 \(600 tokens · \$0\.00006 with the runs/
    )
    const { session } = await api.find(({ item, status }) => item === "pear" && status === "completed")
    await picker.selectOption(`session:${session}`)
    await shows(region("Progress"), /2 of 2 ended.*1 completed, 1 failed/)
    await shows(page.getByRole("banner"), /All 2.*200 tokens · \$0\.00002/)
    expect(problems).toEqual([])
  })

  it("shows text as it streams, once, and a change of model", async (context) => {
    let pieces = 1
    const { page, id, detail, region } = await watch(context, "spare", ({ model, turn }) => {
      if (model === "first") return [httpError(401)]
      if (turn > 0) return [say("Then "), until(() => pieces > 2), say("`more`"), hang]
      return [say("Once "), until(() => pieces > 1), say("upon"), call("list_files")]
    })
    await shows(region("Transcript"), "Goes on with openai-chat/second, in place of openai-chat/first")
    await shows(detail.locator(".head"), "openai-chat/second, in place of openai-chat/first")
    await shows(region("Transcript"), /Says, so farOnce $/)
    pieces++
    await shows(region("Transcript"), /Once upon.*Says, so farThen $/)
    // With the journal held back, only the stream can bring the rest.
    await page.route(`**/${id}/events*`, () => {})
    pieces++
    await shows(region("Transcript"), /Says, so farThen `more`$/)
  })

  it("shows steps, sleeps and signals, and answers a signal", async (context) => {
    const run = Effect.gen(function* () {
      yield* Durable.step("charge", Effect.succeed(7))
      const { city } = yield* Durable.signal("address", Schema.Struct({ city: Schema.String }))
      const word = yield* Durable.signal("word", Schema.String, { timeout: "7 days" })
      yield* Durable.sleep(`${word} ${city}`, "3 hours")
    })
    const order = Agent.fromFunction({ name: "order", idempotent: true, run: () => run })
    const { page, choose, detail, note, region, button } = await open(context, site.api.url)
    const answer = async (key: string, text: string) => {
      await page.getByRole("textbox", { name: `Value of ${key}` }).fill(text)
      await page
        .getByRole("group", { name: `Signal ${key}` })
        .getByRole("button")
        .click()
    }
    const browse = async (id: string) => {
      await choose(id)
      await button("Show its session").click()
      await button("Needs you 1").waitFor()
      await shows(region("Transcript"), /Result of the step "charge".*Waits for the signal "address"/)
      await answer("address", '{"city": 1}')
      await shows(note, "does not fit the schema")
      expect(await page.getByRole("textbox").inputValue()).toBe('{"city": 1}')
      await answer("address", '{"city": "Leeds"}')
      await page.getByRole("textbox", { name: "Value of word" }).fill("Goodbye")
      await site.api.post(`/api/runs/${id}/signal`, { key: "word", value: "Hello" })
      await shows(detail, "It no longer waits for the signal word")
      expect(await page.getByRole("textbox").inputValue()).toBe("Goodbye")
      await shows(detail, /Sleeping · "Hello Leeds" for another \dh/)
    }
    const life = hosts(Sqlite.layer({ path: site.home.path(".subagents/store.db") }), [order])
    await Effect.runPromise(
      life(function* (session) {
        const { id } = yield* session.spawn(order, "lamp")
        yield* Effect.promise(() => browse(id))
      })
    )
  })

  it("shows a worktree's changes", async (context) => {
    const { region, problems } = await watch(context, "apart", ({ turn }) => {
      const calls = [
        [call("read_file", { path: "notes.txt" })],
        [call("write_file", { path: "notes.txt", content: "<b>new</b>\u200b line\n" })]
      ]
      return calls[turn] ?? [report("Rewrote it")]
    })
    await shows(region("Changes"), /notes\.txt\+1−1.*-old line\s+\+<b>new<\/b>\\u200b line/s)
    expect(site.home.read("notes.txt")).toBe("old line\n")
    expect(problems).toEqual([])
  })

  it("says that a process is suspended, and not that its model is writing", async (context) => {
    const task = taskFor(() => [say("Half a thought"), hang])
    const { child } = site.home.start("run", task, "--agent", "work")
    const { line, search } = await open(context, site.api.url)
    await search(task)
    await shows(line(task), "Writing")
    child.kill("SIGSTOP")
    await shows(line(task), "Its process is suspended")
    expect(await line(task).textContent()).not.toMatch(/Writing|silent/)
    child.kill("SIGCONT")
    await shows(line(task), "Writing")
  })

  it("shows a coding agent as a worker, and approves its call", async (context) => {
    const { home, api } = site
    const { keys } = codingAgent(
      async ({ ask, say }) =>
        say(`It was ${await ask("execute", "Run the tests", undefined, { rawInput: { command: "make" } })}`),
      { about: { agentInfo: { name: "tinker", version: "1.2" } } }
    )
    const coder = { description: "Codes", ...keys, tools: ["run_command"], approve: ["run_command"] }
    home.write("coder.yml", JSON.stringify({ missions: { coder } }))
    home.start("run", "Mend it", "--agent", "coder", "--catalog", "coder.yml")
    const { choose, detail, region, button } = await open(context, api.url)
    await choose((await api.find(({ agent }) => agent === "coder")).id)
    await shows(detail, "coding agent tinker 1.2")
    await shows(region("Arguments"), "make")
    await button("Approve").click()
    await shows(region("Outcome"), "It was allow_once")
  })
}
