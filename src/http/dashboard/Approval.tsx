import type { VNode } from "preact"
import { useLayoutEffect, useRef, useState } from "preact/hooks"
import type { PendingApproval } from "../../index.js"
import * as Characters from "./Characters.js"
import { GuardedButton } from "./GuardedButton.js"
import { Arguments, argumentsOf, Exact } from "./Text.js"

interface Props {
  readonly request: PendingApproval
  /** How many more requests wait behind it. */
  readonly behind: number
  readonly isConnected: boolean
  /** Gives whether the server took the decision. */
  readonly onDecide: (action: "approve" | "deny") => Promise<boolean>
}

const SLACK_PX = 2
/** A line stays in view from one page to the next. */
const OVERLAP_PX = 20

/** One request for approval. It cannot be approved before its end has been in view. */
export const Approval = ({ request, behind, isConnected, onDecide }: Props): VNode => {
  // Each read of the record brings a copy, and the first stays the one that is shown.
  const [{ tool, input, hasHidden }] = useState(() => ({
    ...request,
    hasHidden: [request.tool, ...argumentsOf(request.input).flat()].some(Characters.hasHidden)
  }))
  const box = useRef<HTMLDivElement>(null)
  const [fits, setFits] = useState(false)
  const [wasScrolledToEnd, setScrolledToEnd] = useState(false)
  const [isDecided, setDecided] = useState(false)

  useLayoutEffect(() => {
    const element = box.current
    if (element === null) return undefined
    const measure = (): void => setFits(element.scrollHeight - element.clientHeight < SLACK_PX)
    const observer = new ResizeObserver(measure)
    observer.observe(element)
    measure()
    return () => observer.disconnect()
  }, [])
  const onScroll = ({ currentTarget: element }: { readonly currentTarget: HTMLElement }): void => {
    if (element.scrollHeight - element.scrollTop - element.clientHeight < SLACK_PX) setScrolledToEnd(true)
  }
  const pageDown = (): void => box.current?.scrollBy({ top: box.current.clientHeight - OVERLAP_PX })
  const decide = (action: "approve" | "deny"): void => {
    setDecided(true)
    void onDecide(action).then(setDecided)
  }
  const isOpen = isConnected && !isDecided

  return (
    <div class="request approval" role="group" aria-labelledby="approval">
      <h3 id="approval">
        May it use{" "}
        <code>
          <Exact text={tool} />
        </code>
        ?
      </h3>
      {hasHidden && <p class="flag">It holds hidden characters, which are marked.</p>}
      <div ref={box} class="box" role="region" aria-label="Arguments" tabIndex={0} onScroll={onScroll}>
        <Arguments input={input} />
      </div>
      {!fits && (
        <p class={wasScrolledToEnd ? "more" : "more flag"}>
          {wasScrolledToEnd ? "It is longer than its box." : "There is more. Read to the end to approve."}
          <button type="button" onClick={pageDown}>
            Show more
          </button>
        </p>
      )}
      <div class="buttons">
        <GuardedButton class="primary" isReady={isOpen && (fits || wasScrolledToEnd)} onPress={() => decide("approve")}>
          Approve
        </GuardedButton>
        <GuardedButton isReady={isOpen} onPress={() => decide("deny")}>
          Deny
        </GuardedButton>
        {behind > 0 && <span class="aside">{behind} more after this</span>}
      </div>
    </div>
  )
}
