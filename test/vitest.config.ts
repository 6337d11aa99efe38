import { availableParallelism } from "node:os"
import { fileURLToPath } from "node:url"
import { defineConfig } from "vitest/config"
import { Sequencer } from "./support/Sequencer.js"

// Many tests wait on other processes, so the default of one worker fewer than cores leaves a small machine idle.
const workers = Math.min(8, availableParallelism() + 2)

export default defineConfig({
  define: { PACKAGE_VERSION: JSON.stringify("unbundled") },
  test: {
    root: fileURLToPath(new URL("..", import.meta.url)),
    include: ["test/**/*.test.ts"],
    globalSetup: ["test/support/clear-cache.ts"],
    setupFiles: ["test/support/environment.ts"],
    // Importing Effect anew for each file would take longer than most files' tests.
    isolate: false,
    // A pool that may shrink can end a worker that still holds a file.
    minWorkers: workers,
    maxWorkers: workers,
    // Effect makes much short-lived garbage, which a larger young generation collects in fewer passes.
    poolOptions: { forks: { execArgv: ["--min-semi-space-size=64", "--max-semi-space-size=64"] } },
    // Tests that run at once share the cores, and each must still end within its timeout.
    maxConcurrency: 3,
    sequence: { sequencer: Sequencer },
    testTimeout: 150_000,
    hookTimeout: 60_000
  }
})
