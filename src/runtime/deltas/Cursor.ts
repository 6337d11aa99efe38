import type { Event } from "../../run/Event.js"
import { type Part, textOf } from "../../run/Message.js"
import type { Piece } from "./Feed.js"

/** More of what a run's model is writing. */
export type Delta =
  | { readonly _tag: "Text" | "Reasoning"; readonly run: string; readonly text: string }
  /** Its last reply does not stand, and another follows. Take back that many characters of its `Text`. */
  | { readonly _tag: "Restarted"; readonly run: string; readonly text: ""; readonly withdrawn: number }

const NONE: ReadonlyArray<never> = []
const ENDS_ATTEMPT = new Set<Event["_tag"]>(["ModelFailed", "Retrying", "Taken", "Ended"])

/** How far one reader has got in one run. Text comes twice, live and from the store, and this gives each part once. */
export class Cursor {
  /** How many events the journal held when the present reply began. */
  private begunAt: number
  private given = ""
  /** How much of the reply its checkpoints have held so far. */
  private stored = 0
  /** Whether a request has had no reply. */
  private isAsked = false
  private hasReasoned = false

  constructor(
    private readonly run: string,
    /** How many of the run's events lie behind it. */
    public seq: number
  ) {
    this.begunAt = seq
  }

  /** Whether the reader holds text that a later round would take back. */
  get isMidReply(): boolean {
    return this.isAsked && this.given !== ""
  }

  /** What is new in a piece, or `undefined` if what came before it has yet to be read from the store. */
  hear({ _tag, text, after, offset }: Piece): ReadonlyArray<Delta> | undefined {
    if (after < this.begunAt) return NONE
    if (after > this.seq || offset > this.given.length) return undefined
    if (_tag === "Text") return this.say(text, offset)
    this.hasReasoned = true
    return [{ _tag, run: this.run, text }]
  }

  /** What is new in the run's next event. */
  read(event: Event): ReadonlyArray<Delta> {
    this.seq++
    if (event._tag === "Streamed") {
      this.stored += event.text.length
      return this.say(event.text, this.stored - event.text.length)
    }
    if (event._tag === "ModelReplied") return this.replied(event.parts)
    if (event._tag === "ModelCalled") {
      // A coding agent may begin a reply before its calls have ended, and so before this event.
      const deltas = this.isAsked ? [this.restarted] : NONE
      if (this.isAsked) this.begin()
      this.isAsked = true
      return deltas
    }
    // Text that was no answer to a request, such as a command's output, stands as it is.
    if (!this.isAsked && ENDS_ATTEMPT.has(event._tag)) this.begin()
    return NONE
  }

  private get restarted(): Delta {
    return { _tag: "Restarted", run: this.run, text: "", withdrawn: this.given.length }
  }

  private replied(parts: ReadonlyArray<Part>): ReadonlyArray<Delta> {
    const deltas: Array<Delta> = []
    const text = textOf(parts)
    // A middleware, or a dialect that finds reasoning among the text, may have changed the reply.
    if (!text.startsWith(this.given)) {
      deltas.push(this.restarted)
      this.given = ""
    }
    for (const part of this.hasReasoned || this.given !== "" ? NONE : parts) {
      if (part._tag === "Reasoning" && part.text !== "")
        deltas.push({ _tag: part._tag, run: this.run, text: part.text })
    }
    deltas.push(...this.say(text, 0))
    this.begin()
    return deltas
  }

  private begin(): void {
    this.begunAt = this.seq
    this.given = ""
    this.stored = 0
    this.isAsked = this.hasReasoned = false
  }

  private say(whole: string, offset: number): ReadonlyArray<Delta> {
    const text = whole.slice(this.given.length - offset)
    if (text === "") return NONE
    this.given += text
    return [{ _tag: "Text", run: this.run, text }]
  }
}
