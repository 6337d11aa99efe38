import type { Event } from "../../run/Event.js"
import type { RunState } from "../../run/RunState.js"
import type { Spending } from "../../run/Usage.js"
import * as Rules from "../Rules.js"
import type { Append, Filter, Posted, Row, Stored } from "../Store.js"
import { Inbox } from "./Inbox.js"
import { Index } from "./Index.js"
import { Waiters } from "./Waiters.js"

/** A connection, as the runs that it claimed know it. */
export interface Owner {
  open: boolean
}

interface Run {
  readonly ordinal: number
  readonly events: Array<Event>
  state: RunState
  seq: number
  epoch: number
  owner: Owner
  retiredAt: number | null
}

const toRow = ({ state, seq, epoch, retiredAt }: Run): Row => ({ state, seq, epoch, retiredAt })
const byLaunch = (a: Run, b: Run): number => a.ordinal - b.ordinal

/** The mutable core of the memory store. Each method is one transaction, since none of them yields. */
export class Tables {
  /** The topics that writes wake, besides each run's id. */
  static readonly EVENTS: symbol = Symbol("events")
  static readonly COMMANDS: symbol = Symbol("commands")
  static readonly LOCKS: symbol = Symbol("locks")

  readonly waiters: Waiters = new Waiters()
  readonly inbox: Inbox = new Inbox()
  readonly values: Map<string, string> = new Map()
  readonly locks: Map<string, { readonly owner: Owner }> = new Map()

  private readonly runs = new Map<string, Run>()
  private readonly live = new Set<Run>()
  private readonly bySession = new Index<string, Run>()
  private readonly byParent = new Index<string | null, Run>()
  private readonly budgets = new Map<string, Spending>()
  private log: Array<Stored> = []
  private commands: Array<Posted> = []
  private lastOrdinal = 0
  private lastPosition = 0

  append(appends: ReadonlyArray<Append>, owner: Owner): ReadonlySet<string> {
    const fenced = new Set<string>()
    for (const append of appends) {
      const stored = this.runs.get(append.state.id)
      if (Rules.isFenced(stored, append, owner)) fenced.add(append.state.id)
      else this.write(stored ?? this.insert(append.state, owner), append, owner)
    }
    for (const { state } of appends) this.waiters.wake(state.id)
    this.waiters.wake(Tables.EVENTS)
    // A claim brings the run's commands with it.
    if (this.commands.length > 0) this.waiters.wake(Tables.COMMANDS)
    return fenced
  }

  private insert(state: RunState, owner: Owner): Run {
    const run: Run = { ordinal: ++this.lastOrdinal, events: [], state, seq: 0, epoch: 0, owner, retiredAt: null }
    this.runs.set(state.id, run)
    this.bySession.add(state.session, run)
    this.byParent.add(state.parent, run)
    return run
  }

  private write(run: Run, append: Append, owner: Owner): void {
    const { state } = append
    for (const event of append.events) {
      this.log.push({ position: ++this.lastPosition, run: state.id, seq: run.events.length, event })
      run.events.push(event)
    }
    if (append.epoch > run.epoch) run.retiredAt = null
    run.state = state
    run.seq = run.events.length
    run.epoch = append.epoch
    run.owner = owner
    if (state.cause === null) this.live.add(run)
    else this.live.delete(run)
    if (this.commands.length > 0 && Rules.endsRound(append)) {
      this.commands = this.commands.filter((posted) => posted.run !== state.id)
    }
    for (const ending of append.deliver) this.inbox.deliver(ending, state)
    this.inbox.collect(append.collect)
    const charge = Rules.chargeOf(append)
    if (charge === undefined) return
    const { tokens, costUsd } = this.spent(charge.key)
    this.budgets.set(charge.key, { tokens: tokens + charge.tokens, costUsd: costUsd + charge.costUsd })
  }

  spent(budget: string): Spending {
    return this.budgets.get(budget) ?? { tokens: 0, costUsd: 0 }
  }

  row(id: string): Row | undefined {
    const run = this.runs.get(id)
    return run && toRow(run)
  }

