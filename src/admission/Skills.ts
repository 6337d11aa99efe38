import * as Fs from "node:fs/promises"
import * as Path from "node:path"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Text from "../run/Text.js"
import type * as Problem from "../text/Problem.js"
import * as TextFile from "../text/TextFile.js"

/** An Agent Skill: a folder with a `SKILL.md`. */
export interface Skill {
  readonly name: string
  readonly description: string
  /** The absolute path of its `SKILL.md`. */
  readonly file: string
  /** The real path of its folder. */
  readonly folder: string
  /** The real path of its `SKILL.md`, which a manager of dotfiles keeps elsewhere. */
  readonly realFile: string
}

const FILE = /^skill\.md$/i
const MAX_MEGABYTES = 1
/** The format's own limit. */
const MAX_DESCRIPTION_CHARS = 1024
/** Collections sort their skills into categories. */
const MAX_DEPTH = 3

const filesIn = async (folder: string, depth: number): Promise<ReadonlyArray<string>> => {
  const names = (await Fs.readdir(folder)).sort()
  const own = names.find((name) => FILE.test(name))
  if (own !== undefined) return [Path.join(folder, own)]
  const below = depth === 0 ? [] : names.filter((name) => !name.startsWith(".") && name !== "node_modules")
  return (await Promise.all(below.map((name) => filesIn(Path.join(folder, name), depth - 1).catch(() => [])))).flat()
}

/** The `SKILL.md` files at and below a folder. */
export const find = (folder: string): Effect.Effect<ReadonlyArray<string>, Problem.Problem> =>
  Effect.tryPromise({ try: () => filesIn(folder, MAX_DEPTH), catch: TextFile.unreadable })

/** Reads a skill. One that only a person may invoke gives nothing. */
export const read: (file: string) => Effect.Effect<Skill | undefined, Problem.Problem> = Effect.fnUntraced(
  function* (file) {
    // It brings the YAML parser, which few programs need.
    const FrontMatter = yield* Effect.promise(() => import("../text/FrontMatter.js"))
    const { fields = [] } = yield* Effect.flatMap(TextFile.read(file, MAX_MEGABYTES), FrontMatter.parse)
    const text = (key: string): string => {
      const value = fields.find((field) => FrontMatter.canonical(field.key) === key)?.value
      return typeof value === "string" || typeof value === "boolean" ? String(value).trim() : ""
    }
    if (text("disablemodelinvocation") === "true") return undefined
    const description = Text.line(text("description"), MAX_DESCRIPTION_CHARS)
    if (description === "") {
      return yield* Either.left({
        line: 1,
        message: 'It has no "description" in its front matter, which says when to use it.'
      })
    }
    const [folder, realFile] = yield* Effect.tryPromise({
      try: () => Promise.all([Fs.realpath(Path.dirname(file)), Fs.realpath(file)]),
      catch: TextFile.unreadable
    })
    return {
      name: Text.line(text("name") || Path.basename(Path.dirname(file)), 64),
      description,
      file,
      folder,
      realFile
    }
  }
)
