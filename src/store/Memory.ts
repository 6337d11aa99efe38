import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Scope from "effect/Scope"
import { type Owner, Tables } from "./memory/Tables.js"
import * as Rules from "./Rules.js"
import { type Posted, type Service, Store, StoreError } from "./Store.js"

/** A store in memory that several connections share. It uses no timer and no promise, so it replays exactly. */
export interface Database {
  /** A new connection. Closing its scope makes orphans of its live runs, and fails whatever it does from then on. */
  readonly connect: Effect.Effect<Service, never, Scope.Scope>
}

const closed = Effect.suspend(
  () => new StoreError({ message: "The connection to the memory store is closed. Open a new one." })
)

const connection = (tables: Tables, owner: Owner): Service => {
  const now = <A>(f: () => A): Effect.Effect<A, StoreError> =>
    Effect.suspend(() => (owner.open ? Effect.succeed(f()) : closed))

  /** Looks now, and again after each write on the topic, until there is something to see. */
  const until = <A>(topic: string | symbol, look: () => A | undefined): Effect.Effect<A, StoreError> =>
    Effect.async((resume) => {
      const settle = (): boolean => {
        const seen = owner.open ? look() : undefined
        if (owner.open && seen === undefined) return false
        resume(seen === undefined ? closed : Effect.succeed(seen))
        return true
      }
      return settle() ? undefined : Effect.sync(tables.waiters.add(topic, settle))
    })

  // Commands rest here until the last step of a take, so that an interrupt before it loses none.
  const taken: Array<Posted> = []

  return {
    leaseMs: Infinity,
    append: (appends) => now(() => tables.append(appends, owner)),
    row: (run) => now(() => tables.row(run)),
    rows: (filter) => now(() => tables.rows(filter)),
    startingWith: (prefix, limit) =>
      now(() => {
        const among = (column: "id" | "session"): ReadonlyArray<string> =>
          [...new Set(tables.rows({}).map(({ state }) => state[column]))]
            .filter((name) => name.startsWith(prefix))
            .sort()
            .slice(0, limit)
        return { runs: among("id"), sessions: among("session") }
      }),
    tally: (session) =>
      now(() => {
        const runs = tables.rows({ session }).map(({ state }) => state)
        const parts = runs.map(({ agent, delegated, spent }) => ({
          agent,
          runs: 1,
          delegated: Number(delegated),
          tokens: spent.tokens,
          cost: spent.costUsd
        }))
        return Rules.tally(parts, runs.findLast(({ parent }) => parent === null)?.handle)
      }),
    spent: (budget) => now(() => tables.spent(budget)),
    events: (run, skip = 0) => now(() => tables.events(run, skip)),
    tail: ({ after, limit, session }) =>
      Effect.suspend(() => {
        let seen = after
        return until(Tables.EVENTS, () => {
          const entries = tables.entries(seen, limit, session)
          seen = Math.max(seen, tables.position())
          return entries.length > 0 ? entries : undefined
        })
      }),
    position: now(() => tables.position()),
    orphans: now(() => tables.orphans()),
    changed: (run, seq) => Effect.asVoid(until(run, () => tables.hasChanged(run, seq) || undefined)),
    settled: (run) => Effect.asVoid(until(run, () => tables.isSettled(run) || undefined)),
    inbox: (recipient) => now(() => tables.inbox.list(recipient)),
    inboxIds: (recipient) => now(() => tables.inbox.list(recipient).map(({ id }) => id)),
    endings: (ids) => now(() => ids.flatMap((id) => tables.inbox.find(id) ?? [])),
    collect: (endings) => now(() => tables.inbox.collect(endings)),
    post: (posted) => now(() => tables.post(posted)),
    takeCommands: Effect.zipRight(
      until(Tables.COMMANDS, () => {
        for (const posted of tables.takeCommands(owner)) taken.push(posted)
        return taken.length > 0 || undefined
      }),
      Effect.sync(() => taken.splice(0))
    ),
    retire: (runs, at) => now(() => runs.filter((run) => tables.retire(run, at))),
    erase: (runs) => now(() => tables.erase(runs)),
    purge: Effect.suspend(() => {
      if (!owner.open) return closed
      const held = tables.held()
      if (held.length > 0) return Rules.stillLive(held)
      tables.purge()
      return Effect.void
    }),
    lock: (name) =>
      Effect.suspend(() => {
        const mine = { owner }
        const take = (): true | undefined =>
          tables.locks.get(name)?.owner.open ? undefined : tables.locks.set(name, mine) && true
        const free = Effect.sync(() => tables.unlock(name, mine))
        return Effect.asVoid(
          Effect.zipRight(
            Effect.addFinalizer(() => free),
            until(Tables.LOCKS, take)
          )
        )
      }),
    value: (key) => now(() => tables.values.get(key)),
    modify: (key, f) =>
      now(() => {
        const [result, next] = f(tables.values.get(key))
        if (next === undefined) tables.values.delete(key)
        else tables.values.set(key, next)
        return result
      })
  }
}

/** An empty database, for several connections. */
export const database: Effect.Effect<Database> = Effect.sync(() => {
  const tables = new Tables()
  const owner = Effect.acquireRelease(
    Effect.sync((): Owner => ({ open: true })),
    (owner) => Effect.sync(() => tables.close(owner))
  )
  return { connect: Effect.map(owner, (owner) => connection(tables, owner)) }
})

/** An empty store with one connection, which never closes. */
export const make: Effect.Effect<Service> = Effect.sync(() => connection(new Tables(), { open: true }))

/** A store that lasts as long as the process. */
export const layer: Layer.Layer<Store> = Layer.effect(Store, make)
