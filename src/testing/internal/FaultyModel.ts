import * as Effect from "effect/Effect"
import { REPORT_OUTCOME } from "../../agent/Handoff.js"
import type { Model, Models } from "../../model/Model.js"
import { type Part, textOf } from "../../run/Message.js"
import * as Usage from "../../run/Usage.js"
import type { InModel } from "../Fault.js"
import * as ScriptedModel from "../ScriptedModel.js"
import * as Step from "../Step.js"
import type { ModelCall, Witness } from "./Witness.js"

type Steps = ReadonlyArray<Step.Step>

const DETOUR = "Trying the broken tool."
const COVER_NOTE = "See above."

/** Whether a reply is one that a fault has put in before the one that was due. */
export const isDetour = (reply: ReadonlyArray<Part>, due: ReadonlyArray<Part>): boolean =>
  reply.length === 0 ? due.length > 0 : textOf(reply) === DETOUR && textOf(due) !== DETOUR

const STALLS = {
  "first-chunk": Step.keepAlive,
  streaming: Step.say("The start of a reply that stalls."),
  reasoning: Step.think("Thinking."),
  "buffered-call": Step.announce(REPORT_OUTCOME)
}

const isReport = (step: Step.Step): step is Extract<Step.Step, { _tag: "Call" }> =>
  step._tag === "Call" && step.name === REPORT_OUTCOME

const withCoverNote = (steps: Steps, { tools }: ScriptedModel.Request): Steps | undefined => {
  if (steps.some(isReport)) {
    return steps.flatMap((step) =>
      isReport(step)
        ? [Step.say(String(step.input["outcome"])), Step.call(REPORT_OUTCOME, { ...step.input, outcome: COVER_NOTE })]
        : step
    )
  }
  const isProse = steps.length > 0 && steps.every(({ _tag }) => _tag === "Say") && REPORT_OUTCOME in tools
  return isProse ? [...steps, Step.call(REPORT_OUTCOME, { outcome: COVER_NOTE })] : undefined
}

const withBufferedCall = (steps: Steps, ms: number, announces: boolean): Steps | undefined => {
  const call = steps.find((step) => step._tag === "Call")
  if (call === undefined) return undefined
  const late = announces
    ? [Step.announce(call.name), Step.pause(ms), Step.args(JSON.stringify(call.input))]
    : [Step.pause(ms), call]
  return steps.toSpliced(steps.indexOf(call), 1, ...late)
}

/** The reply with a fault in it, or `undefined` if the fault has to wait for another kind of reply. */
const spoil = (fault: InModel, steps: Steps, request: ScriptedModel.Request, announces: boolean): Steps | undefined => {
  switch (fault._tag) {
    case "Stall":
      return [STALLS[fault.phase], Step.hang]
    case "SlowReply":
      return [Step.pause(fault.ms), ...steps]
    case "BufferedCall":
      return withBufferedCall(steps, fault.ms, announces)
    case "CutStream":
      return [...steps, Step.cut]
    case "CutCall":
      return [...steps, Step.announce(REPORT_OUTCOME), Step.args('{"outcome": "'), Step.finishAtLength]
    case "RateLimit":
      return [Step.httpError(429, { message: "Injected rate limit" }, { "retry-after-ms": `${fault.retryAfterMs}` })]
    case "ProviderError":
      return [Step.httpError(fault.status, { message: "Injected error" })]
    case "ContextFull":
      return [Step.httpError(400, { message: "prompt is too long" })]
    case "EmptyReply":
    case "ModelDefect":
      return []
    case "CoverNote":
      return withCoverNote(steps, request)
    case "RepeatingToolError":
      return [Step.say(DETOUR), Step.call("broken_tool")]
  }
}

/** A scripted model with faults in its replies, whose every call is witnessed. `watch` does only that, to other models. */
export const make = (
  script: ScriptedModel.Script,
  options: ScriptedModel.Options,
  faults: ReadonlyArray<InModel>,
  witness: Witness
): Pick<ScriptedModel.ScriptedModel, "models" | "requests"> & { watch: (others: Models["Type"]) => Models["Type"] } => {
  const { world } = witness
  /** By run: the faults of its coming replies, and the results from before it was led astray. */
  const due = new Map<string, Array<InModel>>()
  const resultsBefore = new Map<string, ReadonlyArray<string>>()
  const announcing = new Set<string>()

  const withoutDetours = (request: ScriptedModel.Request): ScriptedModel.Request => {
    const earlier = resultsBefore.get(request.run)
    if (earlier === undefined) return request
    const isDetour = request.results[0]?.includes("broken_tool")
    const turn = request.turn - (request.text.split(DETOUR).length - 1)
    return { ...request, turn, results: isDetour ? earlier : request.results }
  }

  const { models, requests } = ScriptedModel.make((asked, all) => {
    const request = withoutDetours(asked)
    const steps = script(request, all)
    const coming = due.get(request.run) ?? []
    const [fault] = coming
    const spoilt = fault && spoil(fault, steps, request, announcing.has(request.run))
    if (fault === undefined || spoilt === undefined) return steps
    if (fault._tag === "RepeatingToolError") resultsBefore.set(request.run, request.results)
    witness.struck.add(fault)
    coming.shift()
    return spoilt
  }, options)

  const witnessed =
    (model: Model, faults: ReadonlyArray<InModel>): Model["call"] =>
    (request, onProgress) => {
      const { run } = request
      const begin = (): ModelCall => {
        const starting = faults.filter((fault) => fault.request === witness.modelCalls.length)
        due.set(run, [...starting.flatMap((f) => Array<InModel>(f.times ?? 1).fill(f)), ...(due.get(run) ?? [])])
        if (model.announcesCalls) announcing.add(run)
        const call: ModelCall = {
          ...witness.begin(run, model.name),
          mayHideCalls: !model.announcesCalls && request.tools.length > 0,
          request: { ...request, messages: [...request.messages] },
          content: undefined,
          contentAt: world.now,
          text: "",
          usage: Usage.none
        }
        witness.modelCalls.push(call)
        return call
      }
      const play = (call: ModelCall): ReturnType<Model["call"]> => {
        const reply = model.call(request, (progress) => {
          if (progress._tag === "Usage") call.usage = progress.usage
          else if (progress._tag !== "KeepAlive") [call.content, call.contentAt] = [progress._tag, world.now]
          if (progress._tag === "Text") call.text += progress.text
          onProgress(progress)
        })
        const isDefect = due.get(run)?.[0]?._tag === "ModelDefect"
        return isDefect
          ? Effect.zipRight(reply, Effect.dieMessage("Injected defect"))
          : Effect.tap(reply, ({ usage }) => void (call.usage = usage))
      }
      return Effect.acquireUseRelease(Effect.sync(begin), play, (call) => Effect.sync(() => (call.endedAt = world.now)))
    }

  const watch = (service: Models["Type"], faults: ReadonlyArray<InModel> = []): Models["Type"] => ({
    ...service,
    resolve: (name) => Effect.map(service.resolve(name), (model) => ({ ...model, call: witnessed(model, faults) }))
  })
  return { models: watch(models, faults), requests, watch }
}
