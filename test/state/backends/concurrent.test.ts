import assert from "node:assert/strict";
import { describe, test } from "node:test";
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
