// Each event in words, for the terminal and the dashboard. A browser loads this folder, so it imports only types from
// the library. The text is as a model or a tool wrote it, and each view must make it safe to show.
import type { Cause, Event, EventOf, Message, ReplyPart } from "../index.js"
import { duration } from "./Duration.js"

/** One item of a transcript. */
export interface Passage {
  readonly voice: "person" | "model" | "tool" | "subagent" | "runtime" | "trouble"
  readonly title: string
  /** A few more words for the title, in a view that has room for them. */
  readonly aside?: string | undefined
  readonly body?: string | undefined
  /** A call's arguments, which stand for the body if there is none. Each view lays them out in its own way. */
  readonly input?: unknown
  /** Whether the body is worth showing even in a view that can fold it away. */
  readonly isProminent?: boolean
  /** Whether a view that is not live leaves it out. Most of these are repeated by a later passage. */
  readonly isLiveOnly?: boolean
}

/** What is said of one event. */
export interface Wording {
  readonly passages: ReadonlyArray<Passage>
  /** A line of progress, to follow the run's name. Most events are not worth one. */
  readonly progress?: string | undefined
}

/** Puts a cause into words. The library's own function for that would bring Effect into the browser. */
export type DescribeCause = (cause: Cause.Cause) => string

/** The text with a capital first letter. */
export const capitalize = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1)

const TOLD: Record<EventOf<"Told">["kind"], string> = {
  steer: "Message",
  advice: "Advice",
  nudge: "Reminder",
  "wrap-up": "Asked to wrap up",
  rework: "Sent back for rework",
  notes: "Its notes",
  roster: "Its live subagents",
  tools: "How to use its tools"
}

const RESULT: Record<EventOf<"ToolFinished">["status"], string> = {
  ok: "Result of",
  error: "Error from",
  interrupted: "No result from"
}

const ofNotices = (notices: EventOf<"Notified">["notices"] = []): ReadonlyArray<Passage> =>
  notices.map(({ handle, agent, run, status, durationMs, text, length }) => ({
    voice: "subagent",
    title: `From its subagent ${handle} (${agent}, ${run}), ${status}`,
    aside: `after ${duration(durationMs)}`,
    body: text.length < length ? `${text}\n[It was given ${text.length} of ${length} characters.]` : text,
    isProminent: true
  }))

const ofPart = (part: ReplyPart): Passage => {
  if (part._tag === "Text") return { voice: "model", title: "Says", body: part.text, isProminent: true }
  if (part._tag === "Reasoning") return { voice: "model", title: "Thinks", body: part.text }
  const { name, input, malformed } = part
  const aside = typeof input["purpose"] === "string" ? input["purpose"] : undefined
  return { voice: "tool", title: `Calls ${name}`, aside, body: malformed, input }
}

const ofEarlier = (message: Message): ReadonlyArray<Passage> => {
  if (message.role === "user") return [{ voice: "person", title: "Message", body: message.text }]
  if (message.role === "assistant") return message.parts.map(ofPart)
  return message.results.map(({ name, text }) => ({ voice: "tool", title: `${RESULT.ok} ${name}`, body: text }))
}

const beforeTask = ({ history = [], fork }: EventOf<"Briefed">): ReadonlyArray<Passage> =>
  fork === undefined
    ? history
        .flatMap(ofEarlier)
        .map((passage) => ({ ...passage, title: `Earlier: ${passage.title}`, isProminent: false }))
    : [{ voice: "runtime", title: `Starts from the conversation of ${fork.run}` }]

const CUT: Passage = { voice: "trouble", title: "Cut at the output cap", isLiveOnly: true }

const one = (voice: Passage["voice"], title: string, more?: Partial<Passage>): Wording => ({
  passages: [{ voice, title, ...more }]
})

/** The same words in the transcript and as progress. */
const announced = (voice: Passage["voice"], progress: string): Wording => ({
  ...one(voice, capitalize(progress)),
  progress
})

const ofStep = ({ key, status, value }: EventOf<"StepFinished">): Wording => {
  if (status === "not-run") return one("runtime", `The step "${key}" was stopped before it began`)
  const body = typeof value === "string" ? value : JSON.stringify(value)
  return status === "ok"
    ? one("tool", `Result of the step "${key}"`, { body })
    : { ...one("trouble", `Error from the step "${key}"`, { body }), progress: `failed its step "${key}": ${body}` }
}

