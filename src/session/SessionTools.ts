import * as Deferred from "effect/Deferred"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import type { Refused } from "../admission/Refused.js"
import type { Answer, CallContext, LoopTool } from "../agent/LoopTool.js"
import * as ChildAccess from "../delegation/ChildAccess.js"
import * as DelegationTools from "../delegation/DelegationTools.js"
import * as Roster from "../delegation/Roster.js"
import type { ToolSpec } from "../model/Model.js"
import type { Ending, RunRecord } from "../run/RunRecord.js"
import * as Text from "../run/Text.js"
import * as ChildControl from "../runtime/ChildControl.js"
import type * as Control from "../runtime/Control.js"
import type { Parent, Runtime } from "../runtime/Runtime.js"
import type { Child } from "../runtime/run/Children.js"
import { StoreError } from "../store/Store.js"
import type { ToolError } from "../tools/Tool.js"
import * as Inbox from "./Inbox.js"
import * as Recovery from "./Recovery.js"
import type { AsParent, Caller, LoadedSession } from "./Sessions.js"

/** One call of a delegation tool, in steps, for a host whose answer may fail to reach its model. */
export interface ToolCall {
  /** Makes the call. The endings in the answer stay in the inbox. */
  readonly answer: Effect.Effect<string, ToolError>
  /** Takes those endings out of the inbox, once the answer is on its way. */
  readonly acknowledge: Effect.Effect<void>
  /** The runs that the call has launched or named so far, as they are now. */
  readonly runs: Effect.Effect<ReadonlyArray<RunRecord>, Control.Unreachable>
}

/** A delegation tool for a chat loop of your own. Its result, or its error's message, is for the model. */
export interface SessionTool extends ToolSpec {
  /** Answers and acknowledges. */
  call(input: unknown): Effect.Effect<string, ToolError>
  /** The same call in steps, so that its endings are acknowledged only once the answer has gone out. */
  prepare(input: unknown): ToolCall
}

/** How a session's tools reach it. */
export interface Access {
  readonly caller: Caller
  readonly use: Inbox.Use
  readonly asParent: AsParent
}

/** Puts a call's answer into words. */
export type Wording = (answer: Effect.Effect<Answer, ToolError>) => Effect.Effect<string, ToolError>

const alone: Wording = Effect.map(({ text, endings = [] }) => Inbox.forModel(endings) + text)

const stillRunning = (waited: Duration.DurationInput, records: ReadonlyArray<RunRecord>): Answer => ({
  text: [
    `Still running after ${Text.duration(Duration.toMillis(waited))}. Nothing is lost, and nothing needs sending again.`,
    ...records.map(Roster.status),
    records.length === 0 ? "To see what has started, call manage_subagents list." : Roster.howToWait(records)
  ].join("\n")
})

type Failure = ToolError | StoreError | Refused

/** Makes a call in the background. If the caller leaves, what it asked for still happens, and only the waiting stops. */
const detached = Effect.fnUntraced(function* (
  runtime: Runtime,
  call: (wait: CallContext["wait"]) => Effect.Effect<Answer, Failure>
) {
  const answer = yield* Deferred.make<Answer, Failure>()
  const left = yield* Deferred.make<never>()
  const whole = call((_, effect) => Effect.raceFirst(effect, Deferred.await(left)))
  return yield* Effect.acquireUseRelease(
    Effect.sync(() => runtime.background("a delegation call", Effect.intoDeferred(whole, answer))),
    () => Deferred.await(answer),
    () => Deferred.interrupt(left)
  )
})

/** The delegation tools of one session. */
export const make = (
  { caller, use, asParent }: Access,
  wording: Wording = alone
): Effect.Effect<ReadonlyArray<SessionTool>, StoreError> => {
  const { sessions, options } = caller
  const { runtime } = sessions
  const { longestWait } = options
  const operator: Parent["operator"] = {
    resume: (row, text) => Recovery.one(caller, row, { text, fresh: false, named: true })
  }
  const withOperator = (parent: Parent): Parent => (options.operator === true ? { ...parent, operator } : parent)

  const collect = (loaded: LoadedSession, endings: ReadonlyArray<Ending>): Effect.Effect<void, StoreError> => {
    // The ending of a run's child stays for that run.
    const ids = endings.flatMap(({ id, record }) => (record.parent === null ? id : []))
    const elsewhere = options.operator === true ? ids.filter((id) => !loaded.children.isPending(id)) : []
    const own = loaded.children.collect(ids)
    return elsewhere.length === 0 ? own : Effect.zipRight(own, runtime.store.collect(elsewhere))
  }

  const prepare = (loopTool: LoopTool<Parent>, input: unknown): ToolCall => {
    let targets: ReadonlyArray<Pick<Child, "id" | "handle">> = []
    let given: ReadonlyArray<Ending> = []
    const about: CallContext["about"] = (named) => {
      targets = named
    }
    const runs = Effect.suspend(() => Effect.forEach(targets, (child) => ChildControl.record(runtime, child)))
    const answer = (callContext: Pick<CallContext, "wait" | "isDetached">): Effect.Effect<Answer, Failure> =>
      asParent((parent) => loopTool.answer(input, withOperator(parent), { ...callContext, key: undefined, about }))
    const inTime: Effect.Effect<Answer, Failure | Control.Unreachable> =
      longestWait === undefined
        ? answer({ wait: (_, effect) => effect })
        : detached(runtime, (wait) => answer({ wait, isDetached: true })).pipe(
            Effect.timeout(longestWait),
            Effect.catchTag("TimeoutException", () => Effect.map(runs, (records) => stillRunning(longestWait, records)))
          )
    return {
      runs,
      answer: wording(
        Effect.tap(ChildAccess.asResult(inTime), ({ endings = [] }) => {
          given = endings
        })
      ),
      acknowledge: use((loaded) => collect(loaded, given)).pipe(Effect.ignoreLogged, Effect.uninterruptible)
    }
  }

  const offered = asParent((parent) => Effect.succeed(DelegationTools.forParent(withOperator(parent))))
  return Effect.mapBoth(offered, {
    // A list of tools can fail in no other way.
    onFailure: ({ message }) => new StoreError({ message }),
    onSuccess: (loopTools) =>
      loopTools.map((loopTool) => ({
        ...loopTool.spec,
        prepare: (input: unknown) => prepare(loopTool, input),
        call: (input: unknown) =>
          Effect.suspend(() => {
            const { answer, acknowledge } = prepare(loopTool, input)
            return Effect.zipLeft(answer, acknowledge)
          })
      }))
  })
}
