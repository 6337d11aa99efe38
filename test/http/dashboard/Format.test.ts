import { expect, it } from "@effect/vitest"
import * as Format from "../../../src/http/dashboard/Format.js"

it("never shows a small cost as nothing, nor an unknown one as free", () => {
  expect([null, 0, 0.00000012, 0.00042, 0.0421, 12.5].map(Format.cost)).toEqual([
    "–",
    "$0",
    "$0.00000012",
    "$0.00042",
    "$0.042",
    "$12.50"
  ])
})