/** The words for an event. Streamed text has none here, because `Transcript` joins its pieces. */
export const describe = (event: Event, describeCause: DescribeCause): Wording => {
  switch (event._tag) {
    case "Launched":
      return {
        ...one("person", "Task", { body: event.task, isProminent: true, isLiveOnly: true }),
        progress: event.model === null ? "launched" : `launched on ${event.model}`
      }
    case "Briefed":
      return {
        passages: [
          { voice: "runtime", title: "Instructions", body: event.system },
          ...beforeTask(event),
          { voice: "runtime", title: "Prompt", body: event.prompt },
          ...event.images.map(({ name }): Passage => ({ voice: "runtime", title: `Image ${name}` }))
        ]
      }
    case "Steered":
      return one("person", "Message sent", { body: event.text, isProminent: true, isLiveOnly: true })
    case "Told":
      return one("runtime", TOLD[event.kind], { body: event.text })
    case "Notified":
      return { passages: ofNotices(event.notices) }
    case "ModelReplied":
      return { passages: [...event.parts.map(ofPart), ...(event.cut ? [CUT] : [])] }
    case "Connected":
      return one("runtime", `Worked by ${event.agent}, in its session ${event.session}`)
    case "CallAdded":
      return { passages: [ofPart(event.call)] }
    case "ToolStarted":
      return { passages: [], progress: event.purpose ?? event.name }
    case "ToolFinished": {
      const voice = event.status === "ok" ? "tool" : "trouble"
      const title = `${RESULT[event.status]} ${event.name}`
      return { passages: [{ voice, title, body: event.text }, ...ofNotices(event.notices)] }
    }
    case "Retrying": {
      const title = `trying again in ${duration(event.delayMs)}`
      const more = { aside: `retry ${event.attempt}`, body: event.message, isProminent: true }
      return { ...one("trouble", capitalize(title), more), progress: `${title}: ${event.message}` }
    }
    case "Compacted":
      return event.without === "history"
        ? one("runtime", "Messages from before its task were left out to fit the context")
        : one("runtime", "Old tool output was shortened to fit the context")
    case "ModelChanged":
      return announced("runtime", `goes on with ${event.to}, in place of ${event.from}`)
    case "CoolingDown":
      return announced("trouble", `waits for ${event.provider} to cool down after a rate limit or an overload`)
    case "ApprovalRequested":
      return one("runtime", `Asks to call ${event.tool}`, { input: event.input, isLiveOnly: true })
    case "ApprovalDecided":
      return one(
        "runtime",
        `${event.approved ? "Approved" : "Denied"}${event.by ? ` by ${event.by}` : ""}: ${event.reason}`
      )
    case "StepStarted":
      return announced("tool", `runs the step "${event.key}"`)
    case "StepFinished":
      return ofStep(event)
    case "WaitStarted": {
      const { on, key, until, at } = event
      if (on === "sleep")
        return announced("runtime", `sleeps ${until === null ? "for ever" : `for ${duration(until - at)}`} ("${key}")`)
      return announced(
        "runtime",
        `waits ${until === null ? "" : `up to ${duration(until - at)} `}for the signal "${key}"`
      )
    }
    case "WaitEnded":
      if (event.on === "sleep") return announced("runtime", `wakes up ("${event.key}")`)
      if (event.by === "signal") return announced("runtime", `takes the signal "${event.key}"`)
      return announced("trouble", `stops waiting for the signal "${event.key}", which did not come in time`)
    case "Signalled":
      return one("person", `Signal "${event.key}"`, { body: JSON.stringify(event.value), isProminent: true })
    case "SignalRefused":
      return announced("trouble", `refuses a signal "${event.key}": ${event.problem}`)
    case "Checked": {
      const { step, passed, output: body } = event
      if (passed) return one("runtime", `Its ${step} command passed`, { body })
      const progress = `failed its ${step} command: ${body}`
      return { ...one("trouble", `Its ${step} command failed`, { body }), progress }
    }
    case "Taken": {
      const title = `Taken by the worker ${event.worker}`
      if (!event.lost) return one("runtime", title)
      const progress = `lost its worker, and goes on at ${event.worker}`
      return { ...one("trouble", `${title}, from one that was lost`), progress }
    }
    case "Released":
      return one("runtime", "Handed over by its worker")
    case "Suspended":
      return announced("trouble", `the process was suspended for ${duration(event.ms)}`)
    case "Abandoned":
      return one("trouble", `Left behind, because it would not stop: ${event.what}`)
    case "Ended": {
      const cause = describeCause(event.cause)
      const outcome: Passage = { voice: "runtime", title: "Handed back", body: event.outcome, isLiveOnly: true }
      return { passages: [{ voice: "runtime", title: `Ended: ${cause}` }, outcome] }
    }
    case "Resumed":
      return announced("person", "resumed")
    case "Isolated":
    case "Working":
    case "Waiting":
    case "ModelCalled":
    case "Streamed":
    case "ModelFailed":
    case "ToolsChanged":
    case "ToolsFound":
    case "Noted":
    case "Planned":
    case "Masked":
    case "Budgeted":
    case "Checking":
    case "InputsChanged":
      return { passages: [] }
  }
}
