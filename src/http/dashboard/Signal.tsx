import type { VNode } from "preact"
import type { Event, EventOf } from "../../index.js"
import type { Actions } from "./Actions.js"
import * as Format from "./Format.js"
import { GuardedButton } from "./GuardedButton.js"
import { Exact } from "./Text.js"
import { TextBox } from "./TextBox.js"

/** A wait for a signal. */
export interface Wait extends Pick<EventOf<"WaitStarted">, "key" | "until"> {
  readonly isOpen: boolean
}

interface Props {
  readonly actions: Actions
  readonly id: string
  readonly wait: Wait
  readonly now: number
  /** Gives whether the server took the value. */
  readonly onSend: (value: unknown) => Promise<boolean>
}

/** A run's waits for signals, one for each key. */
export const waitsOf = (events: ReadonlyArray<Event>): ReadonlyArray<Wait> => {
  const waits = new Map<string, Wait>()
  const close = (key: string): unknown => waits.has(key) && waits.set(key, { key, until: null, isOpen: false })
  for (const event of events) {
    if (event._tag === "WaitStarted" && event.on === "signal") waits.set(event.key, { ...event, isOpen: true })
    else if (event._tag === "Signalled" || (event._tag === "WaitEnded" && event.on === "signal")) close(event.key)
    else if (event._tag === "Ended") [...waits.keys()].forEach(close)
  }
  return [...waits.values()]
}

/** The key of the draft of a signal's value. */
export const draftKey = (id: string, { key }: Wait): string => `${id} ${key}`

/** What a typed text would be sent as. One that only starts like JSON is a slip, and has no value. */
const read = (text: string): { readonly hint: string; readonly value?: unknown } => {
  if (text.trim() === "") return { hint: "Type JSON, or plain text." }
  try {
    const value: unknown = JSON.parse(text)
    return { hint: typeof value === "string" ? "It will be sent as text." : "It will be sent as JSON.", value }
  } catch {
    return /^\s*["[{]/.test(text)
      ? { hint: "This is not valid JSON." }
      : { hint: "It will be sent as text.", value: text }
  }
}

/** A signal that a run waits for, with a box to answer it. */
export const Signal = ({ actions, id, wait, now, onSend }: Props): VNode => {
  const { key, until, isOpen } = wait
  const { drafts } = actions
  const box = draftKey(id, wait)
  const send = async (): Promise<void> => {
    const { text } = drafts.get(box)
    const { hint, value } = read(text)
    if (value === undefined) actions.say(id, { text: `Not sent. ${hint}`, kind: "problem" })
    else if (await onSend(value)) drafts.spend(box, text)
  }
  return (
    <div class="request" role="group" aria-label={`Signal ${key}`}>
      <h3>
        It {isOpen ? "waits" : "no longer waits"} for the signal{" "}
        <code>
          <Exact text={key} />
        </code>
        {until !== null && <span class="aside"> {Format.until(until, now)}</span>}
      </h3>
      <div class="composer">
        <TextBox
          label={`Value of ${key}`}
          hint="Its value"
          text={drafts.get(box).text}
          onText={(text) => drafts.update(box, () => ({ text }))}
          onEnter={() => void send()}
        />
        <GuardedButton class="primary" isReady={isOpen} onPress={() => void send()}>
          Send
        </GuardedButton>
      </div>
      <p class="aside">{read(drafts.get(box).text).hint}</p>
    </div>
  )
}
