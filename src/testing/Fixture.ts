import * as Fs from "node:fs/promises"
import * as Path from "node:path"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Environment from "../agent/Environment.js"
import type { Event } from "../run/Event.js"
import * as Secrets from "../run/Secrets.js"
import * as Thrown from "../run/Thrown.js"
import { RunNotFound, type Unreachable } from "../runtime/Control.js"
import { Subagents } from "../session/Subagents.js"
import type { Row, Service, StoreError } from "../store/Store.js"
import * as Problem from "../text/Problem.js"
import * as TextFile from "../text/TextFile.js"
import * as FixtureText from "./replay/FixtureText.js"

/** The journals of some runs, to be played again. It is plain data, and holds no key. */
export interface Fixture {
  /** A parent comes before its children. */
  readonly runs: ReadonlyArray<{ readonly id: string; readonly events: ReadonlyArray<Event> }>
}

/** A fixture's file cannot be read or written. The message gives the file, the cause and what to do. */
export class FixtureError extends Data.TaggedError("FixtureError")<{ readonly message: string }> {}

const MAX_MEGABYTES = 400

/** An event without what only its provider or its machine can use: signatures, and the paths and digests of files. */
const portable = (event: Event): ReadonlyArray<Event> => {
  if (event._tag === "InputsChanged") return []
  if (event._tag === "Isolated") return [{ ...event, path: "" }]
  if (event._tag === "Resumed") return [{ ...event, workspace: undefined }]
  if (event._tag === "ModelReplied")
    return [{ ...event, parts: event.parts.map((part) => ({ ...part, meta: undefined })) }]
  if (event._tag !== "Briefed") return [event]
  return [{ ...event, guarded: {}, workspace: undefined, skills: undefined, inputs: undefined }]
}

/** The run with this id and all below it, or else the runs of this session. */
const rowsOf = Effect.fnUntraced(function* (store: Service, id: string) {
  const top = yield* store.row(id)
  if (top === undefined) return yield* store.rows({ session: id })
  const rows = [top]
  for (let level: ReadonlyArray<Row> = [top]; level.length > 0; ) {
    level = yield* store.rows({ parents: level.map(({ state }) => state.id) })
    for (const row of level) rows.push(row)
  }
  return rows
})

/** A run whose process has died ends as `HostLost`, which a reader would store. */
const journalOf = (store: Service, id: string, isLost: boolean): Effect.Effect<ReadonlyArray<Event>, StoreError> =>
  Effect.map(store.events(id), (events) => {
    const last = events.at(-1)
    if (!isLost || last === undefined || last._tag === "Ended") return events
    return [
      ...events,
      { _tag: "Ended", at: last.at, cause: { _tag: "HostLost" }, outcome: "", result: null, files: [] }
    ]
  })

/** Makes a fixture of stored sessions, or of runs with all below them. It changes nothing in the store. */
export const record: (id: string, ...more: ReadonlyArray<string>) => Effect.Effect<Fixture, Unreachable, Subagents> =
  Effect.fnUntraced(function* (...ids) {
    const { store, providers, config } = (yield* Subagents).sessions.runtime
    const keys = [...providers.models.keys, ...[...config.agents.values()].flatMap(Environment.secrets)]
    // A key may have become known since the run, or a model may have written one.
    const hide = (_: string, value: unknown): unknown =>
      Predicate.isString(value) ? Secrets.redact(value, keys) : value
    const lost = new Set((yield* store.orphans).map(({ state }) => state.id))
    const found = new Map<string, Row>()
    for (const id of ids) {
      const rows = yield* rowsOf(store, id)
      if (rows.length === 0) return yield* new RunNotFound({ id })
      for (const row of rows) found.set(row.state.id, row)
    }
    const inOrder = [...found.values()].sort(({ state: a }, { state: b }) => a.launchedAt - b.launchedAt)
    const runs = yield* Effect.forEach(inOrder, ({ state: { id } }) =>
      Effect.map(journalOf(store, id, lost.has(id)), (journal) => {
        const events: ReadonlyArray<Event> = JSON.parse(JSON.stringify(journal.flatMap(portable), hide))
        return { id, events }
      })
    )
    return { runs }
  })

/** Reads a fixture's file. */
export const read = (path: string): Effect.Effect<Fixture, FixtureError> =>
  TextFile.read(path, MAX_MEGABYTES).pipe(
    Effect.flatMap(FixtureText.parse),
    Effect.mapError((problem) => new FixtureError({ message: Problem.format(path, problem) }))
  )

/** Writes a fixture as JSON, an event a line. It replaces an earlier fixture, and no other file. */
export const write: (path: string, fixture: Fixture) => Effect.Effect<void, FixtureError> = Effect.fnUntraced(
  function* (path, fixture) {
    const refusal = (why: string): FixtureError => new FixtureError({ message: `Cannot write ${path}: ${why}` })
    const stats = yield* Effect.promise(() => Fs.stat(path).catch(() => undefined))
    if (stats?.isFile() && stats.size > 0) {
      yield* Effect.mapError(read(path), () =>
        refusal("it exists, and is no fixture. Remove it, or choose another name.")
      )
    }
    yield* Effect.tryPromise({
      try: async () => {
        await Fs.mkdir(Path.dirname(path), { recursive: true })
        await Fs.writeFile(path, FixtureText.print(fixture.runs))
      },
      catch: (error) => refusal(`${Thrown.message(error)}. Check the path and its permissions.`)
    })
  }
)
