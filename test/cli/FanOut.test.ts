import { parse } from "csv-parse/sync"
import { describe, expect, it } from "vitest"
import { call, hang, httpError, say, until } from "../../src/testing/Step.js"
import { COMMAND, catalog, eventually, workspace } from "../support/command.js"
import { commitAll, each, itemOf, report } from "../support/fanout.js"

const items = (length) => ({ "items.txt": Array.from({ length }, (_, n) => `i${n}\n`).join("") })
const causes = ({ json }) => json.runs.map(({ cause }) => cause._tag).join()
const lines = (text) =>
  text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))

describe.concurrent("a fan-out's breaker", { timeout: 120_000 }, () => {
  it("stops at a wrong key, beyond the first portion too, and again on a resume that is no better", async (context) => {
    const { expect } = context
    let isMended = false
    const w = await workspace({
      context,
      catalog: catalog({ max_parallel: 1 }),
      files: items(260),
      script: () => [isMended ? say("done") : httpError(401)]
    })
    const first = await w.run(...each("--json"))
    expect([first.code, w.server.requests.length]).toEqual([1, 3])
    expect(causes(first)).toMatch(/^(ModelError,){3}(Halted,?){257}$/)
    expect(first.stderr).toMatch(/257 aborted: Halted[^]*3 failed: ModelError \(auth\)[^]*\[i0\], \[i1\], \[i2\]\n/)
    expect(first.stderr).toContain(`Next: subagents resume ${first.json.session}`)
    const [ps, audit] = await Promise.all([w.run("ps"), w.run("audit")])
    for (const { stdout } of [ps, audit]) expect(stdout).toMatch(/^257 aborted: Halted[^]*work \[i259\]/)

    expect([(await w.run("resume")).code, w.server.requests.length]).toEqual([1, 6])
    isMended = true
    expect((await w.run("resume", first.json.session, "--parallel", "5")).code).toBe(0)
  })

  it("counts an item's own failure only if asked, and only in a row and of one kind", async (context) => {
    const { expect } = context
    const w = await workspace({
      context,
      catalog: catalog({ accept: 'case $SUBAGENT_ITEM in ok) ;; *) echo "$SUBAGENT_ITEM is wrong"; exit 1;; esac' }),
      files: { "items.txt": "a\nok\nb\nbad\nc\nd\ne\nf\n" },
      script: (request) => [itemOf(request) === "bad" ? httpError(400) : say("done")]
    })
    const [usual, asked] = await Promise.all([
      w.run(...each("--parallel", "1", "--json")),
      w.run(...each("--parallel", "1", "--halt", "2", "--json"))
    ])
    expect(causes(usual)).not.toContain("Halted")
    expect(causes(asked)).toBe("Rejected,Completed,Rejected,ModelError,Rejected,Rejected,Halted,Halted")
  })

  it("counts an accept that cannot be run, asks for no rework, and judges the same work once it is mended", async (context) => {
    const { expect } = context
    const w = await workspace({
      context,
      catalog: catalog({ accept: "./check", max_rework: 2, max_parallel: 1 }),
      files: items(4),
      script: () => [report("done")]
    })
    const first = await w.run(...each("--json"))
    expect([causes(first), w.server.requests.length]).toEqual(["Rejected,Rejected,Rejected,Halted", 3])
    w.write("subagents.yml", JSON.stringify(catalog({ accept: "true" })))
    expect([(await w.run("resume", first.json.session)).code, w.server.requests.length]).toEqual([0, 4])
  })

  it("counts a setup that cannot be run, unless it is off", async (context) => {
    const w = await workspace({
      context,
      catalog: catalog({ isolation: "worktree", setup: "no-such-program", max_parallel: 1 }),
      files: items(4)
    })
    commitAll(w.dir)
    context.expect(causes(await w.run(...each("--json")))).toBe("Crashed,Crashed,Crashed,Halted")
    context.expect(causes(await w.run(...each("--json", "--halt", "off")))).toBe("Crashed,Crashed,Crashed,Crashed")
  })
})

