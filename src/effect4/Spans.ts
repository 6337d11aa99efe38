import * as Context3 from "effect/Context"
import * as Option3 from "effect/Option"
import * as Tracer3 from "effect/Tracer"
import * as Task from "../seam/Task.js"
import { Context, Option, type Tracer } from "./Effect4.js"
import * as Tasks from "./Tasks.js"

// Every span is Effect 4's. The core holds a stand-in for it.

const originals = new WeakMap<Tracer3.AnySpan, Tracer.AnySpan>()
const standIns = new WeakMap<Tracer.AnySpan, Tracer3.AnySpan>()

const pair = <S extends Tracer3.AnySpan>(standIn: S, span: Tracer.AnySpan): S => {
  originals.set(standIn, span)
  standIns.set(span, standIn)
  return standIn
}

/** The span that the core holds a stand-in for. */
export const outward = (standIn: Tracer3.AnySpan): Tracer.AnySpan | undefined => originals.get(standIn)

/** The core's stand-in for a span. */
export const inward = (span: Tracer.AnySpan): Tracer3.AnySpan =>
  standIns.get(span) ??
  pair(Tracer3.externalSpan({ spanId: span.spanId, traceId: span.traceId, sampled: span.sampled }), span)

const linksOf = (links: ReadonlyArray<Tracer3.SpanLink>): Array<Tracer.SpanLink> =>
  links.flatMap(({ span, attributes }) => {
    const original = outward(span)
    return original === undefined ? [] : { span: original, attributes }
  })

/** A tracer for the core whose spans are made by this one. */
export const tracerOver = (tracer: Tracer.Tracer): Tracer3.Tracer =>
  Tracer3.make({
    context: (f) => f(),
    span: (name, parent, _context, links, startTime, kind) => {
      const above = Option3.isSome(parent) ? outward(parent.value) : undefined
      const span = tracer.span({
        name,
        parent: Option.fromUndefinedOr(above),
        annotations: Context.empty(),
        links: linksOf(links),
        startTime,
        kind,
        root: above === undefined,
        sampled: above?.sampled ?? true
      })
      const { spanId, traceId, sampled, attributes } = span
      const standIn: Tracer3.Span = {
        _tag: "Span",
        name,
        spanId,
        traceId,
        sampled,
        attributes,
        parent,
        links,
        kind,
        context: Context3.empty(),
        status: { _tag: "Started", startTime },
        attribute: (key, value) => span.attribute(key, value),
        event: (...event) => span.event(...event),
        addLinks: (more) => span.addLinks(linksOf(more)),
        end: (endTime, exit) => span.end(endTime, Tasks.exitOf(Task.outcomeOf(exit)))
      }
      return pair(standIn, span)
    }
  })
