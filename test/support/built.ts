import * as path from "node:path"
import type { Plugin } from "vitest/config"

const folder = (name: string) => path.resolve(import.meta.dirname, "../..", name) + path.sep
const [SOURCE, BUILT] = [folder("src"), folder("dist")]

/** Gives tests the last build in place of the source. Node loads it directly, which is quicker than through Vite. */
export const built: Plugin = {
  name: "built",
  enforce: "pre",
  config: () => ({
    test: { server: { deps: { external: [new RegExp(`^${BUILT.replace(/\W/g, "\\$&")}.*\\.js$`)] } } }
  }),
  resolveId: (specifier, importer) => {
    if (importer === undefined || !specifier.startsWith(".")) return undefined
    const file = path.resolve(path.dirname(importer), specifier)
    // The dashboard and the command's version exist only in bundles.
    const isBuilt = file.startsWith(SOURCE) && !/\/(dashboard|cli)\//.test(file.slice(SOURCE.length - 1))
    return isBuilt ? BUILT + file.slice(SOURCE.length) : undefined
  }
}