describe.concurrent("a fan-out's input and output", { timeout: 120_000 }, () => {
  it("gives a table back in order with its results, as text that no spreadsheet runs", async (context) => {
    const { expect } = context
    const texts = { "007": "=1+1", "8": ' @SUM(A1);"x"\nnext', "9": "\x1b[0m-cmd" }
    let isFirstHeld = true
    const w = await workspace({
      context,
      catalog: catalog({
        result: { type: "object", properties: { n: { type: "number" }, "=tags": { type: "array" } } }
      }),
      files: { "t.csv": "No.;2024;status\r\n007;+1;open\r\n8;-2,5;\r\n9;x;\r\n10;y;\r\n" },
      script: (request) => {
        const text = texts[itemOf(request)]
        if (text === undefined) isFirstHeld = false
        return text === undefined
          ? [httpError(400)]
          : [until(() => !isFirstHeld), report(text, { result: { n: -3, "=tags": ["é"] } })]
      }
    })
    const { code, stdout, stderr } = await w.run(
      "run",
      "Do {{item.No.}}",
      "--agent",
      "work",
      "--each",
      "t.csv",
      "--output",
      "csv"
    )
    const [header, ...rows] = parse(stdout, { bom: true })
    expect([code, stdout[0], header.join()]).toEqual([
      1,
      "\ufeff",
      "No.,2024,item.status,status,cause,outcome,result.n,result.=tags,tokens,cost_usd,run_id"
    ])
    expect(rows.map((row) => row.slice(0, 9))).toEqual([
      ["007", "'+1", "open", "completed", "Completed", "'=1+1", "-3", '["é"]', "110"],
      ["8", "-2,5", "", "completed", "Completed", `'@SUM(A1);"x"\nnext`, "-3", '["é"]', "110"],
      ["9", "x", "", "completed", "Completed", "'-cmd", "-3", '["é"]', "110"],
      ["10", "y", "", "failed", "ModelError", expect.any(String), "", "", "0"]
    ])
    const later = await w.run("wait", /Session: (\S+)/.exec(stderr)[1], "--output", "csv")
    expect(parse(later.stdout, { bom: true, columns: true })).toEqual(parse(stdout, { bom: true, columns: true }))
  })

  it("pipes one stage into the next, and warns of a pipe that nothing reads", async (context) => {
    const { expect } = context
    const w = await workspace({
      context,
      catalog: catalog(),
      files: { "task.md": "\ufeffDo {{item}}\r\n" },
      script: ({ task }) => [say(`(${task})`)]
    })
    const run = `"${[process.execPath, ...COMMAND].join('" "')}" run --agent work`
    const stages = `printf 'a\\nb\\n' | ${run} --task-file task.md --each - --output jsonl | ${run} 'Check {{item.outcome}}' --each - --output jsonl`
    const loop = `printf 'x\\ny\\n' | while read -r line; do ${run} "$line"; done`
    const [piped, looped, task] = await Promise.all(
      [stages, loop, `echo Hi | ${run} --task-file -`].map((line) => w.launch("sh", "-c", line).done)
    )
    expect(
      lines(piped.stdout)
        .map(({ outcome }) => outcome)
        .sort()
    ).toEqual(["(Check (Do a))", "(Check (Do b))"])
    expect([piped.stderr.includes("Warning"), piped.stderr.match(/work \[a\]: completed/g).length]).toEqual([false, 2])
    expect([looped.stdout, looped.stderr.includes("standard input is not read"), task.stdout]).toEqual([
      "(x)\n(y)\n",
      true,
      "(Hi)\n"
    ])
  })

  it("fills the item into instructions and attachments, which it cannot lead out of the workspace", async (context) => {
    const { expect } = context
    const w = await workspace({
      context,
      catalog: catalog({ instructions: "Only {{item}}. Keep Vue's {{ item.name }}." }),
      files: { "items.txt": "a\nb\n", a: "TEXT-A", b: "TEXT-B" },
      script: () => [say("done")]
    })
    const { stderr } = await w.run(...each("--attach", "{{item}}", "--parallel", "1"))
    expect([stderr, w.server.requests[0].system]).toEqual([
      expect.stringContaining("stays as text"),
      expect.stringContaining("{{ item.name }}")
    ])
    expect(w.server.requests.map(({ system, task }) => `${system}\n${task}`.match(/Only .|TEXT-./g).join(" "))).toEqual(
      ["Only a TEXT-A", "Only b TEXT-B"]
    )
    w.write("items.txt", `${process.execPath}\n`)
    const outside = await w.run(...each("--attach", "{{item}}"))
    expect([outside.code, outside.stderr]).toEqual([2, expect.stringContaining("outside the workspace")])
  })

  it("gives commands an item that no variable can hold on standard input", async (context) => {
    const { expect } = context
    const says = 'echo "${SUBAGENT_ITEM-unset} $(grep -c word)"'
    const w = await workspace({
      context,
      catalog: catalog({ model: undefined, command: says, accept: `${says} > accepted` }),
      files: { "items.txt": "word ".repeat(32_000) }
    })
    w.env.SUBAGENT_ITEM = "an outer run's"
    const { stdout, stderr } = await w.run("run", "Count", "--agent", "work", "--each", "items.txt")
    expect([stdout, w.read("accepted"), stderr.includes("on standard input only")]).toEqual([
      "unset 1\n",
      "unset 1\n",
      true
    ])
  })

  it.for<[Array<string>, string]>([
    [["run"], "The task is missing"],
    [each("--task-file", "t"), "Give one of them"],
    [each("--output", "csv", "--json"), "Give one of them"],
    [each("--limit", "0"), "1 or more"],
    [each("--detach", "--output", "csv"), "wait SESSION --output csv"],
    [each("--detach", "--attach", "gone"), "Cannot attach gone"],
    [["run", "Go", "--agent", "shell"], 'its `apply` has {{item}}.*"\\$SUBAGENT_ITEM"']
  ])("refuses %j before any call", async ([words, message], context) => {
    const { missions, ...rest } = catalog()
    const w = await workspace({
      context,
      catalog: { ...rest, missions: { ...missions, shell: { ...missions.work, apply: "cp {{ item.a }} b" } } },
      files: items(1)
    })
    const { code, stderr } = await w.run(...words)
    context.expect([code, stderr, w.server.requests]).toEqual([2, expect.stringMatching(message), []])
  })
})

