import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as FiberId from "effect/FiberId"
import { findTools } from "../agent/Discovery.js"
import type { CallContext } from "../agent/LoopTool.js"
import * as ChildAccess from "../delegation/ChildAccess.js"
import * as Envelope from "../run/Envelope.js"
import type { Ending } from "../run/RunRecord.js"
import type { StoreError } from "../store/Store.js"
import * as Inbox from "./Inbox.js"
import * as SessionTools from "./SessionTools.js"

/** What a chat loop says of itself. */
export interface Options {
  /** Its own tools. One that is made for the job outranks delegation. */
  readonly dedicated?: ReadonlyArray<{ readonly name: string; readonly description?: string | undefined }> | undefined
  /** Default: `discoverable` if there are dedicated tools, else `always`. */
  readonly delegation?: "always" | "discoverable" | undefined
}

/** A delegation tool for one turn. Its result, or its error's message, is for the model. */
export type ChatTool = Omit<SessionTools.SessionTool, "prepare">

/** A chat loop's view of delegation. It remembers what `find_tools` has found. */
export interface Chat {
  /** The tools for one request to the model. The endings that their calls return share one cap, so ask anew each turn. */
  readonly tools: Effect.Effect<ReadonlyArray<ChatTool>, StoreError>
}

const UNJOURNALED: CallContext = { key: undefined, wait: (_, effect) => effect }

/** Calls that overlap share the turn's room evenly. Calls that come later get what is left. */
const turn = (): SessionTools.Wording => {
  let room = Envelope.BATCH
  let working = 0
  let batch = { endings: new Array<Ending>(), cut: Deferred.unsafeMake<ReadonlyMap<string, string>>(FiberId.none) }
  const leave = (): void => {
    if (--working > 0) return
    const notices = Envelope.notices(batch.endings, room)
    for (const { text } of notices) room -= Envelope.escape(text).length
    Deferred.unsafeDone(batch.cut, Effect.succeed(new Map(notices.map((n) => [n.ending, Envelope.render(n)]))))
    batch = { endings: [], cut: Deferred.unsafeMake(FiberId.none) }
  }
  return (answer) =>
    Effect.acquireUseRelease(
      Effect.sync(() => working++),
      () =>
        Effect.map(answer, ({ text, endings = [] }) => {
          batch.endings.push(...endings)
          if (endings.length === 0) return Effect.succeed(text)
          return Effect.map(Deferred.await(batch.cut), (cut) => endings.map(({ id }) => cut.get(id)).join("\n") + text)
        }),
      () => Effect.sync(leave)
    ).pipe(Effect.flatten)
}

/** A chat of a session. Once the session has launched a run, its delegation tools need not be found again. */
export const make = (
  access: SessionTools.Access,
  { dedicated = [], delegation = dedicated.length > 0 ? "discoverable" : "always" }: Options
): Chat => {
  const { use, asParent } = access
  const { hold } = Inbox.make(use)
  const candidates = dedicated.map(({ name, description = "" }) => ({ name, description }))
  let isFound = delegation === "always"

  const finder = (names: ReadonlyArray<string>): ChatTool => {
    const loopTool = findTools(candidates, names)
    const found = (some: ReadonlyArray<string>): void => {
      isFound ||= some.some((name) => names.includes(name))
    }
    return {
      ...loopTool.spec,
      // As a task of the session, the search has the Layer's `ToolSearch` and not the caller's.
      call: (input) =>
        asParent(({ services }, loaded) => {
          const search = Effect.provide(loopTool.answer(input, found, UNJOURNALED), services)
          return Effect.map(loaded.actor.unsafeFork("a search for tools", search).join, ({ text }) => text)
        }).pipe(ChildAccess.asResult)
    }
  }

  // An ending that waits for the turn's other calls must not be announced meanwhile.
  const holding = (tool: SessionTools.SessionTool): ChatTool => ({
    name: tool.name,
    description: tool.description,
    parameters: tool.parameters,
    call: (input) => ChildAccess.asResult(Effect.scoped(Effect.zipRight(hold, tool.call(input))))
  })

  return {
    tools: use(({ children }) =>
      Effect.map(SessionTools.make(access, turn()), (tools) =>
        isFound || children.all.size > 0 || tools.length === 0
          ? tools.map(holding)
          : [finder(tools.map(({ name }) => name))]
      )
    )
  }
}
