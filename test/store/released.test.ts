import * as fs from "node:fs"
import { tmpdir } from "node:os"
import * as path from "node:path"
import * as Effect from "effect/Effect"
import { describe, expect, it, onTestFinished } from "vitest"
import { Subagents } from "../../src/index.js"
import * as Postgres from "../support/postgres.js"
import { HALF_SAID, LARGE, SESSION, SHOP, STEER, TASKS, world } from "./released/world.js"

// Stores that released versions wrote, with scripts/record-store.mjs. If one fails here, add a migration.

const RELEASED = "test/store/released"
const versions = fs.readdirSync(RELEASED).filter((name) => /^\d/.test(name))

const shopCarriesOn = Effect.fnUntraced(function* (charges, requests) {
  const [subagents, shop] = [yield* Subagents, yield* Subagents.session(SHOP)]
  const [order, packer, twin] = yield* shop.runs
  expect([order, packer, twin]).toMatchObject([
    { task: LARGE, cause: { _tag: "HostLost" } },
    { task: LARGE, status: "completed", model: "anthropic/scripted" },
    { agent: "twin", status: "completed" }
  ])
  expect((yield* subagents.spent("acme")).costUsd).toBeCloseTo(packer.treeUsage.costUsd, 9)

  yield* shop.recover
  const handle = yield* shop.get(order.id)
  yield* handle.signal("address", "Leeds")
  expect((yield* handle.await).outcome).toBe("1 Packed. Red Leeds")
  expect(charges).toEqual([])
  yield* (yield* shop.get(twin.id)).send("Once more.")
  expect(requests.at(-1).text).toContain("It is a gift.")
})

const carriesOn = (version: string, place: string, journal: string) => {
  const { layer, refunds, charges, requests } = world(place, { recording: false })
  const written = fs
    .readFileSync(journal, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))
  expect(new Set(written.map(({ event }) => event._tag)).size).toBeGreaterThanOrEqual(23)

  return Effect.gen(function* () {
    const subagents = yield* Subagents
    // On PostgreSQL the dead owner's lease must run out first.
    const hasNoneLive = Effect.map(subagents.runs({ live: true }), (live) => live.length === 0)
    while (!(yield* hasNoneLive)) yield* Effect.sleep("100 millis")

    const runs = yield* subagents.runs({ session: SESSION })
    const [lead, clerk, lostLead, lostClerk] = runs
    expect(runs).toMatchObject([
      { agent: "lead", parent: null, status: "completed", round: 2, outcome: "Order 1 is settled." },
      { agent: "clerk", parent: lead.id, status: "completed", result: { euros: 12 }, retries: 1, toolCalls: 3 },
      { agent: "lead", parent: null, cause: { _tag: "HostLost" } },
      { agent: "clerk", parent: lostLead.id, cause: { _tag: "HostLost" }, outcome: expect.stringContaining(HALF_SAID) }
    ])
    expect(lead.treeUsage.costUsd).toBeCloseTo((lead.usage.costUsd ?? NaN) + (clerk.usage.costUsd ?? NaN), 9)
    for (const { id } of yield* subagents.runs()) {
      const events = written.flatMap(({ run, event }) => (run === id ? event : []))
      expect((yield* subagents.history(id)).slice(0, events.length)).toMatchObject(events)
    }

    const session = yield* Subagents.session(SESSION)
    expect((yield* session.inbox.pending).map(({ id }) => id)).toEqual([`${lead.id}#2`, `${lostLead.id}#1`])
    expect((yield* session.spawn("lead", TASKS.whole, { key: "whole" })).id).toBe(lead.id)

    expect((yield* session.recover).refused).toEqual([])
    yield* session.idle
    expect((yield* session.runs).slice(2)).toMatchObject([
      { id: lostLead.id, status: "completed", round: 2 },
      { id: lostClerk.id, status: "completed", round: 2, result: { euros: 12 } }
    ])
    expect(refunds).toEqual([])
    expect(requests.find(({ run }) => run === lostClerk.id)?.text).toContain("Refund 2 is made.")
    expect(requests.find(({ run }) => run === lostLead.id)?.text).toContain(STEER)
    if (version !== "0.1.0") yield* shopCarriesOn(charges, requests)
  }).pipe(Effect.provide(layer), Effect.runPromise)
}

describe.each(versions)("a store of version %s is read whole, and its cut-off tree is resumed", (version) => {
  const file = (name: string) => path.join(RELEASED, version, name)

  it("on SQLite", async () => {
    const folder = fs.mkdtempSync(path.join(tmpdir(), "released-"))
    onTestFinished(() => fs.rmSync(folder, { recursive: true }))
    fs.copyFileSync(file("sqlite.db"), `${folder}/store.db`)
    await carriesOn(version, `${folder}/store.db`, file("sqlite.jsonl"))
  })

  it.skipIf(!Postgres.available)("on PostgreSQL", async () => {
    const server = await Postgres.server()
    onTestFinished(server.close)
    const url = await server.database()
    await Postgres.query(url, fs.readFileSync(file("postgres.sql"), "utf8"))
    await carriesOn(version, url, file("postgres.jsonl"))
  })
})
