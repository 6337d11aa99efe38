import type { Delta, Event, RunRecord } from "../../index.js"
import type { Changes, Job } from "../Api.js"
import type { Update } from "../Board.js"

// The answers come from the server that this page was built with, so they are taken on trust.

/** What a person can do to a run. */
export type Action = "steer" | "abort" | "resume" | "dismiss" | "approve" | "deny" | "signal"

/** How the page stands with its server. */
export type Link = "connecting" | "live" | "lost" | "refused"

/** A request got no answer, so the server may or may not have acted on it. */
export class NoAnswer extends Error {
  override readonly message = "The server cannot be reached. Check that `subagents serve` is running."
}

const RETRY_MS = 1000
// The server writes the board twice a second.
const DOUBT_MS = 5000
const GIVE_UP_MS = 30_000

const pathOf = (id: string, route = ""): string => `api/runs/${encodeURIComponent(id)}${route}`

/** The data of the server-sent events in each piece that arrives. EventSource cannot send a token. */
async function* eventsOf<A>(response: Response): AsyncGenerator<ReadonlyArray<A>> {
  if (!response.ok || response.body === null) return
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader()
  let rest = ""
  for (let next = await reader.read(); !next.done; next = await reader.read()) {
    const lines = next.value.split("\n")
    lines[0] = rest + lines[0]
    rest = lines.pop() ?? ""
    yield lines.filter((line) => line.startsWith("data: ")).map((line): A => JSON.parse(line.slice(6)))
  }
}

/** The API, for one token. A call that fails rejects with the server's own message. */
export class Client {
  constructor(private readonly token: string) {}

  record(id: string): Promise<RunRecord> {
    return this.json(pathOf(id))
  }

  events(id: string, skip: number): Promise<ReadonlyArray<Event>> {
    return this.json(pathOf(id, `/events?skip=${skip}`))
  }

  changes(id: string): Promise<typeof Changes.Type | null> {
    return this.json(pathOf(id, "/changes"))
  }

  job(name: string): Promise<typeof Job.Type> {
    return this.json(`api/job?name=${encodeURIComponent(name)}`)
  }

  act(id: string, action: Action, body: object): Promise<RunRecord> {
    return this.json(pathOf(id, `/${action}`), { method: "POST", body: JSON.stringify(body) })
  }

  /** Follows what one run writes in its latest round, from the start of that, until it ends or `stop`. */
  async deltas(id: string, stop: AbortSignal, onDeltas: (deltas: ReadonlyArray<Delta>) => void): Promise<void> {
    for await (const deltas of eventsOf<Delta>(await this.fetch(pathOf(id, "/deltas"), { signal: stop }))) {
      const own = deltas.filter(({ run }) => run === id)
      if (own.length > 0) onDeltas(own)
    }
  }

  /** Follows the board until `stop`, connecting again whenever it is lost. Each connection begins with every run. */
  async follow(
    stop: AbortSignal,
    onUpdate: (update: Update, isWhole: boolean) => void,
    onLink: (link: Link) => void
  ): Promise<void> {
    while (!stop.aborted) {
      const link = await this.read(stop, onUpdate, () => onLink("lost")).catch((): Link => "lost")
      onLink(link)
      if (link === "refused") return
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS))
    }
  }

  private async read(
    stop: AbortSignal,
    onUpdate: (update: Update, isWhole: boolean) => void,
    onDoubt: () => void
  ): Promise<Link> {
    const silence = new AbortController()
    const giveUp = (): number => window.setTimeout(() => silence.abort(), GIVE_UP_MS)
    let timers = [giveUp()]
    let updates = 0
    try {
      const response = await this.fetch("api/board", { signal: AbortSignal.any([stop, silence.signal]) })
      for await (const arrived of eventsOf<Update>(response)) {
        for (const update of arrived) onUpdate(update, updates++ === 0)
        timers.forEach(clearTimeout)
        timers = updates === 0 ? [giveUp()] : [giveUp(), window.setTimeout(onDoubt, DOUBT_MS)]
      }
      return response.status === 401 ? "refused" : "lost"
    } finally {
      timers.forEach(clearTimeout)
    }
  }

  private fetch(path: string, init: RequestInit): Promise<Response> {
    return fetch(path, { ...init, headers: { authorization: `Bearer ${this.token}` } })
  }

  private async json<A>(path: string, init: RequestInit = {}): Promise<A> {
    const noAnswer = (): never => {
      throw new NoAnswer()
    }
    const response = await this.fetch(path, init).catch(noAnswer)
    if (response.ok) return response.json().catch(noAnswer)
    const problem = await response.json().catch(() => ({ message: `The server answered ${response.status}.` }))
    throw new Error(problem.message)
  }
}

/** Why a call failed, for a person. */
export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error))
