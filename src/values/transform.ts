import { collectionValue } from "./collection.ts";
import type { Path } from "./path.ts";
import { DYNAMIC } from "./type.ts";
import type { CollectionType } from "./type.ts";
import {
  isMapping,
  isSequence,
  isWhollyKnown,
  mark,
  nullValue,
  objectValue,
  orderedObjectValue,
  tupleValue,
} from "./value.ts";
import type { MappingValue, Value } from "./value.ts";

/**
 * Replaces each direct member of a collection or structure, keeping the container's marks. If no member changes,
 * the value itself is returned. A collection whose members come to differ in type becomes a tuple or an object.
 */
export function mapMembers(value: Value, replace: (member: Value, step: string | number) => Value): Value {
  if (value.kind === "object") return mapObjectMembers(value, replace);
  if (!isSequence(value) && !isMapping(value)) return value;
  const keys = isMapping(value) ? [...value.entries.keys()] : undefined;
  const before = isMapping(value) ? [...value.entries.values()] : value.items;
  const after = before.map((member, i) => replace(member, keys?.[i] ?? i));
  if (after.every((member, i) => member === before[i])) return value;

  const { type } = value;
  const open: CollectionType | undefined = "element" in type ? { kind: type.kind, element: DYNAMIC } : undefined;
  const rebuilt =
    (open && collectionValue(open, after, keys)) ??
    (keys ? objectValue(new Map(keys.map((key, i) => [key, after[i]!])), type) : tupleValue(after));
  return mark(rebuilt, value.marks);
}

function mapObjectMembers(object: MappingValue, replace: (member: Value, name: string) => Value): Value {
  const entries = new Map<string, Value>();
  let changed = false;
  object.entries.forEach((member, name) => {
    const replacement = replace(member, name);
    entries.set(name, replacement);
    changed ||= replacement !== member;
  });
  return changed ? mark(orderedObjectValue(entries, object.type), object.marks) : object;
}

/** Rebuilds a value from its leaves up. A member of a set has its position as its step. */
export function transform(value: Value, replace: (value: Value, path: Path) => Value): Value {
  const visit = (at: Value, path: Path): Value => {
    const rebuilt = mapMembers(at, (member, step) => visit(member, [...path, step]));
    return replace(rebuilt, path);
  };
  return visit(value, []);
}

/** Types and marks are kept. */
export function unknownAsNull(value: Value): Value {
  if (isWhollyKnown(value)) return value;
  return value.kind === "unknown" ? mark(nullValue(value.type), value.marks) : mapMembers(value, unknownAsNull);
}
