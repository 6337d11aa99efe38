import * as Cause from "../run/Cause.js"
import * as Text from "../run/Text.js"

// What the runtime says to a model. Every character here is paid for in every later request, so it is kept short.

const PURPOSE = "A call's `purpose` is one line on what you are doing."

export const SUBAGENT = [
  "You are a subagent, and nobody watches this chat.",
  "When you are done, call report_outcome with all that your parent needs, failures included.",
  PURPOSE
].join(" ")

export const CODING_AGENT =
  "You are a subagent, and nobody watches this chat. Your last message is your report: put in it all that your parent needs, failures included."

export const COORDINATOR = `The user sees only your last message, so make it the whole answer. ${PURPOSE}`

export const FORKED =
  "The conversation above is your parent's, with its tools and its subagents. Use what it has learned, and do only this task:\n\n"

export const SAY_SOMETHING = "Your reply was empty. Say what you did and what you found."
export const RESULT_DUE = "This task ends only with a call to report_outcome that has a `result`."
export const REPORT_AGAIN = "Your run goes on: deal with what has just arrived, then report."
export const WRAP_UP = "You are out of turns, and no more tools will run. Report now what is done and what is left."

export const TRY_AGAIN = "Your last reply never arrived. Give it again."
export const SMALLER_PARTS =
  "If it held a long tool call, split it: write about 250 lines a call, and add the rest with `append`."
export const CUT_OFF = `Your last reply hit the output limit, so none of it ran. Make it shorter. ${SMALLER_PARTS}`
export const RAMBLED = "Your last reply repeated itself up to the output limit, and was dropped. Say it once, and stop."
export const NO_CALL =
  "Your last reply was to call a tool and held no real call, so nothing ran. A call written as text does nothing: use the tool itself. To quote such text, put it in a code fence, with your own words around it."

export const OUTCOME_UNKNOWN =
  "Outcome unknown: the run was interrupted after this call had started. Check its effects before you repeat it."
export const NOT_RUN = "Not run: the run ended first."

export const steer = (text: string): string => `Message from whoever launched you:\n${text}`

export const crashed = (message: string): string => `The run was restarted after a crash: ${message}`

export const toolCrashed = (tool: string, message: string): string =>
  `${tool} crashed, from a bug in its own code: ${message}\nIt may have done part of its work. Check before you repeat it.`

export const repeating = (tool: string, count: number): string =>
  `${tool} has failed ${count === 1 ? "once" : `${count} times`} in this way, and the next time stops the run. ` +
  "Change your approach, or report what is in the way."

export const goingInCircles = (tool: string, stops: boolean): string =>
  `${tool} keeps giving the same answer to the same call. Do something else, or report.` +
  (stops ? " Going on like this stops the run." : " If you are waiting for a change, wait longer between calls.")

export const soFar = (output: string): string => output.trim() && `\nIts output so far:\n${output}`

export const timedOut = (tool: string, ms: number, output: string): string =>
  `${tool} timed out after ${Text.duration(ms)}, and was stopped.${soFar(output)}`

/** The output in a result that `timedOut` wrote, or `undefined` for any other. */
export const outputOfTimedOut = (tool: string, result: string): string | undefined =>
  result.startsWith(`${tool} timed out after `) ? result.split("\n").slice(2).join("\n") : undefined

export const imagesRefused = (message: string): string =>
  `The images of your tool results, or from before your task, were refused, so do without them: ${message}`

export const rework = (output: string): string =>
  `The acceptance test rejected your work. Fix it, then report again.\n${output}`

export const resumed = (after: Cause.Cause): string => {
  if (after._tag === "NeedsInput") return "No answer came. Decide for yourself, say what you assumed, and carry on."
  if (after._tag === "Completed") return "You were resumed. Finish anything that is left, then report again."
  return `You were resumed. ${Cause.describe(after)}\nCarry on from where you stopped.`
}

/** For a run that goes on after its worktree was merged or cleaned up. */
export const NEW_WORKTREE =
  "Your worktree was removed, and you have a new one. It may lack the changes that you made before: check, and make again those that you need."

/** Whether a steer is one of the two above, as any release has worded them, and not a person's or a parent's. */
export const isOwnSteer = (text: string): boolean =>
  /^(You were resumed|No answer came)\. |^Your worktree was removed, /.test(text)
