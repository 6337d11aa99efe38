// The licence notices of the packages that a bundle holds.
import { readdirSync, readFileSync } from "node:fs"
import path from "node:path"

const noticeOf = (folder) => {
  const { name, version, license, author } = JSON.parse(readFileSync(path.join(folder, "package.json"), "utf8"))
  const texts = readdirSync(folder)
    .filter((file) => /^(licen[cs]e|copying|notice)/i.test(file))
    .map((file) => readFileSync(path.join(folder, file), "utf8").trim())
  if (texts.length === 0) {
    const readme = readdirSync(folder).find((file) => /^readme/i.test(file))
    const section = readme && /^#+ licen[cs]e\s+(.*)/ims.exec(readFileSync(path.join(folder, readme), "utf8"))?.[1]
    const by = author === undefined ? "" : ` Its author is ${author.name ?? author}.`
    texts.push(section?.trim() ?? `The licence is at https://spdx.org/licenses/${license}.html.${by}`)
  }
  return [`${name} ${version} (${license})`, ...texts].join("\n\n")
}

/** One text, from the results of esbuild's builds with `metafile`. */
export const notices = (subject, ...builds) => {
  const inputs = builds.flatMap(({ metafile }) =>
    Object.values(metafile.outputs).flatMap(({ inputs }) => Object.keys(inputs))
  )
  const folders = new Set(inputs.flatMap((input) => /.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? []))
  const sections = [`${subject} include these packages.`, ...[...folders].sort().map(noticeOf)]
  return `${sections.join(`\n\n${"-".repeat(80)}\n\n`)}\n`
}
