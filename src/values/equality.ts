import { numbersEqual } from "./number.ts";
import { rulesOut } from "./refinement.ts";
import { BOOL, conformsTo, holdsDynamic, typesEqual } from "./type.ts";
import { boolValue, deepMarks, isMapping, isSequence, isWhollyKnown, mark, unknownValue } from "./value.ts";
import type { BoolValue, MappingValue, NumberValue, SequenceValue, StringValue, Value } from "./value.ts";

/** The language's `==`: unknown while the answer is open, and marked as its operands are. */
export function equals(a: Value, b: Value): Value {
  const answer = equalIfKnown(a, b);
  const result = answer === undefined ? unknownValue(BOOL, { notNull: true }) : boolValue(answer);
  return mark(result, deepMarks(a) | deepMarks(b));
}

/** The answer of `==`, or undefined while it is open. */
export function equalIfKnown(a: Value, b: Value): boolean | undefined {
  if (a.kind === "unknown") return b.kind !== "unknown" && rulesOut(a, b) ? false : undefined;
  if (b.kind === "unknown") return equalIfKnown(b, a);
  if (a.kind === "null" || b.kind === "null") return a.kind === b.kind;
  if (isWhollyKnown(a) && isWhollyKnown(b)) return typesEqual(a.type, b.type) && identical(a, b);
  if (hasOpenType(a) || hasOpenType(b)) {
    return conformsTo(a.type, b.type) || conformsTo(b.type, a.type) ? undefined : false;
  }
  if (!typesEqual(a.type, b.type)) return false;
  if (a.kind === "set") return undefined;

  const [left, right] = [membersOf(a), membersOf(b)];
  if (left.size !== right.size) return false;
  for (const [key, member] of left) {
    const other = right.get(key);
    const answer = other ? equalIfKnown(member, other) : false;
    if (answer !== true) return answer;
  }
  return true;
}

function membersOf(value: Value): ReadonlyMap<string | number, Value> {
  return isMapping(value) ? value.entries : new Map(isSequence(value) ? value.items.entries() : []);
}

function hasOpenType(value: Value): boolean {
  if (isWhollyKnown(value) || !holdsDynamic(value.type)) return false;
  return value.kind === "unknown" || [...membersOf(value).values()].some(hasOpenType);
}

/**
 * Whether two values have the same contents, ignoring marks and refinements. Any unknown is identical to any
 * other and any null to any other, and so are empty collections of one kind.
 */
export function identical(a: Value, b: Value): boolean {
  if (a === b) return true;
  if (a.kind !== b.kind) return false;
  switch (a.kind) {
    case "null":
    case "unknown":
      return true;
    case "string":
    case "bool":
      return a.value === (b as StringValue | BoolValue).value;
    case "number":
      return numbersEqual(a.value, (b as NumberValue).value);
    case "list":
    case "set":
    case "tuple": {
      const { items } = b as SequenceValue;
      return a.items.length === items.length && a.items.every((item, i) => identical(item, items[i]!));
    }
    case "map":
    case "object": {
      const { entries } = b as MappingValue;
      let same = a.entries.size === entries.size;
      a.entries.forEach((entry, key) => {
        const other = same && entries.get(key);
        same = other ? identical(entry, other) : false;
      });
      return same;
    }
  }
}
