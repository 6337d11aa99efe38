const breaking = (guarantee, ...rows) =>
  rows.map(([what, file, from, to]) => ({ guarantee, what, file: `src/${file}.ts`, from, to }))

/** For each guarantee, edits to the places that enforce it. `from` must occur exactly once in its file. */
export const MUTATIONS = [
  ...breaking(
    "no-orphans",
    [
      "an actor does not wait for its children",
      "actor/internal/Lifetime",
      "if (this.children?.size) this.whenChildless =",
      "if (false) this.whenChildless ="
    ],
    [
      "forks outlive a restart",
      "actor/internal/Cell",
      "return this.replaceFiber(failure, next)",
      "return Effect.zipRight(Effect.async((resume) => this.reset(failure, () => resume(Effect.void))), next)"
    ],
    ["abandoned code is not recorded", "runtime/run/Run", "for (const what of abandoned)", "for (const what of [])"]
  ),
  ...breaking(
    "true-causes",
    [
      "a parent's abort passes for a person's",
      "runtime/Handle",
      '"UserInterrupt" : "ParentAbort"',
      '"UserInterrupt" : "UserInterrupt"'
    ],
    ["a tool's defect is not logged", "agent/Calls", "Effect.logError(context.redact(told))", "Effect.void"],
    [
      "a subtree is not told why it stops",
      "actor/internal/Lifetime",
      "const reason = inherited(origin)",
      "const reason = inherited(SHUTDOWN)"
    ]
  ),
  ...breaking(
    "never-nothing",
    ["an ending is not put in the inbox", "runtime/journal/Journal", "this.deliver.push(ending)", ""],
    ["an ending stays in the inbox once taken", "runtime/run/Children", "this.inbox.delete(id)", "this.inbox.has(id)"],
    [
      "a failed delivery is acknowledged",
      "session/Inbox",
      "Effect.zipRight(handle(batch), acknowledge(batch.endings))",
      "Effect.zipRight(Effect.exit(Effect.suspend(() => handle(batch))), acknowledge(batch.endings))"
    ]
  ),
  ...breaking(
    "no-lost-work",
    ["a call that acts is run again", "agent/Toolbox", "repeatable: () => tool.readOnly", "repeatable: () => true"],
    ["a failed write is not tried again", "runtime/journal/JournalWriter", "isAboutData || !hasWorked", "true"],
    ["an unstorable event fails its whole batch", "runtime/journal/JournalWriter", "writes.length > 1", "false"],
    ["a key does not carry on an interrupted run", "runtime/start/Keys", "last.interrupted", "false"],
    ["a report leaves longer prose behind", "agent/Handoff", "text.length > own.length", "false"]
  ),
  ...breaking(
    "fair-deadlines",
    ["a freeze counts as time awake", "actor/internal/Timers", "gap < SUSPENSION_MS", "true"],
    ["a buffered call gets the deadline of a stream", "agent/Turn", 'content === "Call" || hidesCalls', "false"]
  ),
  ...breaking(
    "bounded-waste",
    ["the supervisor never gives up", "actor/Supervisor", "count >= rule.limit", "false"],
    ["a tool error may repeat for ever", "agent/Repeats", "count >= maxRepeats", "false"],
    [
      "a function goes on without its slot after a failed wait",
      "workers/Orchestrator",
      "Effect.ensuring(slots",
      "Effect.zipLeft(slots"
    ],
    ["tokens have no cap", "admission/Budget", "spent.tokens >= caps.maxTokens", "false"]
  ),
  ...breaking(
    "refusal-before-spending",
    ["depth has no cap", "admission/Policy", "depth > limits.maxDepth", "false"],
    ["a money cap takes a model with no price", "admission/Policy", "!priced", "false"]
  ),
  ...breaking(
    "honest-books",
    [
      "a failed call costs nothing",
      "agent/Turn",
      '_tag: "ModelFailed", usage',
      '_tag: "ModelFailed", usage: Usage.none'
    ],
    ["a request does not wait for its intent to be stored", "agent/Turn", "(journal.stored,", "(Effect.void,"]
  ),
  ...breaking(
    "append-only",
    [
      "a roster closes one request only",
      "agent/Turn",
      "system: brief.system,",
      "system: brief.system, closing: `${context.inbox.live}`,"
    ],
    ["reasoning outlives a compaction", "agent/Turn", "    beforeBreak,\n", ""],
    [
      "a fallback gets the reasoning of the model before",
      "agent/MessageList",
      "this.rewrite(portable)",
      "this.rewrite((same) => same)"
    ]
  ),
  ...breaking(
    "durable-steps",
    ["a completed step runs again", "workers/Orchestrator", 'known === undefined || known === "started"', "true"],
    ["a step that was cut off runs again", "workers/Orchestrator", "!step.idempotent", "false"],
    [
      "a step runs before its intent is stored",
      "workers/Orchestrator",
      "Effect.zipRight(journal.stored, StepObserver)",
      "StepObserver"
    ],
    ["a sleep starts afresh after a restart", "workers/Orchestrator", "known?.until === undefined", "true"],
    ["a signal between two hosts is dropped", "runtime/Signals", 'journal.record({ _tag: "Signalled", ...signal })', ""]
  )
]
