// Saved plans that invoke actions, on a state that several runs share.
import assert from "node:assert/strict";
import { test } from "node:test";
import { createProject } from "../support/project.ts";
import { needsTools } from "../support/tools.ts";

const CONFIGURATION = `
  variable "used" { default = "one" }
  variable "site" { default = 1 }
  resource "terraform_data" "used" { input = var.used }
  resource "terraform_data" "site" {
    input = var.site
    lifecycle {
      action_trigger {
        events  = [after_update]
        actions = [action.local_command.tell]
      }
    }
  }
  action "local_command" "tell" {
    config {
      command   = "sh"
      arguments = ["-c", "echo \${terraform_data.used.output} >> log"]
    }
  }`;

test("a plan reads what its actions use, and one that only invokes runs once", needsTools, async (t) => {
  const { tandem, read } = createProject(t, { "main.tf": CONFIGURATION }, { TANDEM_LOCK_SCOPE: "resources" });
  await tandem.ok("init");
  await tandem.ok("apply", "-auto-approve");
  await tandem.ok("plan", "-var=site=2", "-out=triggers");
  await tandem.ok("plan", "-invoke=action.local_command.tell", "-out=invokes");
  await tandem.ok("apply", "invokes");
  assert.match((await tandem.run("apply", "invokes")).stderr, /Saved plan is stale/);

  await tandem.ok("apply", "-auto-approve", "-var=used=two");
  assert.match((await tandem.run("apply", "triggers")).stderr, /terraform_data\.used has changed/);
  assert.equal(read("log"), "one\n");
});
