// Tries the package as a user gets it, in empty folders outside the checkout. Build first.
// Usage: node scripts/check-package.mjs [TRIAL...], with the names of TRIALS. Default: all.
import assert from "node:assert/strict"
import { spawn, spawnSync } from "node:child_process"
import { once } from "node:events"
import * as fs from "node:fs"
import { tmpdir } from "node:os"
import path from "node:path"
import { createInterface } from "node:readline"
import { fileURLToPath, pathToFileURL } from "node:url"
import { links } from "./links.mjs"

const checkout = fileURLToPath(new URL("..", import.meta.url))
const scratch = fs.mkdtempSync(path.join(tmpdir(), "effect-subagents-"))
process.on("exit", () => fs.rmSync(scratch, { recursive: true, force: true }))

const read = (...parts) => fs.readFileSync(path.join(...parts), "utf8")
const manifest = JSON.parse(read(checkout, "package.json"))
const ranges = { ...manifest.devDependencies, ...manifest.dependencies, ...manifest.peerDependencies }
const entries = Object.entries(manifest.exports).flatMap(([at, { types }]) =>
  types ? manifest.name + at.slice(1) : []
)
const optionalPeers = Object.keys(manifest.peerDependenciesMeta)

const FOREIGN = /^(ANTHROPIC_|OPENAI_|GEMINI_|GOOGLE_|OPENROUTER_|OLLAMA_|OTEL_|SUBAGENTS_|GIT_(DIR|INDEX|WORK)|PG)/
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !FOREIGN.test(name)))

/** Runs a program, and gives all that it printed. */
const run = (cwd, [command, ...args], { status = 0, timeout = 900_000, ...variables } = {}) => {
  const started = performance.now()
  const done = spawnSync(command, args, { cwd, env: { ...env, ...variables }, encoding: "utf8", timeout })
  const printed = `${done.error ?? ""}${done.stdout}${done.stderr}`
  const seconds = ((performance.now() - started) / 1000).toFixed(0)
  console.log(`${seconds.padStart(4)} s  ${[path.basename(command), ...args].join(" ").split("\n")[0]}`)
  assert.equal(done.status, status, printed)
  return printed
}
const evaluate = (cwd, code) => run(cwd, ["node", "--input-type=module", "--eval", code])
const tool = (name) => path.join(checkout, "node_modules/.bin", name)

const folder = (name) => {
  fs.mkdirSync(path.join(scratch, name))
  return path.join(scratch, name)
}

/** Offers the checkout's SQLite binary to better-sqlite3's installer as a prebuilt one, so that nothing compiles. */
const prebuilt = () => {
  const driver = path.join(checkout, "node_modules/better-sqlite3")
  const { version } = JSON.parse(read(driver, "package.json"))
  const name = `better-sqlite3-v${version}-node-v${process.versions.modules}-${process.platform}-${process.arch}.tar.gz`
  run(driver, ["tar", "-czf", path.join(scratch, name), "build/Release/better_sqlite3.node"])
  return { npm_config_better_sqlite3_local_prebuilds: scratch, CFLAGS: "-O0", CXXFLAGS: "-O0" }
}

const install = (project, packages, variables) =>
  run(project, ["npm", "install", "--no-audit", "--no-fund", "--prefer-offline", ...packages], variables)

/** A new project with the package in it. `beside` is the version of Effect that it had before, if any. */
const installed = (name, source, variables, beside) => {
  const project = folder(name)
  fs.writeFileSync(path.join(project, "package.json"), JSON.stringify({ private: true, type: "module" }))
  if (beside !== undefined) install(project, [`effect@${beside}`])
  const printed = install(project, [source], variables)
  if (beside !== 4) assert.doesNotMatch(printed, /ERESOLVE/)
  const examples = path.join(checkout, "examples")
  fs.cpSync(examples, path.join(project, "examples"), { recursive: true, filter: (from) => !from.endsWith("/out") })
  return project
}

const hasOneEffect = (project) => {
  const packages = Object.keys(JSON.parse(read(project, "package-lock.json")).packages)
  assert.deepEqual(
    packages.filter((at) => at.endsWith("node_modules/effect")),
    ["node_modules/effect"]
  )
}

const JOB = `// npx subagents run, on the example job
  import { spawn } from "node:child_process"
  import { Effect } from "effect"
  import { ModelServer } from "effect-subagents/testing"
  import { script } from "../scripted-model.mjs"
  const job = ["Translate into {{item}}", "--agent=translate", "--each=languages.txt", "--model=openai-chat/scripted"]
  const run = ({ env }) => Effect.async((resume) => {
    spawn("npx", ["subagents", "run", ...job], { env: { ...process.env, ...env }, stdio: "inherit" })
      .on("exit", (status) => resume(Effect.succeed(status ?? 1)))
  })
  process.exit(await Effect.runPromise(Effect.scoped(Effect.flatMap(ModelServer.serve(script), run))))`

