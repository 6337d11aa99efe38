import type { VNode } from "preact"
import { useLayoutEffect, useMemo } from "preact/hooks"
import type { Event, RunRecord } from "../../index.js"
import { type Actions, useActions } from "./Actions.js"
import { Approval } from "./Approval.js"
import * as Characters from "./Characters.js"
import type { Action } from "./Client.js"
import { Composer } from "./Composer.js"
import { draftKey, Signal, waitsOf } from "./Signal.js"
import { Message } from "./Text.js"

interface Props {
  readonly actions: Actions
  readonly record: RunRecord
  readonly events: ReadonlyArray<Event>
  readonly now: number
  readonly isConnected: boolean
  readonly isDismissed: boolean
  /** Told when a button that may have the focus is about to go. */
  readonly onSpent: () => void
}

/** What a person can do to a run as it stands. It grows upwards, so a note moves no button. */
export const Controls = ({ actions, record, events, now, isConnected, isDismissed, onSpent }: Props): VNode => {
  useActions(actions)
  const { id, approvals } = record
  const [request] = approvals
  // A value that was being typed when its wait ended stays in view.
  const signals = useMemo(() => waitsOf(events), [events]).filter(
    (wait) => wait.isOpen || actions.drafts.get(draftKey(id, wait)).text !== ""
  )

  const note = actions.noteOn(id)
  const isOutdated = note?.isOutdated?.(record) === true
  useLayoutEffect(() => {
    if (isOutdated) actions.say(id, undefined)
  }, [isOutdated, note])

  const act = async (action: Action, body?: Readonly<Record<string, unknown>>): Promise<boolean> => {
    const pressed = document.activeElement
    const isTaken = await actions.act(id, action, body)
    // A person who has gone on to type somewhere keeps the focus there.
    const isIdle = document.activeElement === pressed || document.activeElement === document.body
    if (isTaken && isIdle && (action === "signal" || !(pressed instanceof HTMLTextAreaElement))) onSpent()
    return isTaken
  }

  return (
    <div class="controls">
      <p role="status" class={`note ${note?.kind ?? ""}`}>
        {note && !isOutdated && <Message text={note.text} />}
      </p>
      {actions.drafts.get(id).sending.map((text, index) => (
        <p key={index} class="sending">
          <b>Sending…</b> {Characters.prose(text)}
        </p>
      ))}
      {signals.map((wait) => (
        <Signal
          key={`signal ${wait.key}`}
          actions={actions}
          id={id}
          wait={wait}
          now={now}
          onSend={(value) => act("signal", { key: wait.key, value })}
        />
      ))}
      {request && (
        <Approval
          key={`approval ${request.id}`}
          request={request}
          behind={approvals.length - 1}
          isConnected={isConnected}
          onDecide={(action) => act(action, { approval: request.id })}
        />
      )}
      <Composer key="composer" actions={actions} record={record} isDismissed={isDismissed} act={act} />
    </div>
  )
}
