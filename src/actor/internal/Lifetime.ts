import * as Cause from "effect/Cause"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import type * as Fiber from "effect/Fiber"
import * as FiberId from "effect/FiberId"
import { constVoid } from "effect/Function"
import * as Option from "effect/Option"
import * as Scope from "effect/Scope"
import { ActorStopped, type Behaviour } from "../Ref.js"
import type { Failure, StopReason } from "../StopReason.js"
import * as Log from "./Log.js"
import { immediate } from "./Reader.js"
import type { Tree } from "./Tree.js"

const DONE = { _tag: "Done" } as const
const SHUTDOWN = { _tag: "Shutdown" } as const

/** What an actor's fiber runs. It gives the reason to stop, or nothing if the actor is done. */
export type Life<E, R> = Effect.Effect<StopReason<E> | void, never, R>

/** What an owner and its child know of each other, whatever their types. */
export interface Node {
  readonly reason: StopReason<unknown> | undefined
  readonly children: Set<Node> | undefined
  mark(reason: StopReason<never>): void
  childEnded(child: Node, abandoned: ReadonlyArray<string> | undefined): void
}

/** What a failed fiber's cause comes to. */
export const failureOf = <E>(cause: Cause.Cause<E>): Failure<E> => {
  const error = Cause.failureOption(cause)
  return Option.isSome(error) && !Cause.isDie(cause)
    ? { _tag: "Stopped", reason: error.value }
    : { _tag: "Crashed", cause }
}

// `Fiber.children` is an effect, which every task would pay for. The cast reads the field that it copies.
const hasForks = (fiber: object): boolean => Boolean((fiber as { _children?: Set<unknown> | null })._children?.size)

const inherited = (origin: StopReason<unknown>): StopReason<never> =>
  origin._tag === "OwnerStopped" ? origin : { _tag: "OwnerStopped", origin }

/**
 * An actor's place in the tree of owners. It ends in a fixed order: its code, its children, its resources, its last
 * words, its watchers. That hangs on a fiber observer, because a fiber interrupted before it starts runs no finalizer.
 */
export abstract class Lifetime<E, R> implements Node {
  reason: StopReason<E> | undefined
  children: Set<Node> | undefined
  /** The reason, once all that the actor owns has ended too. */
  protected ending: StopReason<E> | undefined
  protected watchers: Set<(reason: StopReason<E>) => void> | undefined
  private fiber: Fiber.RuntimeFiber<unknown, unknown> | undefined
  /** `true` once `init` has succeeded. Until then, what the callers of `started` wait on. */
  private start: true | Deferred.Deferred<void, ActorStopped<E>> | undefined
  private isRetired = false
  private scope: Scope.CloseableScope | undefined
  private abandoned: Array<string> | undefined
  private whenChildless: (() => void) | undefined
  private releasing: { readonly origin: StopReason<unknown>; readonly next: () => void } | undefined

  protected abstract readonly behaviour: Pick<Behaviour<never>, "name" | "quiet" | "stopTimeout">

  protected constructor(
    protected readonly tree: Tree<R>,
    private readonly owner: Node | undefined
  ) {}

  /** Lets the fiber end by itself if it only waits for a message, which costs far less than an interrupt. */
  protected abstract dismiss(): boolean

  /** The actor's code has ended for good. Its children and resources are next. */
  protected abstract retire(): void

  /** What runs when those have ended too, if anything does. Without last words, `abandoned` goes to the owner. */
  protected abstract lastWords(
    reason: StopReason<E>,
    abandoned: ReadonlyArray<string> | undefined
  ): Effect.Effect<void, never, R> | undefined

  /** The actor has ended. Its watchers are next. */
  protected abstract ended(reason: StopReason<E>): void

  stop(reason?: E): Effect.Effect<StopReason<E>> {
    return Effect.suspend(() => {
      this.unsafeStop(reason)
      return this.await
    })
  }

  unsafeStop(reason?: E): void {
    this.signal(reason === undefined ? SHUTDOWN : { _tag: "Stopped", reason })
  }

  get done(): Effect.Effect<never> {
    // No state is read after a stop. This does not interrupt, because a caller outside the actor must go on.
    return immediate(() => this.signal(DONE) as never)
  }

