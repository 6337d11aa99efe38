import { setFlagsFromString } from "node:v8"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { type RunRecord, type Session, type StoreError, Subagents } from "../index.js"
import type { Job } from "../jobs.js"
import * as Asking from "./Asking.js"
import * as Detach from "./Detach.js"
import type { Export } from "./Export.js"
import * as Output from "./Output.js"
import * as Remote from "./Remote.js"
import * as Selection from "./Selection.js"
import type { Launching } from "./Shared.js"
import * as Signals from "./Signals.js"
import * as Format from "./views/Format.js"
import * as Progress from "./views/Progress.js"
import * as Report from "./views/Report.js"

/** The store's position and the time, from before anything was launched. */
export type Start = Pick<Progress.Watched, "after" | "startedAt">

/** The runs that `run` or `resume` starts, and how to wait for them. */
export interface Work<E> extends Start {
  /** Oldest first. */
  readonly sessions: ReadonlyArray<Session>
  /** What comes before the wait for the sessions to be idle. It gives whether all began. A signal interrupts it. */
  readonly begin: Effect.Effect<boolean, E, Subagents>
  /** Cuts that wait short, for work that is only a part of its session. */
  readonly over?: Effect.Effect<unknown> | undefined
  /** Whether the person asked for this run: its outcome is printed, and it counts for the exit status. */
  readonly isAsked: (run: RunRecord) => boolean
  /** If it is a job, its name and the runs to report in place of the sessions'. */
  readonly job?: { readonly name: string; readonly listed: () => ReadonlyArray<Job.Listed> } | undefined
  /** How many items `--limit` has left for later. */
  readonly deferred?: number | undefined
  readonly export?: Export | undefined
}

/** Left to itself, V8 lets the heap grow to four times what is live, and a long fan-out always gets there. */
const keepHeapSmall = Effect.sync(() => setFlagsFromString("--heap-growing-percent=20"))

/** Marks the start of the work. */
export const start: Effect.Effect<Start, StoreError, Subagents> = Effect.zipRight(
  keepHeapSmall,
  Effect.all({ after: Effect.flatMap(Subagents, ({ position }) => position), startedAt: Clock.currentTimeMillis })
)

/** Why the work is cut short: the cause for its runs, and the exit status. */
type Stop = Signals.Signal | typeof DESERTED

const DESERTED = { cause: "Shutdown", status: 1 } as const

// A session is not idle while another process holds one of its runs, and a signal here does not stop those.
const SETTLING = "1 second"

const stop = Effect.fnUntraced(function* (sessions: ReadonlyArray<Session>, { cause }: Stop) {
  yield* Output.note(cause === "UserInterrupt" ? "Stopping. Press Ctrl-C again to quit at once." : "Stopping.")
  yield* Effect.forEach(
    sessions,
    (session) => Effect.zipRight(session.stop(cause), Effect.ignore(Effect.timeout(session.idle, SETTLING))),
    { concurrency: "unbounded" }
  )
})

/** Waits for the work with progress on show, stops it at a signal, prints what came of it, and sets the exit status. */
export const attend = <E>(shared: Launching, work: Work<E>): Effect.Effect<void, E | Output.OutputFailed, Subagents> =>
  Effect.gen(function* () {
    const { sessions, job } = work
    const session = sessions.at(-1)?.id ?? null
    const selection = (): Selection.Selection => ({ sessions: sessions.map(({ id }) => id), named: job?.listed() })
    const problems = new Set<string>()
    const note = ({ message }: StoreError): void => void problems.add(message)
    const survive = <R>(effect: Effect.Effect<void, StoreError, R>): Effect.Effect<void, never, R> =>
      Effect.catchAll(effect, (error) => Effect.sync(() => note(error)))

    const progress = Detach.isDetached ? Progress.none : yield* Progress.make({ ...work, isPart: job !== undefined })
    const idle = Effect.raceFirst(
      Effect.forEach(sessions, (each) => survive(each.idle)),
      work.over ?? Effect.never
    )
    const signalled: Effect.Effect<Stop> = Effect.promise(() => Signals.first)
    const stopped = shared.remote ? Effect.raceFirst(signalled, Effect.as(Remote.deserted, DESERTED)) : signalled
    let hasAllBegun = true
    const whole = Effect.gen(function* () {
      hasAllBegun = yield* work.begin
      yield* Detach.release(session)
      if (work.export !== undefined) yield* Effect.forkScoped(work.export.follow(selection()))
      yield* idle
      return undefined
    })
    const signal = yield* Effect.gen(function* () {
      yield* progress.follow
      if (shared.remote) yield* Asking.relay(work)
      const signal = Signals.received() ?? (yield* Effect.raceFirst(whole, stopped))
      if (signal !== undefined) yield* stop(sessions, signal)
      return signal
    }).pipe(Effect.scoped)
    // Nobody reads what a detached process prints, so its endings stay in the inbox.
    if (Detach.isDetached) return yield* Output.exitWith(signal?.status ?? 0)

    const unstored = (yield* Effect.forEach(sessions, (each) => each.unstored)).flat()
    if (unstored.length > 0) {
      problems.add(
        `The store did not take the ending of ${Format.count(unstored.length, "run")}. Keep what was printed here.`
      )
    }
    const pages = Selection.withUnstored(Selection.pages(selection()), unstored, note)
    const runs = yield* Selection.collect(pages, Format.atAGlance)
    const asked = runs.filter(work.isAsked)
    const earlier = new Set(job?.listed().flatMap(({ id, isEarlier }) => (isEarlier ? id : [])))
    const report = { session, runs, asked, job: job?.name, earlier, deferred: work.deferred }
    yield* progress.finish(Report.ofThisTime(report))

    const printed = yield* Effect.either(work.export?.finish(pages) ?? Report.print(shared, report, pages))
    if (Either.isRight(printed)) yield* survive(Selection.acknowledge(asked))
    for (const problem of problems) yield* Output.note(problem)
    yield* Report.summarise(shared, report, (yield* Clock.currentTimeMillis) - work.startedAt)
    const isWhole = hasAllBegun && problems.size === 0 && asked.every(({ status }) => status === "completed")
    yield* Output.exitWith(signal?.status ?? (isWhole ? 0 : 1))
    yield* printed
  })
