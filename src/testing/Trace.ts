import type * as Exit from "effect/Exit"
import type { Cause } from "../run/Cause.js"
import type { Event } from "../run/Event.js"
import type { Ending, RunRecord } from "../run/RunRecord.js"
import type { Fault } from "./Fault.js"
import type { Request } from "./ScriptedModel.js"
import type { Halted } from "./Virtual.js"

/** An event as it was stored. */
export interface Stored {
  readonly run: string
  readonly event: Event
  /** The number of its transaction. */
  readonly write: number
}

/** What happened in a simulation. */
export interface History<A = unknown, E = unknown> {
  /** How the program ended, the last time that it was run. */
  readonly exit: Exit.Exit<A, E | Halted>
  /** The program's value. Reading it throws if there is none. */
  readonly value: A
  /** Every run, in the order of launch, with its events. */
  readonly runs: ReadonlyArray<RunRecord & { readonly events: ReadonlyArray<Event> }>
  /** The events of all runs, in the order in which they were stored. */
  readonly journal: ReadonlyArray<Stored>
  readonly requests: ReadonlyArray<Request>
  /** The endings that are still in an inbox. */
  readonly undelivered: ReadonlyArray<Ending>
  /** Those of the scenario's faults that came to pass. */
  readonly faults: ReadonlyArray<Fault>
  /** What was logged, as `LEVEL message`. */
  readonly logs: ReadonlyArray<string>
  /** In virtual time. */
  readonly durationMs: number
}

/** A rule that every history must keep. */
export interface Invariant<A = unknown, E = unknown> {
  readonly name: string
  /** Gives a message for each breach. An exception counts as one, so any library's assertions can be used. */
  readonly check: (history: History<A, E>) => ReadonlyArray<string> | undefined | void
}

/** A breach of an invariant. */
export interface Violation {
  readonly invariant: string
  readonly message: string
}

/** Something that prints as a timeline, through `String` or `console.log`. */
export interface Timed {
  /** A line for each event, fault and log, with its virtual time. A violation has only the part that led to it. */
  readonly timeline: string
  toString(): string
}

/** A history, judged. */
export interface Trace<A = unknown, E = unknown> extends History<A, E>, Timed {
  readonly violations: ReadonlyArray<Violation & Timed>
}

/** What became of a stored run when it was played again. */
export interface Replayed {
  /** The stored run's. */
  readonly id: string
  readonly agent: string
  /** How it ended, or `null` if it was live. */
  readonly was: Cause | null
  /** How it would end, or `null` if that cannot be told. */
  readonly now: Cause | null
  /** The first turn, from 1, whose request would differ from the stored one or is not stored. */
  readonly divergesAt: number | null
  /** Whether it would never exist: its launch would be refused, or its parent would end first. */
  readonly unlaunched: boolean
  /** Why `now` is `null`, if it is. */
  readonly reason: string | null
}

/** The trace of a simulation that played a fixture. */
export interface ReplayTrace<A = unknown, E = unknown> extends Trace<A, E> {
  /** One for each of the fixture's runs, in its order. */
  readonly replayed: ReadonlyArray<Replayed>
}
