import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { startEmulator } from "../support/google.ts";
import { inProcessProject } from "../support/in-process.ts";
import { ROOT } from "../support/tools.ts";

test("the three roots of the example do what its page says", async (t) => {
  const { cloud, env } = await startEmulator(t, { operationMs: 0 });
  const { dir, ok, read } = inProcessProject(t, {}, env);
  fs.cpSync(path.join(ROOT, "examples/three-roots"), dir, { recursive: true });
  const printed: string[] = [];
  for (const [, command] of read("README.md").matchAll(/^tandem (\w+ -all[^#\n]*)/gm))
    printed.push(await ok(...command.trim().split(" ")));

  const [, firstPlan, applied, secondPlan, outputs, destroyed] = printed;
  assert.match(firstPlan, /4 to add, 0 to change, 0 to destroy/);
  assert.match(applied, /4 added/);
  assert.match(secondPlan, /gcp_cloudbuild_v1_build.image must be replaced[^]*gcp_run_v2_service.shop will be updated/);
  assert.match(outputs, /# service\nurl = "https:/);
  assert.match(destroyed, /4 destroyed/);
  const deleted = cloud.requests.filter(({ method }) => method === "DELETE").map(({ path: url }) => url);
  assert.match(deleted.join("\n"), /services\/shop[^]*source.tar.gz[^]*tandem-three-roots/);
});
