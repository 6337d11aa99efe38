import type { VNode } from "preact"
import { useLayoutEffect, useRef } from "preact/hooks"

interface Props {
  readonly label: string
  readonly hint: string
  readonly text: string
  readonly onText: (text: string) => void
  readonly onEnter: () => void
}

/** A box that grows with its text. Shift and Enter make a new line. */
export const TextBox = ({ label, hint, text, onText, onEnter }: Props): VNode => {
  const element = useRef<HTMLTextAreaElement>(null)
  useLayoutEffect(() => {
    const box = element.current
    if (box === null) return
    box.style.height = ""
    if (text !== "") box.style.height = `${box.scrollHeight + box.offsetHeight - box.clientHeight}px`
  }, [text])
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return
    event.preventDefault()
    if (!event.repeat) onEnter()
  }
  return (
    <textarea
      ref={element}
      rows={1}
      aria-label={label}
      placeholder={hint}
      value={text}
      onInput={(event) => onText(event.currentTarget.value)}
      onKeyDown={onKeyDown}
    />
  )
}
