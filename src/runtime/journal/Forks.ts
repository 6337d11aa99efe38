import * as Effect from "effect/Effect"
import * as Inheritance from "../../agent/Inheritance.js"
import { Transcript } from "../../agent/Transcript.js"
import type { Event } from "../../run/Event.js"
import type { Service, StoreError } from "../../store/Store.js"

/** The transcript that some events lead to. */
export const fold = (events: ReadonlyArray<Event>, inheritance: Inheritance.Inheritance | undefined): Transcript => {
  const transcript = new Transcript()
  if (inheritance !== undefined) transcript.inherit(inheritance)
  for (const event of events) transcript.apply(event)
  return transcript
}

/** What a run with these events has of its parent, if it is a fork. It is read from the parent's journal each time. */
export const inheritedBy = (
  store: Pick<Service, "events">,
  events: ReadonlyArray<Event>
): Effect.Effect<Inheritance.Inheritance | undefined, StoreError> => {
  const fork = events.find((event) => event._tag === "Briefed")?.fork
  if (fork === undefined) return Effect.succeed(undefined)
  return Effect.flatMap(store.events(fork.run), (all) => {
    // A tree is erased whole, so this takes a resume in the very moment of that.
    if (all.length < fork.events) {
      return Effect.as(
        Effect.logWarning(`${fork.run} was erased, so its fork goes on without its conversation.`),
        undefined
      )
    }
    const before = all.slice(0, fork.events)
    return Effect.map(inheritedBy(store, before), (own) => Inheritance.of(fold(before, own)))
  })
}
