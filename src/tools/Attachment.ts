import * as Path from "node:path"
import type * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import type { Image } from "../run/Message.js"
import * as Confinement from "./Confinement.js"
import * as Disk from "./Disk.js"
import * as Encoding from "./Encoding.js"
import * as Images from "./Images.js"
import { ToolError } from "./Tool.js"

/** A file, ready for a prompt. */
export type Attachment =
  | { readonly _tag: "Text"; readonly name: string; readonly text: string }
  | { readonly _tag: "Image"; readonly image: Image }

/** A text or an image that is in no file, such as an upload. */
export interface Bytes {
  /** What the prompt calls it. */
  readonly name: string
  readonly bytes: Uint8Array
}

/** Where an attachment may come from. */
export interface Options {
  /** A relative path starts here. */
  readonly root: string
  /** A model named the path, so it must lie inside the root. */
  readonly confined: boolean
}

const MAX_TEXT_BYTES = 1024 * 1024

const isPdf = (head: Buffer): boolean => head.toString("latin1", 0, 5) === "%PDF-"

const limitOf = (head: Buffer): number => (Images.typeOf(head) ? Images.MAX_BYTES : MAX_TEXT_BYTES)

const read = async (name: string, bytes: Buffer): Promise<Attachment> => {
  if (Images.typeOf(bytes)) return { _tag: "Image", image: await Images.prepare(name, bytes) }
  const text = isPdf(bytes) ? undefined : Encoding.decode(bytes)
  if (text !== undefined) return { _tag: "Text", name, text }
  throw new Disk.Unusable("it is binary. Use text in UTF-8 or UTF-16, or a PNG, JPEG, GIF or WebP image.")
}

/** Takes bytes as it would a file that holds them. */
export const fromBytes = (given: Bytes): Effect.Effect<Attachment, ToolError> => {
  if (!(Predicate.isString(given?.name) && given.bytes instanceof Uint8Array)) {
    return new ToolError({ message: "An attachment must be a path, or { name, bytes } with a Uint8Array." })
  }
  return Disk.attempt(`attach ${given.name}`, async () => {
    const bytes = Buffer.from(given.bytes.buffer, given.bytes.byteOffset, given.bytes.length)
    if (bytes.length > limitOf(bytes)) throw Disk.tooLarge(limitOf(bytes))
    return read(given.name, bytes)
  })
}

/** Reads a text file or an image, told apart by content. It fails in words that name the file. */
export const prepare = (path: string, { root, confined }: Options): Effect.Effect<Attachment, ToolError> => {
  const absolute = Path.resolve(root, path)
  const name = absolute.startsWith(root + Path.sep) ? Path.relative(root, absolute) : path
  return Disk.attempt(`attach ${name}`, async (signal): Promise<Attachment> => {
    const real = confined ? (await Confinement.locate(root, path)).real : absolute
    return read(name, await Disk.bytes(real, limitOf, signal))
  })
}
