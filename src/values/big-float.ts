/** Binary floating point of any precision, rounded to nearest with ties to even. */

/** `mantissa × 2^exponent`, held to `precision` bits. The mantissa is odd or zero, so each number has one form. */
export interface BigFloat {
  readonly mantissa: bigint;
  readonly exponent: number;
  readonly precision: number;
}

/** The precision of every number that is written in decimal. */
export const FULL_PRECISION = 512;

export function abs(integer: bigint): bigint {
  return integer < 0n ? -integer : integer;
}

export function bitLength(integer: bigint): number {
  if (integer === 0n) return 0;
  const hex = abs(integer).toString(16);
  return hex.length * 4 - (Math.clz32(parseInt(hex[0]!, 16)) - 28);
}

/** The number's size is below `2^magnitude` and at least half of that. */
export function magnitude({ mantissa, exponent }: BigFloat): number {
  return bitLength(mantissa) + exponent;
}

export function rounded(mantissa: bigint, exponent: number, precision: number): BigFloat {
  if (mantissa === 0n) return { mantissa, exponent: 0, precision };
  let size = abs(mantissa);
  const excess = Math.max(0, bitLength(size) - precision);
  if (excess > 0) {
    const half = 1n << BigInt(excess - 1);
    const dropped = size & (2n * half - 1n);
    size >>= BigInt(excess);
    if (dropped > half || (dropped === half && (size & 1n) === 1n)) size++;
  }
  const zeros = bitLength(size & -size) - 1;
  size >>= BigInt(zeros);
  return { mantissa: mantissa < 0n ? -size : size, exponent: exponent + excess + zeros, precision };
}

export function sum(a: BigFloat, b: BigFloat, precision: number): BigFloat {
  const exponent = Math.min(a.exponent, b.exponent);
  const total = (a.mantissa << BigInt(a.exponent - exponent)) + (b.mantissa << BigInt(b.exponent - exponent));
  return rounded(total, exponent, precision);
}

export function product(a: BigFloat, b: BigFloat, precision: number): BigFloat {
  return rounded(a.mantissa * b.mantissa, a.exponent + b.exponent, precision);
}

/** `numerator / denominator × 2^exponent` */
export function ratio(numerator: bigint, denominator: bigint, exponent: number, precision: number): BigFloat {
  const shift = Math.max(0, precision + 2 + bitLength(denominator) - bitLength(numerator));
  const scaled = abs(numerator) << BigInt(shift);
  const quotient = scaled / abs(denominator);
  // One more low bit records a remainder, so that just over a half is not taken for a tie.
  const size = 2n * quotient + (quotient * abs(denominator) === scaled ? 0n : 1n);
  return rounded(numerator < 0n === denominator < 0n ? size : -size, exponent - shift - 1, precision);
}

export function opposite(a: BigFloat): BigFloat {
  return { ...a, mantissa: -a.mantissa };
}

/** Rounds towards zero. */
export function wholePart({ mantissa, exponent }: BigFloat): bigint {
  return exponent >= 0 ? mantissa << BigInt(exponent) : mantissa / (1n << BigInt(-exponent));
}
