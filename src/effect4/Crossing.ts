import * as Predicate from "effect/Predicate"
import * as Record from "effect/Record"

// How a value passes between the core and Effect 4. Each kind of value is described once, for both ways: the arguments
// of a function go the other way from the function. A value of the wrong type passes as it is, so that the core's own
// checks say what is wrong. The types of `/effect4` are the root's, translated when the package is built.

/** Turns a value into its like on the other side. */
export type Crossing = (value: unknown, way: Way) => unknown

/** One direction. What is crossed back becomes the original again, if it is among the `twins`. */
export interface Way {
  readonly back: Way
  readonly twins: WeakMap<object, unknown>
  /** An effect, whose value goes through `then`. */
  effect(effect: unknown, then: (value: unknown) => unknown): unknown
  /** The same for one that needs a scope. */
  scoped(effect: unknown, then: (value: unknown) => unknown): unknown
}

/** A crossing for every member of a type, so that the compiler finds a new one. */
export type Members<T> = { readonly [Key in keyof T]-?: Crossing }

/** Plain data. */
export const same: Crossing = (value) => value

/** An effect. */
export const effect =
  (value: Crossing = same): Crossing =>
  (self, way) =>
    way.effect(self, (given) => value(given, way))

/** An effect that needs a `Scope`. */
export const scoped =
  (value: Crossing = same): Crossing =>
  (self, way) =>
    way.scoped(self, (given) => value(given, way))

/** A function. Arguments past those listed are plain data. */
export const fn =
  (parameters: ReadonlyArray<Crossing>, result: Crossing): Crossing =>
  (self, way) =>
    Predicate.isFunction(self)
      ? function (this: object, ...args: ReadonlyArray<unknown>): unknown {
          const crossed = args.map((arg, index) => (parameters[index] ?? same)(arg, way.back))
          return result(Reflect.apply(self, way.back.twins.get(this) ?? this, crossed), way)
        }
      : self

/** A function from plain data to an effect of plain data. */
export const action: Crossing = fn([], effect())

/** An array. */
export const array =
  (item: Crossing): Crossing =>
  (self, way) =>
    Array.isArray(self) ? self.map((each) => item(each, way)) : self

/** An object whose values are all of one kind. */
export const record =
  (item: Crossing): Crossing =>
  (self, way) =>
    Predicate.isRecord(self) ? Record.map(self, (each) => item(each, way)) : self

/** A copy of an object in which these members have crossed. Getters among the others are copied, and not run. */
export const struct =
  <T>(members: Partial<Members<T>>): Crossing =>
  (self, way) => {
    if (!Predicate.isRecord(self)) return self
    const properties: PropertyDescriptorMap = Object.getOwnPropertyDescriptors(self)
    for (const [key, cross = same] of Object.entries<Crossing | undefined>(members)) {
      const member: unknown = self[key]
      if (member !== undefined) properties[key] = { value: cross(member, way), enumerable: true, writable: true }
    }
    return Object.create(Object.getPrototypeOf(self), properties)
  }

/** Something whose identity counts. It is crossed once, and what comes back is the original. */
export const twinned =
  (cross: Crossing): Crossing =>
  (self, way) => {
    if (!Predicate.isObject(self)) return self
    if (way.twins.has(self)) return way.twins.get(self)
    const twin = cross(self, way)
    way.twins.set(self, twin)
    if (Predicate.isObject(twin)) way.back.twins.set(twin, self)
    return twin
  }

const SOURCE = Symbol("effect-subagents/source")

/** An object of the core's whose members cross as they are read, since a fan-out gives a handle for each run. */
export const view = <T>(members: Members<T>): Crossing => {
  const properties: PropertyDescriptorMap = {}
  for (const [key, cross] of Object.entries<Crossing>(members)) {
    properties[key] = {
      enumerable: true,
      get(this: { readonly [SOURCE]: readonly [object, Way] }): unknown {
        const [source, way] = this[SOURCE]
        return cross(Reflect.get(source, key), way)
      }
    }
  }
  return twinned((self, way) => Object.create(Object.prototype, { ...properties, [SOURCE]: { value: [self, way] } }))
}
