import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { startProcess, tempDir } from "./support/project.ts";
import { cleanEnvironment, needsTools, ROOT } from "./support/tools.ts";

const RUNNER = path.join(ROOT, "../shared/conformance/run.mjs");
const options = fs.existsSync(RUNNER) ? needsTools : { skip: "the recorded cases are not beside this checkout" };

test("every case recorded from terraform passes", options, async (t) => {
  const args = [RUNNER, "--", process.execPath, path.join(ROOT, "bin/tandem.js")];
  const { code, output } = await startProcess(process.execPath, args, {
    env: cleanEnvironment(tempDir(t)),
    timeout: 600_000,
  }).done;
  assert.equal(code, 0, output);
  assert.match(output, /^[1-9]\d* passed, 0 failed$/m);
});
