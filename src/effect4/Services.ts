import * as Layer3 from "effect/Layer"
import * as Tracer3 from "effect/Tracer"
import * as Core from "../index.js"
import { Commons } from "../store/Commons.js"
import { Store } from "../store/Store.js"
import {
  action,
  array,
  type Crossing,
  effect,
  fn,
  type Members,
  same,
  scoped,
  struct,
  twinned,
  view
} from "./Crossing.js"
import { Agent, Middleware, Models } from "./Definitions.js"
import { type Context, type Effect, Layer, Tracer } from "./Effect4.js"
import * as Spans from "./Spans.js"
import { duration, error, schedule, stream } from "./Values.js"
import * as Ways from "./Ways.js"

// What the runtime gives a program: its service, sessions and handles, and the ports on the way.

export const { outward, context }: Ways.Ways = Ways.make(() => PORTS)

const Handle = view<Core.Handle>({
  id: same,
  await: effect(),
  record: effect(),
  steer: action,
  tell: action,
  send: action,
  abort: action,
  decide: action,
  signal: action,
  history: effect(),
  events: stream,
  deltas: stream
})

const launch = (result?: Crossing): Crossing => fn([Agent], effect(result))

const LAUNCHER: Members<Core.Launcher> = {
  spawn: launch(Handle),
  spawnEach: launch(array(Handle)),
  run: launch(),
  forEach: launch(),
  all: launch(),
  plan: launch()
}

const Resumed = struct<Core.Resumed>({ refused: array(error) })

const ToolCall = view<Core.ToolCall>({ answer: effect(), acknowledge: effect(), runs: effect() })

const tools = effect(array(struct<Core.SessionTool>({ call: action, prepare: fn([], ToolCall) })))

const Session = view<Core.Session>({
  ...LAUNCHER,
  id: same,
  runs: effect(),
  busy: effect(),
  unstored: effect(),
  approvals: effect(),
  deltas: stream,
  idle: effect(),
  get: fn([], effect(Handle)),
  stop: action,
  resume: fn([], effect(Resumed)),
  recover: effect(Resumed),
  inbox: view<Core.Inbox>({
    pending: effect(),
    take: effect(),
    acknowledge: action,
    acknowledgeRuns: action,
    hold: scoped(),
    deliver: fn([action, schedule], effect())
  }),
  tools,
  chat: fn([], effect(view<Core.Chat>({ tools }))),
  roster: effect()
})

const SessionOptions = struct<Core.SessionOptions>({ services: context, longestWait: duration })

/** A function that opens a session. Only one with no name needs a scope. */
export const openSession: Crossing = (open, way) => {
  const named = fn([same, SessionOptions], effect(Session))(open, way)
  const unnamed = fn([SessionOptions], scoped(Session))(open, way)
  // `fn` gives a function for a function.
  return (...args: ReadonlyArray<unknown>): unknown =>
    Reflect.apply((typeof args[0] === "string" ? named : unnamed) as () => unknown, undefined, args)
}

const Service = view<Omit<Core.SubagentsService, "sessions">>({
  session: openSession,
  runs: action,
  get: fn([], effect(Handle)),
  resume: fn([], effect(Handle)),
  recover: effect(Resumed),
  history: action,
  position: effect(),
  events: fn([], stream),
  spent: action,
  cleanup: effect(),
  purge: effect()
})

// The key says what the service is.
const span: Crossing = (self, way) =>
  way === outward ? Spans.outward(self as Tracer3.AnySpan) : Spans.inward(self as Tracer.AnySpan)

const PORTS: ReadonlyArray<Ways.Port> = [
  { key: Core.Subagents.key, cross: Service },
  { key: Core.Delegate.key, cross: view(LAUNCHER) },
  { key: Core.Models.key, cross: Models },
  { key: Core.Approvals.key, cross: twinned(action) },
  { key: Core.ToolSearch.key, cross: twinned(action) },
  { key: Store.key, cross: same },
  { key: Commons.key, cross: same },
  { key: Tracer3.ParentSpan.key, as: Tracer.ParentSpan.key, cross: span }
]

/** A Layer of the core's. */
export const layer: Crossing = (self, way) =>
  // The tables say where a Layer stands, and what is built of one is a context.
  Layer.effectContext(
    scoped(context)(Layer3.build(self as Layer3.Layer<never>), way) as Effect.Effect<Context.Context<never>>
  )

/** What a runtime is made with, real or simulated. */
export const RUNTIME_OPTIONS: Partial<Members<Core.RuntimeOptions>> = {
  agents: array(Agent),
  middleware: Middleware,
  sessions: fn([], scoped(struct<Core.Tenant>({ services: context, agents: array(Agent) })))
}
