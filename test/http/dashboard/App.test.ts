import { describe, expect, it } from "@effect/vitest"
import { call, cut, hang, say } from "../../../src/testing/Step.js"
import { catalog, eventually, workspace } from "../../support/command.js"
import { asker, report, serve, serving } from "../serving.js"
import { approvals } from "./approvals.js"
import { hasFocus, isSkipped, open, shareBrowser, shows } from "./browser.js"
import { messages } from "./messages.js"
import { shareSite } from "./site.js"
import { work } from "./work.js"

describe.skipIf(isSkipped)("the dashboard", { timeout: 180_000 }, () => {
  shareBrowser()

  describe("on a shared server", () => {
    shareSite()
    describe("approvals", approvals)
    describe("messages", messages)
    describe("kinds of work", work)
  })

  it("shows another process's tree live, its text as text, and its death, all by keyboard", async (context) => {
    const markup = '<img src=x onerror="document.title=1"><b>bold</b>'
    let wasCut = false
    const { home, api } = await serving({
      context,
      catalog: catalog({}, { defaults: { retry_delay: "300ms" } }),
      script: ({ model, turn, task }) => {
        const start = (task: string) => call("subagent", { agent: "work", task, run_in_background: true })
        if (model === "lead") return turn === 0 ? [start("quick job"), start("slow job")] : [say("Waiting.")]
        if (task.includes("quick")) return [report(markup)]
        if (turn > 0) return [say("Half a thought"), hang]
        if (wasCut) return [call("list_files", { pattern: "*", purpose: "Looking around" })]
        wasCut = true
        return [say("Hm"), cut]
      }
    })
    const { page, problems, line, detail } = await open(context, api.url)
    expect(await page.getByText("No runs yet").textContent()).toContain("with subagents run, over")
    expect(page.url()).toBe(`${api.base}/`)

    const other = home.start("run", "lead the work")
    await shows(line("slow job"), /Writing a tool call.*silent for \d.*Looking around.*1 turns.*\d+ tokens/)
    await shows(line("lead the work"), "Waiting for its subagents")
    await line("slow job")
      .getByRole("img", { name: /model .*retrying / })
      .waitFor()
    expect(await line("slow job").getAttribute("aria-level")).toBe("2")

    const press = async (...keys: Array<string>) => {
      for (const key of keys) await page.keyboard.press(key)
    }
    await page.getByRole("searchbox").focus()
    await press("Tab", "ArrowDown")
    await shows(detail, /From its subagent c1 \(work, sa-\w+\), completed · after/)
    expect(await detail.textContent()).toContain(markup)
    expect(await detail.textContent()).not.toContain("SubagentNotification")
    await press("ArrowLeft")
    await line("quick job").waitFor({ state: "detached" })
    await press("ArrowRight", "ArrowDown")
    await shows(page.getByRole("region", { name: "Outcome" }), markup)
    expect(await detail.locator("img, .text b").count()).toBe(0)
    await press("Enter")
    await hasFocus(detail)
    await press("Escape", "End")
    await shows(detail, "Half a thought")

    other.child.kill("SIGKILL")
    await shows(line("slow job"), "The process that ran it died.")
    await shows(page.getByRole("region", { name: "Outcome" }), "Half a thought")

    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor)
    const light = await background()
    await page.emulateMedia({ colorScheme: "dark" })
    expect(await background()).not.toBe(light)
    expect(problems).toEqual([])
  })

  it("steers, approves, denies, aborts and resumes", async (context) => {
    let isSteered = false
    const { home, api } = await serving({ context, ...asker(() => isSteered) })
    await api.launch("the job")
    const { page, problems, line, detail, button } = await open(context, api.url)
    await line("the job").click()
    await page.getByRole("textbox").fill("turn-left")
    await button("Steer").click()
    await shows(page.getByRole("region", { name: "Transcript" }), "turn-left")
    isSteered = true

    await button("Needs you 1").waitFor()
    await shows(detail.getByRole("group"), "yes.txt")
    await button("Approve").click()
    await shows(page.getByRole("group", { name: "May it use" }), "no.txt")
    await button("Deny").click()
    await eventually(() => home.server.requests.length === 3)
    expect([home.exists("yes.txt"), home.exists("no.txt")]).toEqual([true, false])
    expect(home.server.requests[1]!.text).toContain("turn-left")

    await button("Abort").click()
    await shows(line("the job"), "Stopped by the user.")
    await hasFocus(detail)
    await page.getByRole("textbox").fill("finish-now")
    await button("Resume").click()
    await shows(page.getByRole("region", { name: "Outcome" }), "All finished")
    expect(problems).toEqual([])
  })

  it("says when the token is wrong or the server is gone, and catches up by itself", async (context) => {
    const home = await workspace({ context, catalog: catalog(), script: () => [hang] })
    home.env.SUBAGENTS_TOKEN = "steady"
    const api = await serve(home)
    await api.launch("first job")
    const { page, line, box, note } = await open(context, `${api.base}/#token=wrong`)
    await shows(page.getByRole("alert"), /The token is missing or wrong.*that subagents serve printed/)
    await page.goto(api.url)
    await line("first job").waitFor()
    await page.reload()
    await line("first job").click()
    await box.fill("too late")

    api.child.kill("SIGKILL")
    await shows(page.getByRole("alert"), "cannot be reached")
    await box.press("Enter")
    await shows(note, "cannot be reached. Check that subagents serve is running.")
    await (await serve(home, api.port)).launch("second job")
    await shows(line("first job"), "The process that ran it died.")
    await line("second job").waitFor()
    expect(await page.getByRole("alert").count()).toBe(0)
    expect(await page.getByText("cannot be reached").count()).toBe(0)
    expect(await box.inputValue()).toBe("too late")
  })

  it("draws and reads only what is in view of 1,000 runs", async (context) => {
    const items = Array.from({ length: 1000 }, (_, index) => `item-${index}.`).join("\n")
    const { home, api } = await serving({ context, catalog: catalog(), files: { items }, script: () => [hang] })
    home.start("run", "Do {{item}}", "--agent", "work", "--each", "items")
    const { page, problems, line, detail, button } = await open(context, api.url)
    await button("Live 1000").waitFor()
    const timelines = page.getByRole("treeitem").getByRole("img", { name: /(queued|model) \d/ })
    await timelines.first().waitFor()
    await page.getByRole("tree").press("End")
    await shows(detail, "Do item-")
    const last = page.getByRole("treeitem", { selected: true })
    expect(await last.getAttribute("aria-posinset")).toBe("1000")
    await timelines.and(last.getByRole("img")).waitFor()
    expect(await page.getByRole("treeitem").count()).toBeLessThan(30)
    const read = await page.evaluate(() =>
      performance.getEntriesByType("resource").map(({ name }) => name.split("?")[0])
    )
    expect(new Set(read).size).toBeLessThan(100)

    await page.getByRole("searchbox").fill("ITEM-512.")
    await line("item-512.").waitFor()
    expect(await page.getByRole("treeitem").count()).toBe(1)
    await button("Failed 0").click()
    await page.getByText("No run matches.").waitFor()
    expect(problems).toEqual([])
  })
})
