import * as HttpApi from "@effect/platform/HttpApi"
import * as HttpApiEndpoint from "@effect/platform/HttpApiEndpoint"
import * as HttpApiGroup from "@effect/platform/HttpApiGroup"
import * as HttpApiMiddleware from "@effect/platform/HttpApiMiddleware"
import * as HttpApiSchema from "@effect/platform/HttpApiSchema"
import * as HttpApiSecurity from "@effect/platform/HttpApiSecurity"
import * as OpenApi from "@effect/platform/OpenApi"
import * as Schema from "effect/Schema"
import { Event, RunRecord } from "../index.js"
import * as Problem from "./Problem.js"

/** How many runs a page holds unless `limit` says otherwise. */
export const PAGE = 100

/** How much of a worktree's patch is sent. */
export const MAX_PATCH_CHARS = 1_000_000

const Text = Schema.String.pipe(Schema.pattern(/\S/, { message: () => "must not be empty" }))
const Note = Text.pipe(Schema.maxLength(10_000, { message: () => "must have at most 10000 characters" }))
const Flag = Schema.BooleanFromString.annotations({
  message: () => ({ message: "must be true or false", override: true })
})

const whole = (least: number, most: number, rule: string): Schema.Schema<number, string> =>
  Schema.String.pipe(
    Schema.pattern(/^\d+$/),
    Schema.parseNumber,
    Schema.between(least, most),
    Schema.annotations({ message: () => ({ message: `must be a whole number${rule}`, override: true }) })
  )
const Count = whole(0, Number.MAX_SAFE_INTEGER, "")

const optional = <S extends Schema.Schema.All>(schema: S, description: string): Schema.optional<S> =>
  Schema.optional(schema).annotations({ description })

const fields = <Fields extends Schema.Struct.Fields>(only: Fields): Schema.Struct<Fields> =>
  Schema.Struct(only).annotations({ parseOptions: { onExcessProperty: "error", errors: "all" } })

// JSON has no Infinity.
const Cap = Schema.transform(Schema.NullOr(Schema.Number), Schema.Number, {
  decode: (cap) => cap ?? Infinity,
  encode: (cap) => (cap === Infinity ? null : cap)
})
const Run = Schema.Struct({ ...RunRecord.fields, maxTurns: Cap }).annotations({ identifier: "Record" })
const Events = Schema.Array(Event.annotations({ identifier: "Event" }))

const EventStream = HttpApiSchema.Text({ contentType: "text/event-stream" })

/** The body of a launch. */
export const Launch = fields({
  agent: Text,
  task: Text,
  model: optional(Schema.NullOr(Text), "Needed when the agent has a list of models, or none."),
  session: optional(
    Schema.String.pipe(Schema.pattern(/^[\w.-]{1,100}$/, { message: () => "must be 1 to 100 letters, digits or _.-" })),
    "Launches that name the same session share its limits. Default: the server's current session."
  ),
  key: optional(Text, "Launching again with the same key in the same session gives the same run.")
})

/** The body of a steer. */
export const Steer = fields({ text: Text })

/** The body of an abort, which may be left out. */
export const Abort = Schema.Record({
  key: Schema.String,
  value: Schema.Never.annotations({ message: () => "is unexpected" })
})

const round = optional(Schema.Int, "The Record's `round` as the caller saw it. If it is another now, nothing is done.")

/** The body of a resume. */
export const Resume = fields({
  text: optional(Text, "A new message, such as the answer to its question."),
  model: optional(Text, "Another model that its agent allows."),
  round
})

/** The body of a dismissal. */
export const Dismissal = fields({ round })

/** The body of an approval or a denial. */
export const Decision = fields({
  approval: optional(Text, "An id from the Record's `approvals`. Default: the oldest."),
  by: optional(Note, "Who decides, for the journal."),
  reason: optional(Note, "Why, for the journal. The model reads the reason for a denial.")
})

/** The body of a signal. */
export const Signal = fields({
  key: Text.pipe(Schema.maxLength(200, { message: () => "must have at most 200 characters" })),
  value: Schema.Unknown.pipe(
    Schema.filter((value) => value !== undefined, { message: () => "is missing", jsonSchema: {} })
  )
})

/** What a run has changed in its worktree. */
export const Changes = Schema.Struct({
  files: Schema.Array(Schema.String),
  patch: Schema.String,
  isCut: Schema.Boolean.annotations({ description: `Whether the patch was cut at ${MAX_PATCH_CHARS} characters.` }),
  untracked: Schema.Array(Schema.String).annotations({ description: "What it has gained that git does not track." }),
  hasSubmodules: Schema.Boolean
})

/** A job, with the session of each start and the runs that its last start listed. */
export const Job = Schema.Struct({
  name: Schema.String,
  sessions: Schema.Array(Schema.String),
  runs: Schema.Array(Schema.String)
})

/** Admits only the holder of the token. */
export class Bearer extends HttpApiMiddleware.Tag<Bearer>()("effect-subagents/http/Bearer", {
  failure: Problem.Unauthorized,
  security: { token: HttpApiSecurity.bearer }
}) {}

const id = HttpApiSchema.param("id", Schema.String)

const action = <const Name extends string>(name: Name, summary: string) =>
  HttpApiEndpoint.post(name, `/api/runs/:id/${name}`)
    .annotate(OpenApi.Summary, summary)
    .setPath(Schema.Struct({ id: Schema.String }))
    .addSuccess(Run)
    .addError(Problem.TooLarge)

const decision = <const Name extends string>(name: Name, summary: string) =>
  action(name, summary).setPayload(Decision).addError(Problem.NotDelivered)

