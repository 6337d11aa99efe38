import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type { Ending } from "../run/RunRecord.js"
import * as Codec from "./Codec.js"
import * as Rules from "./Rules.js"
import { type Filter, type Posted, type Recipient, type Row, type Service, StoreError } from "./Store.js"
import * as Texts from "./Texts.js"

// How both SQL stores read. `where` is the store's path or URL, for what has to be said of damage.

type Read<A> = Effect.Effect<A, StoreError>
type Term = readonly [sql: string, ...params: Array<unknown>]

/** What differs in the statements of SQLite and PostgreSQL. Each parameter is written `?`. */
export interface Dialect {
  /** Selects the columns of a `StoredRow`. */
  readonly rows: string
  /** Joins `runs` to `events`, which must be read first. */
  readonly join: string
  isLive(live: boolean): string
  isAmong(column: string, values: ReadonlyArray<string>): Term
  /** Selects the `Subtotal`s of a session, whose agents are escaped. */
  subtotals(session: string): Term
}

/** One connection to a SQL store. */
export interface Source {
  readonly where: string
  readonly dialect: Dialect
  readonly select: <Result>(sql: string, params?: ReadonlyArray<unknown>) => Read<ReadonlyArray<Result>>
  /** Waits until there may be an event after a position, in a session or in any. */
  readonly awaitEvents: (after: number, session: string | undefined) => Read<void>
}

/** A `body` column, with the id of its run or its ending. */
export interface Body {
  readonly id: string
  readonly body: string
}

/** The most entries that one statement gives, so that it is soon answered. */
const PAGE = 2000
const NO_TEXTS: Read<Codec.Known> = Effect.succeed(new Map())

const damaged = (where: string, what: string, why: string): StoreError =>
  new StoreError({
    message: `Cannot read ${what} in the store at ${where} (${why}). Other runs are not affected. Launch this one anew.`
  })

/** Decodes each record, and leaves out with a warning those that cannot be read. */
const readable = <Stored, A>(
  records: ReadonlyArray<Stored>,
  decode: (record: Stored) => Codec.Decoded<A>,
  name: (record: Stored) => string
): Effect.Effect<Array<A>> =>
  Effect.suspend(() => {
    const [warnings, values] = Arr.partitionMap(records, (record) =>
      Either.mapLeft(decode(record), (why) =>
        Effect.logWarning(`Left out ${name(record)}, which cannot be read (${why}).`)
      )
    )
    return Effect.as(Effect.all(warnings), values)
  })

/** The texts that these bodies refer to. */
const textsOf = ({ dialect, select }: Source, bodies: ReadonlyArray<string | null>): Read<Codec.Known> => {
  const hashes = Texts.hashesIn(bodies)
  if (hashes.length === 0) return NO_TEXTS
  const [among, ...params] = dialect.isAmong("hash", hashes)
  return Effect.map(
    select<{ hash: string; body: string }>(`SELECT hash, body FROM texts WHERE ${among}`, params),
    (texts) => new Map(texts.map(({ hash, body }) => [hash, Codec.unescapeText(body)]))
  )
}

const textsOfRows = (source: Source, stored: ReadonlyArray<Codec.StoredRow>): Read<Codec.Known> =>
  textsOf(
    source,
    stored.flatMap(({ state, task }) => [state, task])
  )

const textsOfBodies = (source: Source, stored: ReadonlyArray<{ readonly body: string }>): Read<Codec.Known> =>
  textsOf(
    source,
    stored.map(({ body }) => body)
  )

/** The runs that can be decoded. */
export const rows = (source: Source, stored: ReadonlyArray<Codec.StoredRow>): Read<Array<Row>> =>
  Effect.flatMap(textsOfRows(source, stored), (texts) =>
    readable(
      stored,
      (row) => Codec.decodeRow(row, texts),
      ({ id }) => `run ${id} of the store at ${source.where}`
    )
  )

