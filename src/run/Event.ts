import * as Schema from "effect/Schema"
import { Cause, Status, StreamPhase } from "./Cause.js"
import { Call, Image, Message, Part } from "./Message.js"
import { Usage } from "./Usage.js"

/** What a whole tree may not do. A child inherits it, and a resume keeps it. */
export const Ceiling = Schema.Struct({ readOnly: Schema.Boolean, unattended: Schema.Boolean })
export type Ceiling = typeof Ceiling.Type

/** How a run belongs to a cluster: as the `root` of a tree, which any node may take, or as a `member` of one. */
export const Placement = Schema.Literal("root", "member")
export type Placement = typeof Placement.Type

/** A child's ending as its parent took it: the facts, and as much of the outcome as fitted. */
export const Notice = Schema.Struct({
  /** The ending's id. Taking a notice removes that ending from the inbox, in the same transaction. */
  ending: Schema.String,
  run: Schema.String,
  handle: Schema.String,
  agent: Schema.String,
  status: Status,
  cause: Schema.String,
  durationMs: Schema.Number,
  turns: Schema.Number,
  tokens: Schema.Number,
  retries: Schema.Number,
  toolErrors: Schema.Number,
  text: Schema.String,
  /** The length of the whole text, of which `text` is the start. */
  length: Schema.Number
})
export type Notice = typeof Notice.Type

/** An entry of a parent's task list. */
export const Todo = Schema.Struct({
  id: Schema.String,
  text: Schema.String,
  status: Schema.Literal("open", "review", "done"),
  /** The run that a task in `review` is parked on. */
  handle: Schema.optional(Schema.String)
})
export type Todo = typeof Todo.Type

const Step = Schema.Literal("setup", "accept", "apply")

const names = Schema.optional(Schema.Array(Schema.String))

const DurableWait = Schema.Literal("sleep", "signal")

const event = <Tag extends string, Fields extends Schema.Struct.Fields>(
  tag: Tag,
  fields: Fields
): Schema.TaggedStruct<Tag, { at: typeof Schema.Number } & Fields> =>
  Schema.TaggedStruct(tag, { at: Schema.Number, ...fields })

/** The first event of every journal. */
export const Launched = event("Launched", {
  id: Schema.String,
  session: Schema.String,
  parent: Schema.NullOr(Schema.String),
  handle: Schema.String,
  agent: Schema.String,
  model: Schema.NullOr(Schema.String),
  task: Schema.String,
  /** The element of a fan-out that this run is for. */
  item: Schema.optional(Schema.Unknown),
  /** Launching again under the same key finds this run. */
  key: Schema.NullOr(Schema.String),
  depth: Schema.Number,
  /** Whether a model or an agent asked for the launch, rather than a person or the host's own code. */
  delegated: Schema.Boolean,
  ceiling: Ceiling,
  maxTurns: Schema.Number,
  placement: Schema.optional(Placement),
  /** On a top-level run: how many runs its process let work at once, if that had a cap. */
  parallel: Schema.optional(Schema.Number),
  /** On the first run of a launch that is stored in several transactions: its size, and the id of its last run. */
  launch: Schema.optional(Schema.Struct({ runs: Schema.Number, last: Schema.String }))
})
export type Launched = typeof Launched.Type

const Digests = Schema.Record({ key: Schema.String, value: Schema.String })

/** What a job compares, to tell whether a run's item still stands. */
export const Inputs = Schema.Struct({
  /** The digests of its task and of each key of its agent's definition. */
  parts: Digests,
  /** The digest of each file that it is given, by its path. That of a missing file is empty. */
  files: Digests,
  /** The paths among those that its item names. */
  own: Schema.Array(Schema.String)
})
export type Inputs = typeof Inputs.Type

/** What the run was given at launch. It is stored so that a restart sends the very same prefix. */
export const Briefed = event("Briefed", {
  system: Schema.String,
  prompt: Schema.String,
  images: Schema.Array(Image),
  /** The digest of each file that the run must not change, by its path in the workspace. */
  guarded: Digests,
  /** The folder that it works from, if its runtime is `pinned`. */
  workspace: Schema.optional(Schema.String),
  /** The real paths of its skills, which it may read wherever they lie. */
  skills: Schema.optional(Schema.Array(Schema.String)),
  inputs: Schema.optional(Inputs),
  /** The digest of its `command`, `acp` or `script`, as its agent has it. */
  program: Schema.optional(Schema.String),
  /** The messages that its launch put before the task. */
  history: Schema.optional(Schema.Array(Message)),
  /** Its parent's conversation comes before the task, as it stood after this many of that run's events. */
  fork: Schema.optional(Schema.Struct({ run: Schema.String, events: Schema.Number }))
})
export type Briefed = typeof Briefed.Type

