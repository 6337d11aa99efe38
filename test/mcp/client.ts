import { expect } from "@effect/vitest"
import { Client } from "@modelcontextprotocol/client"
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio"
import type { TestContext } from "vitest"
import { COMMAND, type workspace } from "../support/command.js"

type Workspace = Awaited<ReturnType<typeof workspace>>

/** The official client, connected to `subagents mcp` in a workspace until the test ends. */
export const connect = async (context: TestContext, { dir, env }: Workspace, ...args: ReadonlyArray<string>) => {
  const transport = new StdioClientTransport({
    command: process.execPath,
    args: [...COMMAND, "mcp", ...args],
    cwd: dir,
    env: env as Record<string, string>
  })
  const client = new Client({ name: "test", version: "1" })
  context.onTestFinished(() => client.close())
  await client.connect(transport)

  const tool =
    (isError: boolean) =>
    async (name: string, input: Record<string, unknown>, options?: Parameters<Client["callTool"]>[1]) => {
      const result = await client.callTool({ name, arguments: input }, options)
      const text = result.content.map((part) => (part.type === "text" ? part.text : "")).join("")
      expect(result.isError ?? false, text).toBe(isError)
      return text
    }
  return { client, call: tool(false), refused: tool(true) }
}

/** The arguments of the `subagent_send` call that an answer says to make next. */
export const nextCall = (answer: string) => JSON.parse(/call subagent_send with (\{.*\})/.exec(answer)?.[1] ?? "")
