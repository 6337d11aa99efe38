import * as Path from "node:path"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { textsIn } from "../../model/Meter.js"
import * as Confinement from "../../tools/Confinement.js"
import type { Confine, RunAccess, Shown } from "../../tools/Invocation.js"
import { isMovable } from "../Placement.js"
import type { WorkerContext } from "../Runtime.js"

/** Answers the built-in tools' questions about their run. */
export class ToolAccess implements RunAccess {
  private lent: Set<string> | undefined
  sandbox: Confine | undefined

  constructor(private readonly run: WorkerContext) {}

  get family(): string {
    const { parent, session } = this.run.journal.state
    return parent ?? `session:${session}`
  }

  get readable(): Set<string> {
    return (this.lent ??= new Set(this.run.journal.transcript.brief.skills))
  }

  shown(): Shown {
    const { brief, messages, beforeBreak, inherited, isMasked } = this.run.journal.transcript
    const later = messages.filter(
      ({ role }, index) => index !== inherited && (role !== "assistant" || index < beforeBreak)
    )
    return { isMasked, brief: [brief.system, brief.prompt], later: textsIn({ system: "", messages: later }) }
  }

  redact(text: string): string {
    return this.run.redact(text)
  }

  isLive(id: string): boolean {
    return this.run.asParent.runtime.registry.find(id) !== undefined
  }

  isSiblingsFile(path: string, modifiedAt: number): Effect.Effect<boolean> {
    const { config, store } = this.run.asParent.runtime
    const { state: own } = this.run.journal
    const { id, parent, session } = own
    // Otherwise this process has seen every write since the launch.
    if ((own.round === 1 && !isMovable(own)) || modifiedAt < own.launchedAt) return Effect.succeed(false)
    return Effect.gen(function* () {
      const rows = yield* store.rows(parent === null ? { session } : { parents: [parent] })
      const files = rows.flatMap(({ state }) =>
        state.id === id || state.parent !== parent
          ? []
          : state.files.map((file) => Path.resolve(state.worktree ?? config.workspace, file))
      )
      const named = files.filter((file) => Path.basename(file) === Path.basename(path))
      return (yield* Effect.tryPromise(() => Promise.all(named.map((file) => Confinement.realPath(file))))).includes(
        path
      )
    }).pipe(Effect.orElseSucceed(() => true))
  }

  keep<A, E>(resource: Effect.Effect<A, E, Scope.Scope>): Effect.Effect<A, E> {
    return this.run.keep(resource)
  }
}
