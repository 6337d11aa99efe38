// An entry point names each export. A module that also exports internals is narrowed by its namesake in `public/`.

export type { Options as Limits } from "./admission/Limits.js"
export { type Reason as RefusalReason, Refused } from "./admission/Refused.js"
/** `Agent.Agent`, by a name that TypeScript can write into the declarations of a file that does not import `Agent`. */
export type { Agent as AgentOf } from "./agent/Agent.js"
export { type Candidate as SearchCandidate, type Search, ToolSearch } from "./agent/ToolSearch.js"
/** Reads catalogs and agent files into agents. */
export * as Catalog from "./catalog/Catalog.js"
export { CatalogError } from "./catalog/CatalogError.js"
/** Reads the items of a fan-out from a file. */
export * as Items from "./catalog/Items.js"
/** Makes a model of any `@ai-sdk` language model. */
export * as AiSdk from "./model/AiSdk.js"
export type { Aliases } from "./model/Alias.js"
export type { Definition as ModelDefinition } from "./model/Definition.js"
export {
  type Effort,
  type FailureKind as ModelFailureKind,
  type Model,
  ModelFailure,
  Models,
  ModelUnavailable,
  type Progress as ModelProgress,
  type Reply as ModelReply,
  type Request as ModelRequest,
  type SettingProblem,
  type Settings as ModelSettings,
  type ToolSpec
} from "./model/Model.js"
export type { Price } from "./model/Price.js"
/** The built-in providers, as a Layer of `Models`. */
export * as Providers from "./model/Providers.js"
/** Defines agents. */
export * as Agent from "./public/Agent.js"
/** Why a run ended. */
export * as Cause from "./public/Cause.js"
/** Steps, sleeps and signals that outlast the process, for function agents. */
export * as Durable from "./public/Durable.js"
/** Applies a catalog's checks to subagents that another program runs. */
export * as Gate from "./public/Gate.js"
/** The store that lasts as long as the process. It is the default. */
export * as MemoryStore from "./public/MemoryStore.js"
/** The types of code that goes around model calls and tool calls. */
export type * as Middleware from "./public/Middleware.js"
/** Defines tools. */
export * as Tool from "./public/Tool.js"
/** The built-in tools, for files and commands. */
export * as Tools from "./public/Tools.js"
export { Event, type EventOf } from "./run/Event.js"
export type { CallResult, Message, Part as ReplyPart } from "./run/Message.js"
export { Ending, type PendingApproval, type Phase, RunRecord } from "./run/RunRecord.js"
/** Tokens and money. */
export * as Usage from "./run/Usage.js"
export { NotDelivered, RunNotFound, type Unreachable } from "./runtime/Control.js"
export type { Delta } from "./runtime/deltas/Cursor.js"
export type { Ended, Handle } from "./runtime/Handle.js"
export { type ApprovalRequest, Approvals } from "./runtime/run/Approvals.js"
export {
  Delegate,
  type Launcher,
  type Options as LaunchOptions,
  type Planned,
  RunFailed,
  type Target
} from "./runtime/start/Launcher.js"
export type { Chat, ChatTool, Options as ChatOptions } from "./session/Chat.js"
export type { CleanedUp } from "./session/Cleanup.js"
export type { Batch, Inbox } from "./session/Inbox.js"
export type { Resumed, ResumeOptions } from "./session/Recovery.js"
export type { Options as RuntimeOptions } from "./session/RuntimeLayer.js"
export type { Session } from "./session/Session.js"
export type { Options as SessionOptions } from "./session/Sessions.js"
export type { SessionTool, ToolCall } from "./session/SessionTools.js"
export { type Service as SubagentsService, Subagents } from "./session/Subagents.js"
export type { Options as Tenant } from "./session/Tenants.js"
/** Tells a store's URL from a path, and shows it without its password. */
export * as StorePlace from "./store/Place.js"
export { type Entry as EventEntry, type Filter as RunFilter, type Store, StoreError } from "./store/Store.js"
export type { Bytes as AttachmentBytes } from "./tools/Attachment.js"
/** Gives an agent the tools of an MCP server. */
export * as Mcp from "./tools/Mcp.js"
export type { JsonSchema, Shape, Source as ShapeSource } from "./tools/Shape.js"
/** `Tool.Tool` and `Tool.Toolset`, named like `AgentOf` and for the same reason. */
export type { Tool as ToolOf, Toolset as ToolsetOf } from "./tools/Tool.js"
export { ToolError } from "./tools/Tool.js"
