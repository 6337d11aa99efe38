import { type Reason, Refused } from "../../admission/Refused.js"
import type { Origin } from "../../run/Cause.js"
import type { Event } from "../../run/Event.js"
import type { RunState } from "../../run/RunState.js"
import type { WorkerKind } from "../Runtime.js"

const MAX_HOST_LOSSES = 3

/** What the policy needs to know. */
export interface Facts {
  /** With the present loss of a host counted. */
  readonly state: Pick<RunState, "id" | "hostLosses">
  readonly events: ReadonlyArray<Event>
  readonly kind: Pick<WorkerKind, "isRestartable" | "isStart">
}

/** Whether the run may be what kills its host, so that only a person should revive it. */
export const isSuspect = ({ hostLosses }: Facts["state"]): boolean => hostLosses > MAX_HOST_LOSSES

/** Why a run cannot be resumed. */
export const refusal = ({ id }: Pick<RunState, "id">, problem: string, reason: Reason = "bad-input"): Refused =>
  new Refused({ reason, message: `Cannot resume ${id}: ${problem.replace(/\.$/, "")}.` })

/** The refusal of a resume that another was ahead of. */
export const taken = (state: Pick<RunState, "id">): Refused =>
  refusal(state, "it has just been resumed elsewhere", "taken")

/** The event that began the last round, unless its worker has started since. */
export const unstarted = ({ events, kind }: Pick<Facts, "events" | "kind">): Event | undefined => {
  const last = events.findLast((event) => event._tag === "Launched" || event._tag === "Resumed" || kind.isStart(event))
  return last !== undefined && kind.isStart(last) ? undefined : last
}

const isUnsafe = (facts: Facts): boolean => !facts.kind.isRestartable && unstarted(facts) === undefined

/** Why an ended run is left as it is when nobody asked for it by name: after a crash, or because its parent goes on. */
export const againstRecovery = (facts: Facts): Refused | undefined => {
  const { state } = facts
  const advice = "To try all the same, resume it by its id"
  if (isSuspect(state)) return refusal(state, `its host has died ${state.hostLosses} times while it worked. ${advice}`)
  return isUnsafe(facts) ? refusal(state, `it had started, and is not marked idempotent. ${advice}`) : undefined
}

/** The cause that ends a live run which cannot go on after its node gave it up, or was `lost`: died or froze. */
export const againstTakeover = (facts: Facts, lost: boolean): Origin | undefined => {
  if (!lost) return isUnsafe(facts) ? { _tag: "Shutdown" } : undefined
  return isUnsafe(facts) || isSuspect(facts.state) ? { _tag: "HostLost" } : undefined
}
