import { Bag, type Item } from "../../actor/Bag.js"
import type { OpenReply } from "../../agent/LoopContext.js"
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

/** The end of a reply's text that its journal does not hold yet. */
type Unsaved = { readonly text: string }

/** Passes what this process's models say on to whoever listens. It keeps no text. */
export class Feed {
  private readonly bySession = new Map<string, Set<Listener>>()
  private readonly underWay = new Bag<Item & { readonly session: string; unsaved(): Piece }>()

  /** Listens to the runs of a session, and gives the function that stops that. */
  listen(session: string, listener: Listener): () => void {
    const listeners = this.bySession.get(session) ?? new Set()
    this.bySession.set(session, listeners.add(listener))
    return () => {
      if (listeners.delete(listener) && listeners.size === 0) this.bySession.delete(session)
    }
  }

  /** For each reply that is under way in a session, what a new listener would otherwise get only at its next checkpoint. */
  unsaved(session: string): ReadonlyArray<Piece> {
    return this.underWay.items.flatMap((reply) => (reply.session === session ? reply.unsaved() : []))
  }

  /** Begins a reply, where the journal now stands. One that gives its `unsaved` text must be closed. */
  open(
    { state: { id: run, session }, length: after }: Pick<Journal, "state" | "length">,
    unsaved?: Unsaved
  ): OpenReply {
    let offset = 0
    const reply = {
      place: -1,
      session,
      unsaved: (): Piece => {
        const text = unsaved?.text ?? ""
        return { _tag: "Text", run, text, after, offset: offset - text.length }
      }
    }
    if (unsaved !== undefined) this.underWay.add(reply)
    return {
      say: (_tag, text) => {
        const listeners = this.bySession.get(session)
        if (listeners !== undefined) for (const listener of listeners) listener({ _tag, run, text, after, offset })
        if (_tag === "Text") offset += text.length
      },
      close: () => void this.underWay.delete(reply)
    }
  }
}