  get started(): Effect.Effect<void, ActorStopped<E>> {
    return Effect.suspend(() => {
      if (this.start === undefined) {
        const start = (this.start = Deferred.unsafeMake<void, ActorStopped<E>>(FiberId.none))
        this.onEnd((reason) =>
          Deferred.unsafeDone(start, reason._tag === "Done" ? Exit.void : Exit.fail(new ActorStopped({ reason })))
        )
      }
      return this.start === true ? Effect.void : Deferred.await(this.start)
    })
  }

  get await(): Effect.Effect<StopReason<E>> {
    return Effect.async((resume) => Effect.sync(this.onEnd((reason) => resume(Effect.succeed(reason)))))
  }

  acquire<A, F, Q>(resource: Effect.Effect<A, F, Q>): Effect.Effect<A, F, Exclude<Q, Scope.Scope>> {
    return Effect.flatMap(Scope.make(), (fresh) =>
      this.isRetired ? Effect.interrupt : Scope.extend(resource, (this.scope ??= fresh))
    )
  }

  /** Calls back when the actor has ended, and gives the function that cancels that. */
  onEnd(watcher: (reason: StopReason<E>) => void): () => void {
    if (this.ending !== undefined) watcher(this.ending)
    else (this.watchers ??= new Set()).add(watcher)
    return () => void this.watchers?.delete(watcher)
  }

  mark(reason: StopReason<E>): void {
    this.reason = reason
    const { fiber } = this
    if (fiber === undefined) return this.tree.later(() => this.codeEnded(reason))
    if (!this.dismiss()) fiber.unsafeInterruptAsFork(FiberId.none)
    // Most fibers end in their next step, and need no timer.
    this.tree.later(() => this.abandonUnlessEnded(fiber, () => this.codeEnded(reason)))
  }

  up(): void {
    if (typeof this.start === "object") Deferred.unsafeDone(this.start, Exit.void)
    this.start = true
  }

  /** Logs at once, in a fiber of its own, so that a logger which throws harms no actor. */
  log(entry: Log.Entry): void {
    const { name, quiet } = this.behaviour
    if (!quiet?.includes(entry.topic)) this.tree.forkNow(Log.write(name, entry))
  }

  finish(): void {
    this.codeEnded(DONE)
  }

  childEnded(child: Node, abandoned: ReadonlyArray<string> | undefined): void {
    if (abandoned !== undefined) (this.abandoned ??= []).push(...abandoned)
    // Emptying a set makes V8 build a new table, and the usual child is a task that comes alone.
    if (this.children?.size === 1 && this.children.has(child)) this.children = undefined
    else this.children?.delete(child)
    const next = this.whenChildless
    if (next === undefined || this.children?.size) return
    this.whenChildless = undefined
    // Not inline: a deep tree would overflow the stack on the way up.
    this.tree.later(next)
  }

  /** Takes a new child in. One that comes while this actor stops or restarts is stopped with it. */
  protected adopt(child: Node): void {
    ;(this.children ??= new Set()).add(child)
    const origin = this.reason ?? this.releasing?.origin
    if (origin !== undefined) child.mark(inherited(origin))
  }

  /** Starts the actor's fiber at once, so that no stop comes between taking a message and beginning on it. */
  protected begin(life: Life<E, R>): void {
    let hasStarted = false
    const fiber = this.tree.forkNow(
      Effect.withFiberRuntime<StopReason<E> | void, never, R>((running) => {
        // It may stop itself, or fail and be replaced, before `forkNow` returns.
        hasStarted = true
        this.fiber = running
        return life
      })
    )
    if (!hasStarted) this.fiber = fiber
    this.endWith(fiber)
  }

  /** `begin` for any caller: the fiber starts in a later step. */
  protected beginLater(life: Life<E, R>): void {
    const fiber = this.tree.fork(life)
    this.fiber = fiber
    this.endWith(fiber)
  }

