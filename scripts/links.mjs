// Finds the links of the README and the manual that lead nowhere.
import { existsSync, readdirSync, readFileSync } from "node:fs"
import path from "node:path"

const proseOf = (file) => readFileSync(file, "utf8").replace(/^ *```[^]*?^ *```$/gm, "")

/** As GitHub makes them of headings. */
const anchorsOf = (file) =>
  [...proseOf(file).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-")
  )

/** Every link within this folder, as `PAGE: TARGET`, and those that are dead. */
export const links = (root) => {
  const manual = readdirSync(path.join(root, "docs")).filter((name) => name.endsWith(".md"))
  const all = ["README.md", ...manual.map((name) => `docs/${name}`)].flatMap((page) =>
    [...proseOf(path.join(root, page)).matchAll(/\]\((?!https?:)([^)]+)\)/g)].map(([, target]) => {
      const [to, anchor] = target.split("#")
      const file = to === "" ? path.join(root, page) : path.join(root, path.dirname(page), to)
      return { name: `${page}: ${target}`, isDead: !existsSync(file) || (anchor && !anchorsOf(file).includes(anchor)) }
    })
  )
  return { all: all.map(({ name }) => name), dead: all.filter(({ isDead }) => isDead).map(({ name }) => name) }
}
