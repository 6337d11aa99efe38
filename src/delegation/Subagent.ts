import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import { givenKey, keyAt } from "../admission/Briefing.js"
import * as Policy from "../admission/Policy.js"
import type * as Agent from "../agent/Agent.js"
import * as LoopTool from "../agent/LoopTool.js"
import * as Text from "../run/Text.js"
import * as ChildControl from "../runtime/ChildControl.js"
import type { Parent } from "../runtime/Runtime.js"
import type { Child } from "../runtime/run/Children.js"
import * as Launch from "../runtime/start/Launch.js"
import * as Shape from "../tools/Shape.js"
import * as ChildAccess from "./ChildAccess.js"
import * as Roster from "./Roster.js"

const DESCRIPTION = [
  "Launches a subagent, which sees only `task`. Block if you would only wait; run_in_background gives a handle at once.",
  "Batch small jobs, not one subagent a file, and do yourself what a few calls can do."
].join(" ")

const Input = Shape.from(
  Schema.Struct({
    agent: Schema.String,
    task: Schema.String,
    model: Schema.optional(Schema.String),
    run_in_background: Schema.optional(Schema.Boolean),
    attachments: Schema.optional(Schema.Array(Schema.String).annotations({ description: "File paths" })),
    items: Schema.optional(
      Schema.Array(
        Schema.Unknown.annotations({ jsonSchema: { anyOf: [{ type: "string" }, { type: "object" }] } })
      ).annotations({ description: "A run for each, as {{item}} or {{item.field}} in `task`" })
    ),
    key: Schema.optional(Schema.String.annotations({ description: "A repeated key gives the same run" }))
  })
)

const loopTool: LoopTool.LoopTool<Parent> = LoopTool.make({
  name: "subagent",
  description: DESCRIPTION,
  input: Input,
  // Every launch has a key, its own or its call's, so running the call again finds the same children.
  repeatable: () => true,
  answer: (input, parent: Parent, callContext) =>
    Effect.gen(function* () {
      const { task, items, attachments } = input
      const agent = yield* Policy.agentNamed(input.agent, parent.delegates)
      if (items?.length === 0 && task.includes("{{")) return yield* LoopTool.refuse("`items` is empty.")
      const key = input.key ? givenKey(input.key) : callContext.key
      const assignments = items?.length
        ? items.map((item, index) => ({ task, item, key: key && keyAt(key, index), ...(input.key && { index }) }))
        : [{ task, key }]
      const launch = { agent, assignments, model: input.model || undefined, attachments, byModel: true }
      const wait = (launched: ReadonlyArray<Child>): Effect.Effect<LoopTool.Answer, { readonly message: string }> => {
        callContext.about?.(launched)
        const all = Effect.forEach(launched, (child) => ChildControl.ending(parent, child))
        const waited = callContext.wait("children", parent.children.awaiting(launched, all))
        return Effect.map(waited, (endings) => ({ text: "", endings }))
      }
      if (!input.run_in_background) {
        return yield* callContext.isDetached
          ? Effect.flatMap(Launch.launch(parent, launch), wait)
          : Launch.tied(parent, launch, wait)
      }
      const launched = yield* Launch.launch(parent, launch)
      callContext.about?.(launched)
      const handles = launched.map(({ handle, ending }) => (ending ? handle : `${handle} (already ended)`))
      const next = callContext.isDetached
        ? Roster.howToWait(launched)
        : "You will be told of each ending, also if you end your turn."
      return { text: `Launched ${agent.name} as ${handles.join(", ")}. ${next}` }
    }).pipe(ChildAccess.asResult)
})

const describe = (
  { name, description, model: written, input, fork, settings }: Agent.Any,
  usesModel: boolean,
  { id, model: inherited }: Parent
): string => {
  const model = written === "inherit" ? inherited : written
  const choice = Predicate.isString(model)
    ? ""
    : ` Give \`model\`: ${model?.join(" or ") ?? "an alias or provider/id"}.`
  return [
    `- ${name}: ${Text.line(description, 600)}`,
    usesModel ? choice : "",
    // A session's own conversation is its host's, and no fork gets it.
    fork && id !== null ? " It also sees this conversation so far." : "",
    settings.maxTotal < Infinity ? ` At most ${settings.maxTotal} runs.` : "",
    input === undefined ? "" : ` \`task\` is JSON of this schema: ${JSON.stringify(input.jsonSchema)}`
  ].join("")
}

/** The `subagent` tool, with the agents to choose from in its description. */
export const toolFor = (parent: Parent): LoopTool.LoopTool<Parent> => ({
  ...loopTool,
  // They may be a vote, so they run. Those with a key are one run.
  onDuplicate: ({ key }) =>
    key
      ? undefined
      : "This call is identical to an earlier one of this turn, and started a run of its own. Launch a task twice only to compare the answers.",
  spec: {
    ...loopTool.spec,
    description: [
      `${DESCRIPTION} Agents:`,
      ...parent.delegates.map((agent) => describe(agent, parent.runtime.kindOf(agent).usesModel, parent))
    ].join("\n")
  }
})
