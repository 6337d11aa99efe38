import type * as Settings from "../agent/Settings.js"
import type * as Core from "../index.js"
import type { Opened as CoreOpened } from "../tools/Tool.js"
import { action, array, type Crossing, effect, fn, record, same, scoped, struct, twinned } from "./Crossing.js"
import { shape } from "./Schemas.js"
import { duration, redacted } from "./Values.js"

// What a program defines, and the core may hand back: tools, agents and models.

/** What a toolset gives: an array with members of its own. */
const Opened: Crossing = twinned((tools, way) => {
  if (!Array.isArray(tools)) return tools
  const { instructions, latest }: Pick<CoreOpened, "instructions" | "latest"> = Object(tools)
  const crossed = tools.map((tool) => Tool(tool, way))
  return Object.assign(crossed, instructions && { instructions }, latest && { latest: effect(Opened)(latest, way) })
})

/** A tool or a toolset. */
export const Tool: Crossing = twinned(
  struct<Core.Tool.Tool & Core.Tool.Toolset>({ call: action, open: fn([], scoped(Opened)) })
)

/** What `Tool.make` takes. */
export const ToolDefinition: Crossing = struct<Core.Tool.Definition<unknown, unknown, unknown>>({
  input: shape,
  run: action
})

const around: Crossing = fn([same, action], effect())

/** A middleware. */
export const Middleware: Crossing = twinned(struct<Core.Middleware.Middleware>({ model: around, tool: around }))

const DEADLINES: {
  readonly [Key in keyof Settings.Options as Key extends `${string}${"imeout" | "Delay"}` ? Key : never]-?: Crossing
} = {
  timeout: duration,
  firstChunkTimeout: duration,
  streamIdleTimeout: duration,
  bufferedCallTimeout: duration,
  toolTimeout: duration,
  approvalTimeout: duration,
  retryDelay: duration
}

const PARTS = { input: shape, result: shape, error: shape, tools: array(Tool), middleware: Middleware }

/** What any kind of agent is defined with. */
export const AgentOptions: Crossing = struct({ ...PARTS, ...DEADLINES, run: action })

/** An agent. Where a launch takes one, a name passes as it is. */
export const Agent: Crossing = twinned(
  struct<Core.Agent.Any>({ ...PARTS, toolsets: array(Tool), worker: twinned(struct({ run: action })) })
)

/** A model, or the definition of one. */
export const Model: Crossing = twinned(
  struct<Core.Model & Core.ModelDefinition>({ call: action, check: action, apiKey: redacted })
)

/** The `Models` service. */
export const Models: Crossing = twinned(
  struct<Core.Models["Type"]>({ resolve: fn([], effect(Model)), keys: array(redacted) })
)

/** A catalog. */
export const Catalog: Crossing = twinned(
  struct<Core.Catalog.Catalog>({ agents: array(Agent), coordinator: Agent, models: record(Model) })
)
