import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Cause from "../run/Cause.js"
import type { Event } from "../run/Event.js"
import * as Json from "../run/Json.js"
import * as Secrets from "../run/Secrets.js"
import * as Text from "../run/Text.js"
import * as Thrown from "../run/Thrown.js"
import type { Command, Row } from "../store/Store.js"
import * as Control from "./Control.js"
import { Journal } from "./journal/Journal.js"
import type { Runtime } from "./Runtime.js"
import { NOT_A_FUNCTION, objection, type Signal } from "./run/Waits.js"

// How a signal reaches a run: in this process, in another, or between two.

/** `true`: it is stored. A text: why it was refused. `false`: the run changed hands, so it must be sent again. */
type Sent = Effect.Effect<boolean | string, Control.Unreachable>

const MAX_KEY = 200
const MAX_SIGNAL = 1_000_000

/** What is wrong with the key of a step, a sleep or a signal. */
export const keyProblem = (key: unknown): string | undefined =>
  typeof key === "string" && key !== "" && key.length <= MAX_KEY
    ? undefined
    : `a key must be a text of 1 to ${MAX_KEY} characters`

/** The value as the store will give it back, with keys hidden. */
const asJson = ({ providers }: Runtime, value: unknown): Either.Either<unknown, string> => {
  if (Json.isTooDeep(value)) return Either.left(`it is ${Json.TOO_DEEP}`)
  const hide = (_: string, part: unknown): unknown => {
    if (typeof part === "number" && !Number.isFinite(part)) throw new TypeError(`it holds ${part}`)
    if (part instanceof Map || part instanceof Set) throw new TypeError("it holds a Map or a Set")
    return typeof part === "string" ? Secrets.redact(part, providers.models.keys) : part
  }
  return Either.try({
    try: (): string | undefined => JSON.stringify(value ?? null, hide),
    catch: (error) => `it is not JSON: ${Thrown.message(error)}`
  }).pipe(
    Either.flatMap((json) => {
      if (json === undefined) return Either.left("it is not JSON")
      return json.length > MAX_SIGNAL
        ? Either.left(`it is over ${MAX_SIGNAL} characters`)
        : Either.right(JSON.parse(json))
    })
  )
}

/** Whether an ended run goes on unasked: by a recovery, or when its key is launched again. */
const goesOn = (events: ReadonlyArray<Event>): boolean => {
  const last = events.findLast((event) => event._tag === "Ended")
  return last !== undefined && (Cause.isCutOff(last.cause) || last.interrupted === true)
}

const throughOwner = (runtime: Runtime, row: Row, signal: Signal): Sent =>
  Effect.suspend(() => {
    const command: Command = { _tag: "Signal", ...signal }
    let problem: string | undefined
    const isStored = Control.exchange(runtime, row, command, (event) => {
      if (event._tag === "Taken") return command
      // Another's signal for the key may have the same value, and then the owner records nothing of this one.
      if (event._tag === "Signalled" && event.key === signal.key) return event.id === signal.id
      if (event._tag !== "SignalRefused" || event.id !== signal.id) return undefined
      problem = event.problem
      return false
    })
    return Effect.map(isStored, (isSo) => problem ?? isSo)
  })

const throughStore: (runtime: Runtime, run: string, signal: Signal) => Sent = Effect.fnUntraced(
  function* (runtime, run, signal) {
    const row = yield* Control.row(runtime, run)
    const { cause, status } = row.state
    const events = (yield* runtime.store.events(run)).slice(0, row.seq)
    // It claims nothing until something is recorded.
    const journal = Journal.claim(runtime.writer, row, events)
    const { orchestration } = journal.transcript
    const problem = objection(orchestration, signal, runtime.deadlines.now)
    if (problem !== undefined || orchestration.signals.has(signal.key)) return problem ?? true
    if (cause === null) return yield* throughOwner(runtime, row, signal)
    if (!goesOn(events)) return `it has ended, and is ${status}`
    // Between two deploys no process holds the run, so the signal waits in its journal for the next round.
    journal.record({ _tag: "Signalled", ...signal })
    return yield* journal.commit.pipe(
      Effect.as(true),
      Effect.catchTag("Fenced", () => Effect.succeed(false))
    )
  }
)

const deliver: (runtime: Runtime, run: string, signal: Signal) => Sent = Effect.fnUntraced(
  function* (runtime, run, signal) {
    const { model, agent: name } = runtime.registry.find(run)?.journal.state ?? (yield* Control.row(runtime, run)).state
    // This process may not know the agent, and a session may have its own of that name.
    const agent = runtime.config.hasTenants ? undefined : runtime.config.agents.get(name)
    if (model !== null || (agent !== undefined && !runtime.kindOf(agent).takesSignals)) return NOT_A_FUNCTION
    while (true) {
      const local = Control.settledHere(runtime, run)
      const here = local === undefined ? false : yield* local.signal(signal)
      if (here !== false) return here
      yield* local?.ending ?? Effect.void
      const sent = yield* throughStore(runtime, run, signal)
      if (sent !== false) return sent
    }
  }
)

/** Gives a run a signal, and returns once it is stored. */
export const send: (
  runtime: Runtime,
  run: string,
  key: string,
  value: unknown
) => Effect.Effect<void, Control.NotDelivered | Control.Unreachable> = Effect.fnUntraced(
  function* (runtime, run, key, value) {
    const json = asJson(runtime, value)
    const id = yield* runtime.newId("signal")
    const sent =
      keyProblem(key) ??
      (Either.isLeft(json) ? json.left : yield* deliver(runtime, run, { id, key, value: json.right }))
    if (sent === true) return
    const message = `Cannot give ${run} the signal "${Text.line(String(key), MAX_KEY)}": ${sent}.`
    return yield* new Control.NotDelivered({ message })
  }
)
