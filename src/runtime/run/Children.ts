import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as FiberId from "effect/FiberId"
import type { Behaviour, Self, Task } from "../../actor/Actor.js"
import { Slots } from "../../actor/Slots.js"
import type { Budget } from "../../admission/Budget.js"
import { type Ending, endingId, endingOf, type RunRecord, runOfEnding } from "../../run/RunRecord.js"
import * as Usage from "../../run/Usage.js"
import type { Service, StoreError } from "../../store/Store.js"

/** The message that tells a parent of a child's ending. */
export interface ChildEnded {
  readonly _tag: "ChildEnded"
  readonly ending: Ending
}

/** The actor that owns the children: a session's or a run's. */
export interface Owner {
  readonly reason: unknown
  unsafeTell(message: ChildEnded): boolean
  unsafeSpawn<M, E, S>(behaviour: Behaviour<M, E, never, S>): Self<M, E, never>
  unsafeFork<A, E>(name: string, effect: Effect.Effect<A, E>): Task<A, E>
}

/** What a parent keeps of a child. All else is read from the store when it is asked for. */
export interface Child {
  readonly id: string
  readonly handle: string
  /** The latest of its rounds that the parent knows of. */
  readonly round: number
  /** Waits for that round's ending. Present only while the child is live. */
  readonly ending: Effect.Effect<Ending> | undefined
}

/** A round that is under way. A `Deferred` is made only for one that somebody waits for: it is as large as a queued run. */
interface Live {
  waited: Deferred.Deferred<Ending> | undefined
  ending: Ending | undefined
}

class Entry implements Child {
  live: Live | undefined
  /** How many callers are waiting to collect its ending themselves. */
  awaiters = 0

  constructor(
    readonly id: string,
    readonly handle: string,
    public round: number,
    /** What its tree had used when it last ended. */
    public usage: Usage.Usage
  ) {}

  get ending(): Effect.Effect<Ending> | undefined {
    const { live } = this
    if (live === undefined) return undefined
    return Effect.suspend(() =>
      live.ending ? Effect.succeed(live.ending) : (live.waited ??= Deferred.unsafeMake(FiberId.none))
    )
  }
}

type Identity = Pick<RunRecord, "id" | "handle" | "round"> & { readonly key: string | null }

const BATCH_WINDOW = "100 millis"

/**
 * The children of one run or session, and its inbox of their endings. An ending is offered once and leaves once, and
 * only this class changes the inbox. All of it is rebuilt from the store after a restart.
 */
export class Children {
  private readonly entries = new Map<string, Entry>()
  private readonly byHandle = new Map<string, Entry>()
  private readonly byKey = new Map<string, Entry>()
  private readonly running = new Set<Child>()
  /** By id. A session may leave its endings unread for ever, so it keeps only the ids of those that are stored. */
  private readonly inbox = new Map<string, Ending | undefined>()
  private readonly watchers = new Set<() => void>()
  private lastHandle = 0
  // Most runs never have a child, so these are made when they are first used.
  private promised: Set<string> | undefined
  private mutex: Slots | undefined
  private tests: Map<string, string> | undefined

  constructor(
    private readonly store: Pick<Service, "collect" | "endings">,
    readonly session: { readonly id: string; readonly budget: Budget },
    readonly owner: Owner
  ) {}

  /** Whether the owner has stopped, so that no more children can start. */
  get isClosed(): boolean {
    return this.owner.reason !== undefined
  }

  /** Launches and resumes take turns here, so that handles follow the order of the calls. */
  get lock(): Slots {
    return (this.mutex ??= new Slots(1))
  }

  /** By id, in the order of launch. */
  get all(): ReadonlyMap<string, Child> {
    return this.entries
  }

  get live(): ReadonlySet<Child> {
    return this.running
  }

  /** The child with this handle or id. */
  find(name: string): Child | undefined {
    return this.byHandle.get(name) ?? this.entries.get(name)
  }

  withKey(key: string): Child | undefined {
    return this.byKey.get(key)
  }

  /** Whether every child was launched under a key, and so would be found again. */
  get areAllKeyed(): boolean {
    return this.byKey.size === this.entries.size
  }

  /** The handle of the next child, or of one that comes this many after it. */
  nextHandle(skip = 0): string {
    return `c${this.lastHandle + 1 + skip}`
  }

  /** Notes that handles up to this one are in use. */
  skipHandle(handle: string): void {
    this.lastHandle = Math.max(this.lastHandle, Number(handle.slice(1)))
  }

