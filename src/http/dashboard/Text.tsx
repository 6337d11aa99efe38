import type { VNode } from "preact"
import { useMemo } from "preact/hooks"
import * as Characters from "./Characters.js"

/** A text for checking: each hidden character is marked, so that it differs from the same escape typed out. */
export const Exact = ({ text }: { readonly text: string }): VNode => (
  <>{Characters.split(text).map((piece, index) => (index % 2 === 0 ? piece : <mark key={index}>{piece}</mark>))}</>
)

/** A message of the page or the server, whose backticks stand for code. It is not for what a model or a person wrote. */
export const Message = ({ text }: { readonly text: string }): VNode => (
  <>
    {Characters.prose(text)
      .split(/`([^`\n]+)`/)
      .map((piece, index) => (index % 2 === 0 ? piece : <code key={index}>{piece}</code>))}
  </>
)

/** A call's arguments as names and texts. */
export const argumentsOf = (input: unknown): ReadonlyArray<readonly [name: string, text: string]> => {
  const isMap = typeof input === "object" && !Array.isArray(input)
  return Object.entries(isMap ? (input ?? {}) : { input }).map(([name, value]) => [
    name.replaceAll("\n", "\\n"),
    typeof value === "string" && value.trim() !== "" ? value : (JSON.stringify(value, null, 2) ?? "")
  ])
}

/** A call's arguments. Names stand apart and lines are numbered, so no value can pass for another argument. */
export const Arguments = ({ input }: { readonly input: unknown }): VNode =>
  useMemo(
    () => (
      <dl class="arguments">
        {argumentsOf(input).map(([name, text], index) => {
          const lines = text.split(/(?<=\n)/)
          return (
            <div key={index}>
              <dt>
                <Exact text={name} />
                {lines.length > 1 && <i> {lines.length} lines</i>}
              </dt>
              <dd class={lines.length > 1 ? "numbered" : undefined}>
                {lines.map((line, number) => (
                  <span key={number}>
                    <Exact text={line} />
                  </span>
                ))}
              </dd>
            </div>
          )
        })}
      </dl>
    ),
    [input]
  )
