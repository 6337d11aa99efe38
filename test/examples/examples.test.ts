import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs"
import { beforeAll, describe, expect, it } from "vitest"
import { node, tsc } from "./programs.js"

// These import `effect-subagents` by name, so they try the last build.

const PRINTS = {
  "http-service":
    /acme: Let me check\. It is held.*globex: 402 .*max_cost_usd is 0\.0003.*waits for approval.*restarts.*Refunded o-17 for acme\.\nacme: It is on its way\.\nKeys that the provider saw: acme's 4, globex's 2\n$/s,
  "chat-loop": /I will look into it.*after that request has ended\n {2}I have news\. It is held at the Leeds depot/s,
  languages: /13 runs are in the background\.\n(\w\w completed .*, \{name\} .*\n){13}$/,
  "map-reduce": /\{"delivery":2,"quality":1,"price":1\}\n1 unread/,
  "property-test":
    /as it was recorded.*refunded twice":\n\{ seed: 0, faults: \[\n {2}\{ _tag: "(Crash|Restart)".*\}\n\] \}\n.* fault +(Crash|Restart).*50 scenarios pass/s,
  "supervised-actor":
    /a via 1\n.*"connection" failed.*close 1\n.*open 2\n.*a via 2\n.*close 2\n.*gave up on the connection/s
}

describe("the examples", () => {
  beforeAll(async () => {
    rmSync("examples/out", { recursive: true, force: true })
    expect(await tsc("examples")).toBe("")
  }, 120_000)

  for (const name of readdirSync("examples").filter((name) => existsSync(`examples/${name}/main.ts`))) {
    it.concurrent(`${name} runs without a key, and says so`, async () => {
      const printed = await node(`examples/out/${name}/main.js`)
      expect(printed).toMatch(/no key is needed/)
      expect(printed).toMatch(PRINTS[name])
    })
  }

  it.concurrent("the property test of http-service passes", async () => {
    expect(await node("examples/out/http-service/property.js")).toMatch(/100 scenarios pass, and \d\d of them refunded/)
  })

  it("the thirteen languages take under 30 lines", () => {
    expect(readFileSync("examples/languages/main.ts", "utf8").split("\n").length).toBeLessThan(30)
  })
})
