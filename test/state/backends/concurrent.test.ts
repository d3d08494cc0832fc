import assert from "node:assert/strict";
import fs from "node:fs";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { concurrentContract } from "../../support/backends/concurrent-contract.ts";
import { initialized } from "../../support/backends/process-contract.ts";
import { azureSite, gcsSite, httpSite, localSite, pgSite, s3Sites, shared } from "../../support/backends/sites.ts";
import { needsTools } from "../../support/tools.ts";

const s3 = shared(s3Sites);

describe("several applies at once", { ...needsTools, concurrency: 2 }, () => {
  concurrentContract("local", localSite);
  concurrentContract("gcs", shared(gcsSite));
  concurrentContract("pg", shared(pgSite));
  concurrentContract("azurerm", shared(azureSite));
  concurrentContract("s3", async () => (await s3()).lockFile);
});

test("a backend that cannot compare and swap refuses the setting by name, and changes nothing", async (t) => {
  const place = await (await httpSite(t))(t);
  const project = await initialized(t, place, 'resource "terraform_data" "x" {}');
  project.write({ "tandem.hcl": 'lock { scope = "resources" }' });
  const { code, output } = await project.tandem.run("apply", "-auto-approve");
  assert.equal(code, 1, output);
  for (const name of [/\bhttp\b/, /scope/]) assert.match(output, name);
  assert.deepEqual(
    place.network.requests.filter(({ method }) => method !== "GET"),
    [],
  );
});

test("after a kill, Terraform plans only what the run had not done", needsTools, async (t) => {
  const place = await (await localSite(t))(t);
  const resources = `
    resource "terraform_data" "done" { count = 3 }
    resource "terraform_data" "slow" {
      depends_on = [terraform_data.done]
      provisioner "local-exec" { command = "while [ -e closed ]; do sleep 0.05; done" }
    }
    resource "terraform_data" "rest" { depends_on = [terraform_data.slow] }`;
  const project = await initialized(t, place, resources, { TANDEM_LOCK_SCOPE: "resources" });
  project.write({ closed: "" });
  const run = project.tandem.start("apply", "-auto-approve");
  const file = place.config.path as string;
  const isStored = () => fs.existsSync(file) && fs.readFileSync(file, "utf8").includes('"name": "slow"');
  while (!isStored() && run.child.exitCode === null) await sleep(50, undefined, { signal: t.signal });
  run.child.kill("SIGKILL");
  fs.rmSync(`${project.dir}/closed`);
  await run.done;

  const { stdout } = await project.terraform.ok("apply", "-auto-approve", "-no-color");
  const planned = stdout.match(/(?<=# )terraform_data.*/g);
  assert.deepEqual(planned, [
    "terraform_data.rest will be created",
    "terraform_data.slow is tainted, so must be replaced",
  ]);
  await project.tandem.ok("plan", "-detailed-exitcode");
});
