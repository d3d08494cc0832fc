// A reader is matched to its root on real backends, whose settings only init was given.
import assert from "node:assert/strict";
import { test } from "node:test";
import { gcsSite, httpSite, pgSite, s3Sites } from "../support/backends/sites.ts";
import { inProcessProject } from "../support/in-process.ts";
import { needsTools } from "../support/tools.ts";

const SITES = { http: httpSite, gcs: gcsSite, pg: pgSite, s3: async (t) => (await s3Sites(t)).lockFile };

const assignments = (settings: object) =>
  Object.entries(settings)
    .map(([name, value]) => `${name} = ${JSON.stringify(value)}\n`)
    .join("");

for (const [label, start] of Object.entries(SITES)) {
  test(`a root on ${label} is planned against what another will store there`, needsTools, async (t) => {
    const site = await start(t);
    const [source, reader] = [await site(t), await site(t)];
    const partial = `terraform {\nbackend "${source.type}" {}\n}\n`;
    const { ok } = inProcessProject(
      t,
      {
        "source/backend.hcl": assignments(source.config),
        "source/main.tf": `${partial}variable "value" {}\noutput "value" { value = var.value }`,
        "reader/backend.hcl": assignments(reader.config),
        "reader/terraform.tfvars": assignments({ place: source.config }),
        "reader/main.tf": `${partial}variable "place" {}
          data "terraform_remote_state" "source" {
            backend = "${source.type}"
            config  = var.place
          }
          resource "terraform_data" "copy" { input = data.terraform_remote_state.source.outputs.value }`,
      },
      source.env,
    );
    await ok("init", "-all", "-backend-config=backend.hcl");
    await ok("apply", "-all", "-auto-approve", "-var=value=old");
    assert.match(await ok("plan", "-all", "-var=value=new", "-out=saved"), /input += "old" -> "new"/);
    await ok("apply", "saved");
    await ok("-chdir=reader", "plan", "-detailed-exitcode");
    assert.match(await ok("destroy", "-all", "-auto-approve", "-var=value=new"), /Resources: 1 destroyed/);
  });
}
