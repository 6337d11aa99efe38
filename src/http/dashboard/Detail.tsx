import type { RefObject, VNode } from "preact"
import { useLayoutEffect, useMemo, useRef } from "preact/hooks"
import type { Event, RunRecord } from "../../index.js"
import type { Row } from "../Board.js"
import type { Actions } from "./Actions.js"
import { Changes } from "./Changes.js"
import { prose } from "./Characters.js"
import type { Client } from "./Client.js"
import { Controls } from "./Controls.js"
import { Facts } from "./Facts.js"
import * as Format from "./Format.js"
import { useReader } from "./Reader.js"
import * as Spans from "./Spans.js"
import { Status, tone } from "./Status.js"
import { useStreaming } from "./Streaming.js"
import { Message } from "./Text.js"
import { Legend, Timeline } from "./Timeline.js"
import { entriesOf, Transcript } from "./Transcript.js"

interface Props {
  readonly client: Client
  readonly actions: Actions
  readonly row: Row
  /** Its item in a few words. */
  readonly label: string
  readonly now: number
  readonly isConnected: boolean
  readonly element: RefObject<HTMLElement | null>
  readonly onSession: () => void
  readonly onClose: () => void
}

interface Read {
  readonly record: RunRecord
  readonly events: ReadonlyArray<Event>
  readonly spans: ReadonlyArray<Spans.Span>
}

const NEAR_END_PX = 24
const NONE: ReadonlyArray<never> = []

/** Who does the run's work: a coding agent, or a model and the one that it replaced. */
const workerOf = ({ model }: Row, events: ReadonlyArray<Event>): string | null => {
  const connected = events.findLast((event) => event._tag === "Connected")
  if (connected !== undefined) return `coding agent ${connected.agent}`
  const change = events.findLast((event) => event._tag === "ModelChanged")
  return change === undefined ? model : `${change.to}, in place of ${change.from}`
}

const Outcome = ({ record: { outcome, result, files } }: { readonly record: RunRecord }): VNode => (
  <section class="outcome" aria-labelledby="outcome">
    <h3 id="outcome">Outcome</h3>
    <p class="text">{prose(outcome ?? "")}</p>
    {result !== null && (
      <pre class="box" tabIndex={0}>
        {prose(JSON.stringify(result, null, 2))}
      </pre>
    )}
    {files.length > 0 && <p class="aside">Files: {prose(files.join(", "))}</p>}
  </section>
)

/** One run in full, with its controls. */
export const Detail = ({
  client,
  actions,
  row,
  label,
  now,
  isConnected,
  element,
  onSession,
  onClose
}: Props): VNode => {
  const known = useReader<Read>([row], async (id, before) => {
    const { events = [], spans = [] } = before ?? {}
    const [record, more] = await Promise.all([client.record(id), client.events(id, events.length)])
    return { record, events: [...events, ...more], spans: Spans.extend(spans, more) }
  }).get(row.id)
  const { record, events = NONE, spans = NONE } = known?.value ?? {}
  const entries = useMemo(() => entriesOf(events), [events])
  const streaming = useStreaming(client, row, events, isConnected)
  const doing = [Format.state(row, now), Format.silence(row), Format.activity(row, now)]

  // A live run opens at its end, and a reader who is there stays there as it grows. An ended one opens at its outcome.
  const body = useRef<HTMLDivElement>(null)
  const isFollowing = useRef(row.ending === null)
  const onScroll = ({ currentTarget: box }: { readonly currentTarget: HTMLElement }): void => {
    isFollowing.current = box.scrollHeight - box.scrollTop - box.clientHeight < NEAR_END_PX
  }
  useLayoutEffect(() => {
    if (isFollowing.current) body.current?.scrollTo({ top: record?.cause ? 0 : body.current.scrollHeight })
  }, [events.length, record?.status, streaming.text, streaming.thought])

  return (
    <aside ref={element} class={`detail ${tone(row)}`} aria-label={`Run ${row.agent} ${row.handle}`} tabIndex={-1}>
      <div class="head">
        <h2>
          <Status row={row} /> {prose(row.agent)} <span class="handle">{row.handle}</span>
          {row.label !== null && <span class="label">{label}</span>}
        </h2>
        <button type="button" class="close" aria-label="Close" onClick={onClose}>
          ×
        </button>
        <p class="state">{doing.filter(Boolean).join(" · ")}</p>
        <p class="aside">
          {prose([row.id, workerOf(row, events)].filter(Boolean).join(" · "))} ·{" "}
          <button type="button" class="plain" title={row.session} onClick={onSession}>
            Show its session
          </button>
        </p>
      </div>
      <div ref={body} class="body" role="region" aria-label="Work" tabIndex={0} onScroll={onScroll}>
        {known?.problem && (
          <p role="alert" class="problem">
            <Message text={known.problem} />
          </p>
        )}
        {row.label !== null && row.label !== label && <p class="text item">{prose(row.label)}</p>}
        <Facts row={row} denied={entries.filter(({ kind }) => kind === "denied").length} />
        <Timeline spans={spans} now={now} from={row.launchedAt} to={Spans.end(spans, now)} />
        <Legend of={{ spans, now }} />
        {record?.cause && <Outcome record={record} />}
        {record?.worktree && <Changes client={client} id={row.id} worktree={record.worktree} events={events} />}
        {record && (
          <Transcript
            entries={entries}
            streaming={row.ending === null && row.phase !== "retry" ? streaming : undefined}
          />
        )}
      </div>
      {record && (
        <Controls
          actions={actions}
          record={record}
          events={events}
          now={now}
          isConnected={isConnected}
          isDismissed={row.isDismissed}
          onSpent={() => element.current?.focus()}
        />
      )}
    </aside>
  )
}
