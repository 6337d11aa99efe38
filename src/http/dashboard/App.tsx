import type { VNode } from "preact"
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks"
import type { Row, Update } from "../Board.js"
import { Actions } from "./Actions.js"
import { Client, type Link } from "./Client.js"
import { Detail } from "./Detail.js"
import * as Forest from "./Forest.js"
import { Header } from "./Header.js"
import * as Labels from "./Labels.js"
import { Progress } from "./Progress.js"
import { type Scope, useScoped } from "./Scope.js"
import { ScopePicker } from "./ScopePicker.js"
import { Message } from "./Text.js"
import { Tree } from "./Tree.js"

interface Board {
  readonly link: Link
  readonly now: number
  readonly rows: ReadonlyMap<string, Row>
  readonly jobs: ReadonlyArray<string>
}

const NO_ROWS: ReadonlyMap<string, Row> = new Map()
const EVERYTHING: Forest.Query = { view: Forest.VIEWS.All, search: "" }

const updated = (board: Board, update: Update, isWhole: boolean): Board => {
  const jobs = update.jobs?.map(({ name }) => name) ?? board.jobs
  if (update.rows.length === 0 && !isWhole) return { ...board, link: "live", now: update.now, jobs }
  const rows = new Map(isWhole ? [] : board.rows)
  for (const row of update.rows) rows.set(row.id, row)
  return { link: "live", now: update.now, rows, jobs }
}

const useBoard = (client: Client): Board => {
  const [board, setBoard] = useState<Board>({ link: "connecting", now: 0, rows: NO_ROWS, jobs: [] })
  useEffect(() => {
    const stop = new AbortController()
    void client.follow(
      stop.signal,
      (update, isWhole) => setBoard((board) => updated(board, update, isWhole)),
      (link) => setBoard((board) => ({ ...board, link }))
    )
    return () => stop.abort()
  }, [client])
  return board
}

/** Whether there is room for only one of the list and the details. */
const useNarrow = (): boolean => {
  const [media] = useState(() => matchMedia("(width < 860px)"))
  const [isNarrow, setNarrow] = useState(media.matches)
  useEffect(() => {
    const look = (): void => setNarrow(media.matches)
    media.addEventListener("change", look)
    return () => media.removeEventListener("change", look)
  }, [media])
  return isNarrow
}

const WARNINGS: Partial<Record<Link, string>> = {
  lost: "The server cannot be reached, so what is shown may be out of date. Trying again.",
  refused: "The token is missing or wrong. Open the whole address that `subagents serve` printed, with its #token."
}
const NO_RUNS = "No runs yet. Start one with `subagents run`, over MCP, or with `POST /api/runs`."

/** The whole page. */
export const App = ({ token }: { readonly token: string }): VNode => {
  const client = useMemo(() => new Client(token), [token])
  const actions = useMemo(() => new Actions(client), [client])
  const { link, now, rows, jobs } = useBoard(client)
  const [scope, setScope] = useState<Scope>()
  const [query, setQuery] = useState(EVERYTHING)
  const [closed, setClosed] = useState<ReadonlySet<string>>(new Set())
  const [selected, setSelected] = useState<string>()
  const [isOpened, setOpened] = useState(false)
  const tree = useRef<HTMLDivElement>(null)
  const detail = useRef<HTMLElement>(null)

  const scoped = useScoped(client, rows, scope, now)
  const shown = scoped?.rows ?? NO_ROWS
  const lines = useMemo(() => Forest.lines(shown, Forest.matching(query), closed), [shown, query, closed])
  // A run's item never changes, so only a new run can change these.
  const shorten = useMemo(() => Labels.shortener(rows.values()), [rows.size])
  const isConnected = link === "live"
  const warning = WARNINGS[link]

  // Where the details would cover the list, the arrow keys only choose a run, and Enter or a click opens it.
  const isNarrow = useNarrow()
  const row = isNarrow && !isOpened ? undefined : rows.get(selected ?? "")
  const isCovered = isNarrow && row !== undefined
  useLayoutEffect(() => {
    if (!isCovered) return undefined
    detail.current?.focus()
    return () => queueMicrotask(() => tree.current?.focus())
  }, [isCovered])

  const waiting = useMemo(() => [...rows.values()].filter(Forest.needsPerson).length, [rows])
  useEffect(() => {
    document.title = waiting === 0 ? "subagents" : `(${waiting}) subagents`
  }, [waiting])
  useLayoutEffect(() => actions.heard(), [now, actions])

  const toggle = (id: string): void =>
    setClosed((before) => new Set(before.has(id) ? [...before].filter((other) => other !== id) : [...before, id]))
  const ask = (next: Forest.Query): void => {
    // A match must not stay hidden in a folded tree.
    setClosed(new Set())
    setQuery(next)
    tree.current?.scrollTo({ top: 0 })
  }
  const choose = (next: Scope | undefined): void => {
    setScope(next)
    setOpened(false)
    ask(EVERYTHING)
  }
  const open = (id: string): void => {
    setSelected(id)
    setOpened(true)
  }
  const close = (): void => {
    setOpened(false)
    if (!isNarrow) setSelected(undefined)
    tree.current?.focus()
  }
  const onKeyDown = ({ key, target, isComposing }: KeyboardEvent): void => {
    if (key !== "Escape" || isComposing) return
    if (target === tree.current || isCovered) close()
    else tree.current?.focus()
  }

  return (
    <>
      <Header rows={shown} link={link} query={query} onQuery={ask}>
        <ScopePicker rows={rows} jobs={jobs} scope={scope} onScope={choose} />
      </Header>
      {warning && (
        <p role="alert" class="banner">
          <Message text={warning} />
        </p>
      )}
      <main class={`${isConnected ? "" : "stale"} ${isCovered ? "covered" : ""}`} onKeyDown={onKeyDown}>
        <div class="list">
          {scope && scoped && (
            <Progress
              scope={scope}
              scoped={scoped}
              cause={query.cause}
              onCause={(cause) => ask({ ...query, view: Forest.VIEWS.All, cause })}
            />
          )}
          <Tree
            client={client}
            drafts={actions.drafts}
            lines={lines}
            shorten={shorten}
            now={now}
            selected={selected}
            element={tree}
            onSelect={setSelected}
            onOpen={open}
            onToggle={toggle}
            onEnter={() => detail.current?.focus()}
          />
          {isConnected && scoped && lines.length === 0 && (
            <p class="empty">
              <Message text={rows.size > 0 ? "No run matches." : NO_RUNS} />
            </p>
          )}
        </div>
        {row && (
          <Detail
            key={row.id}
            client={client}
            actions={actions}
            row={row}
            label={shorten(row)}
            now={now}
            isConnected={isConnected}
            element={detail}
            onSession={() => choose({ kind: "session", name: row.session })}
            onClose={close}
          />
        )}
      </main>
    </>
  )
}
