import * as Effect from "effect/Effect"
import { StoreError } from "../Store.js"
import { BUDGETS } from "./Budgets.js"
import type { Database } from "./Database.js"
import * as Failure from "./Failure.js"
import { ROUTINES, WRITE_LOCK } from "./Routines.js"
import { SHARED_TEXTS } from "./SharedTexts.js"
import { TABLES } from "./Tables.js"

/** A store's version is how many of these it has had. Add to the end, and never change one that was released. */
export const MIGRATIONS: ReadonlyArray<string> = [TABLES + ROUTINES, BUDGETS + SHARED_TEXTS]

const FIRST_ANSWER = "5 seconds"

interface Survey {
  readonly encoding: string
  readonly tables: ReadonlyArray<string>
}

const TABLE_NAMES = "SELECT tablename::text FROM pg_tables WHERE schemaname = 'subagents'"
const SURVEY = `SELECT current_setting('server_encoding') AS encoding, ARRAY(${TABLE_NAMES}) AS tables`

/** One statement, which asks for the version again under the lock, since another process may have come first. */
const migration = (steps: ReadonlyArray<string>): string => `DO $migration$ DECLARE stored integer := 0; BEGIN
  PERFORM pg_advisory_xact_lock(${WRITE_LOCK});
  IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'subagents') THEN CREATE SCHEMA subagents; END IF;
  IF 'format' IN (${TABLE_NAMES}) THEN SELECT version INTO stored FROM subagents.format; END IF;
  ${steps.map((step, n) => `IF stored <= ${n} THEN ${step} UPDATE format SET version = ${n + 1}; END IF;`).join("\n")}
END $migration$`

/**
 * Brings the store up to date. Gives `false` if there is none, and `create` is not set. Without `migrate` it is left as
 * it is: the runs of every older format can be read, and nothing can be written.
 */
export const open: (
  db: Database,
  create: boolean,
  steps?: ReadonlyArray<string>,
  migrate?: boolean
) => Effect.Effect<boolean, StoreError> = Effect.fnUntraced(function* (db, create, steps = MIGRATIONS, migrate = true) {
  const refuse = (why: string): StoreError => new StoreError({ message: `Cannot use the store at ${db.name}: ${why}` })
  const version = Effect.flatMap(
    db.persist("open", db.query<{ version: number }>("SELECT version FROM subagents.format")),
    ([{ version } = { version: 0 }]) =>
      version > steps.length
        ? refuse(
            `a newer version of effect-subagents wrote it (format ${version}, and this one knows ${steps.length}). ` +
              "Upgrade, or choose another database."
          )
        : Effect.succeed(version)
  )
  // A server that has never answered is not waited for: the address is more likely to be wrong.
  const [{ encoding, tables } = { encoding: "", tables: [] }] = yield* db.query<Survey>(SURVEY).pipe(
    Effect.timeoutFail({
      duration: FIRST_ANSWER,
      onTimeout: () => new Failure.Failure({ cause: "the server does not answer" })
    }),
    Effect.interruptible,
    Effect.mapError((failure) => Failure.explain("open", db.name, failure))
  )
  if (encoding !== "UTF8") return yield* refuse(`its encoding is ${encoding}. Choose a database in UTF8.`)
  if (tables.length === 0) {
    if (!create) return false
  } else if (!(tables.includes("format") && tables.includes("runs"))) {
    return yield* refuse(`its schema "subagents" holds another program's tables. Choose another database.`)
  } else if ((yield* version) === steps.length || !migrate) return true
  yield* db.persist("open", db.query(migration(steps)))
  return yield* Effect.as(version, true)
})
