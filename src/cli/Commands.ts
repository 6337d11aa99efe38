// The grammar of the command line. A command's own module is loaded only when that command is run.
import { type Command, InvalidArgumentError, Option, type OptionValues } from "@commander-js/extra-typings"
import * as Argv from "./Argv.js"
import * as Defaults from "./Defaults.js"
import type { Perform } from "./Perform.js"
import { VERSION } from "./Version.js"

/** What a file in `commands/` exports. */
export interface Module<Input extends ReadonlyArray<unknown> = []> {
  readonly perform: Perform<Input>
  /** If not, a signal interrupts the command. */
  readonly handlesSignals?: boolean
}

/** Loads a command, with its options and arguments filled in. */
export type Load = () => Promise<Module>

const REMOTE = ["--remote", "Hand the runs to the workers of a PostgreSQL store."] as const
const ANY_ID = "A run, a session or a job. The start of an id is enough."
const HOST_HELP = `The address to listen on. Default: ${Defaults.HOST}.`

const command = (name: string, summary: string, more = ""): Command =>
  new Argv.Subcommand(name).summary(summary).description(`${summary} ${more}`.trim())

/** A command whose first argument names a run. */
const onRun = (name: string, summary: string, more?: string): Command<[string]> =>
  command(name, summary, more).argument("<id>", "The run's id, as ps lists it.")

/** The same, or a session or a job. */
const onAny = (name: string, summary: string, more?: string): Command<[string]> =>
  command(name, summary, more).argument("<id>", ANY_ID)

const count = (text: string): number => {
  if (/^[1-9]\d{0,8}$/.test(text)) return Number(text)
  throw new InvalidArgumentError("It must be a whole number, 1 or more.")
}

const PARALLEL = ["--parallel <N>", "Fewer runs at once than the catalog allows.", count] as const
const HALT = [
  "--halt <N>",
  "Start no more items after N in a row fail in the same way, or never with off. Default: 3, for failures that are no item's fault.",
  (text: string): number => (text === "off" ? Infinity : count(text))
] as const
const output = () =>
  new Option("--output <FORMAT>", "Print the results as JSON Lines, or as a table.").choices(["jsonl", "csv"] as const)

