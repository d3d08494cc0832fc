/** Values in `show -json`: the known part as plain JSON, and masks of the same shape for the rest. */
import { setMember } from "../../base/json.ts";
import type { Json, JsonObject } from "../../base/json.ts";
import { valueToJson } from "../../values/json-codec.ts";
import { isMapping, isSequence, SENSITIVE } from "../../values/value.ts";
import type { MappingValue, Value } from "../../values/value.ts";

function membersToJson({ entries }: MappingValue, convert: (member: Value) => Json | undefined): JsonObject {
  const object: Record<string, Json> = {};
  for (const [key, entry] of entries) {
    const json = convert(entry);
    if (json !== undefined) setMember(object, key, json);
  }
  return object;
}

/** An unknown is left out of an object, and is null in an array so that positions hold. */
export function knownJson(value: Value): Json | undefined {
  if (value.kind === "unknown") return undefined;
  if (value.kind === "null") return null;
  if (isMapping(value)) return membersToJson(value, knownJson);
  if (isSequence(value)) return value.items.map((item) => knownJson(item) ?? null);
  return value.kind === "number" ? valueToJson(value, value.type) : value.value;
}

function mask(value: Value, of: (member: Value) => Json): Json {
  if (isSequence(value)) return value.items.map(of);
  return isMapping(value) && membersToJson(value, (member) => of(member) || undefined);
}

export function unknownMask(value: Value): Json {
  return value.kind === "unknown" || mask(value, unknownMask);
}

export function sensitiveMask(value: Value): Json {
  if (value.marks & SENSITIVE) return true;
  if (value.kind !== "unknown") return mask(value, sensitiveMask);
  const { kind } = value.type;
  if (kind === "map" || kind === "object") return {};
  return kind === "list" || kind === "set" || kind === "tuple" ? [] : false;
}