  /**
   * The last step of code that ends by itself. Effect would wait for its forks without limit, so with forks it is
   * stopped, which sets the deadline. A failure is given as a value, because Effect logs that of a root fiber.
   */
  protected conclude(reason?: StopReason<E>): Life<E, never> {
    if (this.fiber !== undefined && hasForks(this.fiber)) this.signal(reason ?? DONE)
    return reason === undefined ? Effect.void : Effect.succeed(reason)
  }

  /** Interrupts the fiber and its forks without ending the actor. Gives `false` if the actor is stopping anyway. */
  protected pause(origin: StopReason<unknown>): boolean {
    const { fiber } = this
    if (this.reason !== undefined) return false
    if (fiber === undefined) return true
    // The old fiber is awaited like a child, so that a stop in the meantime waits for it too.
    const leaving: Node = { reason: origin, children: undefined, mark: constVoid, childEnded: constVoid }
    const left = (): void => this.childEnded(leaving, undefined)
    ;(this.children ??= new Set()).add(leaving)
    this.fiber = undefined
    fiber.unsafeInterruptAsFork(FiberId.none)
    fiber.addObserver(left)
    this.abandonUnlessEnded(fiber, left)
    return true
  }

  /** Ends all that the actor owns: its children, then its resources. A stop takes over a restart's release. */
  protected release(origin: StopReason<unknown>, next: () => void): void {
    const isUnderWay = this.releasing !== undefined
    this.releasing = { origin, next }
    this.stopChildren(origin)
    if (!isUnderWay) this.goOnReleasing()
  }

  private endWith(fiber: Fiber.RuntimeFiber<StopReason<E> | void>): void {
    fiber.addObserver((exit) => {
      if (this.fiber === fiber) this.codeEnded(Exit.isSuccess(exit) ? (exit.value ?? DONE) : failureOf(exit.cause))
    })
  }

  private signal(reason: StopReason<E>): void {
    if (this.reason !== undefined) return
    this.mark(reason)
    this.stopChildren(reason)
  }

  private stopChildren(origin: StopReason<unknown>): void {
    if (!this.children?.size) return
    const reason = inherited(origin)
    const subtree = [...this.children]
    for (const node of subtree) {
      if (node.reason !== undefined) continue
      node.mark(reason)
      for (const child of node.children ?? []) subtree.push(child)
    }
  }

  private codeEnded(fallback: StopReason<E>): void {
    if (this.isRetired) return
    this.isRetired = true
    this.fiber = undefined
    const reason = (this.reason ??= fallback)
    this.retire()
    this.release(reason, () => {
      const last = this.lastWords(reason, this.abandoned)
      if (last === undefined) this.end(reason, this.abandoned)
      else this.tree.fork(last).addObserver(() => this.afterChildren(() => this.end(reason, undefined)))
    })
  }

  private goOnReleasing(): void {
    this.afterChildren(() => {
      const { scope, releasing } = this
      this.scope = undefined
      if (scope === undefined) {
        this.releasing = undefined
        return releasing?.next()
      }
      const closing = this.tree.fork(Scope.close(scope, Exit.void))
      const closed = (): void => this.goOnReleasing()
      closing.addObserver(closed)
      this.abandonUnlessEnded(closing, () => {
        closing.removeObserver(closed)
        closed()
      })
    })
  }

  private afterChildren(next: () => void): void {
    if (this.children?.size) this.whenChildless = () => this.afterChildren(next)
    else next()
  }

  private end(reason: StopReason<E>, abandoned: ReadonlyArray<string> | undefined): void {
    this.ending = reason
    this.ended(reason)
    const { watchers } = this
    this.watchers = undefined
    if (watchers !== undefined) for (const watcher of watchers) watcher(reason)
    this.owner?.childEnded(this, abandoned)
  }

  private abandonUnlessEnded(fiber: Fiber.RuntimeFiber<unknown, unknown>, moveOn: () => void): void {
    if (fiber.unsafePoll() !== null) return
    const timer = this.tree.fork(
      Effect.map(Effect.sleep(this.behaviour.stopTimeout ?? "5 seconds"), () => {
        if (fiber.unsafePoll() !== null) return
        ;(this.abandoned ??= []).push(this.behaviour.name ?? "an actor")
        moveOn()
      })
    )
    fiber.addObserver(() => timer.unsafeInterruptAsFork(FiberId.none))
  }
}
