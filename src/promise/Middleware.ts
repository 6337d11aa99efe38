import * as Core from "../agent/Middleware.js"
import type { Reply } from "../model/Model.js"
import { type Abortable, type Awaitable, type Context, enter } from "./Calls.js"

/** Code of your own around every call to a model or a tool. */
export interface Middleware {
  /** A `ModelFailure` is supervised as the provider's own. Any other throw ends the run as a `ModelError`. */
  readonly model?:
    | ((
        call: Core.ModelCall,
        next: (call: Core.ModelCall, options?: Abortable) => Promise<Reply>,
        context: Context
      ) => Awaitable<Pick<Reply, "parts">>)
    | undefined
  /** Its value is the call's result, as a tool's would be, and a throw is an error result. */
  readonly tool?:
    | ((
        call: Core.ToolCall,
        next: (call: Core.ToolCall, options?: Abortable) => Promise<string>,
        context: Context
      ) => unknown)
    | undefined
}

/** The core's middleware for it. */
export const toCore = (middleware: Middleware | undefined, where: string): Core.Middleware | undefined => {
  if (middleware === undefined) return undefined
  const { model, tool } = Core.check(middleware, where)
  return {
    model:
      model &&
      ((call, next) =>
        enter((context, calls) => model(call, (own, options) => calls.run(next(own), options), context))),
    tool:
      tool &&
      ((call, next) => enter((context, calls) => tool(call, (own, options) => calls.run(next(own), options), context)))
  }
}
