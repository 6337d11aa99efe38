import { existsSync } from "node:fs"
import * as path from "node:path"
import { afterAll, beforeAll, type TestContext } from "@effect/vitest"
import { type Browser, chromium, type Locator, type Page } from "playwright-core"
import { eventually } from "../../support/command.js"

const onPath = (process.env.PATH ?? "")
  .split(path.delimiter)
  .flatMap((folder) => ["chromium", "chromium-browser", "google-chrome"].map((name) => path.join(folder, name)))
const executablePath = process.env.CHROMIUM || onPath.find((file) => existsSync(file))
const MISSING = "The dashboard's tests need Chromium. Install it, or set CHROMIUM to its path."

export const isSkipped = executablePath === undefined && !process.env.CI
if (isSkipped) process.stderr.write(`Skipped. ${MISSING}\n`)

export const DESKTOP = { width: 1280, height: 720 }
export const PHONE = { width: 375, height: 667 }

export const shows = (place: Locator, text: string | RegExp) => place.filter({ hasText: text }).first().waitFor()
export const hasFocus = (place: Locator) => eventually(() => place.evaluate((node) => node === document.activeElement))

let browser: Browser
/** A new tab costs more than most tests, so each is used again. */
const idle: Array<Page> = []

/** Keeps one browser for the suite that calls this. */
export const shareBrowser = () => {
  beforeAll(async () => {
    if (executablePath === undefined) throw new Error(MISSING)
    browser = await chromium.launch({ executablePath, args: ["--disable-quic", "--disable-gpu"] })
  }, 180_000)
  afterAll(() => browser?.close(), 60_000)
}

/** Opens a tab. `problems` gathers its errors, and its requests to any other site. */
export const open = async (context: TestContext, url: string, viewport = DESKTOP) => {
  // Drawing the spinners would take more time than all else.
  const page = idle.pop() ?? (await browser.newPage({ reducedMotion: "reduce" }))
  context.onTestFinished(async () => {
    await page.unrouteAll({ behavior: "ignoreErrors" })
    for (const event of ["pageerror", "console", "request"]) page.removeAllListeners(event)
    // This leaves the dashboard, and keeps the tab's process.
    await page.goto(new URL("/icon.svg", url).href).then(
      () => idle.push(page),
      () => page.close()
    )
  }, 60_000)
  page.setDefaultTimeout(60_000)
  await page.setViewportSize(viewport)
  await page.emulateMedia({ colorScheme: "light" })
  const problems: Array<string> = []
  const posts: Array<string> = []
  page.on("pageerror", (error) => problems.push(error.message))
  page.on("console", (message) => message.type() === "error" && problems.push(message.text()))
  page.on("request", (request) => {
    if (!request.url().startsWith(new URL(url).origin)) problems.push(request.url())
    if (request.method() === "POST") posts.push(request.url().split("/").at(-1)!)
  })
  await page.goto(url)
  const line = (text: string) => page.getByRole("treeitem").filter({ hasText: text })
  const search = (text: string) => page.getByRole("searchbox").fill(text)
  return {
    page,
    problems,
    /** The last word of the address of each POST so far. */
    posts,
    line,
    search,
    /** Finds a run among those of other tests, and opens its details. */
    choose: async (id: string) => {
      await search(id)
      await page.locator(`#${id}`).click()
    },
    detail: page.getByRole("complementary"),
    note: page.getByRole("complementary").getByRole("status"),
    box: page.getByRole("textbox", { name: "Message" }),
    region: (name: string) => page.getByRole("region", { name }),
    button: (name: string | RegExp) => page.getByRole("button", { name, exact: true })
  }
}
