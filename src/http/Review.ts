import * as HttpApiBuilder from "@effect/platform/HttpApiBuilder"
import * as Effect from "effect/Effect"
import { Subagents } from "../index.js"
import { Ledger, Worktrees } from "../jobs.js"
import { Api, type Changes, MAX_PATCH_CHARS } from "./Api.js"
import * as Problem from "./Problem.js"

const unavailable = ({ message }: { readonly message: string }): Problem.Unavailable =>
  new Problem.Unavailable({ message })

const changesOf = ({ paths, patch, outside, hasSubmodules }: Worktrees.Diff): typeof Changes.Type => ({
  files: paths,
  patch: patch.slice(0, MAX_PATCH_CHARS),
  isCut: patch.length > MAX_PATCH_CHARS,
  untracked: outside,
  hasSubmodules
})

/** The routes that read what jobs and worktrees hold. */
export const layer = HttpApiBuilder.group(Api, "review", (handlers) =>
  handlers
    .handle("changes", ({ path: { id } }) =>
      Effect.gen(function* () {
        const found = Effect.flatMap((yield* Subagents).get(id), (run) => run.record)
        const record = yield* Effect.mapError(found, Problem.unreachable)
        const diff = Worktrees.isOwner(record) ? yield* Effect.mapError(Worktrees.diff(record), unavailable) : undefined
        return diff === undefined ? null : changesOf(diff)
      })
    )
    .handle("job", ({ urlParams: { name } }) =>
      Effect.gen(function* () {
        const job = (yield* Ledger.all).find((each) => each.name === name)
        if (job === undefined) return yield* new Problem.NotFound({ message: `There is no job "${name}".` })
        return { ...job, runs: (yield* Ledger.listing(name)).map(({ id }) => id) }
      }).pipe(Effect.catchTag("StoreError", unavailable))
    )
)
