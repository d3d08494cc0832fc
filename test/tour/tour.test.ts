import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";
import { startProcess } from "../support/project.ts";
import { needsTools, ROOT } from "../support/tools.ts";

test("the tour provokes each of the five failures and survives it", needsTools, async () => {
  const args = ["--import", "tsx", path.join(ROOT, "test/tour/main.ts")];
  const { code, output } = await startProcess(process.execPath, args, { cwd: ROOT }).done;
  assert.equal(code, 0, output);
  assert.match(output, /^5 survived, 0 skipped, 0 failed\.$/m);
});
