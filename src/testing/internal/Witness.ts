import type { Progress, Request } from "../../model/Model.js"
import type { Event } from "../../run/Event.js"
import type { Usage } from "../../run/Usage.js"
import type * as Tenants from "../../session/Tenants.js"
import type { Fault } from "../Fault.js"
import type { Stored } from "../Trace.js"
import type { World } from "./World.js"

/** A model call or a tool call. */
export interface Activity {
  readonly run: string
  /** The model's name, or the tool's. */
  readonly name: string
  /** How many of the run's events were stored when it began. */
  readonly stored: number
  /** Missing if it never ended. */
  endedAt?: number
}

/** A model call, as the provider saw it. */
export interface ModelCall extends Activity {
  readonly mayHideCalls: boolean
  /** The request, with its own list of the messages. */
  readonly request: Request
  /** The last content that it sent, and when. */
  content: Exclude<Progress["_tag"], "KeepAlive" | "Usage"> | undefined
  contentAt: number
  text: string
  usage: Usage
}

/** A fault that struck, or a line that was logged, and when. */
export interface Mark {
  readonly what: Fault | string
  readonly at: number
  /** How many events were stored by then. */
  readonly stored: number
}

/** A set that tells of each new member. */
class Observed<A> extends Set<A> {
  constructor(private readonly added: (member: A) => void) {
    super()
  }

  override add(member: A): this {
    if (!this.has(member)) this.added(member)
    return super.add(member)
  }
}

/** What the simulation saw for itself, at the runtime's edges. The guarantees hold the journal up against this. */
export class Witness {
  readonly journal: Array<Stored> = []
  readonly events: Map<string, Array<Event>> = new Map()
  /** The ids of the endings that were put into an inbox. */
  readonly posted: Set<string> = new Set()
  readonly modelCalls: Array<ModelCall> = []
  readonly toolCalls: Array<Activity & { readonly readOnly: boolean }> = []
  /** Each time that the effect of a `Durable.step` began. Its `name` is its key. */
  readonly steps: Array<Activity & { readonly idempotent: boolean }> = []
  /** What the Layer's `sessions` last gave for each session. */
  readonly tenants: Map<string, Tenants.Options> = new Map()
  readonly freezes: Array<{ readonly from: number; to: number }> = []
  /** The runs and sessions that a person stopped. */
  readonly interrupted: Set<string> = new Set()
  /** The steers that a person was told are sure of a turn. */
  readonly steers: Array<{ readonly run: string; readonly text: string }> = []
  /** The runs that recorded something that could not be stored. */
  readonly unstorable: Set<string> = new Set()
  /** The endings that a launch gave its caller, although an interruption before that launch had caused them. */
  readonly givenUp: Array<string> = []
  readonly struck: Set<Fault> = new Observed((fault) => this.mark(fault))
  /** What happened without the fault of that name, such as by an act of the program. */
  readonly acts: Set<Fault["_tag"]> = new Set()
  /** The runs whose spending or whose ending was copied from a fixture, where no model or host could be watched. */
  readonly copied: Set<string> = new Set()
  /** Hears of each event once it is stored. */
  onStored: ((run: string, event: Event) => void) | undefined
  readonly logs: Array<string> = []
  readonly marks: Array<Mark> = []

  constructor(readonly world: World) {}

  begin(run: string, name: string): Activity {
    return { run, name, stored: this.events.get(run)?.length ?? 0 }
  }

  log(line: string): void {
    this.logs.push(line)
    this.mark(line)
  }

  saw(...kinds: ReadonlyArray<Fault["_tag"]>): boolean {
    return kinds.some((kind) => this.acts.has(kind)) || [...this.struck].some(({ _tag }) => kinds.includes(_tag))
  }

  private mark(what: Mark["what"]): void {
    this.marks.push({ what, at: this.world.now, stored: this.journal.length })
  }
}
