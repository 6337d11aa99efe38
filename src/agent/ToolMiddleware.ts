import { isDeepStrictEqual } from "node:util"
import * as Effect from "effect/Effect"
import * as FiberRef from "effect/FiberRef"
import * as Predicate from "effect/Predicate"
import * as Task from "../actor/Task.js"
import * as Envelope from "../run/Envelope.js"
import type { Call } from "../run/Message.js"
import type { Ending } from "../run/RunRecord.js"
import * as Text from "../run/Text.js"
import * as Images from "../tools/Images.js"
import * as Invocation from "../tools/Invocation.js"
import * as Misuse from "../tools/Misuse.js"
import { asResult, ToolError } from "../tools/Tool.js"
import { ASK_PARENT, REPORT_OUTCOME } from "./Handoff.js"
import type { LoopContext } from "./LoopContext.js"
import type { Answer } from "./LoopTool.js"
import type { ToolCall } from "./Middleware.js"
import { ToolInvocation } from "./Toolbox.js"
import type { OpenCall } from "./Transcript.js"

type Next = (call: ToolCall) => Effect.Effect<string, ToolError>

/** An answer, with the input that the tool got if that was not the model's: `null` if the tool did not answer. */
export type Passed = Answer & { readonly input?: Call["input"] | null }

/** The children's endings in an answer, as the model would read them. */
const envelopesOf = ({ endings = [] }: Answer): string =>
  Envelope.notices(endings)
    .map((notice) => `${Envelope.render(notice)}\n`)
    .join("")

/** An ending is taken into the transcript all the same, or it would come again whole. */
const emptied = ({ id, record }: Ending): Ending => ({
  id,
  record: { ...record, outcome: "(See below.)", result: null, files: [], worktree: null }
})

/** What is left of the tool's own answer in the text that the middleware gave: each ending and image that it still names. */
const merge = (text: string, own: Answer): Answer => {
  const envelopes = envelopesOf(own)
  if (text === envelopes + own.text) return own
  const images = own.images?.filter((image) => text.includes(Images.placeholder(image)))
  return text.includes(envelopes)
    ? { text: text.replace(envelopes, ""), endings: own.endings, images }
    : { text, endings: own.endings?.map(emptied), images }
}

/** Answers a call through the middleware, whose own time before and after the tool each has the tool's deadline. */
export const through = (
  context: LoopContext,
  { call, index }: OpenCall,
  answer: (input: Call["input"]) => Effect.Effect<Answer, ToolError>
): Effect.Effect<Passed, ToolError> => {
  const { id, name } = call
  const { id: run, agent, session } = context.journal.state
  const { toolTimeoutMs } = context.agent.settings
  // A run's report is read from the reply in its journal, so only the tool can say that it will do.
  const isClosing = name === REPORT_OUTCOME || name === ASK_PARENT

  const passed = Task.run(() => {
    let own: Passed = { text: "", input: null }
    let inTool = 0
    const message = `The middleware for ${name} gave no answer in ${Text.duration(toolTimeoutMs)}. The call may have run.`
    const alarm = context.clock.alarm(() => task.unsafeStop(new ToolError({ message })))
    const count = (by: number): Effect.Effect<void> =>
      Effect.sync(() => alarm.set((inTool += by) === 0 ? toolTimeoutMs : Infinity))

    const last: Next = (given) =>
      Effect.suspend(() => {
        // A fiber that a middleware left behind must not run a call that has its result.
        if (task.reason !== undefined) return Effect.interrupt
        if (!Predicate.isRecord(given?.input))
          throw Misuse.wrongType("What `next` of a middleware takes", given, "the call")
        const { input } = given
        if (given.name !== name) throw new TypeError(`A middleware cannot send a call of ${name} to another tool.`)
        if (isClosing && !isDeepStrictEqual(input, call.input))
          throw new TypeError(
            `A tool middleware cannot change the input of ${name}. Change the reply in a model middleware.`
          )
        const answered = Effect.map(answer(input), (result) => {
          own = { ...result, input }
          return envelopesOf(result) + result.text
        })
        return Effect.acquireUseRelease(
          count(1),
          () => answered,
          () => count(-1)
        )
      })
    const chain = context.middleware.tool.reduceRight<Next>(
      (next, middleware) => (each) => asResult(Effect.suspend(() => middleware(each, next))),
      last
    )

    const invocation = new ToolInvocation(context.access, id)
    // A copy, so that the transcript keeps what the model wrote.
    const first = { run, agent, session, id, name, input: structuredClone(call.input) }
    const work = Effect.flatMap(FiberRef.set(Invocation.ref, invocation), () => chain(first))
    const task = context.fork(`the middleware for ${name}`, work, index)
    alarm.set(toolTimeoutMs)
    return {
      task,
      settle: (exit) => {
        alarm.clear()
        return Effect.map(exit, (text): Passed => {
          const merged = merge(text, own)
          return {
            ...merged,
            images: [...(merged.images ?? []), ...(invocation.images ?? [])],
            input: own.input ?? null
          }
        })
      }
    } satisfies Task.Started<string, ToolError, Passed, ToolError>
  })
  return Effect.tap(passed, ({ input }) => (isClosing && input === null ? answer(call.input) : Effect.void))
}
