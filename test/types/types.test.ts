import { expect, it } from "@effect/vitest"
import { tsc } from "../examples/programs.js"

// These import `effect-subagents` by name, so they try the declarations of the last build.

it("inputs, results and services are inferred, and misuse does not compile", async () => {
  expect(await tsc("test/types")).toBe("")
})
