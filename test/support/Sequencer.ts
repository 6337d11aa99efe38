import { readFileSync } from "node:fs"
import { BaseSequencer, type TestSpecification } from "vitest/node"

const STARTS_PROCESSES = /\bworkspace\(|node:child_process|support\/postgres|programs\.js/

/**
 * Starts with the files that wait on other processes. With no earlier run to go by, Vitest orders files by size, and
 * a short file of slow tests would then run last, beside idle workers.
 */
export class Sequencer extends BaseSequencer {
  override async sort(files: Array<TestSpecification>): Promise<Array<TestSpecification>> {
    const sorted = await super.sort(files)
    const slow = sorted.filter(({ moduleId }) => STARTS_PROCESSES.test(readFileSync(moduleId, "utf8")))
    return [...new Set([...slow, ...sorted])]
  }
}
