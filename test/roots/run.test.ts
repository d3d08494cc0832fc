// plan, apply and destroy with -all, on the built-in provider.
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import { createServer } from "node:http";
import path from "node:path";
import { test } from "node:test";
import { compareStrings } from "../../src/base/text.ts";
import { CHAIN, estate, feeds, from, net, output, reads, runs, SECRET, thing } from "../support/roots.ts";
import { needsTools } from "../support/tools.ts";

test("a first plan works before anything exists, and the apply fills in what was unknown", async (t) => {
  const { ok, apply, state, inputs, exists, exitCode, write } = estate(t, CHAIN);
  const plan = await ok("plan", "-all");
  assert.match(plan, /Root net[^]*Root db[^]*cidr = "10.0.0.0\/16"\n.*vpc += \(known after apply\)[^]*Root app/);
  assert.match(plan, /Plan for 4 roots: 4 to add, 0 to change, 0 to destroy\.\n/);
  assert.equal(exists("net/terraform.tfstate"), false);
  assert.equal(await exitCode(), 2);

  assert.match(
    await apply("-all"),
    /\[db\] terraform_data.db: Creation complete[^]*Apply complete! Resources: 4 added/,
  );
  assert.deepEqual(inputs("app"), [{ cidr: "10.0.0.0/16", vpc: state("net").outputs.id.value }]);
  assert.equal(await exitCode(), 0);

  write({ "net/main.tf": net("10.1.0.0/16") });
  assert.match(await ok("plan", "-all"), /"10.0.0.0\/16" -> "10.1.0.0\/16"[^]*app +0 to add, 1 to change/);
  await apply("-all");
  assert.equal(inputs("app")[0].cidr, "10.1.0.0/16");
  assert.equal(await exitCode(), 0);
});

test(
  "a secret is hidden in the roots that it is handed to, and stored as terraform stores it",
  needsTools,
  async (t) => {
    const { ok, apply, terraform, inputs } = estate(t, {
      "db/main.tf":
        thing("db", `sensitive("${SECRET}")`) +
        output("password", "terraform_data.db.input", "sensitive = true") +
        output("id", "terraform_data.db.id"),
      "app/main.tf":
        reads("db") +
        thing("app", `"pg://u:\${${from("db", "password")}}@h"`, runs("echo ${self.input}")) +
        output("url", "terraform_data.app.input"),
      "web/main.tf": reads("app") + thing("web", from("app", "url")),
    });
    const shown = [await ok("plan", "-all", "-out=p"), await ok("show", "p"), await apply("-all")].join("");
    assert.doesNotMatch(shown, new RegExp(SECRET));
    assert.deepEqual(inputs("web"), [`pg://u:${SECRET}@h`]);
    await terraform.ok("-chdir=app", "plan", "-detailed-exitcode");
  },
);

test("a root that cannot be planned yet says so, and the apply asks again for it", async (t) => {
  const { ok, apply, inputs, tandem, exitCode } = estate(t, {
    "net/main.tf": thing("zones", '["a", "b"]') + output("zones", "terraform_data.zones.output"),
    "db/main.tf":
      reads("net") +
      thing("each", "each.key", `for_each = toset(${from("net", "zones")})`) +
      output("all", "keys(terraform_data.each)"),
    "app/main.tf": reads("db") + thing("app", from("db", "all")),
  });
  const plan = await ok("plan", "-all");
  assert.match(plan, /db .*and more deferred[^]*app +deferred: it cannot be planned until db is applied/);
  assert.equal(await exitCode("-defer=false"), 1);

  const running = tandem.start("apply", "-all");
  running.child.stdin.end("yes\nno\n");
  const { code, stdout } = await running.done;
  assert.match(stdout, /actions in 2 roots\?[^]*Round 2[^]*actions in 2 roots\?[^]*Apply cancelled/);
  assert.deepEqual([code, inputs("net").length, inputs("db")], [1, 1, []]);
  await apply("-all");
  assert.deepEqual(inputs("app"), [["a", "b"]]);
});

