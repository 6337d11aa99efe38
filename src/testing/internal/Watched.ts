import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import type { Ended, Handle } from "../../runtime/Handle.js"
import type { Session } from "../../session/Session.js"
import type { Service } from "../../session/Subagents.js"
import type { Witness } from "./Witness.js"

/** The runtime as the program gets it: a person's acts are witnessed, and its delivery handlers may throw. */
export const make = (service: Service, deliveryFails: () => boolean, witness: Witness): Service => {
  const byPerson = (id: string, isSo: boolean): Effect.Effect<void> =>
    isSo ? Effect.sync(() => void witness.interrupted.add(id)) : Effect.void
  const noting = <A, E>(act: "Resume" | "Cleanup", effect: Effect.Effect<A, E>): Effect.Effect<A, E> =>
    Effect.zipRight(
      Effect.sync(() => witness.acts.add(act)),
      effect
    )

  const handle = <Result, E, Failure>(real: Handle<Result, E, Failure>): Handle<Result, E, Failure> => ({
    ...real,
    abort: (options) => Effect.zipRight(byPerson(real.id, options?.by === "person"), real.abort(options)),
    tell: (text) => noting("Resume", real.tell(text)),
    send: (text) => noting("Resume", real.send(text))
  })

  const blocking = <A extends Ended | ReadonlyArray<Ended>, E>(launch: Effect.Effect<A, E>): Effect.Effect<A, E> =>
    Effect.suspend(() => {
      const from = witness.world.now
      return Effect.tap(launch, (ended) => {
        for (const { id, cause } of Arr.ensure<Ended>(ended)) {
          const last = witness.events.get(id)?.at(-1)
          const wasInterrupted = last?._tag === "Ended" && last.interrupted && last.at < from
          if (wasInterrupted && cause._tag === "ParentAbort") witness.givenUp.push(id)
        }
      })
    })

  const session = (real: Session): Session => ({
    ...real,
    spawn: (...args) => Effect.map(real.spawn(...args), handle),
    spawnEach: (...args) => Effect.map(real.spawnEach(...args), (handles) => handles.map(handle)),
    run: (...args) => blocking(real.run(...args)),
    forEach: (...args) => blocking(real.forEach(...args)),
    get: (run) => Effect.map(real.get(run), handle),
    stop: (cause) => Effect.zipRight(byPerson(real.id, cause === "UserInterrupt"), real.stop(cause)),
    resume: (...args) => noting("Resume", real.resume(...args)),
    inbox: {
      ...real.inbox,
      deliver: (deliver, retry) =>
        real.inbox.deliver(
          (batch) => (deliveryFails() ? Effect.dieMessage("Injected delivery failure") : deliver(batch)),
          retry
        )
    }
  })

  // `session` is overloaded, which a wrapper that passes its arguments on cannot show.
  const open = service.session.bind(service) as (...args: ReadonlyArray<unknown>) => Effect.Effect<Session>
  return {
    ...service,
    session: (...args: ReadonlyArray<unknown>) => Effect.map(open(...args), session),
    get: (run) => Effect.map(service.get(run), handle),
    resume: (...args) => Effect.map(noting("Resume", service.resume(...args)), handle),
    cleanup: noting("Cleanup", service.cleanup)
  }
}
