import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";
import { createProject, startProcess } from "../support/project.ts";
import { needsTools, ROOT, tool } from "../support/tools.ts";

const TANDEM = path.join(ROOT, "bin/tandem.js");

const UNIT = `
  variable "name" {}
  variable "after" { default = "" }
  resource "terraform_data" "unit" {
    input = "\${var.after}/\${var.name}"
    provisioner "local-exec" {
      command = "echo +\${self.input} >> $LOG"
    }
    provisioner "local-exec" {
      when    = destroy
      command = "echo -\${self.input} >> $LOG"
    }
  }
  resource "random_id" "unit" { byte_length = 2 }
  output "path" { value = terraform_data.unit.output }`;

const unit = (name, after?) => `
  include "root" { path = find_in_parent_folders("root.hcl") }
  terraform { source = "../../module" }
  ${after ? `dependency "before" { config_path = "../${after}" }` : ""}
  inputs = { name = "${name}", after = ${after ? "dependency.before.outputs.path" : '""'} }`;

test("Terragrunt applies and destroys three dependent units with Tandem as its binary", needsTools, async (t) => {
  const project = createProject(t, {
    "module/main.tf": UNIT,
    "live/root.hcl": `
      remote_state {
        backend  = "local"
        generate = { path = "backend.tf", if_exists = "overwrite" }
        config   = { path = "\${get_terragrunt_dir()}/unit.tfstate" }
      }`,
    "live/net/terragrunt.hcl": unit("net"),
    "live/db/terragrunt.hcl": unit("db", "net"),
    "live/app/terragrunt.hcl": unit("app", "db"),
  });
  const env = { ...project.env, TG_TF_PATH: TANDEM, LOG: path.join(project.dir, "log") };
  for (const verb of ["apply", "destroy"]) {
    const args = ["run", "--all", "--non-interactive", verb];
    const { code, output } = await startProcess(tool("terragrunt"), args, { cwd: path.join(project.dir, "live"), env })
      .done;
    assert.equal(code, 0, output);
  }
  assert.deepEqual(project.read("log").trim().split("\n"), [
    "+/net",
    "+/net/db",
    "+/net/db/app",
    "-/net/db/app",
    "-/net/db",
    "-/net",
  ]);
  for (const name of ["net", "db", "app"])
    assert.deepEqual(JSON.parse(project.read(`live/${name}/unit.tfstate`)).resources, []);
});

const CDKTN_APP = `
  const { App, DataResource, Fn, TerraformIterator, TerraformOutput, TerraformStack, TerraformVariable } =
    require(${JSON.stringify(path.join(ROOT, "node_modules/cdktn"))});
  const app = new App({ outdir: "out" });
  const stack = new TerraformStack(app, "site");
  const names = new TerraformVariable(stack, "names", { type: "list(string)", default: ["a", "b"] });
  const first = new DataResource(stack, "first", { input: { text: Fn.upper(Fn.join("-", names.listValue)) } });
  const each = TerraformIterator.fromList(names.listValue);
  new DataResource(stack, "each", { forEach: each, input: { name: each.value, after: first.id } });
  new TerraformOutput(stack, "text", { value: first.output.lookup("text") });
  app.synth();`;

test("a configuration synthesised by cdktn applies", async (t) => {
  const project = createProject(t, { "app.cjs": CDKTN_APP }, { TERRAFORM_BINARY_NAME: TANDEM });
  const synth = await startProcess(process.execPath, ["app.cjs"], { cwd: project.dir, env: project.env }).done;
  assert.equal(synth.code, 0, synth.output);
  const run = async (...args) => (await project.tandem.ok("-chdir=out/stacks/site", ...args)).stdout;
  await run("init", "-input=false");
  assert.match(await run("apply", "-auto-approve"), /3 added/);
  assert.equal(await run("output", "-raw", "text"), "A-B");
  await run("plan", "-detailed-exitcode");
});
