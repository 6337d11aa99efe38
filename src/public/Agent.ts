export {
  type Agent,
  type Any,
  acp,
  command,
  fromFunction,
  make,
  type Options,
  type Requirements,
  type Source,
  script,
  type Worker
} from "../agent/Agent.js"
