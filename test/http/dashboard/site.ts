import { afterAll, beforeAll, type TestContext } from "@effect/vitest"
import type { Prompt, Step } from "../../../src/testing/Step.js"
import { catalog, workspace } from "../../support/command.js"
import { commitAll } from "../../support/fanout.js"
import { serve } from "../serving.js"
import { open } from "./browser.js"

type Play = (prompt: Prompt) => ReadonlyArray<Step>

const plays = new Map<string, Play>()
const hand = { description: "Works", model: "hand" }

/** The workspace and the server that most tests share. */
export const site = {} as { home: Awaited<ReturnType<typeof workspace>>; api: Awaited<ReturnType<typeof serve>> }

/** Starts those for the suite that calls this. */
export const shareSite = () => {
  const cleanups: Array<() => Promise<void>> = []
  beforeAll(async () => {
    const missions = {
      work: hand,
      shell: { ...hand, tools: ["run_command", "write_file"], approve: ["run_command", "write_file"] },
      lead: { ...hand, delegates: ["work"] },
      spare: { ...hand, model: "openai-chat/first", fallback: ["openai-chat/second"] },
      apart: { ...hand, isolation: "worktree" }
    }
    site.home = await workspace({
      context: { onTestFinished: (cleanup) => cleanups.push(cleanup) } as unknown as TestContext,
      catalog: catalog(
        {},
        { missions, models: { hand: { id: "openai-chat/hand", price: { input: 0.1, output: 0.1 } } } }
      ),
      files: { "notes.txt": "old line\n" },
      script: (prompt) => plays.get(/play-\d+\./.exec(prompt.task)?.[0] ?? "")?.(prompt) ?? []
    })
    commitAll(site.home.dir)
    site.api = await serve(site.home)
  }, 180_000)
  afterAll(() => Promise.all(cleanups.map((cleanup) => cleanup())), 60_000)
}

/** A task for which the model plays this. */
export const taskFor = (play: Play) => {
  const task = `play-${plays.size}.`
  plays.set(task, play)
  return task
}

/** Launches a run in a session of its own, and opens a tab at its details. */
export const watch = async (context: TestContext, agent: string, play: Play, viewport?: Parameters<typeof open>[2]) => {
  const { api } = site
  const task = taskFor(play)
  const { id, session } = await api.launch(task, { agent, session: task })
  const tab = await open(context, api.url, viewport)
  await tab.choose(id)
  /** The run's events of one kind. */
  const events = async (tag: string) =>
    (await api.get(`/api/runs/${id}/events`)).body.filter(({ _tag }) => _tag === tag)
  return { ...tab, id, session, events }
}
