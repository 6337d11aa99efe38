import * as Effect from "effect/Effect"
import type { Refused } from "../../admission/Refused.js"
import * as Advice from "../../agent/Advice.js"
import * as Cause from "../../run/Cause.js"
import type { StoreError } from "../../store/Store.js"
import type { Journal } from "../journal/Journal.js"
import * as Checks from "./Checks.js"
import { type Candidate, type Equipped, equip, type Past } from "./Claim.js"
import * as Lineup from "./Lineup.js"
import * as Outdated from "./Outdated.js"
import { againstRecovery, refusal } from "./RestorePolicy.js"
import type { Survey } from "./Survey.js"

/** How a run is resumed. */
export interface Terms {
  /** A new message for it. */
  readonly text?: string | undefined
  /** The id to store that message under, for a sender that looks for it in the journal. */
  readonly textId?: string | undefined
  /** Another model for it. Of its descendants, those that inherit their model take it too. */
  readonly model?: string | undefined
  /** Whether its caps, and those of the descendants that go on with it, count from now. */
  readonly fresh: boolean
  /** Whether its turns and its time alone count from now. */
  readonly followUp?: true | undefined
  /** Whether it was asked for by name. If not, what is unsafe to repeat stays as it is. */
  readonly named: boolean
  /** Whether all its descendants that did not complete go on with it, and not only those that were cut off. */
  readonly unfinished?: boolean | undefined
}

/** A resume that has passed every check. */
export interface Plan extends Pick<Equipped, "agent" | "lineup"> {
  readonly past: Past
  /** The model that it was asked to change to. */
  readonly asked: string | undefined
  /** Records the events that open the new round. */
  readonly record: (journal: Journal) => void
}

/** Makes every check of a resume, and stores nothing. */
export const plan: (candidate: Candidate, terms: Terms, survey: Survey) => Effect.Effect<Plan, Refused | StoreError> =
  Effect.fnUntraced(function* (candidate, terms, survey) {
    const { parent } = candidate
    const { runtime, site } = parent
    const { state } = candidate.row
    const { cause } = state
    const { fresh, followUp, unfinished, named } = terms
    if (cause === null) return yield* refusal(state, "it is still live")
    const events = yield* runtime.store.events(state.id)
    const inherits = state.model !== null && parent.tenant.agents.get(state.agent)?.model === "inherit"
    const asked = named ? terms.model : terms.model && inherits ? parent.model : undefined
    const { agent, lineup, inheritance, kind, model } = yield* equip(candidate, events, asked)
    const refused = named ? undefined : againstRecovery({ state, events, kind })
    if (refused !== undefined) return yield* refused
    if (parent.ceiling.readOnly && !state.ceiling.readOnly) {
      return yield* refusal(state, "it may write and run commands, and this session is read-only", "read-only")
    }
    const home = events.flatMap((event) => ("workspace" in event ? (event.workspace ?? []) : [])).at(-1)
    if (site.isLocal && home !== undefined && Checks.isElsewhere(runtime, home)) {
      return yield* refusal(state, `it works in ${home}, and this is ${runtime.config.workspace}. Resume it from there`)
    }
    if (parent.id === null) yield* Checks.unchanged(parent, agent, survey.catalogChange)
    yield* site.admit
    const outdated = yield* Outdated.of(parent, agent, state, asked === undefined ? model : null, events)
    for (const warning of outdated) yield* runtime.warnOnce(warning)

    if (parent.id === null) yield* Checks.warnOfPartialLaunch(runtime, events)

    const steer = terms.textId ?? (yield* runtime.newId("steer"))
    // With nothing new to read, a model whose report was never judged is not asked again.
    const needsAdvice = kind.takesSteers && !Cause.isCutOff(cause) && !("cannotRun" in cause)
    const text = terms.text?.trim() || (needsAdvice ? Advice.resumed(cause) : undefined)
    const record = (journal: Journal): void => {
      const { maxTurns } = agent.settings
      const { pinned, workspace } = runtime.config
      const moved = pinned !== undefined && site.isLocal && workspace !== home && { workspace }
      journal.record({
        _tag: "Resumed",
        fresh,
        ...(followUp && { followUp }),
        maxTurns,
        ...(site.mark && { placement: site.mark, unfinished }),
        ...moved
      })
      if (state.model !== null && model !== null && model !== state.model) {
        journal.record({ _tag: "ModelChanged", from: state.model, to: model, by: "resume" })
      }
      if (text !== undefined) journal.record({ _tag: "Steered", id: steer, text: Lineup.redact(parent, text) })
      if (!site.isLocal) journal.release()
    }
    return { agent, lineup, past: { events, inheritance }, asked, record }
  })
