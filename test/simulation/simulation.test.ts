import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { test } from "node:test";
import { packagePath } from "../../src/base/package.ts";
import { PLANTED_BUGS } from "./planted.ts";

// In a process of its own, since the test runner's hooks slow every promise down.
function simulate(...args: string[]) {
  const command = ["--import", "tsx", "test/simulation/main.ts", ...args];
  return new Promise<{ status: unknown; output: string }>((resolve) =>
    execFile(process.execPath, command, { cwd: packagePath() }, (thrown, stdout, stderr) =>
      resolve({ status: thrown?.code ?? 0, output: stdout + stderr }),
    ),
  );
}

test("200 seeds keep every invariant, and between them meet every fault", async (t) => {
  const { status, output } = await simulate("--seeds", "1-200");
  t.diagnostic(output);
  assert.equal(status, 0, output);
  assert.match(output, /^200 of 200 seeds pass/m);
  assert.doesNotMatch(output, /never/);
});

test("a seed gives the same trace each time, alone or after others", async () => {
  const [range, alone] = await Promise.all([
    simulate("--seeds", "1-12", "--trace"),
    simulate("--seeds", "9-12", "--trace"),
  ]);
  const traces = ({ output }) => output.slice(output.indexOf("Seed 9\n"), output.indexOf("Fault or situation"));
  assert.match(traces(alone), /FAULT[^]*cloud creates/);
  assert.equal(traces(range), traces(alone));
});

for (const [name, { breaks }] of Object.entries(PLANTED_BUGS)) {
  test(`the planted bug ${name} is caught`, async () => {
    const { status, output } = await simulate("--seeds", "1-1000", "--until-failure", "--plant", name);
    assert.match(output, new RegExp(`^Seed \\d+ breaks ${breaks}:`));
    assert.equal(status, 1);
  });
}
