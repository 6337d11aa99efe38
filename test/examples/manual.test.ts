import { execFileSync } from "node:child_process"
import * as fs from "node:fs"
import * as path from "node:path"
import * as Effect from "effect/Effect"
import { transform } from "esbuild"
import * as Toml from "smol-toml"
import { afterAll, beforeAll, expect, it } from "vitest"
import { links } from "../../scripts/links.mjs"
import * as Program from "../../src/cli/Program.js"
import { Catalog } from "../../src/index.js"
import { tsc } from "./programs.js"

// Every fenced block of the manual. Its TypeScript imports `effect-subagents` by name, so that tries the last build.

const FENCE = /^( *)(`{3,}|~{3,})(.*)\n([^]*?)^\1\2$/gm
const docs = fs.readdirSync("docs", { recursive: true, encoding: "utf8" }).filter((file) => file.endsWith(".md"))
const blocks = ["README.md", ...docs.map((file) => `docs/${file}`)].flatMap((page) => {
  const text = fs.readFileSync(page, "utf8")
  return [...text.matchAll(FENCE)].map(({ 1: indent, 3: kind, 4: code, index }) => ({
    page,
    line: text.slice(0, index).split("\n").length,
    kind: kind.trim(),
    code: code.replace(new RegExp(`^${indent}`, "gm"), "")
  }))
})

// Inside the package, so that its name resolves.
let folder: string
beforeAll(() => void (folder = fs.mkdtempSync("dist/manual-")))
afterAll(() => fs.rmSync(folder, { recursive: true }))

const { scripts } = JSON.parse(fs.readFileSync("package.json", "utf8"))

/** The commands of a script, each as its words. Nothing is expanded. */
const commandsOf = (script: string): Array<Array<string>> => {
  const commands: Array<Array<string>> = [[]]
  const tokens = /#.*|\d?[<>]+&?\s*\S+|[\n;|&()]|(?:"(?:\\.|[^"\\])*"|'[^']*'|\$\([^)]*\)|[^\s;|&()<>"'])+/g
  for (const [token] of script.replaceAll("\\\n", " ").matchAll(tokens)) {
    if (/^[\n;|&()]$/.test(token)) commands.push([])
    else if (!/^(#|\d?[<>])/.test(token)) commands.at(-1)?.push(token.replace(/(["'])([^]*?)\1/g, "$2"))
  }
  return commands
}

const shell = async (script: string) => {
  execFileSync("bash", ["-n"], { input: script, stdio: "pipe" })
  for (const words of commandsOf(script)) {
    const [program, ...args] = words.slice(
      words.findIndex((word) => !/^(\w+=|(npx|env|exec|time|do|then)$)/.test(word))
    )
    if (program === "npm" && args[0] === "run")
      expect(scripts).toHaveProperty([args.find((word, at) => at > 0 && word[0] !== "-")])
    // After `--`, as in `claude mcp add`, it is a command line for another program to run.
    const nested = args.indexOf("--") + 1
    if (/(^|\/)subagents$/.test(program ?? ""))
      await Effect.runPromise(Program.parse(args.filter((word) => !/^"?\$@"?$/.test(word))))
    else if (nested > 0 && args[nested] === "subagents") await Effect.runPromise(Program.parse(args.slice(nested + 1)))
  }
}

const catalog = async (code: string) => {
  const workspace = fs.mkdtempSync(path.resolve(folder, "catalog-"))
  fs.writeFileSync(`${workspace}/subagents.yml`, code)
  await Effect.runPromise(Catalog.load({ workspace }))
}

const CHECKS: Record<string, (code: string) => unknown> = {
  sh: shell,
  console: (code) => shell([...code.matchAll(/^\$ ((?:.*\\\n)*.*)/gm)].map(([, command]) => command).join("\n")),
  yaml: catalog,
  js: (code) => transform(code, { loader: "js" }),
  json: JSON.parse,
  toml: Toml.parse
}

// `text` is output or a picture.
for (const { page, line, kind, code } of blocks.filter(({ kind }) => kind !== "ts" && kind !== "text")) {
  it(`the ${kind} block at ${page}:${line} is sound`, async () => {
    expect(Object.keys(CHECKS), "Mark output as `text`, or add a check for this kind").toContain(kind)
    await CHECKS[kind](code)
  })
}

it("the TypeScript of each page compiles, as one module", async () => {
  const modules = new Map<string, Array<string>>()
  for (const { page, line, code } of blocks.filter(({ kind }) => kind === "ts")) {
    // Each line keeps its number, so that an error points into the page.
    const lines = modules.get(page) ?? []
    modules.set(page, [...lines, ...Array(line - lines.length).fill(""), ...code.split("\n")])
  }
  expect([...modules.keys()]).toContain("README.md")
  for (const [page, lines] of modules) fs.writeFileSync(`${folder}/${page.replaceAll("/", "-")}.ts`, lines.join("\n"))
  const compilerOptions = { noEmit: true, rootDir: "." }
  const project = { extends: "../../examples/tsconfig.json", compilerOptions, include: ["*.ts"], exclude: [] }
  fs.writeFileSync(`${folder}/tsconfig.json`, JSON.stringify(project))
  expect(await tsc(folder)).toBe("")
}, 120_000)

it("every link leads somewhere, and the README leads to every page", () => {
  const { all, dead } = links(".")
  expect(dead).toEqual([])
  expect(docs.filter((page) => !all.includes(`README.md: docs/${page}`))).toEqual([])
})

it("the sample of docs/durable.md prints what the page says", async () => {
  const [sample, output] = blocks.filter(({ page }) => page === "docs/durable.md")
  fs.writeFileSync(`${folder}/durable.mjs`, (await transform(sample.code, { loader: "ts" })).code)
  expect(execFileSync(process.execPath, ["durable.mjs"], { cwd: folder, encoding: "utf8" })).toBe(output.code)
})

it.each([
  ["sh", "A=1 npx subagents ps --runing | cat", /unknown option '--runing'/],
  ["sh", "subagents send ru_1 two words", /too many arguments/],
  ["sh", "cd app && npm run --silent absent", /absent/],
  ["console", "$ subagents serf\nlistening", /unknown command 'serf'/],
  ["yaml", "missions:\n  a: { max_turn: 3 }", /max_turn/]
])("a wrong %s block is caught: %j", async (kind, code, message) => {
  await expect(CHECKS[kind](code)).rejects.toThrow(message)
})
