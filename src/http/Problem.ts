import * as HttpApiSchema from "@effect/platform/HttpApiSchema"
import * as Schema from "effect/Schema"
import type { Unreachable } from "../index.js"

// What a request can be answered with in place of success. Each is JSON with a `_tag` and a `message`.

const message = Schema.String

/** A problem that says only what went wrong. */
export interface Problem<Tag> {
  readonly _tag: Tag
  readonly message: string
}

const problem = <Tag extends string>(tag: Tag, status: number, description: string) =>
  Schema.TaggedError<Problem<Tag>>()(tag, { message }, HttpApiSchema.annotations({ status, description }))

/** A launch or a resume that the runtime turned down. */
export class Refused extends Schema.TaggedError<Refused>()(
  "Refused",
  { reason: Schema.String, message },
  HttpApiSchema.annotations({ status: 400, description: "Refused before any model call. `reason` names the check." })
) {}

/** The request has no token, or the wrong one. */
export class Unauthorized extends problem("Unauthorized", 401, "The token is missing or wrong.") {}

/** The request is meant for another site, or comes from one. */
export class Forbidden extends problem("Forbidden", 403, "The Host or the Origin is not this server's.") {}

/** There is no such run, job or route. */
export class NotFound extends problem("NotFound", 404, "There is no such run, job or route.") {}

/** The run is in no state to take a message, a signal or a decision. */
export class NotDelivered extends problem("NotDelivered", 409, "The run cannot take this now.") {}

/** The body is over the limit. */
export class TooLarge extends problem("TooLarge", 413, "The body is over 1 MiB.") {}

/** The store or git failed. */
export class Unavailable extends problem("Unavailable", 503, "The store or a worktree cannot be read or written.") {}

/** The answer for a run that cannot be reached. */
export const unreachable = ({ _tag, message }: Unreachable): NotFound | Unavailable =>
  _tag === "RunNotFound" ? new NotFound({ message }) : new Unavailable({ message })
