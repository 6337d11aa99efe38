import * as fs from "node:fs"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { StoreError } from "../Store.js"
import * as Database from "./Database.js"
import * as File from "./File.js"

/** "SubA", in the file's header. */
const APPLICATION_ID = 0x53756241

/** The statements that take a store from one version of the format to the next. */
export type Migration = ReadonlyArray<string>

/** A store's version is how many of these it has had. Add to the end, and never change one that was released. */
export const MIGRATIONS: ReadonlyArray<Migration> = [
  [
    `CREATE TABLE runs (
      ordinal INTEGER PRIMARY KEY,
      id TEXT NOT NULL UNIQUE,
      session TEXT NOT NULL,
      parent TEXT,
      live INTEGER NOT NULL,
      seq INTEGER NOT NULL,
      epoch INTEGER NOT NULL,
      owner TEXT NOT NULL,
      retired_at REAL,
      state TEXT NOT NULL
    ) STRICT`,
    "CREATE INDEX runs_by_session ON runs (session)",
    "CREATE INDEX runs_by_parent ON runs (parent) WHERE parent IS NOT NULL",
    "CREATE INDEX live_runs ON runs (live) WHERE live = 1",
    "CREATE TABLE tasks (run INTEGER PRIMARY KEY, body TEXT NOT NULL) STRICT",
    `CREATE TABLE events (
      position INTEGER PRIMARY KEY AUTOINCREMENT,
      run INTEGER NOT NULL,
      seq INTEGER NOT NULL,
      body TEXT NOT NULL
    ) STRICT`,
    "CREATE UNIQUE INDEX events_by_run ON events (run, seq)",
    `CREATE TABLE endings (
      ordinal INTEGER PRIMARY KEY,
      id TEXT NOT NULL UNIQUE,
      run INTEGER NOT NULL,
      recipient TEXT NOT NULL,
      body TEXT NOT NULL
    ) STRICT`,
    "CREATE INDEX endings_by_run ON endings (run)",
    "CREATE INDEX endings_by_recipient ON endings (recipient)",
    "CREATE TABLE commands (ordinal INTEGER PRIMARY KEY, run INTEGER NOT NULL, body TEXT NOT NULL) STRICT",
    "CREATE TABLE cells (key TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT"
  ],
  [
    "CREATE TABLE texts (hash TEXT PRIMARY KEY, body TEXT NOT NULL) STRICT",
    "CREATE TABLE text_uses (run INTEGER NOT NULL, hash TEXT NOT NULL, PRIMARY KEY (run, hash)) STRICT, WITHOUT ROWID",
    "CREATE INDEX uses_by_text ON text_uses (hash)",
    "CREATE TABLE budgets (key TEXT PRIMARY KEY, tokens REAL NOT NULL, cost REAL NOT NULL) STRICT",
    // A run enters it once, as it ends, so it costs the appends nothing.
    `CREATE INDEX spending ON runs (
      session, state ->> 'agent', state ->> 'delegated', state ->> '$.spent.tokens', state ->> '$.spent.costUsd'
    ) WHERE live = 0 AND json_valid(state)`
  ]
]

const tooNew = (path: string, version: number, known: number): StoreError =>
  new StoreError({
    message:
      `Cannot use the store at ${path}: a newer version of effect-subagents wrote it ` +
      `(format ${version}, and this one knows ${known}). Upgrade, or choose another path.`
  })

/** The store's version, or 0 for an empty database. It refuses anything else. */
export const versionOf = (db: Database.Database, known: number): Database.Work<number> =>
  Effect.gen(function* () {
    const [found] = yield* db.execute<{ application: number; version: number; objects: number }>(
      `SELECT application_id AS application, user_version AS version, (SELECT count(*) FROM sqlite_schema) AS objects
       FROM pragma_application_id, pragma_user_version`
    )
    if (found?.application === 0 && found.version === 0 && found.objects === 0) return 0
    if (found?.application !== APPLICATION_ID || found.version < 1) {
      return yield* File.refusal(db.path, "it is another program's SQLite database")
    }
    return found.version > known ? yield* tooNew(db.path, found.version, known) : found.version
  })

const migrate = (db: Database.Database, migrations: ReadonlyArray<Migration>): Database.Work<void> =>
  Effect.gen(function* () {
    // Asked again under the write lock, since another process may have come first.
    const version = yield* versionOf(db, migrations.length)
    for (const statement of migrations.slice(version).flat()) yield* db.execute(statement)
    yield* db.execute(`PRAGMA application_id = ${APPLICATION_ID}`)
    yield* db.execute(`PRAGMA user_version = ${migrations.length}`)
  }).pipe(db.transaction)

/** Opens the store in a file that exists, and brings it up to date. One that is up to date takes no write lock. */
export const open = (
  path: string,
  migrations: ReadonlyArray<Migration> = MIGRATIONS
): Effect.Effect<Database.Database, StoreError, Scope.Scope> =>
  Effect.gen(function* () {
    // On closing, a connection that may write folds a log that was left behind into the file, whoever's it is.
    // One that may not write leaves a log where there was none. So the first look depends on whether there is one.
    if (fs.existsSync(`${path}-wal`)) {
      yield* Effect.scoped(
        Effect.flatMap(Database.open(path, { readonly: true }), (db) =>
          db.run("open", versionOf(db, migrations.length))
        )
      )
    }
    const db = yield* Database.open(path, { readonly: false })
    const setUp = Effect.gen(function* () {
      const version = yield* versionOf(db, migrations.length)
      yield* db.execute("PRAGMA journal_mode = WAL")
      yield* db.execute("PRAGMA synchronous = NORMAL")
      yield* db.execute(`PRAGMA journal_size_limit = ${16 * 1024 * 1024}`)
      if (version < migrations.length) yield* migrate(db, migrations)
    })
    yield* db.run("open", setUp)
    return db
  }).pipe(Effect.mapError((error) => Database.explain("open", path, error)))

/** A transaction that fails if a newer version has migrated the store since it was opened. */
export const transaction = <A>(db: Database.Database, work: Database.Work<A>): Database.Work<A> =>
  db.transaction(
    Effect.flatMap(db.query<{ user_version: number }>("PRAGMA user_version"), ([found]) =>
      found !== undefined && found.user_version > MIGRATIONS.length
        ? tooNew(db.path, found.user_version, MIGRATIONS.length)
        : work
    )
  )
