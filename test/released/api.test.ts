import { readdirSync, readFileSync } from "node:fs"
import { expect, it } from "vitest"

// Each release's docs/api.txt. A signature may widen, so this holds its names; the compiler's tests hold its types.

/** Every export and member, tag and literal of a union, option of a command, and input and status of a route. */
const partsOf = (file: string) =>
  readFileSync(file, "utf8")
    .split("\n## ")
    .slice(1)
    .flatMap((section) => {
      const [title, ...declarations] = section.trim().split(/\n+(?=\S)/)
      return declarations.flatMap((text) => {
        const [name] = /^(export .*|\S+ [^\s<:]+)/.exec(text)
        const parts =
          text.match(/\w+(?=\??[:(<] ?\S)(?<=(readonly |\n {2}|static )\w+)|"[\w-]+"|--[\w-]+|\w+\.\w+\?|\b\d{3}\b/g) ??
          []
        return ["", ...parts].map((part) => `${title}: ${name} ${part}`)
      })
    })

const today = new Set(partsOf("docs/api.txt"))

it.each(readdirSync("test/released").filter((file) => file.endsWith(".txt")))(
  "all that %s names is still there",
  (file) => {
    const released = partsOf(`test/released/${file}`)
    expect(released.length).toBeGreaterThan(1000)
    expect(released.filter((part) => !today.has(part))).toEqual([])
  }
)
