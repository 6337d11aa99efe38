import * as Cause from "effect/Cause"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as FiberId from "effect/FiberId"
import * as Predicate from "effect/Predicate"
import * as Json from "../run/Json.js"
import type { Call } from "../run/Message.js"
import * as Text from "../run/Text.js"
import { explain, type ToolError } from "../tools/Tool.js"
import * as Advice from "./Advice.js"
import { argumentsOf } from "./Circling.js"
import { MAX_IMAGES } from "./Compaction.js"
import type { Journal, LoopContext } from "./LoopContext.js"
import { type Answer, type CallContext, type LoopTool, type Order, refuse } from "./LoopTool.js"
import type { Answered } from "./Repeats.js"
import type { Toolbox } from "./Toolbox.js"
import { type Passed, through } from "./ToolMiddleware.js"
import type { OpenCall } from "./Transcript.js"

/** A finished call. If its answer has endings, it is not in the journal yet: they are cut once the batch is known. */
export interface Finished extends Answered, Answer {
  readonly index: number
}

/** The most that one call may put into the context, the journal and memory. */
const MAX_RESULT = 50_000

const isSerial = (order: Order): boolean => order === "ordered" || order === "write"

const waitsFor = (later: Job, earlier: Job): boolean => {
  if (later.order === "last") return earlier.order !== "last" || earlier.index < later.index
  if (earlier.index >= later.index) return false
  return earlier.order === "write" || (isSerial(earlier.order) && isSerial(later.order))
}

interface Job extends OpenCall {
  readonly loopTool: LoopTool<LoopContext> | string
  readonly order: Order
  /** What its result says besides the answer. */
  readonly note: string | undefined
}

/** A job among others of its turn. */
interface Member {
  readonly job: Job
  readonly done: Deferred.Deferred<void>
  after: ReadonlyArray<Member>
  state: "unfinished" | "waiting" | "finished"
}

/** Gives a call the result that it never got. */
export const interrupt = (journal: Journal, { index, call, started }: OpenCall): void => {
  const text = started ? Advice.OUTCOME_UNKNOWN : Advice.NOT_RUN
  journal.record({ _tag: "ToolFinished", call: index, name: call.name, text, status: "interrupted" })
}

const purposeOf = ({ input: { purpose } }: Call): string | null =>
  (Predicate.isString(purpose) && Text.line(purpose, 200)) || null

const wasAsked = ({ transcript }: Journal, tool: string): boolean =>
  transcript.approvals.some(({ request }) => request.tool === tool)

const answer = (context: LoopContext, job: Job, callContext: CallContext): Effect.Effect<Passed, ToolError> => {
  const { call, loopTool, index } = job
  // The intent is stored before the effect, so that a crash can never hide that the call started.
  const start = Effect.suspend(() => {
    context.journal.record({ _tag: "ToolStarted", call: index, name: call.name, purpose: purposeOf(call) })
    return context.journal.stored
  })
  if (Predicate.isString(loopTool)) return Effect.zipRight(start, refuse(loopTool))
  if (call.malformed !== undefined) {
    const problem = call.malformed === Json.TOO_DEEP ? Json.TOO_DEEP : "not a JSON object"
    return Effect.zipRight(start, refuse(`The arguments for ${call.name} are ${problem}.`))
  }
  const run = Effect.flatMap(start, () => {
    if (context.middleware.tool.length === 0) return loopTool.answer(call.input, context, callContext)
    let times = 0
    // Each further time that a middleware runs the tool has an intent of its own.
    const next = (input: Call["input"]): Effect.Effect<Answer, ToolError> =>
      Effect.flatMap(times++ === 0 ? Effect.void : start, () => loopTool.answer(input, context, callContext))
    return Effect.flatMap(context.slots.acquire, () => through(context, job, next))
  })
  // A call that was waiting for a yes still needs it, whatever the agent says today.
  const needsYes = wasAsked(context.journal, call.name) ? Effect.succeed(true) : loopTool.needsApproval?.(call, context)
  if (needsYes === undefined) return run
  return Effect.if(needsYes, {
    onFalse: () => run,
    onTrue: () =>
      Effect.flatMap(callContext.wait("approval", context.approval(job)), (denial) =>
        denial === undefined ? run : refuse(`${call.name} was denied, and did not run: ${denial}`)
      )
  })
}

const finish = (context: LoopContext, job: Job, given: Passed, failed: boolean): Finished => {
  const { index, call, order, note } = job
  const { endings } = given
  const hasEndings = endings !== undefined && endings.length > 0
  const images = given.images?.slice(0, MAX_IMAGES - context.journal.transcript.openImages)
  const isShort = images?.length !== given.images?.length
  const more = isShort ? `[Not all its images are shown: a turn may bring ${MAX_IMAGES}.]` : note
  const own = Text.abridge(context.redact(given.text), MAX_RESULT)
  const text = more === undefined || failed ? own : `${own}\n${more}`.trimStart()
  const { input = call.input } = given
  const wrote = order === "write" && !failed && input !== null
  if (!hasEndings) {
    const path = input?.["path"]
    const status = failed ? "error" : "ok"
    const plain = { _tag: "ToolFinished", call: index, name: call.name, text: text || "(no output)", status } as const
    const event = wrote && Predicate.isString(path) ? { ...plain, wrote: path } : plain
    context.journal.record(images?.length ? { ...event, images } : event)
  }
  return { index, call, text, endings, failed, hasEndings, wrote, changed: !failed && (isSerial(order) || hasEndings) }
}

