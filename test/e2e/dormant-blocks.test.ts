import assert from "node:assert/strict";
import { test } from "node:test";
import { createProject } from "../support/project.ts";
import { needsTools } from "../support/tools.ts";

test("a mistaken reference in a dynamic block is an error only once the block is made", needsTools, async (t) => {
  const dynamic = { subject: { for_each: "${range(var.blocks)}", content: { country: "${count.index}" } } };
  const project = createProject(t, {
    "b.tf.json": JSON.stringify({ resource: { tls_cert_request: { b: { private_key_pem: "x", dynamic } } } }),
    "main.tf": `
      variable "blocks" { type = number }
      resource "terraform_data" "other" {}
      resource "tls_cert_request" "a" {
        private_key_pem = "x"
        dynamic "subject" {
          for_each = range(var.blocks)
          content {
            common_name = each.value
            country     = var.missing
            locality    = terraform_data.other.missing
          }
        }
      }`,
  });
  await project.terraform.ok("init");
  for (const engine of [project.terraform, project.tandem]) await engine.ok("plan", "-var=blocks=0");
  const { code, stderr } = await project.tandem.run("plan", "-var=blocks=1");
  assert.equal(code, 1);
  for (const cause of [
    /Reference to "each"/,
    /Reference to "count"/,
    /undeclared input variable/,
    /Unsupported attribute/,
  ])
    assert.match(stderr, cause);
});
