import * as fs from "node:fs"
import { tmpdir } from "node:os"
import * as Path from "node:path"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { StoreError } from "../Store.js"
import * as Database from "./Database.js"
import * as File from "./File.js"
import * as Format from "./Format.js"

/**
 * Opens a store only to read it. One in an older format is read through a temporary copy, because the version that
 * wrote it could not open it once it was migrated.
 */
export const open = (path: string): Effect.Effect<Database.Database, StoreError, Scope.Scope> =>
  Effect.gen(function* () {
    // As in `Format.open`, this leaves the log as it finds it.
    const db = yield* Database.open(path, { readonly: fs.existsSync(`${path}-wal`) })
    const known = Format.MIGRATIONS.length
    if ((yield* db.run("open", Format.versionOf(db, known))) === known) return db
    const folder = yield* Effect.acquireRelease(
      File.attempt(path, () => fs.mkdtempSync(Path.join(tmpdir(), "subagents-"))),
      (folder) => Effect.ignore(File.attempt(path, () => fs.rmSync(folder, { recursive: true, force: true })))
    )
    const copy = Path.join(folder, "store.db")
    yield* db.run("read", db.query("VACUUM INTO ?", [copy]))
    return yield* Format.open(copy)
  }).pipe(Effect.mapError((error) => Database.explain("open", path, error)))
