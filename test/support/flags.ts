/**
 * V8's flags for a process that lives for seconds, where optimising every warm function costs more than it gains.
 * They differ in later versions of Node.
 */
export const SHORT_LIVED = process.versions.node.startsWith("20.")
  ? ["--interrupt-budget=1000000", "--liftoff-only"]
  : []
