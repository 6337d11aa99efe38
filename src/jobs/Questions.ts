import * as Effect from "effect/Effect"
import { endingId, type RunRecord } from "../run/RunRecord.js"
import type { Subagents } from "../session/Subagents.js"
import type { StoreError } from "../store/Store.js"
import { runtimeOf } from "./Request.js"

// The questions that a person will not answer. Their runs stay blocked, and can still be resumed.

type Asker = Pick<RunRecord, "id" | "round">

const KEY = "dismissed"
const MAX_KEPT = 10_000

const parse = (text: string | undefined): ReadonlyArray<string> => text?.split("\n") ?? []

/** Dismisses the question with which this round ended. */
export const dismiss = (run: Asker): Effect.Effect<void, StoreError, Subagents> =>
  Effect.flatMap(runtimeOf, ({ store }) =>
    store.modify(KEY, (text) => [undefined, [...new Set(parse(text)).add(endingId(run))].slice(-MAX_KEPT).join("\n")])
  )

/** The ids of the endings whose questions are dismissed. */
export const dismissed: Effect.Effect<ReadonlySet<string>, StoreError, Subagents> = Effect.flatMap(
  runtimeOf,
  ({ store }) => Effect.map(store.value(KEY), (text) => new Set(parse(text)))
)
