import * as fs from "node:fs"
import { describe, it } from "vitest"
import { hang } from "../../src/testing/Step.js"
import { COMMAND, catalog, eventually, workspace } from "../support/command.js"
import { commitAll, each, git, itemOf, report, write } from "../support/fanout.js"

const LINES = "one\ntwo\nthree\nfour\nfive\nsix\nseven\n"

interface Options {
  files?: Record<string, string>
  keys?: object
  before?: (w: Awaited<ReturnType<typeof workspace>>) => void
}

/** A committed project, after a fan-out whose items each ran a shell command in a worktree. */
const worked = async (context, commands, options: Options = {}) => {
  const { files, keys, before } = options
  const cases = Object.entries<string>(commands).map(([item, command]) => `${item}) ${command};;`)
  const work = {
    isolation: "worktree",
    command: `case $SUBAGENT_ITEM in ${cases.join(" ")} esac`,
    model: undefined,
    ...keys
  }
  const items = Object.keys(commands).join("\n")
  const w = await workspace({
    context,
    catalog: catalog(work),
    files: { "items.txt": items, "shared.txt": LINES, ".gitignore": "*.log\ndeps\nnode_modules\n", ...files }
  })
  commitAll(w.dir)
  before?.(w)
  const { session, runs } = (await w.run(...each("--json"))).json
  const trees = () => git(w.dir, "worktree", "list").trim().split("\n").length - 1
  return {
    ...w,
    session,
    runs,
    trees,
    branches: () => git(w.dir, "branch", "--list", "subagents/*", "--format=%(refname:short)").trim()
  }
}

