import { isMapping, isSequence, type Value } from "./value.ts";

/** The known strings inside a value, at any depth. */
export function stringsIn(value: Value): string[] {
  if (value.kind === "string") return [value.value];
  if (isMapping(value)) return [...value.entries.values()].flatMap(stringsIn);
  return isSequence(value) ? value.items.flatMap(stringsIn) : [];
}