/** A defect is logged, and crashes the worker. A call that will not be made again gets the defect as its result. */
const crash = (context: LoopContext, job: Job, cause: Cause.Cause<never>): Effect.Effect<never> => {
  const { call, loopTool } = job
  if (Predicate.isString(loopTool) || !loopTool.repeatable(call.input)) {
    finish(context, job, { text: Advice.toolCrashed(call.name, explain(Cause.squash(cause))) }, true)
  }
  const told = `The tool ${call.name} of ${context.journal.state.id} has a defect. ${Cause.pretty(cause)}`
  return Effect.zipRight(Effect.logError(context.redact(told)), Effect.failCause(cause))
}

const perform = (context: LoopContext, job: Job, wait: CallContext["wait"]): Effect.Effect<Finished> => {
  const { index, call } = job
  const callContext = { key: `call:${context.journal.transcript.replies}.${index}`, index, id: call.id, wait }
  return Effect.matchCauseEffect(answer(context, job, callContext), {
    onSuccess: (given) => Effect.succeed(finish(context, job, given, false)),
    onFailure: (cause) =>
      Either.match(Cause.failureOrCause(cause), {
        onLeft: ({ message }) => Effect.succeed(finish(context, job, { text: message }, true)),
        onRight: (other) => (Cause.isDie(other) ? crash(context, job, other) : Effect.failCause(other))
      })
  })
}

/** The usual turn has one call, and then there is no order to keep. */
const alone = (context: LoopContext, job: Job): Effect.Effect<ReadonlyArray<Finished>> =>
  Effect.map(
    perform(context, job, (on, wait) => context.slots.whileWaiting(on, wait)),
    (finished) => [finished]
  )

const together = (context: LoopContext, jobs: ReadonlyArray<Job>): Effect.Effect<ReadonlyArray<Finished>> => {
  const members = jobs.map(
    (job): Member => ({ job, done: Deferred.unsafeMake(FiberId.none), after: [], state: "unfinished" })
  )
  for (const member of members) member.after = members.filter(({ job }) => waitsFor(member.job, job))
  context.slots.setBusy(true)

  const become = (member: Member, state: Member["state"]): Effect.Effect<void> =>
    Effect.sync(() => {
      member.state = state
      context.slots.setBusy(
        members.some((m) => m.state === "unfinished" && m.after.every((p) => p.state === "finished"))
      )
    })

  const inOrder = (member: Member): Effect.Effect<Finished> => {
    const wait: CallContext["wait"] = (on, effect) =>
      context.slots.whileWaiting(
        on,
        become(member, "waiting").pipe(Effect.zipRight(effect), Effect.ensuring(become(member, "unfinished")))
      )
    return Effect.forEach(member.after, ({ done }) => Deferred.await(done), { discard: true }).pipe(
      Effect.flatMap(() => perform(context, member.job, wait)),
      Effect.ensuring(become(member, "finished")),
      Effect.ensuring(Deferred.succeed(member.done, undefined))
    )
  }

  // A defect in one call lets the others finish, and keep their results, before it crashes the worker.
  const exits = Effect.forEach(members, (member) => Effect.exit(inOrder(member)), { concurrency: "unbounded" })
  return Effect.flatMap(exits, (all) => Effect.all(all))
}

/** Runs the calls of the last reply that have no result, together as far as their order allows. */
export const run = (context: LoopContext, toolbox: Toolbox): Effect.Effect<ReadonlyArray<Finished>> => {
  const { journal } = context
  const jobs: Array<Job> = []
  let made: Set<string> | undefined
  const noteOn = (call: Call, loopTool: Job["loopTool"]): string | undefined => {
    if (Predicate.isString(loopTool) || loopTool.onDuplicate === undefined) return undefined
    const key = JSON.stringify([call.name, Object.entries(argumentsOf(call)).sort(([a], [b]) => (a < b ? -1 : 1))])
    made ??= new Set()
    return made.size === made.add(key).size ? loopTool.onDuplicate(call.input) : undefined
  }
  for (const open of journal.transcript.openCalls) {
    const { index, call, started } = open
    const loopTool = toolbox.find(call.name)
    const known = !Predicate.isString(loopTool)
    if (started && !(known && loopTool.repeatable(call.input))) interrupt(journal, open)
    else
      jobs.push({
        index,
        call,
        started,
        loopTool,
        order: known ? loopTool.order : "free",
        note: noteOn(call, loopTool)
      })
  }
  const first = jobs[0]
  if (first === undefined) return Effect.succeed([])
  return jobs.length === 1 ? alone(context, first) : together(context, jobs)
}
