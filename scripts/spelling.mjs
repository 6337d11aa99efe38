// Writes out the types that are derived from schemas.
import { SyntaxKind } from "typescript/unstable/ast"
import { NodeBuilderFlags, SymbolFlags } from "typescript/unstable/sync"

const WHOLE = NodeBuilderFlags.NoTruncation | NodeBuilderFlags.InTypeAlias

/** How the declaration of such a type ends once it has been written out. */
export const SPELLED = "/* decoded */;"

/** Whether a declaration is the type that a schema decodes to. */
export const isDecoded = (node) =>
  node.kind === SyntaxKind.TypeAliasDeclaration && [".Type;", SPELLED].some((end) => node.getText().endsWith(end))

/** Spells a type in an order that does not depend on the compiler's. Unless `readable`, with modifiers and comments. */
export const speller = (checker, { readable }) => {
  const field = (symbol) => {
    const comment = readable ? "" : symbol.getDocumentationComment(checker)
    const head = readable ? "" : `${comment && `\n/** ${comment} */\n`}readonly `
    const name = /^[\w$]+$/.test(symbol.name) ? symbol.name : JSON.stringify(symbol.name)
    return `${head}${name}${symbol.flags & SymbolFlags.Optional ? "?" : ""}: ${spell(checker.getTypeOfSymbol(symbol))}`
  }
  const spell = (type) => {
    if (type.isUnionType()) return type.getTypes().map(spell).sort().join(" | ").replace("false | true", "boolean")
    if (checker.isArrayType(type)) return `ReadonlyArray<${spell(checker.getTypeArguments(type)[0])}>`
    const fields = type.isObjectType() ? checker.getPropertiesOfType(type) : []
    return fields.length > 0 ? `{ ${fields.map(field).join("; ")} }` : checker.typeToString(type, undefined, WHOLE)
  }
  return spell
}
