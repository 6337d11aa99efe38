import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import type * as Runtime from "effect/Runtime"
import * as Scope from "effect/Scope"
import type * as Stream from "effect/Stream"
import * as Pull from "../seam/Pull.js"
import * as Task from "../seam/Task.js"
import { StoreError } from "../store/Store.js"
import * as Misuse from "../tools/Misuse.js"

/** What any call that waits can take. */
export interface Abortable {
  /** Stops the call, which then rejects with the signal's reason once all that it started has ended. */
  readonly signal?: AbortSignal | undefined
}

/** What your code is given when the runtime calls it. */
export interface Context {
  /** Aborts when the work is no longer wanted. The runtime then waits for your promise, up to a deadline. */
  readonly signal: AbortSignal
}

/** A value, or a promise of it. */
export type Awaitable<A> = A | PromiseLike<A>

/** Something that stays open until it is closed, by hand or by `await using`. */
export interface Closeable {
  readonly close: () => Promise<void>
  [Symbol.asyncDispose](): Promise<void>
}

/** Gives a function that closes something the names of `Closeable`. */
export const closeable = (close: () => Promise<void>): Closeable => ({ close, [Symbol.asyncDispose]: close })

const aborted = (why: string): DOMException => new DOMException(why, "AbortError")

const ignore = (): void => {}

/** A signal that is passed over would leave its call running, so the usual slips are refused. */
const signalOf = (options: Abortable | undefined): AbortSignal | undefined => {
  if (options instanceof AbortSignal || (options?.signal === undefined && "abortSignal" in Object(options))) {
    throw new TypeError("A call takes its AbortSignal as { signal }.")
  }
  const signal = options?.signal ?? undefined
  if (signal === undefined || typeof signal.throwIfAborted === "function") return signal
  throw Misuse.wrongType("`signal`", signal, "an AbortSignal, as in controller.signal")
}

/** The calls that async code makes into the core. They have one owner, and end before it does. */
export class Calls {
  /** The way to end each thing that is under way or open. */
  private readonly open = new Set<() => Promise<unknown>>()
  /** Why calls end, from the moment that the owner begins to close. */
  private reason: DOMException | undefined
  private isClosed = false
  private closed: Promise<unknown> | undefined

  constructor(private readonly runtime: Runtime.Runtime<never>) {}

  /** Runs an effect. Its failure or its defect is the rejection. */
  run<A>(effect: Effect.Effect<A, unknown>, options?: Abortable): Promise<A> {
    let cancel = ignore
    const stop = (): Promise<unknown> => {
      cancel()
      return settled.catch(ignore)
    }
    const settled = new Promise<A>((resolve, reject) => {
      const signal = signalOf(options)
      signal?.throwIfAborted()
      if (this.isClosed) throw this.reason
      // Node warns of more than ten listeners, and a fan-out may share one signal.
      const own = signal && AbortSignal.any([signal])
      const onAbort = (): void => cancel()
      own?.addEventListener("abort", onAbort)
      this.open.add(stop)
      const start = Task.fromEffect(effect, this.runtime)
      cancel = start((outcome) => {
        this.open.delete(stop)
        own?.removeEventListener("abort", onAbort)
        if (outcome._tag === "Success") resolve(outcome.value)
        else if (outcome._tag === "Failure") reject(this.rejectionOf(outcome.error))
        else if (outcome._tag === "Defect") reject(outcome.defect)
        else reject(signal?.aborted ? signal.reason : (this.reason ?? aborted("The run is being stopped.")))
      })
      if (signal?.aborted) cancel()
    })
    // Once its owner has gone nobody may be listening, and that must not end the process.
    if (this.isClosed) settled.catch(ignore)
    return settled
  }

  /** The same, for what must not take effect and then reject. A signal only keeps it from starting. */
  runWhole<A>(effect: Effect.Effect<A, unknown>, options?: Abortable): Promise<A> {
    return this.run(
      Effect.zipRight(
        Effect.sync(() => signalOf(options)?.throwIfAborted()),
        effect
      )
    )
  }

  /** Opens something, until it is closed or its owner ends. */
  async acquire<A>(resource: Effect.Effect<A, unknown, Scope.Scope>): Promise<readonly [A, () => Promise<void>]> {
    const scope = Effect.runSync(Scope.make())
    let closed: Promise<void> | undefined
    const close = (): Promise<void> =>
      (closed ??= new Calls(this.runtime).run(Scope.close(scope, Exit.void)).finally(() => this.open.delete(close)))
    this.open.add(close)
    try {
      return [await this.run(Scope.extend(resource, scope)), close]
    } catch (error) {
      await close()
      throw error
    }
  }

  /** A stream, read from its start by each iteration. Leaving the loop stops it, even while it waits. */
  iterable<A>(stream: Stream.Stream<A, unknown>): AsyncIterable<A> {
    return {
      [Symbol.asyncIterator]: () => {
        const left = new AbortController()
        const items = this.read(stream, left.signal)
        return {
          next: () => items.next(),
          return: () => {
            left.abort()
            return items.return()
          }
        }
      }
    }
  }

  /** Ends all that is under way or open, and waits. Later calls reject with an `AbortError` that says `why`. */
  close(why: string): Promise<unknown> {
    this.reason ??= aborted(why)
    this.isClosed = true
    return (this.closed ??= Promise.allSettled([...this.open].map((end) => end())))
  }

  /** The same, once `stop` has closed the runtime. Calls go on until then, so that whoever waits for a run gets its ending. */
  closeAfter(stop: () => Promise<void>, why: string): Promise<void> {
    this.reason ??= aborted(why)
    return stop().finally(() => this.close(why))
  }

  /** A store that closes under a call has not failed. */
  private rejectionOf(error: unknown): unknown {
    return error instanceof StoreError ? (this.reason ?? error) : error
  }

  private async *read<A>(stream: Stream.Stream<A, unknown>, signal: AbortSignal): AsyncGenerator<A, void> {
    const [pull, close] = await this.acquire(Pull.open(stream))
    try {
      for (;;) {
        const items = await this.run(pull, { signal })
        if (items.length === 0) return
        yield* items
      }
    } catch (error) {
      if (error !== signal.reason && error !== this.reason) throw error
    } finally {
      await close()
    }
  }
}

/** Runs async code as an effect, whose failure is the rejection. The calls that it leaves under way end with it. */
export const enter = <A>(code: (context: Context, calls: Calls) => Awaitable<A>): Effect.Effect<A, unknown> =>
  Task.toEffect((runtime) => (done) => {
    const calls = new Calls(runtime)
    const controller = new AbortController()
    const end = (outcome: Task.Outcome<A>): Promise<void> =>
      calls.close("The function that made this call has ended.").then(() => done(outcome))
    void new Promise<A>((resolve) => resolve(code({ signal: controller.signal }, calls))).then(
      (value) => end({ _tag: "Success", value }),
      (error: unknown) => end({ _tag: "Failure", error })
    )
    return () => {
      void calls.close("The run is being stopped.")
      controller.abort()
    }
  })

/** The same for code that only asks, such as a person for approval. Once its signal has aborted, it is not waited for. */
export const ask = <A>(code: (context: Context) => Awaitable<A>): Effect.Effect<A, unknown> =>
  enter(
    (context) =>
      new Promise<A>((resolve, reject) => {
        context.signal.addEventListener("abort", () => reject(context.signal.reason))
        Promise.resolve(code(context)).then(resolve, reject)
      })
  )
