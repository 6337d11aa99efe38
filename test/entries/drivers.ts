// The three entry points behind one interface. A test's own code is a generator, which yields an effect or a promise.
import * as Three from "effect"
import * as Four from "effect4"
import { z } from "zod"
import * as Effect4Entry from "../../src/effect4/index.js"
import * as Root from "../../src/index.js"
import * as PromiseEntry from "../../src/promise/index.js"
import * as Sqlite from "../../src/sqlite.js"
import * as Kit from "../../src/testing/index.js"

const onEffect = (name, { Effect, Exit, Layer, ManagedRuntime, Schema, Stream, Cause }, lib) => {
  const code = (body) =>
    Effect.fnUntraced(function* (...args) {
      const steps = body(...args)
      for (let next = steps.next(); ; ) {
        if (next.done) return next.value
        const exit = yield* Effect.exit(next.value)
        try {
          next = Exit.isSuccess(exit) ? steps.next(exit.value) : steps.throw(Cause.squash(exit.cause))
        } catch (error) {
          return yield* Effect.fail(error)
        }
      }
    })
  const settle = (exit) => (Exit.isSuccess(exit) ? exit.value : Promise.reject(Cause.squash(exit.cause)))
  const run = (effect, options?) => Effect.runPromiseExit(effect, options).then(settle)
  const flowOf = (delegate) => ({
    ...delegate,
    step: (key, work, options) => lib.Durable.step(key, code(work)(), options),
    sleep: lib.Durable.sleep,
    signal: lib.Durable.signal
  })
  return {
    name,
    lib,
    schema: { struct: Schema.Struct, string: Schema.String, number: Schema.Number, literal: Schema.Literal },
    run,
    abortable: (call, signal) => run(call({}), { signal }),
    read: (object, key) => object[key],
    collect: (stream) => run(Stream.runCollect(stream)).then((items) => [...items]),
    first: (stream) => run(Stream.runCollect(Stream.take(stream, 1))).then(([item]) => item),
    fail: Effect.fail,
    hold: (_context, begin, finalizer) =>
      Effect.sync(begin).pipe(Effect.andThen(Effect.never), Effect.ensuring(Effect.promise(finalizer))),
    tool: (options) => lib.Tool.make({ description: "A tool.", ...options, run: code(options.run) }),
    agent: lib.Agent.make,
    fromFunction: (options) =>
      lib.Agent.fromFunction({
        ...options,
        run: (input) => Effect.flatMap(lib.Delegate, (delegate) => code(options.run)(input, flowOf(delegate)))
      }),
    middleware: code,
    open: async ({ models = {}, store, ...options }) => {
      const stores = store === undefined ? lib.MemoryStore.layer : lib.Sqlite.layer({ path: store })
      const runtime = ManagedRuntime.make(
        Layer.provide(lib.Subagents.layer(options), [stores, lib.Providers.layerWith({ models })])
      )
      return { subagents: await runtime.runPromise(lib.Subagents), close: () => runtime.dispose() }
    },
    fixture: (subagents, id) => run(Effect.provideService(lib.Fixture.record(id), lib.Subagents, subagents)),
    simulate: (program, options) => run(lib.simulate(Effect.flatMap(lib.Subagents, code(program)), options))
  }
}

const promised =
  (body) =>
  async (...args) => {
    const steps = body(...args)
    for (let next = steps.next(); ; ) {
      if (next.done) return next.value
      next = await Promise.resolve(next.value).then(
        (value) => steps.next(value),
        (error) => steps.throw(error)
      )
    }
  }

const onPromises = {
  name: "promise",
  lib: {
    ...PromiseEntry,
    Durable: PromiseEntry,
    Fixture: { read: PromiseEntry.readFixture, write: PromiseEntry.writeFixture }
  },
  schema: { struct: z.object, string: z.string(), number: z.number(), literal: z.literal },
  run: (promise) => promise,
  abortable: (call, signal) => call({ signal }),
  read: (object, key) => object[key](),
  collect: async (iterable) => {
    const items = []
    for await (const item of iterable) items.push(item)
    return items
  },
  first: async (iterable) => {
    for await (const item of iterable) return item
  },
  fail: (error) => Promise.reject(error),
  hold: ({ signal, abortSignal = signal }, begin, finalizer) =>
    new Promise((_, reject) => {
      abortSignal.addEventListener("abort", () => reject(abortSignal.reason))
      begin()
    }).finally(finalizer),
  tool: (options) => PromiseEntry.tool({ description: "A tool.", ...options, run: promised(options.run) }),
  agent: PromiseEntry.agent,
  fromFunction: (options) =>
    PromiseEntry.agent({
      ...options,
      run: (input, flow) =>
        promised(options.run)(input, { ...flow, step: (key, work, own) => flow.step(key, promised(work), own) })
    }),
  middleware: promised,
  open: async (options) => {
    const subagents = await PromiseEntry.createSubagents({ ...options, log: () => {} })
    return { subagents, close: subagents.close }
  },
  fixture: (subagents, id) => subagents.fixture(id),
  simulate: (program, options) => PromiseEntry.simulate(promised(program), options)
}

export const drivers = [
  onEffect("the root", Three, { ...Root, ...Kit, Sqlite }),
  onEffect("effect4", Four, Effect4Entry),
  onPromises
]
