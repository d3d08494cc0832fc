import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { test } from "node:test";
import { packagePath } from "../../src/base/package.ts";
import { kindOf } from "./kinds.ts";

// In a process of its own, since the test runner's hooks slow every promise down.
export function simulate(...args: string[]) {
  const command = ["--import", "tsx", "test/simulation/main.ts", ...args];
  return new Promise<{ status: unknown; output: string }>((resolve) =>
    execFile(process.execPath, command, { cwd: packagePath() }, (thrown, stdout, stderr) =>
      resolve({ status: thrown?.code ?? 0, output: stdout + stderr }),
    ),
  );
}

export function testPlantedBugs({ rare, concurrent = false }) {
  const order = [...(concurrent ? ["--concurrent"] : []), "--seeds", "1-3000", "--until-failure"];
  for (const [name, { breaks, orBreaks = breaks, isRare = false }] of Object.entries(kindOf(concurrent).bugs)) {
    if (isRare !== rare) continue;
    test(`the planted bug ${name} is caught`, async () => {
      const { status, output } = await simulate(...order, "--plant", name);
      assert.match(output, new RegExp(`^Seed \\d+ breaks (${breaks}|${orBreaks}):`));
      assert.equal(status, 1);
    });
  }
}
