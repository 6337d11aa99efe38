import { expect, it } from "@effect/vitest"
import type { Locator } from "playwright-core"
import { call, hang, say } from "../../../src/testing/Step.js"
import { eventually } from "../../support/command.js"
import { open, PHONE, shows } from "./browser.js"
import { site, watch } from "./site.js"

/** Asks for these commands, one a turn. */
const asks =
  (...commands: ReadonlyArray<string>) =>
  ({ turn }: { turn: number }) =>
    turn < commands.length ? [call("run_command", { command: commands[turn] })] : [say("That is all."), hang]

const armed = (button: Locator) => button.click({ trial: true })

/** Whether all of an element is in the window, with nothing cutting it off. */
const isInView = (place: Locator) =>
  place.evaluate(
    (node) =>
      new Promise((resolve) =>
        new IntersectionObserver(([seen]) => resolve(seen!.intersectionRatio > 0.98)).observe(node)
      )
  )

export const approvals = () => {
  it("takes two clicks half a second apart as one approval, and does not say Approved of the next", async (context) => {
    const { page, region, button, posts, events } = await watch(context, "shell", asks("echo one", "echo two"))
    await armed(button("Approve"))
    // The page's own timers keep their order however slow the machine is. The later clicks all find the next request.
    const noteUnderNext = await page.evaluate(async () => {
      const click = () => document.querySelector<HTMLElement>(".approval .primary")!.click()
      click()
      await new Promise<void>((resolve) =>
        new MutationObserver(
          () => document.querySelector(".approval")?.textContent.includes("echo two") && resolve()
        ).observe(document.body, { subtree: true, childList: true, characterData: true })
      )
      const note = document.querySelector(".note")!.textContent
      for (const ms of [0, 500, 500, 500]) await new Promise((resolve) => setTimeout(() => resolve(click()), ms))
      return note
    })
    expect(noteUnderNext).toBe("")
    await armed(button("Approve"))
    await shows(region("Arguments"), "echo two")
    expect(posts).toEqual(["approve"])
    expect(await events("ApprovalDecided")).toHaveLength(1)
  })

  it("takes no press from a held key, or on a button that has just moved", async (context) => {
    const { page, region, button, posts } = await watch(context, "shell", asks("echo one", "echo two"))
    const approve = button("Approve")
    await armed(approve)
    await approve.focus()
    await page.keyboard.down("Enter")
    await shows(region("Arguments"), "echo two")
    await armed(approve)
    await approve.focus()
    for (let repeats = 0; repeats < 3; repeats++) await page.keyboard.down("Enter")
    await page.keyboard.up("Enter")

    await approve.evaluate((node: HTMLElement) => {
      document.querySelector("textarea")!.style.height = "90px"
      node.click()
    })
    await armed(approve)
    expect(posts).toEqual(["approve"])
  })

  it("approves nothing from a tab that shows an earlier request", async (context) => {
    const { id, button, events } = await watch(context, "shell", asks("echo one", "echo two"))
    const stale = await open(context, site.api.url)
    await stale.choose(id)
    await shows(stale.region("Arguments"), "echo one")
    await stale.page.route(`**/api/runs/${id}`, () => {})
    await button("Approve").click()
    await eventually(async () => (await events("ApprovalRequested")).length === 2)
    await stale.button("Approve").click()
    await shows(stale.note, "Your approval was not taken.")
    expect(await events("ApprovalDecided")).toHaveLength(1)
  })

  it("shows all of a command, or says that there is more, before it can be approved", async (context) => {
    const long = `${"echo safe\n".repeat(80)}echo last`
    const play = asks(`echo safe${"\n".repeat(9)}echo second`, long)
    const { page, region, button, posts } = await watch(context, "shell", play)
    await shows(region("Arguments"), "10 lines")
    expect(await isInView(region("Arguments").getByText("echo second"))).toBe(true)
    await button("Approve").click()

    await page.getByText("There is more.").waitFor()
    await armed(button("Deny"))
    await button("Approve").click({ force: true })
    expect(await button("Approve").isDisabled()).toBe(true)
    expect(posts).toEqual(["approve"])
    while (!(await isInView(region("Arguments").getByText("echo last")))) await button("Show more").click()
    await region("Arguments").press("End")
    await button("Approve").click()
    await shows(region("Transcript"), "That is all.")
  })

  it("marks the hidden characters of any argument, and shows a denied call as denied", async (context) => {
    const input = {
      path: "a\u202etxt.sh",
      content: "ok\rrm\u200b\u00a0\u{e0041} \\u200b\npath: b",
      "x\u2060": { y: "\u3164" }
    }
    const { page, detail, region, button } = await watch(context, "shell", ({ turn }) =>
      turn === 0 ? [call("write_file", input)] : [hang]
    )
    await page.getByText("It holds hidden characters").waitFor()
    const marks = await region("Arguments").locator("mark").allTextContents()
    expect(marks).toEqual(["\\u202e", "\\r", "\\u200b\\u00a0\\u{e0041}", "\\u2060", "\\u3164"])
    expect(await region("Arguments").getByRole("term").count()).toBe(3)

    await button("Deny").click()
    await shows(region("Transcript"), "Not run: write_file was denied")
    expect(await detail.textContent()).toContain("Denied calls1")
    expect(await detail.textContent()).not.toMatch(/error/i)
  })

  it("gives the details the whole of a phone, with Approve in view", async (context) => {
    const play = asks("echo short", "echo long\n".repeat(60))
    const { page, id, detail, region, button } = await watch(context, "shell", play, PHONE)
    await shows(region("Arguments"), "echo short")
    expect(await detail.boundingBox()).toEqual({ x: 0, y: 0, ...PHONE })
    expect((await region("Work").boundingBox())!.height).toBeGreaterThan(250)
    expect(await isInView(button("Approve"))).toBe(true)
    await button("Approve").click()
    await page.getByText("There is more.").waitFor()
    for (const name of ["Approve", "Deny", "Abort", "Close"]) expect(await isInView(button(name))).toBe(true)

    await page.keyboard.press("Escape")
    await page.locator(`#${id}`).waitFor()
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(PHONE.width)
    await page.keyboard.press("Enter")
    await detail.waitFor()
  })
}
