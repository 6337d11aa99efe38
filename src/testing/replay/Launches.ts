import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import type { Refused } from "../../admission/Refused.js"
import type { Message } from "../../run/Message.js"
import type { Parent } from "../../runtime/Runtime.js"
import * as Launch from "../../runtime/start/Launch.js"
import { keyOf, type Players } from "./Players.js"
import type { Recording } from "./Recording.js"

/** The runs of one launch, which starts all of them or none. */
export type Group = Arr.NonEmptyReadonlyArray<Recording>

/** The runs of a fan-out are recorded one after another, and a large one a portion at a time. */
const ITEM_GAP_MS = 1000

const isOneLaunch = ({ launched: a }: Recording, { launched: b }: Recording): boolean => {
  const isAlike = a.session === b.session && a.agent === b.agent && a.model === b.model && a.parent === b.parent
  return isAlike && b.at - a.at <= (a.item !== undefined && b.item !== undefined ? ITEM_GAP_MS : 1)
}

/** Puts stored runs together as they were launched. */
export const groups = (recordings: ReadonlyArray<Recording>): ReadonlyArray<Group> => {
  const all: Array<Arr.NonEmptyArray<Recording>> = []
  for (const recording of recordings) {
    const last = all.at(-1)
    if (last !== undefined && isOneLaunch(Arr.lastNonEmpty(last), recording)) last.push(recording)
    else all.push([recording])
  }
  return all
}

/** A launch checks a history's images by decoding them, which a simulation cannot wait for. */
export const withoutImages = (history: ReadonlyArray<Message> | undefined): ReadonlyArray<Message> | undefined =>
  history?.map((message) => (message.role === "user" ? { role: "user", text: message.text } : message))

/** Launches stored runs with their stored tasks, and gives the refusal if there is one. */
export const launch = (players: Players, parent: Parent, group: Group): Effect.Effect<Refused | undefined> => {
  const { launched, briefed, isModel } = group[0]
  const agent = parent.tenant.agents.get(launched.agent)
  if (agent === undefined) return Effect.succeed(undefined)
  const isChosen = !Predicate.isString(agent.model) || agent.model === "inherit"
  return Launch.launch(parent, {
    agent,
    assignments: group.map((recording) => ({ task: recording.launched.task, key: keyOf(recording) })),
    model: (isModel && isChosen && launched.model) || undefined,
    history: isModel ? withoutImages(briefed.history) : undefined,
    byModel: launched.delegated
  }).pipe(
    Effect.match({
      onSuccess: () => undefined,
      onFailure: (refused) => {
        for (const recording of group) players.refusals.set(recording, refused)
        return refused
      }
    })
  )
}
