import * as ShardId from "@effect/cluster/ShardId"
import { Sharding } from "@effect/cluster/Sharding"
import * as Context from "effect/Context"
import type * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Schedule from "effect/Schedule"
import type * as Agent from "../agent/Agent.js"
import type * as Middleware from "../agent/Middleware.js"
import * as RuntimeLayer from "../session/RuntimeLayer.js"
import { make, Subagents } from "../session/Subagents.js"
import type * as Tenants from "../session/Tenants.js"
import { Commons } from "../store/Commons.js"
import { Store, type StoreError } from "../store/Store.js"
import * as ClusterPlacement from "./ClusterPlacement.js"
import * as Entities from "./Entities.js"
import { Replica } from "./Replica.js"
import * as Runner from "./Runner.js"
import * as Trees from "./Trees.js"
import * as Workers from "./Workers.js"

/** How a process takes part as a worker node. */
export interface WorkerOptions {
  /** Where it listens, and the name under which others know it. Default: `127.0.0.1`. */
  readonly host?: string | undefined
  /** Default: 0, which picks a free one. */
  readonly port?: number | undefined
  /** When the Layer closes, how long the calls under way get before their runs are handed over. Default: 5 seconds. */
  readonly grace?: Duration.DurationInput | undefined
}

/** What `Subagents.layer` takes, and this process's part in the cluster. */
export interface Options<
  Agents extends ReadonlyArray<Agent.Any> = ReadonlyArray<Agent.Any>,
  M extends Middleware.Middleware<unknown> = Middleware.Middleware,
  L extends Tenants.Lookup = Tenants.None
> extends RuntimeLayer.Options<Agents, M, L> {
  /** With `false` it launches and follows runs, and takes none. By default it is a worker node too. */
  readonly worker?: WorkerOptions | false | undefined
}

/** Waits a moment for the others to give this node its share, so that the first launches do not all go to them. */
const share = Effect.flatMap(Sharding, (sharding) => {
  const shards = Array.from({ length: Runner.SHARDS }, (_, index) => ShardId.make("default", index + 1))
  return Effect.repeat(
    Effect.sync(() => shards.some((shard) => sharding.hasShardId(shard))),
    { until: (hasOne) => hasOne, schedule: Schedule.upTo(Schedule.spaced("50 millis"), "5 seconds") }
  )
})

const join = Effect.fnUntraced(function* ({
  worker = {},
  ...options
}: Options<ReadonlyArray<Agent.Any>, Middleware.Middleware<unknown>, Tenants.Lookup>) {
  const commons = yield* Commons
  const store = yield* Store
  const { leaseMs } = store
  const runners = yield* Runner.storage(commons, leaseMs)
  const listener = worker === false ? undefined : yield* Runner.listen(worker.host ?? "127.0.0.1", worker.port ?? 0)
  const workers = Workers.make(runners, listener && Workers.nameOf(listener.address))
  const staffed = yield* Workers.staffed(workers)
  const placement = ClusterPlacement.make(store, commons, workers.self, staffed)
  const sessions = yield* RuntimeLayer.make(options, placement, (session) => new Replica(commons, session))
  if (worker !== false && listener !== undefined) {
    // These close in reverse: the node drains its runs, takes no more, gives its shards up, and hands the runs over.
    const trees = yield* Trees.make(sessions, worker.grace ?? "5 seconds")
    const sharding = yield* Layer.build(Runner.layer(listener, runners, leaseMs))
    yield* Effect.provide(Effect.zipRight(Entities.serve(commons, trees), share), sharding)
    yield* Effect.addFinalizer(() => trees.drain)
  }
  return Context.make(Subagents, make(sessions)).pipe(Context.add(Workers.Workers, workers))
})

/**
 * The runtime, with its runs spread over all the worker nodes on a PostgreSQL store. Give every process the same
 * agents and limits. Closing it hands this worker node's runs over.
 */
export const layer = <
  const Agents extends ReadonlyArray<Agent.Any>,
  M extends Middleware.Middleware<unknown> = Middleware.Middleware,
  L extends Tenants.Lookup = Tenants.None
>(
  options: Options<Agents, M, L>
): Layer.Layer<
  Subagents | Workers.Workers,
  StoreError | Runner.CannotListen,
  Store | Commons | RuntimeLayer.Requirements<Agents, M, L>
> => Layer.scopedContext(join(options))
