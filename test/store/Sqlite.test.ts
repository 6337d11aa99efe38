import * as fs from "node:fs"
import * as Path from "node:path"
import { describe, expect, it } from "@effect/vitest"
import Driver from "better-sqlite3"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Logger from "effect/Logger"
import * as Reading from "../../src/store/Reading.js"
import * as Sqlite from "../../src/store/Sqlite.js"
import { Store } from "../../src/store/Store.js"
import * as Format from "../../src/store/sqlite/Format.js"
import * as Reads from "../../src/store/sqlite/Reads.js"
import { conformance } from "./conformance.js"
import { closable, end, folder, ids, launch, next, settled, storePath, streamed } from "./fixtures.js"

/** A connection of the test's own. */
const driver = (path: string) =>
  Effect.acquireRelease(
    Effect.sync(() => new Driver(path)),
    (db) => Effect.sync(() => db.close())
  )

const edit = (path: string, sql: string) => new Driver(path).exec(sql).close()

/** Every file under a folder, with its bytes. */
const contents = (root: string) =>
  Object.fromEntries(
    fs
      .readdirSync(root, { recursive: true, encoding: "utf8" })
      .filter((name) => fs.statSync(Path.join(root, name)).isFile())
      .map((name) => [name, fs.readFileSync(Path.join(root, name), "latin1")])
  )

const refusal = (path: string) => Effect.map(Effect.flip(Effect.scoped(Sqlite.make({ path }))), (e) => e.message)

describe("the SQLite store", () => {
  conformance(Effect.map(storePath, (path) => Sqlite.make({ path })))
})