  /** Puts `all` in the order of launch again, after earlier children have been added late. */
  sort(): void {
    const sorted = [...this.entries.values()].sort((a, b) => Number(a.handle.slice(1)) - Number(b.handle.slice(1)))
    this.entries.clear()
    for (const entry of sorted) this.entries.set(entry.id, entry)
  }

  /** Remembers the digest that a file of an acceptance test had at the first launch. Gives whether it still has it. */
  pinTest(path: string, digest: string): boolean {
    const tests = (this.tests ??= new Map<string, string>())
    if (!tests.has(path)) tests.set(path, digest)
    return tests.get(path) === digest
  }

  /** Adds a child whose tree has used this much, or notes the round of one that is known. */
  add(run: Identity, usage: Usage.Usage): Child {
    return this.entryOf(run, usage)
  }

  /** Notes that a round of a child has begun. */
  started(run: Identity): void {
    const entry = this.entryOf(run, Usage.none)
    entry.live ??= { waited: undefined, ending: undefined }
    this.running.add(entry)
  }

  /** Notes that a live child has ended, and puts its ending in the inbox: only its id, if it is to be `readLater`. */
  ended(ending: Ending, readLater = false): void {
    const entry = this.entries.get(ending.record.id)
    const live = entry?.live
    if (entry === undefined || live === undefined) return
    this.offer(readLater ? ending.id : ending)
    // The child was resumed while this was on its way, and is live in a later round.
    if (ending.record.round < entry.round) return this.changed()
    this.running.delete(entry)
    entry.round = ending.record.round
    entry.usage = ending.record.treeUsage
    entry.live = undefined
    live.ending = ending
    if (live.waited !== undefined) Deferred.unsafeDone(live.waited, Effect.succeed(ending))
    this.changed()
  }

  /** What all descendants have used. `now` gives the present usage of a live child, if it is known. */
  usage(now: (id: string) => Usage.Usage | undefined): Usage.Usage {
    let sum = Usage.none
    for (const child of this.entries.values()) sum = Usage.add(sum, (child.live && now(child.id)) ?? child.usage)
    return sum
  }

  /** Forgets every child, after a purge of the store. */
  clear(): void {
    for (const map of [this.entries, this.byHandle, this.byKey, this.inbox]) map.clear()
  }

  /** The endings in the inbox that are in memory, oldest first. For a run that is all of them. */
  get pending(): ReadonlyArray<Ending> {
    return this.inbox.size === 0 ? [] : [...this.inbox.values()].filter((ending) => ending !== undefined)
  }

  /** The ids of all the endings in the inbox, oldest first. */
  get pendingIds(): ReadonlyArray<string> {
    return [...this.inbox.keys()]
  }

  /** Those of them that nobody is about to collect. */
  get unawaitedIds(): ReadonlyArray<string> {
    return this.pendingIds.filter((id) => !this.entries.get(runOfEnding(id))?.awaiters)
  }

  /** The ids of one child's endings in the inbox. */
  pendingOf(run: string): ReadonlyArray<string> {
    const length = this.entries.get(run)?.round ?? 0
    return Array.from({ length }, (_, n) => endingId({ id: run, round: n + 1 })).filter((id) => this.inbox.has(id))
  }

  /** Those of these endings that are still in the inbox. One that the store no longer has was collected elsewhere. */
  read(ids: ReadonlyArray<string>): Effect.Effect<ReadonlyArray<Ending>, StoreError> {
    const stored = ids.filter((id) => this.inbox.get(id) === undefined)
    return Effect.map(stored.length === 0 ? Effect.succeed([]) : this.store.endings(stored), (found) => {
      const byId = new Map(found.map((ending) => [ending.id, ending]))
      this.take(stored.filter((id) => !byId.has(id)))
      return ids.flatMap((id) => (this.inbox.has(id) ? (this.inbox.get(id) ?? byId.get(id) ?? []) : []))
    })
  }

  isPending(ending: string): boolean {
    return this.inbox.has(ending)
  }

  /** Whether a child's last ending is still to come, or still in the inbox. */
  isUncollected(child: Child): boolean {
    return child.ending !== undefined || this.pendingOf(child.id).length > 0
  }

  /** Puts an ending, or its id, in the inbox. The store has it there already. */
  offer(ending: Ending | string): void {
    if (typeof ending === "string") this.inbox.set(ending, undefined)
    else this.inbox.set(ending.id, ending)
  }

  /** Removes endings from this inbox alone, and gives those that were in it. The caller sees to the store's. */
  take(endings: ReadonlyArray<string>): ReadonlyArray<string> {
    for (const id of endings) this.promised?.delete(id)
    return endings.filter((id) => this.inbox.delete(id))
  }

