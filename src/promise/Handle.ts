import type { Event } from "../run/Event.js"
import type { RunRecord } from "../run/RunRecord.js"
import type { Delta } from "../runtime/deltas/Cursor.js"
import type * as Core from "../runtime/Handle.js"
import type { Note } from "../runtime/run/Approvals.js"
import type { Abortable, Calls } from "./Calls.js"

/** A way to reach one run, in this process or another. */
export interface Handle<Result = unknown, Failure = unknown> {
  readonly id: string
  /** Waits for the ending, and collects it. However the run ended, this resolves. A signal ends only the wait. */
  await(options?: Abortable): Promise<Core.Ended<Result, Failure>>
  /** The run as it is now. */
  record(): Promise<RunRecord>
  /** Resolves once the text is sure of a turn. */
  steer(text: string): Promise<void>
  /** Steers a live run, or starts the next round of an ended one. `deltas` and `await` are then those of that round. */
  tell(text: string): Promise<void>
  /** The same, and then it waits for the ending that answers the text, and collects it. */
  send(text: string, options?: Abortable): Promise<Core.Ended<Result, Failure>>
  /** Stops the run and its subtree, and waits. The cause is `ParentAbort`, or `UserInterrupt` if a person asked. */
  abort(options?: { readonly by?: "person" | "parent" }): Promise<RunRecord>
  /** Answers the request for approval with this id, or else the oldest. The model reads the `reason` for a no. */
  decide(approved: boolean, approval?: string, options?: Note): Promise<void>
  /** Answers the run's `flow.signal` of this key with a JSON value, now or ahead of time. Resolves once it is stored. */
  signal(key: string, value: unknown): Promise<void>
  /** The events stored so far. */
  history(): Promise<ReadonlyArray<Event>>
  /** The events from the first, as they are stored, until the run has ended. A slow reader slows no run. */
  readonly events: AsyncIterable<Event>
  /** What it and all below it write, from the start of its latest round to the end. A slow reader slows no run. */
  readonly deltas: AsyncIterable<Delta>
}

/** The handle for one of the core's. */
export const make = <Result, Failure>(
  core: Core.Handle<Result, unknown, Failure>,
  calls: Calls
): Handle<Result, Failure> => ({
  id: core.id,
  await: (options) => calls.run(core.await, options),
  record: () => calls.run(core.record),
  steer: (text) => calls.run(core.steer(text)),
  tell: (text) => calls.run(core.tell(text)),
  send: (text, options) => calls.run(core.send(text), options),
  abort: (options) => calls.run(core.abort(options)),
  decide: (approved, approval, options) => calls.run(core.decide(approved, approval, options)),
  signal: (key, value) => calls.run(core.signal(key, value)),
  history: () => calls.run(core.history),
  get events() {
    return calls.iterable(core.events)
  },
  get deltas() {
    return calls.iterable(core.deltas)
  }
})
