/** The decimal digits of a binary float. */
import { abs, bitLength } from "./big-float.ts";
import type { BigFloat } from "./big-float.ts";

/** `0.digits × 10^point`, without sign or trailing zeros. Zero has no digits. */
export interface Decimal {
  readonly digits: string;
  readonly point: number;
}

function trimmed(digits: string, point: number): Decimal {
  let end = digits.length;
  while (digits[end - 1] === "0") end--;
  return { digits: digits.slice(0, end), point: end === 0 ? 0 : point };
}

export function exactDecimal(mantissa: bigint, exponent: number): Decimal {
  const digits = abs(exponent >= 0 ? mantissa << BigInt(exponent) : mantissa * 5n ** BigInt(-exponent)).toString();
  return trimmed(digits, digits.length + Math.min(0, exponent));
}

function roundUp({ digits, point }: Decimal, count: number): Decimal {
  const raised = (BigInt(digits.slice(0, count)) + 1n).toString();
  return trimmed(raised, point + raised.length - count);
}

/** Keeps `count` digits, with ties to even. */
export function roundDecimal(decimal: Decimal, count: number): Decimal {
  const { digits, point } = decimal;
  if (count >= digits.length) return decimal;
  if (count < 0) return trimmed("", 0);
  const tie = digits[count] === "5" && count + 1 === digits.length;
  const up = tie ? Number(digits[count - 1] ?? 0) % 2 === 1 : digits[count]! >= "5";
  return up ? roundUp(decimal, count) : trimmed(digits.slice(0, count), point);
}

/** The fewest digits that stay within half a unit in the last place of the number's precision. */
export function shortestDecimal({ mantissa, exponent, precision }: BigFloat): Decimal {
  const exact = exactDecimal(mantissa, exponent);
  const shift = precision + 1 - bitLength(mantissa);
  const halves = abs(mantissa) << BigInt(shift);
  const low = exactDecimal(halves - 1n, exponent - shift).digits;
  const high = exactDecimal(halves + 1n, exponent - shift).digits;
  const boundsRoundHere = (halves & 2n) === 0n;
  for (let count = 1; count < exact.digits.length; count++) {
    const digit = Number(exact.digits[count - 1]);
    const roomAbove = Number(high[count - 1] ?? 0) - digit;
    const mayCut = Number(low[count - 1] ?? 0) !== digit || (boundsRoundHere && count === low.length);
    const mayRaise = roomAbove !== 0 && (boundsRoundHere || roomAbove > 1 || count < high.length);
    if (mayCut && mayRaise) return roundDecimal(exact, count);
    if (mayCut) return trimmed(exact.digits.slice(0, count), exact.point);
    if (mayRaise) return roundUp(exact, count);
  }
  return exact;
}

/** `123.450`, for digits that are already rounded to `places`. */
export function fixedText({ digits, point }: Decimal, places = Math.max(0, digits.length - point)): string {
  const whole = point > 0 ? digits.slice(0, point).padEnd(point, "0") : "0";
  if (places === 0) return whole;
  const fraction = point >= 0 ? digits.slice(point) : "0".repeat(-point) + digits;
  return `${whole}.${fraction.padEnd(places, "0")}`;
}

/** `1.2345e+02`, for digits that are already rounded to `places`. */
export function scientificText({ digits, point }: Decimal, places = Math.max(0, digits.length - 1)): string {
  const power = digits === "" ? 0 : point - 1;
  const fraction = places > 0 ? `.${digits.slice(1).padEnd(places, "0")}` : "";
  return `${digits[0] ?? "0"}${fraction}e${power < 0 ? "-" : "+"}${String(Math.abs(power)).padStart(2, "0")}`;
}
