import * as Either from "effect/Either"
import * as Predicate from "effect/Predicate"
import * as Redacted from "effect/Redacted"
import * as Variables from "../run/Variables.js"
import type { Toolset } from "../tools/Tool.js"

// An agent's `env`. The host's variables are read when a command starts, so a secret is never part of an agent.

/** Variables by name, as they were written. */
export type Written = Readonly<Record<string, string>>

const SOUNDS_SECRET = /key|token|secret|passw|credential|authorization|cookie/i

const read = (name: string): string | undefined => process.env[name]

/** Why no program can be given this variable, if none can. */
export const problemOf = (name: string, value: unknown): string | undefined => {
  if (!/^[a-z_]\w*$/i.test(name)) return `has "${name}", which is not a variable's name.`
  return Predicate.isString(value) && !value.includes("\0") ? undefined : `has "${name}", whose value must be text.`
}

/** The host's variables that it needs, and that are not set. */
export const unset = (env: Written = {}): ReadonlyArray<string> => [
  ...new Set(Object.values(env).flatMap((text) => Either.getOrElse(Either.flip(Variables.fill(text, read)), () => [])))
]

/** The variables, filled in. One that cannot be is left out, which the checks of a launch have ruled out. */
export const fill = (env: Written = {}): Record<string, string> =>
  Object.fromEntries(
    Object.entries(env).flatMap(([name, text]) =>
      Either.match(Variables.fill(text, read), { onLeft: () => [], onRight: (value) => [[name, value]] })
    )
  )

/** The key under which a toolset has the settings that it fills in from the host's variables, as names and texts. */
export const FILLED: unique symbol = Symbol.for("effect-subagents/Filled")

/** A toolset that has such settings. */
export interface Filling<R = never> extends Toolset<R> {
  readonly [FILLED]?: ReadonlyArray<readonly [name: string, text: string]>
}

/** The values that an agent's `env` and its toolsets take from the host and that are secrets, to judge by either name. */
export const secrets = (agent: {
  readonly env?: Written | undefined
  readonly toolsets: ReadonlyArray<Filling<unknown>>
}): ReadonlyArray<Redacted.Redacted> => {
  // This is asked for every tool result, and most agents have neither.
  if (agent.env === undefined && agent.toolsets.length === 0) return []
  return [...Object.entries(agent.env ?? {}), ...agent.toolsets.flatMap((toolset) => toolset[FILLED] ?? [])].flatMap(
    ([name, text]) =>
      Variables.namesIn(text)
        .filter((source) => SOUNDS_SECRET.test(`${name} ${source}`))
        .map((source) => Redacted.make(read(source) ?? ""))
  )
}
