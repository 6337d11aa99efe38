import type * as Duration from "effect/Duration"
import type { Event } from "../run/Event.js"
import type { RunRecord } from "../run/RunRecord.js"
import type { Spending } from "../run/Usage.js"
import type { CleanedUp } from "../session/Cleanup.js"
import type { Resumed, ResumeOptions } from "../session/Recovery.js"
import type { Service } from "../session/Subagents.js"
import type { Entry, Filter } from "../store/Store.js"
import * as Misuse from "../tools/Misuse.js"
import { type Calls, type Closeable, closeable } from "./Calls.js"
import * as Handle from "./Handle.js"
import * as Session from "./Session.js"

/** What a caller brings to a session. It applies to the runs that this caller launches. */
export interface SessionOptions {
  /** Nothing in the tree may write or run commands. */
  readonly readOnly?: boolean | undefined
  /** A scheduled job: no delegation, and approvals are denied at once. */
  readonly unattended?: boolean | undefined
  /** For `tools` whose caller has a deadline. After this long any call answers "still running". */
  readonly longestWait?: Duration.DurationInput | undefined
  /** Lets `tools` reach any stored run by id, and list what other sessions left cut off or undelivered. */
  readonly operator?: boolean | undefined
}

const SESSION_KEYS = Object.keys({
  readOnly: true,
  unattended: true,
  longestWait: true,
  operator: true
} satisfies Record<keyof SessionOptions, true>)

/** The runtime. Apart from sessions, its view is an operator's: every run in the store, whichever process holds it. */
export interface Runtime {
  /** The session of this name. It outlives the caller, and is found again after a restart. */
  session(name: string, options?: SessionOptions): Promise<Session.Session>
  /** A new session. Closing it stops its runs as `Shutdown`, and waits for them. */
  session(options?: SessionOptions): Promise<Session.Session & Closeable>
  /** The records that match, in the order of launch. Runs whose process has died read as `HostLost`. */
  runs(filter?: Filter): Promise<ReadonlyArray<RunRecord>>
  /** The handle of any stored run. */
  get(run: string): Promise<Handle.Handle>
  /** Continues an ended run, and what was cut off below it, with a fresh allowance and perhaps a new message. */
  resume(run: string, text?: string, options?: ResumeOptions): Promise<Handle.Handle>
  /** Resumes every run that `HostLost`, `Shutdown` or `Halted` cut off. */
  recover(): Promise<Resumed>
  /** The stored events of a run, without the first `skip`. */
  history(run: string, skip?: number): Promise<ReadonlyArray<Event>>
  /** The position of the last stored event, or 0. Read it before a launch, and `events` after it miss nothing. */
  position(): Promise<number>
  /** Events as they are stored, after a position or else from the first read on. A slow reader slows no run. */
  events(options?: { readonly after?: number | undefined; readonly session?: string | undefined }): AsyncIterable<Entry>
  /** What the sessions that share the budget with this key have spent, in all processes. */
  spent(budget: string): Promise<Spending>
  /** Retires the runs that have ended and been delivered, and erases those retired 7 days ago. */
  cleanup(): Promise<CleanedUp>
  /** Erases everything in the store. It rejects while any run is live. */
  purge(): Promise<void>
}

/** The runtime for the core's service. */
export const make = (core: Service, calls: Calls): Runtime => {
  function session(name: string, options?: SessionOptions): Promise<Session.Session>
  function session(options?: SessionOptions): Promise<Session.Session & Closeable>
  async function session(first?: string | SessionOptions, options?: SessionOptions): Promise<Session.Session> {
    Misuse.onlyKeys("What a session is given", (typeof first === "string" ? options : first) ?? {}, SESSION_KEYS)
    if (typeof first === "string") return Session.make(await calls.run(core.session(first, options)), calls)
    const [opened, close] = await calls.acquire(core.session(first))
    return { ...Session.make(opened, calls), ...closeable(close) }
  }
  return {
    session,
    runs: (filter) => calls.run(core.runs(filter)),
    get: async (run) => Handle.make(await calls.run(core.get(run)), calls),
    resume: async (run, text, options) => Handle.make(await calls.run(core.resume(run, text, options)), calls),
    recover: () => calls.run(core.recover),
    history: (run, skip) => calls.run(core.history(run, skip)),
    position: () => calls.run(core.position),
    events: (options) => calls.iterable(core.events(options)),
    spent: (budget) => calls.run(core.spent(budget)),
    cleanup: () => calls.run(core.cleanup),
    purge: () => calls.run(core.purge)
  }
}
