import * as fs from "node:fs"
import * as Path from "node:path"
import * as Effect from "effect/Effect"
import * as Thrown from "../../run/Thrown.js"
import { StoreError } from "../Store.js"

const OUR_FOLDER = ".subagents"
// SQLite takes a one-byte file for an empty database, and would write over it.
const SMALLEST_DATABASE_BYTES = 512

/** The refusal to use what is at `path` as a store. */
export const refusal = (path: string, why: string): StoreError =>
  new StoreError({ message: `Cannot open the store at ${path}: ${why}. It was left as it is. Choose another path.` })

/** Does something to the store's files or folders. */
export const attempt = <A>(path: string, f: () => A): Effect.Effect<A, StoreError> =>
  Effect.try({
    try: f,
    catch: (error) => {
      const why = Thrown.message(error)
      const advice = "Check the path, its permissions and the free space."
      return new StoreError({ message: `Cannot use the store at ${path}: ${why}. ${advice}` })
    }
  })

/** Whether nothing was ever stored at `path`. */
export const isBlank = (path: string): Effect.Effect<boolean, StoreError> =>
  attempt(path, () => {
    const stats = fs.statSync(path, { throwIfNoEntry: false })
    return stats === undefined || (stats.isFile() && stats.size === 0)
  })

const ignoreInGit = (folder: string): void => {
  const gitignore = Path.join(folder, ".gitignore")
  if (Path.basename(folder) === OUR_FOLDER && !fs.existsSync(gitignore)) {
    fs.writeFileSync(gitignore, "*\n", { mode: 0o600 })
  }
}

/** Creates the store's file and its folders if they are missing, and gives its path with no symlink in it. */
export const prepare = (path: string, isForWriting = true): Effect.Effect<string, StoreError> =>
  Effect.gen(function* () {
    const stats = yield* attempt(path, () => {
      // Never open a file that exists: closing it would drop every lock that this process holds on it.
      if (!fs.existsSync(path)) {
        fs.mkdirSync(Path.dirname(path), { recursive: true, mode: 0o700 })
        fs.closeSync(fs.openSync(path, "a", 0o600))
      }
      return fs.statSync(path)
    })
    if (!stats.isFile()) return yield* refusal(path, stats.isDirectory() ? "it is a folder" : "it is not a file")
    if (stats.size > 0 && stats.size < SMALLEST_DATABASE_BYTES) {
      return yield* refusal(path, "it is not a SQLite database")
    }
    return yield* attempt(path, () => {
      if (isForWriting) ignoreInGit(Path.dirname(path))
      return fs.realpathSync(path)
    })
  })
