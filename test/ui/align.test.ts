import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { align } from "../../src/ui/diff/align.ts";

test("an alignment has every item once and in order, and pairs only equals", () => {
  const words = fc.array(fc.constantFrom("a", "b", "c"));
  const property = fc.property(words, words, (before, after) => {
    const aligned = align(before, after);
    assert.deepEqual(
      aligned.flatMap(([i]) => i ?? []),
      [...before.keys()],
    );
    assert.deepEqual(
      aligned.flatMap(([, j]) => j ?? []),
      [...after.keys()],
    );
    assert.ok(aligned.every(([i, j]) => i === undefined || j === undefined || before[i] === after[j]));
  });
  fc.assert(property, { seed: 1 });
});

test("small edits to 100,000 lines, many of them alike, are shown as small edits", () => {
  const before = Array.from({ length: 100_000 }, (_, i) => (i % 3 === 0 ? "}" : `line ${i}`));
  const after = before.toSpliced(90_000, 0, "new").toSpliced(3, 2);
  const changed = align(before, after).filter((sides) => sides.includes(undefined));
  assert.equal(changed.length, 3);
});
