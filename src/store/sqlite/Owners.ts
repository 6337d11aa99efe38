import { randomUUID } from "node:crypto"
import * as fs from "node:fs"
import * as Path from "node:path"
import * as Effect from "effect/Effect"
import * as ExecutionStrategy from "effect/ExecutionStrategy"
import * as Scope from "effect/Scope"
import { Slots } from "../../actor/Slots.js"
import type { StoreError } from "../Store.js"
import * as Database from "./Database.js"
import * as File from "./File.js"
import * as OwnerName from "./OwnerName.js"

/**
 * Who is alive, by the operating system's word. An owner holds an exclusive lock on an empty file of its own, which
 * the system releases the moment that its process dies. A probe asks for a shared lock, so probes never block each other.
 */
export interface Owners {
  /** This connection's name as an owner. */
  readonly self: string
  /** Takes this connection's lock, unless it has it. It must come before the first claim. */
  readonly enlist: Effect.Effect<void, StoreError>
  readonly isAlive: (owner: string) => Effect.Effect<boolean, StoreError>
  /** Removes the files of dead owners. */
  readonly sweep: Effect.Effect<void, StoreError>
}

const NAME = /^[0-9a-f-]{36}$/

/** The owners of the store at `path`. This connection's lock lasts as long as the scope. */
export const make = (path: string): Effect.Effect<Owners, never, Scope.Scope> =>
  Effect.gen(function* () {
    const folder = `${path}-owners`
    const self = OwnerName.make()
    const own = Path.join(folder, self)
    // Forked now, so that the lock outlasts whatever the caller opens next.
    const scope = yield* Scope.fork(yield* Effect.scope, ExecutionStrategy.sequential)
    const enlisting = new Slots(1)
    let enlisted = false

    const remove = (file: string): Effect.Effect<void> =>
      Effect.ignore(File.attempt(path, () => fs.rmSync(file, { force: true })))

    /** Whether the file is locked. If not, `whileFree` runs before anyone can lock it. */
    const probe = (file: string, whileFree: Effect.Effect<void>): Effect.Effect<boolean, StoreError> =>
      Effect.gen(function* () {
        const db = yield* Database.open(file, { readonly: true })
        yield* db.execute("BEGIN")
        yield* db.execute("PRAGMA schema_version")
        yield* whileFree
        return false
      }).pipe(
        Effect.scoped,
        Effect.catchAll((error) => {
          if (Database.isBusy(error)) return Effect.succeed(true)
          // Only a file that is known to be gone means death: running out of descriptors does not.
          return Effect.flatMap(
            File.attempt(path, () => fs.statSync(file, { throwIfNoEntry: false })),
            (stats) => (stats === undefined ? Effect.succeed(false) : Database.explain("read", file, error))
          )
        })
      )

    const sweep = Effect.gen(function* () {
      const names = yield* File.attempt(path, () => (fs.existsSync(folder) ? fs.readdirSync(folder) : []))
      for (const name of names.filter((name) => NAME.test(name) && name !== self)) {
        const file = Path.join(folder, name)
        yield* Effect.ignore(probe(file, remove(file)))
      }
    })

    // A sweep that finds a new file not yet locked removes its name, however much later. So it is locked under another.
    const lock = Effect.gen(function* () {
      const draft = Path.join(folder, randomUUID())
      yield* File.attempt(path, () => {
        fs.mkdirSync(folder, { recursive: true, mode: 0o700 })
        fs.writeFileSync(draft, "", { mode: 0o600 })
      })
      const db = yield* Database.open(draft, { readonly: false })
      // With no journal, the transaction that is never committed writes nothing.
      yield* db.run("open", Effect.zipRight(db.execute("PRAGMA journal_mode = MEMORY"), db.execute("BEGIN EXCLUSIVE")))
      if (fs.existsSync(draft)) yield* File.attempt(path, () => fs.renameSync(draft, own))
    }).pipe(Effect.mapError((error) => Database.explain("open", own, error)))

    const tryToEnlist = Effect.gen(function* () {
      const held = yield* Scope.fork(scope, ExecutionStrategy.sequential)
      const exit = yield* Effect.exit(Scope.extend(lock, held))
      enlisted = exit._tag === "Success" && fs.existsSync(own)
      yield* enlisted ? Scope.addFinalizer(held, remove(own)) : Scope.close(held, exit)
      yield* exit
    })

    const enlist = Effect.gen(function* () {
      if (enlisted) return
      yield* sweep
      // Being swept can also show as an error, so a failure is tried again before it is believed.
      while (!enlisted) yield* Effect.retry(Effect.uninterruptible(tryToEnlist), { times: 3 })
    })

    return {
      self,
      enlist: Effect.suspend(() => (enlisted ? Effect.void : enlisting.with(enlist))),
      isAlive: (owner) =>
        owner === self || !NAME.test(owner)
          ? Effect.succeed(owner === self)
          : probe(Path.join(folder, owner), Effect.void),
      sweep
    }
  })
