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

/** How the worker of an agent runs, restarts, is steered, and shows that it had started. */
export const kindOf = (agent: Agent.Any<never>): WorkerKind => lookUp(agent.worker._tag, agent.worker, agent)
