// Writes the declarations of the entry points that have a private Effect 3. From the compiler's own, it copies what an
// entry point can reach, and translates each type of Effect 3 by a table. One that has no row fails the build.
import { mkdirSync, writeFileSync } from "node:fs"
import path from "node:path"
import { SyntaxKind } from "typescript/unstable/ast"
import { API, SymbolFlags } from "typescript/unstable/sync"
import { isDecoded, SPELLED, speller } from "./spelling.mjs"

const PROJECT = path.resolve("scripts/tsconfig.declarations.json")
const DIST = path.resolve("dist")

const UNITS = ["milli", "second", "minute", "hour", "day", "week"].flatMap((unit) => [`"${unit}"`, `"${unit}s"`])

const inEffect4 = (module, name) => (args) =>
  `import("effect/${module}").${name}${args.length > 0 ? `<${args.join(", ")}>` : ""}`

const unchanged = (names) => Object.fromEntries(names.map((name) => [name, inEffect4(...name.split("."))]))

/** Each gives the text for a type of Effect 3, from that of its arguments. */
const ENTRIES = {
  promise: {
    from: "promise/index.d.ts",
    error: "Error",
    types: {
      "Duration.DurationInput": () => `(number | \`\${number} \${${UNITS.join(" | ")}}\`)`,
      // Only as the member of a history that is left out.
      "Exit.Exit": () => "unknown"
    }
  },
  effect4: {
    from: "effect4/Names.d.ts",
    error: 'import("effect/Cause").YieldableError',
    schema: (type) => `import("effect/Schema").Codec<${type}>`,
    types: {
      ...unchanged(["Context.Context", "Effect.Effect", "Exit.Exit", "Layer.Layer", "Redacted.Redacted"]),
      ...unchanged(["Schedule.Schedule", "Scope.Scope", "Stream.Stream"]),
      "Context.ReferenceClass": (args) => inEffect4("Context", "Reference")(args.slice(2)),
      "Context.Tag.Service": ([tag]) => `${tag}["Service"]`,
      "Context.TagClass": inEffect4("Context", "ServiceClass"),
      "Duration.DurationInput": inEffect4("Duration", "Input"),
      "Effect.Effect.Context": inEffect4("Effect", "Services"),
      "Effect.Effect.Success": inEffect4("Effect", "Success"),
      "Either.Either": inEffect4("Result", "Result"),
      "FastCheck.Arbitrary": inEffect4("Arbitrary", "Arbitrary"),
      "Schema.Schema": ([type]) => inEffect4("Schema", "Codec")([type, "unknown"])
    }
  }
}

const children = (node, found = []) => {
  node.forEachChild((child) => void found.push(child))
  return found
}

const statementOf = (node) => (node.parent.kind === SyntaxKind.SourceFile ? node : statementOf(node.parent))

const commentOf = (node) => (node.jsDoc?.length ? `${node.jsDoc.at(-1).getText()}\n` : "")

