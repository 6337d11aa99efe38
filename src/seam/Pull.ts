import * as Chunk from "effect/Chunk"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import type * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"

/** Gives a stream's next items, or none at its end. So a stream crosses the seam as one task for each read. */
export type Pull<A> = Effect.Effect<ReadonlyArray<A>, unknown>

/** Starts to read a stream, until the scope closes. */
export const open = <A>(stream: Stream.Stream<A, unknown>): Effect.Effect<Pull<A>, never, Scope.Scope> =>
  Effect.map(Stream.toPull(stream), (pull) =>
    Effect.matchEffect(Effect.repeat(pull, { until: Chunk.isNonEmpty }), {
      onSuccess: (chunk) => Effect.succeed(Chunk.toReadonlyArray(chunk)),
      onFailure: Option.match({ onNone: () => Effect.succeed([]), onSome: Effect.fail })
    })
  )
