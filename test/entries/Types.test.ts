import { readdirSync, readFileSync } from "node:fs"
import { expect, it } from "vitest"
import { tsc } from "../examples/programs.js"

// These try the last build.

it("strict programs compile against /promise and /effect4, and so do the declarations themselves", async () => {
  // Other packages' declarations are not ours to mend.
  const printed = await tsc("test/entries/programs").catch((error) => error.message)
  expect(printed.split("\n").filter((line) => /error TS/.test(line) && !line.startsWith("node_modules/"))).toEqual([])
}, 120_000)

const codeOf = (entry) =>
  readdirSync(`dist/bundled/${entry}-types`, { recursive: true, withFileTypes: true })
    .filter((file) => file.isFile())
    .flatMap((file) =>
      readFileSync(`${file.parentPath}/${file.name}`, "utf8")
        .replace(/\/\*\*.*?\*\//gs, "")
        .split("\n")
    )

it.each(["promise", "effect4"])("no type of /%s is `any`", (entry) => {
  expect(codeOf(entry).length).toBeGreaterThan(500)
  expect(codeOf(entry).filter((line) => /\bany\b/.test(line))).toEqual([])
})

it("no type of /promise is Effect's", () => {
  expect(codeOf("promise").filter((line) => /"@?effect/.test(line))).toEqual([])
})
