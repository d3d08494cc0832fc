// Applying a plan to a state that other runs have changed since, or are changing.
import assert from "node:assert/strict";
import { test } from "node:test";
import { parseInstanceAddress } from "../../src/hcl/addresses.ts";
import { LAB_SOURCE } from "../support/lab-provider.ts";
import { Lab, targets, thing } from "../support/lab.ts";
import { SharedLab } from "../support/shared-lab.ts";

const pair = (a, b, more = "") => thing("a", `size = ${a}`) + thing("b", `size = ${b}`) + more;
const output = (name, value) => `output "${name}" { value = ${value} }\n`;
const check = (name, condition) =>
  `check "${name}" {\n assert {\n condition = ${condition}\n error_message = "no"\n }\n}\n`;
const SIZES = output("sizes", '"${lab_thing.a.size}${lab_thing.b.size}"');

async function labWith(files) {
  const lab = new SharedLab();
  await lab.apply(files);
  return lab;
}

test("a saved plan survives unrelated changes, and is refused by name for any other", async () => {
  const user = thing("c", "note = lab_thing.a.id");
  const lab = await labWith(pair(1, 1));
  const [reads, writes, rival] = [
    await lab.plan(pair(1, 1, user)),
    await lab.plan(pair(2, 1)),
    await lab.plan(pair(3, 1)),
  ];
  await lab.apply(pair(1, 2));
  assert.deepEqual(await lab.stale(reads), []);
  await lab.together(writes);
  assert.deepEqual(await lab.stale(reads), ["lab_thing.a has changed"]);
  assert.deepEqual(await lab.stale(rival), ["lab_thing.a has changed"]);
  assert.deepEqual(await lab.stale(writes), ["lab_thing.a has changed"]);
});

test("a replacement that leaves every attribute as it was cannot be applied twice", async () => {
  const lab = new SharedLab();
  lab.cloud.add = (fields) => {
    lab.cloud.things.set(fields.name!, { ...fields, id: fields.name });
    return fields.name!;
  };
  await lab.apply(pair(1, 1));
  assert.doesNotMatch(JSON.stringify(lab.state), /tandem_incarnation/);
  for (const size of [2, 4]) {
    const saved = await lab.plan(pair(1, size - 1), { replace: [parseInstanceAddress("lab_thing.a")] });
    await lab.apply(pair(1, size));
    await lab.together(saved);
    assert.deepEqual(await lab.stale(saved), ["lab_thing.a has changed"]);
    await lab.apply(pair(1, size + 1));
    assert.deepEqual(await lab.stale(saved), ["lab_thing.a has changed"]);
  }
});

test("a plan with a footprint but no sharing, or the reverse, is stale after any change", async () => {
  const lab = await labWith(pair(1, 1));
  const [recorded, plain] = [await lab.plan(pair(2, 1)), await lab.plan(pair(2, 1), { footprint: false })];
  assert.deepEqual([await lab.stale(recorded, { shared: false }), await lab.stale(plain)], [[], []]);
  await lab.apply(pair(1, 2));
  assert.deepEqual(await lab.stale(recorded, { shared: false }), ["Saved plan is stale"]);
  assert.deepEqual(await lab.stale(plain), ["Saved plan is stale"]);
});

test("a plan from an older commit leaves all that a newer one did", async () => {
  const old = thing("gone") + output("kept", '"old"') + output("dropped", 1) + check("dropped", 'lab_thing.a.id != ""');
  const lab = await labWith(pair(1, 1, old));
  lab.cloud.named("b")[0]!.note = "drift";
  const ignoring = "lifecycle { ignore_changes = [note] }";
  const saved = await lab.plan(thing("a", "size = 2") + thing("b", `size = 1\n${ignoring}`) + old);
  const newer = `${thing("a", "size = 1")}${thing("new")}${output("kept", '"new"')}${output("added", 2)}
    ${thing("b", "size = 5\ndepends_on = [lab_thing.new]\nlifecycle { create_before_destroy = true }")}
    ${check("added", 'lab_thing.new.id != ""')}`;
  await lab.apply(newer);
  const b = lab.stored("lab_thing.b");
  await lab.together(saved);
  assert.deepEqual(lab.stored("lab_thing.b"), b);
  assert.deepEqual(
    lab.state.resources.map(({ name }) => name),
    ["a", "b", "new"],
  );
  assert.deepEqual([lab.outputs, lab.checks], [{ kept: "new", added: 2 }, { "check.added": "pass" }]);
});

