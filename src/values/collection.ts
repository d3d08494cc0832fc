/** Builds collections whose element type is settled by the members, as it is under a constraint that holds `any`. */
import { setValue } from "./set.ts";
import { DYNAMIC, holdsDynamic, typesEqual, withoutOptional } from "./type.ts";
import type { CollectionType, Type } from "./type.ts";
import { listValue, mapValue, mark, nullValue, unknownValue } from "./value.ts";
import type { Value } from "./value.ts";

/** The one type that the members have, not counting those whose type is open. Undefined if they differ. */
export function sharedType(members: readonly Value[]): Type | undefined {
  let shared: Type = DYNAMIC;
  for (const { type } of members) {
    if (shared.kind === "dynamic") shared = type;
    else if (type.kind !== "dynamic" && !typesEqual(shared, type)) return undefined;
  }
  return shared;
}

/** `keys` names the members of a map. Undefined if the members differ in type. */
export function collectionValue(
  type: CollectionType,
  members: readonly Value[],
  keys: readonly string[] = [],
): Value | undefined {
  const open = members.length > 0 && holdsDynamic(type.element);
  const element = open ? sharedType(members) : withoutOptional(type.element);
  if (!element) return undefined;
  const typed = (member: Value): Value =>
    member.type.kind === "dynamic"
      ? mark(member.kind === "null" ? nullValue(element) : unknownValue(element), member.marks)
      : member;
  const items = open ? members.map(typed) : members;
  if (type.kind !== "map") return (type.kind === "list" ? listValue : setValue)(element, items);
  return mapValue(element, new Map(keys.map((key, i) => [key, items[i]!])));
}
