import * as Cause3 from "effect/Cause"
import * as Clock3 from "effect/Clock"
import * as ConfigError3 from "effect/ConfigError"
import * as ConfigProvider3 from "effect/ConfigProvider"
import * as ConfigProviderPathPatch3 from "effect/ConfigProviderPathPatch"
import * as Duration3 from "effect/Duration"
import * as Effect3 from "effect/Effect"
import * as FiberRef3 from "effect/FiberRef"
import * as HashMap3 from "effect/HashMap"
import * as HashSet3 from "effect/HashSet"
import * as Logger3 from "effect/Logger"
import * as LogLevel3 from "effect/LogLevel"
import * as Record from "effect/Record"
import { type Instrument, type Measure, Recorder } from "../runtime/telemetry/Meters.js"
import * as Task from "../seam/Task.js"
import {
  Cause,
  Clock,
  Config,
  ConfigProvider,
  Context,
  Duration,
  Effect,
  Logger,
  Metric,
  Option,
  References,
  Tracer
} from "./Effect4.js"
import * as Spans from "./Spans.js"
import * as Tasks from "./Tasks.js"

// The core keeps time, logs, traces, measures and reads its settings through Effect 4's services.

type Services = Context.Context<never>

type Wrap = <A, E>(effect: Effect3.Effect<A, E>) => Effect3.Effect<A, E>

interface Bridge {
  /** The services that it reads. */
  readonly keys: ReadonlyArray<{ readonly key: string }>
  /** Whether it is needed even while all of them have their defaults. */
  readonly always?: true
  readonly over: (services: Services) => Wrap
}

const run = <A>(effect: Effect.Effect<A, unknown>, services: Services): Effect3.Effect<A> =>
  Effect3.orDie(Task.toEffect(() => Tasks.fromEffect(effect, services)))

const clockOver = (services: Services): Clock3.Clock => {
  const clock = Context.get(services, Clock.Clock)
  return {
    [Clock3.ClockTypeId]: Clock3.ClockTypeId,
    unsafeCurrentTimeMillis: () => clock.currentTimeMillisUnsafe(),
    unsafeCurrentTimeNanos: () => clock.currentTimeNanosUnsafe(),
    currentTimeMillis: Effect3.sync(() => clock.currentTimeMillisUnsafe()),
    currentTimeNanos: Effect3.sync(() => clock.currentTimeNanosUnsafe()),
    sleep: (duration) => run(clock.sleep(Duration.millis(Duration3.toMillis(duration))), services)
  }
}

const loggerOver = (services: Services): Logger3.Logger<unknown, void> =>
  Logger3.make(({ logLevel: { _tag: level }, message, cause, annotations }) => {
    if (level === "All" || level === "None") return
    const thrown = Cause3.isEmpty(cause) ? [] : [Cause.die(Cause3.squash(cause))]
    const line = Effect.logWithLevel(level === "Warning" ? "Warn" : level)(...[message].flat(), ...thrown)
    Effect.runForkWith(services)(Effect.annotateLogs(line, Object.fromEntries(HashMap3.entries(annotations))))
  })

/** The core reads only variables that hold text. */
const configOver = (services: Services): ConfigProvider3.ConfigProvider =>
  ConfigProvider3.fromFlat(
    ConfigProvider3.makeFlat({
      load: (path, config) =>
        Effect3.flatMap(run(Config.option(Config.String(path.join("_"))), services), (found) =>
          Option.isSome(found)
            ? Effect3.map(config.parse(found.value), (value) => [value])
            : Effect3.fail(ConfigError3.MissingData([...path], "It is not set."))
        ),
      enumerateChildren: () => Effect3.succeed(HashSet3.empty()),
      patch: ConfigProviderPathPatch3.empty
    })
  )

const metricOf = (
  { name, description, kind }: Instrument,
  attributes: Metric.Metric.Attributes
): Metric.Metric<number, unknown> =>
  "boundaries" in kind
    ? Metric.histogram(name, { description, attributes, boundaries: kind.boundaries })
    : Metric.counter(name, { description, attributes, incremental: kind.incremental })

const measureOver = (services: Services): Measure => {
  const series = new WeakMap<object, Map<Instrument, Metric.Metric<number, unknown>>>()
  return (instrument, value, labels) => {
    const known = series.get(labels) ?? new Map<Instrument, Metric.Metric<number, unknown>>()
    const metric =
      known.get(instrument) ??
      metricOf(
        instrument,
        Record.fromIterableWith(labels, ({ key, value }) => [key, value])
      )
    series.set(labels, known.set(instrument, metric))
    metric.updateUnsafe(value, services)
  }
}

const BRIDGES: ReadonlyArray<Bridge> = [
  { keys: [Clock.Clock], over: (services) => Effect3.withClock(clockOver(services)) },
  { keys: [ConfigProvider.ConfigProvider], over: (services) => Effect3.withConfigProvider(configOver(services)) },
  {
    keys: [Tracer.Tracer],
    over: (services) => Effect3.withTracer(Spans.tracerOver(Context.get(services, Tracer.Tracer)))
  },
  {
    keys: [References.TracerEnabled],
    over: (services) => Effect3.withTracerEnabled(Context.get(services, References.TracerEnabled))
  },
  {
    keys: [Logger.CurrentLoggers, References.CurrentLogAnnotations],
    always: true,
    over: (services) => Effect3.locally(FiberRef3.currentLoggers, HashSet3.make(loggerOver(services)))
  },
  {
    keys: [References.MinimumLogLevel],
    over: (services) => {
      const level = Context.get(services, References.MinimumLogLevel)
      return Logger3.withMinimumLogLevel(LogLevel3.fromLiteral(level === "Warn" ? "Warning" : level))
    }
  },
  {
    keys: [Metric.MetricRegistry, Metric.CurrentMetricAttributes],
    always: true,
    over: (services) => Effect3.provideService(Recorder, measureOver(services))
  }
]

/**
 * Runs an effect of the core on these services. If the caller was itself called by the core, and `given` those, only
 * what it has changed since needs a bridge.
 */
export const over = <A, E>(
  effect: Effect3.Effect<A, E>,
  services: Services,
  given: Services | undefined
): Effect3.Effect<A, E> =>
  BRIDGES.filter(
    ({ keys, always }) =>
      (always && given === undefined) ||
      keys.some(({ key }) => services.mapUnsafe.get(key) !== given?.mapUnsafe.get(key))
  ).reduce((inner, { over }) => over(services)(inner), effect)
