import * as Effect from "effect/Effect"
import * as McpTools from "./McpTools.js"
import type * as McpTransport from "./McpTransport.js"
import type * as Tool from "./Tool.js"

/** How to reach a server: a command to start, or an address. */
export type Config = McpTransport.Stdio | McpTransport.Http

/** The tools of an MCP server, named `mcp__NAME__TOOL`. Each run that uses them has its own connection, and ends it. */
export const server = (name: string, config: Config): Tool.Toolset => ({
  name,
  offers: (tool) => McpTools.isOf(name, tool),
  open: ({ workspace }) => Effect.map(McpTools.open(name, config, workspace.root), ({ tools }) => tools)
})
