/**
 * `log` and `pow`, rounded at the same steps as Go rounds them. JavaScript's own often differ in the last digit,
 * which would show as a change in a plan.
 */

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

const LN2_HIGH = 6.9314718036912381649e-1;
const LN2_LOW = 1.90821492927058770002e-10;
/** The minimax series for ln((1+s)/(1-s)) from FDLIBM, by odd and even powers of s². */
const ODD_TERMS = [6.66666666666673513e-1, 2.857142874366239149e-1, 1.818357216161805012e-1, 1.479819860511658591e-1];
const EVEN_TERMS = [3.999999999940941908e-1, 2.222219843214978396e-1, 1.531383769920937332e-1];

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

export function power(base: number, exponent: number): number {
  if (base === 1 || (base === -1 && !Number.isFinite(exponent))) return 1;
  if (base === 0 || !Number.isFinite(base) || Math.abs(exponent) > Number.MAX_SAFE_INTEGER) return base ** exponent;
  if (Math.abs(exponent) === 0.5) return exponent > 0 ? Math.sqrt(base) : 1 / Math.sqrt(base);

  let whole = Math.floor(Math.abs(exponent));
  let rest = Math.abs(exponent) - whole;
  if (rest > 0.5) [whole, rest] = [whole + 1, rest - 1];
  let [result, twos] = [rest === 0 ? 1 : Math.exp(rest * logarithm(base)), 0];
  // Squaring keeps the powers of two apart, so that nothing overflows on the way.
  for (let [square, squareTwos] = split(base); whole > 0; whole = Math.floor(whole / 2)) {
    if (whole % 2 === 1) [result, twos] = [result * square, twos + squareTwos];
    const [fraction, carry] = split(square * square);
    [square, squareTwos] = [fraction, 2 * squareTwos + carry];
  }
  return exponent < 0 ? scale(1 / result, -twos) : scale(result, twos);
}
