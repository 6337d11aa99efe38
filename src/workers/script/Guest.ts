import type { Down, Method, Up, Worked } from "./Protocol.js"

/** What a call has beside its arguments. */
export interface Hooks {
  readonly signal?: AbortSignal | undefined
  /** Takes each item of a stream. */
  readonly onItem?: (item: unknown) => void
  /** Does the work of a step, once the host has stored its intent. */
  readonly perform?: () => Promise<Worked>
}

/** The host, as a script's process sees it. */
export interface Host {
  readonly call: (method: Method, args: ReadonlyArray<unknown>, hooks: Hooks) => Promise<unknown>
  /** Aborts when the run is being stopped. */
  readonly stopped: AbortSignal
  /** A value as the journal would give it back. */
  readonly toJson: (value: unknown) => unknown
}

type Answer = Extract<Down, { _tag: "Resolved" | "Rejected" }>

type Load = (url: string) => Promise<{ readonly default?: unknown }>

/**
 * The program of a script's process: it runs the script, and carries its calls to the host. Its source text is what the
 * process is started with, so it can use nothing from outside itself.
 */
export function guest(load: Load, flowOf: (host: Host) => object): void {
  const { spawnSync } = process.getBuiltinModule("node:child_process")
  const events = process.getBuiltinModule("node:events")
  const { Socket } = process.getBuiltinModule("node:net")
  const { createInterface } = process.getBuiltinModule("node:readline")
  const { fileURLToPath } = process.getBuiltinModule("node:url")
  const { inspect } = process.getBuiltinModule("node:util")
  const { deserialize, serialize } = process.getBuiltinModule("node:v8")
  const input = new Socket({ fd: 5, readable: true, writable: false })
  const output = new Socket({ fd: 6, readable: false, writable: true }).unref()
  const pending = new Map<number, Hooks & { readonly settle: (answer: Answer) => void }>()
  const stop = new AbortController()
  let lastId = 0
  let hasEnded = false

  const send = (message: Up): void => void output.write(`${serialize(message).toString("base64")}\n`)

  const end = (message: Up): void => {
    if (!hasEnded) send(message)
    hasEnded = true
  }

  const toJson: Host["toJson"] = (value) => {
    const text = JSON.stringify(value, (_, part: unknown) => {
      if (part instanceof Error) return Object.assign({ message: part.message }, part)
      if (part instanceof Map || part instanceof Set || part instanceof Uint8Array) return [...part]
      return typeof part === "bigint" ? String(part) : part
    })
    return text === undefined ? undefined : JSON.parse(text)
  }

  const call: Host["call"] = (method, args, hooks) =>
    new Promise((resolve, reject) => {
      const { signal, perform } = hooks
      stop.signal.throwIfAborted()
      signal?.throwIfAborted()
      const id = ++lastId
      send({ _tag: "Call", id, method, args })
      const cancel = (): void => send({ _tag: "Cancel", id })
      // Node warns of more than ten listeners on one signal. The work of a step has the signal itself, and what it
      // gives all the same is stored.
      const own = signal && perform === undefined ? AbortSignal.any([signal]) : undefined
      own?.addEventListener("abort", cancel)
      const settle = (answer: Answer): void => {
        own?.removeEventListener("abort", cancel)
        if (answer._tag === "Resolved") resolve(answer.value)
        else if (answer.error) reject(Object.assign(new Error(), answer.error))
        else reject(signal?.aborted ? signal.reason : new DOMException("The run is being stopped.", "AbortError"))
      }
      pending.set(id, { ...hooks, settle })
      input.ref()
    })

  const threw = (thrown: unknown): string =>
    `threw ${inspect(thrown).replace(/\n +at .*(?:node:|\[eval\]).*?( \{)?$/gm, "$1")}`

  /** An import's `SyntaxError` does not say where it is, and `node --check` does. */
  const whyNotLoaded = (url: string, thrown: unknown): string => {
    if (!(thrown instanceof SyntaxError)) return threw(thrown)
    const { stderr } = spawnSync(process.execPath, ["--check", fileURLToPath(url)], { encoding: "utf8" })
    const place = /^.*:\d+\n.*\n.*/.exec(stderr)
    return place === null ? threw(thrown) : `${threw(thrown)}\n${place[0].trimEnd()}`
  }

  const run = async (url: string, task: unknown): Promise<Up> => {
    let exported: unknown
    try {
      exported = (await load(url)).default
    } catch (thrown) {
      return { _tag: "Threw", message: whyNotLoaded(url, thrown) }
    }
    // A module that was compiled to CommonJS has its default export one level down.
    const main: unknown = typeof exported === "function" ? exported : Object(exported).default
    if (typeof main !== "function") {
      return { _tag: "Threw", message: "has no default export. Write: export default async (task, flow) => …" }
    }
    try {
      return { _tag: "Returned", value: toJson(await main(task, flowOf({ call, stopped: stop.signal, toJson }))) }
    } catch (thrown) {
      return { _tag: "Threw", message: threw(thrown) }
    }
  }

  const hear = (message: Down): void => {
    switch (message._tag) {
      case "Start":
        return void run(message.url, message.task).then(end)
      case "Stop":
        // A call that nobody awaits now rejects, which must not end the process before its `finally` blocks have run.
        process.on("unhandledRejection", () => {})
        return stop.abort()
      case "Item":
        return pending.get(message.id)?.onItem?.(message.item)
      case "Work": {
        const worked = pending.get(message.id)?.perform?.()
        return void worked?.then((ended) => send({ _tag: "Worked", id: message.id, worked: ended }))
      }
      case "Resolved":
      case "Rejected":
        pending.get(message.id)?.settle(message)
        pending.delete(message.id)
    }
  }

  events.setMaxListeners(0, stop.signal)
  // A module may ask whether it is the main one, by comparing its own path with this.
  process.argv[1] = process.execPath
  createInterface(input).on("line", (line) => {
    hear(deserialize(Buffer.from(line, "base64")))
    // With no call under way the host keeps nothing alive, so Node can tell that the script will never return.
    if (pending.size === 0) input.unref()
  })
  process.on("beforeExit", () => end({ _tag: "Threw", message: "waits for a promise that nothing can settle." }))
}
