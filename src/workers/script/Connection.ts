import type { ChildProcess } from "node:child_process"
import { createInterface } from "node:readline"
import { deserialize, serialize } from "node:v8"
import * as Effect from "effect/Effect"
import * as Mailbox from "effect/Mailbox"
import type * as Scope from "effect/Scope"
import * as Text from "../../run/Text.js"
import * as ProcessGroup from "../../tools/ProcessGroup.js"
import type { ToolError } from "../../tools/Tool.js"
import { guest } from "./Guest.js"
import { guestFlow } from "./GuestFlow.js"
import type { Down, Up } from "./Protocol.js"

/** A script's process. */
export interface Connection {
  /** What it says. When it has exited, that is the last. */
  readonly messages: Mailbox.ReadonlyMailbox<Up>
  send(message: Down): void
  /** The end of what it has printed. */
  printed(): string
}

const PRINTED_CHARS = 8000

// The messages move to descriptors of their own, so that the script and its children can print freely.
const REDIRECT = 'exec "$@" 5<&0 6>&1 0</dev/null 1>&2'

const attach = (child: ChildProcess, messages: Mailbox.Mailbox<Up>): Connection => {
  let printed = ""
  child.stderr?.setEncoding("utf8").on("data", (piece: string) => {
    printed += piece
    printed = Text.slice(printed, Math.max(0, printed.length - PRINTED_CHARS))
  })
  const exited = new Promise<string>((resolve) =>
    child.once("exit", (code, signal) =>
      resolve(signal === null ? `exited with status ${code}` : `was ended by ${signal}`)
    )
  )
  const hear = (line: string): void => {
    try {
      messages.unsafeOffer(deserialize(Buffer.from(line, "base64")))
    } catch {
      // It died in the midst of a message, and its exit says so.
    }
  }
  if (child.stdout !== null) {
    createInterface(child.stdout)
      .on("line", hear)
      .on("close", () => void exited.then((how) => messages.unsafeOffer({ _tag: "Threw", message: `${how}.` })))
  }
  return {
    messages,
    send: (message) => void child.stdin?.write(`${serialize(message).toString("base64")}\n`),
    printed: () => printed
  }
}

/** Starts a process of Node for a script. It ends with the scope, and with it all that it has started. */
export const open = (
  options: Pick<ProcessGroup.Options, "cwd" | "env">
): Effect.Effect<Connection, ToolError, Scope.Scope> =>
  Effect.flatMap(Mailbox.make<Up>(), (messages) => {
    const program = `(${guest.toString()})((url) => import(url), ${guestFlow.toString()})`
    const args = ["-c", REDIRECT, "sh", process.execPath, "--eval", program]
    return ProcessGroup.start({ ...options, program: "/bin/sh", args, stdin: "pipe" }, (child) =>
      attach(child, messages)
    )
  })
