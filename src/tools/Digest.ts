import { createHash } from "node:crypto"
import * as Fs from "node:fs/promises"
import * as Path from "node:path"
import * as Effect from "effect/Effect"
import * as Disk from "./Disk.js"

// Running a script or git rewrites these, with no change to what the folder provides.
const SKIPPED: ReadonlySet<string> = new Set([".git", ".subagents", "__pycache__"])

/** A short digest, by which to tell later whether a text has changed. */
export const ofText = (text: string): string => createHash("sha256").update(text).digest("base64url").slice(0, 16)

const ofFile = async (path: string, signal: AbortSignal): Promise<string> => {
  const hash = createHash("sha256").update("file\0")
  for await (const chunk of Disk.chunks(path, signal)) hash.update(chunk)
  return hash.digest("hex")
}

const ofFolder = async (path: string, signal: AbortSignal): Promise<string> => {
  const hash = createHash("sha256").update("folder\0")
  const entries = await Fs.readdir(path, { withFileTypes: true })
  for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    if (SKIPPED.has(entry.name)) continue
    const child = Path.join(path, entry.name)
    // A link to a folder is not entered, since it may lead back up.
    const digest = entry.isSymbolicLink()
      ? await ofFile(child, signal).catch(() => Fs.readlink(child))
      : await ofPath(child, signal)
    hash.update(`${entry.name}\0${digest}\0`)
  }
  return hash.digest("hex")
}

const ofPath = async (path: string, signal: AbortSignal): Promise<string | undefined> => {
  signal.throwIfAborted()
  const stats = await Fs.stat(path).catch(() => undefined)
  if (stats === undefined) return undefined
  return (stats.isDirectory() ? ofFolder : ofFile)(path, signal).catch(() => "unreadable")
}

/** A digest of a file's content, or of the names and contents below a folder. `undefined` if the path does not exist. */
export const of = (root: string, path: string): Effect.Effect<string | undefined> =>
  Effect.promise((signal) => ofPath(Path.resolve(root, path), signal))
