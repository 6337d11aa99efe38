import type * as Agent from "../agent/Agent.js"
import type { WorkerKind } from "../runtime/Runtime.js"
import * as AcpWorker from "./acp/AcpWorker.js"
import * as CommandWorker from "./CommandWorker.js"
import * as FunctionWorker from "./FunctionWorker.js"
import * as ModelWorker from "./ModelWorker.js"
import * as ScriptWorker from "./script/ScriptWorker.js"

type Workers = { [Worker in Agent.Worker<never> as Worker["_tag"]]: Worker }

const KINDS: { readonly [Tag in keyof Workers]: (worker: Workers[Tag], agent: Agent.Any) => WorkerKind } = {
  Model: () => ModelWorker.kind,
  Acp: AcpWorker.kind,
  Command: CommandWorker.kind,
  Function: FunctionWorker.kind,
  Script: ScriptWorker.kind
}

const lookUp = <Tag extends keyof Workers>(tag: Tag, worker: Workers[Tag], agent: Agent.Any): WorkerKind =>
  KINDS[tag](worker, agent)

const replaced = new WeakMap<Agent.Any, WorkerKind>()

/** Gives an agent a kind that is not in the table. A replay does so for its stand-ins. */
export const withKind = (kind: WorkerKind, agent: Agent.Any<never>): Agent.Any<never> => {
  replaced.set(agent, kind)
  return agent
}

/** How the worker of an agent runs, restarts, is steered, and shows that it had started. */
export const kindOf = (agent: Agent.Any<never>): WorkerKind =>
  replaced.get(agent) ?? lookUp(agent.worker._tag, agent.worker, agent)
