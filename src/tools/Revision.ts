import { type BigIntStats, constants } from "node:fs"
import * as Fs from "node:fs/promises"
import * as Path from "node:path"
import * as Effect from "effect/Effect"
import { Locks } from "../actor/Locks.js"
import * as Authors from "./Authors.js"
import type { Place } from "./Confinement.js"
import * as Disk from "./Disk.js"
import * as Draft from "./Draft.js"
import * as Encoding from "./Encoding.js"
import * as Invocation from "./Invocation.js"
import * as Marks from "./Marks.js"
import * as Memo from "./Memo.js"
import type { Caller, ToolError } from "./Tool.js"

/** One change to a file. */
export interface Change {
  /** Words a failure: `Cannot <verb> <path>`. */
  readonly verb: string
  /** It discards the old content, so the caller must have seen that if it is somebody else's. */
  readonly overwrites: boolean
  /** Writes the file's whole new content to `draft`, once `vet` has passed the text that the model gave. */
  readonly write: (draft: string, file: Target) => Promise<void>
}

/** The file that a change is being made to. */
export interface Target {
  readonly exists: boolean
  readonly signal: AbortSignal
  readonly vet: (written: string, replaced: string) => Promise<void>
}

/** The most of a file that a change holds in memory. */
export const MAX_FILE_BYTES: number = 16 * 1024 * 1024

const viewsOf = Memo.weak<Caller, Map<string, string>>(() => new Map())
const locks = new Locks()

const versionOf = ({ ino, size, mtimeNs }: BigIntStats): string => `${ino}:${size}:${mtimeNs}`

/** Notes the version of a file that a caller has seen. */
export const remember = (caller: Caller, place: Place, stats: BigIntStats): void => {
  viewsOf(caller).set(place.real, versionOf(stats))
}

/** An interrupt would free the lock while the write went on. */
const exclusively = <A, E>(path: string, effect: Effect.Effect<A, E>): Effect.Effect<A, E> =>
  locks.with(path, Effect.uninterruptible(effect))

/** The text of the file at hand, and of each that the caller has read or written. */
async function* filesSeen(caller: Caller, place: Place, signal: AbortSignal): AsyncGenerator<string> {
  for (const path of new Set([place.real, ...viewsOf(caller).keys()])) {
    yield await Disk.bytes(path, () => MAX_FILE_BYTES, signal).then(
      (bytes) => Encoding.decode(bytes) ?? "",
      () => ""
    )
  }
}

const replace = Effect.fnUntraced(function* (caller: Caller, place: Place, change: Change) {
  const { run } = yield* Invocation.Current
  const action = `${change.verb} ${place.name}`
  const before = yield* Disk.attempt(action, () => Disk.ifExists(Disk.statFile(place.real)))
  const view = viewsOf(caller).get(place.real)
  const isStale = before !== undefined && view !== undefined && view !== versionOf(before)
  const isRivals =
    before !== undefined &&
    view === undefined &&
    (yield* Authors.hasRival(place.real, Number(before.mtimeMs), caller.run, run))

  yield* Disk.attempt(action, async (signal) => {
    if (isStale && change.overwrites) {
      throw new Disk.Unusable("it has changed since you last read or wrote it. Read it again, or use edit_file.")
    }
    if (isRivals && change.overwrites) {
      throw new Disk.Unusable(
        "another run wrote it, and you have not read it. Read it, append, or choose another path."
      )
    }
    // A rename needs no permission on the file that it replaces.
    if (before !== undefined) await Fs.access(place.real, constants.W_OK)
    const vet: Target["vet"] = (written, replaced) =>
      Marks.check(run, { written, replaced }, () => filesSeen(caller, place, signal))
    await Draft.use(Path.dirname(place.real), async (draft) => {
      await change.write(draft, { exists: before !== undefined, signal, vet })
      if (before !== undefined) await Fs.chmod(draft, Number(before.mode) & 0o7777)
      const after = await Disk.statFile(draft)
      await Fs.rename(draft, place.real)
      Authors.add(place.real, { run: caller.run, family: run.family }, change.overwrites || before === undefined)
      // An edit does not show the caller what others wrote.
      if (!isStale && !isRivals) remember(caller, place, after)
    })
  })
})

/** Makes a change: atomically, keeping the file's mode, and one at a time for each file in the whole process. */
export const commit = (caller: Caller, place: Place, change: Change): Effect.Effect<void, ToolError> =>
  exclusively(place.real, replace(caller, place, change))
