import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import path from "node:path"
import { onTestFinished } from "vitest"
import { Step, serveModel } from "../../src/promise/index.js"

export const report = (outcome, result?) =>
  Step.call("report_outcome", { outcome, ...(result !== undefined && { result }) })

/** A scripted model on loopback, and the `models` that name it "local". */
export const local = async (script) => {
  const server = await serveModel(script)
  onTestFinished(() => server.close())
  return { server, models: { local: { id: "openai-chat/scripted", baseUrl: `${server.url}/v1` } } }
}

export const folder = () => {
  const made = mkdtempSync(path.join(tmpdir(), "entries-"))
  onTestFinished(() => rmSync(made, { recursive: true, force: true }))
  return made
}

export const latch = () => {
  let open
  const opened = new Promise((resolve) => (open = resolve))
  return { open, opened }
}
