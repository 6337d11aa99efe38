import * as Effect from "effect/Effect"
import type * as CoreAgent from "../agent/Agent.js"
import type { Ended } from "../runtime/Handle.js"
import type * as Core from "../runtime/start/Launcher.js"
import type { Bytes } from "../tools/Attachment.js"
import type { Abortable, Calls } from "./Calls.js"
import * as Handle from "./Handle.js"

declare const types: unique symbol

/** An immutable definition: it takes an `Input`, and gives a `Result` or a `Failure`. */
export interface Agent<in Input = string, out Result = unknown, out Failure = unknown> {
  readonly name: string
  readonly description: string
  readonly [types]: (input: Input) => readonly [Result, Failure]
}

/** An agent of any input and result. */
export type AnyAgent = Agent<never>

/** A registered agent, or its name. By name, the input is the task as text. */
export type Target<Input, Result, Failure = unknown> = Agent<Input, Result, Failure> | string

/** What any launch takes. */
export interface LaunchOptions extends Core.Options<string | Bytes>, Abortable {}

/** The ways to launch runs. A launch rejects with `Refused`, before any model call. Whatever happens later is a value. */
export interface Launcher {
  /** Starts a run in the background. It belongs to the session or the parent, so a signal only keeps the launch from starting. */
  spawn<Input = string, Result = unknown, Failure = unknown>(
    agent: Target<Input, Result, Failure>,
    input: NoInfer<Input>,
    options?: LaunchOptions
  ): Promise<Handle.Handle<Result, Failure>>
  /** Starts one run for each item, all or none. `{{item}}` or `{{item.field}}` stands for it in the task. */
  spawnEach<Result = unknown, Failure = unknown>(
    agent: Target<string, Result, Failure>,
    task: string,
    items: ReadonlyArray<unknown>,
    options?: LaunchOptions
  ): Promise<ReadonlyArray<Handle.Handle<Result, Failure>>>
  /** Starts a run and waits for it. A signal aborts the run, as `ParentAbort`. */
  run<Input = string, Result = unknown, Failure = unknown>(
    agent: Target<Input, Result, Failure>,
    input: NoInfer<Input>,
    options?: LaunchOptions
  ): Promise<Ended<Result, Failure>>
  /** Like `run`, for many inputs at once. Every ending is a value, in the order of the inputs. */
  forEach<Input = string, Result = unknown, Failure = unknown>(
    agent: Target<Input, Result, Failure>,
    inputs: ReadonlyArray<NoInfer<Input>>,
    options?: LaunchOptions
  ): Promise<ReadonlyArray<Ended<Result, Failure>>>
  /** Like `forEach`, but the first run that does not complete aborts the others, and it rejects with `RunFailed`. */
  all<Input = string, Result = unknown>(
    agent: Target<Input, Result>,
    inputs: ReadonlyArray<NoInfer<Input>>,
    options?: LaunchOptions
  ): Promise<ReadonlyArray<Extract<Ended<Result>, { status: "completed" }>>>
  /** Makes every check of a launch, with or without items, and starts nothing. */
  plan(
    agent: Target<string, unknown>,
    task: string,
    options?: LaunchOptions & { readonly items?: ReadonlyArray<unknown> | undefined }
  ): Promise<ReadonlyArray<Core.Planned>>
}

/** An agent of the core, with its effects out of sight. */
export const hide = <Input, Result, Failure>(agent: CoreAgent.Any): Agent<Input, Result, Failure> =>
  agent as typeof agent & Agent<Input, Result, Failure>

/** The same object again. */
export const reveal = <Input, Result, Failure>(
  agent: Agent<Input, Result, Failure>
): CoreAgent.Agent<Input, Result, never, Failure> =>
  agent as typeof agent & CoreAgent.Agent<Input, Result, never, Failure>

const of = <Input, Result, Failure>(target: Target<Input, Result, Failure>): Core.Target<Input, Result, Failure> =>
  typeof target === "string" ? target : reveal(target)

/** The launcher for one of the core's. */
export const make = (core: Core.Launcher, calls: Calls): Launcher => ({
  spawn: (agent, input, options) =>
    calls.runWhole(
      Effect.map(core.spawn(of(agent), input, options), (handle) => Handle.make(handle, calls)),
      options
    ),
  spawnEach: (agent, task, items, options) =>
    calls.runWhole(
      Effect.map(core.spawnEach(of(agent), task, items, options), (all) => all.map((each) => Handle.make(each, calls))),
      options
    ),
  run: (agent, input, options) => calls.run(core.run(of(agent), input, options), options),
  forEach: (agent, inputs, options) => calls.run(core.forEach(of(agent), inputs, options), options),
  all: (agent, inputs, options) => calls.run(core.all(of(agent), inputs, options), options),
  plan: (agent, task, options) => calls.run(core.plan(of(agent), task, options), options)
})
