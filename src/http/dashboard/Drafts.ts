/** What a person has typed into one box. */
export interface Draft {
  readonly text: string
  /** How the run stood when the text was begun, and so what the text was meant as. */
  readonly stage: string
  /** Messages that have left the box, and that the server has yet to accept. Oldest first. */
  readonly sending: ReadonlyArray<string>
}

const PREFIX = "draft "
const EMPTY: Draft = { text: "", stage: "", sending: [] }

/** The draft with its unsent messages back in the box. */
export const unsent = ({ text, sending }: Draft): Draft => ({
  ...EMPTY,
  text: [...sending, text].filter(Boolean).join("\n")
})

/** The drafts of this tab, by a key for each box. They outlast a reload. */
export class Drafts {
  private readonly drafts = new Map<string, Draft>()

  constructor(private readonly onChange: () => void) {
    for (const name of Object.keys(sessionStorage).filter((each) => each.startsWith(PREFIX))) {
      const draft: Draft = JSON.parse(sessionStorage.getItem(name) ?? "")
      this.drafts.set(name.slice(PREFIX.length), draft.sending.length > 0 ? unsent(draft) : draft)
    }
  }

  get(key: string): Draft {
    return this.drafts.get(key) ?? EMPTY
  }

  update(key: string, change: (draft: Draft) => Partial<Draft>): void {
    const draft = { ...this.get(key), ...change(this.get(key)) }
    this.drafts.set(key, draft)
    this.onChange()
    try {
      if (draft.text === "" && draft.sending.length === 0) sessionStorage.removeItem(PREFIX + key)
      else sessionStorage.setItem(PREFIX + key, JSON.stringify(draft))
    } catch {
      // The storage is full, and the draft lasts as long as the page.
    }
  }

  /** Takes a text that has been sent out of its box, and leaves whatever was typed since. */
  spend(key: string, sent: string): void {
    this.update(key, ({ text }) => ({ text: text.startsWith(sent) ? text.slice(sent.length) : text }))
  }
}
