// Bundles the command, which then starts several times faster than from hundreds of modules.
// Usage: node scripts/bundle.mjs [FOLDER]. The folder must be one from which node_modules can be found.
import { chmodSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { build } from "esbuild"
import { notices } from "./licences.mjs"

const outdir = process.argv[2] ?? "dist/bin"
rmSync(outdir, { recursive: true, force: true })

const forNode = {
  outdir,
  bundle: true,
  metafile: true,
  platform: "node",
  target: "node20",
  external: ["better-sqlite3"],
  define: { PACKAGE_VERSION: JSON.stringify(JSON.parse(readFileSync("package.json", "utf8")).version) },
  logLevel: "warning"
}

const BRIEF_COMMANDS = ["ps", "show", "send", "abort", "wait", "approve", "deny", "signal"]
const BRIEF_MODULES = new RegExp(
  `import\\(("[^"]*/(?:${BRIEF_COMMANDS.join("|")}|Program|Remote|sqlite)\\.js")\\)`,
  "gi"
)

/** Keeps only what the brief commands use. Their `import()`s become static, since esbuild prunes nothing behind one. */
const onlyBrief = {
  name: "only-brief",
  setup: ({ onLoad, onResolve, resolve }) => {
    onLoad({ filter: /\.ts$/ }, ({ path }) => {
      const imports = []
      const code = readFileSync(path, "utf8").replace(BRIEF_MODULES, (_, module, at) => {
        imports.push(`import * as module${at} from ${module}`)
        return `Promise.resolve(module${at})`
      })
      return { contents: [...imports, code].join("\n"), loader: "ts" }
    })
    onResolve({ filter: /./ }, async ({ path, kind, importer, resolveDir, pluginData }) => {
      if (pluginData || /node_modules/.test(importer)) return undefined
      if (kind === "dynamic-import") return { external: true }
      if (kind !== "import-statement" || !path.startsWith(".")) return undefined
      return { ...(await resolve(path, { kind, resolveDir, pluginData: true })), sideEffects: false }
    })
  }
}

const command = await build({
  ...forNode,
  entryPoints: ["src/cli/main.ts"],
  splitting: true,
  format: "esm",
  outExtension: { ".js": ".mjs" },
  // Some dependencies are CommonJS, and require Node's own modules.
  banner: {
    js: 'import { createRequire as __createRequire } from "node:module"; const require = __createRequire(import.meta.url);'
  }
})
const brief = await build({
  ...forNode,
  entryPoints: { brief: "src/cli/main.ts" },
  format: "cjs",
  // Only `createRequire` is given it, which takes a path too.
  define: { ...forNode.define, "import.meta.url": "__filename" },
  minify: true,
  plugins: [onlyBrief]
})
await build({
  ...forNode,
  entryPoints: { subagents: "src/cli/bin.ts" },
  format: "cjs",
  define: {
    BRIEF_COMMANDS: JSON.stringify(BRIEF_COMMANDS),
    BRIEF_BUNDLE: '"./brief.js"',
    FULL_BUNDLE: '"./main.mjs"'
  },
  external: [...forNode.external, "./brief.js", "./main.mjs"]
})
writeFileSync(`${outdir}/package.json`, '{ "type": "commonjs" }\n')
const dashboard = await build({
  metafile: true,
  entryPoints: ["index.html", "main.tsx", "style.css", "icon.svg"].map((name) => `src/http/dashboard/${name}`),
  outdir: `${outdir}/dashboard`,
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2023",
  loader: { ".html": "copy", ".svg": "copy" },
  banner: { js: "/*! Includes Preact, (c) 2015-present Jason Miller, under the MIT licence. */" },
  logLevel: "warning"
})
writeFileSync(`${outdir}/LICENSES.txt`, notices("The command and its dashboard", command, brief, dashboard))
chmodSync(`${outdir}/subagents.js`, 0o755)
