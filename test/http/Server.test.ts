import { connect } from "node:net"
import { describe, expect, it } from "@effect/vitest"
import { call, hang, say } from "../../src/testing/Step.js"
import { catalog, eventually, workspace } from "../support/command.js"
import { type Json, serve, serving } from "./serving.js"

const script = ({ task }: { task: string }) => (task.includes("endless") ? [hang] : [say("Done.")])

describe.concurrent("the server", { timeout: 180_000 }, () => {
  it("describes every route, and serves each only to the holder of the token at its own address", async (context) => {
    const home = await workspace({ context, catalog: catalog(), script })
    home.env.SUBAGENTS_TOKEN = "my+own/token="
    const api = await serve(home)
    const { authorization } = api
    expect(api.seen.stdout).toBe(`http://127.0.0.1:${api.port}/#token=my+own/token=\n`)

    const { paths } = (await api.raw("GET", "/openapi.json", {})).body
    const routes = Object.entries<object>(paths).flatMap(([path, methods]) =>
      Object.keys(methods).map((method) => [method.toUpperCase(), path.replace("{id}", "sa-none")] as const)
    )
    expect(routes).toHaveLength(17)
    for (const [method, path] of routes) {
      for (const headers of [{}, { authorization: "Bearer wrong" }, { authorization: `${authorization}x` }]) {
        expect(await api.raw(method, path, headers)).toMatchObject({ status: 401, body: { _tag: "Unauthorized" } })
      }
      if (!path.includes("sa-none")) continue
      const answer = await (method === "GET"
        ? api.get(path)
        : api.post(path, { steer: { text: "a" }, signal: { key: "a", value: 1 } }[path.split("/").at(-1)] ?? {}))
      expect(answer).toMatchObject({ status: 404, body: { message: 'There is no run "sa-none".' } })
    }
    expect(await api.get("/api/nothing")).toMatchObject({ status: 404, body: { _tag: "NotFound" } })

    const statusWith = async (headers: object, path = "/api/runs") =>
      (await api.raw("GET", path, { authorization, ...headers })).status
    expect(await statusWith({ host: "elsewhere.test" })).toBe(403)
    expect(await statusWith({ host: "127.0.0.1.elsewhere.test" }, "/")).toBe(403)
    expect(await statusWith({ origin: "http://elsewhere.test" })).toBe(403)
    expect(await statusWith({ origin: "http://127.0.0.1:1" })).toBe(403)
    expect(await statusWith({ origin: "null" })).toBe(403)
    expect(await statusWith({ origin: api.base })).toBe(200)
    expect(await statusWith({ host: "localhost:9000", origin: "http://localhost:9000" })).toBe(200)
    expect((await api.raw("GET", "/", {})).headers["content-security-policy"]).toContain("default-src 'none'")
  })

  it("says what is wrong with bad input, and launches nothing", async (context) => {
    const { home, api } = await serving({ context, catalog: catalog(), script })
    const { authorization } = api
    const job = { agent: "work", task: "look" }
    const complaint = async (answer: ReturnType<typeof api.get>) => {
      const { status, body } = await answer
      return `${status} ${body.message}`
    }
    const bodies: Array<[unknown, RegExp]> = [
      [undefined, /^400 "agent" is missing\. "task" is missing\.$/],
      [[job], /^400 The body must be a JSON object/],
      [{ ...job, task: 3 }, /^400 "task" must be a string\.$/],
      [{ ...job, task: " " }, /^400 "task" must not be empty\.$/],
      [{ ...job, modle: "x" }, /^400 "modle" is unexpected, expected: .*"model"/],
      [{ ...job, session: "a b" }, /^400 "session" must be 1 to 100 /],
      [{ ...job, agent: "nope" }, /^400 .*Choose from: work/],
      [{ ...job, model: "opus" }, /^400 .*only on openai-chat\/hand/]
    ]
    for (const [body, expected] of bodies) expect(await complaint(api.post("/api/runs", body))).toMatch(expected)
    expect(await complaint(api.post("/api/runs/sa-none/abort", { by: "parent" }))).toBe('400 "by" is unexpected.')
    const queries: Array<[string, RegExp]> = [
      ["runs?limit=0", /^400 "limit" must be a whole number from 1 to 1000\.$/],
      ["runs?limit=ten", /^400 "limit" must be a whole number/],
      ["runs?live=maybe", /^400 "live" must be true or false\.$/],
      ["runs?page=2", /^400 "page" is unexpected/],
      ["runs?after=sa-none", /^404 /],
      ["events?after=-1", /^400 "after" must be a whole number\.$/]
    ]
    for (const [query, expected] of queries) expect(await complaint(api.get(`/api/${query}`))).toMatch(expected)
    expect(await complaint(api.raw("GET", "/api/events", { authorization, "last-event-id": "x" }))).toMatch(
      /^400 "last-event-id"/
    )
    expect(await complaint(api.raw("POST", "/api/runs", { authorization }, "{no"))).toMatch(/^400 The body is not JSON/)

    const chunks = ['{"agent":"work","task":"', ...Array(40).fill("x".repeat(100_000)), '"}']
    for (const framing of [{}, { "content-length": `${chunks.join("").length}` }]) {
      const headers = { authorization, connection: "keep-alive", ...framing }
      expect(await complaint(api.raw("POST", "/api/runs", headers, ...chunks))).toMatch(/^413 .*1048576 bytes/)
    }
    expect(home.server.requests).toEqual([])

    // This is how curl -d and Java's client send JSON.
    const odd = {
      authorization,
      "content-type": "application/x-www-form-urlencoded",
      connection: "Upgrade",
      upgrade: "h2c"
    }
    expect((await api.raw("POST", "/api/runs", odd, JSON.stringify(job))).body).toMatchObject(job)
    expect(api.seen.stderr).toBe("")
  })

  it("answers a body that is nested too deeply with a 400 and a message, on every route", async (context) => {
    const { api } = await serving({ context, catalog: catalog(), script })
    const post = async (path: string, levels: number, [open, close] = ["[", "]"]) => {
      const nested = `{"task":${open.repeat(levels - 1)}1${close.repeat(levels - 1)},"agent":"work"}`
      const { status, body } = await api.raw("POST", path, { authorization: api.authorization }, nested)
      return `${status} ${body.message}`
    }
    const tooDeep = "400 The body is nested more than 64 levels deep. Flatten it."
    const actions = ["steer", "abort", "resume", "approve", "deny"].map((action) => `/api/runs/sa-none/${action}`)
    for (const path of ["/api/runs", ...actions]) expect(await post(path, 100_000)).toBe(tooDeep)
    expect(await post("/api/runs", 65, ['{"a":', "}"])).toBe(tooDeep)
    expect(await post("/api/runs", 64)).toBe('400 "task" must be a string.')
    expect((await api.launch("[".repeat(100))).task).toBe("[".repeat(100))
  })

  it("refuses to start on a busy port, a bad one, or with a token that cannot be sent", async (context) => {
    const home = await workspace({ context, catalog: catalog() })
    const refusal = (text: string) => ({ code: 2, stdout: "", stderr: expect.stringContaining(text) })
    expect(await home.run("serve", "--port", new URL(home.server.url).port)).toMatchObject(
      refusal("the port is in use")
    )
    expect(await home.run("serve", "--port", "70000")).toMatchObject(refusal("--port must be"))
    home.env.SUBAGENTS_TOKEN = "two words"
    expect(await home.run("serve", "--port", "0")).toMatchObject(refusal("SUBAGENTS_TOKEN"))
  })

  it("continues events from Last-Event-ID with no gap or repeat, and tells of a process that died", async (context) => {
    const { home, api } = await serving({ context, catalog: catalog(), script })
    const whole = await api.follow("?after=0")
    await whole.ending((await api.launch("before")).id)

    const early = await api.follow()
    const { id: start } = await eventually(() => early.frames[0])
    early.close()
    expect(start).toBe(whole.frames.at(-1)!.id)

    const other = home.start("run", "endless", "--agent", "work")
    const { id, session } = await api.find(({ task, modelCalls }) => task === "endless" && modelCalls > 0)
    const later = await api.follow("?after=0", { "last-event-id": `${start}` })
    const narrow = await api.follow(`?after=0&session=${session}`)
    other.child.kill("SIGKILL")
    for (const { ending } of [whole, later, narrow]) expect((await ending(id)).cause).toEqual({ _tag: "HostLost" })
    expect(later.frames).toEqual(whole.frames.filter((frame) => frame.id > start))
    expect(narrow.frames).toEqual(later.frames)
    expect(later.frames.map(({ data }) => data.event)).toEqual((await api.get(`/api/runs/${id}/events`)).body)
    expect(later.frames.every((frame) => frame.id === frame.data.position)).toBe(true)
  })

  it.for([
    ["SIGTERM", "Shutdown", 143, 8],
    ["SIGINT", "UserInterrupt", 130, 0]
  ] as const)("is held up by no client, and at %s ends its own runs as %s", async (terms, context) => {
    const [signal, cause, code, floods] = terms
    const { home, api } = await serving({
      context,
      catalog: catalog(),
      script: ({ task }) =>
        task.includes("endless") ? [hang] : [call("report_outcome", { outcome: "x".repeat(500_000) })]
    })
    const head = `Host: localhost\r\nAuthorization: ${api.authorization}\r\n`
    const stuck = [
      `GET /api/events?after=0 HTTP/1.1\r\n${head}\r\n`,
      `GET /api/board HTTP/1.1\r\n${head}\r\n`,
      `POST /api/runs HTTP/1.1\r\n${head}Content-Length: 99\r\n\r\n{`
    ].map((start) => {
      const socket = connect(Number(api.port), "127.0.0.1").pause()
      socket.on("error", () => {}).write(start)
      return socket
    })
    context.onTestFinished(() => stuck.forEach((socket) => socket.destroy()))

    const reader = await api.follow()
    // Eight of these are more than the buffers of a socket that nobody reads can hold.
    for (let run = 0; run < floods; run++) await reader.ending((await api.launch("long")).id)
    home.start("run", "endless elsewhere", "--agent", "work")
    await api.find(({ task }) => task === "endless elsewhere")
    await api.launch("endless here", { session: "named" })
    await api.launch("endless here")

    api.child.kill(signal)
    expect(await api.done).toMatchObject({ code, stderr: "" })
    const causes = (await home.run("ps", "--json")).json.slice(floods).map((run: Json) => run.cause?._tag)
    expect(causes).toEqual([undefined, cause, cause])
  })
})
