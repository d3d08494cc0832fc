// How long `init` takes to write the largest bindings, and `tsc` to check a program against them.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { tsc } from "../test/sdk/support.ts";
import { createProject } from "../test/support/project.ts";

const ROUNDS = 3;
const BUCKET = '("a", { name: "n", location: "EU" })';
const PROGRAMS = {
  "google.js": `bindings.storage_bucket${BUCKET}`,
  "google/storage.js": `bindings.bucket${BUCKET}`,
  "gcp.js": 'bindings.run_v2_service("a", { service_id: "a", template: {} })',
  "gcp/run.js": 'bindings.v2_service("a", { service_id: "a", template: {} })',
};

async function seconds(work) {
  const start = performance.now();
  const { code, output } = await work();
  assert.equal(code, 0, output);
  return (performance.now() - start) / 1000;
}

const cleanups = [];
try {
  console.log("| Import | Declarations read | First `init` | `tsc` |\n| --- | --- | --- | --- |");
  for (const [file, use] of Object.entries(PROGRAMS)) {
    const { dir, tandem } = createProject(
      { after: (cleanup) => cleanups.push(cleanup) },
      {
        "main.tandem.ts": `import bindings from "./.tandem/${file}";\n${use};`,
        "tsconfig.json": '{ "extends": "./.tandem/tsconfig.json" }',
      },
    );
    const init = await seconds(() => tandem.run("init"));
    const checks = [];
    while (checks.length < ROUNDS) checks.push(await seconds(() => tsc(dir)));
    const read = (await tsc(dir, "--listFilesOnly")).stdout.split("\n").filter((name) => name.includes("/.tandem/"));
    const megabytes = read.reduce((sum, name) => sum + fs.statSync(path.resolve(dir, name)).size, 0) / 1e6;
    const check = checks.sort((a, b) => a - b)[ROUNDS >> 1];
    console.log(`| \`${file}\` | ${megabytes.toFixed(1)} MB | ${init.toFixed(1)} s | ${check.toFixed(1)} s |`);
  }
} finally {
  for (const cleanup of cleanups.toReversed()) await cleanup();
}
