// The library for programs with no Effect: async functions, Standard Schema, and the `ai` SDK's tools and models.

export type { Options as Limits } from "../admission/Limits.js"
export { type Reason as RefusalReason, Refused } from "../admission/Refused.js"
export type { ModelCall, ToolCall } from "../agent/Middleware.js"
export type { Candidate as SearchCandidate } from "../agent/ToolSearch.js"
export { type Effort, ModelFailure, type Reply as ModelReply } from "../model/Model.js"
export type { Price } from "../model/Price.js"
export { type Cause, describe as describeCause, type Status } from "../run/Cause.js"
export type { Event, EventOf } from "../run/Event.js"
export type { Message } from "../run/Message.js"
export type { Ending, RunRecord } from "../run/RunRecord.js"
export type { Spending, Usage } from "../run/Usage.js"
export { NotDelivered, RunNotFound } from "../runtime/Control.js"
export type { Delta } from "../runtime/deltas/Cursor.js"
export type { Ended } from "../runtime/Handle.js"
export type { ApprovalRequest, Decision } from "../runtime/run/Approvals.js"
export { type Planned, RunFailed } from "../runtime/start/Launcher.js"
export type { CleanedUp } from "../session/Cleanup.js"
export type { Batch } from "../session/Inbox.js"
export type { Resumed } from "../session/Recovery.js"
export { type Entry as EventEntry, type Filter as RunFilter, StoreError } from "../store/Store.js"
export type { Fault } from "../testing/Fault.js"
export type { Fixture } from "../testing/Fixture.js"
export type { ModelServer } from "../testing/ModelServer.js"
export type { Scenario } from "../testing/Scenario.js"
export type { Script } from "../testing/ScriptedModel.js"
/** What a scripted model can do. */
export * as Step from "../testing/Step.js"
export type { Replayed } from "../testing/Trace.js"
export { Halted } from "../testing/Virtual.js"
export { type Content, content } from "../tools/Content.js"
export { ToolError } from "../tools/Tool.js"
export { OutcomeUnknown, SchemaMismatch, SignalTimedOut, StepFailed } from "../workers/Durable.js"
export { agent } from "./Agent.js"
export type { AgentOptions, AiTools } from "./AgentOptions.js"
export { mcpServer, Tools } from "./Builtin.js"
export type { Abortable, Closeable, Context } from "./Calls.js"
export type { Flow, Stored } from "./Flow.js"
export type { Handle } from "./Handle.js"
export { type CheckOptions, checkScenarios, readFixture, serveModel, writeFixture } from "./Kit.js"
export type { Agent, AnyAgent, Launcher, LaunchOptions } from "./Launcher.js"
export type { Middleware } from "./Middleware.js"
export type { ModelDefinition, ModelTable, SdkModel } from "./Models.js"
export type { RuntimeOptions, Tenant } from "./Options.js"
export type { Runtime, SessionOptions } from "./Runtime.js"
export { type Schema, withJsonSchema } from "./Schema.js"
export type { Chat, Inbox, Session, SessionTool } from "./Session.js"
export {
  type History,
  type Invariant,
  type Program,
  type ReplayOptions,
  type ReplayTrace,
  replay,
  type SimulationOptions,
  simulate,
  type Trace,
  type Violation
} from "./Simulation.js"
export { createSubagents, type LogEntry, type Subagents, type SubagentsOptions } from "./Subagents.js"
export { type Tool, type ToolContext, type ToolOptions, tool } from "./Tool.js"
