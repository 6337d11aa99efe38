import * as Effect from "effect/Effect"
import * as Codec from "../Codec.js"
import * as Rules from "../Rules.js"
import type { Append, StoreError } from "../Store.js"
import * as Texts from "../Texts.js"
import type { Database, Work } from "./Database.js"

/** Appends with their JSON, which is made before the write lock is taken. */
export interface Batch {
  readonly appends: ReadonlyArray<Codec.Encoded & { readonly append: Append; readonly id: string }>
  readonly texts: Codec.Known
}

/** Encodes a batch for the store at `path`. */
export const encode = (path: string, appends: ReadonlyArray<Append>): Effect.Effect<Batch, StoreError> =>
  Effect.try({
    try: () => {
      const texts = new Texts.Outgoing()
      const each = (append: Append): Batch["appends"][number] =>
        Object.assign(Codec.encodeAppend(append, texts), { append, id: Codec.escapeText(append.state.id) })
      return { appends: appends.map(each), texts: texts.byHash }
    },
    catch: (error) => Rules.notJson(path, error)
  })

interface Head extends Rules.Head<string> {
  readonly id: string
  readonly ordinal: number
}

type Value = string | number | null
type Tuple = ReadonlyArray<Value>

/** What a batch comes to, table by table. Where one run has several appends, its last row stands. */
interface Plan {
  readonly fenced: Set<string>
  readonly runs: Map<number, Tuple>
  readonly tasks: Array<Tuple>
  readonly events: Array<Tuple>
  readonly uses: Array<readonly [run: number, hash: string]>
  readonly charges: Array<Tuple>
  readonly ended: Array<number>
  readonly collected: Array<string>
  readonly delivered: Map<string, Tuple>
}

const plan = (batch: Batch["appends"], stored: ReadonlyArray<Head>, lastOrdinal: number, owner: string): Plan => {
  const heads = new Map(stored.map((head) => [head.id, head]))
  const changes: Plan = {
    fenced: new Set(),
    runs: new Map(),
    tasks: [],
    events: [],
    uses: [],
    charges: [],
    ended: [],
    collected: [],
    delivered: new Map()
  }
  for (const { append, id, task, state, events, endings, uses } of batch) {
    const { epoch } = append
    const { session, parent, cause } = append.state
    const head = heads.get(id)
    if (Rules.isFenced(head, append, owner)) {
      changes.fenced.add(append.state.id)
      continue
    }
    const ordinal = head?.ordinal ?? ++lastOrdinal
    let seq = append.expectedSeq
    for (const event of events) changes.events.push([ordinal, seq++, event])
    heads.set(id, { id, ordinal, seq, epoch, owner })
    const family = [Codec.escapeText(session), parent === null ? null : Codec.escapeText(parent)]
    changes.runs.set(ordinal, [ordinal, id, ...family, cause === null ? 1 : 0, seq, epoch, owner, state])
    if (head === undefined) changes.tasks.push([ordinal, task])
    for (const hash of uses) changes.uses.push([ordinal, hash])
    const charge = Rules.chargeOf(append)
    if (charge !== undefined) changes.charges.push([Codec.escapeText(charge.key), charge.tokens, charge.costUsd])
    if (Rules.endsRound(append)) changes.ended.push(ordinal)
    for (const { id: ending, body } of endings) {
      if (changes.delivered.has(ending)) continue
      const recipient = Codec.address(Rules.recipientOf(append.state))
      changes.delivered.set(ending, [Codec.escapeText(ending), ordinal, recipient, body])
    }
    for (const ending of append.collect) {
      changes.delivered.delete(ending)
      changes.collected.push(ending)
    }
  }
  return changes
}

/** Rows in one statement. There are few sizes, so that each statement stays prepared. */
const SIZES = [256, 64, 16, 4, 1]

