import assert from "node:assert/strict";
import { test } from "node:test";
import { startEmulator } from "../support/google.ts";
import { createProject } from "../support/project.ts";
import { needsTools } from "../support/tools.ts";

for (const peer of ["terraform", "tofu"]) {
  test(`${peer} keeps state, locks and workspaces in an emulated bucket`, needsTools, async (t) => {
    const { cloud, url, env } = await startEmulator(t);
    const bucket = cloud.storage.addBucket("states");
    const configuration = `
      terraform {
        backend "gcs" {
          bucket                  = "states"
          prefix                  = "app"
          storage_custom_endpoint = "${url}/storage/v1/"
        }
      }
      output "greeting" { value = "hello" }`;
    const engine = createProject(t, { "main.tf": configuration }, env)[peer];
    await engine.ok("init");

    const write = cloud.inject({ kind: "hold", method: "POST", path: /default\.tfstate/ });
    const apply = engine.ok("apply", "-auto-approve");
    await write.reached();
    assert.match((await engine.run("plan")).output, /Error acquiring the state lock/);
    write.release();
    await apply;

    assert.equal((await engine.ok("output", "-raw", "greeting")).stdout, "hello");
    await engine.ok("workspace", "new", "staging");
    assert.match((await engine.ok("workspace", "list")).stdout, /default\n\* staging/);
    assert.deepEqual([...bucket.objects.keys()].sort(), ["app/default.tfstate", "app/staging.tfstate"]);
  });
}
