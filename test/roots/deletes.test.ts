// An earlier root deletes what a later one uses. Files stand for a cloud that refuses to delete a subnet in use.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { estate, feeds, from, output, reads, runs, thing } from "../support/roots.ts";
import { needsTools } from "../support/tools.ts";

const logs = (name) => runs(`echo +${name} >> ../log`) + "\n" + runs(`echo -${name} >> ../log`, "destroy") + "\n";
const subnet = (version, more = "") =>
  thing(
    "subnet",
    1,
    `triggers_replace = ${version}\n${runs("! grep -qs ${self.id} ../uses", "destroy")}\n${logs("subnet")}${more}`,
  ) + output("id", "terraform_data.subnet.id");
const server = (id) =>
  thing(
    "server",
    `"in \${${id}}"`,
    `triggers_replace = ${id}\n${runs("echo ${self.input} > ../uses")}\n${runs("rm ../uses", "destroy")}\n${logs("server")}`,
  );
const disk = thing("disk", 1, `triggers_replace = terraform_data.server.id\n${logs("disk")}`);
const taken = ({ read, write }) => {
  const lines = read("log").trim().split("\n");
  write({ log: "" });
  return lines;
};

test("a replacement deletes from the last root to the first, as one configuration would", needsTools, async (t) => {
  const project = estate(t, {
    "net/main.tf": subnet(1),
    "mid/main.tf": reads("net") + output("id", from("net", "id")),
    "app/main.tf": reads("mid") + server(from("mid", "id")) + disk,
  });
  const { apply, ok, write, terraform } = project;
  await apply("-all");
  taken(project);
  const order = ["-disk", "-server", "-subnet", "+subnet", "+server", "+disk"];
  write({ "net/main.tf": subnet(2) });
  assert.match(await apply("-all"), /Resources: 3 added, 0 changed, 3 destroyed/);
  assert.deepEqual(taken(project), order);

  write({ "net/main.tf": subnet(3) });
  await ok("plan", "-all", "-out=p");
  await ok("apply", "p");
  assert.deepEqual(taken(project), order);
  await terraform.ok("-chdir=app", "plan", "-detailed-exitcode");
});

test("only the users go first, and one that cannot be deleted keeps what it uses", async (t) => {
  const other = (version) => thing("other", 1, `triggers_replace = ${version}\n${logs("other")}`);
  const project = estate(t, {
    "tandem.hcl": feeds("app", "subnet", "net", "id"),
    "net/main.tf": subnet(1),
    "app/main.tf": `variable "subnet" {}\n${server("var.subnet")}`,
    "app/other.tf": other(1),
  });
  const { apply, fails, write, exitCode, dir } = project;
  await apply("-all");
  taken(project);
  write({ "net/main.tf": subnet(2), "app/other.tf": other(2) });
  await apply("-all");
  assert.deepEqual(taken(project).slice(0, 3), ["-server", "-subnet", "+subnet"]);

  fs.rmSync(`${dir}/uses`);
  write({ "net/main.tf": subnet(3) });
  assert.match(await fails("apply", "-all", "-auto-approve"), /net skipped, because app did not succeed app failed/);
  assert.deepEqual(taken(project), [""]);
  write({ uses: "" });
  await apply("-all");
  assert.equal(await exitCode(), 0);
});

test("a root that fails only to delete lets the next one move off the object", async (t) => {
  const createsFirst = "lifecycle { create_before_destroy = true }";
  const refused = runs("grep -q ${self.id} ../free", "destroy");
  const kept = `resource "terraform_data" "new" {}\n${output("id", "terraform_data.new.id")}`;
  const { apply, fails, write, inputs, state, exitCode } = estate(t, {
    "net/main.tf": thing("old", 1, `count = 1\n${refused}\n${createsFirst}`) + output("id", "terraform_data.old[0].id"),
    "app/main.tf": reads("net") + thing("app", from("net", "id")),
  });
  await apply("-all");
  const [old] = inputs("app");
  write({ "net/main.tf": thing("old", 1, `count = 0\n${refused}\n${createsFirst}`) + kept });
  assert.match(await fails("apply", "-all", "-auto-approve"), /net failed app 0 added, 1 changed/);
  assert.deepEqual(inputs("app"), [state("net").outputs.id.value]);
  assert.notEqual(inputs("app")[0], old);
  write({ free: old });
  await apply("-all");
  assert.equal(await exitCode(), 0);
});

test("deferred users move off an object in a later round, and a second apply deletes it", async (t) => {
  const user = `${runs("touch ../${self.input}")}\n${runs("rm ../${self.input}", "destroy")}`;
  const named = (name) =>
    thing(name, 1, runs("test ! -e ../${self.id}", "destroy")) + output("ids", `[terraform_data.${name}.id]`);
  const removed = `removed {\nfrom = terraform_data.a\n${runs("test ! -e ../${self.id}", "destroy")}\n}\n`;
  const { apply, fails, write, inputs, state, exitCode } = estate(t, {
    "net/main.tf": named("a"),
    "app/main.tf": reads("net") + thing("server", "each.key", `for_each = toset(${from("net", "ids")})\n${user}`),
  });
  await apply("-all");
  write({ "net/main.tf": named("b") + removed });
  assert.match(
    await fails("apply", "-all", "-auto-approve"),
    /Round 2.* net failed app 1 added, 0 changed, 1 destroyed/,
  );
  assert.deepEqual(inputs("app"), state("net").outputs.ids.value);
  assert.match(await apply("-all"), /0 added, 0 changed, 1 destroyed\.\n/);
  assert.equal(await exitCode(), 0);
});
