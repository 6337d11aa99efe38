import type * as Context from "effect/Context"
import type * as Agent from "../../agent/Agent.js"
import type { Ceiling } from "../../run/Event.js"
import type { Journal } from "../journal/Journal.js"
import * as Placement from "../Placement.js"
import type { Parent, Runtime, Tenant } from "../Runtime.js"
import { Children, type Owner } from "./Children.js"

/** What the children of a run take from it. Its model and its worktree may change, so they are read from its journal. */
export class RunAsParent implements Parent {
  readonly runtime: Runtime
  readonly children: Children
  readonly id: string
  readonly depth: number
  readonly delegates: ReadonlyArray<Agent.Any<never>>
  readonly ceiling: Ceiling
  readonly services: Context.Context<never>
  readonly tenant: Tenant
  readonly site: Placement.Site
  private readonly inheritedModel: string | undefined
  /** A child may be resumed while this run is parked, and has no transcript in memory. */
  private readonly guardedAtStart: Readonly<Record<string, string>> | undefined

  constructor(
    above: Parent,
    agent: Agent.Any<never>,
    private readonly journal: Journal,
    actor: Owner
  ) {
    const { runtime } = above
    const { state } = journal
    const delegates = agent.delegation === "off" ? [] : agent.delegates
    this.runtime = runtime
    this.children = new Children(runtime.store, above.children.session, actor)
    this.id = state.id
    this.depth = state.depth
    this.delegates = delegates.flatMap((name) => above.tenant.agents.get(name) ?? [])
    this.ceiling = state.ceiling
    this.services = above.services
    this.tenant = above.tenant
    this.site = Placement.below(state)
    this.inheritedModel = above.model
    this.guardedAtStart = journal.isLoaded ? journal.transcript.brief.guarded : undefined
  }

  get model(): string | undefined {
    return this.journal.state.model ?? this.inheritedModel
  }

  get guarded(): Readonly<Record<string, string>> {
    return this.journal.isLoaded ? this.journal.transcript.brief.guarded : (this.guardedAtStart ?? {})
  }

  get worktree(): string | null {
    return this.journal.state.worktree
  }
}
