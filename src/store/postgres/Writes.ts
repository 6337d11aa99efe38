import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import { Slots } from "../../actor/Slots.js"
import * as Codec from "../Codec.js"
import * as Rules from "../Rules.js"
import type { Append, Service } from "../Store.js"
import * as Texts from "../Texts.js"
import type { Database } from "./Database.js"
import type { Owner } from "./Owner.js"

const { escapeText, unescapeText } = Codec

/** An append as the routine of that name takes it. */
const encode = (append: Append, texts: Texts.Outgoing): Record<string, unknown> => {
  const { endings, ...columns } = Codec.encodeAppend(append, texts)
  const { state } = append
  const { session, parent } = state
  const charge = Rules.chargeOf(append)
  return {
    id: escapeText(state.id),
    session: escapeText(session),
    parent: parent === null ? null : escapeText(parent),
    agent: escapeText(state.agent),
    delegated: state.delegated,
    live: state.cause === null,
    placement: state.placement,
    round: state.round,
    tokens: String(state.spent.tokens),
    cost: String(state.spent.costUsd),
    seq: append.expectedSeq,
    epoch: append.epoch,
    release: append.release === true,
    ends: Rules.endsRound(append),
    ...columns,
    charge: charge && { ...charge, key: escapeText(charge.key) },
    recipient: Codec.address(Rules.recipientOf(state)),
    deliver: endings.map(({ id, body }) => ({ id: escapeText(id), body })),
    collect: append.collect.map(escapeText)
  }
}

/** Few enough runs that other writes, which all wait for this one, are not held up for long. */
const inPortions = (runs: ReadonlyArray<string>): ReadonlyArray<ReadonlyArray<string>> =>
  Arr.chunksOf(runs.map(escapeText), 200)

type Writes = Pick<Service, "append" | "collect" | "post" | "retire" | "erase" | "purge" | "modify">

/** The operations that change the store. */
export const make = (db: Database, { write, rollCall }: Owner): Writes => {
  // Within one process, a queue is cheaper than swaps that fail.
  const lock = new Slots(1)
  return {
    append: Effect.fnUntraced(function* (appends) {
      if (appends.length === 0) return new Set<string>()
      const outgoing = new Texts.Outgoing()
      const batch = yield* Effect.try({
        try: () => appends.map((append) => encode(append, outgoing)),
        catch: (error) => Rules.notJson(db.name, error)
      })
      const texts = Object.fromEntries(Array.from(outgoing.byHash, ([hash, text]) => [hash, escapeText(text)]))
      const hasCharges = batch.some(({ charge }) => charge !== undefined)
      const fenced =
        outgoing.byHash.size === 0 && !hasCharges
          ? write("append", batch)
          : write(hasCharges ? "append_charges" : "append_texts", { appends: batch, texts })
      return new Set((yield* fenced).map(unescapeText))
    }),
    collect: (endings) =>
      endings.length === 0 ? Effect.void : Effect.asVoid(write("collect", endings.map(escapeText))),
    post: ({ run, command }) => write("post", { run: escapeText(run), body: JSON.stringify(command) }),
    retire: (runs, at) =>
      Effect.forEach(inPortions(runs), (portion) => write("retire", { runs: portion, at })).pipe(
        Effect.map((answers) => {
          const retired = new Set(answers.flat())
          return runs.filter((run) => retired.delete(escapeText(run)))
        })
      ),
    erase: (runs) => Effect.forEach(inPortions(runs), (portion) => write("erase", portion), { discard: true }),
    purge: Effect.zipRight(rollCall, write("purge", null)).pipe(
      Effect.flatMap((held) => (held.length === 0 ? Effect.void : Rules.stillLive(held.map(unescapeText))))
    ),
    modify: (name, f) =>
      Effect.gen(function* () {
        const key = escapeText(name)
        while (true) {
          const [cell] = yield* db.read<{ value: string }>("SELECT value FROM cells WHERE key = $1", [key])
          const [result, next] = f(cell && unescapeText(cell.value))
          const [from, to] = [cell?.value, next === undefined ? undefined : escapeText(next)]
          if (from === to || (yield* write("swap", { key, from, to }))) return result
        }
      }).pipe((swap) => lock.with(swap))
  }
}
