// An HTTP service with its own chat loop. It starts on a free port, plays one customer, and stops.
import { createServer } from "node:http"
import {
  FetchHttpClient,
  HttpBody,
  HttpClient,
  HttpClientResponse,
  HttpRouter,
  HttpServer,
  HttpServerRequest,
  HttpServerResponse
} from "@effect/platform"
import * as NodeHttpServer from "@effect/platform-node/NodeHttpServer"
import { Console, Effect, Layer, Schema } from "effect"
import { OrdersLive, SubagentsLive } from "./Agents.js"
import { Conversations } from "./Conversations.js"
import { scriptedChat, scriptedModels } from "./scripted.js"

const conversation = Effect.gen(function* () {
  const { id } = yield* HttpRouter.schemaPathParams(Schema.Struct({ id: Schema.String }))
  return yield* (yield* Conversations).get(id)
})

const routes = HttpRouter.empty.pipe(
  HttpRouter.post(
    "/conversations/:id",
    Effect.gen(function* () {
      const { text } = yield* HttpServerRequest.schemaBodyJson(Schema.Struct({ text: Schema.String }))
      return yield* HttpServerResponse.json({ answer: yield* (yield* conversation).say(text) })
    })
  ),
  HttpRouter.get(
    "/conversations/:id",
    conversation.pipe(
      Effect.flatMap(({ read }) => read),
      Effect.flatMap(HttpServerResponse.json)
    )
  )
)

const Service = HttpServer.serve(routes).pipe(
  Layer.provide(Conversations.Default),
  Layer.provide(SubagentsLive),
  Layer.provide([OrdersLive, scriptedChat, scriptedModels]),
  Layer.provideMerge(NodeHttpServer.layer(createServer, { host: "127.0.0.1", port: 0 }))
)

const customer = Effect.gen(function* () {
  const http = HttpClient.filterStatusOk(yield* HttpClient.HttpClient)
  const url = yield* HttpServer.addressFormattedWith((address) => Effect.succeed(`${address}/conversations/ada`))
  for (const text of ["Where is order o-17?", "Please look into why."]) {
    const response = yield* http.post(url, { body: HttpBody.unsafeJson({ text }) })
    yield* Console.log(`POST ${text}\n  ${yield* response.text}`)
  }
  const View = Schema.Struct({ answers: Schema.Array(Schema.String) })
  const { answers } = yield* http
    .get(url)
    .pipe(
      Effect.flatMap(HttpClientResponse.schemaBodyJson(View)),
      Effect.delay("100 millis"),
      Effect.repeat({ until: ({ answers }) => answers.length === 3 })
    )
  yield* Console.log(`GET, after that request has ended\n  ${answers.at(-1)}`)
})

await Effect.runPromise(Effect.provide(customer, [Service, FetchHttpClient.layer]))
