import type { RefObject, VNode } from "preact"
import { useLayoutEffect, useState } from "preact/hooks"
import { duration } from "../../present/Duration.js"
import type { Row } from "../Board.js"
import { prose } from "./Characters.js"
import type { Client } from "./Client.js"
import type { Drafts } from "./Drafts.js"
import type { Line } from "./Forest.js"
import * as Format from "./Format.js"
import { useReader } from "./Reader.js"
import * as Spans from "./Spans.js"
import { Status, tone } from "./Status.js"
import { Legend, Timeline } from "./Timeline.js"

interface Props {
  readonly client: Client
  readonly drafts: Drafts
  readonly lines: ReadonlyArray<Line>
  readonly shorten: (row: Row) => string
  readonly now: number
  readonly selected: string | undefined
  readonly element: RefObject<HTMLDivElement | null>
  readonly onSelect: (id: string) => void
  readonly onOpen: (id: string) => void
  readonly onToggle: (id: string) => void
  readonly onEnter: () => void
}

interface Read {
  readonly seen: number
  readonly spans: ReadonlyArray<Spans.Span>
}

const LINE_PX = 52
const SPARE_LINES = 4
const WORRYING_SILENCE_MS = 30_000

interface SummaryProps {
  readonly row: Row
  readonly label: string
  readonly now: number
  readonly hasDraft: boolean
}

const Summary = ({ row, label, now, hasDraft }: SummaryProps): VNode => (
  <div class="summary">
    <div>
      {row.label !== null && (
        <>
          <b class="label" title={prose(row.label)}>
            {label}
          </b>{" "}
        </>
      )}
      <b class="agent">{prose(row.agent)}</b> <span class="handle">{row.handle}</span>{" "}
      <span class="task">{prose(row.task)}</span>
    </div>
    <div class="doing">
      {hasDraft && <span class="worrying">Unsent message</span>}
      <span class="state">{Format.state(row, now)}</span>
      {Format.silence(row) && (
        <span class={(row.silentMs ?? 0) < WORRYING_SILENCE_MS ? "" : "worrying"}>{Format.silence(row)}</span>
      )}
      {Format.activity(row, now) && <span>{Format.activity(row, now)}</span>}
    </div>
  </div>
)

const Figure = ({ unit, value }: { readonly unit: string; readonly value: string | number }): VNode => (
  <span class={`figure ${unit}`}>
    {value}
    <span class="unseen"> {unit}</span>
  </span>
)

/** The runs as a tree. Only the lines in view are drawn, and only their journals are read. */
export const Tree = (props: Props): VNode => {
  const { client, drafts, lines, shorten, now, selected, element, onSelect, onOpen, onToggle, onEnter } = props
  const [top, setTop] = useState(0)
  const first = Math.max(0, Math.floor(top / LINE_PX) - SPARE_LINES)
  const inView = lines.slice(first, Math.ceil((top + innerHeight) / LINE_PX) + SPARE_LINES)
  const at = lines.findIndex(({ row }) => row.id === selected)
  const current = lines[at]

  const known = useReader<Read>(
    inView.flatMap(({ row, root }) => [root, row]),
    async (id, { seen, spans } = { seen: 0, spans: [] }) => {
      const events = await client.events(id, seen)
      return { seen: seen + events.length, spans: Spans.extend(spans, events) }
    }
  )
  const spansOf = (id: string): ReadonlyArray<Spans.Span> => known.get(id)?.value?.spans ?? []

  useLayoutEffect(() => {
    element.current?.querySelector("[aria-selected=true]")?.scrollIntoView({ block: "nearest" })
  }, [selected, element])

  const go = (index: number): void => {
    const line = lines[Math.max(0, Math.min(lines.length - 1, index))]
    if (line !== undefined) onSelect(line.row.id)
  }
  const page = Math.floor((element.current?.clientHeight ?? 0) / LINE_PX)
  const keys: Partial<Record<string, () => void>> = {
    ArrowDown: () => go(at + 1),
    ArrowUp: () => go(at - 1),
    PageDown: () => go(at + page),
    PageUp: () => go(at - page),
    Home: () => go(0),
    End: () => go(lines.length - 1),
    ArrowRight: () => {
      if (current?.isOpen === false) onToggle(current.row.id)
      else if (current?.isOpen) go(at + 1)
    },
    ArrowLeft: () => {
      if (current?.isOpen) onToggle(current.row.id)
      else if (current !== undefined && current.level > 1) onSelect(current.row.parent ?? current.row.id)
    },
    Enter: () => {
      if (selected !== undefined) onOpen(selected)
      onEnter()
    }
  }
  const onKeyDown = (event: KeyboardEvent): void => {
    const act = event.altKey || event.ctrlKey || event.metaKey ? undefined : keys[event.key]
    if (act !== undefined) event.preventDefault()
    act?.()
  }

  const draw = (line: Line, index: number): VNode => {
    const { row, root, level, isOpen } = line
    const spans = spansOf(row.id)
    const fold = (event: MouseEvent): void => {
      event.stopPropagation()
      onToggle(row.id)
    }
    const to = Math.max(Spans.end(spansOf(root.id), now), Spans.end(spans, now))
    return (
      <div
        key={row.id}
        id={row.id}
        class={`line ${tone(row)}`}
        style={{ top: `${index * LINE_PX}px`, height: `${LINE_PX}px`, "--level": level }}
        role="treeitem"
        aria-level={level}
        aria-posinset={line.position}
        aria-setsize={line.siblings}
        aria-expanded={isOpen}
        aria-selected={row.id === selected}
        onClick={() => onOpen(row.id)}
      >
        <div class="run">
          <span class="twisty" aria-hidden="true" onClick={isOpen === undefined ? undefined : fold} />
          <Status row={row} />
          <Summary
            row={row}
            label={shorten(row)}
            now={now}
            hasDraft={row.id !== selected && drafts.get(row.id).text !== ""}
          />
        </div>
        <Figure unit="turns" value={row.turns} />
        <Figure unit="tokens" value={Format.count(Format.tokens(row.usage))} />
        <Figure unit="cost" value={Format.cost(row.usage.costUsd)} />
        <Figure unit="time" value={row.durationMs === 0 ? "–" : duration(row.durationMs)} />
        <Timeline spans={spans} now={now} from={root.launchedAt} to={to} />
      </div>
    )
  }

  // The selected line is always drawn, because a screen reader can only announce what is in the page.
  const drawn = inView.map((line, index) => draw(line, first + index))
  if (current !== undefined && !inView.includes(current)) drawn.push(draw(current, at))

  return (
    <>
      <div class="columns" aria-hidden="true">
        <span>Run</span>
        <span class="figure turns">Turns</span>
        <span class="figure tokens">Tokens</span>
        <span class="figure cost">Cost</span>
        <span class="figure time">Time</span>
        <span>Timeline</span>
      </div>
      <div
        ref={element}
        class="tree"
        role="tree"
        aria-label="Runs"
        aria-activedescendant={current?.row.id}
        tabIndex={0}
        onKeyDown={onKeyDown}
        onScroll={(event) => setTop(event.currentTarget.scrollTop)}
      >
        <div role="presentation" style={{ height: `${lines.length * LINE_PX}px` }}>
          {drawn}
        </div>
      </div>
      <footer>
        <span class="keys">
          <kbd>↑↓</kbd> move <kbd>←→</kbd> fold <kbd>Enter</kbd> details <kbd>Esc</kbd> back
        </span>
        <Legend />
      </footer>
    </>
  )
}
