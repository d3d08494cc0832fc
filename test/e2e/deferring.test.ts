import assert from "node:assert/strict";
import { test } from "node:test";
import { blockId } from "../../src/base/address.ts";
import { DiagnosticError, error } from "../../src/base/diagnostics.ts";
import { deployment } from "../../src/library/library.entry.ts";
import { contentsOf, randomConfiguration } from "../support/deferring.ts";
import { inProcessProject } from "../support/in-process.ts";
import { fieldsOf } from "../support/lab-provider.ts";
import { Lab, targets, thing } from "../support/lab.ts";

const chain = (names: string, more = "", ofEach = "") => `
resource "terraform_data" "names" {
  input = ${names}
  ${more}
}
resource "terraform_data" "each" {
  for_each = toset(terraform_data.names.output)
  input    = "constant"
  ${ofEach}
}
resource "terraform_data" "last" { input = keys(terraform_data.each) }
output "keys" { value = terraform_data.last.output }
`;

const idsIn = (project, name: string) =>
  JSON.parse(project.read("terraform.tfstate"))
    .resources.filter((resource) => resource.name === name)
    .flatMap(({ instances }) => instances.map(({ attributes }) => attributes.id));

test("an unknown for_each is an error without -defer, and a partial plan with it", async (t) => {
  const project = inProcessProject(t, { "main.tf": chain('["a", "b"]') });
  const refused = await project.run("plan");
  assert.equal(refused.code, 1);
  assert.match(refused.stderr, /Invalid for_each argument[^]*-defer/);

  const text = await project.ok("plan", "-defer", "-out=saved");
  assert.match(text, /Plan: 1 to add/);
  assert.match(text, /# terraform_data.each\[\*\] is deferred: a count, for_each[^#]*input += "constant"/);
  assert.match(text, /# terraform_data.last is deferred: it depends on something that is deferred/);
  assert.match(text, /Deferred outputs: keys/);
  const json = JSON.parse(await project.ok("show", "-json", "saved"));
  assert.equal(json.complete, false);
  assert.deepEqual(
    json.deferred_changes.map(({ reason, resource_change }) => [resource_change.address, reason]),
    [
      ["terraform_data.each[*]", "instance_count_unknown"],
      ["terraform_data.last", "deferred_prereq"],
    ],
  );

  assert.match(await project.ok("plan", "-defer", "-json"), /"reason":"deferred_prereq","type":"deferred_change"/);
  assert.match(await project.ok("apply", "saved"), /Some changes are still deferred[^]*1 added/);
  await project.ok("plan", "-defer", "-out=saved");
  assert.equal(JSON.parse(await project.ok("show", "-json", "saved")).complete, true);
});

test("apply goes round as the setting says, counts every round, and keeps the instances that stay", async (t) => {
  const project = inProcessProject(t, { "main.tf": chain('["a", "b"]'), "tandem.hcl": "defer = true" });
  assert.equal((await project.run("plan", "-defer=false")).code, 1);
  assert.match(await project.apply("-report=run.html"), /Round 2[^]*4 added, 0 changed, 0 destroyed/);
  const [, b] = idsIn(project, "each");

  project.write({ "main.tf": chain('["b", "c"]') });
  const replacing = ["-replace=terraform_data.names", "-replace=terraform_data.last"];
  assert.match(await project.apply(...replacing), /3 added, 0 changed, 3 destroyed/);
  assert.equal(idsIn(project, "each")[0], b);
  await project.ok("plan", "-detailed-exitcode");
});

test("what a deferred object uses is deleted only after that object has been planned", async (t) => {
  const old = 'resource "terraform_data" "old" {}';
  const first = "lifecycle { create_before_destroy = true }";
  const project = inProcessProject(t, { "main.tf": chain('["a"]', first, "depends_on = [terraform_data.old]") + old });
  await project.apply("-defer");
  project.write({ "main.tf": chain('["b"]', `triggers_replace = 1\n${first}`) });
  const [round1, round2] = (await project.apply("-defer")).split("Round 2");
  assert.match(round1!, /Plan: 1 to add, 0 to change, 0 to destroy[^]*the delete of terraform_data.old is deferred/);
  assert.doesNotMatch(round1!, /Destroying/);
  assert.match(round2!, /2 added, 1 changed, 3 destroyed/);
});

test("a trigger fires for an instance that was deferred while its cause changed", async (t) => {
  const trigger = "lifecycle { replace_triggered_by = [terraform_data.names] }";
  const project = inProcessProject(t, { "main.tf": chain('["a"]', "", trigger) });
  await project.apply("-defer");
  const [before] = idsIn(project, "each");
  project.write({ "main.tf": chain('["a", "b"]', "", trigger) });
  await project.apply("-defer");
  assert.notEqual(idsIn(project, "each")[0], before);
});

test("a target that is deferred gets what it depends on made first, and nothing else", async (t) => {
  const project = inProcessProject(t, { "main.tf": `${chain('["a", "b"]')}resource "terraform_data" "other" {}` });
  await project.ok("apply", "-auto-approve", "-defer", "-target=terraform_data.last");
  assert.deepEqual(
    ["names", "each", "last", "other"].map((name) => idsIn(project, name).length),
    [1, 2, 1, 0],
  );
});

test("a round without progress is an error, and a destroy needs no expansion", async (t) => {
  const project = inProcessProject(t, { "main.tf": chain('["a"]') });
  await project.apply("-defer");
  const kept = idsIn(project, "each");
  project.write({ "main.tf": chain("[uuid()]") });
  const { code, stderr } = await project.run("apply", "-auto-approve", "-defer");
  assert.equal(code, 1);
  assert.match(stderr, /Deferred changes make no progress[^]*Round 2[^]*terraform_data.each\[\*\]/);
  assert.deepEqual(idsIn(project, "each"), kept);
  assert.match(await project.ok("destroy", "-auto-approve", "-defer"), /3 destroyed/);

  project.write({ "main.tf": 'resource "terraform_data" "never" { count = length(uuid()) }' });
  assert.match((await project.run("apply", "-auto-approve", "-defer")).stderr, /The plan changes nothing/);
});

test("a module that has only values is deferred too", async (t) => {
  const project = inProcessProject(t, {
    "main.tf": `resource "terraform_data" "n" { input = 2 }
      module "m" {
        source = "./m"
        count  = terraform_data.n.output
      }
      output "all" { value = join("", module.m[*].one) }`,
    "m/main.tf": 'output "one" { value = "x" }',
  });
  assert.match(await project.apply("-defer"), /Deferred outputs: all[^]*all = "xx"/);
});

test("the library defers, and so does OpenTofu's enabled", async (t) => {
  const { dir, env } = inProcessProject(t, {
    "main.tofu": `resource "terraform_data" "on" { input = true }
      resource "terraform_data" "maybe" {
        lifecycle { enabled = terraform_data.on.output }
      }`,
  });
  const library = deployment({ dir, env });
  const { deferred } = await library.plan({ defer: true });
  assert.deepEqual(deferred, [{ address: "terraform_data.maybe", reason: "instance_count_unknown" }]);
  const applied = await library.apply({ defer: true });
  assert.deepEqual([applied.counts.add, applied.deferred], [2, undefined]);
});

test("a provider defers one instance, and the rest of its block goes ahead", async () => {
  const lab = new Lab();
  const factory = lab.cloud.factory();
  lab.cloud.factory = () => ({
    ...factory,
    create() {
      const provider = factory.create();
      const plan = provider.plan.bind(provider);
      provider.plan = async (request, call) => {
        const lacksKind = fieldsOf(request.proposed).name === "object" && lab.cloud.named("kind").length === 0;
        if (!lacksKind) return plan(request, call);
        throw new DiagnosticError([
          { ...error("No such kind"), deferral: call.mayDefer ? "absent_prereq" : undefined },
        ]);
      };
      return provider;
    },
  });
  const files = `resource "lab_thing" "all" {
      for_each = toset(["kind", "object"])
      name     = each.key
    }
    output "count" { value = length([for one in lab_thing.all : one.id]) }
    ${thing("user", "depends_on = [lab_thing.all]")}`;
  assert.deepEqual((await lab.plan(files)).errors, ["No such kind"]);

  const first = await lab.apply(files, { defer: true });
  assert.deepEqual(first.calls, ["create kind"]);
  assert.deepEqual(
    first.plan!.deferred!.changes.map(({ label, reason }) => `${label} ${reason}`),
    ['lab_thing.all["object"] absent_prereq', "lab_thing.user deferred_prereq"],
  );
  assert.deepEqual(lab.outputs, {});
  assert.deepEqual((await lab.apply(files, { defer: true })).calls, ["create object", "create user"]);
  assert.deepEqual(lab.outputs, { count: 2 });
});

test("for random configurations, rounds end as staged targets do, and leave deferred objects alone", async () => {
  let spared = 0;
  for (let seed = 1; seed <= 6; seed++) {
    const [inRounds, staged] = [new Lab(), new Lab()];
    for (const version of [1, 2]) {
      const { files, stages } = randomConfiguration(seed, version);
      for (const stage of stages) await staged.apply(files, targets(...stage));
      await staged.apply(files);

      for (let round = 1, more = true; more; round++) {
        assert.ok(round <= stages.length, `seed ${seed} does not end`);
        const { plan } = await inRounds.apply(files, { defer: true });
        const after = (await inRounds.plan(files, { defer: true })).plan!.prior.instances;
        for (const { address, current } of plan!.prior.instances.values()) {
          if (!plan!.deferred?.blocks.includes(blockId(address))) continue;
          assert.deepEqual(after.get(address.text)?.current?.attributes, current!.attributes, `seed ${seed}`);
          spared++;
        }
        more = plan!.deferred !== undefined;
      }
      assert.deepEqual(contentsOf(inRounds.stateText), contentsOf(staged.stateText), `seed ${seed}`);
    }
  }
  assert.ok(spared > 3, `only ${spared} stored objects were deferred`);
});