const runsTheJob = async (project) => {
  const job = path.join(project, "examples/translate/job")
  evaluate(job, JOB)
  assert.equal(fs.readdirSync(path.join(job, "locales")).length, 14)
  assert.match(read(job, ".subagents/store.db"), /^SQLite format 3/)

  const command = path.join(project, "node_modules/.bin/subagents")
  const server = spawn(command, ["serve", "--port", "0"], { cwd: job, env, stdio: ["ignore", "pipe", "inherit"] })
  try {
    const lines = createInterface(server.stdout)
    const [address] = await once(lines, "line", { signal: AbortSignal.timeout(60_000) })
    const headers = { authorization: `Bearer ${address.split("#token=")[1]}` }
    const get = async (at) => {
      const response = await fetch(new URL(at, address), { headers })
      assert.equal(response.status, 200, at)
      return response.text()
    }
    const assets = [...(await get("/")).matchAll(/(?:src|href)="([^"]+)"/g)].map(([, at]) => at)
    assert.ok(assets.some((at) => at.endsWith(".js")))
    await Promise.all(assets.map(get))
    const statuses = JSON.parse(await get("/api/runs")).map(({ status }) => status)
    assert.deepEqual(statuses, Array(13).fill("completed"))
  } finally {
    server.kill()
  }
}

/** Compiles the examples, and the project of test/examples/consumer, which exports what it infers. */
const compiles = (project) => {
  // Released programs import `@effect/platform` and `@effect/platform-node` without having installed them.
  const extras = [...optionalPeers, "@types/node"]
  install(project, ["--ignore-scripts", ...extras.map((name) => `${name}@${ranges[name]}`)])
  const consumer = path.join(project, "examples/consumer")
  fs.cpSync(path.join(checkout, "test/examples/consumer"), consumer, { recursive: true })
  const everything = entries
    .filter((entry) => !entry.endsWith("/effect4"))
    .map((entry, index) => `export * as entry${index} from "${entry}"\n`)
  fs.writeFileSync(path.join(consumer, "entries.ts"), everything.join(""))
  run(project, [tool("tsc"), "--project", "examples", "--declaration"])
  run(project, ["node", "examples/out/consumer/entries.js"])
  hasOneEffect(project)
}

const runsTheExamples = (project) => {
  const programs = fs.readdirSync(path.join(project, "examples/out")).map((name) => `examples/out/${name}/main.js`)
  for (const program of programs) if (fs.existsSync(path.join(project, program))) run(project, ["node", program])
  run(project, ["node", "examples/out/http-service/property.js"])
}

/** Compiles strict programs of test/entries/programs, with `declaration`, and runs them. */
const runsPrograms = (project, names, packages = []) => {
  install(project, ["--ignore-scripts", `@types/node@${ranges["@types/node"]}`, ...packages])
  const programs = path.join(project, "examples/programs")
  fs.cpSync(path.join(checkout, "test/entries/programs"), programs, { recursive: true })
  const compilerOptions = { rootDir: ".", outDir: "out", declaration: true, lib: ["ES2023", "ESNext.Disposable"] }
  const config = { extends: "../tsconfig.json", compilerOptions, include: names.map((name) => `${name}.ts`) }
  fs.writeFileSync(path.join(programs, "tsconfig.json"), JSON.stringify(config))
  run(programs, [tool("tsc")])
  for (const name of names) run(programs, ["node", `out/${name}.js`])
}

/** The README's sample of Effect, with one import changed, on a scripted model. */
const runsTheReadme = (project, entry) => {
  const samples = [...read(checkout, "README.md").matchAll(/```ts\n(.*?)```/gs)].map(([, code]) => code)
  const sample = samples.find((code) => code.includes('from "effect"')).replace('"effect-subagents"', `"${entry}"`)
  fs.writeFileSync(path.join(project, "readme.mts"), sample)
  run(project, [tool("tsc"), "--strict", "--skipLibCheck", "--module", "nodenext", "--types", "node", "readme.mts"])
  const program = `// the README's sample
    import { Step, serveModel } from "effect-subagents/promise"
    const server = await serveModel(() => [Step.call("report_outcome", { outcome: "Sound." })])
    Object.assign(process.env, server.env)
    await import("./readme.mjs").finally(server.close)`
  assert.equal(evaluate(project, program).match(/Completed.*Sound/g)?.length, 2)
}

const refusesImport = (project, entry, advice) =>
  assert.match(run(project, ["node", "--input-type=module", "--eval", `import "${entry}"`], { status: 1 }), advice)

/** What is tried in a project that had this version of Effect, or none. */
const BESIDE = {
  3: async (project) => {
    await runsTheJob(project)
    compiles(project)
    runsTheExamples(project)
    runsTheReadme(project, manifest.name)
    refusesImport(project, `${manifest.name}/effect4`, /Import "effect-subagents" instead/)
  },
  4: (project) => {
    runsPrograms(project, ["effect4"])
    runsTheReadme(project, `${manifest.name}/effect4`)
    refusesImport(project, manifest.name, /with-effect-4-import.effect-subagents.effect4/)
    run(project, ["npx", "subagents", "ps"])
    hasOneEffect(project)
    // As the manual says, to silence npm.
    run(project, ["npm", "pkg", "set", "overrides.effect=$effect"])
    assert.doesNotMatch(install(project, ["--ignore-scripts"]), /ERESOLVE/)
  },
  none: (project) => {
    // These follow version 4 of the specification. The checkout has version 3.
    runsPrograms(project, ["promise"], ["ai@7", "@ai-sdk/openai-compatible@3", `zod@${ranges.zod}`])
    runsTheReadme(project, manifest.name)
    hasOneEffect(project)
  }
}

