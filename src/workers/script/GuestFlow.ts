import type { StandardJSONSchemaV1, StandardSchemaV1 } from "@standard-schema/spec"
import type { Host } from "./Guest.js"
import type { Method, Worked } from "./Protocol.js"

type Schema = StandardSchemaV1 & { readonly "~standard": Partial<StandardJSONSchemaV1.Props> }

interface Options {
  readonly signal?: AbortSignal | undefined
  readonly result?: Schema
  readonly error?: Schema
}

type Member = (...args: ReadonlyArray<unknown>) => Promise<unknown>

/** A script's `flow`, whose calls the host answers. Like `guest`, it can use nothing from outside itself. */
export function guestFlow({ call, stopped, toJson }: Host): object {
  const events = process.getBuiltinModule("node:events")
  const { inspect } = process.getBuiltinModule("node:util")

  const isSchema = (value: unknown): value is Schema => "~standard" in Object(value)

  const validated = async (key: string, schema: Schema | undefined, value: unknown): Promise<unknown> => {
    const result = (await schema?.["~standard"].validate(value)) ?? { value }
    if (!result.issues) return result.value
    const describe = ({ path = [], message }: StandardSchemaV1.Issue): string =>
      path.length === 0
        ? message
        : `${Array.from(path, (step) => (typeof step === "object" ? step.key : step)).join(".")}: ${message}`
    const problem = result.issues.map(describe).join("; ")
    const message = `What is stored for "${key}" does not fit its schema: ${problem}`
    throw Object.assign(new Error(message), { name: "SchemaMismatch", _tag: "SchemaMismatch", key, value, problem })
  }

  const failureOf = async (key: string, schema: Schema | undefined, thrown: unknown): Promise<Worked> => {
    const message = thrown instanceof Error ? thrown.message : inspect(thrown)
    if (schema === undefined) return { _tag: "Threw", message }
    try {
      const typed = toJson(thrown)
      await validated(key, schema, typed)
      return { _tag: "Threw", message, typed }
    } catch {
      return { _tag: "Threw", message }
    }
  }

  const step = async (
    key: string,
    work: unknown,
    { signal, result, error, ...rest }: Options = {}
  ): Promise<unknown> => {
    if (typeof work !== "function") throw new TypeError(`The work of the step "${key}" must be a function.`)
    for (const [name, schema] of Object.entries({ result, error })) {
      if (schema !== undefined && !isSchema(schema)) {
        throw new TypeError(`\`${name}\` of the step "${key}" must be a Standard Schema, such as z.string().`)
      }
    }
    const unwanted = AbortSignal.any(signal ? [stopped, signal] : [stopped])
    const perform = async (): Promise<Worked> => {
      try {
        unwanted.throwIfAborted()
        return { _tag: "Value", value: toJson(await work({ signal: unwanted })) }
      } catch (thrown) {
        return unwanted.aborted ? { _tag: "Cut" } : failureOf(key, error, thrown)
      }
    }
    const stored = Object(await call("step", [key, rest, error !== undefined], { signal, perform }))
    if ("typed" in stored) throw await validated(key, error, stored.typed)
    return validated(key, result, stored.value)
  }

  const jsonSchemaOf = (schema: Schema | undefined): object | undefined => {
    try {
      return schema?.["~standard"].jsonSchema?.input({ target: "draft-2020-12" })
    } catch {
      return undefined
    }
  }

  const awaitSignal = async (key: string, second?: Schema | Options, third?: Options): Promise<unknown> => {
    const [schema, options = {}] = isSchema(second) ? [second, third] : [undefined, second ?? third]
    if (typeof options !== "object") {
      throw new TypeError(`The signal "${key}" takes a schema, and options such as { timeout: "1 hour" }.`)
    }
    const { signal, ...rest }: Options = options
    return validated(key, schema, await call("signal", [key, rest, jsonSchemaOf(schema)], { signal }))
  }

  /** A member that takes `count` arguments, and then options that may hold a signal. */
  const member =
    (method: Method, count: number, ...first: ReadonlyArray<unknown>): Member =>
    async (...args) => {
      const { signal, ...rest }: Options = Object(args[count])
      // Objects go as JSON, as they are stored: a copy between processes would lose their `toJSON`.
      const plain = Array.from({ length: count }, (_, at) => args[at]).map((arg) =>
        typeof arg === "object" ? toJson(arg) : arg
      )
      signal?.throwIfAborted()
      // A launch in the background that was cancelled half way could leave runs that nobody has the handle of.
      return call(method, [...first, ...plain, rest], method.startsWith("spawn") ? {} : { signal })
    }

  const streamOf = (run: unknown, name: string): AsyncIterable<unknown> => ({
    async *[Symbol.asyncIterator]() {
      const emitter = new events.EventEmitter()
      const left = new AbortController()
      const items = events.on(emitter, "item", { close: ["end"] })
      const ended = call("handle", [run, name], { signal: left.signal, onItem: (item) => emitter.emit("item", item) })
      void ended.catch(() => {}).then(() => emitter.emit("end"))
      try {
        for await (const [item] of items) yield item
        await ended
      } finally {
        left.abort()
      }
    }
  })

  const handleOf = (id: unknown): object => {
    const counts = { await: 0, record: 0, history: 0, abort: 0, steer: 1, tell: 1, send: 1, decide: 2, signal: 2 }
    const members = Object.entries(counts).map(([name, count]) => [name, member("handle", count, id, name)])
    return { id, ...Object.fromEntries(members), events: streamOf(id, "events"), deltas: streamOf(id, "deltas") }
  }

  const members = {
    spawn: async (...args) => handleOf(await member("spawn", 2)(...args)),
    spawnEach: async (...args) => [await member("spawnEach", 3)(...args)].flat().map(handleOf),
    run: member("run", 2),
    forEach: member("forEach", 2),
    all: member("all", 2),
    plan: member("plan", 2),
    sleep: member("sleep", 2)
  } satisfies Record<string, Member>
  return { ...members, step, signal: awaitSignal, abortSignal: stopped }
}
