import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Predicate from "effect/Predicate"
import * as Stream from "effect/Stream"
import * as Policy from "../../admission/Policy.js"
import type * as Agent from "../../agent/Agent.js"
import type { Handle } from "../../runtime/Handle.js"
import type { Launcher } from "../../runtime/start/Launcher.js"
import * as McpArguments from "../../tools/McpArguments.js"
import * as Misuse from "../../tools/Misuse.js"
import * as Shape from "../../tools/Shape.js"
import { ToolError } from "../../tools/Tool.js"
import type { Service as Durable } from "../Durable.js"
import { SIGNAL_KEYS, STEP_KEYS } from "../FlowOptions.js"
import type { Connection } from "./Connection.js"
import type { Method, Worked } from "./Protocol.js"

/** What a step threw that fits its `error`. The script has the schema, and checks it. */
class Typed {
  constructor(readonly typed: unknown) {}
}

const TYPED: Shape.Shape<unknown> = {
  ...Shape.ANY,
  decode: (json) => Either.right(new Typed(json)),
  encode: (thrown) => (thrown instanceof Typed ? Either.right(thrown.typed) : Either.left("it does not fit"))
}

/** The arguments of a step, a sleep and a signal, as `guestFlow` sends them. */
type StepArguments = readonly [key: string, options: { readonly idempotent?: boolean }, hasErrorSchema: boolean]
type SleepArguments = readonly [key: string, duration: unknown]
type SignalArguments = readonly [key: string, options: { readonly timeout?: unknown }, schema?: Shape.JsonSchema]

/** The host's side of one script's `flow`. */
export class Answers {
  private readonly handles = new Map<string, Handle>()
  private readonly working = new Map<number, Deferred.Deferred<Worked>>()

  constructor(
    private readonly connection: Connection,
    private readonly delegates: ReadonlyArray<Agent.Any>,
    private readonly launcher: Launcher,
    private readonly durable: Durable
  ) {}

  /** Makes one call. Its arguments come from plain JavaScript, and what is wrong with them is thrown to the script. */
  call(id: number, method: Method, args: ReadonlyArray<unknown>): Effect.Effect<unknown, unknown> {
    const keep = (handle: Handle): string => {
      this.handles.set(handle.id, handle)
      return handle.id
    }
    switch (method) {
      case "spawn":
        return Effect.map(this.launch("spawn", args), keep)
      case "spawnEach":
        return Effect.map(this.launch("spawnEach", args), (handles) => handles.map(keep))
      case "run":
      case "forEach":
      case "all":
      case "plan":
        return this.launch(method, args)
      case "step":
        return this.step(id, Object(args))
      case "sleep":
        return this.sleep(Object(args))
      case "signal":
        return this.signal(Object(args))
      case "handle":
        return this.ofHandle(id, args)
    }
  }

  /** Takes the end of a step's work. */
  worked(id: number, worked: Worked): void {
    const waiting = this.working.get(id)
    this.working.delete(id)
    if (waiting !== undefined) Deferred.unsafeDone(waiting, Effect.succeed(worked))
  }

  private launch<Form extends keyof Launcher>(
    form: Form,
    [agent, ...rest]: ReadonlyArray<unknown>
  ): Effect.Effect<Effect.Effect.Success<ReturnType<Launcher[Form]>>, unknown> {
    if (!Predicate.isString(agent)) return Effect.die(new TypeError("A script launches an agent by its name."))
    return Effect.flatMap(Policy.agentNamed(agent, this.delegates), () =>
      Reflect.apply(this.launcher[form], this.launcher, [agent, ...rest])
    )
  }

  private step(id: number, [key, options, isTyped]: StepArguments): Effect.Effect<unknown, unknown> {
    Misuse.onlyKeys(`The step "${key}"`, options, STEP_KEYS)
    const { idempotent = false } = options
    const work = Effect.flatMap(Deferred.make<Worked>(), (ended) => {
      this.working.set(id, ended)
      this.connection.send({ _tag: "Work", id })
      return Effect.flatMap(Deferred.await(ended), (worked): Effect.Effect<unknown, unknown> => {
        if (worked._tag === "Cut") return Effect.interrupt
        if (worked._tag === "Value") return Effect.succeed(worked.value)
        return Effect.fail("typed" in worked ? new Typed(worked.typed) : new ToolError({ message: worked.message }))
      })
    })
    return this.durable.step({ key, idempotent, result: undefined, error: isTyped ? TYPED : undefined }, work).pipe(
      Effect.map((value) => ({ value })),
      Effect.catchIf((error) => error instanceof Typed, Effect.succeed)
    )
  }

  private sleep([key, duration]: SleepArguments): Effect.Effect<void> {
    return this.durable.sleep(key, Misuse.millis(`The sleep "${key}"`, duration))
  }

  /** With a JSON Schema, a signal that does not fit is refused to its sender, as it is for a function. */
  private signal([key, options, jsonSchema]: SignalArguments): Effect.Effect<unknown, unknown> {
    Misuse.onlyKeys(`What the signal "${key}" is given`, options, SIGNAL_KEYS)
    const timeoutMs = Misuse.millis(`\`timeout\` of the signal "${key}"`, options.timeout ?? Infinity)
    const shape = jsonSchema === undefined ? Effect.succeed(Shape.ANY) : McpArguments.shapeOf(jsonSchema)
    return Effect.flatMap(shape, (known) => this.durable.signal(key, known, timeoutMs))
  }

  private ofHandle(id: number, [run, name, ...args]: ReadonlyArray<unknown>): Effect.Effect<unknown, unknown> {
    const member = Reflect.get(Object(this.handles.get(String(run))), String(name))
    if (Predicate.isFunction(member)) return Reflect.apply(member, undefined, args)
    return name === "events" || name === "deltas"
      ? Stream.runForEach(member, (item) => Effect.sync(() => this.connection.send({ _tag: "Item", id, item })))
      : member
  }
}
