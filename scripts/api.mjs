// Writes docs/api.txt, the report of all that may not break: exports, commands and routes. Build first.
// With --check it writes nothing, and fails if the file is out of date. Either way an export needs a doc comment.
import { spawnSync } from "node:child_process"
import { readFileSync, writeFileSync } from "node:fs"
import * as OpenApi from "@effect/platform/OpenApi"
import { Api } from "../dist/http/Api.js"
import { exported } from "./api-exports.mjs"

const FILE = "docs/api.txt"

// Only the bundle defines this.
globalThis.PACKAGE_VERSION = "unbundled"
const Commands = await import("../dist/cli/Commands.js")

const commands = Commands.make(() => {}).commands.map((command) => {
  const options = command.options.map(
    ({ flags, defaultValue }) => `[${flags.replace(/[<>]/g, "")}]${Array.isArray(defaultValue) ? "..." : ""}`
  )
  const given = command.createHelp().visibleArguments(command)
  const words = given.map((each) => (each.required ? `<${each.name()}>` : `[<${each.name()}>]`))
  return ["subagents", command.name(), ...options, ...words].join(" ")
})

const fields = (body) => {
  const { properties = {}, required = [] } = body?.content["application/json"].schema ?? {}
  return Object.keys(properties).map((name) => ({ in: "body", name, required: required.includes(name) }))
}

const routes = Object.entries(OpenApi.fromApi(Api).paths).flatMap(([route, methods]) =>
  Object.entries(methods).map(([method, { parameters, requestBody, responses }]) => {
    const inputs = [...parameters, ...fields(requestBody)]
      .filter((input) => input.in !== "path")
      .map((input) => `${input.in}.${input.name}${input.required ? "" : "?"}`)
    return `${method.toUpperCase()} ${route} (${inputs.join(", ")}) -> ${Object.keys(responses).join(" ")}`
  })
)

const { sections, unnamed, undocumented } = exported()

// `/effect4` has the names of the root and of the test kit, and most of their text is the same.
const linesOf = (entry) => sections.find(({ title }) => title === `effect-subagents${entry}`).lines
const elsewhere = new Set([...linesOf(""), ...linesOf("/testing")])
const own = linesOf("/effect4").filter((line) => !elsewhere.has(line))
const alike = linesOf("/effect4")
  .filter((line) => elsewhere.has(line))
  .map((line) => /^\w+ (?:{.* as )?([\w.]+)/.exec(line)[1])
linesOf("/effect4").splice(
  0,
  Infinity,
  `As in the root or the test kit, in Effect 4's types: ${[...new Set(alike)].join(", ")}`,
  ...own
)

const report = [
  "The public API. `npm run api` writes this file, and CI compares it. Lines may be added; what stands may not break.",
  ...[
    ...sections,
    { title: "Parts of the types above that have no name of their own", lines: unnamed },
    { title: "Commands", lines: commands },
    { title: "HTTP routes", lines: routes }
  ].map(({ title, lines }) => `## ${title}\n\n${lines.join("\n")}`)
].join("\n\n")

if (!process.argv.includes("--check")) {
  writeFileSync(FILE, `${report}\n`)
} else if (readFileSync(FILE, "utf8") !== `${report}\n`) {
  spawnSync("diff", ["-u", FILE, "-"], { input: `${report}\n`, stdio: ["pipe", 2, 2] })
  console.error(`The public API differs from ${FILE}. If that is meant and breaks nobody, run: npm run api`)
  process.exitCode = 1
}
if (undocumented.length > 0) {
  console.error(`These exports have no doc comment: ${undocumented.join(", ")}`)
  process.exitCode = 1
}
