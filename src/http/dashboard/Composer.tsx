import type { VNode } from "preact"
import type { RunRecord } from "../../index.js"
import type { Actions } from "./Actions.js"
import type { Action } from "./Client.js"
import { GuardedButton } from "./GuardedButton.js"
import { TextBox } from "./TextBox.js"

interface Props {
  readonly actions: Actions
  readonly record: RunRecord
  readonly isDismissed: boolean
  /** Acts on the run, and gives whether the server took it. */
  readonly act: (action: Action, body?: Readonly<Record<string, unknown>>) => Promise<boolean>
}

/** The message box, and the buttons that steer, abort, resume and dismiss. */
export const Composer = ({ actions, record, isDismissed, act }: Props): VNode => {
  const { id, round, status } = record
  const { drafts } = actions
  const isLive = record.cause === null
  const hasModel = record.model !== null
  const isQuestion = status === "blocked"
  const stage = `${round} ${isLive ? "live" : status}`
  const isIdle = actions.noteOn(id)?.kind !== "pending"
  const warn = (text: string): void =>
    actions.say(id, { text, kind: "problem", isOutdated: (later) => later.round > round })

  const onText = (text: string): void =>
    drafts.update(id, (before) => (before.text === "" ? { text, stage } : { text }))
  const steer = (): void => {
    if (drafts.get(id).text.trim() !== "") void actions.steer(id)
  }
  const resume = async (): Promise<void> => {
    const { text } = drafts.get(id)
    const isBlank = text.trim() === ""
    if (isBlank && isQuestion && hasModel) return warn("The answer is empty. Type one, or dismiss the question.")
    if (await act("resume", isBlank ? { round } : { round, text })) drafts.spend(id, text)
  }
  // A resume spends money. Enter makes one only with a text that was begun as the answer to this very question.
  const onEnter = (): void => {
    const draft = drafts.get(id)
    if (isLive) steer()
    else if (!isQuestion || (draft.text !== "" && draft.stage !== stage))
      warn("The run has ended, so nothing was sent. To start it again with this message, press Resume.")
    else if (isIdle) void resume()
  }

  const endedHint = isQuestion ? "Answer its question" : "Add a message, if you like"
  return (
    <div class="composer">
      {hasModel && (
        <TextBox
          label="Message"
          hint={isLive ? "Tell it something" : endedHint}
          text={drafts.get(id).text}
          onText={onText}
          onEnter={onEnter}
        />
      )}
      {isLive && hasModel && (
        <button type="button" onClick={steer}>
          Steer
        </button>
      )}
      {isLive ? (
        <GuardedButton key={stage} class="danger" isReady onPress={() => void act("abort")}>
          Abort
        </GuardedButton>
      ) : (
        <GuardedButton key={stage} isReady={isIdle} onPress={() => void resume()}>
          Resume
        </GuardedButton>
      )}
      {isQuestion && !isDismissed && (
        <GuardedButton key={`dismiss ${stage}`} isReady={isIdle} onPress={() => void act("dismiss", { round })}>
          Dismiss
        </GuardedButton>
      )}
    </div>
  )
}
