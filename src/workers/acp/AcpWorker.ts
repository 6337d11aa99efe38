import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Advice from "../../agent/Advice.js"
import * as Calls from "../../agent/Calls.js"
import type { Conclusion } from "../../agent/Loop.js"
import type { TurnFailure } from "../../agent/LoopContext.js"
import type { EventOf } from "../../run/Event.js"
import type { Attempt, WorkerContext, WorkerKind } from "../../runtime/Runtime.js"
import * as Caps from "../../runtime/worker/Caps.js"
import * as SingleStep from "../SingleStep.js"
import * as Messages from "./Messages.js"
import * as Problems from "./Problems.js"
import * as Prompt from "./Prompt.js"
import * as Session from "./Session.js"
import * as UsageReports from "./UsageReports.js"

const tell = ({ journal }: WorkerContext, kind: EventOf<"Told">["kind"], text: string): void =>
  journal.record({ _tag: "Told", kind, text })

/** Tells the agent of a failure, unless it has come too often, which gives the run's cause. */
const afterFailure = (
  run: WorkerContext,
  { breaker }: Attempt,
  kind: string,
  advice: string
): Conclusion | undefined => {
  const count = breaker.count(kind)
  if (count >= run.agent.settings.maxRepeats) return { _tag: "RepeatedFailure", error: kind, count }
  tell(run, "advice", advice)
  return undefined
}

/** What the agent's last reply comes to. If it will not do, the agent is told so, and there is no conclusion yet. */
const conclude = (run: WorkerContext, attempt: Attempt, files: Iterable<string>): Conclusion | undefined => {
  const { handoff, closing, waitingSteers } = run.journal.transcript
  if (closing === undefined || waitingSteers.length > 0) return undefined
  const { outcome } = handoff.report(undefined)
  if (outcome === "") {
    if (attempt.breaker.count("empty") > 1) return { _tag: "EmptyOutcome" }
    tell(run, "nudge", Advice.SAY_SOMETHING)
    return undefined
  }
  return Either.match(Messages.resultIn(run.agent, handoff.answer.outcome), {
    onLeft: (problem) => afterFailure(run, attempt, "it gave no `result` that fits", Messages.resultDue(problem)),
    onRight: (result): Conclusion => ({ _tag: "Reported", report: { outcome, result, files: [...files] } })
  })
}

/** Puts what has arrived into the transcript. */
const takeNews = (run: WorkerContext, { retryState }: Attempt): void => {
  const { journal } = run
  const { transcript } = journal
  for (const { id, text } of transcript.waitingSteers) {
    journal.record({ _tag: "Told", kind: "steer", text: Advice.steer(text), steers: [id] })
  }
  for (const text of retryState.advice.splice(0)) tell(run, "advice", text)
  if (journal.state.spent.turns >= run.agent.settings.maxTurns && !transcript.told.has("wrap-up")) {
    tell(run, "wrap-up", Advice.WRAP_UP)
  }
  if (transcript.messages.at(-1)?.role !== "user") tell(run, "advice", Messages.CARRY_ON)
}

const work: (run: WorkerContext, attempt: Attempt, command: string) => Effect.Effect<Conclusion, TurnFailure> =
  Effect.fnUntraced(function* (run, attempt, command) {
    const { journal, slots } = run
    const { transcript } = journal
    let session: Session.Session | undefined
    for (const open of transcript.openCalls) Calls.interrupt(journal, open)
    yield* UsageReports.awaitTurn(run, command)
    while (true) {
      const conclusion = Caps.pastTurns(run) ?? conclude(run, attempt, session?.written ?? [])
      if (conclusion !== undefined) return conclusion
      yield* slots.acquire
      yield* Caps.recount(run)
      const overspent = Caps.overspent(run)
      if (overspent !== undefined) return overspent

      const isFirst = session === undefined
      if (session === undefined) {
        const opened = yield* Effect.either(Session.open(run, attempt.resources, command))
        if (Either.isLeft(opened)) return opened.left
        session = opened.right
      }
      takeNews(run, attempt)
      const ending = yield* Prompt.send(run, attempt, session, Messages.next(run, session, isFirst))
      if (ending._tag === "Stall") return yield* ending
      if (ending._tag === "Broken") return yield* SingleStep.crash(`${Problems.subject(command)} ${ending.message}`)
      // An agent that was given the cap on money reports reaching it as an error.
      if (ending._tag === "Failed") return (ending.cause._tag === "ModelError" && Caps.overspent(run)) || ending.cause
      if (ending._tag === "Interrupted" && ending.failure !== undefined) {
        const tripped = afterFailure(run, attempt, ending.failure, Messages.cutShort(ending.failure))
        if (tripped !== undefined) return tripped
      }
    }
  }, Effect.scoped)

/** A coding agent, over the Agent Client Protocol. Its process lasts for one attempt, and the next loads its session. */
export const kind = ({ command }: { readonly command: string }): WorkerKind => ({
  work: (run, attempt) => work(run, attempt, command),
  usesModel: false,
  ownModel: "acp",
  reader: "coding-agent",
  refuses: (request) => UsageReports.refusal(request, command),
  takesSteers: true,
  isRestartable: true,
  isStart: ({ _tag }) => _tag === "ModelCalled",
  repeats: () => false,
  writesFreely: true
})
