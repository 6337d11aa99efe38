import * as Cause from "../../run/Cause.js"
import { type Check, isTorn, only } from "./Evidence.js"

/** Each round ends once, for a reason that is true. */
export const trueCauses: Check = function* ({ subjects, witness, position }) {
  for (const { name, events } of subjects.values()) {
    const crashes = only(events, "ToolFinished").filter(({ text }) => text.includes("Injected defect"))
    const isLogged = witness.logs.some((line) => line.startsWith("ERROR") && line.includes("Injected defect"))
    if (crashes.length > 0 && witness.saw("ToolDefect") && !isLogged && !witness.saw("Crash", "Restart", "Abort"))
      yield `A tool of ${name} had a defect, which was not logged.`
  }
  for (const { name, state, rounds } of subjects.values()) {
    for (const { events, ended } of rounds) {
      if (ended === undefined) continue
      const { cause } = ended
      if (only(events, "Ended").length > 1) yield `A round of ${name} ended twice.`
      if (
        cause._tag === "UserInterrupt" &&
        !witness.interrupted.has(state.id) &&
        !witness.interrupted.has(state.session)
      ) {
        yield `${name} ended as UserInterrupt, and no person stopped it.`
      }
      const mayHaveDied = witness.saw("Crash") || (witness.saw("Restart") && witness.saw("FailedWrite", "SlowWrite"))
      if (cause._tag === "HostLost" && !mayHaveDied) yield `${name} ended as HostLost, and its host lived.`
      if (cause._tag !== "ParentStopped") continue

      const [start = ended] = events
      const above = subjects
        .get(state.parent ?? "")
        ?.rounds.findLast(({ events: [first = ended] }) => position(first) < position(start))
      if (above?.ended === undefined || isTorn(above)) continue
      const real = above.ended.cause._tag === "ParentStopped" ? above.ended.cause.origin : above.ended.cause
      if (Cause.describe(real) !== Cause.describe(cause.origin)) {
        yield `${name} was stopped by an ancestor's ${cause.origin._tag}, but its parent ended by ${real._tag}.`
      }
    }
  }
}
