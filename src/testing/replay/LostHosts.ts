import type { Event } from "../../run/Event.js"

type Journal = ReadonlyArray<Event>

interface Span {
  readonly start: Event
  readonly endedAt: number
}

/** A parent restores its children within this time of its own last event. */
const RESTORE_MS = 1000

const isStart = ({ _tag }: Event): boolean => _tag === "Launched" || _tag === "Resumed"

const spansOf = (events: Journal): ReadonlyArray<Span> =>
  events.flatMap((event, index) =>
    event._tag === "Ended" ? { start: events.slice(0, index).findLast(isStart) ?? event, endedAt: event.at } : []
  )

/**
 * A run that lost its host is stored as having ended with its own last event. Its process lived at least as long as
 * any run below it did, so this moves such an ending to then. Parents must come before their children.
 */
export const redate = (journals: ReadonlyArray<Journal>): ReadonlyArray<Journal> => {
  const below = new Map<string | null, Array<Span>>()
  const redated = journals.toReversed().map((events) => {
    const [launched] = events
    if (launched?._tag !== "Launched") return events
    const own = events.map((event, index) => {
      if (event._tag !== "Ended" || event.cause._tag !== "HostLost") return event
      const nextAt = events.slice(index).find(isStart)?.at ?? Infinity
      const lived = (below.get(launched.id) ?? []).filter(
        ({ start }) => start.at < nextAt && (start._tag === "Launched" || start.at <= event.at + RESTORE_MS)
      )
      return { ...event, at: lived.reduce((at, { endedAt }) => Math.max(at, endedAt), event.at) }
    })
    const siblings = below.get(launched.parent) ?? []
    below.set(launched.parent, siblings)
    siblings.push(...spansOf(own))
    return own
  })
  return redated.toReversed()
}
