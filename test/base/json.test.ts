import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { JsonNumber, JsonSyntaxError, MAX_JSON_DEPTH, parseJson, stringifyJson } from "../../src/base/json.ts";

const RUNS = { seed: 11, numRuns: 500 };
const BIG = "123456789012345678901234567890";

test("numbers keep their exact text", () => {
  const text = `[${BIG},1.50,1e3,-0,0.1,9007199254740993,"${BIG}",7]`;
  assert.equal(stringifyJson(parseJson(text)), text);
  assert.deepEqual(parseJson(`[7,${BIG}]`), [7, new JsonNumber(BIG)]);
});

test("a number after a string that ends in a backslash is still seen", () => {
  assert.deepEqual(parseJson(`["a\\\\",${BIG}]`), ["a\\", new JsonNumber(BIG)]);
});

test("__proto__ is an ordinary key on both paths", () => {
  for (const number of ["1", BIG]) {
    const text = `{"__proto__":{"polluted":${number}}}`;
    assert.equal(Object.getPrototypeOf(parseJson(text)), Object.prototype);
    assert.equal(stringifyJson(parseJson(text)), text);
  }
});

test("a syntax error gives its offset and quotes nothing", () => {
  const cases = { "": 0, '{"secret":}': 10, '["secret" 1]': 10, '"secret': 7, "[1,]": 3, "1 2": 2, '["\\q"]': 1 };
  for (const [text, offset] of Object.entries(cases)) {
    assert.throws(
      () => parseJson(text),
      (thrown) => thrown instanceof JsonSyntaxError && thrown.offset === offset && !thrown.message.includes("secret"),
      text,
    );
  }
});

test("nesting is limited", () => {
  const nested = (depth: number) => "[".repeat(depth) + "]".repeat(depth);
  assert.equal(stringifyJson(parseJson(nested(MAX_JSON_DEPTH))), nested(MAX_JSON_DEPTH));
  assert.throws(() => parseJson(nested(100_000)), /nested more than/);
});

test("HTML characters are escaped on request", () => {
  assert.equal(stringifyJson({ "<": "&\u2028" }, { escapeHtml: true }), '{"\\u003c":"\\u0026\\u2028"}');
});

test("the exact reader and writer agree with the native ones", () => {
  const property = fc.property(fc.json({ stringUnit: "binary" }), fc.constantFrom(0, 2), (text, indent) => {
    const expected = JSON.stringify(["BIG", JSON.parse(text)], undefined, indent).replace('"BIG"', BIG);
    assert.equal(stringifyJson(parseJson(`[${BIG}, ${text}]`), { indent }), expected);
  });
  fc.assert(property, RUNS);
});

test("damaged text is accepted exactly when the native parser accepts it", () => {
  const damage = fc.constantFrom("", ...'{}[]",:\\-.e0t \n'.split(""));
  const property = fc.property(fc.json(), fc.nat(), damage, (json, seed, inserted) => {
    const at = seed % json.length;
    const text = `[${BIG},${json.slice(0, at)}${inserted}${json.slice(at + 1)}]`;
    let expected: unknown;
    try {
      expected = JSON.parse(text);
    } catch {
      return assert.throws(() => parseJson(text), JsonSyntaxError);
    }
    assert.deepEqual(JSON.parse(stringifyJson(parseJson(text))), expected);
  });
  fc.assert(property, { ...RUNS, numRuns: 2000 });
});
