import * as path from "node:path"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Cluster from "../cluster.js"
import {
  type Agent,
  Catalog,
  type CatalogError,
  type Models,
  Providers,
  type Store,
  type StoreError,
  StorePlace,
  Subagents
} from "../index.js"
import type { Commons } from "../postgres.js"
import { BadInput } from "./BadInput.js"
import * as Defaults from "./Defaults.js"
import * as Output from "./Output.js"
import type { Pace } from "./Pace.js"
import type { Shared } from "./Shared.js"
import * as Workspace from "./Workspace.js"

type Place = Pick<Shared, "store">

interface Opening {
  readonly create: boolean
  readonly migrate?: boolean | undefined
}

const placeOf = (shared: Place): string => shared.store ?? (process.env["SUBAGENTS_STORE"] || Defaults.STORE)

/** The store's path, or its URL without the password: what messages call it. */
export const storePath = (shared: Place): Effect.Effect<string, BadInput> =>
  Effect.suspend(() => {
    const place = StorePlace.parse(placeOf(shared))
    const source = shared.store === undefined ? "SUBAGENTS_STORE" : "--store"
    switch (place._tag) {
      case "Path":
        return Effect.succeed(place.printable)
      case "Postgres":
        return Effect.succeed(place.name)
      case "Malformed":
        return new BadInput({ message: `The URL in ${source} is malformed. ${place.advice}` })
      case "Unsupported":
        return new BadInput({
          message: `A ${place.scheme} store is not supported. Give ${source} the path of a SQLite file, or a postgres:// URL.`
        })
    }
  })

/** The store, for a command that works only on PostgreSQL. */
export const postgres = (
  shared: Place,
  { create, migrate }: Opening
): Layer.Layer<Store | Commons, BadInput | StoreError> =>
  Layer.unwrapEffect(
    Effect.gen(function* () {
      const name = yield* storePath(shared)
      if (StorePlace.parse(name)._tag === "Path") {
        return yield* new BadInput({
          message: `A cluster needs a PostgreSQL store, and ${name} is a SQLite file. Give --store or SUBAGENTS_STORE a postgres:// URL.`
        })
      }
      const Postgres = yield* Effect.promise(() => import("../postgres.js"))
      return Postgres.layer({ url: placeOf(shared), create, migrate })
    })
  )

/** The store. Without `create`, one that does not exist reads as empty. A relative path starts from `folder`. */
export const store = (
  shared: Place,
  { create, migrate, folder = "" }: Opening & { readonly folder?: string }
): Layer.Layer<Store, BadInput | StoreError> =>
  Layer.unwrapEffect(
    Effect.gen(function* () {
      const name = yield* storePath(shared)
      if (StorePlace.parse(name)._tag === "Postgres") return postgres(shared, { create, migrate })
      const Sqlite = yield* Effect.promise(() => import("../sqlite.js"))
      return Sqlite.layer({ path: path.resolve(folder, name), create, migrate })
    })
  )

/** Reads the catalog of the working directory, and shows its warnings. */
export const catalog = (shared: Pick<Shared, "catalog">): Effect.Effect<Catalog.Catalog, CatalogError> =>
  Workspace.warnOfCatalogAbove(shared).pipe(
    Effect.zipRight(Catalog.load({ workspace: process.cwd(), file: shared.catalog })),
    Effect.tap(({ warnings }) => Effect.forEach(warnings, (warning) => Output.note(`Warning: ${warning}`)))
  )

/** The runtime's options that come from a catalog. */
export const optionsOf = (loaded: Catalog.Catalog): Cluster.Options<ReadonlyArray<Agent.Any<never>>> => ({
  agents: [loaded.coordinator, ...loaded.agents],
  limits: loaded.limits,
  limitsSource: loaded.limitLines,
  aliases: loaded.aliases,
  guarded: loaded.file === undefined ? [] : [loaded.file],
  pinned: loaded.sources ?? true
})

/** The built-in providers, with a catalog's own models. */
export const models = (loaded: Catalog.Catalog): Layer.Layer<Models> =>
  Providers.layerWith({ models: loaded.models ?? {} })

/** The runtime for a catalog's agents, on whatever store it is given. With none, it writes nothing to disk. */
export const agents = (loaded: Catalog.Catalog, pace?: Pace): Layer.Layer<Subagents> =>
  Layer.provide(Subagents.layer({ ...optionsOf(loaded), ...pace }), models(loaded))

/** The runtime of a command that only reads or signals runs. It needs no catalog, and creates no store. */
export const observing = (shared: Place): Layer.Layer<Subagents | Store, BadInput | StoreError> =>
  Layer.provideMerge(Subagents.layer({ agents: [] }), store(shared, { create: false })).pipe(
    Layer.tap(() => (placeOf(shared) === Defaults.STORE ? Workspace.warnOfCatalogAbove(shared) : Effect.void))
  )
