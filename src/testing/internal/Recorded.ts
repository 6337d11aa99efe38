import type { Model } from "../../model/Model.js"
import type { Step } from "../Step.js"

/** What a fixture knows of its models and their answers, and a script cannot say. */
export interface Recorded {
  readonly traits: (model: string) => Pick<Model, "announcesCalls" | "priced">
  /** Plays the stored answer that these steps stand for, unless a fault has changed them. */
  readonly play: (
    steps: ReadonlyArray<Step>,
    ...call: Parameters<Model["call"]>
  ) => ReturnType<Model["call"]> | undefined
}
