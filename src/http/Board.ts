import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { Cause, type RunRecord, type StoreError, Subagents } from "../index.js"
import { endingId, kindOfCause, Ledger, Questions, Runs, runOfEnding } from "../jobs.js"
import * as Item from "../present/Item.js"

/** A run at a glance: its Record without the long texts. */
export interface Row extends Omit<RunRecord, "item" | "cause" | "outcome" | "result" | "files" | "approvals"> {
  /** Its item in words, if it is part of a fan-out. */
  readonly label: string | null
  /** Its cause in words, once it has ended. */
  readonly ending: string | null
  /** The same for all runs that ended in the same way. */
  readonly causeKind: string | null
  /** The tools that wait for a person's yes. */
  readonly approvals: ReadonlyArray<string>
  /** Whether the process that holds it is stopped. */
  readonly isSuspended: boolean
  /** Whether a person has dismissed its question. */
  readonly isDismissed: boolean
  /** Changes whenever its journal grows. */
  readonly version: number
}

/** Rows that replace those of the same ids. New runs come in the order of launch. */
export interface Update {
  readonly now: number
  readonly rows: ReadonlyArray<Row>
  /** Every job, if that list has changed. */
  readonly jobs?: ReadonlyArray<Ledger.Starts> | undefined
}

/** What the board shows that is in no journal. */
interface Extras {
  readonly suspended: ReadonlySet<string>
  readonly dismissed: ReadonlySet<string>
  readonly jobs: ReadonlyArray<Ledger.Starts>
}

const INTERVAL = "500 millis"
const GLANCE_CHARS = 300
/** Longer, since search must find any column of a table's row. */
const LABEL_CHARS = 2000

const cut = (text: string, most = GLANCE_CHARS): string => (text.length > most ? `${text.slice(0, most)}…` : text)

const rowOf = (record: RunRecord, version: number, { suspended, dismissed }: Extras): Row => {
  const { item, outcome: _outcome, result: _result, files: _files, cause, approvals, task, ...rest } = record
  return {
    ...rest,
    task: cut(task),
    label: item === null ? null : cut(Item.label(item), LABEL_CHARS),
    ending: cause && cut(Cause.describe(cause)),
    causeKind: cause && kindOfCause(cause),
    approvals: approvals.map(({ tool }) => tool),
    isSuspended: cause === null && suspended.has(record.id),
    isDismissed: dismissed.has(endingId(record)),
    version
  }
}

const readExtras: Effect.Effect<Extras, StoreError, Subagents> = Effect.all({
  suspended: Runs.suspended,
  dismissed: Questions.dismissed,
  jobs: Ledger.all
})

const inOnlyOne = (a: ReadonlySet<string>, b: ReadonlySet<string>): ReadonlyArray<string> =>
  [...a, ...b].filter((each) => a.has(each) !== b.has(each))

/**
 * Every run, and then twice a second those that may have changed. Events alone would not do: phase and silence change
 * without one. Changes pile up as one entry a run, so a reader that falls behind just skips ahead.
 */
export const updates: Stream.Stream<Update, StoreError, Subagents> = Stream.unwrap(
  Effect.gen(function* () {
    const subagents = yield* Subagents
    const start = yield* subagents.position
    const versions = new Map<string, number>()
    let changed = new Set<string>()
    let extras = yield* readExtras

    const note = Stream.runForEach(subagents.events({ after: start }), ({ run, position }) =>
      Effect.sync(() => {
        versions.set(run, position)
        changed.add(run)
      })
    )
    const update = (records: ReadonlyArray<RunRecord>, jobs: Update["jobs"]): Effect.Effect<Update> =>
      Effect.map(Clock.currentTimeMillis, (now) => ({
        now,
        rows: records.map((record) => rowOf(record, versions.get(record.id) ?? start, extras)),
        jobs
      }))
    const ifStored = (id: string): Effect.Effect<ReadonlyArray<RunRecord>, StoreError> =>
      subagents.get(id).pipe(
        Effect.flatMap((run) => Effect.map(run.record, (record) => [record])),
        Effect.catchTag("RunNotFound", () => Effect.succeed([]))
      )
    const first = Effect.flatMap(subagents.runs({ retired: false }), (records) => update(records, extras.jobs))
    const next = Effect.gen(function* () {
      yield* Effect.sleep(INTERVAL)
      const before = extras
      extras = yield* readExtras
      const ids = new Set([
        ...changed,
        ...inOnlyOne(before.suspended, extras.suspended),
        ...inOnlyOne(before.dismissed, extras.dismissed).map(runOfEnding)
      ])
      changed = new Set()
      const live = new Map((yield* subagents.runs({ live: true })).map((record) => [record.id, record]))
      const written = yield* Effect.forEach(ids, (id) => {
        const record = live.get(id)
        return record === undefined ? ifStored(id) : Effect.succeed([record])
      })
      const ticking = [...live.values()].filter(({ id, status }) => status !== "queued" && !ids.has(id))
      const hasNewJobs = JSON.stringify(before.jobs) !== JSON.stringify(extras.jobs)
      return yield* update([...written.flat(), ...ticking], hasNewJobs ? extras.jobs : undefined)
    })

    return Stream.fromEffect(first).pipe(Stream.concat(Stream.repeatEffect(next)), Stream.interruptWhen(note))
  })
)
