import type { ComponentChildren, VNode } from "preact"
import { useLayoutEffect, useRef, useState } from "preact/hooks"

interface Props {
  readonly class?: string
  /** While this is false, it cannot be pressed at all. */
  readonly isReady: boolean
  readonly onPress: () => void
  readonly children: ComponentChildren
}

const STILL_MS = 1000
const LOOK_MS = 100

/** Where it lies in the page. Scrolling is the person's own act, and does not count. */
const placeOf = (element: Element | null): string =>
  element instanceof HTMLElement ? `${element.offsetLeft},${element.offsetTop} ${placeOf(element.offsetParent)}` : ""

/**
 * A button that a press meant for something else cannot reach. It works only once it has stood still, in a visible tab,
 * for a second without being pressed. Give it a new `key` whenever its meaning changes.
 */
export const GuardedButton = ({ class: kind, isReady, onPress, children }: Props): VNode => {
  const element = useRef<HTMLButtonElement>(null)
  const [isArmed, setArmed] = useState(false)
  // Not state: two presses can come before the page is drawn again.
  const [guard] = useState(() => ({ isArmed: false, isPressEarly: false, place: "", timer: 0 }))

  const arm = (isSo: boolean): void => {
    guard.isArmed = isSo
    setArmed(isSo)
  }
  const restart = (): void => {
    arm(false)
    clearTimeout(guard.timer)
    guard.place = placeOf(element.current)
    if (!document.hidden) guard.timer = window.setTimeout(() => arm(true), STILL_MS)
  }
  const look = (): void => {
    if (placeOf(element.current) !== guard.place) restart()
  }
  useLayoutEffect(() => {
    restart()
    const looking = window.setInterval(look, LOOK_MS)
    document.addEventListener("visibilitychange", restart)
    return () => {
      clearInterval(looking)
      clearTimeout(guard.timer)
      document.removeEventListener("visibilitychange", restart)
    }
  }, [])

  const begin = (): void => {
    look()
    guard.isPressEarly = !guard.isArmed
  }
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key !== "Enter" && event.key !== " ") return
    if (event.repeat) event.preventDefault()
    else begin()
  }
  const onClick = (): void => {
    look()
    const isMeant = isReady && guard.isArmed && !guard.isPressEarly
    guard.isPressEarly = false
    restart()
    if (isMeant) onPress()
  }

  // A `disabled` button would lose the focus, and would not hear the presses that come too early.
  return (
    <button
      ref={element}
      type="button"
      class={kind}
      aria-disabled={!(isArmed && isReady)}
      onPointerDown={begin}
      onKeyDown={onKeyDown}
      onClick={onClick}
    >
      {children}
    </button>
  )
}
