import type { VNode } from "preact"
import { useMemo, useState } from "preact/hooks"
import type { Event } from "../../index.js"
import { type Entry, of } from "../../present/Transcript.js"
import { prose } from "./Characters.js"
import type { Streaming } from "./Streaming.js"
import { Arguments } from "./Text.js"

interface Props {
  readonly entries: ReadonlyArray<Entry>
  /** Absent if the run is not at work. */
  readonly streaming: Streaming | undefined
}

const PAGE = 200
const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" })

/** A reply's empty parts, such as reasoning that the provider keeps to itself, are left out. */
export const entriesOf = (events: ReadonlyArray<Event>): ReadonlyArray<Entry> =>
  of(events, ({ _tag }) => _tag).filter(({ voice, body }) => voice !== "model" || body?.trim())

const Item = ({ entry }: { readonly entry: Entry }): VNode => {
  const { at, voice, title, aside, input, body, isProminent } = entry
  const [isOpen, setOpen] = useState(false)
  const heading = (
    <>
      <span class="title">{prose(aside ? `${title} · ${aside}` : title)}</span>
      <time>{clock.format(at)}</time>
    </>
  )
  return (
    <li class={`from-${voice}`}>
      {(body || input !== undefined) && !isProminent ? (
        <details onToggle={(event) => setOpen(event.currentTarget.open)}>
          <summary>{heading}</summary>
          {isOpen && (
            <div class="box" tabIndex={0}>
              {body ? <pre>{prose(body)}</pre> : <Arguments input={input} />}
            </div>
          )}
        </details>
      ) : (
        <div class="heading">{heading}</div>
      )}
      {body && isProminent && <p class="text">{prose(body)}</p>}
    </li>
  )
}

const Unfinished = ({ title, text }: { readonly title: string; readonly text: string }): VNode => (
  <li class="from-model">
    <div class="heading">
      <span class="title">{title}</span>
    </div>
    <p class="text unfinished">{prose(text)}</p>
  </li>
)

/** All that a run has read and written, and what it is writing. A long one opens at its last entries. */
export const Transcript = ({ entries, streaming }: Props): VNode => {
  const [hidden, setHidden] = useState(Math.max(0, entries.length - PAGE))
  const last = entries.at(-1)
  const stored = streaming && last?.kind === "streamed" ? (last.body ?? "") : undefined
  const isLastLeftOut = stored !== undefined
  const items = useMemo(
    () =>
      entries
        .slice(hidden, isLastLeftOut ? -1 : undefined)
        .map((entry, index) => <Item key={hidden + index} entry={entry} />),
    [entries, hidden, isLastLeftOut]
  )
  const { text = "", thought = "" } = streaming ?? {}
  const written = stored !== undefined && stored.length > text.length ? stored : text
  return (
    <section aria-labelledby="transcript">
      <h3 id="transcript">Transcript</h3>
      {hidden > 0 && (
        <button type="button" onClick={() => setHidden(Math.max(0, hidden - PAGE))}>
          Show earlier entries ({hidden})
        </button>
      )}
      <ol class="transcript">
        {items}
        {written !== "" && <Unfinished title="Says, so far" text={written} />}
        {thought !== "" && <Unfinished title="Thinks, so far" text={thought} />}
      </ol>
    </section>
  )
}