test("a root whose import needs an unknown output waits whole", async (t) => {
  const { apply, state } = estate(t, {
    "net/main.tf": net(),
    "app/main.tf": `${reads("net")}resource "terraform_data" "x" {}\nimport {\nto = terraform_data.x\nid = ${from("net", "id")}\n}`,
  });
  assert.match(await apply("-all"), /app +deferred: it cannot be planned until net[^]*1 imported, 1 added/);
  assert.equal(state("app").resources.at(-1).instances[0].attributes.id, state("net").outputs.id.value);
});

test("an output feeds a variable, ahead of any other value, in a saved plan too", async (t) => {
  const files = {
    "tandem.hcl": feeds("app", "vpc", "net", "id"),
    "net/main.tf": net(),
    "app/main.tf": `variable "vpc" { default = "none" }\nvariable "size" {}\n${thing("app", "[var.vpc, var.size]")}`,
  };
  const { ok, fails, inputs, state, exitCode } = estate(t, files, { TF_VAR_vpc: "stale" });
  assert.match(
    await fails("plan", "-all", "-root=app", "-var=size=3"),
    /output "id" of net, which is not in that root's state/,
  );
  await ok("destroy", "-all", "-auto-approve", "-var=size=3");
  await ok("plan", "-all", "-out=p", "-var=size=3");
  assert.equal(JSON.parse(await ok("show", "-json", "p")).roots[1].plan.variables.size.value, "3");
  await ok("apply", "p");
  assert.deepEqual(inputs("app"), [[state("net").outputs.id.value, "3"]]);
  assert.equal(await exitCode("-root=app", "-var=size=3"), 0);
  assert.match(await ok("destroy", "-all", "-auto-approve", "-var=size=3"), /2 destroyed/);
});

test("a saved plan is shown, and applied only if nothing that it rests on has changed", async (t) => {
  const { ok, fails, inputs, write, exitCode, read, dir } = estate(t, CHAIN);
  await ok("plan", "-all", "-out=p");
  assert.equal(fs.statSync(path.join(dir, "p")).mode & 0o777, 0o600);
  assert.match(await ok("show", "p"), /Root db[^]*known after apply[^]*Plan for 4 roots: 4 to add/);
  const json = JSON.parse(await ok("show", "-json", "p"));
  const db = json.roots.find(({ name }) => name === "db").plan.resource_changes.at(-1);
  assert.deepEqual([json.complete, db.change.after_unknown.input], [true, { vpc: true }]);

  await ok("-chdir=solo", "apply", "-auto-approve");
  assert.match(await fails("apply", "p"), /Saved plan is stale in root solo/);
  assert.deepEqual(inputs("net"), []);
  await ok("plan", "-all", "-out=p");
  await ok("apply", "p");
  assert.equal(await exitCode(), 0);

  write({ "db/more.tf": thing("more", 1) });
  await ok("plan", "-all", "-root=db", "-out=p");
  write({ "net/main.tf": net("10.2.0.0/16") });
  await ok("-chdir=net", "apply", "-auto-approve");
  const before = read("db/terraform.tfstate");
  assert.match(await fails("apply", "p"), /stale in root db The outputs of the remote state "net" have changed/);
  assert.equal(read("db/terraform.tfstate"), before);

  write({ p: fs.readFileSync(path.join(dir, "p")).subarray(0, 200) });
  assert.match(await fails("apply", "p"), /damaged or incomplete/);
});

test("a root is not applied on outputs that turn out other than planned", async (t) => {
  const { ok, fails, apply, inputs, write } = estate(t, {
    "net/note": "planned",
    "net/main.tf":
      thing("x", 1, runs("printf changed > note")) +
      output("note", 'file("note")') +
      output("id", "terraform_data.x.id"),
    "app/main.tf": reads("net") + thing("app", from("net", "note")),
  });
  await ok("plan", "-all", "-out=p");
  assert.match(await fails("apply", "p"), /Outputs are not as planned in root net .* changed: note\./);
  assert.deepEqual(inputs("app"), []);

  await ok("-chdir=net", "taint", "terraform_data.x");
  write({ "net/note": "planned" });
  assert.match(await apply("-all"), /input += "planned"[^]*Round 2[^]*input += "changed"/);
  assert.deepEqual(inputs("app"), ["changed"]);
});

