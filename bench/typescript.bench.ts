// How long `init` takes to write the largest bindings, and `tsc` to check a program against them.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { tsc } from "../test/sdk/support.ts";
import { withCleanup } from "../test/support/cleanup.ts";
import { createProject } from "../test/support/project.ts";
import { median, secondsTaken } from "./support/measure.ts";
import { heading, load, row, seconds } from "./support/table.ts";

const ROUNDS = 3;
const BUCKET = '("a", { name: "n", location: "EU" })';
const PROGRAMS = {
  "google.js": `bindings.storage_bucket${BUCKET}`,
  "google/storage.js": `bindings.bucket${BUCKET}`,
  "gcp.js": 'bindings.run_v2_service("a", { service_id: "a", template: {} })',
  "gcp/run.js": 'bindings.v2_service("a", { service_id: "a", template: {} })',
};

async function check(dir, ...flags) {
  const { code, output, stdout } = await tsc(dir, ...flags);
  assert.equal(code, 0, output);
  return stdout;
}

heading("Import", "Declarations read", "First `init`", "`tsc`", "Load");
for (const [file, use] of Object.entries(PROGRAMS)) {
  await withCleanup(async (t) => {
    const { dir, tandem } = createProject(t, {
      "main.tandem.ts": `import bindings from "./.tandem/${file}";\n${use};`,
      "tsconfig.json": '{ "extends": "./.tandem/tsconfig.json" }',
    });
    const init = await secondsTaken(() => tandem.ok("init"));
    const checks = [];
    while (checks.length < ROUNDS) checks.push(await secondsTaken(() => check(dir)));
    const read = (await check(dir, "--listFilesOnly")).split("\n").filter((name) => name.includes("/.tandem/"));
    const megabytes = read.reduce((sum, name) => sum + fs.statSync(path.resolve(dir, name)).size, 0) / 1e6;
    row(`\`${file}\``, `${megabytes.toFixed(1)} MB`, seconds(init), seconds(median(checks)), load());
  });
}
