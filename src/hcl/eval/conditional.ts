/** `condition ? a : b`. Both branches are evaluated for their types and marks; only the chosen one's errors count. */
import { quoteHcl } from "../../base/text.ts";
import { compareNumbers } from "../../values/number.ts";
import { lengthBetween, lengthBounds, refinedValue } from "../../values/refinement.ts";
import { typeName } from "../../values/type-name.ts";
import { BOOL, DYNAMIC, isPrimitiveType, typesEqual } from "../../values/type.ts";
import type { Type } from "../../values/type.ts";
import { unify } from "../../values/unify.ts";
import { deepMarks, mark, nullValue, RESTRICTING, unknownValue } from "../../values/value.ts";
import type { Refinement, Value } from "../../values/value.ts";
import type { Conditional } from "../ast.ts";
import { compile } from "./compile.ts";
import { converted, report, restoreFaults, takeFaults } from "./frame.ts";
import type { Compiled } from "./frame.ts";
import { numberBounds } from "./operators.ts";

const INCONSISTENT = "Inconsistent conditional result types";

function resultType(a: Value, b: Value): Type | undefined {
  if (a.type === b.type && isPrimitiveType(a.type)) return a.type;
  if (a.type.kind !== "dynamic" && b.type.kind !== "dynamic") return unify([a.type, b.type]);
  if (a.type.kind === "dynamic" && a.kind === "null" && !(a.marks & RESTRICTING)) return b.type;
  return b.type.kind === "dynamic" && b.kind === "null" && !(b.marks & RESTRICTING) ? a.type : DYNAMIC;
}

function describeDifference(a: Type, b: Type): string {
  if (a.kind === "object" && b.kind === "object") {
    for (const name of new Set([...a.attributes.keys(), ...b.attributes.keys()])) {
      const [left, right] = [a.attributes.get(name), b.attributes.get(name)];
      if (!left || !right) return `Only the '${String(!right)}' value has the attribute ${quoteHcl(name)}.`;
      if (!unify([left, right])) return `In attribute ${quoteHcl(name)}: ${describeDifference(left, right)}`;
    }
  } else if (a.kind === "tuple" && b.kind === "tuple") {
    const [left, right] = [a.elements, b.elements];
    if (left.length !== right.length) {
      return `The 'true' tuple has length ${left.length}, but the 'false' tuple has length ${right.length}.`;
    }
    const at = left.findIndex((type, i) => !unify([type, right[i]!]));
    if (at >= 0) return `In element ${at}: ${describeDifference(left[at]!, right[at]!)}`;
  } else if (a.kind === b.kind && "element" in a && "element" in b) {
    return `In the ${a.kind}'s elements: ${describeDifference(a.element, b.element)}`;
  }
  return `The 'true' value is ${typeName(a)}, but the 'false' value is ${typeName(b)}.`;
}

function looser(a: Refinement["min"], b: Refinement["min"], direction: number): Refinement["min"] {
  if (!a || !b) return undefined;
  const order = direction * compareNumbers(a.value, b.value);
  return order > 0 || (order === 0 && a.inclusive) ? a : b;
}

/** What is certain of the result whichever branch is chosen. */
function either(a: Value, b: Value, type: Type): Value {
  if (a.kind === "null" && b.kind === "null") return nullValue(type);
  const notNull = [a, b].every((value) =>
    value.kind === "unknown" ? value.refinement?.notNull : value.kind !== "null",
  );
  if (a.type.kind === "number" && b.type.kind === "number") {
    const [left, right] = [numberBounds(a), numberBounds(b)];
    return refinedValue(type, { notNull, min: looser(left.min, right.min, -1), max: looser(left.max, right.max, 1) });
  }
  if (!("element" in a.type) || !typesEqual(a.type, b.type)) return refinedValue(type, { notNull });
  const [left, right] = [lengthBounds(a), lengthBounds(b)];
  return refinedValue(type, { notNull, ...lengthBetween(Math.min(left[0], right[0]), Math.max(left[1], right[1])) });
}

/** Calls `compute` again only when an argument changes: every instance may choose between the same large values. */
function lastResult<A, B, R>(compute: (a: A, b: B) => R): (a: A, b: B) => R {
  let last: readonly [A, B, R] | undefined;
  return (a, b) => {
    if (!last || last[0] !== a || last[1] !== b) last = [a, b, compute(a, b)];
    return last[2];
  };
}

export function compileConditional(node: Conditional): Compiled {
  const [condition, whenTrue, whenFalse] = [compile(node.condition), compile(node.whenTrue), compile(node.whenFalse)];
  const typeOf = lastResult(resultType);
  const [convertTrue, convertFalse] = [lastResult(converted), lastResult(converted)];
  return (frame) => {
    const start = frame.faults.length;
    const a = whenTrue(frame);
    const trueFaults = takeFaults(frame, start);
    const b = whenFalse(frame);
    const falseFaults = takeFaults(frame, start);
    const type = typeOf(a, b);
    if (!type) {
      const difference = deepMarks(a) | deepMarks(b) ? "" : ` ${describeDifference(a.type, b.type)}`;
      return report(frame, node, INCONSISTENT, `The true and false results must have consistent types.${difference}`);
    }

    const given = condition(frame);
    const marks = given.marks | a.marks | b.marks;
    if (given.kind === "unknown") return mark(either(a, b, type), marks);
    const choice = converted(given, BOOL);
    if (typeof choice === "string" || choice.kind !== "bool") {
      const summary = given.kind === "null" ? "Null condition" : "Incorrect condition type";
      report(frame, node.condition, summary, "The condition must be either true or false.");
      return unknownValue(type);
    }

    restoreFaults(frame, choice.value ? trueFaults : falseFaults);
    const result = choice.value ? convertTrue(a, type) : convertFalse(b, type);
    if (typeof result !== "string") return mark(result, marks);
    const detail = `The ${choice.value} result value has the wrong type: ${result}.`;
    report(frame, choice.value ? node.whenTrue : node.whenFalse, INCONSISTENT, detail);
    return unknownValue(type);
  };
}
