import * as EffectCause from "effect/Cause"
import * as Context from "effect/Context"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Predicate from "effect/Predicate"
import * as Policy from "../../admission/Policy.js"
import { Refused } from "../../admission/Refused.js"
import type { Agent, Any } from "../../agent/Agent.js"
import * as Cause from "../../run/Cause.js"
import type { Message } from "../../run/Message.js"
import type { Ending } from "../../run/RunRecord.js"
import type { StoreError } from "../../store/Store.js"
import type { Bytes } from "../../tools/Attachment.js"
import * as ChildControl from "../ChildControl.js"
import type * as Conversation from "../Conversation.js"
import * as Handle from "../Handle.js"
import type { Parent } from "../Runtime.js"
import type { Child } from "../run/Children.js"
import { type Assign, fromInputs, fromItems, keyed } from "./Assignments.js"
import * as Keys from "./Keys.js"
import * as Launch from "./Launch.js"
import * as Restore from "./Restore.js"

/** What any launch takes. */
export interface Options<Attachment = string> {
  /** Needed when the agent has a list of models, or none. */
  readonly model?: string | undefined
  /** Texts or images for the first turn: the paths of files, or `{ name, bytes }`. */
  readonly attachments?: ReadonlyArray<Attachment> | undefined
  /** Messages that come before the task, for an agent whose worker is a model. Their reasoning is left out. */
  readonly history?: ReadonlyArray<Message> | undefined
  /**
   * Launching again under the same key, even after a restart, gives the same runs, and carries on those whose caller
   * was interrupted. A fan-out with other inputs is refused.
   */
  readonly key?: string | undefined
}

type AnyOptions = Options<string | Bytes>

/** A launch that passed every check, and was not made. */
export interface Planned {
  readonly agent: string
  readonly model: string | null
  readonly task: string
}

/** A run of a fan-out did not complete, and the others were aborted. */
export class RunFailed extends Data.TaggedError("RunFailed")<{ readonly run: Handle.Ended }> {
  override get message(): string {
    return `${this.run.id} (${this.run.agent}) did not complete. ${Cause.describe(this.run.cause)}`
  }
}

/** A registered agent, or its name. By name, the input is the task as text. */
export type Target<Input, Result, Failure = unknown> = Agent<Input, Result, unknown, Failure> | string

/** The ways to launch runs. A launch fails only with a refusal: whatever happens after that is a value. */
export interface Launcher {
  /** Starts a run in the background. It belongs to the session or the parent, not to the calling fiber. */
  spawn<Input = string, Result = unknown, Failure = unknown>(
    agent: Target<Input, Result, Failure>,
    input: NoInfer<Input>,
    options?: AnyOptions
  ): Effect.Effect<Handle.Handle<Result, never, Failure>, Refused>
  /** Starts one run for each item, all or none. `{{item}}` or `{{item.field}}` stands for it in the task. */
  spawnEach<Result = unknown, Failure = unknown>(
    agent: Target<string, Result, Failure>,
    task: string,
    items: ReadonlyArray<unknown>,
    options?: AnyOptions
  ): Effect.Effect<ReadonlyArray<Handle.Handle<Result, never, Failure>>, Refused>
  /** Starts a run and waits for it. Interrupting the wait aborts the run, as `ParentAbort`. */
  run<Input = string, Result = unknown, Failure = unknown>(
    agent: Target<Input, Result, Failure>,
    input: NoInfer<Input>,
    options?: AnyOptions
  ): Effect.Effect<Handle.Ended<Result, Failure>, Refused>
  /** Like `run`, for many inputs at once. Every ending is a value, in the order of the inputs. */
  forEach<Input = string, Result = unknown, Failure = unknown>(
    agent: Target<Input, Result, Failure>,
    inputs: ReadonlyArray<NoInfer<Input>>,
    options?: AnyOptions
  ): Effect.Effect<ReadonlyArray<Handle.Ended<Result, Failure>>, Refused>
  /** Like `forEach`, but failing fast: the first run that does not complete aborts the others. */
  all<Input = string, Result = unknown>(
    agent: Target<Input, Result>,
    inputs: ReadonlyArray<NoInfer<Input>>,
    options?: AnyOptions
  ): Effect.Effect<ReadonlyArray<Extract<Handle.Ended<Result>, { status: "completed" }>>, Refused | RunFailed>
  /** Makes every check of a launch, with or without items, and starts nothing. */
  plan(
    agent: Target<string, unknown>,
    task: string,
    options?: AnyOptions & { readonly items?: ReadonlyArray<unknown> | undefined }
  ): Effect.Effect<ReadonlyArray<Planned>, Refused>
}

/** What a function agent launches its children with. While it waits for them, it holds no slot. */
export class Delegate extends Context.Tag("effect-subagents/Delegate")<Delegate, Launcher>() {}

