/** Sets hold their members in Terraform's order, which users see whenever a set becomes a list. */
import { compareStrings } from "../base/text.ts";
import { identical } from "./equality.ts";
import { goQuote } from "./go-quote.ts";
import { compareNumbers, formatFloat, formatNumber, isWhole, toBigInt } from "./number.ts";
import type { Num } from "./number.ts";
import { isPrimitiveType } from "./type.ts";
import type { Type } from "./type.ts";
import { deepMarks, isWhollyKnown, mark, orderedSetValue, unmarkDeep } from "./value.ts";
import type { SequenceValue, Value } from "./value.ts";

function spell(value: Value, spellNumber: (number: Num) => string): string {
  const all = (values: Iterable<Value>): string => {
    let text = "";
    for (const inner of values) text += `${spell(inner, spellNumber)};`;
    return text;
  };
  switch (value.kind) {
    case "unknown":
      return "?";
    case "null":
      return "~";
    case "bool":
      return value.value ? "T" : "F";
    case "number":
      return spellNumber(value.value);
    case "string":
      return goQuote(value.value);
    case "list":
    case "set":
      return `[${all(value.items)}]`;
    case "tuple":
      return `<${all(value.items)}>`;
    case "object":
      return `<${all(value.entries.values())}>`;
    case "map":
      return `{${Array.from(value.entries, ([key, entry]) => `${goQuote(key)}:${all([entry])}`).join("")}}`;
  }
}

/** Among values of one type, equal keys mean identical values. */
export function identityKey(value: Value): string {
  return spell(value, (number) => (isWhole(number) ? String(toBigInt(number)) : formatNumber(number)));
}

/** Structures have no natural order. Terraform sorts them by this text, in which numbers have ten digits. */
function orderKey(value: Value): string {
  return spell(value, (number) =>
    typeof number === "number" && Math.abs(number) < 1e10 ? formatNumber(number) : formatFloat(number, "g", 10),
  );
}

function rank(value: Value): number {
  return value.kind === "null" ? 2 : value.kind === "unknown" ? 1 : 0;
}

function comparePrimitives(a: Value, b: Value): number {
  if (a.kind === "string" && b.kind === "string") return compareStrings(a.value, b.value);
  if (a.kind === "number" && b.kind === "number") return compareNumbers(a.value, b.value);
  if (a.kind === "bool" && b.kind === "bool") return Number(a.value) - Number(b.value);
  return rank(a) - rank(b);
}

/** Keeps the first of each group of equal values. A value with an unknown part equals no other. */
export function distinctValues(items: readonly Value[]): Value[] {
  const seen = new Set<string>();
  return items.filter((item) => !isWhollyKnown(item) || seen.size < seen.add(identityKey(item)).size);
}

function ordered(element: Type, items: Value[]): Value[] {
  if (items.length < 2) return items;
  if (isPrimitiveType(element)) {
    items.sort(comparePrimitives);
    return items.filter((item, i) => i === 0 || item.kind === "unknown" || !identical(item, items[i - 1]!));
  }
  return distinctValues(items)
    .map((item) => ({ item, key: orderKey(item) }))
    .sort((a, b) => rank(a.item) - rank(b.item) || compareStrings(a.key, b.key))
    .map(({ item }) => item);
}

/** Every item must already have the type `element`. Marks inside the items move to the set. */
export function setValue(element: Type, items: readonly Value[]): SequenceValue {
  const marks = items.reduce((found, item) => found | deepMarks(item), 0);
  return mark(orderedSetValue(element, ordered(element, items.map(unmarkDeep))), marks);
}