describe.concurrent("a session", { timeout: 120_000 }, () => {
  it("goes on detached, and can be followed, shown and aborted by the start of its id", async (context) => {
    const { expect } = context
    const w = await workspace({
      context,
      catalog: catalog({ max_parallel: 2 }),
      script: (request) => [
        itemOf(request) === "i0"
          ? say("done")
          : request.turn === 0
            ? call("list_files", { pattern: "*", purpose: "Looking" })
            : hang
      ]
    })
    const started = w.start("run", "Do {{item}}", "--agent", "work", "--each", "-", "--detach")
    started.child.stdin.end(items(30)["items.txt"])
    const session = (await started.done).stdout.trim()
    context.onTestFinished(() => w.run("abort", session).then(() => {}))
    const [logs, waiting] = [w.start("logs", "se-", "--follow"), w.start("wait", session, "--output", "jsonl")]
    await eventually(
      () => w.server.requests.length === 5 && waiting.seen.stdout && logs.seen.stdout.includes("Looking")
    )
    const [shown, ambiguous] = await Promise.all([w.run("show", session.slice(0, -2)), w.run("show", "sa-")])
    expect(shown.stdout).toMatch(/^30 runs: 27 queued, 2 running, 1 completed[^]*work \[i29\] +queued/)
    expect([ambiguous.code, ambiguous.stderr]).toEqual([2, expect.stringContaining('Several ids start with "sa-"')])

    const aborted = await w.run("abort", session, "--json")
    expect([causes(aborted), w.server.requests.length]).toEqual([`Completed${",UserInterrupt".repeat(29)}`, 5])
    const [waited, followed, after, failed] = await Promise.all([
      waiting.done,
      logs.done,
      w.run("logs", session),
      w.run("ps", session, "--failed", "--json")
    ])
    expect([waited.code, lines(waited.stdout).length, failed.json.length]).toEqual([1, 30, 29])
    expect(followed.stdout.split("\n").sort()).toEqual(after.stdout.split("\n").sort())
    expect(after.stdout).toMatch(/work \[i1\]: launched[^]*work \[i1\]: Looking[^]*work \[i1\]: aborted/)
  })

  it("takes a follow-up for its coordinator, and refuses one that would reach nobody", async (context) => {
    const { expect } = context
    const w = await workspace({
      context,
      catalog: catalog(),
      files: items(2),
      script: ({ text }) => [say(`Heard: ${text}`)]
    })
    const [asked, fanned] = [await w.run("run", "First", "--json"), await w.run(...each("--json"))]
    const [followed, lost] = await Promise.all(
      [asked, fanned].map(({ json }) => w.run("resume", json.session, "Second"))
    )
    expect([followed.code, followed.stdout]).toEqual([0, expect.stringMatching(/^Heard: [^]*Second/)])
    expect([lost.code, lost.stderr]).toEqual([2, expect.stringContaining("would reach nobody")])
  })

  it("says on a resume that its context is no longer the agent's", async (context) => {
    const w = await workspace({
      context,
      catalog: catalog({ context: ["{{item}}.md", "same.md"], instructions: "Only {{item}}." }),
      files: { ...items(1), "i0.md": "old", "same.md": "same" },
      script: (_, { length }) => [length === 1 ? httpError(400) : say("done")]
    })
    const { session } = (await w.run(...each("--json"))).json
    w.write("i0.md", "new")
    const { stderr } = await w.run("resume", session)
    context
      .expect(stderr.match(/^Warning.*/gm))
      .toEqual([expect.stringContaining('context of "work" has changed: {{item}}.md.')])
  })
})
