/** What can be said of a value before it is known. */
import { compareNumbers, numbersEqual } from "./number.ts";
import type { Num } from "./number.ts";
import { conformsTo } from "./type.ts";
import type { Type } from "./type.ts";
import {
  isMapping,
  isSequence,
  isWhollyKnown,
  listValue,
  mapValue,
  mark,
  numberValue,
  orderedSetValue,
  unknownValue,
} from "./value.ts";
import type { Refinement, UnknownValue, Value } from "./value.ts";

/** A provider's claim about a length must not make us build a list of any size. */
const MAX_PLACEHOLDERS = 1 << 20;

/** An unknown value, or a known one when the refinement leaves only one possibility. */
export function refinedValue(type: Type, refinement: Refinement): Value {
  if (type.kind === "dynamic") return unknownValue(type);
  const { notNull, min, max, minLength = 0, maxLength } = refinement;
  if (notNull && min?.inclusive && max?.inclusive && numbersEqual(min.value, max.value)) return numberValue(min.value);
  if (notNull && "element" in type && minLength === maxLength && minLength <= MAX_PLACEHOLDERS) {
    const items = new Array<Value>(minLength).fill(unknownValue(type.element));
    if (type.kind === "list") return listValue(type.element, items);
    if (type.kind === "set" && minLength <= 1) return orderedSetValue(type.element, items);
    if (minLength === 0) return mapValue(type.element, []);
  }
  return unknownValue(type, refinement);
}

/** Records that an unknown value will not be null. Any other value is returned as it is. */
export function notNull(value: Value): Value {
  if (value.kind !== "unknown" || value.refinement?.notNull) return value;
  return mark(refinedValue(value.type, { ...value.refinement, notNull: true }), value.marks);
}

/** The part of a string's beginning that no text appended to it can alter by combining with it. */
export function stablePrefix(prefix: string): string {
  if (/[-_:;/\\,.(){}[\]|?!~ \t@#$%^&*+"']$/.test(prefix) && !/[^\0-\x7f].$/s.test(prefix)) return prefix;
  if (!/[^ -~]/.test(prefix.slice(-2))) return prefix.slice(0, -1);
  return prefix.slice(0, new Intl.Segmenter().segment(prefix).containing(prefix.length - 1)!.index);
}

/** The least and greatest number of elements. Unknown members of a set may turn out to be equal. */
export function lengthBounds(value: Value): readonly [min: number, max: number] {
  if (isMapping(value)) return [value.entries.size, value.entries.size];
  if (isSequence(value)) {
    const { length } = value.items;
    return [value.kind === "set" && !isWhollyKnown(value) ? 1 : length, length];
  }
  const { type } = value;
  if (type.kind === "tuple") return [type.elements.length, type.elements.length];
  if (type.kind === "object") return [type.attributes.size, type.attributes.size];
  const refinement = value.kind === "unknown" ? value.refinement : undefined;
  return [refinement?.minLength ?? 0, refinement?.maxLength ?? Infinity];
}

/** The reverse of `lengthBounds`. */
export function lengthBetween(min: number, max: number): Refinement {
  return { minLength: min, maxLength: max === Infinity ? undefined : max };
}

/** Undefined while the number of elements is not certain. */
export function knownLength(value: Value): number | undefined {
  const [min, max] = lengthBounds(value);
  return min === max ? min : undefined;
}

function beyond(number: Num, bound: Refinement["min"], side: number): boolean {
  if (!bound) return false;
  const order = side * compareNumbers(number, bound.value);
  return order > 0 || (order === 0 && !bound.inclusive);
}

/** Whether `unknown` is certain not to become `known`. */
export function rulesOut({ type, refinement = {} }: UnknownValue, known: Value): boolean {
  if (known.kind === "null") return refinement.notNull === true;
  if (!conformsTo(known.type, type)) return true;
  if (known.kind === "string") return !known.value.startsWith(refinement.prefix ?? "");
  if (known.kind === "number") return beyond(known.value, refinement.min, -1) || beyond(known.value, refinement.max, 1);
  const [min, max] = lengthBounds(known);
  return max < (refinement.minLength ?? 0) || min > (refinement.maxLength ?? Infinity);
}
