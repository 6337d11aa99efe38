import type { Event } from "../../index.js"

/** Where a run's time can go. */
export const KINDS = ["queued", "model", "tools", "waiting", "retrying", "suspended"] as const
export type Kind = (typeof KINDS)[number]

/** A stretch of time spent on one thing. Only the last of a live run has no end. */
export interface Span {
  readonly kind: Kind
  readonly from: number
  readonly to: number | null
}

/**
 * What each event begins: `null` ends the open span, and `undefined` leaves it open. After `Working`, and until a model
 * is called, the time is the tools' or the worker's.
 */
const BEGINS: Record<Event["_tag"], Kind | null | undefined> = {
  Launched: "queued",
  Resumed: "queued",
  Released: "queued",
  Taken: "queued",
  Working: "tools",
  Waiting: "waiting",
  ModelCalled: "model",
  Retrying: "retrying",
  CoolingDown: "retrying",
  ToolStarted: "tools",
  Checking: "tools",
  Ended: null,
  Briefed: undefined,
  Isolated: undefined,
  Told: undefined,
  Steered: undefined,
  Notified: undefined,
  Streamed: undefined,
  Connected: undefined,
  CallAdded: undefined,
  ModelReplied: undefined,
  ModelFailed: undefined,
  Compacted: undefined,
  ToolsChanged: undefined,
  ModelChanged: undefined,
  ToolFinished: undefined,
  ToolsFound: undefined,
  ApprovalRequested: undefined,
  ApprovalDecided: undefined,
  StepStarted: undefined,
  StepFinished: undefined,
  WaitStarted: undefined,
  WaitEnded: undefined,
  Signalled: undefined,
  SignalRefused: undefined,
  Noted: undefined,
  Planned: undefined,
  Checked: undefined,
  InputsChanged: undefined,
  Masked: undefined,
  Budgeted: undefined,
  Suspended: undefined,
  Abandoned: undefined
}

/** The spans after some more events. */
export const extend = (before: ReadonlyArray<Span>, events: ReadonlyArray<Event>): ReadonlyArray<Span> => {
  const spans = [...before]
  const open = (): Span | undefined => (spans.at(-1)?.to === null ? spans.at(-1) : undefined)
  const begin = (kind: Kind | null, at: number): void => {
    const last = open()
    if (last?.kind === kind) return
    const from = Math.max(at, last?.from ?? at)
    if (last !== undefined) spans[spans.length - 1] = { ...last, to: from }
    if (kind !== null) spans.push({ kind, from, to: null })
  }
  for (const event of events) {
    const kind = BEGINS[event._tag]
    if (kind !== undefined) begin(kind, event.at)
    if (event._tag !== "Suspended") continue
    // A freeze is only known once it is over, and what it interrupted then goes on.
    const interrupted = open()?.kind ?? null
    begin("suspended", event.at - event.ms)
    begin(interrupted, event.at)
  }
  return spans
}

/** When the last span ends, which for a live run is now. */
export const end = (spans: ReadonlyArray<Span>, now: number): number =>
  spans.length === 0 ? 0 : (spans.at(-1)?.to ?? now)

/** The time that went to one kind. */
export const total = (spans: ReadonlyArray<Span>, kind: Kind, now: number): number =>
  spans.reduce((sum, span) => (span.kind === kind ? sum + Math.max(0, (span.to ?? now) - span.from) : sum), 0)
