import { goQuote } from "./go-quote.ts";
import { constraintName, typeName } from "./type-name.ts";
import { isPrimitiveType } from "./type.ts";
import type { CollectionType, ObjectType, Type } from "./type.ts";
import { canConvert } from "./unify.ts";

/** Says why no value of the type `from` converts to `to`. It names types and keys, never contents. */
export function describeMismatch(from: Type, to: Type): string {
  if (from.kind === "object" && to.kind === "object") return describeObjects(from, to);
  if ("element" in to && !isPrimitiveType(from)) return describeCollection(from, to);
  const family = (type: Type): string => (isPrimitiveType(type) ? "primitive" : type.kind);
  if (isPrimitiveType(to) || family(from) !== family(to)) return `${typeName(to)} required, but have ${typeName(from)}`;
  return `${constraintName(to)} required`;
}

function describeObjects(from: ObjectType, to: ObjectType): string {
  const missing = [...to.attributes.keys()].filter((name) => !from.attributes.has(name) && !to.optional?.has(name));
  const names = missing.map(goQuote);
  if (names.length === 1) return `attribute ${names[0]} is required`;
  if (names.length === 2) return `attributes ${names.join(" and ")} are required`;
  if (names.length > 2) return `attributes ${names.slice(0, -1).join(", ")}, and ${names.at(-1)} are required`;
  for (const [name, wanted] of to.attributes) {
    const given = from.attributes.get(name);
    if (given && !canConvert(given, wanted)) return `attribute ${goQuote(name)}: ${describeMismatch(given, wanted)}`;
  }
  return "incorrect object attributes";
}

function describeCollection(from: Type, to: CollectionType): string {
  const keyed = from.kind === "map" || from.kind === "object";
  if (keyed !== (to.kind === "map")) return `${constraintName(to)} required`;
  if ("element" in from) return `incorrect ${to.kind} element type: ${describeMismatch(from.element, to.element)}`;
  const members = from.kind === "object" ? from.attributes : from.kind === "tuple" ? from.elements.entries() : [];
  for (const [key, given] of members) {
    if (canConvert(given, to.element)) continue;
    return `element ${typeof key === "string" ? goQuote(key) : key}: ${describeMismatch(given, to.element)}`;
  }
  return `all ${to.kind} elements must have the same type`;
}
