import { createInterface } from "node:readline"
import type * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as FiberMap from "effect/FiberMap"
import * as Layer from "effect/Layer"
import * as Queue from "effect/Queue"
import type * as Scope from "effect/Scope"
import { type ApprovalRequest, Approvals, type Event, Subagents } from "../index.js"
import * as Output from "./Output.js"
import * as Shared from "./Shared.js"
import { userName } from "./UserName.js"
import * as Layout from "./views/Layout.js"
import * as Progress from "./views/Progress.js"
import * as Sanitize from "./views/Sanitize.js"
import * as Screen from "./views/Screen.js"

const TYPED_AHEAD = "150 millis"

// The arguments are shown whole: a person cannot approve what they have not seen.
const question = ({ run, agent, tool, input }: ApprovalRequest): string =>
  `${Sanitize.line(agent)} (${run}) asks to call ${Sanitize.line(tool)} with:\n${Layout.indent(Sanitize.json(input, 2))}`

const elsewhere = (shared: Shared.Shared, request: ApprovalRequest): Effect.Effect<never> => {
  const [approve, deny] = ["approve", "deny"].map((verb) => Shared.commandLine(shared, verb, request.run))
  return Effect.zipRight(
    Output.note(`${question(request)}\nTo allow it: ${approve}\nTo refuse it: ${deny}`),
    Effect.never
  )
}

/** Asks on the terminal. It gives nothing if standard input has ended. */
const prompt = (request: ApprovalRequest): Effect.Effect<boolean | undefined> =>
  Effect.gen(function* () {
    if (process.stdin.readableEnded) return undefined
    const typed = yield* Queue.unbounded<string | undefined>()
    yield* Effect.acquireRelease(
      Effect.sync(() =>
        createInterface({ input: process.stdin, terminal: false })
          .on("line", (line) => typed.unsafeOffer(line))
          .on("close", () => typed.unsafeOffer(undefined))
          .on("error", () => typed.unsafeOffer(undefined))
      ),
      (reader) => Effect.sync(() => reader.close())
    )
    // What was typed before the question is no answer to it.
    yield* Effect.sleep(TYPED_AHEAD)
    if ([...(yield* Queue.takeAll(typed))].includes(undefined)) return undefined
    yield* Output.note(question(request))
    while (true) {
      const line = yield* Effect.acquireUseRelease(
        Effect.sync(() => Screen.ask("Allow it? [y/n] ")),
        () => Queue.take(typed),
        () => Effect.sync(() => Screen.ask(""))
      ).pipe(Effect.onInterrupt(() => Output.note("The question is withdrawn: it needs no answer here any more.")))
      if (line === undefined) return undefined
      if (/^\s*(y|yes|n|no)\s*$/i.test(line)) return /y/i.test(line)
    }
  }).pipe(Effect.scoped)

/** Approvals that are answered from another terminal. It prints the `approve` and `deny` commands to use. */
export const byCommand = (shared: Shared.Shared): Layer.Layer<never> =>
  Layer.succeed(Approvals, (request) => elsewhere(shared, request))

/** Asks here for the approvals that a job's runs on the workers need, for as long as the scope is open. */
export const relay: (job: Progress.Watched) => Effect.Effect<void, never, Subagents | Scope.Scope> = Effect.fnUntraced(
  function* (job) {
    const subagents = yield* Subagents
    const askPerson = yield* Approvals
    const open = yield* FiberMap.make<string>()
    // A run's record says which of its calls still wait, whatever event has ended the others' wait.
    const update = Effect.fnUntraced(function* (run: string, { _tag }: Event) {
      const asked = Array.from(open, ([key]) => key).filter((key) => key.startsWith(`${run} `))
      if (_tag !== "ApprovalRequested" && asked.length === 0) return
      const handle = yield* subagents.get(run)
      const { agent, session, approvals } = yield* handle.record
      for (const key of asked)
        if (!approvals.some(({ id }) => key === `${run} ${id}`)) yield* FiberMap.remove(open, key)
      for (const request of approvals.filter(({ id }) => !asked.includes(`${run} ${id}`))) {
        let note: Parameters<typeof handle.decide>[2]
        const answer = Effect.flatMap(
          askPerson({ ...request, run, session, agent }, (given) => void (note = given)),
          (approved) => handle.decide(approved, request.id, note)
        )
        yield* FiberMap.run(open, `${run} ${request.id}`, Effect.ignore(answer))
      }
    }, Effect.ignore)
    yield* Progress.listen(subagents, job, update)
  }
)

/** Approvals: a prompt if standard input is a terminal, one at a time, and else the commands that answer. */
export const layer = (shared: Shared.Shared): Layer.Layer<never> =>
  Layer.effect(
    Approvals,
    Effect.map(
      Effect.makeSemaphore(1),
      (terminal): Context.Tag.Service<typeof Approvals> =>
        (request, note) =>
          Effect.flatMap(
            process.stdin.isTTY ? terminal.withPermits(1)(prompt(request)) : Effect.succeed(undefined),
            (answer) => {
              if (answer === undefined) return elsewhere(shared, request)
              note?.({ by: userName() })
              return Effect.succeed(answer)
            }
          )
    )
  )
