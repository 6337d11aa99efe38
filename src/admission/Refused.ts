import * as Data from "effect/Data"

/** Which check a request failed. */
export type Reason =
  | "unknown-agent"
  | "model"
  | "missing-file"
  | "bad-input"
  | "max_parallel"
  | "max_total"
  | "max_depth"
  | "max_tokens"
  | "max_cost_usd"
  | "unattended"
  | "read-only"
  /** A worktree or a sandbox cannot be had. */
  | "isolation"
  | "closed"
  /** The Layer's `sessions` failed for this session, or gave something that cannot be used. */
  | "session"
  /** Another process resumed the run first. */
  | "taken"
  /** No worker node of the cluster is alive. */
  | "no-worker"
  | "store"

/** A launch or a resume that was turned down before any model call. The message names what to fix. */
export class Refused extends Data.TaggedError("Refused")<{ readonly reason: Reason; readonly message: string }> {}