/** What must be in memory of a session: its `counts` of launches and spending, or also its `children` and its inbox. */
export type Need = "counts" | "children"

/** How a launcher reaches its parent, which for a named session may have left memory. */
export interface Access {
  use<A, E>(f: (parent: Parent) => Effect.Effect<A, E>, need: Need): Effect.Effect<A, E | StoreError | Refused>
  /** Takes these endings out of the parent's inbox. */
  collect(endings: ReadonlyArray<string>, need: Need): Effect.Effect<void, StoreError>
  /** Wraps every wait for children. */
  waiting<A, E>(wait: Effect.Effect<A, E>): Effect.Effect<A, E>
  /** Hears of each message or decision that a handle gives to a child. */
  readonly onDirect?: () => void
}

type Completed<Result> = Extract<Handle.Ended<Result>, { status: "completed" }>

/** What is done with a launch once its agent and its assignments are known. */
type Next<A, E> = (parent: Parent, launch: Launch.Launch) => Effect.Effect<A, E>

const registered = (parent: Parent, target: Any | string): Either.Either<Any<never>, Refused> => {
  const name = Predicate.isString(target) ? target : target.name
  const agent = parent.tenant.agents.get(name)
  if (agent !== undefined && (agent === target || name === target)) return Either.right(agent)
  if (Predicate.isString(target)) return Policy.agentNamed(name, parent.delegates)
  const problem =
    agent === parent.runtime.config.agents.get(name)
      ? "it is not one of the `agents` that the runtime was given"
      : "the session has another agent of that name. Launch it by its name, or have `sessions` give this very object"
  return Either.left(Policy.refusal(target, "unknown-agent", problem))
}

const only = <A>([one]: ReadonlyArray<A>): Effect.Effect<A> => Effect.orDie(Effect.fromNullable(one))

/** Waits for the present round of each child. */
const rounds = (parent: Parent, targets: ReadonlyArray<Child>): Effect.Effect<ReadonlyArray<Ending>> =>
  Effect.orDie(Effect.all(targets.map((child) => child.ending ?? ChildControl.ending(parent, child))))

/** The same for a caller that blocks on a key, and so is not to be given an ending that another's interruption caused. */
const lastRounds = (parent: Parent, targets: ReadonlyArray<Child>): Effect.Effect<ReadonlyArray<Ending>> =>
  Effect.flatMap(rounds(parent, targets), (endings) =>
    Effect.flatMap(Keys.outlast(parent, endings), (goesOn) =>
      goesOn ? lastRounds(parent, targets) : Effect.succeed(endings)
    )
  )

// The signatures of `Launcher` tie `Result` and `Failure` to this agent.
const decodersOf = <Result, Failure>(agent: Any): Handle.Decoders<Result, Failure> =>
  ({
    result: (json) => agent.result?.decode(json) ?? Either.right(json),
    error: (json) => agent.error?.decode(json) ?? Either.right(json)
  }) as Handle.Decoders<Result, Failure>