/** The parser for one command line. It hands the command that was named to `choose`. */
export const make = (choose: (load: Load) => void): Argv.Root => {
  const program = new Argv.Root("subagents")
    .description("Runs LLM subagents under supervision.")
    .usage("<command> [options]")
    .version(VERSION, "--version", "Print the version.")
    .helpOption("-h, --help", "Print this help.")
    .addHelpCommand("help [command]", "Prints the help of a command.")
    .allowExcessArguments(false)
    .configureHelp({ subcommandTerm: (each) => each.name() })
    .addHelpText("after", '\nStart with: subagents run "Summarise this project" --model sonnet')

  const add = <Args extends Array<unknown>, Options extends OptionValues>(
    own: Command<Args, Options>,
    load: () => Promise<Module<NoInfer<[Options, ...Args]>>>
  ): void => {
    own
      .copyInheritedSettings(program)
      .option("--json", "Print one JSON document on standard output.")
      .option("--catalog <FILE>", "The catalog. Default: subagents.yml.")
      .option("--store <PATH>", `A SQLite file or a postgres:// URL. Default: $SUBAGENTS_STORE, or ${Defaults.STORE}.`)
    own.action(() =>
      choose(async () => {
        const module = await load()
        return { ...module, perform: () => module.perform(own.opts(), ...own.processedArgs) }
      })
    )
    program.addCommand(own)
  }

  add(
    command(
      "run",
      "Gives a task to the coordinator, to one agent, or to one agent for each item of a list.",
      "It returns when every run has ended."
    )
      .argument("[task]", "What to do. With --each, {{item}} or {{item.field}} stands for the item.")
      .option("--model <MODEL>", "An alias such as sonnet, or provider/id.")
      .option("--agent <NAME>", "Launch this agent directly, with no coordinator.")
      .option("--task-file <FILE>", "Read the task from a file, or from standard input with -.")
      .option(
        "--each <FILE>",
        "With --agent: one run for each line, JSON value or row of a table. - is standard input."
      )
      .option("--job <NAME>", "Start only the items that this job has not completed as they now stand.")
      .option("--limit <N>", "Start only the first N items that would start.", count)
      .option(...PARALLEL)
      .option(...HALT)
      .addOption(output())
      .option("--detach", "Print the session and return. The runs go on without the terminal.")
      .addOption(
        new Option("--attach <FILE>", "Give a text or image file with the task. May be repeated.")
          .argParser((file, earlier: Array<string>) => [...earlier, file])
          .default<Array<string>>([], "none")
      )
      .option("--dry-run", "Check and list the launches, say what they would cost, and call no model.")
      .option("--read-only", "Nothing in the tree may write or run commands.")
      .option("--unattended", "For a scheduled job: no delegation, and approvals are denied at once.")
      .option(...REMOTE),
    () => import("./commands/Run.js")
  )
  add(
    command("ps", "Lists the runs as a tree, with what each is doing.")
      .argument("[id]", `${ANY_ID} Default: all that is not cleaned up.`)
      .option("--running", "Only the runs that have not ended.")
      .option("--failed", "Only the runs that ended without completing."),
    () => import("./commands/Ps.js")
  )
  add(
    onAny("show", "Shows a run with its task and its outcome, or a session with its failures.").option(
      "--transcript",
      "Add all that the run read and wrote."
    ),
    () => import("./commands/Show.js")
  )
  add(
    onRun("send", "Steers a live run.", "It returns as soon as the text is sure of a turn.").argument(
      "<text>",
      "The message."
    ),
    () => import("./commands/Send.js")
  )
  add(
    onAny(
      "abort",
      "Stops a run and all below it, or a whole session.",
      "Its work so far is kept, and it can be resumed."
    ),
    () => import("./commands/Abort.js")
  )
  add(
    onAny(
      "wait",
      "Waits until a run or a session has ended, and prints its outcomes.",
      "Ctrl-C leaves it alone."
    ).addOption(output()),
    () => import("./commands/Wait.js")
  )
  add(
    onAny("logs", "Prints the steps of a run or a session.").option("--follow", "Go on until it has ended."),
    () => import("./commands/Logs.js")
  )
  add(
    onAny("diff", "Prints the changes in the worktree of a run, or of each run of a session."),
    () => import("./commands/Diff.js")
  )
  add(
    onAny(
      "merge",
      "Takes the changes of completed runs from their worktrees into the workspace.",
      "A run with a conflict is left out, whole."
    ),
    () => import("./commands/Merge.js")
  )
  const decision = (name: string, summary: string) =>
    onRun(name, summary, "Of several, it takes the oldest.")
      .option("--by <NAME>", "Who decides, for the journal. Default: your user name.")
      .option("--reason <TEXT>", "Why, for the journal. The model reads the reason for a denial.")
  add(decision("approve", "Allows the call that a run is waiting to make."), () => import("./commands/Approve.js"))
  add(decision("deny", "Refuses the call that a run is waiting to make."), () => import("./commands/Deny.js"))
  add(
    onRun("signal", "Answers a run's Durable.signal, now or ahead of time.", "It returns once the signal is stored.")
      .argument("<key>", "The signal's key.")
      .argument("<json>", `Its value, such as true or '"Leeds"'.`),
    () => import("./commands/Signal.js")
  )
  add(
    command(
      "resume",
      "Continues ended runs from their transcripts, with a fresh allowance.",
      "With no id, it takes every run that a crash or a shutdown cut off."
    )
      .argument("[id]", "A run, or a session for all its runs that did not complete. Default: all that was cut off.")
      .argument("[text]", "A new message, such as the answer to the run's question.")
      .option("--model <MODEL>", "Go on with another model that its agent allows.")
      .option(...PARALLEL)
      .option(...HALT)
      .option(...REMOTE),
    () => import("./commands/Resume.js")
  )
  add(
    command("audit", "Shows what each run was handed, what came back, what it took and what kept failing.").argument(
      "[id]",
      "A run, with all below it, or a session. Default: all that is not cleaned up."
    ),
    () => import("./commands/Audit.js")
  )
  add(
    command(
      "replay",
      "Plays a stored run or session again under today's catalog, to see what would change.",
      "It calls no model, runs no tool or command, and stores nothing."
    )
      .argument("<id>", `${ANY_ID} Or the path of a fixture.`)
      .option("--scenarios <N>", "Also play it under N generated sets of faults, and exit 1 on a violation.", count)
      .option("--save <FILE>", "Write it as a fixture, for the test kit or a later replay."),
    () => import("./commands/Replay.js")
  )
  add(
    command("init", "Writes a starter catalog, and prints the settings for four coding agents."),
    () => import("./commands/Init.js")
  )
  add(
    command("gate", "Applies the catalog to Claude Code's own launches, as its hook."),
    () => import("./commands/Gate.js")
  )
  add(
    command("wake", "Wakes an idle Claude Code when a run that it launched has ended, as its hook."),
    () => import("./commands/Wake.js")
  )
  add(command("agents", "Checks the catalog and lists the agents."), () => import("./commands/Agents.js"))
  add(
    command("check", "Tries a model with one tiny real run: a tool call and a second turn.", "It stores nothing.")
      .argument("<model>", "An alias such as sonnet, or provider/id.")
      .option("--full", "Also try a result schema, a coordinator, a background launch and compaction."),
    () => import("./commands/Check.js")
  )
  add(
    command("mcp", "Offers the delegation tools to a coding agent, over MCP on standard input and output.")
      .option("--read-only", "Nothing that it launches may write or run commands.")
      .option("--longest-wait <SECONDS>", `When a call answers "still running". Default: ${Defaults.WAIT_SECONDS}.`)
      .option(...REMOTE),
    () => import("./commands/Mcp.js")
  )
  add(
    command("serve", "Serves the HTTP API and the live dashboard, for the runs of every process on the store.")
      .option("--host <HOST>", HOST_HELP)
      .option("--port <N>", `The port; 0 picks a free one. Default: ${Defaults.PORT}.`)
      .option(...REMOTE),
    () => import("./commands/Serve.js")
  )
  add(
    command(
      "worker",
      "Joins the cluster on a PostgreSQL store, and takes its share of the runs that are launched with --remote."
    )
      .option("--host <HOST>", `${HOST_HELP} Keep it on a private network.`)
      .option("--port <N>", "The port. Default: 0, which picks a free one."),
    () => import("./commands/Worker.js")
  )
  add(
    command("cleanup", "Retires the ended runs whose outcomes were delivered.")
      .option("--worktrees", "List the worktrees of ended runs instead.")
      .option("--yes", "Remove those worktrees and their branches. Work that is not merged is lost."),
    () => import("./commands/Cleanup.js")
  )
  add(
    command("purge", "Erases everything in the store.", "It is refused while a run is live.").option(
      "--yes",
      "Confirm it. This cannot be undone."
    ),
    () => import("./commands/Purge.js")
  )
  return program
}
