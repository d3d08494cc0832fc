import assert from "node:assert/strict";
import { test } from "node:test";
import { checkCutIntoRoots } from "../support/cut-roots.ts";

test("a random configuration cut into roots ends as it does whole, by changes that its plans showed", async (t) => {
  const seen = [];
  for (let seed = 1; seed <= 4; seed++) seen.push(await checkCutIntoRoots(t, seed));
  assert.ok(seen.every(({ changes }) => changes > 0));
  assert.ok(seen.some(({ deferrals, roots }) => deferrals > 0 && roots > 2));
});
