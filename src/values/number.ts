/**
 * Terraform's numbers: binary floats of 512 bits when written in decimal, or of 53 when they come from a double.
 *
 * Arithmetic keeps the greater precision of its operands, and a number prints as the shortest decimal that its
 * precision allows. Plain numbers count as 512 bits wide.
 */
import {
  bitLength,
  FULL_PRECISION,
  magnitude,
  opposite,
  product,
  ratio,
  rounded,
  sum,
  wholePart,
} from "./big-float.ts";
import type { BigFloat } from "./big-float.ts";
import { exactDecimal, fixedText, roundDecimal, scientificText, shortestDecimal } from "./decimal.ts";

/** Safe integers, `-0` and the infinities are plain numbers: that is the fast path. */
export type Num = number | BigFloat;

/** An operation without a result, such as zero divided by zero. */
export class ArithmeticError extends Error {}

/** Numbers lie within about `1e±20000`. Printing larger ones takes time that grows faster than their length. */
const MAX_DECIMAL_EXPONENT = 20_000;
const MAX_MAGNITUDE = Math.ceil(MAX_DECIMAL_EXPONENT * Math.log2(10));
export const DOUBLE_PRECISION = 53;
const NUMBER_TEXT = /^([+-]?)(\d*)(?:\.(\d*))?(?:([eEpP])([+-]?\d+))?$/;

function widen(number: Num): BigFloat {
  return typeof number === "number" ? rounded(BigInt(number), 0, FULL_PRECISION) : number;
}

function narrow(float: BigFloat): Num {
  const size = magnitude(float);
  if (Math.abs(size) > MAX_MAGNITUDE) {
    throw new ArithmeticError(`the result is outside the supported range of 1e±${MAX_DECIMAL_EXPONENT}`);
  }
  return float.exponent >= 0 && size <= DOUBLE_PRECISION ? Number(wholePart(float)) : float;
}

function precisionOf(a: Num, b: Num): number {
  return typeof a === "number" || typeof b === "number" ? FULL_PRECISION : Math.max(a.precision, b.precision);
}

/** Undefined if the text is not a decimal number, or is outside the supported range. */
export function parseNumber(text: string): Num | undefined {
  if (/^-?\d{1,15}$/.test(text)) return Number(text);
  if (/^[+-]?[iI]nf$/.test(text)) return text.startsWith("-") ? -Infinity : Infinity;
  const [, sign, whole = "", fraction = "", marker = "e", power = "0"] = NUMBER_TEXT.exec(text) ?? [];
  const digits = whole + fraction;
  if (digits === "" || digits.length > 2 * MAX_DECIMAL_EXPONENT) return undefined;
  const mantissa = BigInt(sign + digits);
  if (mantissa === 0n) return sign === "-" ? -0 : 0;
  if (Math.abs(Number(power)) > MAX_MAGNITUDE) return undefined;

  const twos = Number(power) - fraction.length;
  const fives = marker.toLowerCase() === "e" ? twos : -fraction.length;
  const float =
    fives >= 0
      ? rounded(mantissa * 5n ** BigInt(fives), twos, FULL_PRECISION)
      : ratio(mantissa, 5n ** BigInt(-fives), twos, FULL_PRECISION);
  return Math.abs(magnitude(float)) > MAX_MAGNITUDE ? undefined : narrow(float);
}

/** The shortest decimal that identifies the number, never with an exponent. */
export function formatNumber(number: Num): string {
  if (typeof number !== "number") return (number.mantissa < 0n ? "-" : "") + fixedText(shortestDecimal(number));
  if (isInfinite(number)) return number > 0 ? "+Inf" : "-Inf";
  return Object.is(number, -0) ? "-0" : String(number);
}

/** Go's `%e`, `%f` and `%g`. Without a precision, the digits are the shortest that identify the number. */
export function formatFloat(number: Num, style: "e" | "f" | "g", precision?: number): string {
  if (isInfinite(number)) return formatNumber(number);
  const sign = signOf(number) < 0 || Object.is(number, -0) ? "-" : "";
  const float = widen(number);
  let decimal = precision === undefined ? shortestDecimal(float) : exactDecimal(float.mantissa, float.exponent);
  if (precision !== undefined) {
    const count = { e: precision + 1, f: decimal.point + precision, g: Math.max(1, precision) }[style];
    decimal = roundDecimal(decimal, count);
  }
  if (style !== "g") return sign + (style === "e" ? scientificText : fixedText)(decimal, precision);
  const power = decimal.point - 1;
  const scientific = power < -4 || power >= Math.max(1, precision ?? 6);
  return sign + (scientific ? scientificText(decimal) : fixedText(decimal));
}

/** Keeps the double's 53 bits, so that `0.1` still prints as `0.1`. */
export function fromDouble(double: number): Num {
  if (Number.isSafeInteger(double) || isInfinite(double)) return double;
  if (Number.isNaN(double)) throw new ArithmeticError("the result is not a number");
  let exponent = 0;
  for (; !Number.isInteger(double); exponent -= 32) double *= 2 ** 32;
  return rounded(BigInt(double), exponent, DOUBLE_PRECISION);
}

export function fromBigInt(integer: bigint): Num {
  return narrow(rounded(integer, 0, Math.max(FULL_PRECISION, bitLength(integer))));
}

