/** Places inside a value. */
import { quoteHcl } from "../base/text.ts";
import { deepMarks, isMapping, isSequence, listValue, mapValue, mark, objectValue, tupleValue } from "./value.ts";
import type { Marks, Value } from "./value.ts";

/** A string is an attribute or a map key, and a number an index. A path never reaches into a set. */
export type Path = readonly (string | number)[];

/** Undefined when the path leads nowhere, or through something null or unknown. */
export function valueAt(value: Value, path: Path): Value | undefined {
  let at: Value | undefined = value;
  for (const step of path) {
    if (isMapping(at)) at = at.entries.get(String(step));
    else at = isSequence(at) && at.kind !== "set" ? at.items[Number(step)] : undefined;
    if (!at) return undefined;
  }
  return at;
}

/** Replaces what is at `path` with a value of the same type. A path that leads nowhere changes nothing. */
export function updateAt(value: Value, path: Path, update: (found: Value) => Value): Value {
  const [step, ...rest] = path;
  if (step === undefined) return update(value);
  const child = valueAt(value, [step]);
  const updated = child && updateAt(child, rest, update);
  if (!updated || updated === child) return value;

  const { type } = value;
  if (isMapping(value)) {
    const entries = new Map(value.entries).set(String(step), updated);
    return mark(type.kind === "map" ? mapValue(type.element, entries) : objectValue(entries, type), value.marks);
  }
  const items = isSequence(value) ? value.items.with(Number(step), updated) : [];
  return mark(type.kind === "list" ? listValue(type.element, items) : tupleValue(items), value.marks);
}

/** Every place that itself carries one of `marks`, outermost first. */
export function markedPaths(value: Value, marks: Marks): Path[] {
  const paths: Path[] = [];
  const visit = (at: Value, path: Path): void => {
    if ((deepMarks(at) & marks) === 0) return;
    if (at.marks & marks) paths.push(path);
    if (isMapping(at)) for (const [key, entry] of at.entries) visit(entry, [...path, key]);
    else if (isSequence(at)) at.items.forEach((item, i) => visit(item, [...path, i]));
  };
  visit(value, []);
  return paths;
}

/** Marks each of the paths that exists. Every collection on the way is rebuilt once, however many paths cross it. */
export function markPaths(value: Value, paths: readonly Path[], marks: Marks): Value {
  if (paths.length === 0) return value;
  const below = new Map<string, Path[]>();
  let own = value.marks;
  for (const [step, ...rest] of paths) {
    if (step === undefined || value.kind === "set") own |= marks;
    else if (below.has(String(step))) below.get(String(step))!.push(rest);
    else below.set(String(step), [rest]);
  }
  if (below.size === 0) return mark(value, own);

  const { type } = value;
  const visit = (child: Value, step: string): Value => markPaths(child, below.get(step) ?? [], marks);
  if (isMapping(value)) {
    const entries = new Map(Array.from(value.entries, ([key, entry]) => [key, visit(entry, key)]));
    return mark(type.kind === "map" ? mapValue(type.element, entries) : objectValue(entries, type), own);
  }
  if (!isSequence(value)) return mark(value, own);
  const items = value.items.map((item, i) => visit(item, String(i)));
  return mark(type.kind === "list" ? listValue(type.element, items) : tupleValue(items), own);
}

/** `.rule[0].tags["a b"]` */
export function formatPath(path: Path): string {
  const format = (step: string | number): string => {
    if (typeof step === "number") return `[${step}]`;
    return /^[A-Za-z_][\w-]*$/.test(step) ? `.${step}` : `[${quoteHcl(step)}]`;
  };
  return path.map(format).join("");
}
