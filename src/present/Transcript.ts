import type { Event, EventOf } from "../index.js"
import * as Events from "./Events.js"

/** A passage, with the time of its event. */
export interface Entry extends Events.Passage {
  readonly at: number
  /** `streamed`: text that no reply has repeated. `denied`: the result of a call that was not let run. */
  readonly kind?: "streamed" | "denied"
}

const DENIAL = " was denied, and did not run: "

/** A journal as a person reads it. Streamed text is shown only where no reply came to repeat it. */
export const of = (events: ReadonlyArray<Event>, describeCause: Events.DescribeCause): ReadonlyArray<Entry> => {
  const entries: Array<Entry> = []
  let body = ""
  // A tool that ran could print the words of a denial, so the journal must bear them out.
  const started = new Set<number>()
  const reasons = new Set<string>()
  const isDenial = ({ status, text, call }: EventOf<"ToolFinished">): boolean =>
    status === "error" &&
    text.includes(DENIAL) &&
    (!started.has(call) || reasons.delete(text.slice(text.lastIndexOf(DENIAL) + DENIAL.length)))
  const keepStreamed = (at: number): void => {
    if (body !== "")
      entries.push({ at, kind: "streamed", voice: "model", title: "Says, unfinished", body, isProminent: true })
    body = ""
  }
  for (const event of events) {
    const { _tag, at } = event
    if (_tag === "Streamed") body += event.text
    else if (_tag === "ModelReplied") body = ""
    else if (_tag === "ModelFailed" || _tag === "ModelCalled" || _tag === "Ended") keepStreamed(at)

    if (_tag === "ModelReplied") for (const each of [started, reasons]) each.clear()
    else if (_tag === "ToolStarted") started.add(event.call)
    else if (_tag === "ApprovalDecided" && !event.approved) reasons.add(event.reason)

    if (_tag === "ToolFinished" && isDenial(event))
      entries.push({
        at,
        kind: "denied",
        voice: "runtime",
        title: `Not run: ${event.name} was denied`,
        body: event.text
      })
    else for (const passage of Events.describe(event, describeCause).passages) entries.push({ ...passage, at })
  }
  keepStreamed(events.at(-1)?.at ?? 0)
  return entries
}
