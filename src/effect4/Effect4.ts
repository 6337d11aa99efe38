import * as Installed from "effect4"

// In the package, "effect4" is the program's own "effect". It is imported whole, since a module or a name that Effect 3
// lacks would fail before this check could say why. Names in this folder that end in 3 are the core's own Effect 3.

if (!("callback" in Installed.Effect)) {
  throw new Error(
    '"effect-subagents/effect4" needs Effect 4, and this program has Effect 3. Import "effect-subagents" instead.'
  )
}

export import Arbitrary = Installed.Arbitrary
export import Cause = Installed.Cause
export import Clock = Installed.Clock
export import Config = Installed.Config
export import ConfigProvider = Installed.ConfigProvider
export import Context = Installed.Context
export import Data = Installed.Data
export import Duration = Installed.Duration
export import Effect = Installed.Effect
export import Exit = Installed.Exit
export import Layer = Installed.Layer
export import Logger = Installed.Logger
export import Metric = Installed.Metric
export import Option = Installed.Option
export import Pull = Installed.Pull
export import Random = Installed.Random
export import Redacted = Installed.Redacted
export import References = Installed.References
export import Result = Installed.Result
export import Schedule = Installed.Schedule
export import Scheduler = Installed.Scheduler
export import Schema = Installed.Schema
export import SchemaAST = Installed.SchemaAST
export import SchemaIssue = Installed.SchemaIssue
export import Scope = Installed.Scope
export import Stream = Installed.Stream
export import Supervisor = Installed.Supervisor
export import Tracer = Installed.Tracer
