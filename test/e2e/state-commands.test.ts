import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { describe, test } from "node:test";
import { parseInstanceAddress } from "../../src/hcl/addresses.ts";
import { createBackend } from "../../src/state/backends/catalog.ts";
import { userOf } from "../support/backends/runs.ts";
import { createProject, startProcess } from "../support/project.ts";
import { needsTools } from "../support/tools.ts";

const FILES = {
  "main.tf": `
    module "many" {
      source = "./m"
      count  = 2
    }
    module "one" { source = "./m" }
    resource "terraform_data" "a" { count = 2 }
    resource "terraform_data" "b" { input = terraform_data.a[0].id }
    resource "terraform_data" "c" { input = [terraform_data.a[1].id, terraform_data.b.id, module.one.id] }
    output "text" { value = "two\\n<lines>" }
    output "list" { value = [1.5, { a = true }, tolist(["x"])] }
    output "secret" {
      value     = "x"
      sensitive = true
    }`,
  "m/main.tf": 'resource "terraform_data" "x" {}\noutput "id" { value = terraform_data.x.id }',
};

/** Two copies of one applied project. `same` runs a command in each, with Tandem and Terraform, and compares. */
async function twins(t) {
  const [ours, theirs] = [createProject(t, FILES), createProject(t, FILES, { TF_CLI_ARGS: "-no-color" })];
  await theirs.terraform.ok("get");
  await theirs.terraform.ok("apply", "-auto-approve");
  ours.write({ "terraform.tfstate": theirs.read("terraform.tfstate") });
  const firstLine = (text) => text.replace("Error: ", "").trim().split("\n")[0];
  async function same(line, compared = "stdout") {
    const args = line.split(" ");
    const [got, wanted] = await Promise.all([ours.tandem.run(...args), theirs.terraform.run(...args)]);
    assert.equal(got.code, wanted.code, `${line}\n${got.output}`);
    if (wanted.code !== 0) assert.equal(firstLine(got.stderr), firstLine(wanted.stderr), line);
    else if (compared === "first line") assert.equal(firstLine(got.stdout), firstLine(wanted.stdout), line);
    else if (compared === "stdout") assert.equal(got.stdout, wanted.stdout, line);
  }
  const resources = (project, name) => JSON.parse(project.read(name)).resources;
  const sameState = (name = "terraform.tfstate") => assert.deepEqual(resources(ours, name), resources(theirs, name));
  return { ours, theirs, same, sameState };
}

describe("as Terraform does", needsTools, () => {
  test("the commands that only read print the same", async (t) => {
    const { same } = await twins(t);
    for (const line of [
      "state list",
      "state list module.many terraform_data.b",
      "state list terraform_data.a[5]",
      "state show terraform_data.c",
      "state show terraform_data.a",
      "output",
      "output -json",
      "output -json text",
      "output -raw secret",
      "output -raw list",
      "output absent",
      "graph",
    ]) {
      await same(line);
    }
  });

  test("state identities lists the same", async (t) => {
    const resource = (name, identity) => ({
      mode: "managed",
      type: "terraform_data",
      name,
      provider: 'provider["terraform.io/builtin/terraform"]',
      instances: [{ schema_version: 0, attributes: { id: name }, identity }],
    });
    const resources = [resource("b", { n: 1, z: "<a>" }), resource("a", { n: 2 }), resource("none", undefined)];
    const state = JSON.stringify({ version: 4, serial: 1, lineage: "x", resources });
    const { tandem, terraform } = createProject(t, { "terraform.tfstate": state });
    const args = ["state", "identities", "-json"];
    assert.equal((await tandem.ok(...args)).stdout, (await terraform.ok(...args)).stdout);
  });

  test("the console gives the same answers, from the state and from a plan", async (t) => {
    const { ours, theirs } = await twins(t);
    const added =
      'variable "size" { default = 1 }\nresource "terraform_data" "new" {\n count = 2\n input = count.index\n}';
    for (const project of [ours, theirs]) project.write({ "new.tf": added });
    for (const [input, ...flags] of [
      ["1\n[terraform_data.b, module.many, terraform_data.new, sensitive(1)]"],
      ['type([1, { a = tolist([1]) }, tomap({ a = { b = "x" } }), tolist([tolist([1])]), {}, null])'],
      ["[terraform_data.new, terraform_data.b.id, var.size]", "-plan", "-var=size=2"],
      ["local.absent\n1"],
    ]) {
      const runs = [ours.tandem.start("console", ...flags), theirs.terraform.start("console", ...flags)];
      for (const { child } of runs) child.stdin.end(input);
      const [got, wanted] = await Promise.all(runs.map(({ done }) => done));
      assert.deepEqual([got.code, got.stdout], [wanted.code, wanted.stdout], got.stderr);
    }
  });

  test("the commands that edit the state leave the same state", async (t) => {
    const { ours, same, sameState } = await twins(t);
    const before = ours.read("terraform.tfstate");
    for (const line of [
      "state mv terraform_data.b terraform_data.z[3]",
      "state mv terraform_data.a terraform_data.c",
      "state mv terraform_data.c null_resource.c",
      "state mv terraform_data.a module.one.terraform_data.a",
      "state mv module.many[0] module.other",
      "state mv -state-out=other.tfstate module.one module.one",
      "state rm -dry-run module.other",
      "state rm module.many",
      "state rm module.many",
      "taint terraform_data.c",
      "taint terraform_data.z[3]",
      "untaint terraform_data.c",
      "untaint terraform_data.c",
      "taint terraform_data.absent",
    ]) {
      await same(line);
    }
    await same("state replace-provider -auto-approve terraform.io/builtin/terraform acme/other", "exit code");
    sameState();
    sameState("other.tfstate");
    const backups = fs.readdirSync(ours.dir).filter((name) => /^terraform\.tfstate\.\d+\.backup$/.test(name));
    assert.equal(ours.read(backups.sort()[0]), before);
  });

  test("workspaces are made, selected and deleted the same", async (t) => {
    const { same, sameState } = await twins(t);
    await same("workspace new -state=terraform.tfstate copy", "first line");
    sameState("terraform.tfstate.d/copy/terraform.tfstate");
    for (const line of [
      "workspace new copy",
      "workspace delete copy",
      "workspace select absent",
      "workspace select -or-create empty",
      "workspace delete copy",
      "workspace delete -force copy",
      "workspace show",
    ]) {
      await same(line, "first line");
    }
    await same("workspace list");
  });
});

