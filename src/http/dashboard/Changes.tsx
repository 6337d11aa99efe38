import type { VNode } from "preact"
import { useMemo, useState } from "preact/hooks"
import type { Event } from "../../index.js"
import type { Changes as Stored } from "../Api.js"
import type { Client } from "./Client.js"
import { useReader } from "./Reader.js"
import { Exact, Message } from "./Text.js"

interface Props {
  readonly client: Client
  readonly id: string
  readonly worktree: string
  readonly events: ReadonlyArray<Event>
}

interface File {
  readonly name: string
  readonly lines: ReadonlyArray<string>
  readonly hunksAt: number
}

/** A patch of at most this many lines is shown unfolded. */
const SHORT_LINES = 200
const MAY_WRITE = new Set<Event["_tag"]>(["ToolFinished", "StepFinished", "Checked", "Notified", "Ended"])
const LINE_KINDS: Partial<Record<string, string>> = { "+": "added", "-": "removed", "@": "hunk" }

const filesOf = (patch: string): ReadonlyArray<File> =>
  patch
    .split(/(?:^|\n)diff --git /)
    .slice(1)
    .map((part) => {
      const [header = "", ...lines] = part.split("\n")
      const name = /^"?a\/(.*?)"? "?b\/\1"?$/s.exec(header)?.[1] ?? header.replace(/^a\/(.*) b\//s, "$1 → ")
      const hunksAt = lines.findIndex((line) => line.startsWith("@@"))
      return { name, lines, hunksAt: hunksAt < 0 ? lines.length : hunksAt }
    })

const FileChanges = ({ file, isShort }: { readonly file: File; readonly isShort: boolean }): VNode => {
  const [isOpen, setOpen] = useState(isShort)
  const hunks = file.lines.slice(file.hunksAt)
  const facts = file.lines.slice(0, file.hunksAt).filter((line) => !/^(index|---|\+\+\+) /.test(line))
  const count = (sign: string): number => hunks.filter((line) => line.startsWith(sign)).length
  return (
    <details open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <code>
          <Exact text={file.name} />
        </code>
        <span class="added">+{count("+")}</span>
        <span class="removed">−{count("-")}</span>
      </summary>
      {isOpen && (
        <pre class="box patch" tabIndex={0}>
          {[...facts, ...hunks].map((line, index) => (
            <span key={index} class={index < facts.length ? "hunk" : LINE_KINDS[line.charAt(0)]}>
              <Exact text={`${line}\n`} />
            </span>
          ))}
        </pre>
      )}
    </details>
  )
}

const Patch = ({ changes }: { readonly changes: typeof Stored.Type }): VNode => {
  const { patch, isCut, untracked, hasSubmodules } = changes
  const files = useMemo(() => {
    const isShort = patch.split("\n", SHORT_LINES + 1).length <= SHORT_LINES
    return filesOf(patch).map((file, index) => (
      <FileChanges key={`${index} ${file.name}`} file={file} isShort={isShort} />
    ))
  }, [patch])
  return (
    <>
      {isCut && (
        <p class="flag">
          <Message text={`This is only the start. \`subagents diff\` shows all ${changes.files.length} files.`} />
        </p>
      )}
      {files.length === 0 ? <p>No file that git tracks has changed.</p> : files}
      {hasSubmodules && <p class="flag">It has also changed a submodule.</p>}
      {untracked.length > 0 && (
        <p class="flag">
          It also has what git does not track: <Exact text={untracked.join(", ")} />
        </p>
      )}
    </>
  )
}

/** What a run has changed in its worktree. It is read again after each event that may have written there. */
export const Changes = ({ client, id, worktree, events }: Props): VNode => {
  const version = useMemo(() => events.filter(({ _tag }) => MAY_WRITE.has(_tag)).length, [events])
  const { value, problem } = useReader([{ id, version }], () => client.changes(id)).get(id) ?? {}
  const absent = worktree.includes(id)
    ? "Its worktree is gone: it was merged, removed or empty."
    : "It works in its parent's worktree."
  return (
    <section class="changes" aria-labelledby="changes">
      <h3 id="changes">Changes</h3>
      {problem && (
        <p class="problem">
          <Message text={problem} />
        </p>
      )}
      {value === undefined && !problem && <p class="aside">Reading…</p>}
      {value === null && <p>{absent}</p>}
      {value && <Patch changes={value} />}
      {value && <p class="aside">In {worktree.slice(Math.max(0, worktree.lastIndexOf(".subagents")))}</p>}
    </section>
  )
}
