// Lists what the entry points export, with signatures, from the built declarations.
import { readFileSync } from "node:fs"
import path from "node:path"
import { SyntaxKind } from "typescript/unstable/ast"
import { API, SymbolFlags } from "typescript/unstable/sync"
import { isDecoded, speller } from "./spelling.mjs"

const NAMED = SymbolFlags.Interface | SymbolFlags.TypeAlias | SymbolFlags.Class
const PROJECT = path.resolve("scripts/tsconfig.api.json")

const entries = Object.entries(JSON.parse(readFileSync("package.json", "utf8")).exports).flatMap(([at, { types }]) =>
  types === undefined ? [] : { name: `effect-subagents${at.slice(1)}`, file: path.resolve(types) }
)

const descendants = (node, found = []) => {
  node.forEachChild((child) => void descendants(child, found).push(child))
  return found
}

/** One line for what is short, and else one for each member. */
const layOut = (declaration) => {
  const line = declaration
    .replace(/\/\*\*.*?\*\//gs, "")
    .replace(/import\("effect\/(?!Types|Cause)(\w+)"\)/g, "$1")
    .replace(/import\("[^"]+"\)\.|\b(export|declare) |\bprivate [^;]*;/g, "")
    .replace(/\s+/g, " ")
    .replace(/;(?= \}|$)| \{ \}$/g, "")
  if (line.length <= 120) return line
  let depth = 0
  return line.replace(/=>|[<([{}\])>]|; | \| (?=\{)/g, (token, at) => {
    if ("<([{".includes(token)) depth++
    if ("}])>".includes(token)) depth--
    if (token === " | ") return depth === 0 ? "\n  | " : token
    if (line.startsWith("class ") ? line.includes("TaggedError") : line.includes("} | {")) return token
    if (token === "; " && depth === 1) return "\n  "
    return token === "{" && depth === 1 && !line.slice(0, at).includes("{") ? "{\n " : token
  })
}

/** The declarations of each entry point, the types that they mention and nobody can name, and what has no comment. */
export const exported = () => {
  const api = new API({ cwd: process.cwd() })
  const { checker, program } = api.updateSnapshot({ openProject: PROJECT }).getProject(PROJECT)
  const target = (symbol) => (symbol.flags & SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol)
  const nodesOf = (symbol) => symbol.declarations.map((handle) => handle.resolve())
  const isOurs = (symbol) => symbol.declarations.some((handle) => !handle.path.includes("/node_modules/"))
  const names = new Map()
  const decoded = new Map()
  const mentioned = new Set()
  const undocumented = []

  const mention = (node) => {
    const identifiers = descendants(node).filter(({ kind }) => kind === SyntaxKind.Identifier)
    for (const symbol of checker.getSymbolAtLocation(identifiers).flatMap((found) => (found ? target(found) : []))) {
      if (symbol.flags & NAMED && isOurs(symbol) && !symbol.name.endsWith("_base")) mentioned.add(symbol)
    }
  }

  const spell = speller(checker, { readable: true })

  /** A decoded type, with names for the exported types that are nested in it. */
  const abbreviate = (type) => {
    const whole = spell(type)
    const parts = [...decoded].map(([part, name]) => [spell(part), name]).filter(([part]) => part !== whole)
    return parts
      .sort(([a], [b]) => b.length - a.length)
      .reduce((text, [part, name]) => text.replaceAll(part, name), whole)
  }

  const signature = (symbol, node, name) => {
    const text = node.getText()
    if (isDecoded(node)) {
      return `type ${name} = ${abbreviate(checker.getDeclaredTypeOfSymbol(symbol))}`
    }
    if (node.kind === SyntaxKind.VariableDeclaration && symbol.flags & SymbolFlags.TypeAlias) {
      if (text.includes(": Schema.")) return `const ${name}: Schema<${name}>`
    }
    mention(node)
    const own = text.replace(new RegExp(`\\b${symbol.name}\\b`), name)
    if (node.kind === SyntaxKind.VariableDeclaration) return `const ${own}`
    // The compiler moves what a class extends into a constant beside it.
    return own.replace(/\b\w+_base\b/, (base) => {
      const [declared] = nodesOf(checker.resolveName(base, SymbolFlags.Value, node))
      mention(declared)
      const tag = /^new <A.*?_tag: ("\w+")/s.exec(declared.type.getText())?.[1]
      return tag === undefined ? declared.type.getText() : `TaggedError(${tag})`
    })
  }

  const isValue = (node) => node.kind === SyntaxKind.VariableDeclaration

  /** Names the exports of a module. Their lines are written later, when every type has its name. */
  const list = (module, prefix) =>
    checker
      .getExportsOfModule(module)
      .toSorted((a, b) => (a.name < b.name ? -1 : 1))
      .flatMap((alias) => {
        const [symbol, name] = [target(alias), prefix + alias.name]
        const [way] = nodesOf(alias)
        if (symbol.flags & SymbolFlags.ValueModule && symbol.name.startsWith('"')) {
          if (!way.parent.jsDoc?.length) undocumented.push(name)
          return list(symbol, `${name}.`)
        }
        if (names.has(symbol)) return () => `export { ${names.get(symbol)} as ${name} }`
        names.set(symbol, name)
        if (symbol.getDocumentationComment(checker) === "") undocumented.push(name)
        const isTypeOnly = alias !== symbol && (way.isTypeOnly || way.parent.parent.isTypeOnly)
        const nodes = nodesOf(symbol).filter((node) => !(isTypeOnly && isValue(node)))
        if (nodes.some(isDecoded)) decoded.set(checker.getDeclaredTypeOfSymbol(symbol), name)
        return nodes.map((node) => () => layOut(signature(symbol, node, name)))
      })

  const sections = entries
    .map(({ name, file }) => [name, list(checker.getSymbolAtLocation(program.getSourceFile(file)), "")])
    .map(([title, lines]) => ({ title, lines: lines.map((write) => write()) }))
  const unnamed = []
  // The set grows as it is read.
  for (const symbol of mentioned) {
    if (names.has(symbol)) continue
    const nodes = nodesOf(symbol)
    const name = `${path.basename(nodes[0].getSourceFile().fileName, ".d.ts")}.${symbol.name}`
    unnamed.push(...nodes.map((node) => layOut(signature(symbol, node, name))))
  }
  api.close()
  return { sections, unnamed: [...new Set(unnamed)].sort((a, b) => (a < b ? -1 : 1)), undocumented }
}
