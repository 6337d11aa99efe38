import type { Journal } from "../journal/Journal.js"

/** Some text or reasoning of a reply, as it came. */
export interface Piece {
  readonly _tag: "Text" | "Reasoning"
  readonly run: string
  readonly text: string
  /** How many events the run's journal held when the reply began. */
  readonly after: number
  /** How much of the reply's text came before it. */
  readonly offset: number
}

/** It is called in the middle of reading a socket, so it must only take note. */
type Listener = (piece: Piece) => void

/** Takes each piece of one reply. */
export type Say = (tag: Piece["_tag"], text: string) => void

/** Passes what this process's models say on to whoever listens. It keeps nothing. */
export class Feed {
  private readonly bySession = new Map<string, Set<Listener>>()

  /** Listens to the runs of a session, and gives the function that stops that. */
  listen(session: string, listener: Listener): () => void {
    const listeners = this.bySession.get(session) ?? new Set()
    this.bySession.set(session, listeners.add(listener))
    return () => {
      if (listeners.delete(listener) && listeners.size === 0) this.bySession.delete(session)
    }
  }

  /** Begins a reply, where the journal now stands. */
  open({ state: { id: run, session }, length: after }: Pick<Journal, "state" | "length">): Say {
    let offset = 0
    return (_tag, text) => {
      const listeners = this.bySession.get(session)
      if (listeners !== undefined) for (const listener of listeners) listener({ _tag, run, text, after, offset })
      if (_tag === "Text") offset += text.length
    }
  }
}
