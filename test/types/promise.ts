// Never run: the compiler is the test. What the root's objects have, those of `/promise` have too.

import type * as Root from "effect-subagents"
import type * as Promised from "effect-subagents/promise"
import { expectTypeOf } from "vitest"

expectTypeOf<keyof Promised.Handle>().toEqualTypeOf<keyof Root.Handle>()
expectTypeOf<keyof Promised.Session>().toEqualTypeOf<keyof Root.Session>()
expectTypeOf<keyof Promised.Inbox>().toEqualTypeOf<keyof Root.Inbox>()
expectTypeOf<keyof Promised.Runtime>().toEqualTypeOf<Exclude<keyof Root.SubagentsService, "sessions">>()
expectTypeOf<keyof Promised.SessionOptions>().toEqualTypeOf<Exclude<keyof Root.SessionOptions, "services">>()
expectTypeOf<keyof Promised.ModelDefinition>().toEqualTypeOf<keyof Root.ModelDefinition>()
