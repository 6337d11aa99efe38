import * as Effect from "effect/Effect"
import type { Refused } from "../admission/Refused.js"
import { askParent, reportOutcome } from "../agent/Reporting.js"
import { BYTES_PER_TOKEN } from "../model/Meter.js"
import * as Usage from "../run/Usage.js"
import * as Records from "../runtime/Records.js"
import type { Runtime } from "../runtime/Runtime.js"
import * as Launch from "../runtime/start/Launch.js"
import type { Subagents } from "../session/Subagents.js"
import type { StoreError } from "../store/Store.js"
import * as Job from "./Job.js"
import type { Request } from "./Request.js"

/** An amount. The cost is `null` if the price is unknown. */
export interface Amount {
  readonly tokens: number
  readonly costUsd: number | null
}

/** What a request would do, and what it would cost. */
export interface Estimate extends Job.Survey {
  readonly model: string | null
  /** The tasks of the entries that start afresh. */
  readonly tasks: ReadonlyArray<string>
  /** The input of each new run's first request. */
  readonly least: Amount
  /** What the job's completed items took on average, for each that would start. */
  readonly likely: (Amount & { readonly from: number }) | null
}

/** No provider caches a shorter prefix. */
const LEAST_CACHED = 1024
const MOST_SAMPLED = 1000

const tokensIn = (text: string): number => Math.floor(Buffer.byteLength(text) / BYTES_PER_TOKEN)

/** What runs have in common is priced as read from the provider's cache, after the first. */
const leastOf = (
  { agent }: Request,
  { name, lineup: [model], briefings }: Omit<Launch.Plan, "prelude">,
  now: number
): Amount => {
  if (name === null) return { tokens: 0, costUsd: 0 }
  const reporting = agent.role === "subagent" ? [reportOutcome(agent.result).spec, askParent.spec] : []
  const specs = [...agent.tools, ...reporting].map(({ name, description, parameters }) => [
    name,
    description,
    parameters
  ])
  const tools = tokensIn(JSON.stringify(specs))
  let [tokens, costUsd]: [number, number | null] = [0, 0]
  let last: { readonly text: string; readonly tokens: number } | undefined
  for (const { system, task, attached } of briefings) {
    const isSeen = last?.text === system[0]
    if (last === undefined || !isSeen) last = { text: system[0], tokens: tools + tokensIn(system[0]) }
    const input = last.tokens + tokensIn(system[1]) + tokensIn(task) + tokensIn(attached)
    const cacheRead = isSeen && last.tokens >= LEAST_CACHED ? last.tokens : 0
    const cost = model?.tariff?.({ input, cacheRead, cacheWrite: 0, output: 0 }, now) ?? null
    tokens += input
    costUsd = costUsd === null || cost === null ? null : costUsd + cost
  }
  return { tokens, costUsd }
}

const likelyOf = Effect.fnUntraced(function* (runtime: Runtime, { entries, earlier }: Job.Survey) {
  const done = earlier.filter(({ state }) => state.status === "completed").slice(-MOST_SAMPLED)
  if (done.length === 0) return null
  const sum = (yield* Records.of(runtime, done)).map(({ treeUsage }) => treeUsage).reduce(Usage.add, Usage.none)
  const scale = entries.filter(Job.starts).length / done.length
  const costUsd = sum.costUsd === null ? null : sum.costUsd * scale
  return { tokens: Math.round(Usage.tokens(sum) * scale), costUsd, from: done.length }
})

/** Makes every check of a request, and spends and stores nothing. */
export const of: (session: string, request: Request) => Effect.Effect<Estimate, Refused | StoreError, Subagents> =
  Effect.fnUntraced(function* (session, request) {
    const survey = yield* Job.survey(session, request)
    const launch = Job.launchOf(request, survey.entries)
    return yield* Job.asParent(
      session,
      request,
      Effect.fnUntraced(function* (parent) {
        const { runtime } = parent
        const plan =
          launch.assignments.length === 0
            ? { name: null, lineup: [], briefings: [] }
            : yield* Launch.plan(parent, launch)
        return {
          ...survey,
          model: plan.name,
          tasks: plan.briefings.map(({ task }) => task),
          least: leastOf(request, plan, yield* runtime.clock.currentTimeMillis),
          likely: yield* likelyOf(runtime, survey)
        }
      })
    )
  })
