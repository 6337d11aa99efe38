import { expect, it } from "vitest"
import { node } from "./programs.js"

const HOOKS = `
  import { writeSync } from "node:fs"
  export const resolve = (specifier, context, next) => (writeSync(1, specifier + "\\n"), next(specifier, context))`

/** The packages and the modules of Node that importing an entry point asks for. */
const loadedBy = async (entry: string) => {
  const program = `
    import { register } from "node:module"
    register(${JSON.stringify(`data:text/javascript,${encodeURIComponent(HOOKS)}`)})
    await import("${entry}")`
  const specifiers = (await node("--input-type=module", "--eval", program)).split("\n")
  return [...new Set(specifiers.flatMap((specifier) => /^(@[^/]+\/)?\w[^/]*/.exec(specifier)?.[0] ?? []))]
}

const HEAVY =
  /sql|^@ai-sdk|^undici|genai-prices|^@modelcontextprotocol|^@effect\/(ai|schema|cli|platform-node)|^node:http/

it.concurrent("importing the library loads no database driver, provider SDK, MCP SDK, server or optional peer", async () => {
  const loaded = await loadedBy("effect-subagents")
  expect(loaded).toContain("effect")
  expect(loaded.filter((name) => HEAVY.test(name))).toEqual([])
})

it.concurrent("importing the actors loads Effect and nothing else", async () => {
  const loaded = await loadedBy("effect-subagents/actor")
  expect(loaded.sort()).toEqual(["effect", "effect-subagents"])
})

it.concurrent("importing /promise loads no Effect of the program's, and nothing heavy", async () => {
  const loaded = await loadedBy("effect-subagents/promise")
  expect(loaded).toContain("picomatch")
  expect(loaded.filter((name) => HEAVY.test(name) || name === "effect")).toEqual([])
})

it.concurrent("importing /effect4 beside Effect 3 says which entry point to use", async () => {
  await expect(loadedBy("effect-subagents/effect4")).rejects.toThrow('has Effect 3. Import "effect-subagents" instead.')
})