/** The commands that can be decoded. */
export const commands = (where: string, stored: ReadonlyArray<Body>): Effect.Effect<Array<Posted>> =>
  readable(
    stored,
    ({ id, body }) => Either.map(Codec.decodeCommand(body), (command) => ({ run: Codec.unescapeText(id), command })),
    ({ id }) => `a command to run ${id} in the store at ${where}`
  )

/** The statement for a filter. It takes two more parameters: an ordinal to start after, and a limit. */
export const listing = (dialect: Dialect, { ids, session, parents, live, retired }: Filter): Term => {
  const terms: Array<Term> = []
  if (ids !== undefined) terms.push(dialect.isAmong("id", ids))
  if (session !== undefined) terms.push(["session = ?", Codec.escapeText(session)])
  if (parents !== undefined) terms.push(dialect.isAmong("parent", parents))
  if (live !== undefined) terms.push([dialect.isLive(live)])
  if (retired !== undefined) terms.push([retired ? "retired_at IS NOT NULL" : "retired_at IS NULL"])
  const where = [...terms.map(([sql]) => sql), "ordinal > ?"].join(" AND ")
  // A planner would rather scan all runs in order than sort a few children.
  const order = (parents ?? ids) === undefined ? "ordinal" : "ordinal + 0"
  return [`${dialect.rows} WHERE ${where} ORDER BY ${order} LIMIT ?`, ...terms.flatMap(([, ...params]) => params)]
}

type OfRuns = "row" | "rows" | "startingWith" | "tally" | "spent" | "events" | "position" | "tail"

