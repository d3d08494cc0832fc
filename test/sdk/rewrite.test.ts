import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { needsTools } from "../support/tools.ts";
import { createStack, failure, program } from "./support.ts";

const HCL = `
variable "zones" { default = ["a", "b"] }
provider "null" { alias = "other" }
resource "random_pet" "zone" {
  for_each = toset(var.zones)
  prefix   = each.key
}
resource "random_id" "disk" {
  count       = 2
  byte_length = count.index + 4
}
resource "random_password" "admin" { length = 12 }
resource "tls_private_key" "ca" { algorithm = "ED25519" }
resource "tls_self_signed_cert" "ca" {
  private_key_pem       = tls_private_key.ca.private_key_pem
  validity_period_hours = 24
  allowed_uses          = ["cert_signing"]
  subject { common_name = upper(random_pet.zone["a"].id) }
}
data "tls_public_key" "ca" { private_key_pem = tls_private_key.ca.private_key_pem }
module "app" {
  source    = "./app"
  providers = { null = null.other }
  settings  = jsonencode({ disk = random_id.disk[1].hex, password = random_password.admin.result })
}
output "summary" { value = "\${module.app.id}/\${data.tls_public_key.ca.algorithm}" }`;

const MODULE = `
terraform {
  required_providers { null = { source = "hashicorp/null" } }
}
variable "settings" {}
resource "null_resource" "app" { triggers = { settings = var.settings } }
output "id" { value = null_resource.app.id }`;

const TYPESCRIPT = `
import nothing from "./.tandem/null.js"; import random from "./.tandem/random.js"; import tls from "./.tandem/tls.js";
const zone = each(variable("zones", { default: ["a", "b"] }));
const pets = random.pet("zone", { prefix: zone.key }, { repeat: zone });
const disk = count(2);
const disks = random.id("disk", { byte_length: derive(disk.index, (i) => i + 4) }, { repeat: disk });
const admin = random.password("admin", { length: 12 });
const { private_key_pem } = tls.private_key("ca", { algorithm: "ED25519" });
const subject = derive(pets.a.id, (id) => [{ common_name: id.toUpperCase() }]);
tls.self_signed_cert("ca", { private_key_pem, validity_period_hours: 24, allowed_uses: ["cert_signing"], subject });
const app = hclModule("app", {
  source: "./app",
  providers: { null: nothing.provider({}, { alias: "other" }) },
  inputs: { settings: json({ disk: disks[1].hex, password: admin.result }) },
});
output("summary", text\`\${app.id}/\${tls.data.public_key("ca", { private_key_pem }).algorithm}\`);`;

test("a deployment that terraform made from HCL has an empty plan once rewritten", needsTools, async (t) => {
  const { stack, terraform, dir, write } = createStack(t, TYPESCRIPT, { "main.tf": HCL, "app/main.tf": MODULE });
  await terraform.ok("init");
  await terraform.ok("apply", "-auto-approve");
  fs.rmSync(path.join(dir, "main.tf"));

  await stack.init();
  const plan = await stack.plan();
  assert.equal(plan.hasChanges, false, plan.text);

  // The provider's own complaint points at the declaration.
  write(program(TYPESCRIPT.replace("ED25519", "ROT13")));
  const { file, line, detail } = await failure(stack.plan());
  assert.match(detail!, /ROT13/);
  assert.deepEqual([file, line], ["main.tandem.ts", 9]);
});