test("state push refuses an older, an unrelated or a rival state unless forced", async (t) => {
  const state = (lineage, serial, value) =>
    JSON.stringify({ version: 4, lineage, serial, outputs: { x: { type: "string", value } }, resources: [] });
  const project = createProject(t, { "terraform.tfstate": state("ours", 5, "kept") });
  const push = (text, ...flags) => {
    const running = project.tandem.start("state", "push", ...flags, "-");
    running.child.stdin.end(text);
    return running.done;
  };
  assert.match((await push(state("ours", 4, "old"))).stderr, /over newer state/);
  assert.match((await push(state("ours", 5, "rival"))).stderr, /cannot overwrite existing state/);
  assert.match((await push(state("other", 9, "unrelated"))).stderr, /over unrelated state/);
  assert.match((await push("", "-force")).stderr, /empty/);
  assert.equal(project.read("terraform.tfstate"), state("ours", 5, "kept"));
  await push(state("other", 1, "forced"), "-force");
  assert.equal(JSON.parse((await project.tandem.ok("state", "pull")).stdout).outputs.x.value, "forced");
});

test("completion is installed once, works in bash, and can be taken out again", async (t) => {
  const project = createProject(t, { "terraform.tfstate.d/staging/.keep": "" });
  const bashrc = path.join(project.env.HOME!, ".bashrc");
  fs.writeFileSync(bashrc, "alias a=b\n");
  for (let i = 0; i < 2; i++) await project.tandem.ok("-install-autocomplete");
  assert.equal(fs.readFileSync(bashrc, "utf8").match(/complete -C/g)?.length, 1);
  const script =
    '. ~/.bashrc; eval "set -- $(complete -p tandem)"; for line in "tandem st" "tandem init -upg" "tandem workspace select s"; do COMP_LINE=$line eval "$3"; done';
  const { stdout } = await startProcess("bash", ["-c", script], { cwd: project.dir, env: project.env }).done;
  assert.equal(stdout, "state\n-upgrade\nstaging\n");
  await project.tandem.ok("-uninstall-autocomplete");
  assert.equal(fs.readFileSync(bashrc, "utf8"), "alias a=b\n");
});

test("state mv takes interrupted creates along, and never into another state", async (t) => {
  const { dir, tandem } = createProject(t, FILES);
  await tandem.ok("init");
  await tandem.ok("apply", "-auto-approve");
  const user = userOf(await createBackend({ type: "local", config: {}, cwd: dir, dataDir: dir, env: {} }));
  const open = ["module.many[0].terraform_data.y", "module.many[1].terraform_data.y", "terraform_data.a[2]"];
  await user.run(async (session) => {
    const { provider } = session.state.instances.get("terraform_data.b");
    for (const text of [...open, "terraform_data.b", "terraform_data.c[0]"])
      await session.begin({ address: parseInstanceAddress(text), provider, action: "create" });
  });

  const refused = await tandem.run("state", "mv", "-state-out=other", "module.many[0]", "module.far");
  assert.match(refused.stderr, /create of module\.many\[0\]\.terraform_data\.y was interrupted/);
  await tandem.ok("state", "mv", "module.many[0]", "module.outer.module.inner");
  await tandem.ok("state", "mv", "terraform_data.a", "module.one.terraform_data.z");
  await tandem.ok("state", "mv", "terraform_data.b", 'terraform_data.d["k"]');
  await tandem.ok("state", "mv", "terraform_data.c", "terraform_data.e");
  await user.run(async (session) =>
    assert.deepEqual(
      Array.from(session.openIntents.values(), ({ address }) => address.text),
      [
        "module.outer.module.inner.terraform_data.y",
        "module.many[1].terraform_data.y",
        "module.one.terraform_data.z[2]",
        'terraform_data.d["k"]',
        "terraform_data.c[0]",
      ],
    ),
  );
});
