import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import type * as Agent from "../../agent/Agent.js"
import { Models } from "../../model/Model.js"
import type { Launcher, Options as LaunchOptions } from "../../runtime/start/Launcher.js"
import type { Session } from "../../session/Session.js"
import type { Options as SessionOptions } from "../../session/Sessions.js"
import type { Service } from "../../session/Subagents.js"
import { withoutImages } from "./Launches.js"

// A program of one's own names the real agents, and may bring files and models of its own. A replay uses none of them.

type StandInOf = (agent: Agent.Any) => Agent.Any

/** A launcher that takes each agent for its stand-in, and reads no attachment. */
const launcher = (real: Launcher, standInOf: StandInOf): Launcher => {
  // A stand-in has the types of its agent.
  const its = <Target extends Agent.Any | string>(agent: Target): Target =>
    Predicate.isString(agent) ? agent : (standInOf(agent) as Target)
  const bare = <O extends LaunchOptions<unknown>>(options?: O): O | undefined =>
    options && { ...options, attachments: [], history: withoutImages(options.history) }
  return {
    spawn: (agent, input, options) => real.spawn(its(agent), input, bare(options)),
    spawnEach: (agent, task, items, options) => real.spawnEach(its(agent), task, items, bare(options)),
    run: (agent, input, options) => real.run(its(agent), input, bare(options)),
    forEach: (agent, inputs, options) => real.forEach(its(agent), inputs, bare(options)),
    all: (agent, inputs, options) => real.all(its(agent), inputs, bare(options)),
    plan: (agent, task, options) => real.plan(its(agent), task, bare(options))
  }
}

/** The runtime, with sessions that launch stand-ins. */
export const service = (real: Service, standInOf: StandInOf): Service => {
  const withoutModels = (given: string | SessionOptions | undefined): typeof given =>
    Predicate.isObject(given) && given.services ? { ...given, services: Context.omit(Models)(given.services) } : given
  // `session` is overloaded, which a wrapper that passes its arguments on cannot show.
  const open = real.session.bind(real) as (...args: ReadonlyArray<unknown>) => Effect.Effect<Session>
  return {
    ...real,
    session: (...args: ReadonlyArray<string | SessionOptions | undefined>) =>
      Effect.map(open(...args.map(withoutModels)), (session) => ({ ...session, ...launcher(session, standInOf) }))
  }
}
