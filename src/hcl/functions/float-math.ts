/**
 * `log` and `pow`, rounded at the same steps as Go rounds them. JavaScript's own often differ in the last digit,
 * which would show as a change in a plan.
 */

import { FULL_PRECISION } from "../../values/big-float.ts";
import { add, fromDouble, multiply, toDouble } from "../../values/number.ts";

/** Splits a finite number into a fraction of size in [0.5, 1) and a power of two. */
function split(number: number): [fraction: number, exponent: number] {
  let exponent = 0;
  for (; Math.abs(number) >= 1; exponent++) number /= 2;
  for (; Math.abs(number) < 0.5; exponent--) number *= 2;
  return [number, exponent];
}

function scale(number: number, exponent: number): number {
  const half = Math.trunc(exponent / 2);
  return number * 2 ** half * 2 ** (exponent - half);
}

const LN2_HIGH = 0.6931471803691238;
const LN2_LOW = 1.9082149292705877e-10;
/** The minimax series for ln((1+s)/(1-s)) from FDLIBM, by odd and even powers of s². */
const ODD_TERMS = [0.6666666666666735, 0.2857142874366239, 0.1818357216161805, 0.14798198605116586];
const EVEN_TERMS = [0.3999999999940942, 0.22222198432149784, 0.15313837699209373];

function polynomial(terms: readonly number[], x: number): number {
  return terms.reduceRight((total, term) => term + x * total);
}

export function logarithm(number: number): number {
  if (number <= 0 || number === Infinity) return Math.log(number);
  let [fraction, exponent] = split(number);
  if (fraction < Math.SQRT1_2) [fraction, exponent] = [fraction * 2, exponent - 1];
  const f = fraction - 1;
  const s = f / (2 + f);
  const [s2, halfSquare] = [s * s, 0.5 * f * f];
  const series = s2 * polynomial(ODD_TERMS, s2 * s2) + s2 * s2 * polynomial(EVEN_TERMS, s2 * s2);
  return exponent * LN2_HIGH - (halfSquare - (s * (halfSquare + series) + exponent * LN2_LOW) - f);
}

/** `a × b + c`, rounded once. */
function fused(a: number, b: number, c: number): number {
  return toDouble(add(multiply(fromDouble(a), fromDouble(b)), fromDouble(c), FULL_PRECISION));
}

/** ln 2 in two parts, of which the first multiplies exactly by a small integer. */
const LN2_PARTS = [0.693147180559663, 2.8235290563031577e-13];
/** Doubles of this size have no fraction, so adding it and taking it away rounds to the nearest integer. */
const ROUNDS_TO_EVEN = 1.5 * 2 ** 52;
const FACTORIALS = [1, 2, 6, 24, 120, 720, 5040, 40320];

/** Takes out the powers of two, sums the series for a sixteenth of the rest, and squares four times. */
function exponential(x: number): number {
  if (Number.isNaN(x)) return x;
  const twos = x * Math.LOG2E + ROUNDS_TO_EVEN - ROUNDS_TO_EVEN;
  const small = LN2_PARTS.reduce((rest, part) => fused(-twos, part, rest), x) / 16;
  let excess = small * FACTORIALS.reduceRight((total, factorial) => fused(total, small, 1 / factorial), 0);
  for (let squarings = 0; squarings < 3; squarings++) excess *= excess + 2;
  return scale(fused(excess, excess + 2, 1), twos);
}

export function power(base: number, exponent: number): number {
  if (base === 1 || (base === -1 && !Number.isFinite(exponent))) return 1;
  if (base === 0 || !Number.isFinite(base) || Math.abs(exponent) > Number.MAX_SAFE_INTEGER) return base ** exponent;
  if (Math.abs(exponent) === 0.5) return exponent > 0 ? Math.sqrt(base) : 1 / Math.sqrt(base);

  let whole = Math.floor(Math.abs(exponent));
  let rest = Math.abs(exponent) - whole;
  if (rest > 0.5) [whole, rest] = [whole + 1, rest - 1];
  let [result, twos] = [rest === 0 ? 1 : exponential(rest * logarithm(base)), 0];
  // Squaring keeps the powers of two apart, so that nothing overflows on the way.
  for (let [square, squareTwos] = split(base); whole > 0; whole = Math.floor(whole / 2)) {
    if (whole % 2 === 1) [result, twos] = [result * square, twos + squareTwos];
    const [fraction, carry] = split(square * square);
    [square, squareTwos] = [fraction, 2 * squareTwos + carry];
  }
  return exponent < 0 ? scale(1 / result, -twos) : scale(result, twos);
}
