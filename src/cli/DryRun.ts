import * as Effect from "effect/Effect"
import { type Refused, type StoreError, Subagents, Usage } from "../index.js"
import { Estimate, Job, type Request } from "../jobs.js"
import * as Output from "./Output.js"
import type { Shared } from "./Shared.js"
import * as Format from "./views/Format.js"
import * as Layout from "./views/Layout.js"
import * as Reasons from "./views/Reasons.js"
import * as Sanitize from "./views/Sanitize.js"

const amount = ({ tokens, costUsd }: Estimate.Amount): string =>
  Format.spending({ ...Usage.none, inputTokens: tokens, costUsd })

const launchesOf = ({ agent, job }: Request, { entries, model, tasks }: Estimate.Estimate) => {
  let next = 0
  return entries.filter(Job.starts).map(({ verdict, last, assignment: { item = null } }) => {
    const resumed = verdict._tag === "Resume" ? last?.state : undefined
    const launch = { agent: agent.name, model: resumed?.model ?? model, task: resumed?.task ?? tasks[next++] ?? "" }
    return job === undefined
      ? launch
      : { ...launch, item, reason: "why" in verdict ? verdict.why : "", resumes: resumed?.id ?? null }
  })
}

/** `run --dry-run`. */
export const perform: (
  shared: Shared,
  request: Request
) => Effect.Effect<void, Refused | StoreError | Output.OutputFailed, Subagents> = Effect.fnUntraced(function* (
  shared,
  request
) {
  const estimate = yield* Estimate.of((yield* Subagents.session()).id, request)
  const { entries, deferred, least, likely, model } = estimate
  const launches = launchesOf(request, estimate)
  const standing = entries.filter(({ verdict }) => verdict._tag === "Stands").length
  const rows = launches.map((each) => [
    Sanitize.line(each.agent),
    each.model ?? "no model",
    ...("reason" in each ? [Sanitize.line(each.reason)] : []),
    Sanitize.line(each.task, 1000)
  ])
  if (shared.json)
    yield* Output.json({
      session: null,
      answer: null,
      runs: [],
      launches,
      estimate: { least, likely, standing, deferred }
    })
  else if (rows.length > 0) yield* Output.print(Layout.table(rows).join("\n"))
  const lines = [
    ...(request.job === undefined ? [] : Reasons.of(estimate)),
    standing > 0 && `${Format.count(standing, "item stands", "items stand")} from earlier starts.`,
    model !== null && `At least ${amount(least)}: that is only the input of each new run's first request.`,
    likely !== null &&
      launches.length > 0 &&
      `About ${amount(likely)}, going by ${Format.count(likely.from, "item")} done.`,
    deferred > 0 && `${Format.count(deferred, "more item")} would start without --limit.`,
    `${Format.count(launches.length, "run")} would start. Nothing was started.`
  ]
  yield* Output.note(lines.filter(Boolean).join("\n"))
}, Effect.scoped)
