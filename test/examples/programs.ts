import { execFile } from "node:child_process"
import { promisify } from "node:util"
import { SHORT_LIVED } from "../support/flags.js"

/** Runs Node, and gives what it printed. A failure shows all its output. */
export const node = (...args: Array<string>) =>
  promisify(execFile)(process.execPath, [...SHORT_LIVED, ...args]).then(
    ({ stdout, stderr }) => stdout + stderr,
    (error) => Promise.reject(new Error(`${error.message}\n${error.stdout}`))
  )

/** Compiles a project. */
export const tsc = (project: string) => node("node_modules/typescript/bin/tsc", "--project", project)
