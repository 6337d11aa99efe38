import { once } from "node:events"
import { createServer, get, type IncomingMessage, type ServerResponse } from "node:http"
import type { AddressInfo } from "node:net"
import { json } from "node:stream/consumers"
import { expect, it, onTestFinished } from "@effect/vitest"
import { Effect } from "effect"
import { Backlog } from "../../src/http/Backlog.js"
import { hang, say, until } from "../../src/testing/Step.js"
import { catalog, eventually, workspace } from "../support/command.js"
import { serve, serving } from "./serving.js"

/** A client that reads nothing of the body until it is resumed. */
const stalled = (url: string, headers = {}) =>
  new Promise<IncomingMessage>((resolve, reject) => {
    const request = get(url, { headers, agent: false }, (response) => resolve(response.on("error", () => {})))
    request.on("error", reject)
    onTestFinished(() => void request.destroy())
  })

it("clients that stop reading cost little memory, hold up no other, and miss nothing", async (context) => {
  const missions = { work: { description: "Prints", command: "yes 0123456789 | head -c 400000" } }
  const home = await workspace({ context, catalog: { missions } })
  home.env.NODE_OPTIONS = "--max-old-space-size=200"
  const api = await serve(home)
  const first = await api.follow()
  let last = ""
  for (let run = 0; run < 30; run++) await first.ending((last = (await api.launch("go")).id))
  const ids = first.frames.slice(1).map(({ id }) => id)

  const { authorization } = api
  const clients = await Promise.all(
    Array.from({ length: 24 }, () => stalled(`${api.base}/api/events?after=0`, { authorization }))
  )
  await Promise.all(clients.map((client) => eventually(() => client.readableLength > 100)))

  const late = await api.follow("?after=0")
  await late.ending(last)
  expect(late.frames.map(({ id }) => id)).toEqual(ids)

  const resumed: Array<number> = []
  let rest = ""
  clients[0]!.setEncoding("utf8").on("data", (piece: string) => {
    const lines = (rest + piece).split("\n")
    rest = lines.pop()!
    for (const line of lines) if (line.startsWith("id: ")) resumed.push(Number(line.slice(4)))
  })
  await eventually(() => resumed.length >= ids.length)
  expect([resumed, api.seen.stderr]).toEqual([ids, ""])
}, 120_000)

it("clients that stop reading a run's journal are dropped, the oldest first, and the last gets all of it", async (context) => {
  const missions = { work: { description: "Prints", command: "yes 0123456789 | head -c 7000000" } }
  const api = await serve(await workspace({ context, catalog: { missions } }))
  const events = await api.follow()
  const { id } = await api.launch("go")
  await events.ending(id)

  const clients: Array<IncomingMessage> = []
  const { authorization } = api
  for (let n = 0; n < 12; n++) clients.push(await stalled(`${api.base}/api/runs/${id}/events`, { authorization }))
  await expect(json(clients[0]!)).rejects.toThrow("aborted")
  expect(await json(clients.at(-1)!)).toContainEqual(expect.objectContaining({ _tag: "Ended" }))
  expect(api.seen.stderr).toBe("")
}, 120_000)

it("the clients that have waited longest are dropped when the backlog is full, and no others", async () => {
  const responses: Array<ServerResponse> = []
  const server = createServer((_, response) => {
    responses.push(response)
    response.flushHeaders()
  }).listen(0, "127.0.0.1")
  onTestFinished(() => void server.close())
  await once(server, "listening")
  const clients: Array<IncomingMessage> = []
  for (let n = 0; n < 5; n++) clients.push(await stalled(`http://127.0.0.1:${(server.address() as AddressInfo).port}`))

  const backlog = new Backlog()
  const { room } = backlog
  const data = Buffer.alloc(30 * 1024 * 1024)
  clients[0]!.resume()
  await Effect.runPromise(backlog.write(responses[0]!, data))
  const writes = responses.slice(1).map((response) => Effect.runFork(backlog.write(response, data)))
  expect(responses.map(({ destroyed }) => destroyed)).toEqual([false, true, true, false, false])
  expect(backlog.room).toBeLessThan(room / 10)

  clients[3]!.resume()
  clients[4]!.destroy()
  await eventually(() => writes.every((write) => write.unsafePoll() !== null))
  expect(backlog.room).toBe(room)
})

it("deltas stream as they come, for a run until its end and for a session", async (context) => {
  let isHeard = false
  const script = () => [say("One\n\ndata: "), until(() => isHeard), say("two.")]
  const { api } = await serving({ context, catalog: catalog(), script })
  const open = async (path: string) => {
    const response = await stalled(api.base + path, { authorization: api.authorization })
    const seen = { text: "", isOver: false }
    response
      .setEncoding("utf8")
      .on("data", (piece) => (seen.text += piece))
      .on("end", () => (seen.isOver = true))
    return seen
  }
  const ofSession = await open("/api/deltas?session=http-desk")
  const { id } = await api.launch("go", { session: "desk" })
  const ofRun = await open(`/api/runs/${id}/deltas`)
  await eventually(() => ofRun.text.includes("One") && ofSession.text.includes("One"))
  isHeard = true
  await eventually(() => ofRun.isOver && ofSession.text.includes("two."))
  const frames = ["One\n\ndata: ", "two."]
    .map((text) => `data: ${JSON.stringify({ _tag: "Text", run: id, text })}\n\n`)
    .join("")
  const withoutComments = (text: string) => text.replaceAll(": alive\n\n", "")
  expect([ofRun.text, ofSession.text].map(withoutComments)).toEqual([`${frames}event: end\ndata: {}\n\n`, frames])
  expect([(await api.get("/api/runs/nothing/deltas")).status, (await api.get("/api/deltas")).status]).toEqual([
    404, 400
  ])
})

it("the deltas of another process's run end when that process is killed", async (context) => {
  const { home, api } = await serving({ context, catalog: catalog(), script: () => [say("Half"), hang] })
  const other = home.start("run", "go", "--agent", "work")
  const { id } = await api.find(({ modelCalls }) => modelCalls === 1)
  const body = api.get(`/api/runs/${id}/deltas`)
  await eventually(async () => (await api.get(`/api/runs/${id}/events`)).body.some(({ _tag }) => _tag === "Streamed"))
  other.child.kill("SIGKILL")
  expect((await body).body).toMatch(/"text":"Half"}\n\nevent: end/)
})
