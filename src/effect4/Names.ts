// What `effect-subagents/effect4` exports, in Effect 3's types. Only its declarations are used.

export * from "../index.js"
/** The store on PostgreSQL. */
export * as Postgres from "../postgres.js"
/** The store on SQLite. */
export * as Sqlite from "../sqlite.js"
export * from "../testing/index.js"
