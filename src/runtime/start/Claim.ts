import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as FiberId from "effect/FiberId"
import * as Policy from "../../admission/Policy.js"
import type { Refused } from "../../admission/Refused.js"
import type * as Agent from "../../agent/Agent.js"
import type { Inheritance } from "../../agent/Inheritance.js"
import type { Event } from "../../run/Event.js"
import type { Row, StoreError } from "../../store/Store.js"
import * as Forks from "../journal/Forks.js"
import { Journal } from "../journal/Journal.js"
import type { Parent, WorkerKind } from "../Runtime.js"
import * as Checks from "./Checks.js"
import * as Isolation from "./Isolation.js"
import * as Lineup from "./Lineup.js"
import { refusal, taken } from "./RestorePolicy.js"

// What a resume and a takeover share: finding what a stored run works with, and becoming its owner.

/** A stored run, and the parent that is to own it. */
export interface Candidate {
  readonly parent: Parent
  readonly row: Row
}

/** What a stored run's transcript is made of. */
export interface Past {
  readonly events: ReadonlyArray<Event>
  readonly inheritance: Inheritance | undefined
}

/** What a stored run is to go on with. */
export interface Equipped extends Pick<Past, "inheritance"> {
  readonly agent: Agent.Any<never>
  readonly kind: WorkerKind
  readonly lineup: Lineup.Lineup
  readonly model: string | null
}

/** Records the first events of the new owner at once, and gives the effect that stores them and starts the run. */
export type Claim<A> = () => Effect.Effect<A, Refused | StoreError>

/** Finds the agent and the models of a stored run, or the model that is `asked` for, and checks that they may work. */
export const equip: (
  candidate: Candidate,
  events: ReadonlyArray<Event>,
  asked?: string
) => Effect.Effect<Equipped, Refused | StoreError> = Effect.fnUntraced(function* ({ parent, row }, events, asked) {
  const { state } = row
  const agent = parent.tenant.agents.get(state.agent)
  if (agent === undefined) return yield* refusal(state, `its agent "${state.agent}" is not known here`)
  const current = state.model === parent.runtime.kindOf(agent).ownModel ? null : state.model
  if (asked !== undefined && current === null) {
    return yield* refusal(state, "its worker is not a model, so leave the model out", "model")
  }
  const chosen =
    asked === undefined
      ? undefined
      : yield* Policy.modelFor(agent, asked, parent.model, Lineup.aliasesOf(parent), agent.fallback)
  const { name, lineup } =
    current === null
      ? { name: null, lineup: [] }
      : yield* Lineup.resolve(parent, agent, chosen ?? current, chosen ? [] : Lineup.spentIn(events))
  const request = Checks.requestOf(parent, { agent, assignments: [], byModel: false }, lineup)
  const refused = Policy.checkResume({ ...request, ceiling: state.ceiling })
  if (refused !== undefined) return yield* refused
  yield* Checks.approve(parent.runtime, agent)
  yield* Checks.worker(parent, agent, request)
  yield* Isolation.checkSandbox(parent.runtime, agent, [{ item: state.item ?? undefined }])
  const inheritance = yield* Forks.inheritedBy(parent.runtime.store, events)
  return { agent, lineup, inheritance, kind: parent.runtime.kindOf(agent), model: chosen ? name : state.model }
})

/** Makes this process the owner. Run it uninterruptibly: a claimed run with no actor would read as live for good. */
export const claim =
  <A>(
    { parent, row }: Candidate,
    past: Past,
    record: (journal: Journal) => void,
    start: (journal: Journal) => A
  ): Claim<A> =>
  () => {
    const { runtime, children } = parent
    if (children.isClosed) return refusal(row.state, "its session or its parent has stopped", "closed")
    // The parent may be stopped while the claim is being stored, and must not end before the run that comes of it.
    const settled = Deferred.unsafeMake<void>(FiberId.none)
    children.owner.unsafeSpawn({ init: () => Effect.void, onStop: () => Deferred.await(settled) })
    const journal = Journal.claim(runtime.writer, row, past.events, past.inheritance)
    record(journal)
    return journal.commit.pipe(
      Effect.catchTag("Fenced", () => taken(row.state)),
      Effect.map(() => start(journal)),
      Effect.ensuring(Deferred.succeed(settled, undefined))
    )
  }
