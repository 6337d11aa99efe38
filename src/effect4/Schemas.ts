import * as Either3 from "effect/Either"
import * as Predicate from "effect/Predicate"
import * as Record from "effect/Record"
import * as Schema3 from "effect/Schema"
import * as SchemaAST3 from "effect/SchemaAST"
import * as SchemaRoot from "../tools/SchemaRoot.js"
import * as Shape from "../tools/Shape.js"
import { type Crossing, fn, struct, twinned } from "./Crossing.js"
import { Result, Schema, SchemaAST, SchemaIssue } from "./Effect4.js"
import { either } from "./Values.js"

/** Where one node of a schema holds others. */
const PARTS = [
  "typeParameters",
  "propertySignatures",
  "indexSignatures",
  "type",
  "elements",
  "rest",
  "types",
  "encoding",
  "to"
]

/**
 * A copy in which every number is finite. Effect writes any other as a number or one of the strings "NaN" and
 * "Infinity", without its description and its bounds, and a model would take that offer.
 */
const withFiniteNumbers = (root: SchemaAST.AST): SchemaAST.AST => {
  const copies = new Map<object, object>()
  const copy = (node: unknown): unknown => {
    if (Array.isArray(node)) return node.map(copy)
    if (!Predicate.isObject(node)) return node
    if (copies.has(node)) return copies.get(node)
    const own: object = Object.assign(Object.create(Object.getPrototypeOf(node)), node)
    copies.set(node, own)
    for (const key of PARTS) if (key in node) Reflect.set(own, key, copy(Reflect.get(node, key)))
    if (!SchemaAST.isAST(node)) return own
    if (node._tag === "Suspend") return Object.assign(own, { thunk: () => copy(node.thunk()) })
    return node._tag === "Number" ? Object.assign(own, { checks: [Schema.isFinite(), ...(node.checks ?? [])] }) : own
  }
  // A copy has the type of its original.
  return copy(root) as SchemaAST.AST
}

const withoutNoise = (key: string, value: unknown): unknown => {
  const isOpen = key === "additionalProperties" && value === true
  const isNoBound =
    /^m(in|ax)imum$/.test(key) && Predicate.isNumber(value) && Math.abs(value) === Number.MAX_SAFE_INTEGER
  return isOpen || isNoBound ? undefined : value
}

const jsonSchemaOf = ({ ast }: Schema.Top): object => {
  // To Effect an empty struct is anything but null, and providers want an object.
  if (ast._tag === "Objects" && ast.propertySignatures.length + ast.indexSignatures.length === 0) {
    return { type: "object", properties: {} }
  }
  const { schema, definitions } = Schema.toJsonSchemaDocument(Schema.make(withFiniteNumbers(ast)))
  const document = Record.isEmptyRecord(definitions) ? schema : { ...schema, $defs: definitions }
  return JSON.parse(JSON.stringify(SchemaRoot.inlined(document), withoutNoise))
}

const NOT_FINITE = /"Infinity" \| "-Infinity" \| "NaN"/

const shapeOf = (schema: Schema.Codec<unknown, unknown>): Shape.Shape<unknown> => {
  const codec = Schema.toCodecJson(schema)
  const format = SchemaIssue.makeFormatterStandardSchemaV1()
  const asEither = Result.match({
    onSuccess: Either3.right<unknown>,
    onFailure: Either3.left<Schema.SchemaError>
  })
  const decode = Schema.decodeUnknownResult(codec, { errors: "all" })
  const encode = Schema.encodeUnknownResult(codec)
  return Shape.make({
    jsonSchema: jsonSchemaOf(schema),
    decode: (json) => asEither(decode(json)),
    encode: (value) => asEither(encode(value)),
    issues: ({ issue }) =>
      format(issue).issues.map(({ path = [], message }) => ({
        path: path.map((step) => (typeof step === "object" ? step.key : step)),
        message: message.replace(NOT_FINITE, "number").replace("number | number", "number")
      }))
  })
}

const Shaped: Crossing = twinned(struct<Shape.Shape<unknown>>({ decode: fn([], either), encode: fn([], either) }))

const shapes = new WeakMap<object, Shape.Shape<unknown>>()

/** Where the library takes a schema or a `Shape`, and where it gives a `Shape`. */
export const shape: Crossing = (source, way) => {
  if (!Schema.isSchema(source)) return Predicate.isTagged(source, "Shape") ? Shaped(source, way) : source
  // The signatures take only schemas that need no services.
  const known = shapes.get(source) ?? shapeOf(source as Schema.Codec<unknown, unknown>)
  shapes.set(source, known)
  return known
}

const translate = (ast: SchemaAST3.AST): Schema.Codec<unknown, unknown> => {
  switch (ast._tag) {
    case "Literal":
      return ast.literal === null ? Schema.Null : Schema.Literal(ast.literal)
    case "StringKeyword":
      return Schema.String
    case "NumberKeyword":
      return Schema.Number
    case "BooleanKeyword":
      return Schema.Boolean
    case "UndefinedKeyword":
      return Schema.Undefined
    case "UnknownKeyword":
      return Schema.Unknown
    case "Union":
      return Schema.Union(ast.types.map(translate))
    case "TupleType":
      return Schema.Array(Schema.Union(ast.rest.map(({ type }) => translate(type))))
    case "TypeLiteral": {
      const [index] = ast.indexSignatures
      if (index !== undefined) return Schema.Record(Schema.String, translate(index.type))
      const fields = ast.propertySignatures.map(({ name, type, isOptional }) => {
        const field = translate(type)
        return [String(name), isOptional ? Schema.optionalKey(field) : field] as const
      })
      return Schema.Struct(Record.fromEntries(fields))
    }
    default:
      throw new Error(`A ${ast._tag} of Effect 3 has no translation.`)
  }
}

/** One of the core's schemas of plain JSON, as a schema of Effect 4. */
export const schema: Crossing = (self) =>
  Schema3.isSchema(self) ? Schema.suspend(() => translate(SchemaAST3.encodedAST(self.ast))) : self
