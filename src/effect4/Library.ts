import * as Effect3 from "effect/Effect"
import * as Layer3 from "effect/Layer"
import * as Core from "../index.js"
import type * as Postgres from "../postgres.js"
import * as Sqlite from "../sqlite.js"
import { action, array, type Crossing, effect, fn, type Members, record, same, struct } from "./Crossing.js"
import { Agent, AgentOptions, Catalog, Model, Tool, ToolDefinition } from "./Definitions.js"
import { Context } from "./Effect4.js"
import { CLASSES } from "./Errors.js"
import { schema, shape } from "./Schemas.js"
import { layer, openSession, outward, RUNTIME_OPTIONS } from "./Services.js"
import { duration, redacted } from "./Values.js"

/** A namespace. Each of its members must be named, so that none stays in Effect 3's terms unnoticed. */
const namespace = <T>(members: Members<T>): Crossing => struct(members)

const errorClass =
  (tag: keyof typeof CLASSES): Crossing =>
  () =>
    CLASSES[tag]

const service =
  ({ key }: { readonly key: string }): Crossing =>
  () =>
    Context.Service<unknown, unknown>()(key)

const reference =
  (tag: { readonly key: string; readonly defaultValue: () => unknown }): Crossing =>
  () =>
    Context.Reference(tag.key, { defaultValue: () => action(tag.defaultValue(), outward) })

const agent = fn([AgentOptions], Agent)

class Subagents extends Context.Service<Subagents, unknown>()(Core.Subagents.key) {
  static readonly layer: unknown = fn([struct(RUNTIME_OPTIONS)], layer)(
    Core.Subagents.layer.bind(Core.Subagents),
    outward
  )
  static readonly session: unknown = openSession(Core.Subagents.session.bind(Core.Subagents), outward)
}

/** The names of the root. */
export const ROOT: Members<typeof Core> = {
  Agent: namespace<typeof Core.Agent>({ make: agent, fromFunction: agent, command: agent, acp: agent, script: agent }),
  AiSdk: namespace<typeof Core.AiSdk>({
    fromLanguageModel: fn([same, struct<Core.AiSdk.Options>({ keys: array(redacted) })], Model)
  }),
  Approvals: reference(Core.Approvals),
  Catalog: namespace<typeof Core.Catalog>({
    FILE_NAMES: same,
    STARTER: same,
    find: same,
    checkModels: fn([Catalog], effect()),
    load: fn([], effect(Catalog))
  }),
  CatalogError: errorClass("CatalogError"),
  Cause: namespace<typeof Core.Cause>({ Cause: schema, Status: schema, describe: same, status: same }),
  Delegate: service(Core.Delegate),
  Durable: namespace<typeof Core.Durable>({
    step: fn([same, effect(), struct({ result: shape, error: shape })], effect()),
    sleep: fn([same, duration], effect()),
    signal: fn([same, shape, struct({ timeout: duration })], effect()),
    OutcomeUnknown: errorClass("OutcomeUnknown"),
    SchemaMismatch: errorClass("SchemaMismatch"),
    SignalTimedOut: errorClass("SignalTimedOut"),
    StepFailed: errorClass("StepFailed")
  }),
  Ending: schema,
  Event: schema,
  Gate: namespace<typeof Core.Gate>({ admit: fn([Catalog], effect()), release: action }),
  Items: namespace<typeof Core.Items>({ read: action }),
  Mcp: namespace<typeof Core.Mcp>({ server: fn([], Tool) }),
  MemoryStore: namespace<typeof Core.MemoryStore>({ layer }),
  ModelFailure: errorClass("ModelFailure"),
  Models: service(Core.Models),
  ModelUnavailable: errorClass("ModelUnavailable"),
  NotDelivered: errorClass("NotDelivered"),
  Providers: namespace<typeof Core.Providers>({
    layer,
    layerWith: fn([struct<Core.Providers.Options>({ models: record(Model) })], layer)
  }),
  Refused: errorClass("Refused"),
  RunFailed: errorClass("RunFailed"),
  RunNotFound: errorClass("RunNotFound"),
  RunRecord: schema,
  StoreError: errorClass("StoreError"),
  StorePlace: namespace<typeof Core.StorePlace>({ parse: same }),
  Subagents: () => Subagents,
  Tool: namespace<typeof Core.Tool>({ make: fn([ToolDefinition], Tool), content: same }),
  ToolError: errorClass("ToolError"),
  Tools: record((tools, way) => (Array.isArray(tools) ? array(Tool) : Tool)(tools, way)),
  ToolSearch: reference(Core.ToolSearch),
  Usage: namespace<typeof Core.Usage>({ Usage: schema, add: same, none: same, tokens: same })
}

/** `effect-subagents/sqlite`. */
export const sqlite: unknown = namespace<typeof Sqlite>({ layer: fn([], layer) })(Sqlite, outward)

const driver = Effect3.promise(() => import("../postgres.js"))

/** `effect-subagents/postgres`, whose driver is loaded when its Layer is built. */
export const postgres: unknown = namespace<typeof Postgres>({
  layer: fn([struct<Postgres.Options>({ url: redacted, lease: duration, patience: duration })], layer)
})(
  { layer: (options: Postgres.Options) => Layer3.unwrapEffect(Effect3.map(driver, (loaded) => loaded.layer(options))) },
  outward
)
