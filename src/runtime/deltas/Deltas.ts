import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Queue from "effect/Queue"
import type * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import type { Event } from "../../run/Event.js"
import { endingId } from "../../run/RunRecord.js"
import type { Stored, StoreError } from "../../store/Store.js"
import * as Control from "../Control.js"
import type { Runtime } from "../Runtime.js"
import type { Delta } from "./Cursor.js"
import type { Piece } from "./Feed.js"
import { Reader } from "./Reader.js"

// The store says what was written and in which order, so a reader that is late, slow or in another process misses no
// text. The feed only lets one in this process have it sooner.

const EVENTS_PER_READ = 128
const OF_REPLY = new Set<Event["_tag"]>(["ModelCalled", "Streamed", "ModelReplied"])

/** The session's events as they are stored, with an empty batch whenever the reader holds new pieces. */
type News = Stream.Stream<ReadonlyArray<Stored>, StoreError>

interface Listening {
  readonly reader: Reader
  readonly news: News
  /** The first piece that the reader has of each reply that was under way. */
  readonly underWay: ReadonlyArray<Piece>
}

const listen = Effect.fnUntraced(function* (
  { feed, store }: Runtime,
  session: string,
  isWanted: (run: string) => boolean
): Effect.fn.Return<Listening, StoreError, Scope.Scope> {
  const reader = new Reader()
  const bell = yield* Queue.dropping<ReadonlyArray<Stored>>(1)
  const hear = (piece: Piece): void => {
    if (!isWanted(piece.run)) return
    reader.hold(piece)
    bell.unsafeOffer([])
  }
  const { underWay } = yield* Effect.acquireRelease(
    Effect.sync(() => {
      const underWay = feed.unsaved(session)
      underWay.forEach(hear)
      return { underWay, stop: feed.listen(session, hear) }
    }),
    ({ stop }) => Effect.sync(stop)
  )
  const stored = Stream.unfoldEffect(yield* store.position, (after) =>
    Effect.map(store.tail({ after, session, limit: EVENTS_PER_READ }), (entries) =>
      Option.some([entries, entries.at(-1)?.position ?? after] as const)
    )
  )
  return { reader, underWay, news: Stream.merge(stored, Stream.fromQueue(bell)) }
})

const opensRound = ({ _tag }: Event): boolean => _tag === "Launched" || _tag === "Resumed"

/** What the models of a session write from now on, with the start of any reply that is under way. */
export const ofSession = (runtime: Runtime, session: string): Stream.Stream<Delta, StoreError> =>
  Effect.gen(function* () {
    const { reader, news, underWay } = yield* listen(runtime, session, () => true)
    /** Reads a run from the start of the reply that was under way at this place in its journal, up to the end of that round. */
    const join = (run: string, seq: number): Effect.Effect<ReadonlyArray<Delta>, StoreError> =>
      Effect.map(runtime.store.events(run), (events) => {
        const start = events.slice(0, seq).findLastIndex((each) => opensRound(each) || each._tag === "ModelReplied") + 1
        const end = events.findIndex(({ _tag }, index) => index >= start && _tag === "Ended")
        return reader.read(run, start, events.slice(start, end < 0 ? undefined : end))
      })
    const take = Effect.fnUntraced(function* ({ run, seq, event }: Stored) {
      if (!reader.follows(run) && OF_REPLY.has(event._tag)) return yield* join(run, seq)
      const deltas = reader.follows(run) || opensRound(event) ? reader.read(run, seq, [event]) : []
      if (event._tag === "Ended") reader.forget(run, seq)
      return deltas
    })
    return Stream.concat(
      Stream.mapConcatEffect(Stream.fromIterable(underWay), ({ run, after }) => join(run, after)),
      Stream.mapConcatEffect(news, (entries) =>
        Effect.map(Effect.forEach(entries, take), (deltas) => [...deltas.flat(), ...reader.flush()])
      )
    )
  }).pipe(Stream.unwrapScoped)

/** The descendants of a run, level by level, and those that have worked in the round that began at `since`. */
const below = Effect.fnUntraced(function* (
  { store }: Runtime,
  id: string,
  earlier: ReadonlyArray<Event>,
  since: number
) {
  // The time cannot tell for one that ended in that very millisecond, as all do on a virtual clock. Its ending can.
  const taken = new Set(
    earlier.flatMap((event) => ("notices" in event && event.notices) || []).map(({ ending }) => ending)
  )
  const all: Array<string> = []
  const ofRound = new Set([id])
  for (let parents = [id]; parents.length > 0; ) {
    const level = yield* store.rows({ parents })
    for (const { state } of level) {
      const isNew = state.countedAt === since && ofRound.has(state.parent ?? "") && !taken.has(endingId(state))
      if (state.cause === null || state.countedAt > since || isNew) ofRound.add(state.id)
      all.push(state.id)
    }
    parents = level.map(({ state }) => state.id)
  }
  return { all, ofRound: [...ofRound].slice(1) }
})

/** What the models of a run and of its descendants write in its latest round, from the start of that to its end. */
export const ofRun = (runtime: Runtime, id: string): Stream.Stream<Delta, Control.Unreachable> =>
  Effect.gen(function* () {
    const { store, registry } = runtime
    const tree = new Set([id])
    const isInTree = (run: string | null | undefined): boolean =>
      typeof run === "string" && (tree.has(run) || isInTree(registry.find(run)?.journal.state.parent))
    const { reader, news } = yield* listen(runtime, (yield* Control.row(runtime, id)).state.session, isInTree)

    const own = yield* store.events(id)
    const start = Math.max(0, own.findLastIndex(opensRound))
    const since = own[start]?.at ?? 0
    const round = own.slice(start)
    const descendants = yield* below(runtime, id, own.slice(0, start), since)
    for (const each of descendants.all) tree.add(each)
    const catchUp = (run: string): Effect.Effect<ReadonlyArray<Delta>, StoreError> =>
      Effect.map(store.events(run), (events) => {
        const first = events.findIndex((event) => opensRound(event) && event.at >= since)
        const from = first < 0 ? Math.max(0, events.findLastIndex(opensRound)) : first
        return reader.read(run, from, events.slice(from))
      })
    const past = Stream.concat(
      Stream.fromIterable(reader.read(id, start, round)),
      Stream.mapConcatEffect(Stream.fromIterable(descendants.ofRound), catchUp)
    )
    if (round.some(({ _tag }) => _tag === "Ended")) return past

    const known = own.length
    const isEnd = ({ run, seq, event }: Stored): boolean => run === id && seq >= known && event._tag === "Ended"
    const take = ({ run, seq, event }: Stored): ReadonlyArray<Delta> => {
      if (event._tag === "Launched" && tree.has(event.parent ?? "")) tree.add(run)
      return tree.has(run) ? reader.read(run, seq, [event]) : []
    }
    const rest = news.pipe(
      // Nothing is stored when a process dies, until somebody looks at its run.
      Stream.merge(Stream.execute(Control.ended(runtime, id))),
      Stream.takeUntil((entries) => entries.some(isEnd)),
      Stream.mapConcat((entries) => {
        const end = entries.findIndex(isEnd)
        return [...(end < 0 ? entries : entries.slice(0, end + 1)).flatMap(take), ...reader.flush()]
      })
    )
    return Stream.concat(past, rest)
  }).pipe(Stream.unwrapScoped)