test("a root that encrypts its plans is encrypted in the saved plan of all", async (t) => {
  const encryption = `terraform {\nencryption {
    key_provider "pbkdf2" "k" {\npassphrase = var.key\niterations = 200000\n}
    method "aes_gcm" "m" { keys = key_provider.pbkdf2.k }
    state { method = method.aes_gcm.m }
    plan { method = method.aes_gcm.m }
  }\n}\nvariable "key" { sensitive = true }\n`;
  const { ok, fails, env, read } = estate(
    t,
    {
      "net/main.tf": net(),
      "app/main.tf": encryption + reads("net") + thing("app", `["${SECRET}", ${from("net", "id")}]`),
    },
    { TF_VAR_key: "a passphrase that is long enough" },
  );
  await ok("plan", "-all", "-out=p");
  env.TF_VAR_key = "another passphrase, just as long";
  assert.match(await fails("show", "p"), /decrypt.* in root app/i);
  env.TF_VAR_key = "a passphrase that is long enough";
  await ok("apply", "p");
  assert.ok(JSON.parse(read("app/terraform.tfstate")).encrypted_data);
});

test("a failed root stops its dependents, and in a destroy what it depends on", async (t) => {
  const broken = (more) =>
    reads("net") + thing("db", from("net", "id"), more) + output("place", "terraform_data.db.id");
  const { fails, inputs, write, apply, ok, read } = estate(t, { ...CHAIN, "db/main.tf": broken("nonsense = 1") });
  const count = () => ["net", "db", "app", "solo"].map((root) => inputs(root).length);
  assert.match(
    await fails("plan", "-all", "-out=p"),
    /db failed app skipped, because db did not succeed .* in root db/,
  );
  assert.match(await fails("apply", "p"), /Cannot apply incomplete plan/);

  write({ "db/main.tf": broken(runs("exit 3")) });
  assert.match(await fails("apply", "-all", "-auto-approve"), /db failed app skipped/);
  assert.deepEqual(count(), [1, 1, 0, 1]);

  write({ "db/main.tf": broken("") });
  await apply("-all");
  write({ "db/main.tf": broken(runs("exit 3", "destroy")) });
  assert.match(await fails("destroy", "-all", "-auto-approve"), /net skipped, because db did not succeed/);
  assert.deepEqual(count(), [1, 1, 0, 0]);

  write({
    "db/main.tf": broken(runs("echo db >> ../order", "destroy")),
    "net/main.tf": net(undefined, runs("echo net >> ../order", "destroy")),
  });
  await ok("destroy", "-all", "-auto-approve");
  assert.deepEqual([count(), read("order")], [[0, 0, 0, 0], "db\nnet\n"]);
});

test("independent roots run side by side, into one stream and one report", async (t) => {
  const meets = (own, other) =>
    thing("x", 1, runs(`touch ../${own}.here; until [ -e ../${other}.here ]; do sleep 0.01; done`));
  const { apply, read } = estate(t, { "a/main.tf": meets("a", "b"), "b/main.tf": meets("b", "a") });
  const lines = (await apply("-all", "-json", "-report=r.html")).trim().split("\n").map(JSON.parse);
  const ofType = (wanted) => lines.filter(({ type }) => type === wanted);
  assert.equal(ofType("version").length, 1);
  for (const type of ["planned_change", "apply_complete"])
    assert.deepEqual(
      ofType(type)
        .map(({ root }) => root)
        .sort(compareStrings),
      ["a", "b"],
    );
  const totals = ofType("change_summary").filter(({ root }) => !root);
  assert.deepEqual(
    totals.map(({ changes }) => [changes.operation, changes.add]),
    [
      ["plan", 2],
      ["apply", 2],
    ],
  );
  assert.match(read("r.html"), /\[a\] terraform_data\.x/);
  assert.match(read("r.html"), /\[b\] terraform_data\.x/);
});

test("every lock is held while the apply asks, and an interrupt records what ran and frees them", async (t) => {
  const waits = runs("echo running; sleep 30");
  const { tandem, fails, inputs, write, apply, exitCode } = estate(t, {
    ...CHAIN,
    "net/main.tf": net(undefined, waits),
  });
  const running = tandem.start("apply", "-all");
  await running.printed(/Enter a value/);
  assert.match(await fails("-chdir=app", "plan"), /state lock/);
  running.child.stdin.write("yes\n");
  await running.printed(/\(local-exec\): running/);
  running.child.kill("SIGINT");
  const { code, output: said } = await running.done;
  assert.deepEqual(
    [code, said.match(/Operation cancelled/g).length, inputs("net").length, inputs("db")],
    [1, 1, 1, []],
  );
  write({ "net/main.tf": net() });
  await apply("-all");
  assert.equal(await exitCode(), 0);
});

