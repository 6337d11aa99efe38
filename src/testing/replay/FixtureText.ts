import * as Either from "effect/Either"
import * as ParseResult from "effect/ParseResult"
import * as Schema from "effect/Schema"
import { Event } from "../../run/Event.js"
import * as Text from "../../run/Text.js"
import * as Thrown from "../../run/Thrown.js"
import type { Problem } from "../../text/Problem.js"
import * as TextFile from "../../text/TextFile.js"

const FORMAT = 1
const REMAKE = "Write it again with `subagents replay ID --save FILE`, or with Fixture.write."

const Run = Schema.Struct({ id: Schema.String, events: Schema.Array(Event) })
type Runs = ReadonlyArray<typeof Run.Type>

const isFixture = Schema.is(Schema.Struct({ fixture: Schema.Number }))
const decode = Schema.decodeUnknownEither(Schema.Struct({ runs: Schema.Array(Run) }))

/** An editor or a reader of text files could take these for line ends or for colour codes. */
const UNSAFE = /[\u007f-\u009f\u2028\u2029]/g

/** A fixture's file. With an event a line, a diff shows what has changed. */
export const print = (runs: Runs): string => {
  const printed = runs.map(
    ({ id, events }) =>
      `  {"id":${JSON.stringify(id)},"events":[\n${events.map((event) => `    ${JSON.stringify(event)}`).join(",\n")}\n  ]}`
  )
  const text = `{"fixture":${FORMAT},"runs":[\n${printed.join(",\n")}\n]}\n`
  return text.replace(UNSAFE, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`)
}

/** What keeps these journals from being played, if anything does. */
export const flaw = (runs: Runs): string | undefined => {
  const positions = new Map(runs.map(({ id }, index) => [id, index]))
  for (const [index, { id, events }] of runs.entries()) {
    const [first, second] = events
    if (first?._tag !== "Launched" || first.id !== id || second?._tag !== "Briefed")
      return `the events of ${id} do not begin with its Launched and Briefed`
    if (positions.get(id) !== index) return `it has ${id} twice`
    if ((positions.get(first.parent ?? "") ?? -1) >= index) return `${id} does not come after its parent`
  }
  return runs.length === 0 ? "it has no runs" : undefined
}

const damaged = (why: string, line?: number): Problem => ({
  line,
  message: `The fixture is damaged: ${Text.line(why, 200).replace(/\.$/, "")}. ${REMAKE}`
})

const notJson = (text: string, error: unknown): Problem => {
  const position = /at position (\d+)/.exec(Thrown.message(error))?.[1]
  const why = "it is not whole and valid JSON"
  return damaged(why, position === undefined ? undefined : TextFile.lineAt(text, Number(position)))
}

const misfit = (error: ParseResult.ParseError): Problem => {
  const { path, message } = ParseResult.ArrayFormatter.formatErrorSync(error)[0] ?? { path: [], message: "" }
  return damaged(`${path.map(String).join(".")}: ${path.at(-1) === "_tag" ? "no such kind is known" : message}`)
}

/** The runs in a fixture's file. */
export const parse = (text: string): Either.Either<{ readonly runs: Runs }, Problem> =>
  Either.gen(function* () {
    const foreign: Problem = { line: undefined, message: `It is not a fixture. ${REMAKE.replace("it again", "one")}` }
    const json = yield* Either.try({
      try: (): unknown => JSON.parse(text),
      catch: (error) => (text.includes('"fixture"') ? notJson(text, error) : foreign)
    })
    if (!isFixture(json)) return yield* Either.left(foreign)
    if (json.fixture > FORMAT) {
      const message = `A newer version wrote it (format ${json.fixture}, and this one knows ${FORMAT}). Upgrade.`
      return yield* Either.left({ line: undefined, message })
    }
    const { runs } = yield* Either.mapLeft(decode(json), misfit)
    const why = flaw(runs)
    return why === undefined ? { runs } : yield* Either.left(damaged(why))
  })
