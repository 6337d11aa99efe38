import * as Cause from "effect/Cause"
import * as Context from "effect/Context"
import type * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as FiberRef from "effect/FiberRef"
import * as HashMap from "effect/HashMap"
import * as HashSet from "effect/HashSet"
import * as Layer from "effect/Layer"
import * as Logger from "effect/Logger"
import * as LogLevel from "effect/LogLevel"
import * as CoreRuntime from "effect/Runtime"
import { Subagents as Core } from "../session/Subagents.js"
import * as Memory from "../store/Memory.js"
import * as Place from "../store/Place.js"
import { type Store, StoreError } from "../store/Store.js"
import * as Sqlite from "../store/sqlite/Driver.js"
import type { Fixture } from "../testing/Fixture.js"
import * as Misuse from "../tools/Misuse.js"
import { Calls, type Closeable, closeable } from "./Calls.js"
import * as Models from "./Models.js"
import * as Options from "./Options.js"
import * as Runtime from "./Runtime.js"

/** A store with settings of its own. With `create: false`, one that does not exist reads as empty. */
export type StoreOptions =
  | { readonly path: string; readonly create?: boolean | undefined }
  | {
      readonly url: string
      readonly create?: boolean | undefined
      /** How long this connection may go unheard before it counts as gone. Default: 10 seconds. */
      readonly lease?: Duration.DurationInput | undefined
      /** How long an operation waits for a database that has gone away. Default: 5 minutes. */
      readonly patience?: Duration.DurationInput | undefined
    }

/** One line of the runtime's log. */
export interface LogEntry {
  readonly level: "debug" | "info" | "warn" | "error"
  readonly message: string
  /** What was thrown, if anything was. */
  readonly error: unknown
  /** Such as `run`, `agent` and `session`. */
  readonly annotations: Readonly<Record<string, unknown>>
}

/** What `createSubagents` takes. */
export interface SubagentsOptions extends Options.RuntimeOptions {
  /** The path of a SQLite file, or a `postgres://` URL. By default nothing outlasts the process. */
  readonly store?: string | StoreOptions | undefined
  /** Hears every line of the log. By default, all but `debug` go to standard error. */
  readonly log?: ((entry: LogEntry) => void) | undefined
}

/** A runtime of your own. Closing it stops every run as `Shutdown`, and waits. */
export interface Subagents extends Runtime.Runtime, Closeable {
  /** Makes a fixture of stored sessions, or of runs with all below them. It holds no key. */
  fixture(id: string, ...more: ReadonlyArray<string>): Promise<Fixture>
}

const storeAt = (store: SubagentsOptions["store"]): Layer.Layer<Store, StoreError> => {
  if (store === undefined) return Memory.layer
  if (typeof store !== "string") {
    Misuse.onlyKeys(
      "`store`",
      store,
      "url" in Object(store) ? ["url", "create", "lease", "patience"] : ["path", "create"]
    )
    if (!("url" in store)) return Sqlite.layer(store)
    const driver = Effect.promise(() => import("../store/Postgres.js"))
    return Layer.unwrapEffect(Effect.map(driver, (Postgres) => Postgres.layer(store)))
  }
  const place = Place.parse(store)
  if (place._tag !== "Unsupported") return storeAt(place._tag === "Path" ? { path: store } : { url: store })
  const message = `A store is the path of a SQLite file or a postgres:// URL, and this is a ${place.scheme} URL.`
  return Layer.fail(new StoreError({ message }))
}

const LEVELS: Partial<Record<string, LogEntry["level"]>> = {
  Info: "info",
  Warning: "warn",
  Error: "error",
  Fatal: "error"
}

const toStandardError = ({ message, error }: LogEntry): void =>
  console.error("effect-subagents:", message, ...(error === undefined ? [] : [error]))

const logging = (log: SubagentsOptions["log"]): CoreRuntime.Runtime<never> => {
  const logger = Logger.make(({ logLevel, message, cause, annotations }) => {
    const entry: LogEntry = {
      level: LEVELS[logLevel._tag] ?? "debug",
      message: [message].flat().join(" "),
      error: Cause.isEmpty(cause) ? undefined : Cause.squash(cause),
      annotations: Object.fromEntries(HashMap.entries(annotations))
    }
    try {
      ;(log ?? toStandardError)(entry)
    } catch (error) {
      // The runtime logs in the midst of steps that must be whole.
      toStandardError({ ...entry, message: `\`log\` threw at: ${entry.message}`, error })
    }
  })
  return CoreRuntime.defaultRuntime.pipe(
    CoreRuntime.setFiberRef(FiberRef.currentLoggers, HashSet.make(logger)),
    CoreRuntime.setFiberRef(FiberRef.currentMinimumLogLevel, log ? LogLevel.Debug : LogLevel.Info)
  )
}

/** Starts a runtime for these agents. To go on with what an earlier process left, call its `recover`. */
export const createSubagents = async (options: SubagentsOptions): Promise<Subagents> => {
  Misuse.onlyKeys("What createSubagents is given", options, [...Options.KEYS, "store", "log"])
  const layer = Layer.provide(Core.layer(Options.toCore(options, Models.layer)), [
    storeAt(options.store),
    Models.layer(Options.definedIn(options)),
    Layer.succeedContext(Options.ports(options))
  ])
  const calls = new Calls(logging(options.log))
  const [services, stop] = await calls.acquire(Layer.build(layer))
  const close = (): Promise<void> => calls.closeAfter(stop, "These subagents are closed.")
  const fixture: Subagents["fixture"] = async (...ids) =>
    calls.run(Effect.provide((await import("../testing/index.js")).Fixture.record(...ids), services))
  return { ...Runtime.make(Context.get(services, Core), calls), fixture, ...closeable(close) }
}
