import assert from "node:assert/strict";
import { test } from "node:test";
import { loadSimulation } from "./load.ts";
import { simulate, testPlantedBugs } from "./support.ts";

test("300 seeds of applies at once have a serial order, and between them meet every fault", async (t) => {
  const { status, output } = await simulate("--concurrent", "--seeds", "1-300");
  t.diagnostic(output);
  assert.equal(status, 0, output);
  assert.match(output, /^300 of 300 seeds pass/m);
  assert.doesNotMatch(output, /never/);
});

testPlantedBugs({ rare: false, concurrent: true });

const { STORIES } = await loadSimulation<typeof import("./concurrent/stories.ts")>("concurrent/stories.ts");
for (const [name, play] of STORIES) {
  test(name, async () => {
    const { violation, trace } = await play();
    assert.equal(violation, undefined, trace);
  });
}