describe("its files", () => {
  it.scopedLive("are created for their owner alone, in a folder that git ignores", () =>
    Effect.gen(function* () {
      const root = Path.join(yield* folder, "deep")
      const path = Path.join(root, ".subagents", "store.db")
      yield* (yield* Sqlite.make({ path })).append([launch("a")])
      const names = fs.readdirSync(root, { recursive: true, encoding: "utf8" })
      expect(names).toContain(".subagents/store.db-wal")
      for (const name of ["", ...names]) expect(fs.statSync(Path.join(root, name)).mode & 0o077, name).toBe(0)
      const gitignore = Path.join(root, ".subagents", ".gitignore")
      fs.rmSync(gitignore)
      yield* Sqlite.make({ path })
      expect(fs.readFileSync(gitignore, "utf8")).toBe("*\n")
    })
  )

  it.scopedLive("are not created by a reader, which sees a store that exists", () =>
    Effect.gen(function* () {
      const root = yield* folder
      const path = Path.join(root, ".subagents", "store.db")
      const reader = yield* Sqlite.make({ path, create: false })
      expect(yield* reader.rows({})).toEqual([])
      yield* reader.purge
      expect((yield* Effect.flip(reader.append([launch("a")]))).message).toContain(`no store at ${path}`)
      expect(fs.readdirSync(root)).toEqual([])
      yield* (yield* Sqlite.make({ path })).append([launch("a")])
      const rows = Effect.flatMap(Store, (store) => store.rows({}))
      expect(ids(yield* Effect.provide(rows, Sqlite.layer({ path, create: false })))).toEqual(["a"])
    })
  )

  it.scopedLive("may start as an empty file, and be reached through a symlink", () =>
    Effect.gen(function* () {
      const [path, link] = [yield* storePath, yield* storePath]
      fs.writeFileSync(path, "")
      fs.symlinkSync(path, link)
      yield* (yield* Sqlite.make({ path: link })).append([launch("a")])
      const store = yield* Sqlite.make({ path })
      expect(ids(yield* store.rows({}))).toEqual(["a"])
      expect(yield* store.orphans).toEqual([])
    })
  )

  const foreign = "CREATE TABLE notes (text); INSERT INTO notes VALUES ('mine')"
  const strangers: Array<[string, string, (path: string) => unknown]> = [
    ["a text file", "not a SQLite database", (path) => fs.writeFileSync(path, "notes\n".repeat(999))],
    ["a file of one byte", "not a SQLite database", (path) => fs.writeFileSync(path, "\n")],
    ["a folder", "it is a folder", (path) => fs.mkdirSync(path)],
    ["another database", "another program's", (path) => edit(path, foreign)],
    ["another database in WAL mode", "another program's", (path) => edit(path, `PRAGMA journal_mode=WAL; ${foreign}`)],
    [
      "a store of a newer version",
      "a newer version",
      (path) => Effect.runPromise(Effect.scoped(Format.open(path, [...Format.MIGRATIONS, []])))
    ]
  ]
  for (const [what, words, create] of strangers) {
    it.scopedLive(`never take the place of ${what}`, () =>
      Effect.gen(function* () {
        const path = yield* storePath
        yield* Effect.promise(async () => create(path))
        const before = contents(Path.dirname(path))
        const message = yield* refusal(path)
        expect(message).toContain(words)
        expect(message).toContain(path)
        expect(contents(Path.dirname(path))).toEqual(before)
        expect(fs.readdirSync(Path.dirname(path))).toEqual(["store.db"])
      })
    )
  }

  it.scopedLive("leave alone the log of another program that crashed", () =>
    Effect.gen(function* () {
      const [source, path] = [yield* storePath, yield* storePath]
      ;(yield* driver(source)).exec(`PRAGMA journal_mode=WAL; ${foreign}`)
      for (const suffix of ["", "-wal", "-shm"]) fs.copyFileSync(source + suffix, path + suffix)
      const { "store.db-shm": _index, ...before } = contents(Path.dirname(path))
      expect(yield* refusal(path)).toContain("another program's")
      expect(contents(Path.dirname(path))).toMatchObject(before)
    })
  )

  it.scopedLive("cannot lie under a file, which is said in words", () =>
    Effect.gen(function* () {
      const file = yield* storePath
      fs.writeFileSync(file, "")
      expect(yield* refusal(Path.join(file, "store.db"))).toContain("Check the path")
    })
  )

  it.scopedLive("hold no trace of any text after a purge, in any table of the live schema", () =>
    Effect.gen(function* () {
      const path = yield* storePath
      const secret = "a-secret-text"
      const store = yield* Sqlite.make({ path })
      const db = yield* driver(path)
      const [other, close] = yield* closable(Sqlite.make({ path }))
      const ended = launch(`${secret}-1`, { task: secret.repeat(2000), session: secret })
      yield* other.append([
        ended,
        end(ended, secret),
        launch("orphan"),
        ...settled("old", { task: secret.repeat(999) })
      ])
      yield* close
      yield* store.erase(yield* store.retire(["old"], 1))
      const payer = launch("payer")
      const usage = { inputTokens: 1, cachedInputTokens: 0, outputTokens: 1, costUsd: null }
      const paid = { ...next(payer, { _tag: "ModelFailed", at: 2, usage }), budget: secret }
      yield* store.append([payer, paid, end(paid)])
      yield* store.post({ run: "orphan", command: { _tag: "Steer", id: "1", text: secret } })
      yield* store.modify(secret, () => [null, secret])
      const tables = db.prepare("SELECT name FROM sqlite_schema WHERE type = 'table' AND name <> 'sqlite_sequence'")
      const filled = () =>
        tables
          .pluck()
          .all()
          .filter((table) => db.prepare(`SELECT 1 FROM ${table}`).get())
      expect(filled()).toEqual(tables.pluck().all())
      yield* store.purge
      expect(filled()).toEqual([])
      for (const [name, bytes] of Object.entries(contents(Path.dirname(path)))) {
        expect(bytes.includes(secret), name).toBe(false)
      }
    })
  )

  it.scopedLive("do not grow when runs are erased as fast as they come", () =>
    Effect.gen(function* () {
      const path = yield* storePath
      const store = yield* Sqlite.make({ path })
      const db = yield* driver(path)
      const pages: Array<number> = []
      for (let round = 0; round < 5; round++) {
        const runs = Array.from({ length: 20 }, (_, n) => `${round}-${n}`)
        yield* store.append(runs.flatMap((id) => settled(id, { task: "x".repeat(20_000) })))
        yield* store.erase(yield* store.retire(runs, 1))
        pages.push(db.pragma("page_count", { simple: true }))
      }
      expect(pages[4]).toBeLessThan(pages[0] * 1.1)
    })
  )
})