const besideEach = async (name, source, more = () => {}) => {
  for (const [beside, trial] of Object.entries(BESIDE)) {
    console.log(`## beside ${beside}`)
    const project = installed(`${name}-${beside}`, source, withoutCompiling, Number(beside) || undefined)
    await trial(project)
    if (beside === "3") more(project)
  }
}

const ACCEPTANCE = [
  "run",
  "delivery",
  "liveness",
  "missions",
  "hosts",
  "clients",
  "services",
  "providers",
  "guarantees",
  "tools",
  "scale",
  "jobs",
  "promise",
  "replay"
]

const passesAcceptance = (project) => {
  const suite = path.join(checkout, "../shared/acceptance/run")
  if (!fs.existsSync(suite)) return console.log("There is no acceptance suite beside the checkout.")
  const printed = run(path.join(project, "node_modules", manifest.name), [suite, ACCEPTANCE.join(",")], {
    timeout: 3_600_000
  })
  console.log(printed.trim().split("\n").at(-1))
}

/** A repository of the files as they are now, committed or not. */
const repository = () => {
  const copy = folder("repository")
  const files = run(checkout, ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]).split("\0")
  for (const file of files.filter((file) => file !== "" && fs.existsSync(path.join(checkout, file)))) {
    fs.cpSync(path.join(checkout, file), path.join(copy, file))
  }
  const git = (...args) => run(copy, ["git", "-c", "user.name=check", "-c", "user.email=check@example.com", ...args])
  git("init")
  git("add", "--all")
  git("commit", "--no-gpg-sign", "--no-verify", "--message", "Check the package")
  return `git+${pathToFileURL(copy).href}`
}

const MEMORY = `// the memory store works, and the SQLite store says what it lacks
  import { Effect, Layer } from "effect"
  import { Agent, Subagents } from "effect-subagents"
  import * as Sqlite from "effect-subagents/sqlite"
  const Echo = Agent.fromFunction({ name: "echo", run: Effect.succeed })
  const runtime = Subagents.layer({ agents: [Echo] })
  const echo = Effect.scoped(Effect.flatMap(Subagents.session(), (session) => session.run(Echo, "Hello")))
  console.log((await Effect.runPromise(Effect.provide(echo, runtime))).status)
  const durable = Layer.provide(runtime, Sqlite.layer({ path: "store.db" }))
  console.log((await Effect.runPromise(Effect.flip(Effect.provide(echo, durable)))).message)`

run(scratch, ["npm", "pack", "--ignore-scripts", "--silent", checkout])
const tarball = path.join(scratch, `${manifest.name}-${manifest.version}.tgz`)
const withoutCompiling = prebuilt()

const TRIALS = {
  lint: () => {
    run(scratch, [tool("publint"), "--strict", tarball])
    run(scratch, [tool("attw"), "--profile", "esm-only", "--no-definitely-typed", tarball])
  },
  tarball: () =>
    besideEach("tarball", tarball, (project) => {
      const own = path.join("node_modules", manifest.name)
      assert.deepEqual(links(path.join(project, own)).dead, [])
      assert.match(read(project, own, "dist/bin/LICENSES.txt"), /^commander .*\(MIT\)$/m)
      assert.match(read(project, own, "dist/bundled/LICENSES.txt"), /^effect 3.*\(MIT\)$/m)
      run(project, ["node", path.join(checkout, "scripts/lazy-imports.mjs"), own])
      // As after an install that ran no scripts.
      fs.rmSync(path.join(project, "node_modules/better-sqlite3/build"), { recursive: true })
      assert.match(evaluate(project, MEMORY), /^completed\n.*npm rebuild better-sqlite3/)
    }),
  acceptance: () => passesAcceptance(installed("acceptance", tarball, withoutCompiling)),
  git: () => besideEach("git", repository()),
  "no-compiler": () => {
    const noCompiler = { npm_config_build_from_source: "better-sqlite3", CC: "false", CXX: "false" }
    const project = installed("no-compiler", tarball, noCompiler)
    assert.match(evaluate(project, MEMORY), /^completed\n.*better-sqlite3, is not installed/)
    assert.match(run(project, ["npx", "subagents", "ps"], { status: 2 }), /better-sqlite3, is not installed/)
    // Only these need an optional peer, or Effect 4.
    const others = entries.filter((entry) => !/\/(ai|legacy-schema|effect4)$/.test(entry))
    evaluate(project, others.map((entry) => `import "${entry}"`).join("; "))
  }
}

for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(TRIALS)) {
  assert.ok(name in TRIALS, `There is no trial "${name}". Choose from: ${Object.keys(TRIALS).join(", ")}.`)
  console.log(`# ${name}`)
  await TRIALS[name]()
}
console.log("The package works.")