test("outputs and checks come from the merged state, even where neither plan changes them", async () => {
  const both = 'lab_thing.a.size == "2" && lab_thing.b.size == "2"';
  const more = SIZES + output("both", both) + check("not_both", `!(${both})`);
  for (const overlapping of [true, false]) {
    const lab = await labWith(pair(1, 1, more));
    const plans = [await lab.plan(pair(2, 1, more)), await lab.plan(pair(1, 2, more))];
    if (!overlapping) await lab.together(plans.shift()!);
    assert.deepEqual(await lab.together(...plans), ["Check block assertion failed"]);
    assert.deepEqual([lab.outputs, lab.checks], [{ sizes: "22", both: true }, { "check.not_both": "fail" }]);
  }
});

test("an output over a whole block has the instances that each run added", async () => {
  const files = (keys) => `${output("names", "keys(lab_thing.f)")}
    resource "lab_thing" "f" {
      for_each = toset(${JSON.stringify(keys)})
      name     = each.key
      lifecycle {
        postcondition {
          condition     = self.id != ""
          error_message = "no"
        }
      }
    }`;
  const lab = new SharedLab();
  const [x, y, z] = [await lab.plan(files(["x"])), await lab.plan(files(["y"])), await lab.plan(files(["z"]))];
  await lab.together(x, y);
  await lab.together(z);
  assert.deepEqual(lab.outputs, { names: ["x", "y", "z"] });
  assert.equal(lab.state.check_results[0].objects.length, 3);
});

test("a plan that changes an output is stale once another configuration has defined it anew", async () => {
  const lab = await labWith(pair(1, 1, SIZES));
  const saved = await lab.plan(pair(2, 1, SIZES));
  await lab.apply(pair(1, 1, output("sizes", "[lab_thing.a.size]")));
  assert.deepEqual(await lab.stale(saved), ["output.sizes has changed"]);
});

test("an output that a targeted run left out of date is stored by a run that changes its other input", async () => {
  const more = output("both", "[substr(lab_thing.a.id, 0, 2), lab_thing.b.size]");
  const files = (a, b) => thing("a", a) + thing("b", `size = ${b}`) + more;
  // The plan shows the output as unknown in the first case, and not at all in the second.
  for (const change of ["zone = 2", "size = 2"]) {
    const lab = await labWith(files("", 1));
    const saved = await lab.plan(files(change, 1));
    await lab.apply(files("", 2), targets("lab_thing.b"));
    await lab.together(saved);
    assert.deepEqual(lab.outputs, { both: ["id", "2"] }, change);
  }
});

test("a check is judged again when another run has changed its input and left its result", async () => {
  const more = check("small", 'lab_thing.b.size == "1"');
  const lab = await labWith(pair(1, 1, more));
  const saved = await lab.plan(pair(2, 1, more));
  await lab.apply(pair(1, 2, check("small", 'lab_thing.b.size != ""')));
  await lab.together(saved);
  assert.deepEqual(lab.checks, { "check.small": "fail" });
});

test("an output that changes at every apply makes no plan stale", async () => {
  const more = output("run", "[uuid()]");
  const lab = await labWith(pair(1, 1, more));
  const saved = await lab.plan(pair(2, 1, more));
  await lab.apply(pair(1, 2, more));
  assert.deepEqual(await lab.stale(saved), []);
});

test("a plan does not write over the dependencies that a newer commit gave an object", async () => {
  const lab = await labWith(pair(1, 1));
  const saved = await lab.plan(pair(2, 1));
  await lab.apply(thing("a", "size = 1\ndepends_on = [lab_thing.b]") + thing("b", "size = 1"));
  assert.deepEqual(await lab.stale(saved), ["lab_thing.a has changed"]);
});

test("a move that leaves an output's value alone still stops a plan that would evaluate it the old way", async () => {
  const list = (name) => `resource "lab_thing" "${name}" {\n count = 1\n name = "n"\n}\n
    ${output("all", `[lab_thing.a.size, lab_thing.${name}[*].id]`)}`;
  const lab = await labWith(pair(1, 1, list("old")));
  const saved = await lab.plan(pair(2, 1, list("old")));
  await lab.apply(pair(1, 1, `${list("new")}moved {\n from = lab_thing.old\n to = lab_thing.new\n}`));
  assert.deepEqual(await lab.stale(saved), ["output.all uses something that was removed"]);
});

test("a move is stale once its object is gone, and not once another run has made it", async () => {
  const moved = `resource "lab_thing" "new" { name = "a" }\nmoved {\n from = lab_thing.a\n to = lab_thing.new\n}\n`;
  for (const [meanwhile, lines] of [
    ["", ["lab_thing.a was removed"]],
    [moved, []],
  ]) {
    const lab = await labWith(thing("a"));
    const plans = [await lab.plan(moved), await lab.plan(moved, { mode: "destroy" })];
    await lab.apply(meanwhile);
    assert.deepEqual(await lab.stale(plans[0]), lines);
    assert.notDeepEqual(await lab.stale(plans[1]), []);
  }
});

