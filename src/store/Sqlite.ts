import * as Path from "node:path"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Scope from "effect/Scope"
import * as Codec from "./Codec.js"
import * as Lock from "./Lock.js"
import * as Memory from "./Memory.js"
import * as Reading from "./Reading.js"
import { type Posted, type Service, Store, StoreError } from "./Store.js"
import * as Batch from "./sqlite/Batch.js"
import type { Database, Work } from "./sqlite/Database.js"
import * as File from "./sqlite/File.js"
import * as Format from "./sqlite/Format.js"
import * as OwnerName from "./sqlite/OwnerName.js"
import * as Owners from "./sqlite/Owners.js"
import * as Reads from "./sqlite/Reads.js"
import * as Rescue from "./sqlite/Rescue.js"
import * as Retention from "./sqlite/Retention.js"
import * as Unmigrated from "./sqlite/Unmigrated.js"

/** Where the store is, and whether to create it. */
export interface Options {
  readonly path: string
  /** With `false`, a store that does not exist is not created: it reads as empty, and refuses appends. */
  readonly create?: boolean | undefined
  /** @internal With `false` the store is only to be read, and one in an older format is left in it. */
  readonly migrate?: boolean | undefined
}

const POLL_INTERVAL = "50 millis"

/** Looks until there is something to see. A look is one statement on an index, which takes no write lock. */
const poll = <A>(look: Effect.Effect<A | undefined, StoreError>): Effect.Effect<A, StoreError> =>
  Effect.flatMap(look, (seen) => (seen === undefined ? Effect.delay(poll(look), POLL_INTERVAL) : Effect.succeed(seen)))

const OWN_COMMANDS = "FROM commands CROSS JOIN runs ON runs.ordinal = run WHERE owner = ?"

const commandTaker = (db: Database, owner: string): Service["takeCommands"] => {
  // Commands rest here from their commit until the last step of a take, so that an interrupt between loses none.
  const taken: Array<Posted> = []
  const remove = Effect.zipLeft(
    db.query<Reading.Body>(`SELECT id, body ${OWN_COMMANDS} ORDER BY commands.ordinal`, [owner]),
    db.query(`DELETE FROM commands WHERE ordinal IN (SELECT commands.ordinal ${OWN_COMMANDS})`, [owner])
  )
  const take = Effect.gen(function* () {
    const commands = yield* Reading.commands(db.path, yield* Format.transaction(db, remove))
    for (const posted of commands) taken.push(posted)
  })
  const look = Reads.select(db, `SELECT 1 ${OWN_COMMANDS} LIMIT 1`, [owner]).pipe(
    Effect.flatMap((waiting) => (waiting.length > 0 ? db.run("write to", take) : Effect.void)),
    Effect.map(() => taken.length > 0 || undefined)
  )
  return Effect.zipRight(
    poll(look),
    Effect.sync(() => taken.splice(0))
  )
}

type Head = { readonly seq: number; readonly live: number; readonly owner: string }

