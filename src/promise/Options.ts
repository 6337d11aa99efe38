import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Record from "effect/Record"
import type * as Scope from "effect/Scope"
import type { Options as Budget } from "../admission/KeyedBudget.js"
import { type Options as Limits, NONE as NO_LIMITS } from "../admission/Limits.js"
import type * as CoreAgent from "../agent/Agent.js"
import type * as CoreMiddleware from "../agent/Middleware.js"
import { type Candidate, ToolSearch } from "../agent/ToolSearch.js"
import type { Models as CoreModels } from "../model/Model.js"
import { type ApprovalRequest, Approvals, type Decision } from "../runtime/run/Approvals.js"
import type * as RuntimeLayer from "../session/RuntimeLayer.js"
import type * as Tenants from "../session/Tenants.js"
import * as Misuse from "../tools/Misuse.js"
import { type Awaitable, ask, type Context as CallContext } from "./Calls.js"
import { type AnyAgent, reveal } from "./Launcher.js"
import * as Middleware from "./Middleware.js"
import * as Models from "./Models.js"

/** What one session has of its own. */
export interface Tenant {
  /** In place of the runtime's, to spend the tenant's own key. A model that it lacks is refused, and `{}` allows one. */
  readonly models?: Models.ModelTable | undefined
  /** In place of the runtime's `limits`, key by key. */
  readonly limits?: Limits | undefined
  /** Beside the runtime's. One with the same name takes that agent's place. */
  readonly agents?: ReadonlyArray<AnyAgent> | undefined
  /** One cap for all sessions with its key, in every process. */
  readonly budget?: Budget | undefined
}

/** What a runtime takes, real or simulated. */
export interface RuntimeOptions {
  /** Every agent that may run. A stored run is matched to its agent by name. */
  readonly agents: ReadonlyArray<AnyAgent>
  /** Models by name, beside those of the environment's providers. */
  readonly models?: Models.ModelTable | undefined
  /** For each session. By default 20 runs work at once, models may launch 200, and trees are 3 deep. */
  readonly limits?: Limits | undefined
  /** For all sessions of this process together, since it started. By default there are none. */
  readonly processLimits?: Limits | undefined
  /** Finds a session's own models, limits, agents and budget, wherever and whenever its runs are to work. */
  readonly sessions?: ((name: string, context: CallContext) => Awaitable<Tenant>) | undefined
  /** Goes around every call of every run, and around an agent's own `middleware`. */
  readonly middleware?: Middleware.Middleware | undefined
  /** Asks a person. By default a request waits for a handle's `decide`, and is denied at the time-out. */
  readonly approvals?: ((request: ApprovalRequest, context: CallContext) => Awaitable<boolean | Decision>) | undefined
  /** Ranks tools for `find_tools`, the best first. By default it matches words. */
  readonly toolSearch?:
    | ((
        query: string,
        candidates: ReadonlyArray<Candidate>,
        context: CallContext
      ) => Awaitable<ReadonlyArray<Candidate>>)
    | undefined
  /** Where tools work and files are found. Default: the working directory. */
  readonly workspace?: string | undefined
  /** Files that no run may change. */
  readonly guarded?: ReadonlyArray<string> | undefined
}

/** Their names. */
export const KEYS: ReadonlyArray<string> = Object.keys({
  agents: true,
  models: true,
  limits: true,
  processLimits: true,
  sessions: true,
  middleware: true,
  approvals: true,
  toolSearch: true,
  workspace: true,
  guarded: true
} satisfies Record<keyof RuntimeOptions, true>)

/** The runtime's models, less the aliases, which are the core's to follow. */
export const definedIn = ({ models = {} }: RuntimeOptions): Models.ModelTable =>
  Record.filter(models, (entry) => typeof entry !== "string")

const agentsOf = (agents: ReadonlyArray<AnyAgent>): Agents => {
  if (Array.isArray(agents) && agents.every((agent) => agent?.worker !== undefined)) return agents.map(reveal)
  throw Misuse.wrongType("`agents`", agents, "an array of agents, as `agent` gives")
}

const limitsOf = (limits: Limits | undefined, where: string): Limits | undefined => {
  if (limits !== undefined) Misuse.onlyKeys(where, limits, Object.keys(NO_LIMITS))
  return limits
}

type Agents = ReadonlyArray<CoreAgent.Any<never>>

type Lookup = (
  name: string
) => Effect.Effect<Omit<Tenants.Options, "agents"> & { readonly agents: Agents }, unknown, Scope.Scope>

/** The options of the core's Layer. `providers` makes a tenant's models, which a simulation has no use for. */
export const toCore = (
  options: RuntimeOptions,
  providers: ((table: Models.ModelTable) => Layer.Layer<CoreModels>) | undefined
): RuntimeLayer.Options<Agents, CoreMiddleware.Middleware, Lookup> => {
  const { limits, processLimits, workspace, guarded, sessions, approvals, toolSearch } = options
  for (const [key, value] of Object.entries({ sessions, approvals, toolSearch })) {
    if (value !== undefined && typeof value !== "function") throw Misuse.wrongType(`\`${key}\``, value, "a function")
  }
  return {
    limits: limitsOf(limits, "`limits`"),
    processLimits: limitsOf(processLimits, "`processLimits`"),
    workspace,
    guarded,
    agents: agentsOf(options.agents),
    aliases: Models.aliasesIn(options.models ?? {}),
    middleware: Middleware.toCore(options.middleware, "`middleware`"),
    sessions:
      sessions &&
      Effect.fnUntraced(function* (name) {
        const tenant = yield* ask((context) => sessions(name, context))
        Misuse.onlyKeys("Its answer", tenant, ["models", "limits", "agents", "budget"])
        const { models, agents = [], ...rest } = tenant
        const services = models && providers && (yield* Layer.build(providers(models)))
        return { ...rest, services, agents: agentsOf(agents), limits: limitsOf(tenant.limits, "Its `limits`") }
      })
  }
}

/** The ports that the options fill. */
export const ports = ({ approvals, toolSearch }: RuntimeOptions): Context.Context<never> => {
  const approve = Effect.fnUntraced(function* (...[request, note]: Parameters<Approvals["Type"]>) {
    const answer = yield* ask((context) => approvals?.(request, context))
    if (typeof answer !== "object") return answer === true
    note?.({ by: answer.by, reason: answer.reason })
    return answer.approved === true
  }, Effect.orDie)
  return Context.mergeAll(
    approvals ? Context.make(Approvals, approve) : Context.empty(),
    toolSearch
      ? Context.make(ToolSearch, (query, all) => Effect.orDie(ask((context) => toolSearch(query, all, context))))
      : Context.empty()
  )
}
