/** `[a, b]` and `{ k = v }`. */
import { quoteHcl } from "../../base/text.ts";
import { STRING } from "../../values/type.ts";
import type { Type } from "../../values/type.ts";
import { mark, objectValue, stringValue, tupleValue } from "../../values/value.ts";
import type { Value } from "../../values/value.ts";
import type { Expression, ObjectConstructor, TupleConstructor } from "../ast.ts";
import { bareKey } from "../static.ts";
import { compile } from "./compile.ts";
import { ANYTHING, converted, report } from "./frame.ts";
import type { Compiled, Frame } from "./frame.ts";

function isConstant(node: Expression): boolean {
  if (node.kind === "tuple") return node.items.every(isConstant);
  if (node.kind === "json-string") return !node.text.includes("{");
  if (node.kind !== "object") return node.kind === "literal";
  return node.items.every(({ key, value }) => (bareKey(key) !== undefined || isConstant(key)) && isConstant(value));
}

/** A constructor of literals gives the same value to every instance, so it is built once. */
function sharedIfConstant(node: Expression, build: Compiled): Compiled {
  if (!isConstant(node)) return build;
  let shared: Value | undefined;
  return (frame) => {
    if (shared) return shared;
    const faults = frame.faults.length;
    const value = build(frame);
    if (frame.faults.length === faults) shared = value;
    return value;
  };
}

export function compileTuple(node: TupleConstructor): Compiled {
  const items = node.items.map(compile);
  return sharedIfConstant(node, (frame) => tupleValue(items.map((item) => item(frame))));
}

function compileKey(key: Expression): Compiled {
  const name = bareKey(key);
  if (name !== undefined) {
    const value = stringValue(name);
    return () => value;
  }
  if (key.kind !== "traversal") return compile(key);
  const detail = "To use this reference as the key, put it in parentheses. To use it as a name, put it in quotes.";
  return (frame) => report(frame, key, "Ambiguous attribute key", detail);
}

/** A string, or unknown if the key is unknown or unusable. */
export function objectKey(key: Value, node: Expression, frame: Frame, summary?: string): Value {
  if (key.kind === "null") return report(frame, node, summary ?? "Null value as key", "A key cannot be null.");
  const text = converted(key, STRING);
  if (typeof text !== "string") return text;
  return report(frame, node, summary ?? "Incorrect key type", `Can't use this value as a key: ${text}.`);
}

export function describeKey(text: string, marks: number): string {
  return marks === 0 ? `the key ${quoteHcl(text)}` : "the same key";
}

export function compileObject(node: ObjectConstructor): Compiled {
  const items = node.items.map(({ key, value }) => ({ keyNode: key, key: compileKey(key), value: compile(value) }));
  const summary = node.json ? "Invalid object key expression" : undefined;
  let likely: Type | undefined;
  return sharedIfConstant(node, (frame) => {
    const entries = new Map<string, Value>();
    let [marks, known] = [0, true];
    for (const item of items) {
      const key = objectKey(item.key(frame), item.keyNode, frame, summary);
      const value = item.value(frame);
      marks |= key.marks;
      if (key.kind !== "string") known = false;
      else if (!node.json || !entries.has(key.value)) entries.set(key.value, value);
      else {
        const detail = `Two properties have ${describeKey(key.value, key.marks)}.`;
        report(frame, item.keyNode, "Duplicate object attribute", detail);
      }
    }
    if (!known) return ANYTHING;
    const object = objectValue(entries, likely);
    likely = object.type;
    return mark(object, marks);
  });
}
