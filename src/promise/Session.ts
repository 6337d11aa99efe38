import * as Effect from "effect/Effect"
import type { ToolSpec } from "../model/Model.js"
import type { Ending, RunRecord } from "../run/RunRecord.js"
import type { Delta } from "../runtime/deltas/Cursor.js"
import type { ApprovalRequest } from "../runtime/run/Approvals.js"
import type * as CoreChat from "../session/Chat.js"
import type * as CoreInbox from "../session/Inbox.js"
import type { Resumed, ResumeOptions } from "../session/Recovery.js"
import type * as Core from "../session/Session.js"
import { type Abortable, type Calls, type Closeable, type Context, closeable, enter } from "./Calls.js"
import * as Handle from "./Handle.js"
import * as Launcher from "./Launcher.js"

/** The endings of a session's top-level runs. What is not acknowledged comes again, under the same id, after a restart too. */
export interface Inbox {
  /** What is not acknowledged yet, oldest first. */
  pending(): Promise<ReadonlyArray<Ending>>
  /** Waits for endings that nobody is awaiting. They stay in the inbox until they are acknowledged. */
  take(options?: Abortable): Promise<CoreInbox.Batch>
  /** Removes endings for good, once they have been handled. */
  acknowledge(endings: ReadonlyArray<Pick<Ending, "id">>): Promise<void>
  /** The same for the endings of these runs, up to the round of each record. */
  acknowledgeRuns(runs: ReadonlyArray<Pick<RunRecord, "id" | "round">>): Promise<void>
  /** Makes `take` wait until this is closed, such as while the user types. */
  hold(): Promise<Closeable>
  /** Takes, handles and acknowledges, until it is aborted. A delivery that throws is logged, and tried again. */
  deliver(handle: (batch: CoreInbox.Batch, context: Context) => unknown, options?: Abortable): Promise<never>
}

/** A delegation tool, for a chat loop of your own. */
export interface SessionTool extends ToolSpec {
  /** Gives the text for the model, or rejects with a `ToolError` whose message is for it too. */
  call(input: unknown, options?: Abortable): Promise<string>
}

/** Delegation for one conversation of your own. */
export interface Chat {
  /** The tools to offer in the next turn. Ask anew for each. */
  tools(): Promise<ReadonlyArray<SessionTool>>
}

/** The owner of top-level runs. One session cannot reach another's runs. */
export interface Session extends Launcher.Launcher {
  /** Its name, or the id that an unnamed one was given. */
  readonly id: string
  /** All its runs, at any depth, in the order of launch. */
  runs(): Promise<ReadonlyArray<RunRecord>>
  /** What it is busy with: empty when it is idle. */
  busy(): Promise<ReadonlyArray<RunRecord>>
  /** Its runs that have ended in this process, and whose ending the store has not taken yet. */
  unstored(): Promise<ReadonlyArray<RunRecord>>
  /** The requests for approval that wait in its trees, at any depth and in any process. */
  approvals(): Promise<ReadonlyArray<ApprovalRequest>>
  /** What its runs write from the first read on, with the start of any reply that is under way. It has no end. */
  readonly deltas: AsyncIterable<Delta>
  /** Waits until none of its runs is live. */
  idle(options?: Abortable): Promise<void>
  /** One of its runs, by id or by the handle of a top-level run. */
  get(run: string): Promise<Handle.Handle>
  /** Stops all that it runs, and waits. Only a person's act may be given as `UserInterrupt`. */
  stop(cause: "UserInterrupt" | "ParentAbort" | "Shutdown"): Promise<void>
  /** Resumes all its runs that did not complete, with a fresh allowance. */
  resume(text?: string, options?: ResumeOptions): Promise<Resumed>
  /** Resumes those of its runs that lost their process. */
  recover(): Promise<Resumed>
  /** The endings of its top-level runs that have reached nobody. */
  readonly inbox: Inbox
  /** `subagent`, `subagent_send` and `manage_subagents`. */
  tools(): Promise<ReadonlyArray<SessionTool>>
  /** The same for a chat loop: discoverable beside its own tools, and with one cap on a turn's endings. */
  chat(options?: CoreChat.Options): Promise<Chat>
  /** Its live runs, for your model. Append it as a message once the prompt no longer shows them. */
  roster(): Promise<string | undefined>
}

const inboxOf = (core: CoreInbox.Inbox, calls: Calls): Inbox => ({
  pending: () => calls.run(core.pending),
  take: (options) => calls.run(core.take, options),
  acknowledge: (endings) => calls.run(core.acknowledge(endings)),
  acknowledgeRuns: (runs) => calls.run(core.acknowledgeRuns(runs)),
  hold: async () => closeable((await calls.acquire(core.hold))[1]),
  deliver: (handle, options) =>
    calls.run(
      core.deliver((batch) => enter((context) => handle(batch, context))),
      options
    )
})

/** The session for one of the core's. */
export const make = (core: Core.Session, calls: Calls): Session => {
  const tools = async (offered: CoreChat.Chat["tools"]): Promise<ReadonlyArray<SessionTool>> =>
    (await calls.run(offered)).map((tool) => ({
      name: tool.name,
      description: tool.description,
      parameters: tool.parameters,
      call: (input, options) => calls.run(tool.call(input), options)
    }))
  return {
    ...Launcher.make(core, calls),
    id: core.id,
    runs: () => calls.run(core.runs),
    busy: () => calls.run(core.busy),
    unstored: () => calls.run(core.unstored),
    approvals: () => calls.run(core.approvals),
    deltas: calls.iterable(core.deltas),
    idle: (options) => calls.run(core.idle, options),
    get: async (run) => Handle.make(await calls.run(core.get(run)), calls),
    stop: (cause) => calls.run(core.stop(cause)),
    resume: (text, options) => calls.run(core.resume(text, options)),
    recover: () => calls.run(core.recover),
    inbox: inboxOf(core.inbox, calls),
    tools: () => tools(core.tools),
    chat: (options) => calls.run(Effect.map(core.chat(options), (chat) => ({ tools: () => tools(chat.tools) }))),
    roster: () => calls.run(core.roster)
  }
}