test("drift that another run stores makes no plan stale that had seen it", async () => {
  const a = (size) => thing("a", `size = ${size}\nlifecycle { ignore_changes = [note] }`);
  const lab = await labWith(a(1));
  lab.cloud.named("a")[0]!.note = "drift";
  const [reads, writes] = [await lab.plan(a(1) + thing("c", "note = lab_thing.a.note")), await lab.plan(a(2))];
  await lab.apply(a(1) + thing("b"));
  assert.equal(lab.stored("lab_thing.a")!.attributes!["note"], "drift");
  assert.deepEqual([await lab.stale(reads), await lab.stale(writes)], [[], []]);
});

test("a plan that took another run's change for drift does not undo it", async () => {
  const lab = await labWith(pair(1, 1));
  const first = await lab.plan(pair(2, 1));
  lab.cloud.named("a")[0]!.size = "2";
  const undoing = await lab.plan(pair(1, 1));
  await lab.together(first);
  assert.deepEqual(await lab.stale(undoing), ["lab_thing.a has changed"]);
});

test("a change that a plan saw on its way, and that a third run then undid, is neither relied on nor stored", async () => {
  const user = thing("c", "note = lab_thing.a.size");
  const lab = await labWith(pair(1, 1));
  const first = await lab.plan(pair(2, 1));
  lab.cloud.named("a")[0]!.size = "2";
  const [reads, unrelated] = [await lab.plan(pair(2, 1, user)), await lab.plan(pair(2, 2))];
  await lab.together(first);
  await lab.apply(pair(1, 1));
  assert.deepEqual(await lab.stale(reads), ["lab_thing.a has changed since the plan read it"]);
  await lab.together(unrelated);
  assert.equal(lab.stored("lab_thing.a")!.attributes!["size"], "1");
});

test("real drift is still relied on and stored after an unrelated apply", async () => {
  const lab = await labWith(pair(1, 1, SIZES));
  lab.cloud.named("a")[0]!.size = "2";
  const [reads, unrelated] = [
    await lab.plan(pair(2, 1, SIZES + thing("c", "note = lab_thing.a.size"))),
    await lab.plan(pair(2, 1, SIZES)),
  ];
  await lab.apply(pair(2, 2), targets("lab_thing.b"));
  assert.deepEqual(await lab.stale(reads), []);
  await lab.together(unrelated);
  assert.deepEqual([lab.stored("lab_thing.a")!.attributes!["size"], lab.outputs], ["2", { sizes: "22" }]);
});

test("an interrupted change stops only the plans that touch it", async () => {
  const lab = await labWith(pair(1, 1));
  const [a, b] = [await lab.plan(pair(2, 1)), await lab.plan(pair(1, 2))];
  const provider = { module: [], source: LAB_SOURCE };
  lab.openIntents.set("1", { id: "1", address: parseInstanceAddress("lab_thing.a"), provider, action: "update" });
  assert.deepEqual(await lab.stale(a), ["lab_thing.a has a change that was interrupted"]);
  assert.deepEqual(await lab.stale(b), []);
});

test("a run that is alone leaves the state that it would with the whole lock", async () => {
  const data = `data "lab_thing" "d" {\n name = lab_thing.a.name\n depends_on = [lab_thing.a]\n}\n`;
  const probe = `check "up" {\n data "lab_thing" "p" { name = "b" }\n assert {\n condition = data.lab_thing.p.size == "1"\n error_message = "no"\n }\n}\n`;
  const more = SIZES + data + probe + output("found", "data.lab_thing.d.size");
  const steps = [
    [pair(1, 1, SIZES), {}],
    [pair(1, 1, more), {}],
    [pair(2, 1, more), {}],
    [pair(3, 3, more), targets("lab_thing.b")],
    [pair(2, 3, more), { mode: "refresh-only" }],
    [thing("a", "size = 2\ndepends_on = [lab_thing.b]") + thing("b", "size = 3"), {}],
    [pair(2, 3, more), {}],
    [pair(2, 3, more), { mode: "destroy", ...targets("lab_thing.a") }],
    [pair(2, 3, SIZES), { mode: "destroy" }],
  ];
  const [shared, whole] = [new SharedLab(), new Lab()];
  for (const [i, [files, options]] of steps.entries()) {
    for (const lab of [shared, whole]) {
      if (i === 4) lab.cloud.named("a")[0]!.size = "9";
      await lab.apply(files, options);
    }
    for (const part of ["resources", "outputs", "check_results"])
      assert.deepEqual(shared.state[part], whole.state[part], `${part} after step ${i}`);
  }
});
