import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { parseInstanceAddress } from "../../src/hcl/addresses.ts";
import { fieldsOf } from "../support/lab-provider.ts";
import { Lab, thing } from "../support/lab.ts";

const importing = (to, by = 'id = "id-1"') => `import {\n  to = lab_thing.${to}\n  ${by}\n}\n`;

function labWith(fields = {}) {
  const lab = new Lab();
  lab.cloud.add({ name: "a", ...fields });
  return lab;
}

for (const by of ['identity = { name = "a" }', 'id = sensitive("id-1")']) {
  test(`an object is imported by ${by}`, async () => {
    const lab = labWith();
    assert.deepEqual((await lab.apply(thing("a") + importing("a", by))).calls, []);
    const { attributes, identity } = lab.state.resources[0].instances[0];
    assert.deepEqual([attributes.id, identity], ["id-1", { name: "a" }]);
  });
}

test("an ephemeral id is refused, since the plan would keep it", async () => {
  const files = `ephemeral "lab_lease" "x" { name = "x" }\n${thing("a")}${importing("a", "id = ephemeral.lab_lease.x.token")}`;
  assert.deepEqual((await labWith().plan(files)).errors, ["Invalid import id argument"]);
});

test("-replace reaches an object that the same plan imports", async () => {
  const replace = [parseInstanceAddress("lab_thing.a")];
  assert.deepEqual((await labWith().apply(thing("a") + importing("a"), { replace })).calls, ["delete a", "create a"]);
});

test("validation finds two imports to one instance, and accepts two to its neighbours", async () => {
  const errorsOf = async (...keys) =>
    (await new Lab().validate(thing("a", "count = 2") + keys.map((key) => importing(`a[${key}]`)).join(""))).errors;
  assert.deepEqual(await errorsOf(0, 0), ['Duplicate import configuration for "lab_thing.a[0]"']);
  assert.deepEqual(await errorsOf(0, 1), []);
});

test("an import needs its resource even while its for_each is empty", async () => {
  const { errors } = await new Lab().plan(importing("a[each.key]", "id = each.key\nfor_each = {}"));
  assert.deepEqual(errors, ["Configuration for import target does not exist"]);
});

test("an import block that has done its work lets its instance be removed, and is refused after that", async () => {
  const lab = labWith();
  const files = (count) => thing("a", `count = ${count}`) + importing("a[0]");
  await lab.apply(files(1));
  assert.deepEqual((await lab.apply(files(0))).calls, ["delete a"]);
  assert.deepEqual((await lab.plan(files(0))).errors, ["Configuration for import target does not exist"]);
});

describe("a generated block", () => {
  const generating = { generateConfig: true };

  test("that says all there is to say is no change, and its import can be applied", async () => {
    const lab = labWith({ size: "3" });
    assert.deepEqual((await lab.apply(importing("a"), generating)).actions, {});
    assert.deepEqual((await lab.plan(thing("a", "size = 3"))).actions, {});
  });

  test("that leaves out a secret shows the update, which is not applied before the block is read", async () => {
    const lab = labWith({ secret: "hunter2" });
    const { plan, actions, errors, calls } = await lab.attempt(importing("a"), generating);
    assert.deepEqual([actions, fieldsOf(plan!.changes[0]!.after).secret], [{ "lab_thing.a": "update" }, null]);
    assert.deepEqual([errors, calls, lab.state.resources], [["Cannot apply a change to a generated resource"], [], []]);
  });

  test("that its provider refuses fails the plan, and is still there to be written", async () => {
    const { plan, errors } = await labWith({ size: "retired" }).plan(importing("a"), generating);
    assert.deepEqual([errors, plan!.changes[0]!.generatesConfig], [["That size is no longer offered"], true]);
  });
});