/** A launcher for one parent. */
export const make = (access: Access): Launcher => {
  const prepared = <A, E>(
    target: Any | string,
    assign: Assign,
    { model, attachments, history, key, isOne = false }: AnyOptions & { readonly isOne?: boolean } = {},
    next: Next<A, E>
  ): Effect.Effect<A, E | Refused> =>
    access
      .use(
        Effect.fnUntraced(function* (parent) {
          const agent = yield* registered(parent, target)
          const assignments = keyed(yield* assign(agent), key, isOne)
          return yield* Effect.either(next(parent, { agent, assignments, model, attachments, history, byModel: false }))
        }),
        key === undefined ? "counts" : "children"
      )
      .pipe(
        Effect.catchTag("StoreError", ({ message }) => new Refused({ reason: "store", message })),
        Effect.flatten
      )

  const one = <A, E>(
    target: Any | string,
    input: unknown,
    options: AnyOptions | undefined,
    next: Next<ReadonlyArray<A>, E>
  ): Effect.Effect<A, E | Refused> =>
    Effect.flatMap(prepared(target, fromInputs(target, [input]), { ...options, isOne: true }, next), only)

  const collect = (parent: Parent, endings: ReadonlyArray<Ending>): Effect.Effect<void> => {
    const ids = endings.map(({ id }) => id)
    // A session that has left memory since must read its inbox again.
    return Effect.ignore(access.collect(ids, parent.children.isClosed ? "children" : "counts"))
  }

  const asOwnerOf =
    (id: string): Conversation.AsOwner =>
    (use) =>
      access.use(
        (parent) =>
          use({
            resume: (row, terms) => Restore.resume({ parent, row }, terms),
            collecting: (wait) => access.waiting(parent.children.answering(id, wait))
          }),
        "children"
      )

  /** Waits for each child, and then collects all their endings with one write. */
  const endingsOf = <Result, Failure>(
    parent: Parent,
    agent: Any,
    targets: ReadonlyArray<Child>,
    wait: typeof rounds
  ): Effect.Effect<ReadonlyArray<Handle.Ended<Result, Failure>>> => {
    const decode = decodersOf<Result, Failure>(agent)
    const ended = Effect.map(
      Effect.tap(wait(parent, targets), (endings) => collect(parent, endings)),
      (endings) => endings.map(({ record }) => Handle.ended(record, decode))
    )
    return access.waiting(parent.children.awaiting(targets, ended))
  }

  const background = <Result, Failure>(
    parent: Parent,
    launch: Launch.Launch
  ): Effect.Effect<ReadonlyArray<Handle.Handle<Result, never, Failure>>, Refused> =>
    handlesOf(parent, launch.agent, Launch.launch(parent, launch))

  const handlesOf = <Result, Failure>(
    parent: Parent,
    agent: Any,
    launched: Effect.Effect<ReadonlyArray<Child>, Refused>
  ): Effect.Effect<ReadonlyArray<Handle.Handle<Result, never, Failure>>, Refused> =>
    Effect.map(launched, (targets) => {
      const { runtime, ceiling } = parent
      const owner = {
        runtime,
        ceiling,
        decode: decodersOf<Result, Failure>(agent),
        asOwnerOf,
        onDirect: access.onDirect
      }
      return targets.map((child) =>
        Handle.make(owner, child.id, () =>
          Effect.flatMap(endingsOf<Result, Failure>(parent, agent, [child], rounds), only)
        )
      )
    })

  /** Launches, and ties the runs to the calling fiber: however `wait` ends, none of them is left live. */
  const blocking =
    <A, E>(wait: (...args: Parameters<typeof endingsOf>) => Effect.Effect<A, E>) =>
    (parent: Parent, launch: Launch.Launch): Effect.Effect<A, E | Refused> =>
      Launch.tied(parent, launch, (targets) =>
        // The runs are aborted within the wait, because a function agent may need their slots to come back from it.
        access.waiting(
          Effect.onError(
            wait(parent, launch.agent, targets, launch.assignments[0]?.key ? lastRounds : rounds),
            (cause) =>
              ChildControl.abort(parent, targets, EffectCause.isInterruptedOnly(cause) ? "Interrupted" : "ParentAbort")
          )
        )
      )

  const failingFast = <Result>(
    parent: Parent,
    agent: Any,
    targets: ReadonlyArray<Child>,
    wait: typeof rounds
  ): Effect.Effect<ReadonlyArray<Completed<Result>>, RunFailed> => {
    const each = targets.map((child) =>
      Effect.flatMap(Effect.flatMap(endingsOf<Result, unknown>(parent, agent, [child], wait), only), (run) =>
        run.status === "completed" ? Effect.succeed(run) : new RunFailed({ run })
      )
    )
    return parent.children.awaiting(targets, Effect.all(each, { concurrency: "unbounded" }))
  }

  return {
    spawn: <Input, Result, Failure>(agent: Target<Input, Result, Failure>, input: Input, options?: AnyOptions) =>
      one(agent, input, options, background<Result, Failure>),
    spawnEach: <Result, Failure>(
      agent: Target<string, Result, Failure>,
      task: string,
      items: ReadonlyArray<unknown>,
      options?: AnyOptions
    ) => prepared(agent, fromItems(task, items), options, background<Result, Failure>),
    run: <Input, Result, Failure>(agent: Target<Input, Result, Failure>, input: Input, options?: AnyOptions) =>
      one(agent, input, options, blocking(endingsOf<Result, Failure>)),
    forEach: <Input, Result, Failure>(
      agent: Target<Input, Result, Failure>,
      inputs: ReadonlyArray<Input>,
      options?: AnyOptions
    ) => prepared(agent, fromInputs(agent, inputs), options, blocking(endingsOf<Result, Failure>)),
    all: <Input, Result>(agent: Target<Input, Result>, inputs: ReadonlyArray<Input>, options?: AnyOptions) =>
      prepared(agent, fromInputs(agent, inputs), options, blocking(failingFast<Result>)),
    plan: (agent, task, options = {}) =>
      prepared(
        agent,
        options.items ? fromItems(task, options.items) : () => Either.right([{ task }]),
        options,
        (parent, launch) =>
          Effect.map(Launch.plan(parent, launch), ({ name, briefings }) =>
            briefings.map((briefing) => ({ agent: launch.agent.name, model: name, task: briefing.task }))
          )
      )
  }
}
