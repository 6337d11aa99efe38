import * as Path from "node:path"
import * as Effect from "effect/Effect"
import type * as Agent from "../agent/Agent.js"
import * as Middleware from "../agent/Middleware.js"
import type { Aliases } from "../model/Alias.js"
import * as Digest from "../tools/Digest.js"

/** What a runtime was set up with. */
export interface Config {
  /** The Layer's. A run's are those of its parent's `tenant`. */
  readonly agents: ReadonlyMap<string, Agent.Any<never>>
  /** Whether sessions may have agents of their own. */
  readonly hasTenants: boolean
  readonly aliases: Aliases
  readonly middleware: Middleware.Middleware | undefined
  /** An absolute path. */
  readonly workspace: string
  /** The absolute paths of files that no run may change, such as the catalog. */
  readonly guarded: ReadonlyArray<string>
  /** If the runtime is `pinned`, the digest that each of those files, and each that it lists, had when it started. */
  readonly pinned: ReadonlyMap<string, string | undefined> | undefined
}

/** Agents by their names. Throws a `TypeError` if two have the same. */
export const byName = (agents: ReadonlyArray<Agent.Any<never>>): ReadonlyMap<string, Agent.Any<never>> => {
  const named = new Map(agents.map((agent) => [agent.name, agent]))
  const twin = agents.find((agent) => named.get(agent.name) !== agent)
  if (twin !== undefined) throw new TypeError(`Two agents are named "${twin.name}".`)
  return named
}

/** Says so if one of these agents delegates to one that is not `known`. */
export const unknownDelegate = (
  agents: Iterable<Agent.Any>,
  known: ReadonlyMap<string, unknown>
): string | undefined => {
  for (const { name, delegates } of agents) {
    const unknown = delegates.find((delegate) => !known.has(delegate))
    if (unknown !== undefined) return `"${name}" delegates to "${unknown}", which is not among the agents.`
  }
  return undefined
}

/** Checks the agents against each other, and resolves the paths. */
export const make: (
  agents: ReadonlyArray<Agent.Any<never>>,
  options: { readonly [Key in "aliases" | "middleware" | "workspace" | "guarded"]?: Config[Key] | undefined } & {
    readonly pinned?: boolean | ReadonlyArray<string> | undefined
    readonly sessions?: unknown
  }
) => Effect.Effect<Config> = Effect.fnUntraced(function* (agents, options) {
  const named = byName(agents)
  const hasTenants = options.sessions !== undefined
  // A session may define the delegate, so then only a launch can tell.
  const problem = hasTenants ? undefined : unknownDelegate(agents, named)
  if (problem !== undefined) throw new TypeError(problem)
  const workspace = Path.resolve(options.workspace ?? "")
  const guarded = (options.guarded ?? []).map((path) => Path.resolve(workspace, path))
  const listed = typeof options.pinned === "object" ? options.pinned.map((path) => Path.resolve(workspace, path)) : []
  const digests = Effect.forEach(new Set([...guarded, ...listed]), (path) =>
    Effect.map(Digest.of(workspace, path), (digest) => [path, digest] as const)
  )
  const pinned = options.pinned ? new Map(yield* digests) : undefined
  const middleware = Middleware.check(options.middleware, "`middleware` of the Layer")
  return { agents: named, hasTenants, middleware, aliases: options.aliases ?? {}, workspace, guarded, pinned }
})
