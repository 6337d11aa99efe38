import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process"
import * as fs from "node:fs"
import { tmpdir } from "node:os"
import * as path from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Scope from "effect/Scope"
import { onTestFinished, type TestContext } from "vitest"
import * as ModelServer from "../../src/testing/ModelServer.js"
import { SHORT_LIVED } from "./flags.js"

/** The built command. */
export const BIN = path.resolve(process.env.SUBAGENTS_BIN ?? "dist/bin/subagents.js")

// Nearly half of a short command's CPU time goes to compiling, so it gets cached bytecode and little optimising.
const QUICK_START = [
  "--experimental-vm-modules",
  "--disable-warning=ExperimentalWarning",
  `--require=${path.resolve("test/support/compile-cache.cjs")}`,
  ...SHORT_LIVED,
  "--min-semi-space-size=16"
]

/** Node's arguments for starting the built command quickly. V8's flags differ in later versions. */
export const COMMAND = process.versions.node.startsWith("20.") ? [...QUICK_START, BIN] : [BIN]

/** A catalog with a coordinator on the model "lead" and one mission, "work", on the model "hand". */
export const catalog = (work: object = {}, rest: object = {}) => ({
  defaults: { retry_delay: "10ms" },
  coordinator: { model: "openai-chat/lead" },
  missions: { work: { description: "Does a piece of work", model: "openai-chat/hand", ...work } },
  ...rest
})

/** Waits until `look` gives something, and gives that. */
export const eventually = async <A>(look: () => A | Promise<A>): Promise<NonNullable<A>> => {
  for (const end = Date.now() + 55_000; Date.now() < end; await sleep(20)) {
    const value = await look()
    if (value) return value
  }
  throw new Error(`This never held: ${look.toString()}`)
}

const watch = (child: ChildProcessWithoutNullStreams) => {
  const seen = { stdout: "", stderr: "" }
  child.stdout.setEncoding("utf8").on("data", (text) => (seen.stdout += text))
  child.stderr.setEncoding("utf8").on("data", (text) => (seen.stderr += text))
  child.stdin.on("error", () => {})
  const done = new Promise<number | null>((resolve) => child.on("close", resolve)).then((code) => ({
    code,
    ...seen,
    get json() {
      if (seen.stdout === "") throw new Error(`Exit status ${code} and no JSON: ${seen.stderr}`)
      return JSON.parse(seen.stdout)
    }
  }))
  return { child, seen, done }
}

/**
 * A scratch workspace and a scripted model, for running the built command with a clean environment. All of it goes
 * when the test ends. A concurrent test must give its `context`.
 */
export const workspace = async (
  options: {
    /** Written as subagents.yml. */
    readonly catalog?: object | string
    readonly script?: ModelServer.Script
    /** Makes the scripted model refuse what real providers refuse. */
    readonly strict?: boolean
    readonly files?: Readonly<Record<string, string>>
    readonly context?: TestContext
  } = {}
) => {
  const dir = fs.realpathSync(fs.mkdtempSync(path.join(tmpdir(), "subagents-")))
  const scope = Effect.runSync(Scope.make())
  const serving = ModelServer.serve(options.script ?? (() => []), { strict: options.strict })
  const server = await Effect.runPromise(Scope.extend(serving, scope))
  const started: Array<ReturnType<typeof watch>> = []
  const atEnd = options.context?.onTestFinished ?? onTestFinished
  atEnd(async () => {
    for (const { child } of started) child.kill("SIGKILL")
    await Effect.runPromise(Scope.close(scope, Exit.void))
    fs.rmSync(dir, { recursive: true, force: true, maxRetries: 3 })
  })

  /** The command's whole environment. A test may change it. */
  const env: Record<string, string | undefined> = { PATH: process.env.PATH, HOME: dir, ...server.env }
  const at = (name: string) => path.join(dir, name)
  const write = (name: string, content: string) => {
    fs.mkdirSync(path.dirname(at(name)), { recursive: true })
    fs.writeFileSync(at(name), content)
  }
  /** Starts any program in the workspace. */
  const launch = (program: string, ...args: ReadonlyArray<string>) => {
    const running = watch(spawn(program, args, { cwd: dir, env }))
    started.push(running)
    return running
  }
  /** Starts the command, with its standard input open. */
  const start = (...args: ReadonlyArray<string>) => launch(process.execPath, ...COMMAND, ...args)
  /** Runs the command to its end. */
  const run = (...args: ReadonlyArray<string>) => {
    const { child, done } = start(...args)
    child.stdin.end()
    return done
  }

  const { catalog, files = {} } = options
  if (catalog) write("subagents.yml", typeof catalog === "string" ? catalog : JSON.stringify(catalog, null, 2))
  for (const [name, content] of Object.entries(files)) write(name, content)
  return {
    dir,
    server,
    env,
    path: at,
    write,
    read: (name: string) => fs.readFileSync(at(name), "utf8"),
    exists: (name: string) => fs.existsSync(at(name)),
    launch,
    start,
    run
  }
}
