import { expect, it } from "@effect/vitest"
import type { Page } from "playwright-core"
import { call, hang, say, until } from "../../../src/testing/Step.js"
import { eventually } from "../../support/command.js"
import { report } from "../serving.js"
import { shows } from "./browser.js"
import { site, taskFor, watch } from "./site.js"

const question = call("ask_parent", { question: "Which colour?" })

/** Holds the page's steers back until the function that this gives is called. */
const holdSteers = async (page: Page) => {
  let release = () => {}
  const released = new Promise<void>((resolve) => (release = resolve))
  await page.route("**/steer", (route) => released.then(() => route.continue()))
  return release
}

export const messages = () => {
  it("delivers a second steer that is sent while the first is pending, and keeps what is typed since", async (context) => {
    const { page, box, detail, events } = await watch(context, "work", () => [hang])
    const release = await holdSteers(page)
    for (const text of ["first", "second"]) {
      await box.fill(text)
      await box.press("Enter")
    }
    await box.fill("third")
    await shows(detail, "Sending… second")
    expect(await detail.textContent()).not.toContain("will read it")
    release()
    await detail.getByText("Sending…").first().waitFor({ state: "detached" })
    expect((await events("Steered")).map(({ text }) => text)).toEqual(["first", "second"])
    expect(await box.inputValue()).toBe("third")
  })

  it("gives back the steers that a run ended before, and resumes it only when asked", async (context) => {
    let isDone = false
    const { page, box, note, region, button, posts, events } = await watch(context, "work", () => [
      until(() => isDone),
      report("Done")
    ])
    const release = await holdSteers(page)
    await box.fill("sent")
    await box.press("Enter")
    await box.fill("typed")
    isDone = true
    await region("Outcome").waitFor()
    await box.press("Enter")
    await shows(note, "The run has ended, so nothing was sent.")
    release()
    await shows(note, "Your message is back in the box.")
    await box.press("Enter")
    expect(await box.inputValue()).toBe("sent\ntyped")
    expect(posts).toEqual(["steer"])

    await button("Resume").click()
    expect((await eventually(async () => (await events("Steered"))[0])).text).toBe("sent\ntyped")
  })

  it("takes neither a steer nor nothing as the answer to a question", async (context) => {
    let isAsked = false
    const { box, note, region, button, posts } = await watch(context, "work", ({ text }) =>
      text.includes("mauve") ? [report("Painted")] : [until(() => isAsked), question]
    )
    await box.fill("a steer")
    isAsked = true
    await region("Outcome").waitFor()
    await box.press("Enter")
    await shows(note, "nothing was sent")
    await box.fill("")
    await button("Resume").click()
    await shows(note, "The answer is empty.")
    expect(posts).toEqual([])

    await box.fill("mauve")
    await box.press("Enter")
    await shows(region("Outcome"), "Painted")
    expect(await box.inputValue()).toBe("")
    expect(posts).toEqual(["resume"])
  })

  it("keeps a child's question in Needs you when its parent has ended, until it is dismissed", async (context) => {
    const task = taskFor(({ turn }) => (turn === 0 ? [question] : [report("Painted")]))
    const { page, id, line, search, box, region, button } = await watch(context, "lead", ({ turn }) =>
      turn === 0 ? [call("subagent", { agent: "work", task })] : [report("Gave up")]
    )
    await shows(page.locator(`#${id}`), "Completed.")
    await button("Show its session").click()
    await button("Needs you 1").click()
    await line("Which colour?").click()
    await button("Dismiss").click()
    await button("Needs you 0").waitFor()

    await page.reload()
    await search(task)
    await shows(line(task), "Dismissed. Needs an answer: Which colour?")
    await line(task).click()
    await box.fill("mauve")
    await box.press("Enter")
    await shows(region("Outcome"), "Painted")
  })

  it("keeps each run's draft through a look at another run, and a reload", async (context) => {
    const other = await site.api.launch(taskFor(() => [say("Hello")]))
    const { page, id, box, choose } = await watch(context, "work", () => [hang])
    await box.fill("half a\nthought")
    await choose(other.id)
    expect(await box.inputValue()).toBe("")
    await choose(id)
    expect(await box.inputValue()).toBe("half a\nthought")
    await page.reload()
    await choose(id)
    expect(await box.inputValue()).toBe("half a\nthought")
  })
}