/** Inserts any number of rows with a statement that is given their placeholders. */
const inserter = (
  columns: number,
  statement: (values: string) => string
): ((db: Database, rows: ReadonlyArray<Tuple>) => Work<void>) => {
  const row = `(${Array(columns).fill("?").join()})`
  const statements = SIZES.map((size) => ({ size, sql: statement(Array(size).fill(row).join()) }))
  return Effect.fnUntraced(function* (db, rows) {
    let done = 0
    for (const { size, sql } of statements) {
      for (; done + size <= rows.length; done += size) {
        const params: Array<Value> = []
        for (const tuple of rows.slice(done, done + size)) params.push(...tuple)
        yield* db.query(sql, params)
      }
    }
  })
}

const upsertRuns = inserter(
  9,
  (values) => `INSERT INTO runs (ordinal, id, session, parent, live, seq, epoch, owner, state) VALUES ${values}
    ON CONFLICT (ordinal) DO UPDATE SET
      live = excluded.live, seq = excluded.seq, epoch = excluded.epoch, owner = excluded.owner, state = excluded.state,
      retired_at = CASE WHEN excluded.epoch = runs.epoch THEN runs.retired_at END`
)
const insertTasks = inserter(2, (values) => `INSERT INTO tasks (run, body) VALUES ${values}`)
const insertEvents = inserter(3, (values) => `INSERT INTO events (run, seq, body) VALUES ${values}`)
const insertUses = inserter(2, (values) => `INSERT OR IGNORE INTO text_uses (run, hash) VALUES ${values}`)
const addCharges = inserter(
  3,
  (values) => `INSERT INTO budgets (key, tokens, cost) VALUES ${values}
    ON CONFLICT (key) DO UPDATE SET tokens = tokens + excluded.tokens, cost = cost + excluded.cost`
)
const insertEndings = inserter(
  4,
  (values) => `INSERT INTO endings (id, run, recipient, body) VALUES ${values} ON CONFLICT (id) DO NOTHING`
)

/** Removes endings from whichever inbox holds them. */
export const collect = (db: Database, endings: ReadonlyArray<string>): Work<unknown> =>
  db.query("DELETE FROM endings WHERE id IN (SELECT value FROM json_each(?))", [Codec.list(endings)])

/** Stores those of the texts that are used and not there yet. */
const insertTexts = Effect.fnUntraced(function* (db: Database, uses: Plan["uses"], texts: Codec.Known) {
  const missing = yield* db.query<{ hash: string }>(
    "SELECT value AS hash FROM json_each(?) WHERE NOT EXISTS (SELECT 1 FROM texts WHERE hash = value)",
    [JSON.stringify([...new Set(uses.map(([, hash]) => hash))])]
  )
  for (const { hash } of missing) {
    yield* db.query("INSERT INTO texts (hash, body) VALUES (?, ?)", [hash, Codec.escapeText(texts.get(hash) ?? "")])
  }
  yield* insertUses(db, uses)
})

/** Writes a batch, inside a transaction. Gives the ids of the runs that were fenced. */
export const write: (db: Database, batch: Batch, owner: string) => Work<ReadonlySet<string>> = Effect.fnUntraced(
  function* (db, { appends: batch, texts }, owner) {
    const heads = yield* db.query<Head>(
      "SELECT runs.id, ordinal, seq, epoch, owner FROM json_each(?) CROSS JOIN runs ON runs.id = value",
      [JSON.stringify(batch.map(({ id }) => id))]
    )
    const [last] =
      heads.length < batch.length
        ? yield* db.query<{ ordinal: number | null }>("SELECT max(ordinal) AS ordinal FROM runs")
        : []
    const changes = plan(batch, heads, last?.ordinal ?? 0, owner)
    yield* upsertRuns(db, [...changes.runs.values()])
    yield* insertTasks(db, changes.tasks)
    yield* insertEvents(db, changes.events)
    if (changes.uses.length > 0) yield* insertTexts(db, changes.uses, texts)
    if (changes.charges.length > 0) yield* addCharges(db, changes.charges)
    if (changes.ended.length > 0) {
      const ended = JSON.stringify(changes.ended)
      yield* db.query("DELETE FROM commands WHERE run IN (SELECT value FROM json_each(?))", [ended])
    }
    // The plan has taken out of `delivered` whatever was collected after its delivery.
    if (changes.collected.length > 0) yield* collect(db, changes.collected)
    yield* insertEndings(db, [...changes.delivered.values()])
    return changes.fenced
  }
)
