import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Limits from "../../admission/Limits.js"
import { Models } from "../../model/Model.js"
import type * as Tenants from "../../session/Tenants.js"
import * as Memo from "../../tools/Memo.js"
import type { Witness } from "./Witness.js"

/** The Layer's `sessions`, with its answers witnessed, and the calls of any `Models` in them. */
export const make = <L extends Tenants.Lookup>(
  lookup: L,
  watch: (models: Models["Type"]) => Models["Type"],
  witness: Witness
): L => {
  // Models whose address is unknown share a cool-down by the identity of their service.
  const watched = Memo.weak(watch)
  const capsOf = new Map<string, Set<string>>()
  const ask: Tenants.Lookup = (session) =>
    Effect.map(lookup(session), (tenant) => {
      const caps = JSON.stringify([tenant.limits, tenant.budget])
      capsOf.set(session, (capsOf.get(session) ?? new Set()).add(caps))
      // The journal does not say when a cap changed, so only those that never did can be checked.
      const isSteady = capsOf.get(session)?.size === 1
      witness.tenants.set(session, isSteady ? tenant : { ...tenant, limits: Limits.NONE, budget: undefined })
      const { services = Context.empty() } = tenant
      return Option.match(Context.getOption(services, Models), {
        onNone: () => tenant,
        onSome: (own) => ({ ...tenant, services: Context.add(services, Models, watched(own)) })
      })
    })
  // It gives and needs the same services as `lookup`.
  return ask as L
}
