import * as Effect from "effect/Effect"
import * as Runtime from "effect/Runtime"
import * as RuntimeFlags from "effect/RuntimeFlags"
import type { Event } from "../../run/Event.js"
import { type Append, type Service, StoreError } from "../../store/Store.js"
import type { InDelivery, InStore } from "../Fault.js"
import type { Witness } from "./Witness.js"

const within = (index: number, first: number, times = 1): boolean => index >= first && index < first + times

const UNMETERED = Runtime.disableRuntimeFlag(Runtime.defaultRuntime, RuntimeFlags.RuntimeMetrics)

/** Runs an effect that never waits within one task, so that no crash can fall between a write and its witness. */
const atomically = <A, E>(effect: Effect.Effect<A, E>): Effect.Effect<A, E> =>
  Effect.suspend(() => Runtime.runSyncExit(UNMETERED, effect))

/** Counts one more delivery, and says whether it is to fail. */
export const deliveries = (faults: ReadonlyArray<InDelivery>, witness: Witness): (() => boolean) => {
  let count = 0
  return () => {
    const index = count++
    const fault = faults.find(({ delivery, times }) => within(index, delivery, times))
    if (fault !== undefined) witness.struck.add(fault)
    return fault !== undefined
  }
}

/** Puts faults into the connections to one store, and witnesses what they store. */
export const make = (
  faults: ReadonlyArray<InStore>,
  deliveryFails: () => boolean,
  witness: Witness
): ((store: Service) => Service) => {
  let writes = 0
  const unstorable = new Set<Event>()

  const note = ({ state: { id: run }, events, deliver }: Append, write: number): void => {
    const own = witness.events.get(run) ?? []
    witness.events.set(run, own)
    for (const event of events) {
      own.push(event)
      witness.journal.push({ run, event, write })
      witness.onStored?.(run, event)
    }
    for (const { id } of deliver) witness.posted.add(id)
  }

  return (store) => ({
    ...store,
    append: (appends) =>
      Effect.suspend(() => {
        const write = writes++
        const fault = faults.find((f) => within(write, f.write, f._tag === "FailedWrite" ? f.times : 1))
        if (fault !== undefined) witness.struck.add(fault)
        if (fault?._tag === "FailedWrite") return new StoreError({ message: "Injected write failure." })
        const spoilt = fault?._tag === "UnstorableEvent" ? appends.find(({ events }) => events.length > 0) : undefined
        if (spoilt !== undefined) witness.unstorable.add(spoilt.state.id)
        for (const event of spoilt?.events.slice(-1) ?? []) unstorable.add(event)
        if (unstorable.size > 0 && appends.some(({ events }) => events.some((event) => unstorable.has(event)))) {
          witness.acts.add("FailedWrite")
          return new StoreError({ message: "Injected unstorable event.", isAboutData: true })
        }
        const commit = atomically(
          Effect.tap(store.append(appends), (fenced) => {
            for (const append of appends) if (!fenced.has(append.state.id)) note(append, write)
          })
        )
        if (fault?._tag !== "SlowWrite") return commit
        const half = Effect.sleep(fault.ms / 2)
        return Effect.zipLeft(Effect.zipRight(half, commit), half)
      }),
    collect: (endings) =>
      Effect.suspend(() =>
        deliveryFails() ? new StoreError({ message: "Injected delivery failure." }) : store.collect(endings)
      )
  })
}
