import { HttpRouter, HttpServerRequest, HttpServerResponse } from "@effect/platform"
import { Effect, Schema, Stream } from "effect"
import { chat, say } from "./Support.js"

// A real service takes the tenant from the caller's credentials, and lets only its staff approve.
const Name = Schema.String.pipe(Schema.pattern(/^[\w-]+$/))
const params = HttpRouter.schemaPathParams(Schema.Struct({ tenant: Name, id: Name }))
const session = Effect.flatMap(params, ({ tenant, id }) => chat(tenant, id))

const Message = Schema.Struct({ text: Schema.String })
const Decision = Schema.Struct({ run: Schema.String, id: Schema.String, approved: Schema.Boolean, by: Schema.String })

const message = Effect.gen(function* () {
  const { tenant, id } = yield* params
  yield* say(tenant, id, (yield* HttpServerRequest.schemaBodyJson(Message)).text)
  return HttpServerResponse.empty({ status: 202 })
})

/** The latest answer from its start, a line of JSON for each piece, so a client that drops can simply ask again. */
const answer = Effect.gen(function* () {
  const run = yield* (yield* session).get("c1")
  const lines = Stream.concat(
    run.deltas,
    Effect.map(run.await, ({ cause }) => ({ _tag: "Ended", text: "", cause }))
  ).pipe(Stream.map((line) => `${JSON.stringify(line)}\n`))
  return HttpServerResponse.stream(Stream.encodeText(lines), { contentType: "application/x-ndjson" })
})

const approvals = Effect.flatMap(session, ({ approvals }) => Effect.flatMap(approvals, HttpServerResponse.json))

const decide = Effect.gen(function* () {
  const { run, id, approved, by } = yield* HttpServerRequest.schemaBodyJson(Decision)
  yield* (yield* (yield* session).get(run)).decide(approved, id, { by })
  return HttpServerResponse.empty()
})

const fail = (status: number, { message }: Error) => HttpServerResponse.text(message, { status })

export const routes = HttpRouter.empty.pipe(
  HttpRouter.post("/:tenant/chats/:id", message),
  HttpRouter.get("/:tenant/chats/:id", answer),
  HttpRouter.get("/:tenant/chats/:id/approvals", approvals),
  HttpRouter.post("/:tenant/chats/:id/approvals", decide),
  HttpRouter.catchTags({
    Refused: (refused) => fail(refused.reason === "max_cost_usd" ? 402 : 400, refused),
    RunNotFound: (error) => fail(404, error),
    NotDelivered: (error) => fail(409, error)
  })
)