/** The operations that only read. */
export const make = (source: Source): Pick<Service, OfRuns | "inbox" | "inboxIds" | "endings" | "value"> => {
  const { where, dialect, select } = source
  const inInbox = (recipient: Recipient | undefined): Term =>
    recipient === undefined ? ["true"] : ["recipient = ?", Codec.address(recipient)]
  const endings = Effect.fnUntraced(function* ([only, ...params]: Term): Effect.fn.Return<Array<Ending>, StoreError> {
    const stored = yield* select<Body>(`SELECT id, body FROM endings WHERE ${only} ORDER BY ordinal`, params)
    const texts = yield* textsOfBodies(source, stored)
    return yield* readable(
      stored,
      ({ body }) => Codec.decodeEnding(body, texts),
      ({ id }) => `the ending ${id} in the store at ${where}`
    )
  })
  const position = Effect.map(
    select<{ last: number | null }>("SELECT max(position) AS last FROM events"),
    ([found]) => found?.last ?? 0
  )
  return {
    position,
    row: Effect.fnUntraced(function* (run) {
      const [stored] = yield* select<Codec.StoredRow>(`${dialect.rows} WHERE id = ?`, [Codec.escapeText(run)])
      if (stored === undefined) return undefined
      const row = Codec.decodeRow(stored, yield* textsOfRows(source, [stored]))
      return yield* Either.mapLeft(row, (why) => damaged(where, `run ${run}`, why))
    }),

    startingWith: (prefix, limit) => {
      const start = Codec.escapeText(prefix)
      const among = (column: string): Read<ReadonlyArray<string>> =>
        select<{ name: string }>(
          `SELECT DISTINCT ${column} AS name FROM runs WHERE substr(${column}, 1, length(?)) = ? ORDER BY name LIMIT ?`,
          [start, start, limit]
        ).pipe(Effect.map((found) => found.map(({ name }) => Codec.unescapeText(name))))
      return Effect.all({ runs: among("id"), sessions: among("session") })
    },

    value: (key) =>
      Effect.map(
        select<{ value: string }>("SELECT value FROM cells WHERE key = ?", [Codec.escapeText(key)]),
        ([cell]) => cell && Codec.unescapeText(cell.value)
      ),

    tally: Effect.fnUntraced(function* (name) {
      const session = Codec.escapeText(name)
      const [sql, ...params] = dialect.subtotals(session)
      const parts = yield* select<Rules.Subtotal>(sql, params)
      const [last] = yield* select<{ state: string }>(
        "SELECT state FROM runs WHERE session = ? AND coalesce(parent, '') = '' ORDER BY ordinal DESC LIMIT 1",
        [session]
      )
      return Rules.tally(
        parts.map((part) => ({ ...part, agent: Codec.unescapeText(part.agent) })),
        /"handle":"(c\d+)"/.exec(last?.state ?? "")?.[1]
      )
    }),

    spent: (budget) =>
      Effect.map(
        select<{ tokens: number; cost: number }>("SELECT tokens, cost FROM budgets WHERE key = ?", [
          Codec.escapeText(budget)
        ]),
        ([found]) => ({ tokens: found?.tokens ?? 0, costUsd: found?.cost ?? 0 })
      ),

    // A page at a time, since a run that cannot be decoded does not count against the limit.
    rows: Effect.fnUntraced(function* (filter) {
      const [sql, ...params] = listing(dialect, filter)
      const { after, limit = Infinity } = filter
      let [last]: ReadonlyArray<{ readonly ordinal: number }> =
        after === undefined
          ? [{ ordinal: 0 }]
          : yield* select<{ ordinal: number }>("SELECT ordinal FROM runs WHERE id = ?", [Codec.escapeText(after)])
      let found: ReadonlyArray<Row> = []
      while (last !== undefined && found.length < limit) {
        // Children are sorted anew for each page, so they come in one.
        const wanted = Math.min(limit - found.length, filter.parents === undefined ? PAGE : Number.MAX_SAFE_INTEGER)
        const page: ReadonlyArray<Codec.StoredRow> = yield* select<Codec.StoredRow>(sql, [
          ...params,
          last.ordinal,
          wanted
        ])
        found = found.concat(yield* rows(source, page))
        last = page[wanted - 1]
      }
      return found
    }),

    // It fails if an event cannot be decoded: a transcript with a hole in it is worse than none.
    events: Effect.fnUntraced(function* (run, skip = 0) {
      const stored = yield* select<{ seq: number; body: string }>(
        "SELECT seq, body FROM events WHERE run = (SELECT ordinal FROM runs WHERE id = ?) AND seq >= ? ORDER BY seq",
        [Codec.escapeText(run), skip]
      )
      const texts = yield* textsOfBodies(source, stored)
      return yield* Either.all(
        stored.map(({ seq, body }) =>
          Either.mapLeft(Codec.decodeEvent(body, texts), (why) => damaged(where, `event ${seq + 1} of run ${run}`, why))
        )
      )
    }),

    tail: Effect.fnUntraced(function* ({ after, limit, session }) {
      const most = Math.min(limit, PAGE)
      const [only, ...params] = session === undefined ? [""] : ["AND session = ?", Codec.escapeText(session)]
      const sql = `SELECT position, id, events.seq, body FROM events ${dialect.join} runs ON ordinal = run
        WHERE position > ? AND position <= ? ${only} ORDER BY position LIMIT ?`
      while (true) {
        const end = yield* position
        const stored = yield* select<Body & { position: number; seq: number }>(sql, [after, end, ...params, most])
        const texts = yield* textsOfBodies(source, stored)
        const entries = yield* readable(
          stored,
          ({ position, id, seq, body }) =>
            Either.map(Codec.decodeEvent(body, texts), (event) => ({
              position,
              run: Codec.unescapeText(id),
              seq,
              event
            })),
          ({ id }) => `an event of run ${id} in the store at ${where}`
        )
        if (entries.length > 0) return entries
        const cut = stored[most - 1]
        after = cut?.position ?? Math.max(after, end)
        if (cut === undefined) yield* source.awaitEvents(after, session)
      }
    }),

    inbox: (recipient) => endings(inInbox(recipient)),
    endings: (ids) => endings(dialect.isAmong("id", ids)),
    inboxIds: (recipient) => {
      const [only, ...params] = inInbox(recipient)
      return Effect.map(
        select<{ id: string }>(`SELECT id FROM endings WHERE ${only} ORDER BY ordinal`, params),
        (found) => found.map(({ id }) => Codec.unescapeText(id))
      )
    }
  }
}
