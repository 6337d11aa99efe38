import * as Effect from "effect/Effect"
import * as FiberRef from "effect/FiberRef"
import { identity } from "effect/Function"
import type * as Scope from "effect/Scope"
import type { Image } from "../run/Message.js"

// This travels with the fiber, not as an argument, so that it reaches a tool through any wrapper around its `call`.

/** What the runtime has put before a run's model. */
export interface Shown {
  /** Whether a key was hidden anywhere in it. */
  readonly isMasked: boolean
  /** The system prompt and the task, with their files. */
  readonly brief: ReadonlyArray<string>
  /** Results, notices and advice, and those of the model's own replies that compaction may have cut. */
  readonly later: ReadonlyArray<string>
}

/** Puts a command into a sandbox: gives the program and arguments to start it with. The scope must outlast the command. */
export type Confine = Effect.Effect<ReadonlyArray<string>, { readonly message: string }, Scope.Scope>

/** The built-in tools' access to the run that calls them. */
export interface RunAccess {
  /** The id of its parent, which its siblings share. */
  readonly family: string | undefined
  /** Real paths that it may read, though they lie outside its workspace: its skills, and the logs of its jobs. */
  readonly readable: Set<string>
  readonly sandbox: Confine | undefined
  shown(): Shown
  /** Hides keys. */
  redact(text: string): string
  isLive(run: string): boolean
  /** Whether the store says that a sibling wrote this file, if that may have been in another process. */
  isSiblingsFile(path: string, modifiedAt: number): Effect.Effect<boolean>
  /** Opens something that lasts until the round ends. Outside a run there is no such thing. */
  readonly keep: (<A, E>(resource: Effect.Effect<A, E, Scope.Scope>) => Effect.Effect<A, E>) | undefined
}

/** One call of a tool: its run, and what it hands over besides its text. */
export interface Invocation {
  readonly run: RunAccess
  /** The provider's id for it. */
  readonly id: string
  /** Adds an image to the result. */
  attach(image: Image): void
  /** Gives the way to read the call's output so far, which the model gets if the call times out. */
  follow(soFar: () => string): void
}

const OUTSIDE_A_RUN: Invocation = {
  run: {
    family: undefined,
    readable: new Set(),
    sandbox: undefined,
    shown: () => ({ isMasked: false, brief: [], later: [] }),
    redact: identity,
    isLive: () => false,
    isSiblingsFile: () => Effect.succeed(false),
    keep: undefined
  },
  id: "",
  attach: () => {},
  follow: () => {}
}

/** The call that is under way. Each has a fiber of its own, where setting this costs far less than providing a service. */
export const ref: FiberRef.FiberRef<Invocation> = FiberRef.unsafeMake(OUTSIDE_A_RUN)

/** Reads that. */
export const Current: Effect.Effect<Invocation> = FiberRef.get(ref)
