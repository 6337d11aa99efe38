// Fills the store that its argument names, prints each stored event as a line of JSON, and dies with a tree live.
import { writeSync } from "node:fs"
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { type Event, Subagents } from "../../../src/index.js"
import { HALF_SAID, LARGE, SESSION, SHOP, STEER, TASKS, world } from "./world.js"

await Effect.gen(function* () {
  const subagents = yield* Subagents
  const stored = (isIt: (event: Event) => boolean) =>
    Stream.runHead(Stream.filter(subagents.events({ after: 0 }), ({ event }) => isIt(event)))
  const session = yield* Subagents.session(SESSION)

  // The first round's ending is collected, and the second's is left in the inbox.
  const { id } = yield* session.run("lead", TASKS.whole, { key: "whole" })
  yield* subagents.resume(id, "Check it once more.")
  yield* session.idle

  const cutOff = yield* session.spawn("lead", TASKS.cutOff)
  yield* stored((event) => event._tag === "Streamed" && event.text === HALF_SAID)
  yield* cutOff.steer(STEER)

  const order = yield* (yield* Subagents.session(SHOP)).spawn("order", LARGE)
  yield* order.signal("paper", "Red")
  yield* stored((event) => event._tag === "WaitStarted" && event.key === "address")

  for (const { id } of yield* subagents.runs()) {
    for (const event of yield* subagents.history(id)) writeSync(1, `${JSON.stringify({ run: id, event })}\n`)
  }
  process.kill(process.pid, "SIGKILL")
}).pipe(Effect.provide(world(process.argv[2], { recording: true }).layer), Effect.runPromise)
