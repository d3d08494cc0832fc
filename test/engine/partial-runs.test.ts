// What a run that is targeted, or that meets a failure, leaves in the plan and the state.
import assert from "node:assert/strict";
import { test } from "node:test";
import { failure } from "../support/lab-provider.ts";
import { Lab, targets, thing } from "../support/lab.ts";

const check = (condition, data = "") =>
  `check "c" {\n ${data}\n assert {\n condition = ${condition}\n error_message = "no"\n }\n}\n`;

test("a check's failed read is stored only if the plan had tried it too", async () => {
  const lab = new Lab();
  const data = 'data "lab_thing" "d" { name = "absent-${lab_thing.a.id}" }';
  const files = thing("a") + check("data.lab_thing.d.size == 1", data);
  const modes = () => lab.state.resources.map(({ mode }) => mode);
  await lab.apply(files);
  assert.deepEqual(modes(), ["managed"]);
  await lab.apply(files);
  assert.deepEqual(modes(), ["data", "managed"]);
});

test("targeting one instance of a module leaves the checks of the others unknown", async () => {
  const files = {
    "main.tf": 'module "m" {\n source = "./m"\n count = 2\n n = count.index\n}',
    "m/main.tf": `variable "n" {}\n${check("var.n == 0")}`,
  };
  const statuses = async (target) =>
    (await new Lab().plan(files, targets(target))).plan!.checks[0]!.objects!.map(({ status }) => status);
  assert.deepEqual(await statuses("module.m[0]"), ["pass", "unknown"]);
  assert.deepEqual(await statuses("module.m"), ["pass", "fail"]);
});

test("a deposed object outlives a run that targets something else, and follows its resource's move", async () => {
  const lab = new Lab();
  const files = (zone) => thing("a", `zone = "${zone}"\nlifecycle { create_before_destroy = true }`) + thing("other");
  await lab.apply(files("east"));
  lab.cloud.answer("delete a", () => failure("in use"));
  assert.deepEqual((await lab.attempt(files("west"))).errors, ["in use"]);
  assert.deepEqual((await lab.apply(files("west"), targets("lab_thing.other"))).actions, {});
  assert.equal(lab.cloud.named("a").length, 2);

  const moved = `${files("west").replace('"lab_thing" "a"', '"lab_thing" "b"')}moved {\n from = lab_thing.a\n to = lab_thing.b\n}`;
  assert.deepEqual((await lab.apply(moved)).actions, { "lab_thing.b (deposed)": "delete" });
  assert.deepEqual(
    lab.cloud.named("a").map(({ zone }) => zone),
    ["west"],
  );
});