  /** Removes endings that have been handled, from the store first. If that fails, they stay. */
  acknowledge(endings: ReadonlyArray<string>): Effect.Effect<void, StoreError> {
    return Effect.uninterruptible(Effect.map(this.store.collect(endings), () => void this.take(endings)))
  }

  /** Removes endings that a caller has been given, from memory first, so that they are not announced as well. */
  collect(endings: ReadonlyArray<string>): Effect.Effect<void> {
    return Effect.uninterruptible(Effect.suspend(() => this.collectStored(this.take(endings))))
  }

  /**
   * Waits for the first uncollected ending of these children, and gives none if all have been collected. Two such
   * waits get different endings.
   */
  first(among: ReadonlyArray<Child>): Effect.Effect<Ending | undefined, StoreError> {
    const promised = (this.promised ??= new Set())
    const runs = new Set(among.map(({ id }) => id))
    const next = (): string | undefined => this.pendingIds.find((id) => !promised.has(id) && runs.has(runOfEnding(id)))
    const isOver = (): boolean => among.every(({ ending }) => ending === undefined)
    return Effect.flatMap(
      this.until(() => next() !== undefined || isOver()),
      () => {
        const id = next()
        if (id === undefined) return isOver() ? Effect.succeed(undefined) : this.first(among)
        promised.add(id)
        return this.read([id]).pipe(
          Effect.onError(() => Effect.sync(() => promised.delete(id))),
          Effect.flatMap(([ending]) => (ending === undefined ? this.first(among) : Effect.succeed(ending)))
        )
      }
    )
  }

  /** The ending that a child's stored record shows, once it has arrived here. Taken any sooner, it would come twice. */
  arrived(child: Child, last: RunRecord): Effect.Effect<Ending> {
    return Effect.as(
      this.until(() => !this.running.has(child) || child.round > last.round || this.isClosed),
      endingOf({ ...last, handle: child.handle })
    )
  }

  /** Marks a wait for these children, so that their endings are not also announced. */
  awaiting<A, E>(children: ReadonlyArray<Child>, wait: Effect.Effect<A, E>): Effect.Effect<A, E> {
    const entries = children.flatMap(({ id }) => this.entries.get(id) ?? [])
    const count = (by: number): Effect.Effect<void> =>
      Effect.sync(() => {
        for (const entry of entries) entry.awaiters += by
        this.changed()
      })
    return Effect.acquireUseRelease(
      count(1),
      () => wait,
      () => count(-1)
    )
  }

  /** Runs a wait that gives one ending of a child, and collects it. A round in another process sends none to this inbox. */
  answering<E>(run: string, wait: Effect.Effect<Ending, E>): Effect.Effect<Ending, E> {
    const collected = Effect.tap(wait, ({ id, record }) => {
      const child = this.entries.get(run)
      const collect = Effect.suspend(() => {
        this.take([id])
        return this.collectStored([id])
      })
      return Effect.zipRight(child ? this.arrived(child, record) : Effect.void, Effect.uninterruptible(collect))
    })
    const known = this.entries.get(run)
    return this.awaiting(known ? [known] : [], collected)
  }

  /** Waits until the condition holds. It is tested at every change. */
  until(condition: () => boolean): Effect.Effect<void> {
    return Effect.async((resume) => {
      const watcher = (): void => {
        if (!condition()) return
        this.watchers.delete(watcher)
        resume(Effect.void)
      }
      this.watchers.add(watcher)
      watcher()
      return Effect.sync(() => void this.watchers.delete(watcher))
    })
  }

  /** Tests the conditions of `until` again. */
  changed(): void {
    for (const watcher of this.watchers) watcher()
  }

  /** Waits a moment for more endings while children are live, so that those that come together are one batch. */
  get linger(): Effect.Effect<void> {
    const isOver = (): boolean => this.running.size === 0
    return Effect.suspend(() =>
      isOver() ? Effect.void : Effect.ignore(Effect.timeout(this.until(isOver), BATCH_WINDOW))
    )
  }

  private collectStored(endings: ReadonlyArray<string>): Effect.Effect<void> {
    if (endings.length === 0) return Effect.void
    return Effect.catchAll(this.store.collect(endings), ({ message }) =>
      Effect.logWarning(`An ending that was collected may be delivered again. ${message}`)
    )
  }

  private entryOf({ id, handle, key, round }: Identity, usage: Usage.Usage): Entry {
    const entry = this.entries.get(id) ?? new Entry(id, handle, round, usage)
    entry.round = round
    this.entries.set(id, entry)
    this.byHandle.set(handle, entry)
    if (key !== null) this.byKey.set(key, entry)
    this.skipHandle(handle)
    return entry
  }
}
