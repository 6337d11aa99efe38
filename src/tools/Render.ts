import { types } from "node:util"
import * as Predicate from "effect/Predicate"
import * as Thrown from "../run/Thrown.js"

// Any value as JSON for a model. JSON.stringify and util.inspect will not do: both overflow the stack on deep nesting,
// and the first throws at a bigint or a cycle and writes a Map or an Error as {}.

/** A list or a record that is being written. A list's members have no key. */
interface Container {
  readonly members: Iterator<readonly [key: string | undefined, value: unknown]>
  readonly brackets: "[]" | "{}"
}

/** Only an endless value, or one whose shared parts multiply, should reach this. */
const MAX_CHARS = 8 * 1024 * 1024
const ERROR_KEYS: ReadonlySet<string> = new Set(["_tag", "name", "message", "stack", "cause"])
const EFFECT4_TYPE_ID = "~effect/"

const unreadable = (thrown: unknown): string => `[Unreadable: ${Thrown.message(thrown)}]`

const field = (owner: object, key: string): unknown => {
  try {
    return Reflect.get(owner, key)
  } catch (thrown) {
    return unreadable(thrown)
  }
}

function* items(values: Iterable<unknown>): Container["members"] {
  for (const value of values) yield [undefined, value]
}

function* fields(owner: object): Container["members"] {
  for (const key of Object.keys(owner)) {
    const value = field(owner, key)
    if (value !== undefined && typeof value !== "function") yield [key, value]
  }
}

const list = (values: Iterable<unknown>): Container => ({ members: items(values), brackets: "[]" })
const record = (owner: object): Container => ({ members: fields(owner), brackets: "{}" })

/** Whether a value is an `Error`, of this realm or another. */
export const isError = (value: unknown): value is Error => value instanceof Error || types.isNativeError(value)

/**
 * What an error holds besides its name and its message. A library's error may hold a whole request, keys included, so
 * objects are given only where they are the error's content: it has no message, or is tagged and was given one.
 */
export const detailsOf = (error: Error): Record<string, unknown> => {
  const isData = error.message === "" || ("_tag" in error && Object.hasOwn(error, "message"))
  const own = Object.keys(error)
    .filter((key) => !ERROR_KEYS.has(key) && !key.startsWith(EFFECT4_TYPE_ID))
    .map((key) => [key, field(error, key)] as const)
    .filter(([, value]) => value !== undefined && value !== error.cause && (isData || !Predicate.isObject(value)))
  return {
    ...Object.fromEntries(own),
    ...(error instanceof AggregateError && { errors: error.errors }),
    ...(error.cause !== undefined && { cause: error.cause })
  }
}

const errorAsRecord = (error: Error): object => ({
  ...("_tag" in error ? { _tag: error._tag } : { name: error.name }),
  ...(error.message !== "" && { message: error.message }),
  ...detailsOf(error)
})

const primitive = (value: unknown): string => {
  if (typeof value === "function") return JSON.stringify(`[Function ${value.name || "anonymous"}]`)
  // A bigint is quoted, because a model that passed it on as a number would have it rounded.
  const isBeyondJson = typeof value === "number" ? !Number.isFinite(value) : /bigint|symbol/.test(typeof value)
  return JSON.stringify(isBeyondJson ? String(value) : (value ?? null))
}

/** A value's JSON text, or the members that make it up. */
const open = (value: unknown, mayConvert = true): string | Container => {
  if (typeof value !== "object" || value === null) return primitive(value)
  if (isError(value)) return record(errorAsRecord(value))
  if (types.isDate(value) && Number.isNaN(value.getTime())) return '"Invalid Date"'
  if (mayConvert && "toJSON" in value && typeof value.toJSON === "function") return open(value.toJSON(), false)
  if (Array.isArray(value) || types.isTypedArray(value) || types.isMap(value) || types.isSet(value)) return list(value)
  if (types.isAnyArrayBuffer(value)) return list(new Uint8Array(value))
  if (types.isDataView(value)) return list(new Uint8Array(value.buffer, value.byteOffset, value.byteLength))
  if (types.isBoxedPrimitive(value)) return primitive(value.valueOf())
  if (Object.keys(value).length > 0) return record(value)
  if (Predicate.isIterable(value)) return list(value)
  // With no fields, only its own words can show it, as for a RegExp or a Promise.
  const toString = field(value, "toString")
  const text: unknown = typeof toString === "function" ? toString.call(value) : undefined
  return typeof text === "string" && text !== "[object Object]" ? primitive(text) : "{}"
}

/** A value as JSON, at any depth. It never throws. A value is repeated wherever it occurs, except inside itself. */
export const json = (root: unknown, maxChars: number = MAX_CHARS): string => {
  const stack: Array<Container & { readonly value: unknown; isEmpty: boolean }> = []
  const ancestors = new Set<unknown>()
  let text = ""
  const write = (value: unknown): void => {
    const opened = ancestors.has(value) ? '"[Circular]"' : open(value)
    if (typeof opened === "string") return void (text += opened)
    text += opened.brackets.charAt(0)
    stack.push({ members: opened.members, brackets: opened.brackets, value, isEmpty: true })
    ancestors.add(value)
  }
  const attempt = (value: unknown): void => {
    try {
      write(value)
    } catch (thrown) {
      text += primitive(unreadable(thrown))
    }
  }
  const nextOf = ({ members, brackets }: Container): ReturnType<Container["members"]["next"]> => {
    try {
      return members.next()
    } catch (thrown) {
      return { value: [brackets === "[]" ? undefined : "…", unreadable(thrown)] }
    }
  }

  attempt(root)
  for (let top = stack.at(-1); top !== undefined; top = stack.at(-1)) {
    const next = nextOf(top)
    if (next.done) {
      text += top.brackets.charAt(1)
      ancestors.delete(top.value)
      stack.pop()
      continue
    }
    if (text.length > maxChars) return `${text}\n[Cut: the value goes on past ${maxChars} characters.]`
    const [key, value] = next.value
    text += `${top.isEmpty ? "" : ","}${key === undefined ? "" : `${JSON.stringify(key)}:`}`
    top.isEmpty = false
    attempt(value)
  }
  return text
}