const write = ({ checker, program }, name, { from, error, schema, types }) => {
  const spell = speller(checker, { readable: false })
  const nodesOf = (symbol) => symbol.declarations.map((handle) => handle.resolve())
  const isModule = (symbol) => symbol.flags & SymbolFlags.ValueModule && symbol.name.startsWith('"')
  /** The statements to write, by file and by position. */
  const files = new Map()

  /** Keeps a statement, or one part of an import or an export. */
  const keep = (node, text) => {
    const { fileName } = node.getSourceFile()
    const kept = files.get(fileName) ?? files.set(fileName, new Map()).get(fileName)
    if (!kept.has(node.end)) kept.set(node.end, "").set(node.end, text())
  }

  const keepLink = (node) => {
    const statement = statementOf(node)
    const isExport = statement.kind === SyntaxKind.ExportDeclaration
    const isTypeOnly = statement.isTypeOnly || statement.importClause?.getText().startsWith("type ")
    const part = node.getText().startsWith("*") ? node.getText() : `{ ${node.getText()} }`
    const source = statement.moduleSpecifier ? ` from ${statement.moduleSpecifier.getText()}` : ""
    keep(
      node,
      () => `${commentOf(statement)}${isExport ? "export" : "import"}${isTypeOnly ? " type" : ""} ${part}${source};`
    )
    return isTypeOnly || node.isTypeOnly
  }

  /** Keeps what a name stands for, and the imports and exports on the way there. */
  const reach = (symbol, asValue, from) => {
    const [first] = nodesOf(symbol)
    if (first === undefined) return
    const { fileName } = first.getSourceFile()
    if (/node_modules\/(effect|@effect)\//.test(fileName)) {
      throw new Error(
        `${name} reaches Effect 3's ${symbol.name}, from ${from.getSourceFile().fileName}: ${from.parent.getText()}`
      )
    }
    if (!fileName.startsWith(DIST)) return
    if (symbol.flags & SymbolFlags.Alias) {
      const isTypeOnly = keepLink(first)
      const isExport = statementOf(first).kind === SyntaxKind.ExportDeclaration
      const next = checker.getImmediateAliasedSymbol(symbol)
      const wanted = asValue && !(isExport && isTypeOnly)
      return isExport && isModule(next) ? reachAll(next, wanted) : reach(next, wanted, from)
    }
    for (const node of nodesOf(symbol)) {
      if (node.kind === SyntaxKind.SourceFile || (node.kind === SyntaxKind.VariableDeclaration && !asValue)) continue
      const statement = statementOf(node)
      if (statement === node || node.kind === SyntaxKind.VariableDeclaration) {
        // A schema and its type share one comment.
        const comment = commentOf(statement) || commentOf(statementOf(first))
        keep(statement, () => comment + declare(symbol, node, statement))
      }
    }
  }

  const reachAll = (module, asValue) => {
    const [file] = nodesOf(module)
    for (const all of file.statements.filter((node) => node.getText().startsWith("export * from"))) {
      keep(all, () => all.getText())
    }
    for (const symbol of checker.getExportsOfModule(module)) reach(symbol, asValue, file)
  }

  const declare = (symbol, node, statement) => {
    const text = statement.getText()
    if (isDecoded(node))
      return text.replace(/=.*/s, () => `= ${spell(checker.getDeclaredTypeOfSymbol(symbol))} ${SPELLED}`)
    if (symbol.flags & SymbolFlags.TypeAlias && schema && /^export declare const \w+: Schema\./.test(text)) {
      return `export declare const ${symbol.name}: ${schema(symbol.name)};`
    }
    // The compiler moves what a class extends into a constant beside it.
    const tag = /^declare const \w+_base: new <A.*_tag: ("\w+")/s.exec(text)?.[1]
    if (tag === undefined) return print(statement)
    return `declare const ${symbol.name}: new <A>(fields: A) => ${error} & { readonly _tag: ${tag} } & Readonly<A>;`
  }

  const print = (node) => {
    const reference = node.typeName?.getText() ?? (node.kind === SyntaxKind.ImportType ? node.getText() : "")
    const row = types[reference.replace(/^import\("effect\/(\w+)"\)/, "$1").replace(/<.*/s, "")]
    if (row !== undefined) return row(Array.from(node.typeArguments ?? [], print))
    if (node.kind === SyntaxKind.Identifier) {
      const symbol = checker.getSymbolAtLocation(node)
      const isValue = [SyntaxKind.TypeQuery, SyntaxKind.ComputedPropertyName].some((kind) =>
        [node.parent.kind, node.parent.parent.kind].includes(kind)
      )
      const isUse = node.parent.name?.end !== node.end || node.parent.kind === SyntaxKind.PropertyAccessExpression
      if (symbol && isUse) reach(symbol, isValue || node.text.endsWith("_base"), node)
    }
    const { text } = node.getSourceFile()
    let [at, printed] = [node.getStart(), ""]
    for (const child of children(node).filter(({ pos, end }) => pos < end)) {
      printed += text.slice(at, child.getStart()) + print(child)
      at = child.end
    }
    return printed + text.slice(at, node.end)
  }

  reachAll(checker.getSymbolAtLocation(program.getSourceFile(path.join(DIST, from))), true)
  for (const [file, kept] of files) {
    const statements = [...kept].sort(([a], [b]) => a - b).map(([, text]) => text)
    const copy = path.join(DIST, "bundled", `${name}-types`, path.relative(DIST, file))
    mkdirSync(path.dirname(copy), { recursive: true })
    writeFileSync(copy, `${statements.join("\n")}\nexport {};\n`)
  }
}

/** Writes them into `dist/bundled`. */
export const writeDeclarations = () => {
  const api = new API({ cwd: process.cwd() })
  try {
    const project = api.updateSnapshot({ openProject: PROJECT }).getProject(PROJECT)
    for (const [name, entry] of Object.entries(ENTRIES)) write(project, name, entry)
  } finally {
    api.close()
  }
}
