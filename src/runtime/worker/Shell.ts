import * as Effect from "effect/Effect"
import * as Advice from "../../agent/Advice.js"
import * as Environment from "../../agent/Environment.js"
import * as Template from "../../agent/Template.js"
import type { Origin } from "../../run/Cause.js"
import type { EventOf } from "../../run/Event.js"
import type { RunState } from "../../run/RunState.js"
import * as Text from "../../run/Text.js"
import * as Digest from "../../tools/Digest.js"
import type { Confine } from "../../tools/Invocation.js"
import * as Process from "../../tools/Process.js"
import { ToolError } from "../../tools/Tool.js"
import type { WorkerContext } from "../Runtime.js"

// What `command`, `setup`, `accept` and `apply` share.

const MAX_OUTPUT = 8000

/** How a shell says that a program is missing, or is not executable. */
const CANNOT_RUN: ReadonlyArray<number | null> = [126, 127]

/** How a step came out. */
export type Checked = Pick<EventOf<"Checked">, "passed" | "output" | "cannotRun">

/** A `setup` that the shell could not run. */
export class CannotSetUp extends ToolError {}

/** The cause of a run whose resources could not be opened. */
export const causeOf = (error: ToolError): Origin => ({
  _tag: "Crashed",
  message: error.message,
  ...(error instanceof CannotSetUp && { cannotRun: true })
})

/** What a command that works for a run finds in its environment. */
export const environment = ({ id, item, worktree }: RunState): Record<string, string | undefined> => ({
  SUBAGENT_ID: id,
  SUBAGENT_ITEM: item === null ? "" : Template.asVariable(item),
  SUBAGENT_WORKTREE: worktree ?? ""
})

/** How a command ended, in words. */
export const exitOf = ({ code, signal, flooded }: Process.Result): string =>
  flooded
    ? "was stopped for a flood of output"
    : signal === null
      ? `exited with status ${code}`
      : `was ended by ${signal}`

/** Runs a command before or after the work, within `tool_timeout`. Its intent is stored first, and its result after. */
export const step = (
  run: WorkerContext,
  step: EventOf<"Checked">["step"],
  options: Process.Options,
  confine: Confine = Effect.succeed([])
): Effect.Effect<Checked> =>
  Effect.suspend(() => {
    const { journal } = run
    const { toolTimeoutMs } = run.agent.settings
    const fit = (output: string): string => Text.abridge(run.redact(output.trim()), MAX_OUTPUT)
    const env = { ...Environment.fill(run.agent.env), ...environment(journal.state), ...options.env }
    let soFar = ""
    const verdict = (exit: Process.Result): Checked => {
      const passed = exit.code === 0 && !exit.flooded
      const output = fit(exit.output)
      if (passed) return { passed, output }
      const failed = { passed, output: `${output}\n(\`${step}\` ${exitOf(exit)}.)`.trim() }
      return step !== "apply" && CANNOT_RUN.includes(exit.code) ? { ...failed, cannotRun: true } : failed
    }
    const command = confine.pipe(
      Effect.flatMap((under) => Process.run({ ...options, env, under, onOutput: (text) => (soFar += text) })),
      Effect.scoped,
      Effect.map(verdict)
    )
    journal.record({ _tag: "Checking", step, command: Digest.ofText(options.command) })
    return Effect.zipRight(journal.stored, run.kind.check?.(run, step) ?? command).pipe(
      Effect.timeoutFail({
        duration: toolTimeoutMs,
        onTimeout: () => ({
          message: `\`${step}\` timed out after ${Text.duration(toolTimeoutMs)}.${Advice.soFar(fit(soFar))}`
        })
      }),
      Effect.catchAll(({ message }) => Effect.succeed<Checked>({ passed: false, output: message })),
      Effect.tap((checked) => journal.record({ _tag: "Checked", step, ...checked }))
    )
  })
