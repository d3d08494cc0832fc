// Many roots through the library, TypeScript ones among them.
import assert from "node:assert/strict";
import { test } from "node:test";
import { deployment } from "../../src/library/library.entry.ts";
import { failure, program } from "../sdk/support.ts";
import { createProject } from "../support/project.ts";

const NET = 'resource "terraform_data" "vpc" {}\noutput "id" { value = terraform_data.vpc.id }\n';
const feeds = (root) => `root "${root}" {\ninput "vpc" {\nroot = "net"\noutput = "id"\n}\n}\n`;
const user = (more = "") => `variable "vpc" {}\nvariable "size" {}
resource "terraform_data" "x" {\ninput = [var.vpc, var.size]\n${more}\n}\noutput "got" { value = terraform_data.x.output }`;
const statuses = ({ roots }) => Object.keys(roots).map((name) => `${name} ${roots[name].status}`);

test("the library plans, applies and destroys many roots, and says how each stands", async (t) => {
  const { dir, env, write } = createProject(t, {
    "tandem.hcl": feeds("app"),
    "net/main.tf": NET,
    "app/main.tf": user(),
  });
  const stack = deployment({ dir, env, variables: { size: 3 } });
  const roots = stack.all();
  await roots.init();
  assert.deepEqual(await roots.validate(), { valid: true, problems: [] });
  const plan = await roots.plan();
  assert.deepEqual([statuses(plan), plan.counts.add, plan.complete], [["net planned", "app planned"], 2, true]);
  assert.deepEqual(plan.roots.app.changes[0].after.input, ["(known after apply)", 3]);
  assert.match(plan.text, /Root net[^]*Root app/);

  const started = [];
  const applied = await roots.applyPlan(plan, {
    onEvent: ({ type, root }) => type === "step-started" && started.push(root),
  });
  assert.deepEqual(started, ["net", "app"]);
  assert.deepEqual(applied.roots.app.outputs.got.value, [applied.roots.net.outputs.id.value, 3]);
  assert.deepEqual(await roots.outputs(), { net: applied.roots.net.outputs, app: applied.roots.app.outputs });
  assert.match((await failure(roots.applyPlan(plan))).message, /stale/);
  assert.deepEqual(statuses(await stack.all({ paths: ["app"] }).plan()), ["app planned"]);
  assert.match((await failure(stack.all({ paths: [] }).destroy())).message, /No paths/);

  write({ "app/main.tf": user("lifecycle { prevent_destroy = true }") });
  const refused = await roots.destroy().catch((thrown) => thrown);
  assert.deepEqual([statuses(refused), refused.problems[0].root], [["app failed", "net skipped"], "app"]);
  write({ "app/main.tf": user("nonsense = 1") });
  assert.deepEqual(
    (await roots.validate()).problems.map(({ root }) => root),
    ["app"],
  );
  write({ "app/main.tf": user() });
  assert.equal((await roots.destroy()).counts.remove, 2);
});

test("a TypeScript root's callback waits for another root's output, and its valueOf for that root", async (t) => {
  const source = (text) => program(`const vpc = variable("vpc", { default: "none" });\n${text}`)["main.tandem.ts"];
  const { dir, env } = createProject(t, {
    "tandem.hcl": feeds("derives") + feeds("reads"),
    "net/main.tf": NET,
    "derives/main.tandem.ts": source(
      'output("got", terraform.data("x", { input: derive(vpc, (id) => id.length) }).output);',
    ),
    "reads/main.tandem.ts": source('output("got", valueOf(vpc).length);'),
  });
  await Promise.all(["derives", "reads"].map((root) => deployment({ dir: `${dir}/${root}`, env }).init()));
  const roots = deployment({ dir, env }).all();
  const first = await roots.applyPlan(await roots.plan());
  assert.deepEqual([statuses(first), first.complete], [["net applied", "derives applied", "reads deferred"], false]);
  const second = await roots.apply();
  assert.deepEqual([second.roots.derives.outputs.got.value, second.roots.reads.outputs.got.value], [36, 36]);
});
