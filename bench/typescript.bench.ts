// A plan of 1,000 resources in TypeScript and in HCL. Then how long `init` takes to write the largest bindings,
// and `tsc` to check a program against them.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { tsc } from "../test/sdk/support.ts";
import { withCleanup } from "../test/support/cleanup.ts";
import { createProject } from "../test/support/project.ts";
import { type Cost, median, medianCost, secondsTaken, timed } from "./support/measure.ts";
import { heading, load, row, seconds } from "./support/table.ts";

const ROUNDS = 3;
const PLAN_ROUNDS = 5;
const RESOURCES = 1000;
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

/** One block for each resource. Each refers to an earlier one in a template, so they form a tree. */
function estate(type: string, argument: string): string {
  const block = (i: number) => {
    const value = i === 0 ? "root" : `${i}-\${md5(${type}.r${i >> 1}.id)}`;
    return `resource "${type}" "r${i}" {\n  ${argument} = "${value}"\n}\n`;
  };
  return Array.from({ length: RESOURCES }, (_, i) => block(i)).join("");
}

heading(`Empty plan of ${RESOURCES}`, "HCL", "TypeScript", "Ratio", "CPU, HCL", "CPU, TypeScript", "Ratio", "Load");
for (const [type, argument] of [
  ["random_pet", "prefix"],
  ["terraform_data", "input"],
]) {
  await withCleanup(async (t) => {
    const [hcl, converted] = [0, 1].map(() => createProject(t, { "main.tf": estate(type, argument) }));
    await hcl.tandem.ok("init");
    await hcl.tandem.ok("apply", "-auto-approve");
    converted.write({ "terraform.tfstate": hcl.read("terraform.tfstate") });
    await converted.tandem.ok("init");
    await converted.tandem.ok("convert");
    const costs: Cost[][] = [[], []];
    for (let round = 0; round < PLAN_ROUNDS; round++) {
      for (const [i, project] of [hcl, converted].entries())
        costs[i].push(await timed(project, "tandem", ["plan"], "No changes"));
    }
    const [a, b] = costs.map(medianCost);
    const compared = (field: "wallS" | "cpuS") => [
      seconds(a[field]),
      seconds(b[field]),
      (b[field] / a[field]).toFixed(2),
    ];
    row(`\`${type}\``, ...compared("wallS"), ...compared("cpuS"), load());
  });
}

console.log();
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
