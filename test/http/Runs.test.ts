import { describe, expect, it } from "@effect/vitest"
import { hang } from "../../src/testing/Step.js"
import { catalog, eventually } from "../support/command.js"
import { asker, type Json, report, serving } from "./serving.js"

describe.concurrent("the runs of the API", { timeout: 180_000 }, () => {
  it("are launched, read, paged, and retired only once their ending was read", async (context) => {
    const { home, api } = await serving({
      context,
      catalog: catalog({ max_turns: "off" }),
      script: () => [report("done-7")]
    })
    const [first, second, third] = [
      await api.launch("one", { key: "k" }),
      await api.launch("two"),
      await api.launch("three")
    ]
    expect(first).toMatchObject({ agent: "work", task: "one", model: "openai-chat/hand", parent: null, maxTurns: null })
    expect((await api.launch("one", { key: "k" })).id).toBe(first.id)
    const [foreign] = (await home.run("run", "four", "--agent", "work", "--json")).json.runs
    await eventually(async () => (await api.get("/api/runs?live=true")).body.length === 0)

    const page = await api.get("/api/runs?limit=2&live=false")
    const next = await api.get(/^<(.*)>; rel="next"$/.exec(page.headers.link)![1]!)
    expect([...page.body, ...next.body].map(({ id }) => id)).toEqual([first.id, second.id, third.id, foreign.id])
    expect(next.headers.link).toBeUndefined()
    expect((await api.get(`/api/runs?session=${foreign.session}`)).body).toMatchObject([{ id: foreign.id }])
    expect((await api.get(`/api/runs?parent=${first.id}`)).body).toEqual([])

    const events = (await api.get(`/api/runs/${first.id}/events`)).body
    expect([events[0]._tag, events.at(-1)._tag]).toEqual(["Launched", "Ended"])
    expect((await api.get(`/api/runs/${first.id}/events?skip=2`)).body).toEqual(events.slice(2))

    expect((await api.get(`/api/runs/${second.id}`)).body).toMatchObject({ status: "completed", outcome: "done-7" })
    await home.run("cleanup")
    const tasks = async (query: string) => (await api.get(`/api/runs${query}`)).body.map(({ task }: Json) => task)
    expect(await tasks("")).toEqual(["one", "three"])
    expect(await tasks("?retired=true")).toEqual(["two", "four"])
  })

  it("share the catalog's limits across requests, unless they name another session", async (context) => {
    const limited = catalog({ max_parallel: 1, max_total: 2 })
    const { api } = await serving({ context, catalog: limited, script: () => [hang] })
    const both = await Promise.all([api.launch("a"), api.launch("b")])
    expect(both.map(({ status }) => status).sort((a, b) => a.localeCompare(b))).toEqual(["queued", "running"])
    expect(await api.post("/api/runs", { agent: "work", task: "c" })).toMatchObject({
      status: 400,
      body: { _tag: "Refused", reason: "max_total", message: expect.stringContaining("max_total is 2") }
    })
    const other = await api.launch("c", { session: "nightly" })
    expect(other).toMatchObject({ session: "http-nightly", status: "running" })
    expect(await api.launch("d", { session: other.session })).toMatchObject({
      session: other.session,
      status: "queued"
    })
  })

  it("are steered, approved, denied, aborted and resumed, in whichever process they run", async (context) => {
    let isSteered = false
    const { home, api } = await serving({ context, ...asker(() => isSteered) })
    const other = home.start("run", "go", "--agent", "work")
    const { id } = await api.find(({ modelCalls }) => modelCalls > 0)
    const act = (action: string, body?: object) => api.post(`/api/runs/${id}/${action}`, body)

    expect(await act("approve")).toMatchObject({ status: 409, body: { _tag: "NotDelivered" } })
    expect(await act("resume")).toMatchObject({ status: 400, body: { message: expect.stringContaining("still live") } })
    expect((await act("steer", { text: "turn-left" })).status).toBe(200)
    isSteered = true
    const asking = (path: string) => api.find(({ approvals }) => approvals[0]?.input.path === path)
    expect((await act("approve", { approval: (await asking("yes.txt")).approvals[0].id })).status).toBe(200)
    await asking("no.txt")
    expect((await act("deny", { by: "the desk", reason: "Not that file." })).status).toBe(200)
    await api.find(({ modelCalls }) => modelCalls === 3)
    expect([home.exists("yes.txt"), home.exists("no.txt")]).toEqual([true, false])
    expect(home.server.requests[1]!.text).toContain("turn-left")
    expect((await api.get(`/api/runs/${id}/events`)).body).toContainEqual(
      expect.objectContaining({ _tag: "ApprovalDecided", by: "the desk", reason: "Not that file." })
    )

    expect((await act("abort")).body.cause).toEqual({ _tag: "UserInterrupt" })
    expect((await other.done).code).toBe(1)
    expect(await act("steer", { text: "late" })).toMatchObject({ status: 409 })
    expect(await act("dismiss")).toMatchObject({ status: 409 })
    expect(await act("resume", { round: 0 })).toMatchObject({ status: 409 })
    expect(await api.get(`/api/runs/${id}/changes`)).toMatchObject({ status: 200, body: null })
    expect(await api.get("/api/job?name=none")).toMatchObject({ status: 404 })
    expect((await act("resume", { text: "finish-now", round: 1 })).body.round).toBe(2)
    expect((await api.find(({ status }) => status === "completed")).outcome).toContain("finished")

    // The run reports to another session, whose ending a look must not take.
    await api.get(`/api/runs/${id}`)
    await home.run("cleanup")
    expect((await api.get("/api/runs")).body).toMatchObject([{ id }])
  })
})
