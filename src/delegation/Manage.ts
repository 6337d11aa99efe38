import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import * as LoopTool from "../agent/LoopTool.js"
import type { Cause } from "../run/Cause.js"
import * as Envelope from "../run/Envelope.js"
import * as Text from "../run/Text.js"
import * as ChildControl from "../runtime/ChildControl.js"
import * as Control from "../runtime/Control.js"
import * as Records from "../runtime/Records.js"
import type { Parent } from "../runtime/Runtime.js"
import type { Child } from "../runtime/run/Children.js"
import * as Restore from "../runtime/start/Restore.js"
import * as RestorePolicy from "../runtime/start/RestorePolicy.js"
import * as ChildAccess from "./ChildAccess.js"
import * as ForeignRuns from "./ForeignRuns.js"
import * as Roster from "./Roster.js"

type Result = Effect.Effect<LoopTool.Answer, { readonly message: string }>

const Input = Schema.Struct({
  action: Schema.Literal("list", "get", "resume", "cleanup"),
  id: Schema.optional(Schema.String.annotations({ description: "Or handle" })),
  text: Schema.optional(Schema.String.annotations({ description: "For resume" })),
  offset: Schema.optional(Schema.NonNegativeInt.annotations({ description: "For get" }))
})

/** A model that could resume after these could undo every cap and every verdict. */
const FOR_A_PERSON: ReadonlySet<Cause["_tag"]> = new Set(["Rejected", "RepeatedFailure", "LimitReached"])

const MOST_LOOSE_ENDS = 50

const list = ({ runtime, children, id }: Parent): Result => {
  const whose = id === null ? { session: children.session.id } : { parents: [id] }
  return Effect.map(Records.list(runtime, { ...whose, retired: false }), (records) => ({
    text:
      records
        .filter(({ parent }) => parent === id)
        .map(Roster.entry)
        .join("\n") || "You have no subagents."
  }))
}

const listAll = (parent: Parent): Result =>
  Effect.zipWith(list(parent), ForeignRuns.looseEnds(parent), ({ text }, loose) => {
    if (loose.length === 0) return { text }
    const some = loose.length > MOST_LOOSE_ENDS ? ` (the last ${MOST_LOOSE_ENDS} of ${loose.length})` : ""
    const heading = `Of earlier sessions, cut off, undelivered or resumed here${some}. Get or resume them by id:`
    return { text: [text, heading, ...loose.slice(-MOST_LOOSE_ENDS).map(Roster.entry)].join("\n") }
  })

const get = (parent: Parent, child: Child, offset: number): Result =>
  Effect.flatMap(ChildControl.record(parent.runtime, child), (record): Result => {
    if (record.cause === null) return Effect.succeed({ text: Roster.entry(record) })
    if (offset !== 0) return Effect.succeed({ text: Envelope.page(record, child.handle, offset) })
    return Effect.map(parent.children.arrived(child, record), (ending) => ({ text: "", endings: [ending] }))
  })

const resume = (parent: Parent, child: Child, text: string | undefined, callContext: LoopTool.CallContext): Result =>
  Effect.gen(function* () {
    const row = yield* Control.row(parent.runtime, child.id)
    const { cause } = row.state
    // The store may have an ending that is still on its way to the parent.
    if (cause === null || (child.ending !== undefined && child.round > row.state.round))
      return yield* LoopTool.refuse(`${child.handle} is live. Steer it with subagent_send.`)
    if (FOR_A_PERSON.has(cause._tag) || RestorePolicy.isSuspect(row.state)) {
      return yield* LoopTool.refuse(
        `${child.handle} ended as ${cause._tag}, and only a person may resume it. Tell the user.`
      )
    }
    const operator = ForeignRuns.isForeign(child) ? parent.operator : undefined
    const above = operator && row.state.parent
    if (above && (yield* Control.row(parent.runtime, above)).state.cause === null) {
      return yield* LoopTool.refuse(
        `${child.handle} belongs to ${above}, which is live. Steer that with subagent_send.`
      )
    }
    yield* Control.withinCeiling(parent.runtime, parent.ceiling, child.id, child.handle)
    yield* operator?.resume(row, text) ?? Restore.resume({ parent, row }, { text, fresh: false, named: true })
    const next = callContext.isDetached || operator ? Roster.howToWait([child]) : "You will be told when it ends."
    return { text: `Resumed ${child.handle} in the background. ${next}` }
  }).pipe((resumed) =>
    // A foreign run is resumed by its own session, which takes its own lock. That may be this very one.
    ForeignRuns.isForeign(child) ? resumed : parent.children.lock.with(resumed)
  )

const cleanup = (parent: Parent, child: Child | undefined): Result =>
  Effect.gen(function* () {
    const { runtime, children } = parent
    if (child !== undefined && ChildAccess.isUncollected(parent, child)) {
      return yield* LoopTool.refuse(
        `${child.handle} is ${child.ending ? "live" : "not delivered yet"}, so it was not cleaned up.`
      )
    }
    const targets = child === undefined ? [...children.all.values()] : [child]
    const done = targets.filter((each) => !ChildAccess.isUncollected(parent, each))
    yield* runtime.store.retire(
      done.map(({ id }) => id),
      yield* runtime.clock.currentTimeMillis
    )
    const kept = targets.length - done.length
    const rest = kept > 0 ? ` Kept ${kept} that are live or not delivered yet.` : ""
    return { text: `Cleaned up ${Text.count(done.length, "run")}, which get can still read for 7 days.${rest}` }
  })

/** The `manage_subagents` tool. */
export const loopTool: LoopTool.LoopTool<Parent> = LoopTool.make({
  name: "manage_subagents",
  description: "Lists your subagents, pages an outcome, resumes an ended run or retires delivered ones.",
  input: Input,
  repeatable: ({ action }) => action !== "resume",
  answer: ({ action, id, text, offset = 0 }, parent: Parent, callContext) =>
    Effect.gen(function* () {
      if (action === "list") return yield* parent.operator ? listAll(parent) : list(parent)
      const child = id ? yield* ChildAccess.named(parent, id) : undefined
      if (action === "cleanup") return yield* cleanup(parent, child)
      if (child === undefined) return yield* LoopTool.refuse(`${action} needs \`id\`.`)
      callContext.about?.([child])
      return yield* action === "get" ? get(parent, child, offset) : resume(parent, child, text, callContext)
    }).pipe(ChildAccess.asResult)
})
