import { rmSync } from "node:fs"

/** Removes the bytecode that compile-cache.cjs kept of earlier builds. */
export const setup = (): void => rmSync("node_modules/.cache/bytecode", { recursive: true, force: true })
