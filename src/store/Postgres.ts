import * as Context from "effect/Context"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Redacted from "effect/Redacted"
import type * as Scope from "effect/Scope"
import { Commons, type Service as CommonsService } from "./Commons.js"
import * as Lock from "./Lock.js"
import * as Memory from "./Memory.js"
import * as Address from "./postgres/Address.js"
import * as ClusterSql from "./postgres/ClusterSql.js"
import * as Commands from "./postgres/Commands.js"
import * as Database from "./postgres/Database.js"
import * as Format from "./postgres/Format.js"
import * as Owner from "./postgres/Owner.js"
import * as Reads from "./postgres/Reads.js"
import * as SlotQueue from "./postgres/SlotQueue.js"
import * as Watch from "./postgres/Watch.js"
import * as Writes from "./postgres/Writes.js"
import * as Reading from "./Reading.js"
import { type Service, Store, StoreError } from "./Store.js"

/** Where the store is, and how long to wait for what. */
export interface Options {
  /** As in `postgres://user:password@host:5432/database`. The database must exist. */
  readonly url: Redacted.Redacted | string
  /** With `false`, a store that does not exist is not created: it reads as empty, and refuses appends. */
  readonly create?: boolean | undefined
  /** @internal With `false` the store is only to be read, and one in an older format is left in it. */
  readonly migrate?: boolean | undefined
  /** How long this connection may go unheard before it counts as gone. Default: 10 seconds. */
  readonly lease?: Duration.DurationInput | undefined
  /** How long an operation waits for a database that has gone away. Default: 5 minutes. */
  readonly patience?: Duration.DurationInput | undefined
}

/** The two sides of one connection. */
export interface Connection {
  readonly store: Service
  readonly commons: CommonsService
}

const settle = (options: Options): Effect.Effect<Database.Settings, StoreError> => {
  const url = typeof options.url === "string" ? Redacted.make(options.url) : options.url
  const address = Address.parse(Redacted.value(url))
  if (address === undefined) {
    return new StoreError({ message: `Cannot open the store: its URL is malformed. ${Address.MALFORMED}` })
  }
  const leaseMs = Duration.toMillis(options.lease ?? "10 seconds")
  if (!(leaseMs >= 100 && leaseMs <= 86_400_000)) {
    return new StoreError({
      message: `Cannot open the store at ${address.name} with a lease of ${leaseMs} ms. Give one from 100 ms to a day.`
    })
  }
  const patienceMs = Duration.toMillis(options.patience ?? "5 minutes")
  return Effect.succeed({ url, name: address.name, leaseMs, patienceMs, silenceMs: Math.max(1.5 * leaseMs, 3000) })
}

const present = Effect.fnUntraced(function* (db: Database.Database): Effect.fn.Return<Connection, never, Scope.Scope> {
  const owner = yield* Owner.make(db)
  const watch = yield* Watch.make(db, owner.self)
  const source = Reads.source(db, watch)
  const writes = Writes.make(db, owner)
  return {
    store: {
      ...writes,
      lock: Lock.make(writes.modify, owner),
      leaseMs: db.leaseMs,
      ...Reading.make(source),
      orphans: Effect.zipRight(owner.rollCall, Reads.orphans(source)),
      changed: (run, seq) => watch.run(run, (head) => head.seq > seq),
      settled: (run) => watch.run(run, (head) => !head.live),
      takeCommands: Commands.taker(db, owner, watch)
    },
    commons: {
      sql: yield* ClusterSql.sql(db),
      migrating: ClusterSql.migrating(db),
      ...Reads.ofCluster(db),
      request: yield* SlotQueue.make(db, owner)
    }
  }
})

const absent = Effect.fnUntraced(function* (db: Database.Database): Effect.fn.Return<Connection, never, Scope.Scope> {
  const refuse = (): Effect.Effect<never, StoreError> =>
    new StoreError({ message: `There is no store at ${db.name}. Check the URL, or start a run to create one.` })
  return {
    store: { ...(yield* Memory.make), append: refuse, modify: refuse },
    commons: {
      sql: yield* ClusterSql.sql(db),
      migrating: refuse,
      vacantRoots: Effect.succeed([]),
      rounds: () => Effect.succeed(new Map()),
      // No run can be stored, so none competes. The launch goes on to its append, which says what is wrong.
      request: (_, granted) => {
        const turn = setImmediate(granted)
        return () => clearImmediate(turn)
      }
    }
  }
})

/** Opens one connection to a PostgreSQL store, which processes on any number of machines may share. */
export const make = (options: Options): Effect.Effect<Connection, StoreError, Scope.Scope> =>
  Effect.gen(function* () {
    const db = yield* Database.make(yield* settle(options))
    const exists = yield* Format.open(db, options.create !== false, Format.MIGRATIONS, options.migrate)
    return yield* exists ? present(db) : absent(db)
  })

/** The store in a PostgreSQL database, with what a cluster needs of it. */
export const layer = (options: Options): Layer.Layer<Store | Commons, StoreError> =>
  Layer.scopedContext(
    Effect.map(make(options), ({ store, commons }) => Context.add(Context.make(Store, store), Commons, commons))
  )
