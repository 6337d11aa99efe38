import type { StandardJSONSchemaV1, StandardSchemaV1 } from "@standard-schema/spec"
import type { Down, Method, Up, Worked } from "./Protocol.js"

type Schema = StandardSchemaV1 & { readonly "~standard": Partial<StandardJSONSchemaV1.Props> }

interface Options {
  readonly signal?: AbortSignal | undefined
  readonly result?: Schema
  readonly error?: Schema
}

interface Pending {
  readonly settle: (message: Extract<Down, { _tag: "Resolved" | "Rejected" }>) => void
  /** Held so that it is not collected. */
  readonly own?: AbortSignal | undefined
  readonly item?: (item: unknown) => void
  readonly work?: () => Promise<Worked>
}

/**
 * The program of a script's process: it gives the script a `flow` whose calls the host answers. Its source text is what
 * the process is started with, so it can use nothing from outside itself.
 */
export function guest(load: (url: string) => Promise<{ readonly default?: unknown }>): void {
  const events = process.getBuiltinModule("node:events")
  const { Socket } = process.getBuiltinModule("node:net")
  const { inspect } = process.getBuiltinModule("node:util")
  const { deserialize, serialize } = process.getBuiltinModule("node:v8")
  const input = new Socket({ fd: 5, readable: true, writable: false })
  const output = new Socket({ fd: 6, readable: false, writable: true }).unref()
  const pending = new Map<number, Pending>()
  const stop = new AbortController()
  events.setMaxListeners(0, stop.signal)
  let calls = 0
  let hasEnded = false

  const send = (message: Up): void => void output.write(`${serialize(message).toString("base64")}\n`)
  const toJson = (value: unknown): unknown => {
    const text = JSON.stringify(value, (_, part: unknown) =>
      part instanceof Error ? Object.assign({ message: part.message }, part) : part
    )
    return text === undefined ? undefined : JSON.parse(text)
  }

  const call = (method: Method, args: ReadonlyArray<unknown>, signal?: AbortSignal, hooks?: Partial<Pending>) => {
    const answer = new Promise<unknown>((resolve, reject) => {
      stop.signal.throwIfAborted()
      signal?.throwIfAborted()
      const id = ++calls
      send({ _tag: "Call", id, method, args })
      // The work of a step has the signal itself, and what it gives all the same is stored.
      const own = hooks?.work ? undefined : signal && AbortSignal.any([signal])
      own?.addEventListener("abort", () => pending.has(id) && send({ _tag: "Cancel", id }))
      const settle: Pending["settle"] = (message) => {
        if (message._tag === "Resolved") return resolve(message.value)
        if (message.error)
          return reject(Object.assign(new Error(), { name: message.error["_tag"] ?? "Error" }, message.error))
        answer.catch(() => {})
        reject(signal?.aborted ? signal.reason : new DOMException("The run is being stopped.", "AbortError"))
      }
      pending.set(id, { ...hooks, own, settle })
      input.ref()
    })
    return answer
  }

  const checked = async (key: string, schema: Schema | undefined, value: unknown): Promise<unknown> => {
    const result = (await schema?.["~standard"].validate(value)) ?? { value }
    if (!result.issues) return result.value
    const problem = result.issues.map(({ message }) => message).join("; ")
    const message = `What is stored for "${key}" does not fit its schema: ${problem}`
    throw Object.assign(new Error(message), { name: "SchemaMismatch", _tag: "SchemaMismatch", key, value, problem })
  }

  const step = async (key: string, work: unknown, { signal, result, error, ...options }: Options = {}) => {
    if (typeof work !== "function") throw new TypeError(`The work of the step "${key}" must be a function.`)
    const aborted = AbortSignal.any(signal ? [stop.signal, signal] : [stop.signal])
    const perform = async (): Promise<Worked> => {
      try {
        aborted.throwIfAborted()
        return { _tag: "Value", value: toJson(await work({ signal: aborted })) }
      } catch (thrown) {
        if (aborted.aborted) return { _tag: "Cut" }
        const message = thrown instanceof Error ? thrown.message : inspect(thrown)
        const typed = async (): Promise<object> =>
          checked(key, error, toJson(thrown)).then(() => ({ typed: toJson(thrown) }))
        return { _tag: "Threw", message, ...(error && (await typed().catch(() => ({})))) }
      }
    }
    const stored = Object(await call("step", [key, { ...options, isTyped: !!error }], signal, { work: perform }))
    if ("typed" in stored) throw await checked(key, error, stored.typed)
    return checked(key, result, stored.value)
  }

  const jsonSchemaOf = (schema: Schema | undefined): object | undefined => {
    try {
      return schema?.["~standard"].jsonSchema?.input({ target: "draft-2020-12" })
    } catch {
      return undefined
    }
  }

  const signal = async (key: string, second?: Schema | Options, third?: Options): Promise<unknown> => {
    const schema = second && "~standard" in second ? second : undefined
    const { signal, ...options }: Options = third ?? (second && !("~standard" in second) ? second : {})
    return checked(key, schema, await call("signal", [key, { ...options, jsonSchema: jsonSchemaOf(schema) }], signal))
  }

  /** A member that takes this many plain arguments, and then options that may hold a signal. */
  const member =
    (method: Method, count: number, ...first: ReadonlyArray<unknown>) =>
    (...args: ReadonlyArray<unknown>): Promise<unknown> => {
      const { signal, ...options }: Options = Object(args[count])
      return call(method, [...first, ...Array.from({ length: count }, (_, at) => args[at]), options], signal)
    }

  const stream = (run: unknown, name: string): AsyncIterable<unknown> => ({
    async *[Symbol.asyncIterator]() {
      const [emitter, left] = [new events.EventEmitter(), new AbortController()]
      const items = events.on(emitter, "item", { close: ["end"] })
      const ended = call("handle", [run, name], left.signal, { item: (item) => emitter.emit("item", item) })
      void ended.catch(() => {}).then(() => emitter.emit("end"))
      try {
        for await (const [item] of items) yield item
        await ended
      } finally {
        left.abort()
      }
    }
  })

  const handle = (id: unknown): object => {
    const counts = { await: 0, record: 0, history: 0, abort: 0, steer: 1, tell: 1, send: 1, decide: 2, signal: 2 }
    const members = Object.entries(counts).map(([name, count]) => [name, member("handle", count, id, name)])
    return { id, ...Object.fromEntries(members), events: stream(id, "events"), deltas: stream(id, "deltas") }
  }

  const flow = {
    abortSignal: stop.signal,
    spawn: (...args: ReadonlyArray<unknown>) => member("spawn", 2)(...args).then(handle),
    spawnEach: (...args: ReadonlyArray<unknown>) =>
      member("spawnEach", 3)(...args).then((ids) => [ids].flat().map(handle)),
    run: member("run", 2),
    forEach: member("forEach", 2),
    all: member("all", 2),
    plan: member("plan", 2),
    sleep: member("sleep", 2),
    step,
    signal
  }

  const end = (message: Up): void => {
    if (!hasEnded) send(message)
    hasEnded = true
  }

  const start = async (url: string, task: unknown): Promise<void> => {
    const { default: main } = await load(url)
    if (typeof main !== "function") {
      return end({ _tag: "Threw", message: "has no default export. Write: export default async (task, flow) => …" })
    }
    end({ _tag: "Returned", value: toJson(await main(task, flow)) })
  }

  const hear = (message: Down): void => {
    if (message._tag === "Stop") return stop.abort()
    if (message._tag === "Start") {
      return void start(message.url, message.task).catch((thrown: unknown) =>
        end({ _tag: "Threw", message: `threw ${inspect(thrown).replace(/\n +at .*(node:|\[eval\]).*/g, "")}` })
      )
    }
    const { id } = message
    const { settle, item, work } = pending.get(id) ?? {}
    if (message._tag === "Item") return item?.(message.item)
    if (message._tag === "Work") return void work?.().then((worked) => send({ _tag: "Worked", id, worked }))
    pending.delete(id)
    settle?.(message)
  }

  // With no call under way the host keeps nothing alive, so Node can tell that the script will never return.
  const lines = process.getBuiltinModule("node:readline").createInterface(input)
  lines.on("line", (line) => {
    hear(deserialize(Buffer.from(line, "base64")))
    if (pending.size === 0) input.unref()
  })
  process.on("beforeExit", () => end({ _tag: "Threw", message: "waits for a promise that nothing can settle." }))
}
