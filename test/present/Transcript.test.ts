import { expect, it } from "@effect/vitest"
import { Cause } from "../../src/index.js"
import * as Transcript from "../../src/present/Transcript.js"

it("shows streamed text once: until its reply replaces it, or for good if none came", () => {
  const events = [
    { _tag: "ModelCalled" },
    { _tag: "Streamed", text: "Cut " },
    { _tag: "Streamed", text: "short" },
    { _tag: "ModelCalled" },
    { _tag: "Streamed", text: "Who" },
    { _tag: "Steered", text: "Hurry" },
    { _tag: "ModelReplied", parts: [{ _tag: "Text", text: "Whole" }] }
  ]
  const texts = (count: number) => Transcript.of(events.slice(0, count), Cause.describe).map(({ body }) => body)
  expect(texts(6)).toEqual(["Cut short", "Hurry", "Who"])
  expect(texts(7)).toEqual(["Cut short", "Hurry", "Whole"])
})

it("tells a denied call from one that ran and printed the same words", () => {
  const finished = {
    _tag: "ToolFinished",
    call: 0,
    name: "act",
    status: "error",
    text: "act was denied, and did not run: no"
  }
  const started = { _tag: "ToolStarted", call: 0, name: "act", purpose: null }
  const denied = { _tag: "ApprovalDecided", approved: false, reason: "no" }
  const title = (...events) => Transcript.of(events, Cause.describe).at(-1)?.title
  expect(title(denied, finished)).toBe("Not run: act was denied")
  expect(title(started, denied, finished)).toBe("Not run: act was denied")
  expect(title(started, finished)).toBe("Error from act")
})
