import * as Predicate from "effect/Predicate"
import * as Record from "effect/Record"
import type { JsonSchema } from "./Shape.js"

// The root of a JSON Schema, as the parameters of a tool need it.

const DEFINITIONS = "#/$defs/"

/** A named schema comes as a reference to its definition, and providers want an object at the root. */
export const inlined = (document: object): JsonSchema => {
  const { $ref, $defs, ...beside }: JsonSchema = { ...document }
  const definitions: JsonSchema = Predicate.isRecord($defs) ? $defs : {}
  const name = Predicate.isString($ref) ? $ref.replace(DEFINITIONS, "") : ""
  const target = definitions[name]
  if (!Predicate.isRecord(target)) return { ...document }
  const isRecursive = JSON.stringify(definitions).includes(JSON.stringify($ref))
  const used = isRecursive ? definitions : Record.remove(definitions, name)
  return { ...target, ...beside, ...(!Record.isEmptyRecord(used) && { $defs: used }) }
}

/** The runtime adds `purpose` to the root, so a schema that refers to its own root is pointed at a copy without it. */
export const unreferenced = (document: JsonSchema): JsonSchema => {
  const text = JSON.stringify(document)
  const redirected = text.replaceAll('"$ref":"#"', `"$ref":"${DEFINITIONS}Arguments"`)
  if (redirected === text) return document
  const { $defs, ...root }: JsonSchema = JSON.parse(redirected)
  return { ...root, $defs: { ...(Predicate.isRecord($defs) && $defs), Arguments: root } }
}
