import type * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { Definitions } from "../../model/Definition.js"
import type * as RuntimeLayer from "../../session/RuntimeLayer.js"
import type * as Tenants from "../../session/Tenants.js"
import type { Fixture } from "../Fixture.js"

/** What a replay is made from: the stored runs, and today's settings. */
export interface Options
  extends Pick<RuntimeLayer.Options, "agents" | "limits" | "limitsSource" | "processLimits" | "aliases" | "workspace"> {
  /** The stored runs, which give every reply and every result. */
  readonly fixture: Fixture
  /** The models that have settings of their own, as in a catalog. Only their ids, prices and windows are used. */
  readonly models?: Definitions | undefined
  /** What a session has of its own, as for the Layer. Its `services` are not used, and its `budget` starts unspent. */
  readonly sessions?: ((session: string) => Effect.Effect<Tenants.Options, unknown, Scope.Scope>) | undefined
}
