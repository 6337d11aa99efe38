import { useMemo } from "preact/hooks"
import type { Job } from "../Api.js"
import type { Row } from "../Board.js"
import type { Client } from "./Client.js"
import { useReader } from "./Reader.js"

/** The part of the store that the page is about. */
export interface Scope {
  readonly kind: "session" | "job"
  readonly name: string
}

/** The runs of a scope. */
export interface Scoped {
  readonly rows: ReadonlyMap<string, Row>
  /** A job's runs that a later start has replaced. They are not shown, but were paid for. */
  readonly replaced: ReadonlyArray<Row>
}

/** A job's list of runs is in no journal, so it is read again this often. */
const READ_EVERY_MS = 2000

const byId = (rows: ReadonlyArray<Row>): ReadonlyMap<string, Row> => new Map(rows.map((row) => [row.id, row]))

/** A job stands for the runs that its last start listed, or has launched so far, and all below them. */
const ofJob = (all: ReadonlyMap<string, Row>, { sessions, runs }: typeof Job.Type): Scoped => {
  const [own, listed, last] = [new Set(sessions), new Set(runs), sessions.at(-1)]
  const rootOf = (row: Row): Row => {
    const parent = all.get(row.parent ?? "")
    return parent === undefined ? row : rootOf(parent)
  }
  const paid = [...all.values()].filter(({ session }) => own.has(session))
  const isLaunching = paid.some(({ id, session, parent }) => session === last && parent === null && !listed.has(id))
  const rows = byId(paid.filter((row) => (isLaunching ? row.session === last : listed.has(rootOf(row).id))))
  return { rows, replaced: paid.filter(({ id }) => !rows.has(id)) }
}

/** The runs of a scope, or all if there is none. It is `undefined` until a job's runs are known. */
export const useScoped = (
  client: Client,
  all: ReadonlyMap<string, Row>,
  scope: Scope | undefined,
  now: number
): Scoped | undefined => {
  const wanted = scope?.kind === "job" ? [{ id: scope.name, version: Math.floor(now / READ_EVERY_MS) }] : []
  const job = useReader<typeof Job.Type>(wanted, (name) => client.job(name)).get(scope?.name ?? "")?.value
  return useMemo(() => {
    if (scope === undefined) return { rows: all, replaced: [] }
    if (scope.kind === "job") return job && ofJob(all, job)
    return { rows: byId([...all.values()].filter(({ session }) => session === scope.name)), replaced: [] }
  }, [all, scope, job])
}
