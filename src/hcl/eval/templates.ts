/** Strings built from parts. */
import { stablePrefix } from "../../values/refinement.ts";
import { STRING } from "../../values/type.ts";
import { isSequence, mark, normalize, stringValue, unknownValue } from "../../values/value.ts";
import type { Template, Wrapper } from "../ast.ts";
import { compile } from "./compile.ts";
import { converted, report } from "./frame.ts";
import type { Compiled } from "./frame.ts";

const INVALID = "Invalid template interpolation value";
const MAX_PREFIX_LENGTH = 128;

export function compileTemplate(node: Template): Compiled {
  const parts = node.parts.map((part) => ({ part, run: compile(part) }));
  return (frame) => {
    const faults = frame.faults.length;
    let text = "";
    let marks = 0;
    let known = true;
    for (const { part, run } of parts) {
      const given = run(frame);
      marks |= given.marks;
      if (given.kind === "unknown") known = false;
      else if (given.kind === "null") report(frame, part, INVALID, "A string template cannot include a null value.");
      else {
        const value = converted(given, STRING);
        if (typeof value === "string") {
          report(frame, part, INVALID, `Cannot include the given value in a string template: ${value}.`);
        } else if (known && value.kind === "string") text += value.value;
      }
    }
    if (known) return mark(stringValue(text), marks);
    const start = frame.faults.length > faults ? "" : normalize(text.slice(0, MAX_PREFIX_LENGTH));
    return mark(unknownValue(STRING, { notNull: true, prefix: stablePrefix(start) || undefined }), marks);
  };
}

export function compileJoin(node: Wrapper): Compiled {
  const run = compile(node.inner);
  return (frame) => {
    const parts = run(frame);
    let { marks } = parts;
    let known = isSequence(parts);
    let text = "";
    for (const part of isSequence(parts) ? parts.items : []) {
      marks |= part.marks;
      if (part.kind === "string") text += part.value;
      else known = false;
    }
    return mark(known ? stringValue(text) : unknownValue(STRING), marks);
  };
}
