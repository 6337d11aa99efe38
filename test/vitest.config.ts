import { availableParallelism } from "node:os"
import { fileURLToPath } from "node:url"
import { defineConfig } from "vitest/config"
import { built } from "./support/built.js"
import { SHORT_LIVED } from "./support/flags.js"
import { Sequencer } from "./support/Sequencer.js"

// Many tests wait on other processes, so the default of one worker fewer than cores leaves a small machine idle.
const workers = Math.min(8, availableParallelism() + 2)

// These drive a browser, a cluster of workers or whole example programs, and take a third of all the time.
const SYSTEM = [
  "test/http/dashboard/App.test.ts",
  "test/cluster/{Cluster,faults}.test.ts",
  "test/cli/Remote.test.ts",
  "test/examples/{examples,translate}.test.ts"
]
const ALL = ["test/**/*.test.ts"]

/** The files of `npm test` and of `npm run test:system`. With neither mode, any file can be run, against the source. */
const MODES = { main: { include: ALL, exclude: SYSTEM }, system: { include: SYSTEM } }

export default defineConfig(({ mode }) => ({
  plugins: mode in MODES ? [built] : [],
  define: { PACKAGE_VERSION: JSON.stringify("unbundled") },
  test: {
    root: fileURLToPath(new URL("..", import.meta.url)),
    ...(MODES[mode] ?? { include: ALL }),
    globalSetup: ["test/support/clear-cache.ts"],
    setupFiles: ["test/support/environment.ts"],
    // Importing Effect anew for each file would take longer than most files' tests.
    isolate: false,
    // A pool that may shrink can end a worker that still holds a file.
    minWorkers: workers,
    maxWorkers: workers,
    // Effect makes much short-lived garbage, which a larger young generation collects in fewer passes.
    poolOptions: { forks: { execArgv: [...SHORT_LIVED, "--min-semi-space-size=64", "--max-semi-space-size=64"] } },
    // Tests that run at once share the cores, and each must still end within its timeout.
    maxConcurrency: 3,
    sequence: { sequencer: Sequencer },
    testTimeout: 150_000,
    hookTimeout: 60_000
  }
}))
