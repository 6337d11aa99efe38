import { expect, it } from "@effect/vitest"
import * as Labels from "../../../src/http/dashboard/Labels.js"

const deep = "deep/".repeat(12)

it.each([
  ["start", (name) => `${name}/${deep}index.ts`],
  ["middle", (name) => `${deep}${name}/${deep}index.ts`],
  ["end", (name) => `${deep}${name}`]
])("shortens long items that differ at their %s to the part that does", (_, item) => {
  const rows = ["alpha", "alps"].map((name) => ({ session: "s", parent: null, agent: "work", label: item(name) }))
  const labels = rows.map(Labels.shortener(rows))
  expect(labels.map((label) => /^…?(\w+)/.exec(label)?.[1])).toEqual(["alpha", "alps"])
  expect(labels[0]!.length).toBeLessThan(40)
})
