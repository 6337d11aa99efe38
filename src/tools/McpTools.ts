import { createHash } from "node:crypto"
import { isDeepStrictEqual } from "node:util"
import type * as Sdk from "@modelcontextprotocol/client"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import type * as Scope from "effect/Scope"
import * as Text from "../run/Text.js"
import * as Content from "./Content.js"
import * as Invocation from "./Invocation.js"
import * as McpArguments from "./McpArguments.js"
import * as McpConnection from "./McpConnection.js"
import type { McpFailure } from "./McpFailure.js"
import type * as McpTransport from "./McpTransport.js"
import * as SchemaRoot from "./SchemaRoot.js"
import type { JsonSchema } from "./Shape.js"
import * as Tool from "./Tool.js"
import * as Toolsets from "./Toolsets.js"

const MAX_NAME_CHARS = 64
const HASH_CHARS = 8

const OUTCOME_UNKNOWN = "Outcome unknown: the call may have had its effect. Check before you repeat it."
const RESTARTED = "[The server had stopped and was started again, so it may have forgotten earlier calls.]"

const safe = (name: string): string => name.replace(/[^\w-]/g, "_")

/** `mcp__SERVER__TOOL`, ending in a hash where that would be too long or could be another tool's name too. */
const qualify = (server: string, tool: string, siblings: ReadonlyArray<string>): string => {
  const name = safe(`mcp__${server}__${tool}`)
  const isAmbiguous =
    /[^\w-]|__|_$/.test(server) ||
    (safe(tool) !== tool && siblings.some((other) => other !== tool && safe(other) === safe(tool)))
  if (name.length <= MAX_NAME_CHARS && !isAmbiguous) return name
  const hash = createHash("sha256").update(`${server}\0${tool}`).digest("hex").slice(0, HASH_CHARS)
  return `${name.slice(0, MAX_NAME_CHARS - hash.length - 1)}_${hash}`
}

/** Whether a tool's name could be one of this server's. */
export const isOf = (server: string, name: string): boolean =>
  name.startsWith(safe(`mcp__${server}__`).slice(0, MAX_NAME_CHARS - HASH_CHARS - 1))

const parametersOf = (inputSchema: JsonSchema): JsonSchema => {
  const { $schema: _, ...schema } = inputSchema
  return SchemaRoot.unreferenced({ ...schema, properties: schema["properties"] ?? {} })
}

const renderBlock = (block: Sdk.ContentBlock): string | Content.ImageBytes => {
  switch (block.type) {
    case "text":
      return block.text
    case "resource": {
      const { resource } = block
      if ("text" in resource) return resource.text
      return resource.mimeType?.startsWith("image/")
        ? { name: resource.uri, bytes: Buffer.from(resource.blob, "base64") }
        : `[Binary resource ${resource.uri}, not shown.]`
    }
    case "resource_link":
      return `[Resource ${block.name}: ${block.uri}]`
    case "image":
      return { bytes: Buffer.from(block.data, "base64") }
    case "audio":
      return `[${block.mimeType} content, not shown.]`
  }
}

const spells = (text: string, value: unknown): boolean =>
  Either.getOrElse(
    Either.try(() => isDeepStrictEqual(JSON.parse(text), value)),
    () => false
  )

/** A server should repeat its structured content as text, but many give only a summary there. */
const render = ({ content, structuredContent }: Sdk.CallToolResult): Effect.Effect<string> => {
  const blocks = content.map(renderBlock)
  const [texts, images] = [blocks.filter(Predicate.isString), blocks.filter((block) => typeof block !== "string")]
  if (structuredContent !== undefined && !texts.some((text) => spells(text, structuredContent))) {
    texts.push(JSON.stringify(structuredContent))
  }
  return Effect.flatMap(Invocation.Current, ({ run }) => {
    // Keys are hidden before the cut, which could otherwise leave a part of one.
    const text = Text.abridge(run.redact(texts.join("\n")), Tool.MAX_RESULT_CHARS)
    return Effect.map(Content.deliver(Content.content({ text, images })), (whole) => whole || "No output.")
  })
}

const toolOf = (
  server: string,
  connection: McpConnection.Connection,
  listed: Sdk.Tool,
  siblings: ReadonlyArray<string>
): Tool.Tool => {
  const name = qualify(server, listed.name, siblings)
  const check = McpArguments.check(listed.inputSchema)
  const readOnly = listed.annotations?.readOnlyHint === true
  const explain = ({ kind, message }: McpFailure): Tool.ToolError => {
    const doubt = kind === "unanswered" && !readOnly ? `\n${OUTCOME_UNKNOWN}` : ""
    return new Tool.ToolError({ message: `MCP server "${server}": ${message}${doubt}` })
  }
  return {
    name,
    description: listed.description ?? listed.name,
    parameters: parametersOf(listed.inputSchema),
    readOnly,
    writesFiles: false,
    call: (input) =>
      Effect.gen(function* () {
        if (!Predicate.isRecord(input)) return yield* new Tool.ToolError({ message: "Arguments must be an object." })
        const problem = yield* check(input)
        if (Option.isSome(problem)) {
          const message = `Bad arguments for ${name}: ${Text.abridge(problem.value, 2000)}`
          return yield* new Tool.ToolError({ message })
        }
        const { result, isFresh } = yield* Effect.mapError(connection.call(listed, input), explain)
        const text = (yield* render(result)) + (isFresh ? `\n${RESTARTED}` : "")
        return result.isError ? yield* new Tool.ToolError({ message: text }) : text
      })
  }
}

/** Tasks are the protocol's way to run a call in the background, and this client has none. */
const isCallable = ({ execution }: Sdk.Tool): boolean => execution?.taskSupport !== "required"

const offer = (server: string, connection: McpConnection.Connection, first: McpConnection.Listing): Tool.Opened =>
  Toolsets.derived(first, connection.listing, ({ tools, instructions = "" }) => {
    const byName = new Map(tools.filter(isCallable).map((tool) => [tool.name, tool]))
    const names = [...byName.keys()]
    const said = instructions.trim()
    return {
      tools: Array.from(byName.values(), (tool) => toolOf(server, connection, tool, names)),
      instructions: said === "" ? [] : [`The MCP server "${server}" says this about its tools:\n${said}`]
    }
  })

/** Connects to a server, and gives its tools. `mayChange` says that it has declared that it may have others later. */
export const open = (
  server: string,
  config: McpTransport.Stdio | McpTransport.Http,
  root: string
): Effect.Effect<{ readonly tools: Tool.Opened; readonly mayChange: boolean }, Tool.ToolError, Scope.Scope> =>
  Effect.gen(function* () {
    const connection = yield* Effect.mapError(
      McpConnection.open(config, root),
      ({ message }) => new Tool.ToolError({ message: `Cannot start the MCP server "${server}": ${message}` })
    )
    return { tools: offer(server, connection, yield* connection.listing), mayChange: connection.mayChange }
  })
