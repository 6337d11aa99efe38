import { createServer } from "node:http"
import { isIPv6 } from "node:net"
import * as HttpApiBuilder from "@effect/platform/HttpApiBuilder"
import { HttpApiDecodeError } from "@effect/platform/HttpApiError"
import type * as HttpApp from "@effect/platform/HttpApp"
import * as HttpBody from "@effect/platform/HttpBody"
import * as HttpServer from "@effect/platform/HttpServer"
import { RouteNotFound } from "@effect/platform/HttpServerError"
import { HttpServerRequest } from "@effect/platform/HttpServerRequest"
import * as HttpServerResponse from "@effect/platform/HttpServerResponse"
import * as NodeHttpServer from "@effect/platform-node/NodeHttpServer"
import * as NodeHttpServerRequest from "@effect/platform-node/NodeHttpServerRequest"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Redacted from "effect/Redacted"
import * as Schedule from "effect/Schedule"
import type * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import { Subagents } from "../index.js"
import { Api } from "./Api.js"
import * as Backlog from "./Backlog.js"
import * as Guard from "./Guard.js"
import * as Input from "./Input.js"
import * as Page from "./Page.js"
import * as Problem from "./Problem.js"
import * as Review from "./Review.js"
import * as Runs from "./Runs.js"
import * as Streams from "./Streams.js"

/** Where to listen, and for whom. */
export interface Options {
  readonly host: string
  /** 0 picks a free one. */
  readonly port: number
  readonly token: Redacted.Redacted
  /** The folder that the dashboard was built into. */
  readonly dashboard: URL
}

/** The address cannot be listened on. */
export class CannotListen extends Data.TaggedError("CannotListen")<{ readonly message: string }> {}

const HEADERS = {
  "cache-control": "no-store",
  "content-security-policy":
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
  "referrer-policy": "no-referrer",
  "x-content-type-options": "nosniff"
}

const explain = <E>(error: E): E | HttpApiDecodeError | Problem.NotFound => {
  if (error instanceof HttpApiDecodeError) return Input.inPlainWords(error)
  if (!(error instanceof RouteNotFound)) return error
  const { method, url } = error.request
  return new Problem.NotFound({ message: `There is no route ${method} ${url}. /openapi.json lists them.` })
}

const withHeaders = <E, R>(app: HttpApp.Default<E, R>): HttpApp.Default<E, R> =>
  Effect.map(app, (response) =>
    HttpServerResponse.setHeaders(
      response,
      response.status === 401 ? { ...HEADERS, "www-authenticate": "Bearer" } : HEADERS
    )
  )

/** A smaller answer goes straight out, and costs no more than the buffers of its socket. */
const LARGE_BYTES = 64 * 1024

/** Sends a large answer through the backlog, which drops a client that has stopped reading when it needs the room. */
const through = <E, R>(backlog: Backlog.Backlog, app: HttpApp.Default<E, R>): HttpApp.Default<E, R> =>
  Effect.zipWith(app, HttpServerRequest, (response, request) => {
    const { body } = response
    if (body._tag !== "Uint8Array" || body.contentLength < LARGE_BYTES) return response
    const send = backlog.write(NodeHttpServerRequest.toServerResponse(request), body.body)
    return HttpServerResponse.setBody(
      response,
      HttpBody.stream(Stream.execute(send), body.contentType, body.contentLength)
    )
  })

const routes = ({ host, token, dashboard }: Options) =>
  Layer.mergeAll(
    HttpApiBuilder.middleware(Api, (app) => Effect.zipRight(Guard.sameSite(host), Effect.mapError(app, explain))),
    HttpApiBuilder.middlewareOpenApi(),
    Page.layer(dashboard)
  ).pipe(
    Layer.provideMerge(HttpApiBuilder.api(Api)),
    Layer.provide([Runs.layer, Review.layer, Streams.layer]),
    Layer.provide(Guard.bearer(token))
  )

const cannotListen = ({ host, port }: Options, cause: unknown): CannotListen => {
  const isBusy = cause instanceof Error && "code" in cause && cause.code === "EADDRINUSE"
  const why = isBusy ? "the port is in use" : cause instanceof Error ? cause.message : String(cause)
  return new CannotListen({
    message: `Cannot listen on ${host}, port ${port}: ${why}. Choose another ${isBusy ? "" : "--host or "}--port; 0 picks a free one.`
  })
}

// The death of another process is only written down when somebody reads, and a client that follows events never does.
const noticeDeaths = Effect.flatMap(Subagents, (subagents) => subagents.runs({ live: true, limit: 1 })).pipe(
  Effect.ignoreLogged,
  Effect.repeat(Schedule.spaced("1 second"))
)

/** Serves the API and the dashboard until the scope closes, which drops every client. Gives the base URL. */
export const listen: (options: Options) => Effect.Effect<string, CannotListen, Subagents | Scope.Scope> =
  Effect.fnUntraced(function* (options) {
    const { host, port } = options
    const backlog = new Backlog.Backlog()
    const services = yield* Layer.build(
      Layer.mergeAll(
        Layer.provide(routes(options), Layer.succeed(Backlog.Shared, backlog)),
        HttpApiBuilder.Router.Live,
        HttpApiBuilder.Middleware.layer,
        HttpServer.layerContext
      )
    )
    const app = yield* Effect.provide(HttpApiBuilder.httpApp, services)

    const node = createServer()
    const server = yield* Effect.mapError(
      NodeHttpServer.make(() => node, { host, port }),
      ({ cause }) => cannotListen(options, cause)
    )
    yield* Effect.provide(server.serve(withHeaders(through(backlog, app))), services)
    // There are no WebSockets here. Without a listener, a request that offers an upgrade is served like any other.
    node.removeAllListeners("upgrade")
    yield* Effect.addFinalizer(() => Effect.sync(() => node.close().closeAllConnections()))
    yield* Effect.forkScoped(noticeDeaths)

    const bound = server.address._tag === "TcpAddress" ? server.address.port : port
    return `http://${isIPv6(host) ? `[${host}]` : host}:${bound}`
  })
