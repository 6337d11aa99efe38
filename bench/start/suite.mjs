// What it costs to start: each subject is a whole process, from its start to its exit.
import { fileURLToPath } from "node:url"
import { beside, wholeNode } from "../processes.mjs"
import { withStore } from "../store.mjs"

const RUNS = { ended: 9990, live: 10 }
const SAMPLES = 11

const file = (path) => fileURLToPath(new URL(path, import.meta.url))

/** Imports a package as a program in that folder would, and prints the type of one of its exports. */
const importing = (from, name, cwd) =>
  wholeNode(["--input-type=module", "--eval", `import { ${name} } from "${from}"; console.log(typeof ${name})`], {
    cwd: file(cwd)
  })

/** Lends a store in which another process has ended most runs, and holds the rest. */
const withRuns = (use) =>
  withStore((store) =>
    beside([file("host.mjs"), store, RUNS.ended, RUNS.live], "The store could not be filled.", () => use(store))
  )

export const workloads = {
  import: async (bench) => {
    const subjects = {
      ours: importing("effect-subagents", "Subagents", "../.."),
      ai: importing("ai", "ToolLoopAgent", ".."),
      effect: importing("effect/Schema", "Struct", "../..")
    }
    const { effect, ...medians } = await bench.sample(subjects, { answer: "function\n", runs: SAMPLES })
    bench.compare(medians)
    bench.figure("importing effect/Schema alone", effect.cpuMs, "ms of CPU")
  },
  "import-promise": async (bench) => {
    const subjects = {
      ours: importing("effect-subagents/promise", "createSubagents", "../.."),
      ai: importing("ai", "ToolLoopAgent", "..")
    }
    bench.compare(await bench.sample(subjects, { answer: "function\n", runs: SAMPLES }))
  },
  ps: (bench) =>
    withRuns(async (store) => {
      const subjects = {
        ours: wholeNode([file("../../dist/bin/subagents.js"), "ps", "--running", "--store", store]),
        node: wholeNode(["--eval", ""])
      }
      const answer = (output, name) =>
        (output.match(/^sa-.* running /gm) ?? []).length === (name === "ours" ? RUNS.live : 0)
      bench.compare(await bench.sample(subjects, { answer, runs: SAMPLES }))
    })
}
