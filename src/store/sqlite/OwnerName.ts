import { execFile } from "node:child_process"
import { randomUUID } from "node:crypto"
import { readFile } from "node:fs/promises"
import { promisify } from "node:util"
import * as Effect from "effect/Effect"

// An owner's name ends in its process's id. That only serves to tell a person: no decision rests on it.

const PID_DIGITS = 8

/** A name that no other owner ever has, so it does not come from a `Random` that may be seeded. */
export const make = (): string =>
  randomUUID().slice(0, -PID_DIGITS) + process.pid.toString(16).padStart(PID_DIGITS, "0")

const stateOf = async (pid: number): Promise<string> => {
  if (process.platform !== "linux") return (await promisify(execFile)("ps", ["-o", "stat=", "-p", `${pid}`])).stdout
  const stat = await readFile(`/proc/${pid}/stat`, "utf8")
  return stat.slice(stat.lastIndexOf(")") + 1)
}

/** Whether the operating system says that the owner's process is stopped, as by Ctrl-Z. */
export const isSuspended = (name: string): Effect.Effect<boolean> =>
  Effect.tryPromise(() => stateOf(Number.parseInt(name.slice(-PID_DIGITS), 16))).pipe(
    Effect.match({ onFailure: () => false, onSuccess: (state) => state.trimStart().startsWith("T") })
  )
