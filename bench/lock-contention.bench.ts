// Twenty applies that each hold one state's lock for a second of work: all at once, against one after another.
// Arguments choose among the backends and engines, as in `npm run bench -- lock-contention azurerm tofu`.
import assert from "node:assert/strict";
import { initialized } from "../test/support/backends/process-contract.ts";
import { azureSite, gcsSite, httpSite, localSite, pgSite, s3Sites } from "../test/support/backends/sites.ts";
import { withCleanup } from "../test/support/cleanup.ts";
import { secondsTaken } from "./support/measure.ts";
import { heading, load, row, seconds } from "./support/table.ts";

const CONTENDERS = 20;
const SITES = {
  local: localSite,
  azurerm: azureSite,
  s3: async (t) => (await s3Sites(t)).lockFile,
  dynamodb: async (t) => (await s3Sites(t)).dynamo,
  gcs: gcsSite,
  pg: pgSite,
  http: httpSite,
};
const WORK = `
  variable "run" {}
  resource "terraform_data" "work" {
    triggers_replace = var.run
    provisioner "local-exec" { command = "sleep 1; echo \${var.run} >> log" }
  }`;

function chosen(names: string[], fallback = names) {
  const given = names.filter((name) => process.argv.includes(name));
  return given.length > 0 ? given : fallback;
}

async function measure(t, place, engine) {
  const project = await initialized(t, place, WORK, {}, engine);
  const apply = (run) => project[engine].run("apply", "-auto-approve", "-lock-timeout=170s", `-var=run=${run}`);
  const runs = Array.from({ length: CONTENDERS }, (_, i) => i);
  const serial = await secondsTaken(async () => {
    for (const run of runs) assert.equal((await apply(`serial-${run}`)).code, 0);
  });
  let succeeded = 0;
  const together = await secondsTaken(async () => {
    const results = await Promise.all(runs.map((run) => apply(`together-${run}`)));
    succeeded = results.filter(({ code }) => code === 0).length;
  });
  assert.equal(project.read("log").match(/together/g)?.length, succeeded);
  return [succeeded, seconds(serial), seconds(together), `${(together / serial).toFixed(2)}×`];
}

heading("Backend", "Engine", "Succeeded", "One after another", "All at once", "Ratio", "Load");
for (const backend of chosen(Object.keys(SITES))) {
  await withCleanup(async (t) => {
    const site = await SITES[backend](t);
    for (const engine of chosen(["tandem", "tofu", "terraform"], ["tandem"])) {
      row(backend, engine, ...(await measure(t, await site(t), engine)), load());
    }
  });
}
