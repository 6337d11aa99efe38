import { useLayoutEffect, useState } from "preact/hooks"
import type { RunRecord } from "../../index.js"
import { type Action, type Client, messageOf, NoAnswer } from "./Client.js"
import { Drafts, unsent } from "./Drafts.js"

/** What the page says of the last thing that a person did to a run. */
export interface Note {
  readonly text: string
  readonly kind: "pending" | "done" | "problem" | "no-answer"
  /** Whether the run has gone on, so that the note would seem to be about something else. */
  readonly isOutdated?: (record: RunRecord) => boolean
}

interface Body {
  readonly approval?: string
  readonly [field: string]: unknown
}

const WORDS: Record<Action, readonly [pending: string, done: string, failed: string]> = {
  steer: ["", "The run will read it in its next turn.", "Your message is back in the box."],
  abort: ["Aborting…", "The run has ended.", "Not aborted."],
  resume: ["Resuming…", "Resumed.", "Not resumed."],
  dismiss: ["Dismissing…", "Dismissed. You can still answer it.", "Not dismissed."],
  approve: ["Approving…", "Approved.", "Your approval was not taken."],
  deny: ["Denying…", "Denied.", "Your denial was not taken."],
  signal: ["Sending…", "The signal is sent.", "Not sent."]
}

const DONE_MS = 6000

/** What a person does to runs. It belongs to the page, so nothing is lost by looking at another run meanwhile. */
export class Actions {
  readonly drafts = new Drafts(() => this.changed())
  private readonly notes = new Map<string, Note>()
  private readonly listeners = new Set<() => void>()

  constructor(private readonly client: Client) {}

  listen(listener: () => void): () => void {
    this.listeners.add(listener)
    return () => this.listeners.delete(listener)
  }

  noteOn(id: string): Note | undefined {
    return this.notes.get(id)
  }

  say(id: string, note: Note | undefined): void {
    if (note === undefined) this.notes.delete(id)
    else this.notes.set(id, note)
    this.changed()
    if (note?.kind === "done") setTimeout(() => this.notes.get(id) === note && this.say(id, undefined), DONE_MS)
  }

  /** The server has been heard from, so no note may still say that it cannot be reached. */
  heard(): void {
    const text = "Your last action got no answer, so it may not have been carried out."
    for (const [id, { kind }] of this.notes) if (kind === "no-answer") this.say(id, { text, kind: "problem" })
  }

  /** Gives whether the server took it. */
  async act(id: string, action: Action, body: Body = {}): Promise<boolean> {
    const [pending, done, failed] = WORDS[action]
    const asksAgain = ({ approvals: [next] }: RunRecord): boolean =>
      next !== undefined && body.approval !== undefined && next.id !== body.approval
    this.say(id, { text: pending, kind: "pending", isOutdated: asksAgain })
    try {
      const then = await this.client.act(id, action, body)
      const hasGoneOn = ({ round, cause }: RunRecord): boolean =>
        round > then.round || (round === then.round && cause !== null && then.cause === null)
      this.say(id, { text: done, kind: "done", isOutdated: (record) => asksAgain(record) || hasGoneOn(record) })
      return true
    } catch (error) {
      if (error instanceof NoAnswer) this.say(id, { text: error.message, kind: "no-answer" })
      else this.say(id, { text: `${failed} ${messageOf(error)}`, kind: "problem" })
      return false
    }
  }

  /** Sends the run's draft as a steer, after any that are on their way. What fails goes back into the box. */
  async steer(id: string): Promise<void> {
    const { drafts } = this
    drafts.update(id, ({ text, sending }) => ({ text: "", sending: [...sending, text] }))
    if (drafts.get(id).sending.length > 1) return
    while (drafts.get(id).sending.length > 0) {
      const isTaken = await this.act(id, "steer", { text: drafts.get(id).sending[0] })
      drafts.update(id, isTaken ? ({ sending }) => ({ sending: sending.slice(1) }) : unsent)
    }
  }

  private changed(): void {
    for (const listener of this.listeners) listener()
  }
}

/** Draws a component again whenever a draft or a note changes. */
export const useActions = (actions: Actions): void => {
  const [, setChanges] = useState(0)
  useLayoutEffect(() => actions.listen(() => setChanges((changes) => changes + 1)), [actions])
}