test("what is wrong with the CLI configuration is told once, and not by each root", async (t) => {
  const { run, write } = estate(t, CHAIN, { TF_CLI_CONFIG_FILE: "cli.tfrc" });
  assert.equal((await run("plan", "-all")).stderr.match(/Unable to open CLI configuration/g).length, 1);
  write({ "cli.tfrc": "" });
  assert.equal((await run("plan", "-all")).stderr, "");
});

test("what concerns one root is refused by name", async (t) => {
  const { fails, ok } = estate(t, CHAIN);
  for (const flag of [
    "target=a.b",
    "exclude=a.b",
    "replace=a.b",
    "state=x",
    "invoke=action.a.b",
    "generate-config-out=x",
  ])
    assert.match(
      await fails("plan", "-all", `-${flag}`),
      new RegExp(`-${flag.split("=")[0]} option cannot be used with -all`),
    );
  assert.match(await fails("destroy", "-root=db"), /-root option needs -all/);
  assert.match(await fails("apply", "-all", "-json"), /auto-approve required/);
  await ok("-chdir=solo", "plan", "-out=../p");
  assert.match(await fails("apply", "-all", "p"), /not a plan that was saved with -all/);
});

test("locks are taken in the order of the roots' names, and not in that in which they run", async (t) => {
  const taken: string[] = [];
  const server = createServer((request, response) => {
    if (request.method === "LOCK") taken.push(request.url.slice(1));
    request.resume().on("end", () => response.writeHead(request.method === "GET" ? 404 : 200).end());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  const url = (root) => `"http://127.0.0.1:${server.address().port}/${root}"`;
  const locked = (root) => ["address", "lock_address", "unlock_address"].map((name) => `${name} = ${url(root)}\n`);
  const file = (root) => [
    `${root}/main.tf`,
    `terraform {\nbackend "http" {\n${locked(root).join("")}}\n}\n${thing("x", 1)}`,
  ];
  const { ok, run } = estate(t, {
    ...Object.fromEntries(["a", "b", "c"].map(file)),
    "tandem.hcl": 'root "a" { depends_on = ["c"] }\nroot "c" { depends_on = ["b"] }',
  });
  await ok("init", "-all");
  await ok("plan", "-all", "-out=p");
  for (const command of [
    ["apply", "-all"],
    ["destroy", "-all"],
    ["apply", "p"],
  ]) {
    taken.length = 0;
    await run(...command);
    assert.deepEqual(taken, ["a", "b", "c"], command.join(" "));
  }
});

test("an unknown output that turns out null has the roots that take all outputs planned again", async (t) => {
  const { apply, inputs } = estate(t, {
    "net/main.tf": net() + output("late", 'terraform_data.vpc.id == "" ? "x" : null'),
    "app/main.tf": reads("net") + thing("app", "keys(data.terraform_remote_state.net.outputs)"),
  });
  await apply("-all");
  assert.deepEqual(inputs("app"), [["cidr", "id"]]);
});

test("a saved plan refuses a read whose root is found only by the apply, and does not come first", async (t) => {
  const late = reads("net").replace('"../net/terraform.tfstate"', "terraform_data.where.output");
  const { ok, fails, inputs, write } = estate(t, {
    "net/main.tf": net(),
    "app/main.tf": thing("where", '"../net/terraform.tfstate"') + late + thing("app", from("net", "cidr")),
  });
  await ok("-chdir=net", "apply", "-auto-approve");
  write({ "net/main.tf": net("10.1.0.0/16") });
  await ok("plan", "-all", "-out=p");
  assert.match(await fails("apply", "p"), /Remote state of a root that does not come first/);

  write({ "net/main.tf": net("10.2.0.0/16"), "tandem.hcl": 'root "app" { depends_on = ["net"] }' });
  await ok("-chdir=app", "taint", "terraform_data.where");
  await ok("plan", "-all", "-out=p");
  await ok("apply", "p");
  assert.equal(inputs("app")[0], "10.2.0.0/16");
});