const service = (db: Database, owners: Owners.Owners, checkFile: Effect.Effect<void>): Service => {
  const write = <A>(work: Work<A>): Effect.Effect<A, StoreError> => db.run("write to", Format.transaction(db, work))
  const source = Reads.source(db, Effect.sleep(POLL_INTERVAL))
  /** Waits until a run meets the condition, is an orphan or is no longer stored. */
  const until = (run: string, isMet: (head: Head) => boolean): Effect.Effect<void, StoreError> => {
    const head = Reads.select<Head>(db, "SELECT seq, live, owner FROM runs WHERE id = ?", [Codec.escapeText(run)])
    const look = Effect.gen(function* () {
      const [found] = yield* head
      if (found === undefined || isMet(found)) return true
      return found.live === 1 && !(yield* owners.isAlive(found.owner)) ? true : undefined
    })
    return Effect.asVoid(poll(look))
  }
  const liveOwners = Effect.map(
    Reads.select<{ owner: string }>(db, "SELECT DISTINCT owner FROM runs WHERE live = 1"),
    (live) => live.map(({ owner }) => owner)
  )
  const modify: Service["modify"] = (name, f) =>
    Effect.gen(function* () {
      const key = Codec.escapeText(name)
      const [cell] = yield* db.query<{ value: string }>("SELECT value FROM cells WHERE key = ?", [key])
      const [result, next] = f(cell && Codec.unescapeText(cell.value))
      if (next === undefined) yield* db.query("DELETE FROM cells WHERE key = ?", [key])
      else yield* db.query("REPLACE INTO cells (key, value) VALUES (?, ?)", [key, Codec.escapeText(next)])
      return result
    }).pipe(write)
  return {
    leaseMs: Infinity,
    files: ["", "-wal", "-shm", "-owners"].map((suffix) => db.path + suffix),
    append: Effect.fnUntraced(function* (appends) {
      if (appends.length === 0) return new Set<string>()
      const batch = yield* Batch.encode(db.path, appends)
      yield* owners.enlist
      return yield* Effect.zipLeft(write(Batch.write(db, batch, owners.self)), checkFile)
    }),
    ...Reading.make(source),

    orphans: Effect.gen(function* () {
      const gone = yield* Effect.filter(yield* liveOwners, owners.isAlive, { negate: true })
      // Read after the probes: an owner may have ended its runs just before it went.
      return gone.length === 0 ? [] : yield* Reads.liveRowsOf(source, gone)
    }),
    suspended: Effect.gen(function* () {
      const stopped = yield* Effect.filter(yield* liveOwners, OwnerName.isSuspended)
      return stopped.length === 0 ? [] : yield* Reads.liveRowsOf(source, stopped)
    }),
    changed: (run, seq) => until(run, (head) => head.seq > seq),
    settled: (run) => until(run, (head) => head.live === 0),

    collect: (endings) => (endings.length === 0 ? Effect.void : Effect.asVoid(write(Batch.collect(db, endings)))),

    post: ({ run, command }) =>
      write(
        db.query("INSERT INTO commands (run, body) SELECT ordinal, ? FROM runs WHERE id = ? AND live = 1 RETURNING 1", [
          JSON.stringify(command),
          Codec.escapeText(run)
        ])
      ).pipe(Effect.map((inserted) => inserted.length > 0)),
    takeCommands: commandTaker(db, owners.self),

    retire: (runs, at) => (runs.length === 0 ? Effect.succeed([]) : write(Retention.retire(db, runs, at))),
    erase: (runs) => (runs.length === 0 ? Effect.void : write(Retention.erase(db, runs))),
    purge: Retention.purge(db, owners),

    modify,
    lock: Lock.make(modify, owners)
  }
}

const absent = (path: string): Effect.Effect<Service> => {
  const refuse = (): Effect.Effect<never, StoreError> =>
    new StoreError({ message: `There is no store at ${path}. Check the path, or start a run to create one.` })
  return Effect.map(Memory.make, (empty) => ({ ...empty, append: refuse, modify: refuse }))
}

/** Opens one connection to a SQLite store, which any number of processes on this machine may share. */
export const make = (options: Options): Effect.Effect<Service, StoreError, Scope.Scope> =>
  Effect.gen(function* () {
    const given = Path.resolve(options.path)
    if (options.create === false && (yield* File.isBlank(given))) return yield* absent(given)
    const path = yield* File.prepare(given, options.migrate)
    // First to open and last to close, so that this connection never writes while it looks dead.
    const owners = yield* Owners.make(path)
    const db = yield* options.migrate === false ? Unmigrated.open(path) : Format.open(path)
    return service(db, owners, yield* Rescue.watch(db))
  })

/** The store in a SQLite file. */
export const layer = (options: Options): Layer.Layer<Store, StoreError> => Layer.scoped(Store, make(options))
