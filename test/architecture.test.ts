import { existsSync, readdirSync, readFileSync } from "node:fs"
import path from "node:path"
import { expect, it } from "@effect/vitest"
import { groupBy } from "effect/Array"

// A folder may import from its own level and those below it.
const LEVELS = [
  ["cli"],
  ["mcp", "http"],
  ["promise", "effect4"],
  ["seam"],
  ["cluster", "testing", "ai", "jobs"],
  ["present"],
  ["public"],
  ["catalog"],
  ["session"],
  ["workers"],
  ["delegation"],
  ["runtime"],
  ["admission"],
  ["agent", "text"],
  ["model", "tools", "store"],
  ["run"],
  ["actor"]
]
const HOSTS = ["cli", "mcp", "http", "present"]

const folderOf = (file: string) => (file.includes(path.sep) ? file.split(path.sep)[0] : "entry point")
const levelOf = (file: string) => LEVELS.findIndex((level) => level.includes(folderOf(file)))

const imports = readdirSync("src", { recursive: true, encoding: "utf8" })
  .filter((file) => /\.tsx?$/.test(file) && folderOf(file) !== "entry point")
  .flatMap((from) =>
    [...readFileSync(path.join("src", from), "utf8").matchAll(/(?:from |import\()"(\.[^"]+\.js)"/g)].map(([, to]) => ({
      from,
      to: path.join(path.dirname(from), to)
    }))
  )

it("every folder has a level", () => {
  expect(imports.length).toBeGreaterThan(100)
  expect(imports.filter(({ from }) => levelOf(from) < 0)).toEqual([])
})

it("the library's imports point down and never up", () => {
  // `effect4` mirrors the entry points themselves.
  const isMirror = ({ from, to }) => folderOf(from) === "effect4" && folderOf(to) === "entry point"
  const library = imports.filter((each) => !HOSTS.includes(folderOf(each.from)) && !isMirror(each))
  expect(library.filter(({ from, to }) => levelOf(to) < levelOf(from))).toEqual([])
})

it("the hosts reach the library only through its entry points", () => {
  const hosts = imports.filter(({ from }) => HOSTS.includes(folderOf(from)))
  expect(hosts.filter(({ to }) => ![...HOSTS, "entry point"].includes(folderOf(to)))).toEqual([])
})

const sources = [...new Set(imports.map(({ from }) => from))]
const matching = (pattern) => sources.filter((file) => pattern.test(readFileSync(path.join("src", file), "utf8")))

it("no module imports itself through others, even for a type", () => {
  const graph = groupBy(imports, ({ from }) => from.replace(/\.tsx?$/, ".js"))
  const cleared = new Set()
  const cycleFrom = (file, trail) => {
    if (trail.includes(file)) return [...trail.slice(trail.indexOf(file)), file]
    if (cleared.has(file)) return undefined
    for (const { to } of graph[file] ?? []) {
      const cycle = cycleFrom(to, [...trail, file])
      if (cycle) return cycle
    }
    cleared.add(file)
  }
  expect(
    Object.keys(graph)
      .map((file) => cycleFrom(file, []))
      .find(Boolean)
  ).toBeUndefined()
})

const CORE = ["session", "workers", "delegation", "runtime", "admission", "agent"]
const inCore = (files) => files.filter((file) => CORE.includes(folderOf(file)))

it("only the port tells a run of a cluster from a local one", () => {
  const tests = /placement [!=]==|[!=]== "(root|member)"|store\/Commons|Shared(Budget|Slots)/
  expect(inCore(matching(tests))).toEqual([path.join("runtime", "Placement.ts")])
})

it("only the definition and the table of kinds tell one kind of worker from another", () => {
  expect(inCore(matching(/worker\._tag/))).toEqual([path.join("agent", "Agent.ts"), path.join("workers", "Kinds.ts")])
})

it("every module that the architecture page names exists", () => {
  const named = [...readFileSync("docs/architecture.md", "utf8").matchAll(/`(?:src\/)?([\w/]+\.ts)`/g)].map(
    ([, file]) => file
  )
  const exists = (file) => ["src", "src/runtime"].some((folder) => existsSync(path.join(folder, file)))
  expect(named.length).toBeGreaterThan(40)
  expect(named.filter((file) => !exists(file))).toEqual([])
})
