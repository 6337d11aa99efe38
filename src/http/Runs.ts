import * as HttpApiBuilder from "@effect/platform/HttpApiBuilder"
import type { HttpServerRequest } from "@effect/platform/HttpServerRequest"
import * as HttpServerResponse from "@effect/platform/HttpServerResponse"
import * as Effect from "effect/Effect"
import { type Handle, type NotDelivered, type Refused, type RunRecord, Subagents, type Unreachable } from "../index.js"
import { Questions } from "../jobs.js"
import { Abort, Api, Decision, Dismissal, Launch, PAGE, Resume, Signal, Steer } from "./Api.js"
import * as Input from "./Input.js"
import * as Problem from "./Problem.js"
import { unreachable } from "./Problem.js"
import * as Sessions from "./Sessions.js"

type Run = Handle<unknown, Unreachable>

const undelivered = (error: NotDelivered | Unreachable): Problem.NotDelivered | ReturnType<typeof unreachable> =>
  error._tag === "NotDelivered" ? new Problem.NotDelivered({ message: error.message }) : unreachable(error)

const refused = (error: Refused | Unreachable): Problem.Refused | ReturnType<typeof unreachable> => {
  if (error._tag !== "Refused") return unreachable(error)
  const { reason, message } = error
  return reason === "store" ? new Problem.Unavailable({ message }) : new Problem.Refused({ reason, message })
}

const recordOf = <E>(found: Effect.Effect<Run, E>): Effect.Effect<RunRecord, E | Unreachable> =>
  Effect.flatMap(found, (run) => run.record)

const nextPage = (url: string, last: RunRecord): string => {
  const query = new URLSearchParams(url.split("?")[1])
  query.set("after", last.id)
  return `</api/runs?${query.toString()}>; rel="next"`
}

/** The routes under `/api/runs`. */
export const layer = HttpApiBuilder.group(Api, "runs", (handlers) =>
  Effect.gen(function* () {
    const subagents = yield* Subagents
    const spawn = yield* Sessions.make

    const tell = (id: string, act: (run: Run) => Effect.Effect<void, NotDelivered | Unreachable>) =>
      Effect.mapError(recordOf(Effect.tap(subagents.get(id), act)), undelivered)
    /** Giving a client the ending of its own run delivers it. Another session's ending stays in that session's inbox. */
    const deliver = (id: string, read: (run: Run) => Effect.Effect<RunRecord, Unreachable>) =>
      Effect.gen(function* () {
        const run = yield* subagents.get(id)
        const record = yield* read(run)
        return record.cause !== null && Sessions.isOurs(record) ? yield* run.await : record
      }).pipe(Effect.mapError(unreachable))
    /** The record, unless the run has gone on since the round that the caller saw. */
    const asSeen = (id: string, round: number | undefined) =>
      Effect.filterOrFail(
        Effect.mapError(recordOf(subagents.get(id)), unreachable),
        (record) => round === undefined || record.round === round,
        (record) => new Problem.NotDelivered({ message: `${id} is in round ${record.round} now, so nothing was done.` })
      )
    const decide = (id: string, request: HttpServerRequest, approved: boolean) =>
      Effect.flatMap(Input.body(request, Decision), ({ approval, ...note }) =>
        tell(id, (run) => run.decide(approved, approval, note))
      )

    return handlers
      .handleRaw("launch", ({ request }) =>
        Effect.flatMap(Input.body(request, Launch), (launch) => Effect.mapError(recordOf(spawn(launch)), refused))
      )
      .handle("list", ({ request, urlParams: { limit = PAGE, retired = false, parent, ...filter } }) =>
        Effect.gen(function* () {
          // An empty page would pass for the end of the list.
          if (filter.after !== undefined) yield* subagents.get(filter.after)
          const parents = parent === undefined ? undefined : [parent]
          const found = yield* subagents.runs({ ...filter, parents, retired, limit: limit + 1 })
          const last = found.length > limit ? found[limit - 1] : undefined
          const headers = last && { link: nextPage(request.url, last) }
          return HttpServerResponse.unsafeJson(found.slice(0, limit), { headers })
        }).pipe(Effect.mapError(unreachable))
      )
      .handle("read", ({ path: { id } }) => deliver(id, (run) => run.record))
      .handle("history", ({ path: { id }, urlParams: { skip } }) =>
        Effect.mapError(subagents.history(id, skip), unreachable)
      )
      .handleRaw("steer", ({ path: { id }, request }) =>
        Effect.flatMap(Input.body(request, Steer), ({ text }) => tell(id, (run) => run.steer(text)))
      )
      .handleRaw("abort", ({ path: { id }, request }) =>
        Effect.zipRight(
          Input.body(request, Abort),
          deliver(id, (run) => run.abort({ by: "person" }))
        )
      )
      .handleRaw("resume", ({ path: { id }, request }) =>
        Effect.flatMap(Input.body(request, Resume), ({ text, model, round }) =>
          Effect.zipRight(asSeen(id, round), Effect.mapError(recordOf(subagents.resume(id, text, { model })), refused))
        )
      )
      .handleRaw("dismiss", ({ path: { id }, request }) =>
        Input.body(request, Dismissal).pipe(
          Effect.flatMap(({ round }) => asSeen(id, round)),
          Effect.filterOrFail(
            ({ status }) => status === "blocked",
            () => new Problem.NotDelivered({ message: `${id} has no question to dismiss.` })
          ),
          Effect.tap((record) => Effect.mapError(Questions.dismiss(record), unreachable))
        )
      )
      .handleRaw("signal", ({ path: { id }, request }) =>
        Effect.flatMap(Input.body(request, Signal), ({ key, value }) => tell(id, (run) => run.signal(key, value)))
      )
      .handleRaw("approve", ({ path: { id }, request }) => decide(id, request, true))
      .handleRaw("deny", ({ path: { id }, request }) => decide(id, request, false))
  })
)
