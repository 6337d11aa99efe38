// The options of a `flow`, which an async function and a script both have.

/** What `flow.step` takes. */
export const STEP_KEYS: ReadonlyArray<string> = ["idempotent", "result", "error", "signal"]

/** What `flow.signal` takes. */
export const SIGNAL_KEYS: ReadonlyArray<string> = ["timeout", "signal"]
