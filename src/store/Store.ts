import * as Context from "effect/Context"
import * as Data from "effect/Data"
import type * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import { Halted } from "../run/Cause.js"
import type { Event } from "../run/Event.js"
import type { Ending } from "../run/RunRecord.js"
import type { RunState } from "../run/RunState.js"
import type { Spending } from "../run/Usage.js"

/** The store cannot be opened, read or written. The message says what happened, where, and what to do. */
export class StoreError extends Data.TaggedError("StoreError")<{
  readonly message: string
  /** @internal The store is sound, and something that was to be written is not. */
  readonly isAboutData?: boolean
}> {}

/** A run as the store holds it. */
export interface Row {
  readonly state: RunState
  /** How many events its journal holds. */
  readonly seq: number
  /** Rises each time the run is claimed. */
  readonly epoch: number
  /** When it was cleaned up, or `null`. */
  readonly retiredAt: number | null
  /** Whether it is live, has a `placement`, and no living process holds it. Only a store with `Commons` has such runs. */
  readonly vacant?: boolean
}

/**
 * Events for one run's journal, with the state that they lead to.
 *
 * It is fenced, and changes nothing, unless the journal holds exactly `expectedSeq` events and either `epoch` is above
 * the stored one, which claims the run for this connection and un-retires it, or it is the same and this connection
 * made that claim. A run that is not stored has no events and epoch 0. With no events, only the state changes.
 * A run's session, parent, task and item are fixed by its first append.
 */
export interface Append {
  readonly epoch: number
  readonly expectedSeq: number
  readonly events: ReadonlyArray<Event>
  readonly state: RunState
  /** Endings to put in the inbox of the run's parent, or of its session if it has none. An id is stored once. */
  readonly deliver: ReadonlyArray<Ending>
  /** Ids of endings to remove from whichever inbox holds them. Applied after `deliver`. */
  readonly collect: ReadonlyArray<string>
  /** Leaves a run that has a `placement` with no owner, for the next claim. */
  readonly release?: boolean
  /** The key of a budget, to which the usage in these events is added. */
  readonly budget?: string | undefined
}

/** Which runs to list. Every field that is given must match. */
export interface Filter {
  /** Any of these runs. */
  readonly ids?: ReadonlyArray<string> | undefined
  readonly session?: string | undefined
  /** Children of any of these runs. */
  readonly parents?: ReadonlyArray<string> | undefined
  /** `true`: only runs with no cause. `false`: only those with one. */
  readonly live?: boolean | undefined
  /** `true`: only retired runs. `false`: none of them. */
  readonly retired?: boolean | undefined
  /** Only runs that were launched after this one. */
  readonly after?: string | undefined
  readonly limit?: number | undefined
}

/** What one process asks of a run that another holds. */
export const Command = Schema.Union(
  /** It is for one `round`. Its sender gives up when that ends, and may send the text again. */
  Schema.TaggedStruct("Steer", { id: Schema.String, text: Schema.String, round: Schema.optional(Schema.Number) }),
  Schema.TaggedStruct("Abort", { cause: Schema.Literal("UserInterrupt", "ParentAbort", "Shutdown", "Interrupted") }),
  /** Stop the run, unless its round has begun. */
  Schema.TaggedStruct("Halt", { cause: Halted }),
  Schema.TaggedStruct("Decide", {
    approval: Schema.String,
    approved: Schema.Boolean,
    by: Schema.optional(Schema.String),
    reason: Schema.optional(Schema.String)
  }),
  Schema.TaggedStruct("Signal", { id: Schema.String, key: Schema.String, value: Schema.Unknown }),
  /** Resume this child of the run. */
  Schema.TaggedStruct("Resume", {
    child: Schema.String,
    /** The child's last round, as the sender saw it. Once there is a later one, the command is void. */
    round: Schema.optional(Schema.Number),
    text: Schema.NullOr(Schema.String),
    textId: Schema.optional(Schema.String),
    model: Schema.optional(Schema.String),
    /** Whether its caps count from now, as they do by default. */
    fresh: Schema.optional(Schema.Boolean),
    followUp: Schema.optional(Schema.Literal(true))
  })
)
export type Command = typeof Command.Type

/** A command with its address. */
export interface Posted {
  readonly run: string
  readonly command: Command
}

/** An event with its place in the store's one order of commits. */
export interface Entry {
  /** Rises with every event, and is never used again, even after a purge. */
  readonly position: number
  readonly run: string
  readonly event: Event
}

/** The same with its place in its run's journal, from 0. */
export interface Stored extends Entry {
  readonly seq: number
}

/** What a session's stored runs have used of its caps, in all processes. */
export interface Tally {
  /** The sums of `spent`. */
  readonly tokens: number
  readonly costUsd: number
  /** How many of its runs are `delegated`. */
  readonly delegated: number
  /** How many runs it has of each agent. */
  readonly launches: ReadonlyMap<string, number>
  /** The handle of its last top-level run. */
  readonly lastHandle: string | undefined
}

