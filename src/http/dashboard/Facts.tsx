import type { VNode } from "preact"
import type { Row } from "../Board.js"
import * as Format from "./Format.js"

/** A run's figures. `denied` of its tool errors are calls that were not let run, which is no failure. */
export const Facts = ({ row, denied }: { readonly row: Row; readonly denied: number }): VNode => {
  const [own, tree] = [Format.tokens(row.usage), Format.tokens(row.treeUsage)]
  const hasModel = row.model !== null
  const facts = {
    Turns:
      hasModel &&
      (Number.isFinite(row.maxTurns) && row.round === 1 ? `${row.turns} of ${row.maxTurns}` : `${row.turns}`),
    Tokens: hasModel && `${row.usage.estimated ? "about " : ""}${Format.count(own)}`,
    Cost: hasModel && Format.cost(row.usage.costUsd),
    "Tool calls": hasModel && `${row.toolCalls}`,
    "Tool errors": row.toolErrors > denied && `${row.toolErrors - denied}`,
    "Denied calls": denied > 0 && `${denied}`,
    Retries: row.retries > 0 && `${row.retries}`,
    Round: row.round > 1 && `${row.round}`,
    "With subagents": tree > own && `${Format.count(tree)} · ${Format.cost(row.treeUsage.costUsd)}`
  }
  return (
    <dl class="facts">
      {Object.entries(facts).map(
        ([name, value]) =>
          value && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          )
      )}
    </dl>
  )
}
