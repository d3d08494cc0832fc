import assert from "node:assert/strict";
import { test } from "node:test";
import { tempDir } from "../support/project.ts";
import { needsTools } from "../support/tools.ts";
import { compareSteps } from "./compare.ts";
import { drawScenario } from "./scenario.ts";

for (const seed of [1, 2, 3, 4, 5, 6]) {
  test(`seed ${seed}: Tandem and terraform agree on actions, order, outputs and state`, needsTools, async (t) => {
    const { tally, differences } = await compareSteps(drawScenario(seed), tempDir(t));
    assert.deepEqual(differences, []);
    assert.ok(tally.changes > 0);
  });
}
