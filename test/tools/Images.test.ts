import { expect, it } from "@effect/vitest"
import { ConfigProvider, Effect } from "effect"
import { Agent, Mcp, Subagents, Tool, Tools } from "../../src/index.js"
import { ModelServer, Step } from "../../src/testing/index.js"
import { folder, occurrences, read, report, tool } from "../support/runtime.js"
import { png } from "./fixtures/images.js"

const dot = png(1, 1)
const BASE64 = dot.toString("base64")

/** Runs an agent over a provider's real API. Gives the run, and each request's body. */
const play = (script, { provider = "anthropic", files = { "a.png": dot }, tools = Tools.files, ...launch } = {}) =>
  Effect.gen(function* () {
    const server = yield* ModelServer.serve(script, { strict: true })
    const work = Agent.make({ name: "work", model: `${provider}/m`, tools, retryDelay: 1 })
    const run = yield* Effect.flatMap(Subagents.session(), (session) => session.run(work, "go", launch)).pipe(
      Effect.provide(Subagents.layer({ agents: [work], workspace: folder(files) })),
      Effect.withConfigProvider(ConfigProvider.fromMap(new Map(Object.entries(server.env))))
    )
    const images = server.requests.map(({ body }) => occurrences(JSON.stringify(body), BASE64))
    return { run, requests: server.requests, images }
  })
const turns =
  (...all) =>
  ({ turn }) =>
    all[turn] ?? [report("ok")]

it.scopedLive.each(["anthropic", "openai", "openai-chat", "google"])(
  "read_file shows %s an image, and it stays",
  (provider) =>
    Effect.map(
      play(turns([Step.think("hm"), read("a.png"), read("b")], [read("b")]), {
        provider,
        files: { "a.png": dot, b: "text" }
      }),
      ({ run, requests, images }) => {
        expect([run.status, images]).toEqual(["completed", [0, 1, 1]])
        expect(requests[1].results).toEqual(["[Image: a.png]", "text"])
      }
    )
)

it.scopedLive("an image that a provider would refuse is refused first", () =>
  Effect.map(
    play(turns([read("wide"), read("heavy"), read("cut")]), {
      files: { wide: png(9000, 1), heavy: Buffer.concat([dot, Buffer.alloc(4e6)]), cut: dot.subarray(0, 10) }
    }),
    ({ requests, images }) => {
      expect(requests[1].results.join("\n")).toMatch(/9000 by 1 pixels.*\n.*too large.*\n.*damaged/)
      expect(images).toEqual([0, 0])
    }
  )
)

it.scopedLive("a tool's images arrive, also through a wrapper, and a bad one is named", () => {
  const images = [{ name: "chart", bytes: dot }, { bytes: Buffer.from("<svg/>") }]
  const plot = tool("plot", () => Effect.succeed(Tool.content({ text: "Two charts.", images })))
  const wrapped = { ...plot, call: (input, caller) => Effect.map(plot.call(input, caller), (text) => `${text}!`) }
  return Effect.map(play(turns([Step.call("plot")]), { tools: [wrapped] }), ({ requests, images }) => {
    expect(requests[1].results[0]).toMatch(/^Two charts.\n\[Image: chart\]\n\[Cannot show image 2: it is not a PNG.*!$/)
    expect(images).toEqual([0, 1])
  })
})

it.scopedLive("an MCP server's image arrives, and its structured content once", () => {
  const args = [new URL("fixtures/mcp-server.mjs", import.meta.url).pathname, "stdio"]
  const calls = [{ hex: dot.toString("hex"), text: "Found." }, { text: '{ "total": 3 }' }]
  const script = turns(calls.map((input) => Step.call("mcp__shop__structured", input)))
  return Effect.map(play(script, { tools: [Mcp.server("shop", { command: process.execPath, args })] }), (played) => {
    expect(played.requests[1].results).toEqual(['Found.\n{"total":3}\n[Image: image 1]', '{ "total": 3 }'])
    expect(played.images).toEqual([0, 1])
  })
})

it.scopedLive("a request holds at most 20 images of results, and the oldest give way", () => {
  const many = (count) => Array.from({ length: count }, (_, n) => read("a.png", { offset: n }))
  return Effect.map(play(turns(many(22), many(1))), ({ run, requests, images }) => {
    expect([run.status, images]).toEqual(["completed", [0, 20, 1]])
    expect(requests[1].results.filter((text) => text.includes("Not all its images"))).toHaveLength(2)
  })
})

it.scopedLive.each([
  [400, "This model does not support image input"],
  [413, "Request Entity Too Large"],
  [500, "image input is not supported - hint: if this is unexpected, you may need to provide the mmproj"]
])("a model that refuses images with a %i goes on without them, and is told", ([status, message]) => {
  const blind = (request) =>
    JSON.stringify(request.body).includes(BASE64)
      ? [Step.httpError(status, { message })]
      : turns([read("a.png")])(request)
  return Effect.gen(function* () {
    const { run, requests, images } = yield* play(blind, { provider: "openai-chat" })
    expect([run.status, images]).toEqual(["completed", [0, 1, 0]])
    expect(requests[2].text).toMatch(/images of your tool results.* were refused/)
    // What the person attached is part of the task, and is never dropped in silence.
    const attached = yield* play(blind, { provider: "openai-chat", attachments: ["a.png"] })
    expect(attached.run.cause._tag).toBe(status === 413 ? "LimitReached" : "ModelError")
  })
})
