import * as Either from "effect/Either"
import * as Predicate from "effect/Predicate"
import { type Assignment, givenKey, keyAt } from "../../admission/Briefing.js"
import * as Policy from "../../admission/Policy.js"
import type { Refused } from "../../admission/Refused.js"
import type { Any } from "../../agent/Agent.js"
import * as Json from "../../run/Json.js"

/** Turns what a caller gave into the assignment of each run, once the agent is known. */
export type Assign = (agent: Any) => Either.Either<ReadonlyArray<Assignment>, Refused>

/** The assignments under the key of their launch. Those of a fan-out each have their position in it. */
export const keyed = (
  assignments: ReadonlyArray<Assignment>,
  key: string | undefined,
  isOne: boolean
): ReadonlyArray<Assignment> =>
  key === undefined
    ? assignments
    : assignments.map((each, index) =>
        isOne ? { ...each, key: givenKey(key) } : { ...each, key: keyAt(givenKey(key), index), index }
      )

const json = (agent: Any, value: unknown): Either.Either<string, Refused> =>
  Either.try({
    try: () => JSON.stringify(value ?? null),
    catch: (error) => Policy.refusal(agent, "bad-input", `its input is not JSON: ${String(error)}`)
  }).pipe(
    Either.filterOrLeft(Predicate.isString, () => Policy.refusal(agent, "bad-input", "its input is not JSON")),
    Either.filterOrLeft(
      () => !Json.isTooDeep(value),
      () => Policy.refusal(agent, "bad-input", `its input is ${Json.TOO_DEEP}`)
    )
  )

/** One for each input. An agent that is launched by its name takes its input as text. */
export const fromInputs =
  (target: Any | string, inputs: ReadonlyArray<unknown>): Assign =>
  (agent) =>
    Either.all(
      inputs.map((input) => {
        if (agent.input === undefined || Predicate.isString(target)) {
          // The types ask for text here, but plain JavaScript has none.
          return Either.map(Predicate.isString(input) ? Either.right(input) : json(agent, input), (task) => ({ task }))
        }
        return agent.input.encode(input).pipe(
          Either.mapLeft((problem) => Policy.refusal(agent, "bad-input", `its input does not fit: ${problem}`)),
          Either.flatMap((encoded) => json(agent, encoded)),
          Either.map((task) => ({ task }))
        )
      })
    )

/** One for each item, all with the same task. */
export const fromItems =
  (task: string, items: ReadonlyArray<unknown>): Assign =>
  (agent) =>
    Either.all(items.map((item) => Either.map(json(agent, item), (text) => ({ task, item: JSON.parse(text) }))))
