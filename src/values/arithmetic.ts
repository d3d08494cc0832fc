/**
 * Arithmetic that remembers where whole numbers came from.
 *
 * Terraform holds a length or an index in 64 bits and a literal in 512, so `length(a) / length(b)` has about 20 digits
 * where `1 / 3` has 155.
 */
import { FULL_PRECISION } from "./big-float.ts";
import type { Num } from "./number.ts";
import { NUMBER } from "./type.ts";
import { numberValue } from "./value.ts";
import type { NumberValue } from "./value.ts";

const COUNT_PRECISION = 64;

export function withPrecision(value: Num, precision: number): NumberValue {
  if (precision >= FULL_PRECISION) return numberValue(value);
  return { kind: "number", type: NUMBER, marks: 0, flags: 0, value, precision };
}

/** A length, an index or another whole number that the engine, and not the user, comes up with. */
export function countValue(count: number): NumberValue {
  return withPrecision(count, COUNT_PRECISION);
}

export function precisionOfValue({ value, precision = FULL_PRECISION }: NumberValue): number {
  return typeof value === "number" ? precision : value.precision;
}

export function calculate(
  operation: (a: Num, b: Num, wider: number, leftPrecision: number) => Num,
  a: NumberValue,
  b: NumberValue,
): NumberValue {
  const precision = Math.max(precisionOfValue(a), precisionOfValue(b));
  return withPrecision(operation(a.value, b.value, precision, precisionOfValue(a)), precision);
}
