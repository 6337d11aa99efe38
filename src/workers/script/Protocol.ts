// What a script's process and its host say to each other: one line for each message, in V8's serialization and base64.

/** An error, with its tag and its fields. */
export type Thrown = { readonly message: string } & Readonly<Record<string, unknown>>

/** How the work of a step ended. `typed` is what it threw, if that fits its `error`. It is `cut` if it was aborted. */
export type Worked =
  | { readonly _tag: "Value"; readonly value: unknown }
  | { readonly _tag: "Threw"; readonly message: string; readonly typed?: unknown }
  | { readonly _tag: "Cut" }

/** The members of a flow that the host answers. `handle` is any member of a run's handle. */
export type Method = "spawn" | "spawnEach" | "run" | "forEach" | "all" | "plan" | "step" | "sleep" | "signal" | "handle"

/** What the script sends. */
export type Up =
  | { readonly _tag: "Call"; readonly id: number; readonly method: Method; readonly args: ReadonlyArray<unknown> }
  | { readonly _tag: "Cancel"; readonly id: number }
  | { readonly _tag: "Worked"; readonly id: number; readonly worked: Worked }
  | { readonly _tag: "Returned"; readonly value: unknown }
  | { readonly _tag: "Threw"; readonly message: string }

/** What the host sends. */
export type Down =
  | { readonly _tag: "Start"; readonly url: string; readonly task: unknown }
  | { readonly _tag: "Resolved"; readonly id: number; readonly value: unknown }
  /** With no `error`, the call was interrupted. */
  | { readonly _tag: "Rejected"; readonly id: number; readonly error?: Thrown }
  /** The next item of a stream. */
  | { readonly _tag: "Item"; readonly id: number; readonly item: unknown }
  /** The intent of a step is stored, and its work may begin. */
  | { readonly _tag: "Work"; readonly id: number }
  | { readonly _tag: "Stop" }