/** Everything that can happen to a run. `at` is in milliseconds since the epoch. */
export const Event = Schema.Union(
  Launched,
  Briefed,
  /** The run works in a git worktree of its own, at this path. */
  event("Isolated", { path: Schema.String }),
  /** Until the run ends or moves, its calls are charged to the budget with this key too. */
  event("Budgeted", { key: Schema.String }),
  /** The run holds its slots. */
  event("Working", {}),
  /** The run's `timeout` stands still. As a rule it has given its slots up. */
  event("Waiting", { on: Schema.Literal("children", "approval", "slot", ...DurableWait.literals) }),

  /** Text that the runtime put to the model. A person never wrote it, except for `steers`. */
  event("Told", {
    kind: Schema.Literal("steer", "advice", "nudge", "wrap-up", "rework", "notes", "roster", "tools"),
    text: Schema.String,
    steers: Schema.optional(Schema.Array(Schema.String)),
    /** The live children that a `roster` lists. */
    handles: Schema.optional(Schema.Array(Schema.String))
  }),
  /** A steer was accepted, and is owed a turn until a `Told` names its id. */
  event("Steered", { id: Schema.String, text: Schema.String }),
  /** The runtime has hidden a key in something that the run reads. It is recorded once. */
  event("Masked", {}),
  event("Notified", { notices: Schema.Array(Notice) }),

  /** The provider is cooling down after a rate limit. With `paused`, the `timeout` stands still until `Working`. */
  event("CoolingDown", { provider: Schema.String, until: Schema.Number, paused: Schema.Boolean }),
  /** A request is about to be sent. A run's first has the digest and the names of its tools. */
  event("ModelCalled", {
    tools: Schema.optional(Schema.String),
    names,
    /** What the definition of its model says, if it has one. */
    defined: Schema.optional(Schema.Struct({ id: Schema.String, contextWindow: Schema.optional(Schema.Number) })),
    maxOutputTokens: Schema.optional(Schema.Number)
  }),
  /** More of the text that is streaming. */
  event("Streamed", { text: Schema.String }),
  event("ModelReplied", {
    parts: Schema.Array(Part),
    usage: Usage,
    /** The text stopped at the output cap. */
    cut: Schema.Boolean,
    /** An ending woke the run for this turn, which is then not counted against the turn cap. */
    woken: Schema.Boolean,
    /** It meant to call a tool, and holds no call. Its trimmed text is prose up to here, and markup from here on. */
    missedCallAt: Schema.optional(Schema.Number),
    /** The longest silence in each phase, in milliseconds, unless it was brief. */
    silences: Schema.optional(Schema.partial(Schema.Record({ key: StreamPhase, value: Schema.Number })))
  }),
  /** A request ended with no usable reply. `usage` is what it had cost by then. */
  event("ModelFailed", { usage: Usage }),
  event("Retrying", {
    reason: Schema.Literal("model-error", "stall", "cut-off", "context", "defect", "adapted", "fallback"),
    message: Schema.String,
    attempt: Schema.Number,
    delayMs: Schema.Number,
    phase: Schema.optional(StreamPhase),
    silentMs: Schema.optional(Schema.Number)
  }),
  /** In the first `messages` messages, each tool output, notice and long argument shrinks to `keep` characters. */
  event("Compacted", {
    messages: Schema.Number,
    keep: Schema.Number,
    /** What those messages lose altogether. With `history` they go, and a note takes their place. */
    without: Schema.optional(Schema.Literal("reasoning", "images", "tool-images", "history"))
  }),
  /** The tools on offer differ from those of the last request, and now have this digest and these names. */
  event("ToolsChanged", { tools: Schema.String, names }),
  /** The run goes on with another model: its next fallback, or one that a resume named. */
  event("ModelChanged", { from: Schema.String, to: Schema.String, by: Schema.Literal("fallback", "resume") }),

  /** A coding agent, by its name and version, opened this session for the run. The run had cost `costUsd` by then. */
  event("Connected", {
    agent: Schema.String,
    session: Schema.String,
    costUsd: Schema.Number,
    /** The modes that it offered, and the option of its configuration that sets them, if one does. */
    modes: Schema.optional(Schema.Struct({ ids: Schema.Array(Schema.String), option: Schema.optional(Schema.String) }))
  }),
  /** A coding agent added a call to its last reply, while others of that reply were open. */
  event("CallAdded", { call: Call }),

  /** `call` is the position of the call in the last reply: providers' own ids may repeat. */
  event("ToolStarted", { call: Schema.Number, name: Schema.String, purpose: Schema.NullOr(Schema.String) }),
  event("ToolFinished", {
    call: Schema.Number,
    name: Schema.String,
    text: Schema.String,
    /** `interrupted`: the runtime supplied this result, because the call never gave one. */
    status: Schema.Literal("ok", "error", "interrupted"),
    /** The file that the call wrote. */
    wrote: Schema.optional(Schema.String),
    images: Schema.optional(Schema.Array(Image)),
    notices: Schema.optional(Schema.Array(Notice))
  }),
  event("ToolsFound", { names: Schema.Array(Schema.String) }),
  /** A request that was cut off is made again under the same id. */
  event("ApprovalRequested", {
    id: Schema.String,
    tool: Schema.String,
    input: Schema.Unknown,
    /** The position of its call in the last reply. */
    call: Schema.optional(Schema.Number),
    /** The time from which its `approvalTimeout` counts, if that is not `at`. */
    since: Schema.optional(Schema.Number)
  }),
  event("ApprovalDecided", {
    id: Schema.String,
    approved: Schema.Boolean,
    reason: Schema.String,
    /** Who decided, as the caller named them. */
    by: Schema.optional(Schema.String)
  }),
  event("Noted", { text: Schema.String, replace: Schema.Boolean }),
  event("Planned", { todo: Todo }),

  /** A `Durable.step` is about to run. */
  event("StepStarted", { key: Schema.String }),
  event("StepFinished", {
    key: Schema.String,
    /**
     * `value` is the JSON of its result for `ok`, and of its typed failure for `error`. Any other failure is `failed`,
     * and its `value` is a message. `not-run`: it was stopped between its intent and its start.
     */
    status: Schema.Literal("ok", "error", "failed", "not-run"),
    value: Schema.optional(Schema.Unknown)
  }),
  /** A `Durable.sleep` or `Durable.signal` begins to wait, or does so again. `until` is its deadline. */
  event("WaitStarted", { key: Schema.String, on: DurableWait, until: Schema.NullOr(Schema.Number) }),
  event("WaitEnded", { key: Schema.String, on: DurableWait, by: Schema.Literal("deadline", "signal") }),
  /** A signal has come. It may follow the `Ended` of a round that was cut off, and then waits for the next. */
  event("Signalled", { id: Schema.String, key: Schema.String, value: Schema.Unknown }),
  /** The signal with this id was turned down, and its key is free for another. */
  event("SignalRefused", { id: Schema.String, key: Schema.String, problem: Schema.String }),

  /** The set-up of its worktree, its acceptance test, or the command that takes its work in, is about to run. */
  event("Checking", {
    step: Step,
    /** The digest of its text. */
    command: Schema.optional(Schema.String)
  }),
  event("Checked", {
    step: Step,
    passed: Schema.Boolean,
    output: Schema.String,
    cannotRun: Schema.optional(Schema.Literal(true))
  }),
  /** The run's own work, or its merge after it ended, has left these files of its `inputs` with these digests. */
  event("InputsChanged", { files: Digests }),

  /** A node of the cluster took the run. `lost`: from one that died or froze while the run was under way. */
  event("Taken", { worker: Schema.String, lost: Schema.Boolean }),
  /** Its node gave the run up, for another to take. */
  event("Released", {}),
  /** The process was not running for this long. */
  event("Suspended", { ms: Schema.Number }),
  /** Code that would not be interrupted was left behind. */
  event("Abandoned", { what: Schema.String }),
  event("Ended", {
    cause: Cause,
    outcome: Schema.String,
    result: Schema.Unknown,
    files: Schema.Array(Schema.String),
    /** Its cause is `ParentAbort` only because the caller that waited for it was interrupted. */
    interrupted: Schema.optional(Schema.Literal(true))
  }),
  /** A new round. With `fresh`, the caps count from here. With `unfinished`, so do all children that did not complete. */
  event("Resumed", {
    fresh: Schema.Boolean,
    /** It answers a message, so its turns and its time count from here, and its tokens and money do not. */
    followUp: Schema.optional(Schema.Literal(true)),
    maxTurns: Schema.Number,
    placement: Schema.optional(Placement),
    unfinished: Schema.optional(Schema.Boolean),
    workspace: Schema.optional(Schema.String)
  })
)
export type Event = typeof Event.Type

/** The event with this tag. */
export type EventOf<Tag extends Event["_tag"]> = Extract<Event, { readonly _tag: Tag }>

/** An event before the journal has stamped it. */
export type Unstamped = Event extends infer E ? (E extends unknown ? Omit<E, "at"> : never) : never
