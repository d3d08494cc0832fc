// Runs examples/two-pipelines as its README says.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { createProject, startProcess } from "../support/project.ts";
import { ROOT } from "../support/tools.ts";

const EXAMPLE = path.join(ROOT, "examples/two-pipelines");

test("a site is released during a database upgrade, and a rival upgrade is turned away", async (t) => {
  const project = createProject(t);
  fs.cpSync(EXAMPLE, project.dir, { recursive: true });
  const bin = path.join(project.dir, "../bin");
  fs.mkdirSync(bin);
  fs.symlinkSync(path.join(ROOT, "bin/tandem.js"), path.join(bin, "tandem"));
  const env = { ...project.env, PATH: [bin, project.env.PATH].join(path.delimiter) };
  const printed: string[] = [];
  for (const [, script] of project.read("README.md").matchAll(/^```sh\n(.*?)^```/gms)) {
    // A failure must not leave the upgrade waiting.
    const guarded = `trap 'rm -f hold; wait' EXIT\n${script}`;
    const { code, output } = await startProcess("sh", ["-ec", guarded], { cwd: project.dir, env }).done;
    assert.equal(code, 0, `${script}\n${output}`);
    printed.push(output);
  }

  const [, during, afterwards] = printed;
  assert.match(during, /terraform_data\.database.*0 added, 1 changed.*terraform_data\.database.*has to wait/s);
  assert.match(project.read("database.log"), /1 added, 0 changed, 1 destroyed/);
  assert.match(afterwards, /^"site v2, database 16"/);
  assert.match(afterwards, /Saved plan is stale.*terraform_data\.database has changed.*has to plan again.*No changes/s);
});
