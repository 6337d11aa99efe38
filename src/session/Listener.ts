import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"
import * as Control from "../runtime/Control.js"
import * as Halt from "../runtime/Halt.js"
import type { Runtime } from "../runtime/Runtime.js"
import * as Restore from "../runtime/start/Restore.js"
import type { Posted, Row } from "../store/Store.js"

const isFor = ({ round }: { readonly round?: number | undefined }, { state }: Pick<Row, "state">): boolean =>
  round === undefined || round === state.round

/** Does what another process asked. The asker reads the answer in the journal. */
const obey = (runtime: Runtime, { run: id, command }: Posted): Effect.Effect<unknown> => {
  const run = runtime.registry.find(id)
  if (run === undefined) return Effect.void
  switch (command._tag) {
    case "Steer":
      return isFor(command, run.journal) ? run.steer(command.id, command.text) : Effect.void
    case "Abort":
      return Effect.sync(() => run.stop({ _tag: command.cause }))
    case "Halt":
      return Effect.sync(() => Halt.isWaiting(run.journal.state) && run.stop(command.cause))
    case "Decide":
      return run.decide(command.approval, command)
    case "Signal":
      return Effect.catchAll(run.signal(command), ({ message }) => Effect.logWarning(message))
    case "Resume": {
      const { child, text, textId, model, fresh = true, followUp } = command
      const terms = { text: text ?? undefined, textId, model, fresh, followUp, named: true }
      return Control.row(runtime, child).pipe(
        Effect.flatMap((row) =>
          isFor(command, row) ? Restore.resume({ parent: run.asParent, row }, terms) : Effect.void
        ),
        Effect.catchIf(Restore.wasTaken, () => Effect.void),
        Effect.catchAll(({ message }) => Effect.logWarning(message))
      )
    }
  }
}

/** Obeys the commands that reach this process's runs through the store, until it is interrupted. */
export const listen = (runtime: Runtime): Effect.Effect<unknown> =>
  runtime.store.takeCommands.pipe(
    Effect.map((commands) => commands.forEach((posted) => runtime.background("a command", obey(runtime, posted)))),
    Effect.tapError(({ message }) => Effect.logWarning(message)),
    Effect.retry(Schedule.spaced("1 second")),
    Effect.orDie,
    Effect.forever
  )
