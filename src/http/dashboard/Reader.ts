import { useEffect, useState } from "preact/hooks"
import { messageOf, NoAnswer } from "./Client.js"

/** Something to read, whose `version` changes whenever it may have. */
export interface Wanted {
  readonly id: string
  readonly version: number
}

/** What is known of it. After a failed read, the value is the one from before. */
export interface Known<A> {
  readonly version: number
  readonly value: A | undefined
  readonly problem?: string | undefined
  readonly retryAt?: number | undefined
}

const READS_AT_ONCE = 3
const RETRY_MS = 3000

/**
 * Keeps a value up to date for each id, reading again at each new version. An id has one read under way at a time, so
 * `read` can build on the last value. One that is no longer wanted when its turn comes is skipped.
 */
export const useReader = <A>(
  wanted: ReadonlyArray<Wanted>,
  read: (id: string, before: A | undefined) => Promise<A>
): ReadonlyMap<string, Known<A>> => {
  const [{ known, reading }] = useState(() => ({ known: new Map<string, Known<A>>(), reading: new Set<string>() }))
  const [, setReads] = useState(0)

  const refresh = async ({ id, version }: Wanted, before: A | undefined): Promise<void> => {
    reading.add(id)
    try {
      known.set(id, { version, value: await read(id, before) })
    } catch (error) {
      // The page's banner says when the server is gone, and knows when it is back.
      const problem = error instanceof NoAnswer ? undefined : messageOf(error)
      known.set(id, { version, value: before, problem, retryAt: Date.now() + RETRY_MS })
    }
    reading.delete(id)
    setReads((reads) => reads + 1)
  }

  useEffect(() => {
    for (const each of wanted) {
      const last = known.get(each.id)
      const isStale = last?.version !== each.version || (last.retryAt ?? Infinity) <= Date.now()
      if (isStale && !reading.has(each.id) && reading.size < READS_AT_ONCE) void refresh(each, last?.value)
    }
  })
  return known
}
