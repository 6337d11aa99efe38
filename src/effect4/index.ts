// The library in Effect 4's terms. Its types are those of `Names.ts`, translated by `scripts/declarations.mjs`.

import * as Record from "effect/Record"
import * as Core from "../index.js"
import * as Kit from "../testing/index.js"
import type { Crossing } from "./Crossing.js"
import { KIT } from "./Kit.js"
import { ROOT } from "./Library.js"
import { outward } from "./Services.js"

const cross = <Name extends string>(
  names: Readonly<Record<Name, unknown>>,
  table: Readonly<Record<Name, Crossing>>
): Record<Name, unknown> => Record.map(table, (crossing, name) => crossing(names[name], outward))

export const {
  Agent,
  AiSdk,
  Approvals,
  Catalog,
  CatalogError,
  Cause,
  Delegate,
  Durable,
  Ending,
  Event,
  Gate,
  Items,
  Mcp,
  MemoryStore,
  ModelFailure,
  Models,
  ModelUnavailable,
  NotDelivered,
  Providers,
  Refused,
  RunFailed,
  RunNotFound,
  RunRecord,
  StoreError,
  StorePlace,
  Subagents,
  Tool,
  ToolError,
  Tools,
  ToolSearch,
  Usage
}: Record<keyof typeof Core, unknown> = cross(Core, ROOT)

export const {
  Fixture,
  Halted,
  ModelServer,
  replay,
  Scenario,
  ScriptedModel,
  Step,
  simulate,
  Virtual
}: Record<keyof typeof Kit, unknown> = cross(Kit, KIT)

export { postgres as Postgres, sqlite as Sqlite } from "./Library.js"