/** One connection to a store. A connection owns the runs that it has claimed, for as long as it is open. */
export interface Service {
  /**
   * For how long after an append was begun nobody else can find this connection gone. On one machine that is for ever:
   * the operating system tells a dead owner from a frozen one.
   */
  readonly leaseMs: number
  /** Its files and folders on this machine, which no run may touch. */
  readonly files?: ReadonlyArray<string>
  /** The one write to journals: a single transaction. Gives the ids of the runs whose append was fenced. */
  readonly append: (appends: ReadonlyArray<Append>) => Effect.Effect<ReadonlySet<string>, StoreError>
  readonly row: (run: string) => Effect.Effect<Row | undefined, StoreError>
  /** In the order of launch. A row that cannot be read is left out, with a warning in the log. */
  readonly rows: (filter: Filter) => Effect.Effect<ReadonlyArray<Row>, StoreError>
  /** The ids of runs and the names of sessions that start so: at most `limit` of each. */
  readonly startingWith: (
    prefix: string,
    limit: number
  ) => Effect.Effect<Record<"runs" | "sessions", ReadonlyArray<string>>, StoreError>
  /** It reads no run's state, so a long session costs little more than a short one. */
  readonly tally: (session: string) => Effect.Effect<Tally, StoreError>
  /** What has been charged to the budget with this key. Erasing runs takes nothing off. */
  readonly spent: (budget: string) => Effect.Effect<Spending, StoreError>
  /** A run's journal, without its first `skip` events. */
  readonly events: (run: string, skip?: number) => Effect.Effect<ReadonlyArray<Event>, StoreError>
  /** At most `limit` events of all runs, or of one session's, after a position. Waits until there is one. */
  readonly tail: (options: {
    readonly after: number
    readonly limit: number
    readonly session?: string | undefined
  }) => Effect.Effect<ReadonlyArray<Stored>, StoreError>
  /** The position of the last event, or 0. */
  readonly position: Effect.Effect<number, StoreError>

  /**
   * The live runs whose owner is gone, and that no cluster will carry on. It carries on a `root`, and a `member` whose
   * parent is live and has a placement too.
   */
  readonly orphans: Effect.Effect<ReadonlyArray<Row>, StoreError>
  /** The live runs whose owner's process is stopped, from a store that can tell. */
  readonly suspended?: Effect.Effect<ReadonlyArray<Row>, StoreError>
  /** Waits until the run's journal holds more than `seq` events, or the run is an orphan or no longer stored. */
  readonly changed: (run: string, seq: number) => Effect.Effect<void, StoreError>
  /** Waits until the run has ended, is an orphan or is no longer stored. */
  readonly settled: (run: string) => Effect.Effect<void, StoreError>

  /** The endings that a run or a session has not collected, oldest first. With no recipient, everyone's. */
  readonly inbox: (recipient?: Recipient) => Effect.Effect<ReadonlyArray<Ending>, StoreError>
  /** The ids of the same. */
  readonly inboxIds: (recipient?: Recipient) => Effect.Effect<ReadonlyArray<string>, StoreError>
  /** Those of these endings that are in an inbox, in any order. */
  readonly endings: (ids: ReadonlyArray<string>) => Effect.Effect<ReadonlyArray<Ending>, StoreError>
  /** Removes endings from whichever inbox holds them. */
  readonly collect: (endings: ReadonlyArray<string>) => Effect.Effect<void, StoreError>

  /** Leaves a command for a live run's owner, or gives `false` if the run is not live. Its ending drops the command. */
  readonly post: (posted: Posted) => Effect.Effect<boolean, StoreError>
  /** Waits for commands to runs that this connection owns, and removes them. Oldest first. */
  readonly takeCommands: Effect.Effect<ReadonlyArray<Posted>, StoreError>

  /** Retires those of the runs that have ended and have no ending in an inbox. Gives the ids that it retired. */
  readonly retire: (runs: ReadonlyArray<string>, at: number) => Effect.Effect<ReadonlyArray<string>, StoreError>
  /** Erases those of the runs that are retired, with their journals and the inboxes addressed to them. */
  readonly erase: (runs: ReadonlyArray<string>) => Effect.Effect<void, StoreError>
  /** Erases everything, down to the bytes on disk. Refuses while a run is live and its owner is not gone. */
  readonly purge: Effect.Effect<void, StoreError>

  /** Holds the lock of this name until the scope closes or this connection is gone. It waits for any other holder. */
  readonly lock: (name: string) => Effect.Effect<void, StoreError, Scope.Scope>
  /** The value that `modify` left under a key. */
  readonly value: (key: string) => Effect.Effect<string | undefined, StoreError>
  /** Reads a small value by key and replaces it, atomically across processes. `undefined` stands for no value. */
  readonly modify: <A>(
    key: string,
    f: (value: string | undefined) => readonly [result: A, next: string | undefined]
  ) => Effect.Effect<A, StoreError>
}

/** Whose inbox. A session's holds the endings of its top-level runs. */
export type Recipient = { readonly run: string } | { readonly session: string }

declare const opaque: unique symbol

/** Where runs are kept. It is opaque: provide the Layer of one of this package's stores, and read through `Subagents`. */
export interface Store {
  readonly [opaque]: "Store"
}

/** @internal */
export const Store: Context.Tag<Store, Service> = Context.GenericTag("effect-subagents/Store")
