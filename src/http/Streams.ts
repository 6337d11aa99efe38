import * as HttpApiBuilder from "@effect/platform/HttpApiBuilder"
import type { HttpServerRequest } from "@effect/platform/HttpServerRequest"
import * as HttpServerResponse from "@effect/platform/HttpServerResponse"
import * as NodeHttpServerRequest from "@effect/platform-node/NodeHttpServerRequest"
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { type StoreError, Subagents, type Unreachable } from "../index.js"
import { Api } from "./Api.js"
import { Shared } from "./Backlog.js"
import * as Board from "./Board.js"
import * as EventFeed from "./EventFeed.js"
import * as Problem from "./Problem.js"

/** Sends whole frames to a client, and waits until it has taken them. */
type Send = (frames: Buffer) => Effect.Effect<void>

// The first comes at once and carries the headers out. The others keep proxies from closing a quiet stream.
const keepAlive = Stream.as(Stream.tick("15 seconds"), ": alive\n\n")

// A browser connects again when a stream closes, so it is told that this one is whole.
const END = Buffer.from("event: end\ndata: {}\n\n")

const sendEach = <E>(values: Stream.Stream<unknown, E>, send: Send): Effect.Effect<void, E> =>
  Stream.runForEachChunk(values, (chunk) =>
    chunk.length === 0
      ? Effect.void
      : send(Buffer.from(Array.from(chunk, (value) => `data: ${JSON.stringify(value)}\n\n`).join("")))
  )

/** The routes that answer with server-sent events. */
export const layer = HttpApiBuilder.group(Api, "streams", (handlers) =>
  Effect.gen(function* () {
    const subagents = yield* Subagents
    const board = Stream.provideContext(Board.updates, yield* Effect.context<Subagents>())
    const now = Effect.mapError(subagents.position, ({ message }) => new Problem.Unavailable({ message }))
    const backlog = yield* Shared
    const read = yield* EventFeed.make(() => backlog.room)

    /** Frames go straight to the socket, because each stage of a stream would keep some. If the store fails, it ends. */
    const respond = (
      request: HttpServerRequest,
      produce: (send: Send) => Effect.Effect<void, Unreachable>
    ): HttpServerResponse.HttpServerResponse => {
      const client = NodeHttpServerRequest.toServerResponse(request)
      return HttpServerResponse.stream(
        produce((frames) => backlog.write(client, frames)).pipe(
          Effect.catchAll(({ message }) => Effect.logWarning(message)),
          Stream.execute,
          Stream.merge(keepAlive, { haltStrategy: "left" }),
          Stream.encodeText
        ),
        { contentType: "text/event-stream" }
      )
    }

    const follow = (after: number, session: string | undefined, send: Send): Effect.Effect<never, StoreError> =>
      Effect.flatMap(read(after, session), ({ bytes, position }) =>
        Effect.flatMap(send(bytes), () => follow(position, session, send))
      )

    return handlers
      .handle("events", ({ request, headers, urlParams: { after, session } }) =>
        Effect.gen(function* () {
          const asked = headers["last-event-id"] ?? after
          const start = asked ?? (yield* now)
          return respond(request, (send) => {
            // An id with no data is not an event, but a client that drops before the first one continues from it.
            const opening = asked === undefined ? send(Buffer.from(`id: ${start}\n\n`)) : Effect.void
            return Effect.zipRight(opening, follow(start, session, send))
          })
        })
      )
      .handle("deltas", ({ request, path: { id } }) =>
        Effect.mapBoth(subagents.get(id), {
          onFailure: Problem.unreachable,
          onSuccess: ({ deltas }) => respond(request, (send) => Effect.zipRight(sendEach(deltas, send), send(END)))
        })
      )
      .handle("sessionDeltas", ({ request, urlParams: { session } }) =>
        Effect.map(subagents.session(session), ({ deltas }) => respond(request, (send) => sendEach(deltas, send)))
      )
      .handle("board", ({ request }) => Effect.succeed(respond(request, (send) => sendEach(board, send))))
  })
)
