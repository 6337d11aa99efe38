import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"
import type * as Scope from "effect/Scope"
import type { Self } from "../actor/Actor.js"
import * as Placement from "../runtime/Placement.js"
import { type ChildEnded, Children } from "../runtime/run/Children.js"
import { HAND_OVER, type Stop } from "../runtime/run/Lifecycle.js"
import * as Restore from "../runtime/start/Restore.js"
import type { Sessions } from "../session/Sessions.js"

/** The trees that one node holds. */
export interface Trees {
  /**
   * Takes the tree under this root if it is vacant, and waits until it has ended or left. An interruption hands over
   * a tree that is still queued. One that has begun stays, since a move would cut its calls off for nothing.
   */
  hold(root: string): Effect.Effect<void>
  /** Lets no run begin another step. */
  readonly drain: Effect.Effect<void>
}

type Owner = Self<ChildEnded, Stop, never>

const ASK_AGAIN = "2 seconds"

/** Closing the scope hands every tree over, after a grace in which the calls under way may finish. */
export const make = (sessions: Sessions, grace: Duration.DurationInput): Effect.Effect<Trees, never, Scope.Scope> =>
  Effect.gen(function* () {
    const { runtime, root } = sessions
    const owners = new Map<string, Owner>()
    const whileGraceLasts = Schedule.upTo(Schedule.spaced("25 millis"), Duration.decode(grace))

    const handOver = ([id, owner]: readonly [string, Owner]): Effect.Effect<unknown> =>
      Effect.sync(() => runtime.registry.find(id)?.drain() ?? true).pipe(
        Effect.repeat({ until: (isDrained) => isDrained, schedule: whileGraceLasts }),
        Effect.zipRight(owner.stop(HAND_OVER))
      )
    yield* Effect.addFinalizer(() => Effect.forEach([...owners], handOver, { concurrency: "unbounded", discard: true }))

    /** A tree has an owner of its own here: its session may be in memory on any machine, or on none. */
    const work = Effect.fnUntraced(function* (id: string, owner: Owner) {
      const row = yield* runtime.store.row(id)
      if (!row?.vacant || !Placement.isRoot(row.state)) return
      const { session } = row.state
      const budget = sessions.budgetOf(session)
      // The run stays vacant meanwhile, so it loses nothing and can be aborted.
      const tenant = yield* Effect.tapError(sessions.settings.tenants.of(session)(budget), ({ message }) =>
        Effect.zipRight(runtime.warnOnce(`Runs wait, and are tried again. ${message}`), Effect.sleep(ASK_AGAIN))
      )
      const children = new Children(runtime.store, { id: session, budget }, owner)
      const parent = { ...sessions.parentOf(children, {}, tenant), site: Placement.HERE }
      const run = yield* Restore.takeOver({ parent, row })
      if (run !== undefined) yield* run.ending
    }, Effect.scoped)

    const open = (id: string): Owner => {
      const owner = root.unsafeSpawn<ChildEnded, Stop, void>({
        name: `the tree of ${id}`,
        quiet: ["unread"],
        init: () => Effect.void,
        receive: () => Effect.void,
        onStop: () => Effect.sync(() => void owners.delete(id))
      })
      owners.set(id, owner)
      const whole = Effect.catchTags(work(id, owner), {
        Refused: () => Effect.void,
        StoreError: ({ message }) => Effect.logWarning(message)
      })
      owner.unsafeFork(
        `the wait for ${id}`,
        Effect.ensuring(
          whole,
          Effect.sync(() => owner.unsafeStop(HAND_OVER))
        )
      )
      return owner
    }

    const hasBegun = (id: string): boolean => {
      const run = runtime.registry.find(id)
      return run !== undefined && (run.journal.state.status !== "queued" || run.asParent.children.live.size > 0)
    }

    return {
      drain: Effect.sync(() => owners.forEach((_, id) => runtime.registry.find(id)?.drain())),
      hold: (id) =>
        Effect.acquireUseRelease(
          Effect.sync(() => owners.get(id) ?? open(id)),
          (owner) => Effect.asVoid(owner.await),
          (owner) => Effect.sync(() => hasBegun(id) || owner.unsafeStop(HAND_OVER))
        )
    }
  })
