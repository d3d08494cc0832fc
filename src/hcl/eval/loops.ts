/** `for` expressions. */
import { countValue } from "../../values/arithmetic.ts";
import { typeName } from "../../values/type-name.ts";
import { BOOL, isPrimitiveType } from "../../values/type.ts";
import { isMapping, isSequence, mark, objectValue, stringValue, tupleValue } from "../../values/value.ts";
import type { Value } from "../../values/value.ts";
import type { Expression, ForExpression } from "../ast.ts";
import { compile } from "./compile.ts";
import { describeKey, objectKey } from "./constructors.ts";
import { ANYTHING, bind, converted, report, takeFaults } from "./frame.ts";
import type { Compiled, Frame } from "./frame.ts";

/** A loop that has gone wrong this often has nothing new to say. */
const MAX_FAULTS = 1000;

/** A set's elements are their own keys. */
export function forEachElement(collection: Value, visit: (key: Value, value: Value) => void): void {
  if (isMapping(collection)) for (const [key, value] of collection.entries) visit(stringValue(key), value);
  else if (isSequence(collection)) {
    collection.items.forEach((item, i) => visit(collection.kind === "set" ? item : countValue(i), item));
  }
}

function compileFilter(node: Expression): Compiled {
  const run = compile(node);
  return (frame) => {
    const given = run(frame);
    if (given.kind === "null")
      return report(frame, node, "Condition is null", "The 'if' clause must be true or false.");
    const result = converted(given, BOOL);
    if (typeof result !== "string") return result;
    return report(frame, node, "Invalid 'for' condition", `The 'if' clause value is invalid: ${result}.`);
  };
}

export function compileFor(node: ForExpression): Compiled {
  const source = compile(node.collection);
  const filter = node.condition && compileFilter(node.condition);
  const keyOf = node.key && compile(node.key);
  const valueOf = compile(node.value);

  const enter = (frame: Frame, key: Value, value: Value): Frame =>
    bind(node.keyName === undefined ? frame : bind(frame, node.keyName, key), node.valueName, value);

  const loop = (collection: Value, outer: Frame): Value => {
    const hidden = outer.redacting ? collection.marks : 0;
    const items: Value[] = [];
    const groups = new Map<string, Value[]>();
    let marks = collection.marks;
    let known = true;
    const tooManyFaults = outer.faults.length + MAX_FAULTS;
    forEachElement(collection, (elementKey, element) => {
      outer.budget.iterate();
      if (outer.faults.length > tooManyFaults) return void (known = false);
      const frame = enter(outer, mark(elementKey, hidden), mark(element, hidden));
      if (filter) {
        const included = filter(frame);
        marks |= included.marks;
        known &&= included.kind === "bool";
        if (included.kind !== "bool" || !included.value) return;
      }
      outer.budget.produce();
      if (!keyOf) return void items.push(valueOf(frame));
      const key = objectKey(keyOf(frame), node.key!, frame, "Invalid object key");
      marks |= key.marks;
      known &&= key.kind === "string";
      if (key.kind !== "string") return;
      const [value, group] = [valueOf(frame), groups.get(key.value)];
      if (!group) groups.set(key.value, [value]);
      else if (node.grouped) group.push(value);
      else {
        const detail = `Two items produced ${describeKey(key.value, key.marks)}. To group them, put "..." after the value.`;
        report(frame, node.key!, "Duplicate object key", detail);
      }
    });
    if (!known || !keyOf) return mark(known ? tupleValue(items) : ANYTHING, marks);
    const entries = new Map<string, Value>();
    for (const [key, group] of groups) entries.set(key, node.grouped ? tupleValue(group) : group[0]!);
    return mark(objectValue(entries), marks);
  };

  return (frame) => {
    const collection = source(frame);
    const { type, marks } = collection;
    if (collection.kind === "null") {
      return report(frame, node.collection, "Iteration over null value", "A null value has no elements to go over.");
    }
    if (type.kind === "dynamic") return collection;
    if (isPrimitiveType(type)) {
      const detail = `A value of type ${typeName(type)} cannot be used as the collection in a 'for' expression.`;
      return report(frame, node.collection, "Iteration over non-iterable value", detail);
    }
    const faults = frame.faults.length;
    // A filter that is wrong for every element is an error even when there are none.
    filter?.(enter(frame, ANYTHING, ANYTHING));
    if (frame.faults.length > faults || collection.kind === "unknown") return ANYTHING;

    const result = loop(collection, frame);
    if (marks !== 0 && !frame.redacting && frame.faults.length > faults) {
      // The elements of a sensitive collection are not themselves marked, so those messages may quote them.
      const [first] = takeFaults(frame, faults);
      loop(collection, { ...frame, redacting: true });
      if (frame.faults.length === faults) report(frame, node, first!.diagnostic.summary, "An element is unsuitable.");
    }
    return result;
  };
}
