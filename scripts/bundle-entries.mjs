// Builds `/promise` and `/effect4`: one bundle with a private copy of Effect 3, and their declarations.
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import path from "node:path"
import { build } from "esbuild"
import { writeDeclarations } from "./declarations.mjs"
import { notices } from "./licences.mjs"

const outdir = "dist/bundled"
const manifest = JSON.parse(readFileSync("package.json", "utf8"))
rmSync(outdir, { recursive: true, force: true })

/** The source calls Effect 4 "effect4", so that both versions can be installed. To its users it is "effect". */
const usersEffect = {
  name: "users-effect",
  setup: ({ onResolve }) => onResolve({ filter: /^effect4$/ }, () => ({ path: "effect", external: true }))
}

/** `effect/Schema` imports a generator of test data for one schema that is pruned. Every start would load it. */
const withoutGenerators = {
  name: "without-generators",
  setup: ({ onLoad, onResolve }) => {
    onResolve({ filter: /^\.\/FastCheck\.js$/ }, ({ importer }) =>
      path.basename(importer) === "Schema.js" ? { path: "generators", namespace: "pruned" } : undefined
    )
    onLoad({ filter: /./, namespace: "pruned" }, () => ({ contents: "export const array = undefined" }))
  }
}

const bundle = await build({
  entryPoints: { promise: "src/promise/index.ts", effect4: "src/effect4/index.ts" },
  outdir,
  bundle: true,
  splitting: true,
  metafile: true,
  // Names stay, for stack traces.
  minifySyntax: true,
  minifyWhitespace: true,
  lineLimit: 200,
  format: "esm",
  platform: "node",
  target: "node20",
  external: Object.keys({ ...manifest.dependencies, ...manifest.optionalDependencies }).filter(
    (name) => !name.startsWith("@effect/")
  ),
  // Some of what Effect's packages use is CommonJS, and requires Node's own modules.
  banner: {
    js: 'import { createRequire as __createRequire } from "node:module"; const require = __createRequire(import.meta.url);'
  },
  plugins: [usersEffect, withoutGenerators],
  logLevel: "warning"
})
writeFileSync(`${outdir}/LICENSES.txt`, notices("The files in this folder", bundle))
writeDeclarations()

// Beside Effect 4 the root fails as it is linked, before any code could say why. Node's error names the file that
// asked for the missing module, so the advice is that file's path.
const root = manifest.exports["."].default
mkdirSync(path.dirname(root), { recursive: true })
writeFileSync(
  root,
  `import "effect/Either"\nexport * from "${path.posix.relative(path.dirname(root), "dist/index.js")}"\n`
)
