// Never run: the compiler is the test.
import { Effect, Schema, type Stream } from "effect"
import { Agent, type Delta, type Ended, type LaunchOptions, type Session } from "effect-subagents"
import { expectTypeOf } from "vitest"

declare const session: Session
const Rater = Agent.make({ name: "rater", result: Schema.Number, fork: true })

const spawned = session.spawn(Rater, "go", {
  history: [{ role: "user", text: "Hello." }],
  attachments: ["a.txt", { name: "b.png", bytes: new Uint8Array() }]
})
const answer = Effect.flatMap(spawned, (run) => run.send("again"))
expectTypeOf<Effect.Effect.Success<typeof answer>>().toEqualTypeOf<Ended<number>>()
expectTypeOf<Effect.Effect.Error<typeof answer>["_tag"]>().toEqualTypeOf<
  "Refused" | "NotDelivered" | "RunNotFound" | "StoreError"
>()
expectTypeOf<Stream.Stream.Success<Session["deltas"]>>().toEqualTypeOf<Delta>()

// Options that a program keeps hold paths, unless it says otherwise.
declare const kept: LaunchOptions
expectTypeOf(kept.attachments).toEqualTypeOf<ReadonlyArray<string> | undefined>()
session.run(Rater, "go", kept)

// @ts-expect-error A message has `text`.
session.run(Rater, "go", { history: [{ role: "user", content: "Hello." }] })
// @ts-expect-error A coding agent has a conversation of its own.
Agent.acp({ name: "coder", acp: "codex-acp", fork: true })
