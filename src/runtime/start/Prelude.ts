import * as Effect from "effect/Effect"
import * as History from "../../admission/History.js"
import * as Policy from "../../admission/Policy.js"
import type { Refused } from "../../admission/Refused.js"
import * as Advice from "../../agent/Advice.js"
import type * as Agent from "../../agent/Agent.js"
import * as Inheritance from "../../agent/Inheritance.js"
import type { Briefed } from "../../run/Event.js"
import type { Message } from "../../run/Message.js"
import type { Parent } from "../Runtime.js"
import * as Lineup from "./Lineup.js"

/** What comes before the task of each run of a launch. */
export interface Prelude {
  /** What their journals record of it. */
  readonly stored: Pick<Briefed, "history" | "fork">
  /** The messages that `fork` stands for. All the runs hold the same ones. */
  readonly inheritance?: Inheritance.Inheritance
  /** Goes before the task, in its message. */
  readonly lead: string
  readonly isMasked: boolean
}

const NONE: Prelude = { stored: {}, lead: "", isMasked: false }

const ofHistory = (parent: Parent, agent: Agent.Any<never>, given: unknown): Effect.Effect<Prelude, Refused> => {
  if (!parent.runtime.kindOf(agent).usesModel) {
    return Policy.refusal(agent, "bad-input", "its worker is not a model, so leave the history out")
  }
  return Effect.mapBoth(History.prepare(given), {
    onFailure: (problem) => Policy.refusal(agent, "bad-input", problem),
    onSuccess: (messages) => {
      // Hiding a key changes only strings.
      const history = Lineup.redactJson(parent, messages) as ReadonlyArray<Message>
      return { stored: { history }, lead: "", isMasked: JSON.stringify(history) !== JSON.stringify(messages) }
    }
  })
}

const ofFork = ({ runtime, id }: Parent, { name }: Agent.Any): Effect.Effect<Prelude> => {
  const journal = runtime.registry.find(id)?.journal
  if (journal === undefined || journal.state.model === null) {
    const warning = `"${name}" is a fork, and no run with a model launched it. It starts from its task alone.`
    return Effect.as(runtime.warnOnce(warning), NONE)
  }
  const { transcript, state, length } = journal
  const stored = { fork: { run: state.id, events: length } }
  const prelude = {
    stored,
    inheritance: Inheritance.of(transcript),
    lead: Advice.FORKED,
    isMasked: transcript.isMasked
  }
  // The child must never refer to events that the store lacks.
  return Effect.as(journal.stored, prelude)
}

/** The launch's `history`, or else the parent's conversation if the agent is a `fork`. */
export const of = (parent: Parent, agent: Agent.Any<never>, history: unknown): Effect.Effect<Prelude, Refused> => {
  if (history !== undefined) return ofHistory(parent, agent, history)
  // A catalog's defaults reach its coordinator too, which has no parent and needs no warning of that.
  const isFork = agent.fork && (parent.id !== null || agent.role !== "coordinator")
  return isFork ? ofFork(parent, agent) : Effect.succeed(NONE)
}
