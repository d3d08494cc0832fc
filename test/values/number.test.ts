import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { calculate, countValue } from "../../src/values/arithmetic.ts";
import * as n from "../../src/values/number.ts";

const RUNS = { seed: 11, numRuns: 500 };
const num = (text: string) => n.parseNumber(text)!;
const double = fc.double({ noNaN: true, noDefaultInfinity: true });
const whole = fc.bigInt({ min: -(2n ** 200n), max: 2n ** 200n });

test("a decimal of up to 150 digits prints as it was written", () => {
  const decimal = fc.stringMatching(/^-?(0|[1-9]\d{0,70})\.\d{0,70}[1-9]$/, { size: "max" });
  fc.assert(
    fc.property(decimal, (text) => n.formatNumber(num(text)) === text),
    RUNS,
  );
});

test("every double comes back unchanged", () => {
  fc.assert(
    fc.property(double, (x) => Object.is(n.toDouble(n.fromDouble(x)), x)),
    RUNS,
  );
});

test("parsing rounds to the double that JavaScript finds", () => {
  const text = fc.stringMatching(/^-?\d{1,25}\.\d{1,25}e-?[1-3]?\d{1,2}$/);
  fc.assert(
    fc.property(text, (given) => n.toDouble(num(given)) === Number(given)),
    RUNS,
  );
});

test("whole numbers follow integer arithmetic beyond the range of doubles", () => {
  const property = fc.property(whole, whole, (a, b) => {
    const [x, y] = [n.fromBigInt(a), n.fromBigInt(b)];
    assert.deepEqual(
      [n.add, n.subtract, n.multiply].map((op) => n.toBigInt(op(x, y))),
      [a + b, a - b, a * b],
    );
    assert.equal(n.toBigInt(n.modulo(x, y)), b === 0n ? a : a % b);
    assert.equal(Math.sign(n.compareNumbers(x, y)), Number(a > b) - Number(a < b));
  });
  fc.assert(property, RUNS);
});

test("at 53 bits, sums and quotients round as the hardware does", () => {
  const ordinary = fc.double({ min: 1e-100, max: 1e100, noNaN: true });
  const property = fc.property(ordinary, ordinary, (a, b) => {
    assert.equal(n.toDouble(n.subtract(n.fromDouble(a), n.fromDouble(b), 53)), a - b);
    assert.equal(n.toDouble(n.divide(n.fromDouble(a), n.fromDouble(b), 53)), a / b);
  });
  fc.assert(property, RUNS);
});

test("a number prints to the precision of its origin", () => {
  assert.equal(n.formatNumber(n.divide(1, 3)), `0.${"3".repeat(154)}5`);
  assert.equal(n.formatNumber(calculate(n.divide, countValue(1), countValue(3)).value), "0.33333333333333333334");
  assert.equal(n.formatNumber(n.fromDouble(0.1)), "0.1");
  assert.equal(n.formatNumber(n.fromDouble(2 ** 60)), "1152921504606847000");
});

test("a provider's 0.1 equals the configuration's, though it is slightly larger", () => {
  assert.ok(n.numbersEqual(n.fromDouble(0.1), num("0.1")));
  assert.ok(n.compareNumbers(n.fromDouble(0.1), num("0.1")) > 0);
});

test("whole results return to the fast path", () => {
  assert.equal(n.add(num("0.5"), num("1.5")), 2);
  assert.equal(n.subtract(num("9007199254740993"), 2), Number.MAX_SAFE_INTEGER);
});

test("infinities exist, and results that are not numbers are refused", () => {
  assert.equal(n.formatNumber(n.divide(-1, 0)), "-Inf");
  assert.throws(() => n.divide(0, 0), n.ArithmeticError);
  assert.throws(() => n.multiply(0, Infinity), n.ArithmeticError);
  assert.throws(() => n.add(Infinity, -Infinity), n.ArithmeticError);
});

test("text that is no number, or an enormous one, is refused", () => {
  for (const text of ["", ".", "1e", " 1", "0x10", "1_0", "NaN", "1e999999999", "1e-999999999", "9".repeat(1e6)]) {
    assert.equal(n.parseNumber(text), undefined, text.slice(0, 20));
  }
  assert.throws(() => n.multiply(num("1e15000"), num("1e15000")), /supported range/);
});
