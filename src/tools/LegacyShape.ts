import * as ArrayFormatter from "@effect/schema/ArrayFormatter"
import * as AST from "@effect/schema/AST"
import * as JSONSchema from "@effect/schema/JSONSchema"
import * as Schema from "@effect/schema/Schema"
import * as SchemaRoot from "./SchemaRoot.js"
import * as Shape from "./Shape.js"

/** Where a `Schema.Class` keeps the struct that stands for it in JSON Schema. */
const SURROGATE = Symbol.for("@effect/schema/annotation/Surrogate")

/** The old generator throws at a filter that JSON Schema cannot express. The model gets its description instead. */
const describable = (ast: AST.AST): AST.AST => {
  const inner = <A extends { readonly type: AST.AST }>(part: A): A => ({ ...part, type: describable(part.type) })
  const surrogate = ast.annotations[SURROGATE]
  // Only the library writes this annotation, and always an AST.
  const described = surrogate === undefined ? {} : { [SURROGATE]: describable(surrogate as AST.AST) }
  const annotations = { ...ast.annotations, ...described }
  switch (ast._tag) {
    case "Refinement":
      return new AST.Refinement(describable(ast.from), ast.filter, { [AST.JSONSchemaAnnotationId]: {}, ...annotations })
    case "Transformation":
      return new AST.Transformation(describable(ast.from), describable(ast.to), ast.transformation, annotations)
    case "TypeLiteral":
      return new AST.TypeLiteral(ast.propertySignatures.map(inner), ast.indexSignatures.map(inner), annotations)
    case "TupleType":
      return new AST.TupleType(ast.elements.map(inner), ast.rest.map(inner), ast.isReadonly, annotations)
    case "Union":
      return AST.Union.make(ast.types.map(describable), annotations)
    case "Suspend":
      return new AST.Suspend(() => describable(ast.f()), annotations)
    default:
      return surrogate === undefined ? ast : AST.annotations(ast, described)
  }
}

/** Makes a schema of `@effect/schema` usable as a tool's input, or an agent's input or result. */
export const fromLegacy = <A, I>(schema: Schema.Schema<A, I>): Shape.Shape<A> =>
  Shape.make({
    jsonSchema: SchemaRoot.inlined(JSONSchema.make(Schema.make(describable(schema.ast)))),
    decode: Schema.decodeUnknownEither(schema, { errors: "all" }),
    encode: Schema.encodeEither(schema),
    issues: ArrayFormatter.formatErrorSync
  })
