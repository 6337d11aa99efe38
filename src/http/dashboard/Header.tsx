import type { ComponentChildren, VNode } from "preact"
import { useMemo } from "preact/hooks"
import type { Row } from "../Board.js"
import type { Link } from "./Client.js"
import { type Query, VIEWS } from "./Forest.js"
import * as Format from "./Format.js"

interface Props {
  readonly rows: ReadonlyMap<string, Row>
  readonly link: Link
  readonly query: Query
  readonly onQuery: (query: Query) => void
  /** What chooses the runs that it counts. */
  readonly children: ComponentChildren
}

const LINKS: Record<Link, string> = {
  connecting: "Connecting…",
  live: "Connected",
  lost: "Reconnecting…",
  refused: "Locked"
}

/** The counts, which are also the filters, the search, the totals and the state of the connection. */
export const Header = ({ rows, link, query, onQuery, children }: Props): VNode => {
  const { views, spending } = useMemo(() => {
    const all = [...rows.values()]
    return {
      views: Object.entries(VIEWS).map(([name, view]) => ({ name, view, count: all.filter(view).length })),
      spending: Format.spending(all)
    }
  }, [rows])
  return (
    <header>
      <h1>
        <img src="icon.svg" alt="" /> subagents
      </h1>
      <div class="views" role="group" aria-label="Show">
        {views.map(({ name, view, count }) => (
          <button
            key={name}
            type="button"
            data-view={count > 0 ? name : undefined}
            aria-pressed={view === query.view}
            onClick={() => onQuery({ view, search: query.search })}
          >
            {name} <b>{count}</b>
          </button>
        ))}
      </div>
      <div class="finders">
        {children}
        <input
          type="search"
          aria-label="Search runs"
          placeholder="Search"
          value={query.search}
          onInput={(event) => onQuery({ ...query, search: event.currentTarget.value })}
        />
      </div>
      <span class="spending">{spending}</span>
      <span class={`link ${link}`} role="status">
        <span>{LINKS[link]}</span>
      </span>
    </header>
  )
}
