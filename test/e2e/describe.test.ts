import assert from "node:assert/strict";
import { test } from "node:test";
import { createProject } from "../support/project.ts";
import { needsTools } from "../support/tools.ts";

const FILES = {
  "main.tf": `
    provider "null" {
      alias = "east"
    }
    variable "sizes" {
      type        = map(number)
      description = "By name."
      default     = { small = "1" }
    }
    variable "label" {}
    module "pool" {
      source    = "./pool"
      for_each  = var.sizes
      size      = each.value
      providers = { null.home = null.east }
    }
    resource "terraform_data" "summary" {
      count      = length([1])
      input      = [module.pool["small"].size, var.sizes.small, var.label, path.module]
      depends_on = [module.pool]
      provisioner "local-exec" {
        command = "echo \${self.id}"
      }
    }
    output "sizes" {
      value = module.pool
    }`,
  "pool/main.tf": `
    terraform {
      required_providers {
        null = { source = "hashicorp/null", version = ">= 3", configuration_aliases = [null.home] }
      }
    }
    variable "size" {
      validation {
        condition     = var.size > 0
        error_message = "Too small."
      }
    }
    resource "null_resource" "member" {
      provider = "null.home"
      count    = var.size
      triggers = { fixed = 1 + 1 }
    }
    output "size" {
      type  = string
      value = length(null_resource.member)
    }`,
};

test("show -json describes the configuration, variables and checks as Terraform does", needsTools, async (t) => {
  const [ours, theirs] = await Promise.all(
    (["tandem", "terraform"] as const).map(async (name) => {
      const engine = createProject(t, FILES)[name];
      await engine.ok("init");
      await engine.ok("plan", "-var=label=x", "-out=saved");
      const { configuration, variables, checks, planned_values } = JSON.parse(
        (await engine.ok("show", "-json", "saved")).stdout,
      );
      return { configuration, variables, checks, outputs: planned_values.outputs };
    }),
  );
  assert.deepEqual(ours, theirs);
});