  rows(filter: Filter): ReadonlyArray<Row> {
    const { session, live, retired, after, limit = Infinity } = filter
    const ids = filter.ids && new Set(filter.ids)
    const floor = after === undefined ? 0 : (this.runs.get(after)?.ordinal ?? Infinity)
    const rows: Array<Row> = []
    for (const run of this.candidates(filter)) {
      if (rows.length >= limit) break
      if (run.ordinal <= floor || ids?.has(run.state.id) === false) continue
      if (session !== undefined && run.state.session !== session) continue
      if (live !== undefined && live !== (run.state.cause === null)) continue
      if (retired !== undefined && retired !== (run.retiredAt !== null)) continue
      rows.push(toRow(run))
    }
    return rows
  }

  private candidates({ parents, session, live }: Filter): Iterable<Run> {
    if (parents !== undefined) return [...new Set(parents)].flatMap((id) => [...this.byParent.get(id)]).sort(byLaunch)
    if (session !== undefined) return this.bySession.get(session)
    return live === true ? [...this.live].sort(byLaunch) : this.runs.values()
  }

  unlock(name: string, holder: unknown): void {
    if (this.locks.get(name) === holder) this.locks.delete(name)
    this.waiters.wake(Tables.LOCKS)
  }

  events(id: string, skip: number): ReadonlyArray<Event> {
    return this.runs.get(id)?.events.slice(Math.max(0, skip)) ?? []
  }

  entries(after: number, limit: number, session: string | undefined): ReadonlyArray<Stored> {
    const entries: Array<Stored> = []
    for (let index = this.firstAfter(after); entries.length < limit; index++) {
      const entry = this.log[index]
      if (entry === undefined) break
      if (session === undefined || this.runs.get(entry.run)?.state.session === session) entries.push(entry)
    }
    return entries
  }

  // Erasing leaves gaps, so a position is not an index.
  private firstAfter(position: number): number {
    let low = 0
    let high = this.log.length
    while (low < high) {
      const middle = (low + high) >>> 1
      if ((this.log[middle]?.position ?? Infinity) > position) high = middle
      else low = middle + 1
    }
    return low
  }

  position(): number {
    return this.log.at(-1)?.position ?? 0
  }

  orphans(): ReadonlyArray<Row> {
    return [...this.live]
      .filter((run) => !run.owner.open)
      .sort(byLaunch)
      .map(toRow)
  }

  /** The ids of the live runs whose owner is not gone. */
  held(): ReadonlyArray<string> {
    return [...this.live].filter((run) => run.owner.open).map((run) => run.state.id)
  }

  hasChanged(id: string, seq: number): boolean {
    const run = this.runs.get(id)
    return run === undefined || run.seq > seq || (run.state.cause === null && !run.owner.open)
  }

  isSettled(id: string): boolean {
    const run = this.runs.get(id)
    return run === undefined || run.state.cause !== null || !run.owner.open
  }

  post(posted: Posted): boolean {
    if (this.runs.get(posted.run)?.state.cause !== null) return false
    this.commands.push(posted)
    this.waiters.wake(Tables.COMMANDS)
    return true
  }

  takeCommands(owner: Owner): ReadonlyArray<Posted> {
    const isOwned = (posted: Posted): boolean => this.runs.get(posted.run)?.owner === owner
    const owned = this.commands.filter(isOwned)
    this.commands = this.commands.filter((posted) => !isOwned(posted))
    return owned
  }

  retire(id: string, at: number): boolean {
    const run = this.runs.get(id)
    if (run === undefined || run.state.cause === null || run.retiredAt !== null) return false
    if (this.inbox.holdsEndingOf(id)) return false
    run.retiredAt = at
    return true
  }

  erase(ids: ReadonlyArray<string>): void {
    const before = this.runs.size
    for (const id of ids) {
      const run = this.runs.get(id)
      if (run === undefined || run.retiredAt === null) continue
      this.remove(run)
      this.inbox.clear({ run: id })
      this.waiters.wake(id)
    }
    if (this.runs.size < before) this.log = this.log.filter((entry) => this.runs.has(entry.run))
  }

  private remove(run: Run): void {
    this.runs.delete(run.state.id)
    this.live.delete(run)
    this.bySession.delete(run.state.session, run)
    this.byParent.delete(run.state.parent, run)
  }

  purge(): void {
    for (const run of this.runs.values()) this.remove(run)
    this.log = []
    this.commands = []
    this.inbox.clear()
    this.values.clear()
    this.budgets.clear()
    this.waiters.wakeAll()
  }

  close(owner: Owner): void {
    owner.open = false
    this.waiters.wakeAll()
  }
}