describe("its format", () => {
  const second = ["ALTER TABLE runs ADD COLUMN colour TEXT", "UPDATE runs SET colour = 'red'"]

  it.scopedLive("is migrated with its runs, and an older connection then stops writing", () =>
    Effect.gen(function* () {
      const path = yield* storePath
      const old = yield* Sqlite.make({ path })
      yield* old.append([launch("a")])
      const db = yield* Format.open(path, [...Format.MIGRATIONS, second])
      expect(yield* db.query("SELECT id, colour FROM runs")).toEqual([{ id: "a", colour: "red" }])
      expect((yield* Effect.flip(old.append([launch("b")]))).message).toContain("a newer version")
    })
  )

  it.scopedLive("stays as it was when a migration fails halfway", () =>
    Effect.gen(function* () {
      const path = yield* storePath
      yield* Effect.scoped(Sqlite.make({ path }))
      const failed = Effect.scoped(Format.open(path, [...Format.MIGRATIONS, second, ["DROP TABLE missing"]]))
      expect((yield* Effect.flip(failed)).message).toContain("no such table")
      const db = yield* driver(path)
      expect(db.pragma("user_version", { simple: true })).toBe(Format.MIGRATIONS.length)
      expect(() => db.prepare("SELECT colour FROM runs")).toThrow("no such column")
    })
  )

  it.scopedLive("has an index for live runs, a session's runs and a run's children", () =>
    Effect.gen(function* () {
      const db = yield* Format.open(yield* storePath)
      const filters = {
        live_runs: { live: true },
        runs_by_session: { session: "s" },
        runs_by_parent: { parents: ["p"] }
      }
      for (const [index, filter] of Object.entries(filters)) {
        const [sql, ...params] = Reading.listing(Reads.DIALECT, filter)
        expect(JSON.stringify(yield* db.query(`EXPLAIN QUERY PLAN ${sql}`, [...params, 0, 9]))).toContain(index)
      }
    })
  )
})

describe("its troubles", () => {
  it.scopedLive("a record that cannot be read is left out with a warning, and blocks nothing else", () =>
    Effect.gen(function* () {
      const path = yield* storePath
      const [gone, close] = yield* closable(Sqlite.make({ path }))
      const [c, d] = [launch("c"), launch("d")]
      yield* gone.append([launch("bad"), launch("worse"), launch("b"), c, end(c), d, end(d)])
      yield* close
      edit(
        path,
        `UPDATE runs SET state = '{"id":' WHERE id = 'bad'; UPDATE runs SET state = '{}' WHERE id = 'worse';
         UPDATE endings SET body = 'null' WHERE id = 'c#1'; UPDATE events SET body = '{"_tag":"?"}' WHERE position = 1`
      )
      const warnings: Array<string> = []
      const logger = Logger.make(({ logLevel, message }) => warnings.push(`${logLevel.label} ${String(message)}`))
      yield* Effect.gen(function* () {
        const store = yield* Sqlite.make({ path })
        expect(ids(yield* store.rows({}))).toEqual(["b", "c", "d"])
        expect(warnings).toEqual([expect.stringMatching(/^WARN .*run bad/), expect.stringMatching(/^WARN .*run worse/)])
        expect(ids(yield* store.rows({ limit: 2 }))).toEqual(["b", "c"])
        expect(ids(yield* store.orphans)).toEqual(["b"])
        expect(yield* store.inbox()).toEqual(end(d).deliver)
        expect(yield* store.tail({ after: 0, limit: 1 })).toMatchObject([{ run: "worse" }])
        expect((yield* Effect.flip(store.row("bad"))).message).toContain("run bad")
        expect((yield* Effect.flip(store.events("bad"))).message).toContain("event 1 of run bad")
        expect(yield* store.events("b")).toHaveLength(1)
        yield* store.purge
        expect(yield* store.row("bad")).toBeUndefined()
      }).pipe(Effect.provide(Logger.replace(Logger.defaultLogger, logger)))
    })
  )

  it.scopedLive("while another holds the write lock, opening and reading go on and a write waits", () =>
    Effect.gen(function* () {
      const path = yield* storePath
      const store = yield* Sqlite.make({ path })
      const a = launch("a")
      yield* store.append([a])
      const db = (yield* driver(path)).exec("BEGIN IMMEDIATE")
      const write = yield* Effect.fork(store.append([next(a, streamed("x"))]))
      yield* Effect.sleep("100 millis")
      expect(yield* (yield* Sqlite.make({ path })).orphans).toEqual([])
      expect(yield* store.row("a")).toMatchObject({ seq: 1 })
      db.exec("COMMIT")
      expect(yield* Fiber.join(write)).toEqual(new Set())
      expect(yield* store.row("a")).toMatchObject({ seq: 2 })
    })
  )

  it.scopedLive("a value that is not JSON fails its batch in words, and nothing is written", () =>
    Effect.gen(function* () {
      const store = yield* Sqlite.make({ path: yield* storePath })
      const error = yield* Effect.flip(store.append([launch("a"), launch("b", { item: 1n })]))
      expect(error.message).toContain("must be JSON")
      expect(yield* store.rows({})).toEqual([])
    })
  )
})
