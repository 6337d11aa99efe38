import { type BigIntStats, constants } from "node:fs"
import * as Fs from "node:fs/promises"
import * as Effect from "effect/Effect"
import * as Thrown from "../run/Thrown.js"
import * as Encoding from "./Encoding.js"
import { explain, ToolError } from "./Tool.js"

/** Why a file cannot be used, as the end of a sentence. `attempt` supplies its start. */
export class Unusable extends Error {}

const REASONS: Readonly<Record<string, string>> = {
  ENOENT: "it does not exist. Check the path.",
  ENOTDIR: "a part of the path is a file, not a folder.",
  EISDIR: "it is a folder, not a file.",
  EACCES: "permission is denied.",
  EPERM: "permission is denied.",
  ELOOP: "its symbolic links form a loop.",
  ENAMETOOLONG: "the name is too long.",
  ENOSPC: "the disk is full.",
  EROFS: "the file system is read-only.",
  ERR_INVALID_ARG_VALUE: "it is not a valid path.",
  ERR_ENCODING_INVALID_ENCODED_DATA: Encoding.UNDECODABLE
}

const CHUNK_BYTES = 256 * 1024

/** Runs file operations. A failure reads `Cannot <action>: <reason>`. */
export const attempt = <A>(action: string, work: (signal: AbortSignal) => Promise<A>): Effect.Effect<A, ToolError> =>
  Effect.tryPromise({
    try: work,
    catch: (error) => new ToolError({ message: `Cannot ${action}: ${REASONS[Thrown.code(error)] ?? explain(error)}` })
  })

/** The operation's result, or `undefined` if its path does not exist. */
export const ifExists = <A>(operation: Promise<A>): Promise<A | undefined> =>
  operation.catch((error: unknown) => (Thrown.code(error) === "ENOENT" ? undefined : Promise.reject(error)))

/** The status of a regular file. Anything else is refused unopened: opening a FIFO or a device can block. */
export const statFile = async (path: string): Promise<BigIntStats> => {
  const stats = await Fs.stat(path, { bigint: true })
  if (stats.isFile()) return stats
  throw new Unusable(stats.isDirectory() ? REASONS["EISDIR"] : "it is not a regular file.")
}

/** A regular file's bytes, a bounded piece at a time. */
export async function* chunks(path: string, signal: AbortSignal): AsyncGenerator<Buffer> {
  const { size } = await statFile(path)
  const length = Math.min(Math.max(Number(size), 4096), CHUNK_BYTES)
  const file = await Fs.open(path, constants.O_RDONLY | constants.O_NONBLOCK)
  try {
    while (true) {
      signal.throwIfAborted()
      const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(length), 0, length)
      if (bytesRead === 0) return
      yield buffer.subarray(0, bytesRead)
    }
  } finally {
    await file.close()
  }
}

/** The reason for refusing what is over this size. */
export const tooLarge = (maxBytes: number): Unusable =>
  new Unusable(`it is too large. The limit is ${maxBytes / 2 ** 20} MiB.`)

/** A whole regular file, unless it is larger than the limit, which may depend on how it starts. */
export const bytes = async (path: string, limit: (head: Buffer) => number, signal: AbortSignal): Promise<Buffer> => {
  const pieces: Array<Buffer> = []
  let size = 0
  for await (const chunk of chunks(path, signal)) {
    const maxBytes = limit(pieces[0] ?? chunk)
    size += chunk.length
    if (size > maxBytes) throw tooLarge(maxBytes)
    pieces.push(chunk)
  }
  return Buffer.concat(pieces)
}

/** A file's first bytes, which tell what it is. */
export const head = async (path: string, signal: AbortSignal): Promise<Buffer> => {
  for await (const chunk of chunks(path, signal)) return chunk
  return Buffer.alloc(0)
}

/** A text file, a bounded piece at a time. A binary file is refused. So is an invalid byte, unless `lossy` makes it U+FFFD. */
export async function* text(path: string, signal: AbortSignal, { lossy = false } = {}): AsyncGenerator<string> {
  let decoder: InstanceType<typeof TextDecoder> | undefined
  for await (const chunk of chunks(path, signal)) {
    decoder ??= new TextDecoder(Encoding.sniff(chunk), { fatal: !lossy })
    const isBinary = decoder.encoding === "utf-8" && chunk.includes(0)
    const piece = isBinary ? "\0" : decoder.decode(chunk, { stream: true })
    if (piece.includes("\0")) throw new Unusable("it is a binary file, not text.")
    yield piece
  }
  yield decoder?.decode() ?? ""
}

/** The real paths of those that exist. */
export const realPaths = async (paths: ReadonlyArray<string>): Promise<ReadonlyArray<string>> =>
  (await Promise.all(paths.map((path) => Fs.realpath(path).catch(() => [])))).flat()

/** Those of the paths that lead to one kind of thing. */
export const ofKind = async (
  paths: ReadonlyArray<string>,
  test: "isFile" | "isDirectory" | "isSocket"
): Promise<ReadonlyArray<string>> => {
  const stats = await Promise.all(paths.map((path) => Fs.stat(path).catch(() => undefined)))
  return paths.filter((_, index) => stats[index]?.[test]())
}
