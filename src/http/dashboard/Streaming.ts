import { useEffect, useMemo, useState } from "preact/hooks"
import type { Delta, Event } from "../../index.js"
import type { Row } from "../Board.js"
import type { Client } from "./Client.js"

/** What a run's model is writing now. */
export interface Streaming {
  readonly text: string
  /** The last words of its reasoning. */
  readonly thought: string
}

const NOTHING: Streaming = { text: "", thought: "" }
const THOUGHT_CHARS = 400
/** A run that the arrow keys only pass over is not asked for. */
const DWELL_MS = 200
const WRITING = new Set<Row["phase"]>(["first-chunk", "streaming", "reasoning", "buffered-call"])

const after = ({ text, thought }: Streaming, delta: Delta): Streaming => {
  if (delta._tag === "Restarted") return { text: text.slice(0, text.length - delta.withdrawn), thought: "" }
  if (delta._tag === "Text") return { text: text + delta.text, thought: "" }
  return { text, thought: (thought + delta.text).slice(-THOUGHT_CHARS) }
}

/** How much of the latest round's text is in whole replies. */
const repliedChars = (events: ReadonlyArray<Event>): number =>
  events
    .slice(events.findLastIndex(({ _tag }) => _tag === "Resumed") + 1)
    .flatMap((event) => (event._tag === "ModelReplied" ? event.parts : []))
    .reduce((sum, part) => sum + (part._tag === "Text" ? part.text.length : 0), 0)

/** A browser has six connections for all its tabs, and an approval must find one free. So one tab streams at a time. */
const inTurn = (signal: AbortSignal, follow: () => Promise<void>): Promise<void> =>
  isSecureContext ? navigator.locks.request("deltas", { signal }, follow) : follow()

const useVisible = (): boolean => {
  const [isVisible, setVisible] = useState(!document.hidden)
  useEffect(() => {
    const look = (): void => setVisible(!document.hidden)
    document.addEventListener("visibilitychange", look)
    return () => document.removeEventListener("visibilitychange", look)
  }, [])
  return isVisible
}

/** The reply under way, beyond these events. A hidden tab does not follow it. */
export const useStreaming = (
  client: Client,
  row: Row,
  events: ReadonlyArray<Event>,
  isConnected: boolean
): Streaming => {
  const [round, setRound] = useState(NOTHING)
  const isWanted = useVisible() && isConnected && row.ending === null && row.model !== null
  useEffect(() => {
    if (!isWanted) return undefined
    const stop = new AbortController()
    const take = (deltas: ReadonlyArray<Delta>): void => setRound((before) => deltas.reduce(after, before))
    const follow = (): Promise<void> => client.deltas(row.id, stop.signal, take)
    // Until it is this tab's turn, or if it fails, the journal still brings the text, a little later.
    const timer = setTimeout(() => inTurn(stop.signal, follow).catch(() => {}), DWELL_MS)
    return () => {
      clearTimeout(timer)
      stop.abort()
      setRound(NOTHING)
    }
  }, [client, row.id, row.round, isWanted])

  const replied = useMemo(() => repliedChars(events), [events])
  if (!WRITING.has(row.phase)) return NOTHING
  return { text: round.text.slice(replied), thought: row.phase === "reasoning" ? round.thought : "" }
}