describe.concurrent("worktrees", { timeout: 120_000 }, () => {
  it("are merged in order with the person's uncommitted changes, and a conflict leaves its run out whole", async (context) => {
    const { expect } = context
    const w = await worked(
      context,
      {
        top: "sed -i s/one/ONE/ shared.txt; printf '\\0\\1' > 'a b.bin'; chmod +x tool.sh; rm old.txt; ln -s shared.txt link",
        clash: "sed -i s/one/uno/ shared.txt; echo x > clash.txt",
        commit:
          "sed -i s/four/FOUR/ shared.txt; mkdir -p d/e; git mv moved.txt d/e/; git -c user.name=t -c user.email=t@localhost commit -qam Mine; rm -r dir; echo f > dir",
        untracked: "echo theirs > mine.txt",
        failed: "echo x > failed.txt; exit 1"
      },
      { files: { "tool.sh": "", "old.txt": "old", "moved.txt": "moved", "dir/f": "f" } }
    )
    w.write("shared.txt", LINES.replace("seven", "SEVEN"))
    w.write("mine.txt", "mine")
    w.write("staged.txt", "staged")
    git(w.dir, "add", "staged.txt")

    const diff = await w.run("diff", w.session)
    expect(diff.stdout).toMatch(
      /work \[top\]: completed[^]*\+ONE[^]*\+uno[^]*rename to d\/e\/moved.txt[^]*work \[failed\]: failed/
    )
    const { code, json, stderr } = await w.run("merge", w.session, "--json")
    const [top, clash, commit, untracked, failed] = w.runs.map(({ id }) => id)
    expect([code, json.merged.map(({ id }) => id), json.unfinished]).toEqual([1, [top, commit], [failed]])
    expect(json.left).toMatchObject([
      { id: clash, files: ["shared.txt"] },
      { id: untracked, files: ["mine.txt"] }
    ])
    expect(stderr).toContain(`Left out ${clash} work [clash]. It conflicts in shared.txt.`)
    expect(w.read("shared.txt")).toBe("ONE\ntwo\nthree\nFOUR\nfive\nsix\nSEVEN\n")
    expect([w.read("a b.bin"), w.read("mine.txt"), w.read("d/e/moved.txt"), w.read("dir")]).toEqual([
      "\0\x01",
      "mine",
      "moved",
      "f\n"
    ])
    expect(["clash.txt", "failed.txt", "old.txt", "moved.txt"].filter(w.exists)).toEqual([])
    expect([fs.readlinkSync(w.path("link")), fs.statSync(w.path("tool.sh")).mode & 0o100]).toEqual([
      "shared.txt",
      0o100
    ])
    expect([git(w.dir, "diff", "--cached", "--name-only"), git(w.dir, "rev-list", "--count", "HEAD")]).toEqual([
      "staged.txt\n",
      "1\n"
    ])
    expect([w.trees(), w.branches().split("\n").length]).toEqual([3, 3])

    fs.rmSync(w.path("mine.txt"))
    expect([(await w.run("merge", untracked)).code, w.read("mine.txt")]).toEqual([0, "theirs\n"])

    const listed = await w.run("cleanup", "--worktrees")
    expect([listed.stdout.trim().split("\n").length, w.trees()]).toEqual([2, 2])
    expect(listed.stdout).toMatch(/failed +work \[failed\]/)
    await w.run("cleanup", "--worktrees", "--yes")
    expect([w.trees(), w.branches()]).toEqual([0, ""])
  })

  it("leave out what was set up or provided, and stay while they hold what git ignores", async (context) => {
    const { expect } = context
    const w = await worked(
      context,
      {
        plain: "mkdir node_modules; echo x > node_modules/cache; echo new > plain.txt",
        logs: "echo work > out.log; echo new > logs.txt",
        deep: "echo work > deps/report"
      },
      {
        keys: { setup: "mkdir deps; echo > deps/lib; echo > made-by-setup", requires: ["notes.md"] },
        before: (w) => w.write("notes.md", "first")
      }
    )
    w.write("notes.md", "second")
    git(w.dir, "gc", "-q", "--prune=now")
    const { code, json, stderr } = await w.run("merge", w.session, "--json")
    expect([code, json.merged.map(({ files }) => files)]).toEqual([0, [["plain.txt"], ["logs.txt"], []]])
    expect([w.read("notes.md"), w.trees(), fs.readFileSync(`${w.runs[1].worktree}/out.log`, "utf8")]).toEqual([
      "second",
      2,
      "work\n"
    ])
    expect(stderr).toMatch(/Kept .*out\.log/)
    w.write("logs.txt", "edited since")
    expect([(await w.run("merge", w.session)).code, w.read("logs.txt")]).toEqual([0, "edited since"])
  })

  it("give an ignored file that the model wrote, after the project has moved, and its job's item stands", async (context) => {
    const { expect } = context
    const w = await workspace({
      context,
      files: {
        "a/app/items.txt": "x\n",
        "a/app/x.txt": "old",
        "a/.gitignore": "*.log\n",
        "a/app/subagents.yml": JSON.stringify(catalog({ isolation: "worktree", context: ["{{item}}.txt"] }))
      },
      script: ({ turn }) => (turn === 0 ? [write("x.txt", "new\x1b[2J"), write("x.log", "log")] : [report("done")])
    })
    commitAll(w.path("a"))
    const run = (folder, ...words) =>
      w.launch("sh", "-c", `cd ${folder}/app && exec "$@" </dev/null`, "sh", process.execPath, ...COMMAND, ...words)
        .done
    await run("a", ...each("--job", "j"))
    fs.renameSync(w.path("a"), w.path("b"))
    const { stdout } = await run("b", "diff", "j")
    expect([stdout.includes("+new\\u001b[2J"), stdout.includes("\x1b")]).toEqual([true, false])
    expect([(await run("b", "merge", "j")).code, w.read("b/app/x.log"), w.read("b/app/x.txt")]).toEqual([
      0,
      "log",
      "new\x1b[2J"
    ])
    expect((await run("b", ...each("--job", "j"))).stderr).toContain("1 item stands")
    expect(git(w.path("b"), "worktree", "list").trim().split("\n")).toHaveLength(1)
  })

  it("are merged in a checkout whose line ends and modes differ from its commits'", async (context) => {
    const w = await worked(
      context,
      { a: "sed -i s/one/ONE/ dos.txt; echo new >> tool.sh" },
      {
        files: { "dos.txt": "one\r\ntwo\r\n", "tool.sh": "old\n" },
        before: ({ dir, write: put }) => {
          git(dir, "config", "core.fileMode", "false")
          git(dir, "update-index", "--chmod=+x", "tool.sh")
          put(".gitattributes", "* text=auto\n")
          git(dir, "add", ".gitattributes")
          git(dir, "commit", "-qm", "Attributes")
        }
      }
    )
    const { code } = await w.run("merge", w.session)
    context.expect([code, w.read("dos.txt"), w.read("tool.sh")]).toEqual([0, "ONE\r\ntwo\r\n", "old\nnew\n"])
    context.expect(git(w.dir, "for-each-ref", "refs/subagents")).toBe("")
  })

  it("are not taken from a run that is live, and one that goes on without its own is told", async (context) => {
    const w = await workspace({
      context,
      catalog: catalog({ isolation: "worktree" }),
      files: { "items.txt": "a\n" },
      script: (request) => [request.turn === 0 ? write(itemOf(request), "x") : hang]
    })
    commitAll(w.dir)
    const first = w.start(...each())
    await eventually(() => w.server.requests.length === 2)
    const [cleaned, purged] = await Promise.all([
      w.run("cleanup", "--worktrees", "--yes", "--json"),
      w.run("purge", "--yes")
    ])
    context
      .expect([cleaned.json.worktrees, purged.code, fs.readdirSync(w.path(".subagents/worktrees")).length])
      .toEqual([[], 2, 1])

    first.child.kill("SIGTERM")
    await first.done
    await w.run("cleanup", "--worktrees", "--yes")
    w.start("resume")
    await eventually(() => w.server.requests.length === 3)
    context.expect(w.server.requests[2].text).toContain("Your worktree was removed")
  })

  it("can all be traced after a purge from any folder, with their work", async (context) => {
    const { expect } = context
    const w = await worked(context, { tracked: "echo work > new.txt", ignored: "echo work > out.log", idle: "exit 1" })
    const [tracked, ignored] = w.runs
    const { code, stderr } = await w.launch(
      "sh",
      "-c",
      'cd / && exec "$@"',
      "sh",
      process.execPath,
      ...COMMAND,
      "purge",
      "--yes",
      "--store",
      w.path(".subagents/store.db")
    ).done
    expect([code, w.trees()]).toEqual([0, 1])
    expect(stderr).toContain(`work [tracked] was not merged. It is kept on the branch subagents/${tracked.id}`)
    expect(git(w.dir, "show", `subagents/${tracked.id}`)).toMatch(/work \[tracked\], completed[^]*\+work/)
    expect((await w.run("cleanup", "--worktrees", "--yes")).stdout).toMatch(
      new RegExp(`${ignored.id} +purged .*work \\[ignored\\]`)
    )
    expect([w.trees(), w.branches()]).toEqual([0, `subagents/${tracked.id}`])
  })
})
