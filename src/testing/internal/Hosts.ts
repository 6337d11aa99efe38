import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type * as Exit from "effect/Exit"
import type * as Fiber from "effect/Fiber"
import * as FiberId from "effect/FiberId"
import * as Layer from "effect/Layer"
import type * as Runtime from "effect/Runtime"
import * as Schedule from "effect/Schedule"
import type * as Scope from "effect/Scope"
import { type Service, Subagents } from "../../session/Subagents.js"
import type { Database } from "../../store/Memory.js"
import * as Store from "../../store/Store.js"
import type { AtMoment } from "../Fault.js"
import * as Person from "./Person.js"
import type { Witness } from "./Witness.js"
import type { Process } from "./World.js"

/** What every host of a simulation is made of. */
export interface Plan<A, E, R> {
  readonly runtime: Runtime.Runtime<R>
  readonly database: Database
  readonly spoil: (store: Store.Service) => Store.Service
  readonly watch: (service: Service) => Service
  readonly layer: Layer.Layer<Subagents, never, R | Store.Store>
  readonly program: Effect.Effect<A, E, R | Subagents | Scope.Scope>
}

interface Host {
  readonly process: Process
  readonly fiber: Fiber.RuntimeFiber<unknown, unknown>
  /** Starts something in the host. Missing unless it is up. */
  fork?: ((act: (service: Service) => Effect.Effect<unknown>) => void) | undefined
}

const DOWN_MS = 1000
/** Long enough for the runtime to store what a run of failed writes held back. */
const SETTLE = "90 seconds"

/** Waits until no run is live. Listing the runs ends those that have lost their host. */
const drain = Effect.fnUntraced(function* (service: Service, store: Store.Service) {
  while (true) {
    const [row] = yield* store.rows({ live: true, limit: 1 })
    if (row === undefined) return
    const hasOrphans = (yield* store.orphans).length > 0
    yield* hasOrphans ? Effect.delay(Effect.ignore(service.runs()), DOWN_MS) : store.changed(row.state.id, row.seq)
  }
}, Effect.orDie)

/** The process that runs the program, and those that take its place. */
export class Hosts<A, E, R> {
  /** How the program ended, once its host has shut down. */
  exit: Exit.Exit<A, E> | undefined
  /** Whether the program has yet to return in the present host. */
  isInProgram = true
  private readonly processes: Array<Process> = []
  private current: Host | undefined

  constructor(
    private readonly plan: Plan<A, E, R>,
    private readonly witness: Witness
  ) {}

  /** How many fibers have outlived a host that shut down in good order. */
  get leftovers(): number {
    return this.processes.reduce(
      (sum, { isDead, fibers, foreignFibers }) => sum + (isDead ? 0 : fibers.size + foreignFibers),
      0
    )
  }

  boot(): void {
    const { runtime, program, watch } = this.plan
    const process = this.witness.world.spawn()
    const isFirst = this.processes.push(process) === 1
    this.isInProgram = true
    const life = this.open(process, (service, store) =>
      Effect.gen(this, function* () {
        const scope = yield* Effect.scope
        host.fork = (act) => void process.fork(runtime, Effect.forkIn(act(service), scope))
        if (!isFirst) yield* Effect.orDie(Effect.retry(service.recover, Schedule.spaced("1 second")))
        const exit = yield* Effect.exit(Effect.provideService(Effect.scoped(program), Subagents, watch(service)))
        this.isInProgram = false
        yield* drain(service, store)
        host.fork = undefined
        if (this.witness.saw("FailedWrite", "Resume")) yield* Effect.sleep(SETTLE)
        yield* drain(service, store)
        return exit
      })
    )
    const fiber = process.fork(runtime, Effect.flatten(life))
    const host: Host = (this.current = { process, fiber })
    fiber.addObserver((exit) => {
      if (this.current === host) this.exit = exit
    })
  }

  /** Makes a fault happen now, unless the host is down. */
  strike(fault: AtMoment): void {
    const { current: host, witness } = this
    const { world } = witness
    if (host?.fork === undefined) return
    switch (fault._tag) {
      case "Freeze":
        if (host.process.held !== undefined) return
        host.process.freeze(fault.forMs)
        witness.freezes.push({ from: world.now, to: world.now + fault.forMs })
        return void witness.struck.add(fault)
      case "Crash":
        this.current = undefined
        host.process.kill()
        for (const freeze of witness.freezes) freeze.to = Math.min(freeze.to, world.now)
        world.after(DOWN_MS, () => this.boot())
        return void witness.struck.add(fault)
      case "Restart":
        this.current = undefined
        host.fiber.unsafeInterruptAsFork(FiberId.none)
        host.fiber.addObserver(() => world.after(DOWN_MS, () => this.boot()))
        return void witness.struck.add(fault)
      default: {
        const act = (service: Service): Effect.Effect<void> => Person.act(fault, service, witness)
        if (!("remote" in fault && fault.remote)) return host.fork(act)
        const process = world.spawn()
        process.fork(this.plan.runtime, this.open(process, act))
      }
    }
  }

  /** Builds a runtime on a connection of its own, which closes also if the process is killed. */
  private open<B>(
    process: Process,
    use: (service: Service, store: Store.Service) => Effect.Effect<B, never, R | Scope.Scope>
  ): Effect.Effect<B, never, R> {
    const { runtime, database, spoil, layer } = this.plan
    const { world } = this.witness
    const connect = Effect.async<Store.Service>((resume) => {
      const hold = Effect.flatMap(database.connect, (store) => Effect.async(() => resume(Effect.succeed(store)))).pipe(
        Effect.scoped
      )
      const holder = world.spawn().fork(runtime, hold)
      process.onKill = () => holder.unsafeInterruptAsFork(FiberId.none)
    })
    return Effect.gen(function* () {
      const store = yield* Effect.acquireRelease(connect, () => Effect.sync(() => process.onKill?.()))
      const context = yield* Effect.provideService(Layer.build(layer), Store.Store, spoil(store))
      return yield* use(Context.get(context, Subagents), store)
    }).pipe(Effect.scoped)
  }
}