const runs = HttpApiGroup.make("runs")
  .add(
    HttpApiEndpoint.post("launch", "/api/runs")
      .annotate(OpenApi.Summary, "Launches an agent in the background.")
      .setPayload(Launch)
      .addSuccess(Run)
      .addError(Problem.Refused)
      .addError(Problem.TooLarge)
  )
  .add(
    HttpApiEndpoint.get("list", "/api/runs")
      .annotate(OpenApi.Summary, "Lists the runs of every process, in the order of launch.")
      .annotate(OpenApi.Description, 'While there are more, the `Link` header gives the page with `rel="next"`.')
      .setUrlParams(
        fields({
          limit: optional(whole(1, 1000, " from 1 to 1000"), `Runs a page, at most 1000. Default: ${PAGE}.`),
          after: optional(Text, "Only runs launched after the one with this id."),
          session: optional(Text, "Only the runs of this session."),
          parent: optional(Text, "Only the children of this run."),
          live: optional(Flag, "true: only runs that have not ended. false: only those that have."),
          retired: optional(Flag, "true: the runs that a clean-up has retired, in place of the others.")
        })
      )
      .addSuccess(Schema.Array(Run))
  )
  .add(
    HttpApiEndpoint.get("read")`/api/runs/${id}`
      .annotate(OpenApi.Summary, "Reads a run. If the API launched it and it has ended, this collects its ending.")
      .addSuccess(Run)
  )
  .add(
    HttpApiEndpoint.get("history")`/api/runs/${id}/events`
      .annotate(OpenApi.Summary, "Reads a run's journal: all that it has read and written.")
      .setUrlParams(fields({ skip: optional(Count, "Leaves out this many events from the start.") }))
      .addSuccess(Events)
  )
  .add(
    action("steer", "Gives a live run a message, and answers once it is sure of a turn.")
      .setPayload(Steer)
      .addError(Problem.NotDelivered)
  )
  .add(action("abort", "Stops a run and its subtree as a person's act, and answers once it has ended."))
  .add(
    action("resume", "Continues an ended run from its transcript, with a fresh allowance.")
      .setPayload(Resume)
      .addError(Problem.Refused)
      .addError(Problem.NotDelivered)
  )
  .add(
    action("dismiss", "Marks a blocked run's question as one that will not be answered. The run stays as it is.")
      .setPayload(Dismissal)
      .addError(Problem.NotDelivered)
  )
  .add(
    action("signal", "Answers a function's `Durable.signal`, now or ahead of time, and answers once that is stored.")
      .setPayload(Signal)
      .addError(Problem.NotDelivered)
  )
  .add(decision("approve", "Lets a call that waits for a person run."))
  .add(decision("deny", "Turns down a call that waits for a person."))
  .middleware(Bearer)

const review = HttpApiGroup.make("review")
  .add(
    HttpApiEndpoint.get("changes")`/api/runs/${id}/changes`
      .annotate(OpenApi.Summary, "Reads the changes in a run's own worktree, or `null` if it has none.")
      .addSuccess(Schema.NullOr(Changes))
  )
  .add(
    HttpApiEndpoint.get("job", "/api/job")
      .annotate(OpenApi.Summary, "Reads the session of each start of a job, and the runs that its last start listed.")
      .setUrlParams(fields({ name: Text }))
      .addSuccess(Job)
  )
  .middleware(Bearer)

const streams = HttpApiGroup.make("streams")
  .add(
    HttpApiEndpoint.get("events", "/api/events")
      .annotate(OpenApi.Summary, "Follows the events of every run, as server-sent events.")
      .annotate(OpenApi.Description, "The data is `{ position, run, event }`, and the id is the position.")
      .setHeaders(Schema.Struct({ "last-event-id": optional(Count, "Continues after this position.") }))
      .setUrlParams(
        fields({
          after: optional(Count, "Starts after this position if there is no Last-Event-ID. Default: now."),
          session: optional(Text, "Only the events of this session.")
        })
      )
      .addSuccess(EventStream)
  )
  .add(
    HttpApiEndpoint.get("deltas")`/api/runs/${id}/deltas`
      .annotate(
        OpenApi.Summary,
        "Follows what a run and all below it write in its latest round, as server-sent events."
      )
      .annotate(OpenApi.Description, "The data is `{ run, _tag, text }`. An event named `end` follows the last.")
      .addSuccess(EventStream)
  )
  .add(
    HttpApiEndpoint.get("sessionDeltas", "/api/deltas")
      .annotate(OpenApi.Summary, "Follows what the runs of a session write from now on, as server-sent events.")
      .annotate(OpenApi.Description, "The data is `{ run, _tag, text }`.")
      .setUrlParams(fields({ session: Text.annotations({ description: "The session, as a Record names it." }) }))
      .addSuccess(EventStream)
  )
  .add(
    HttpApiEndpoint.get("board", "/api/board")
      .annotate(OpenApi.Summary, "Follows a summary of every run, as server-sent events. The dashboard reads this.")
      .annotate(
        OpenApi.Description,
        "The data is `{ now, rows, jobs? }`: first every run, then those that may have changed."
      )
      .addSuccess(EventStream)
  )
  .middleware(Bearer)

/** Every route of the API. */
export class Api extends HttpApi.make("subagents")
  .add(runs)
  .add(review)
  .add(streams)
  .addError(Problem.Forbidden)
  .addError(Problem.NotFound)
  .addError(Problem.Unavailable)
  .annotate(OpenApi.Title, "effect-subagents")
  .annotate(OpenApi.Version, "1")
  .annotate(OpenApi.Description, "Launches, watches and controls the runs of every process on one store.") {}
