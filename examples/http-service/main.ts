// Deploys the service twice on one store, and plays its customers and its staff.
import { mkdtempSync, rmSync } from "node:fs"
import { createServer } from "node:http"
import { tmpdir } from "node:os"
import { FetchHttpClient, HttpBody, HttpClient, HttpServer } from "@effect/platform"
import * as NodeHttpServer from "@effect/platform-node/NodeHttpServer"
import { Console, Effect, Layer, Redacted, Stream } from "effect"
import { Providers, Subagents } from "effect-subagents"
import * as Sqlite from "effect-subagents/sqlite"
import { ModelServer } from "effect-subagents/testing"
import { routes } from "./Routes.js"
import { Accounts, options, Payments } from "./Support.js"
import { script } from "./scripted.js"

const service = (store: string, provider: string) => {
  const account = (key: string, maxCostUsd: number) => {
    // Leave `baseUrl` out to call the real provider.
    const support = { id: "anthropic/claude-haiku-4-5", baseUrl: provider, apiKey: Redacted.make(key) }
    return { models: Providers.layerWith({ models: { support } }), maxCostUsd }
  }
  const accounts = { acme: account("acme's", 5), globex: account("globex's", 0.0003) }
  return HttpServer.serve(routes).pipe(
    Layer.provide(Layer.effectDiscard(Effect.flatMap(Subagents, ({ recover }) => recover))),
    Layer.provide(Subagents.layer(options)),
    Layer.provide([
      Sqlite.layer({ path: store }),
      Layer.succeed(Accounts, new Map(Object.entries(accounts))),
      Layer.succeed(Payments, (tenant, order) => Console.log(`Refunded ${order} for ${tenant}.`))
    ]),
    Layer.merge(Layer.provide(HttpServer.layerTestClient, FetchHttpClient.layer)),
    Layer.provide(NodeHttpServer.layer(createServer, { host: "127.0.0.1", port: 0 }))
  )
}

const post = (path: string, json: unknown) => HttpClient.post(path, { body: HttpBody.unsafeJson(json) })

const printAnswer = Effect.fn(function* (tenant: string, chat: string) {
  const { stream } = yield* HttpClient.get(`/${tenant}/chats/${chat}`)
  process.stdout.write(`${tenant}: `)
  yield* Stream.runForEach(Stream.splitLines(Stream.decodeText(stream)), (line) =>
    Effect.sync(() => process.stdout.write(JSON.parse(line).text))
  )
  process.stdout.write("\n")
})

const firstDeploy = Effect.gen(function* () {
  for (const [tenant, chat] of [
    ["acme", "ada"],
    ["globex", "bob"],
    ["globex", "eve"]
  ] as const) {
    const response = yield* post(`/${tenant}/chats/${chat}`, { text: "Where is order o-17?" })
    if (response.status === 202) yield* printAnswer(tenant, chat)
    else yield* Console.log(`${tenant}: ${response.status} ${yield* response.text}`)
  }
  yield* post("/acme/chats/ada", { text: "Then I want my money back." })
  const waiting = Effect.flatMap(HttpClient.get("/acme/chats/ada/approvals"), ({ text }) =>
    Effect.map(text, JSON.parse)
  )
  const [request] = yield* Effect.repeat(Effect.delay(waiting, "50 millis"), { until: (all) => all.length > 0 })
  yield* Console.log(`The refund of ${request.input.order} waits for approval.`)
  return request
})

const secondDeploy = ({ run, id }: { run: string; id: string }) =>
  Effect.gen(function* () {
    yield* Console.log("The service restarts.")
    yield* post("/acme/chats/ada/approvals", { run, id, approved: true, by: "the supervisor" })
    yield* printAnswer("acme", "ada")
  })

const folder = mkdtempSync(`${tmpdir()}/support-`)
await Effect.gen(function* () {
  const provider = yield* ModelServer.serve(script)
  const deploy = service(`${folder}/support.db`, provider.url)
  yield* Effect.provide(secondDeploy(yield* Effect.provide(firstDeploy, deploy)), deploy)
  const keys = provider.requests.map(({ headers }) => String(headers["x-api-key"]))
  const counts = [...new Set(keys)].map((key) => `${key} ${keys.filter((each) => each === key).length}`)
  yield* Console.log(`Keys that the provider saw: ${counts.join(", ")}`)
}).pipe(Effect.scoped, Effect.ensuring(Effect.sync(() => rmSync(folder, { recursive: true }))), Effect.runPromise)
