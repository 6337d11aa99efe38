import * as Core from "../tools/Builtin.js"
import * as CoreMcp from "../tools/Mcp.js"
import { hide, type Tool } from "./Tool.js"

/** The built-in tools, for files and commands. */
export const Tools: {
  /** The five that read, write, edit, list and search files. */
  readonly files: ReadonlyArray<Tool>
  readonly readFile: Tool
  readonly writeFile: Tool
  readonly editFile: Tool
  readonly listFiles: Tool
  readonly searchFiles: Tool
  readonly runCommand: Tool
} = {
  files: Core.files.map(hide),
  readFile: hide(Core.readFile),
  writeFile: hide(Core.writeFile),
  editFile: hide(Core.editFile),
  listFiles: hide(Core.listFiles),
  searchFiles: hide(Core.searchFiles),
  runCommand: hide(Core.runCommand)
}

/** The tools of an MCP server, which each run starts or connects to for itself. */
export const mcpServer = (name: string, config: CoreMcp.Config): Tool => hide(CoreMcp.server(name, config))