/** The nearest double. */
export function toDouble(number: Num): number {
  if (typeof number === "number") return number;
  const subnormalBits = magnitude(number) + 1074;
  if (subnormalBits < 0) return signOf(number) < 0 ? -0 : 0;
  const { mantissa, exponent } = rounded(number.mantissa, number.exponent, Math.min(DOUBLE_PRECISION, subnormalBits));
  return Number(mantissa) * 2 ** exponent;
}

export function toSafeInteger(number: Num): number | undefined {
  return typeof number === "number" && Number.isFinite(number) ? number + 0 : undefined;
}

/** Undefined unless the number is whole. */
export function toBigInt(number: Num): bigint | undefined {
  if (!isWhole(number)) return undefined;
  return typeof number === "number" ? BigInt(number) : wholePart(number);
}

export function isWhole(number: Num): boolean {
  return typeof number === "number" ? Number.isFinite(number) : number.exponent >= 0;
}

export function isInfinite(number: Num): boolean {
  return number === Infinity || number === -Infinity;
}

/** -1, 0 or 1. */
export function signOf(number: Num): number {
  if (typeof number === "number") return Math.sign(number) + 0;
  return number.mantissa < 0n ? -1 : 1;
}

export function negate(number: Num): Num {
  return typeof number === "number" ? -number : opposite(number);
}

/** Beside an infinity or a zero, only a big number's sign matters. */
function standIn(number: Num): number {
  return typeof number === "number" ? number : signOf(number);
}

function defined(result: number, complaint: string): number {
  if (Number.isNaN(result)) throw new ArithmeticError(complaint);
  return result;
}

export function add(a: Num, b: Num, precision: number = precisionOf(a, b)): Num {
  if (typeof a === "number" && typeof b === "number" && Number.isSafeInteger(a + b)) return a + b;
  if (isInfinite(a) || isInfinite(b))
    return defined(standIn(a) + standIn(b), "can't compute sum of opposing infinities");
  return narrow(sum(widen(a), widen(b), precision));
}

export function subtract(a: Num, b: Num, precision: number = precisionOf(a, b)): Num {
  if (isInfinite(a) && a === b) throw new ArithmeticError("can't subtract infinity from itself");
  return add(a, negate(b), precision);
}

export function multiply(a: Num, b: Num, precision: number = precisionOf(a, b)): Num {
  if (typeof a === "number" && typeof b === "number" && Number.isSafeInteger(a * b)) return a * b;
  if (isInfinite(a) || isInfinite(b) || a === 0 || b === 0) {
    return defined(standIn(a) * standIn(b), "can't multiply zero by infinity");
  }
  // Unlike the other operations, a product grows to the precision that it needs.
  const result = product(widen(a), widen(b), FULL_PRECISION);
  return narrow({ ...result, precision: Math.max(precision, bitLength(result.mantissa)) });
}

export function divide(a: Num, b: Num, precision: number = precisionOf(a, b)): Num {
  if (isInfinite(a) || isInfinite(b) || a === 0 || b === 0) {
    return defined(standIn(a) / standIn(b), "can't divide zero by zero or infinity by infinity");
  }
  if (typeof a === "number" && typeof b === "number" && a % b === 0) return a / b;
  const [x, y] = [widen(a), widen(b)];
  return narrow(ratio(x.mantissa, y.mantissa, x.exponent - y.exponent, precision));
}

/** Has the sign and the precision of `a`. Modulo zero, a number is itself. */
export function modulo(a: Num, b: Num, wider: number = precisionOf(a, b), precision: number = precisionOf(a, a)): Num {
  if (b === 0 || (a === 0 && signOf(b) > 0 && !isInfinite(b))) return a;
  if (isInfinite(a) || isInfinite(b)) throw new ArithmeticError("can't use modulo with zero and infinity");
  if (typeof a === "number" && typeof b === "number") return (a % b) + 0;

  const times = rounded(wholePart(widen(divide(a, b, wider))), 0, precision);
  return narrow(sum(widen(a), opposite(product(widen(b), times, precision)), precision));
}

export function floor(number: Num): Num {
  if (typeof number === "number") return number + 0;
  if (isWhole(number)) return number;
  return fromBigInt(number.mantissa >> BigInt(-number.exponent));
}

export function ceil(number: Num): Num {
  const ceiling = negate(floor(negate(number)));
  return ceiling === 0 ? 0 : ceiling;
}

/** Negative, zero or positive, by exact value. */
export function compareNumbers(a: Num, b: Num): number {
  if ((typeof a === "number" && typeof b === "number") || isInfinite(a) || isInfinite(b)) {
    return standIn(a) < standIn(b) ? -1 : standIn(a) > standIn(b) ? 1 : 0;
  }
  return Number(sum(widen(a), opposite(widen(b)), 1).mantissa);
}

/** Fractions are equal when they print alike, so `0.1` from a provider equals `0.1` from the configuration. */
export function numbersEqual(a: Num, b: Num): boolean {
  if (typeof a === "number" || typeof b === "number") return a === b;
  if (a.precision !== b.precision && !isWhole(a) && !isWhole(b)) return formatNumber(a) === formatNumber(b);
  return a.mantissa === b.mantissa && a.exponent === b.exponent;
}
