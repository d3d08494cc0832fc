// What a plan records that it reads and writes, and so which applies may run together.
import assert from "node:assert/strict";
import { test } from "node:test";
import { conflicts, describeKeys, WHOLE_STATE } from "../../src/base/footprint.ts";
import { targets, thing } from "../support/lab.ts";
import { clashes, SharedLab } from "../support/shared-lab.ts";

const family = (name, body = "", keys = '"x", "y"') =>
  `resource "lab_thing" "${name}" {\n for_each = toset([${keys}])\n name = "${name}\${each.key}"\n ${body}\n}\n`;
const counted = (name, count, body = "") =>
  `resource "lab_thing" "${name}" {\n count = ${count}\n name = "${name}\${count.index}"\n ${body}\n}\n`;
const short = (keys) => keys.map((key) => key.replaceAll("lab_thing.", "").replaceAll('"', "")).join(" ");

const MODULE = `
  variable "from" { default = null }
  ${thing("in", "note = var.from")}
  output "id" { value = lab_thing.in.id }`;
const BASE = `
  ${thing("a")} ${thing("unrelated")} ${family("f")} ${counted("n", 2)}
  module "m" {
    source   = "./m"
    for_each = toset(["x", "y"])
    from     = lab_thing.f[each.key].id
  }
  locals {
    a   = lab_thing.a.id
    key = "y"
  }
  data "lab_thing" "d" { name = lab_thing.a.name }
`;
const withModule = (main) => ({ "main.tf": main, "m/main.tf": MODULE });

test("a new resource reads the instances that it depends on, and no others", async () => {
  const lab = new SharedLab();
  await lab.apply(withModule(BASE));
  const cases = {
    "": "",
    "note = lab_thing.a.id": "a",
    "note = local.a": "a",
    "depends_on = [lab_thing.a]": "a",
    "note = data.lab_thing.d.id": "data.d a",
    'note = lab_thing.f["x"].id': "f[x]",
    "note = lab_thing.f[local.key].id": "f[y]",
    "note = lab_thing.n[0 + 1].id": "n[1]",
    "note = lab_thing.f[sensitive(local.key)].id": "f[x] f[y] f[*]",
    'note = join("", lab_thing.n[*].id)': "n[*] n[0] n[1]",
    'note = join("", [for local in [{ key = "x" }] : lab_thing.f[local.key].id])': "f[x] f[y] f[*]",
    'note = try(lab_thing.f[local.key.nothing].id, "")': "f[x] f[y] f[*]",
    'note = module.m["x"].id': "f[x] module.m[x].in",
    "note = module.m[local.key].id": "f[y] module.m[y].in",
    "depends_on = [module.m]": "f[x] f[y] module.m[x].in module.m[y].in module.m[*]",
    'count = lab_thing.a.id == "" ? 0 : 1': "a",
    "lifecycle { replace_triggered_by = [lab_thing.n[1]] }": "n[1]",
    'lifecycle {\n precondition {\n condition = local.a != ""\n error_message = "no"\n }\n }': "a",
    "provider = lab.from_a": "a",
  };
  const provider = 'provider "lab" {\n alias = "from_a"\n token = lab_thing.a.id\n}\n';
  for (const [body, reads] of Object.entries(cases)) {
    const { footprint } = (await lab.plan(withModule(BASE + provider + thing("new", body)))).plan;
    assert.equal(short(footprint!.reads), reads, body);
    assert.match(short(footprint!.writes), /^new(\[0])?$/, body);
  }
});

test("an entry of a map or list reads only what gives it, through locals, variables and outputs", async () => {
  const files = (value, key, type = "any") => ({
    ...withModule(`${BASE}
      locals { all = ${value} }
      module "pass" {
        source = "./pass"
        given  = local.all
      }
      ${thing("new", `note = jsonencode(${type === "any" ? "module.pass.same" : "module.pass.indexed"}[${key}])`)}`),
    "pass/main.tf": `variable "given" { type = ${type} }
      output "same" { value = var.given }
      output "indexed" { value = [for one in var.given : one] }`,
  });
  const lab = new SharedLab();
  await lab.apply(withModule(BASE));
  const cases = [
    ["lab_thing.f", "local.key", "f[y]"],
    ["{ for k, one in lab_thing.f : k => one.id }", '"x"', "f[x]"],
    ['{ for k, one in module.m : k => [one.id, local.a] if k != "z" }', '"x"', "a f[x] module.m[x].in"],
    ['{ for k in ["x", "y"] : k => lab_thing.f[k].id }', "local.key", "f[y]"],
    ["merge({ x = lab_thing.a.id, z = lab_thing.unrelated.id }, lab_thing.f)", '"x"', "a f[x]"],
    ["lab_thing.n[*].id", "1", "n[1]"],
    ["[for one in lab_thing.n : one.id]", "0 + 1", "n[1]"],
    // In the rest the entry may come from any instance.
    ["lab_thing.f", "sensitive(local.key)", "f[x] f[y] f[*]"],
    ["{ for one in lab_thing.f : one.name => one.id }", '"fx"', "f[x] f[y] f[*]"],
    ['{ for k in ["x"] : k => [for k in ["y"] : lab_thing.f[k].id] }', '"x"', "f[x] f[y] f[*]"],
    ["[for one in lab_thing.f : one.id]", "0", "f[x] f[y] f[*]"],
    ['[for one in lab_thing.n : one.id if one.name != "n0"]', "0", "n[*] n[0] n[1]"],
    ["lab_thing.n[*].id", "0", "n[*] n[0] n[1]", "set(string)"],
  ];
  for (const [value, key, reads, type] of cases)
    assert.equal(short((await lab.plan(files(value, key, type))).plan.footprint!.reads), reads, value);

  const inJson = {
    ...withModule(BASE + thing("new", "note = local.all.x")),
    "all.tf.json": JSON.stringify({ locals: { all: "${{ x = lab_thing.a.id }}" } }),
  };
  assert.equal(short((await lab.plan(inJson)).plan.footprint!.reads), "a");
});

test("an import reads what names its object, and a move writes both ends", async () => {
  const lab = new SharedLab();
  await lab.apply(thing("a") + thing("old", 'note = "found"'));
  lab.cloud.add({ name: "found" });
  const moved = `resource "lab_thing" "new" {\n name = "old"\n note = "found"\n}\nmoved {\n from = lab_thing.old\n to = lab_thing.new\n}\n`;
  const imported = `${thing("found")}import {\n to = lab_thing.found\n id = lab_thing.a.name == "a" ? "found" : ""\n}\n`;
  const { footprint } = (await lab.plan(thing("a") + moved + imported)).plan;
  assert.deepEqual([short(footprint!.reads), short(footprint!.writes)], ["a", "found new old"]);
});

test("changes to different instances of one block or module do not conflict", async () => {
  const files = (x, y) => {
    const size = `size = { x = "${x}", y = "${y}" }[each.key]`;
    return withModule(`
      ${family("f", size)}
      ${family("picks", "size = lab_thing.f[each.key].size")}
      resource "lab_thing" "twin" {
        for_each = lab_thing.f
        name     = each.value.name
        size     = each.value.size
      }
      ${counted("n", 2, `size = ["${x}", "${y}"][count.index]`)}
      ${counted("nth", "length(lab_thing.n)", "size = lab_thing.n[count.index].size")}
      module "m" {
        source   = "./m"
        for_each = lab_thing.f
        from     = each.value.size
      }
      locals { sizes = { for k, one in lab_thing.f : k => one.size } }
      resource "lab_thing" "via" {
        for_each = local.sizes
        name     = "via\${each.key}"
        size     = each.value
      }
      ${thing("all", "note = jsonencode([lab_thing.n[*].id, [for one in lab_thing.f : one.id], values(module.m)[*].id])")}`);
  };
  const lab = new SharedLab();
  await lab.apply(files(1, 1));
  const [x, y] = [await lab.plan(files(2, 1)), await lab.plan(files(1, 2))];
  assert.equal(short(x.plan.footprint!.writes), "f[x] n[0] nth[0] picks[x] twin[x] via[x] module.m[x].in");
  assert.deepEqual(x.plan.footprint!.reads, []);
  await lab.together(x, y);
  assert.deepEqual((await lab.plan(files(2, 2))).plan.footprint!.writes, []);

  const one = await lab.plan(files(3, 3), targets('lab_thing.f["x"]'));
  assert.deepEqual(clashes(one, await lab.plan(files(3, 3), targets('lab_thing.f["y"]'))), []);
});

test("two new instances of a block go together, but not beside a reader of the whole block", async () => {
  const lab = new SharedLab();
  await lab.apply(family("f"));
  const [v, w] = [await lab.plan(family("f", "", '"x", "y", "v"')), await lab.plan(family("f", "", '"x", "y", "w"'))];
  const reader = await lab.plan(family("f") + thing("all", "note = jsonencode(lab_thing.f)"));
  assert.deepEqual(clashes(v, reader), ["lab_thing.f[*]"]);
  await lab.together(v, w);
  assert.deepEqual(await lab.stale(reader), ['lab_thing.f["v"] was added', 'lab_thing.f["w"] was added']);
});

test("two changes that together would tip something that neither changes alone conflict", async () => {
  const both = 'lab_thing.a.size == "2" && lab_thing.b.size == "2"';
  const decisions = [
    thing("c", `note = ${both}`),
    `locals { both = ${both} }\n${thing("c", "note = local.both")}`,
    counted("c", `${both} ? 1 : 0`),
    `data "lab_thing" "c" { name = ${both} ? "a" : "b" }`,
    `output "c" {\n value = 1\n precondition {\n condition = !(${both})\n error_message = "no"\n }\n}`,
  ];
  for (const decision of decisions) {
    const files = (a, b) => thing("a", `size = ${a}`) + thing("b", `size = ${b}`) + decision;
    const lab = new SharedLab();
    await lab.apply(files(1, 1));
    const [first, second] = [await lab.plan(files(2, 1)), await lab.plan(files(1, 2))];
    assert.ok(clashes(first, second).includes("lab_thing.a"), decision);
    await lab.together(first);
    assert.ok((await lab.stale(second)).includes("lab_thing.a has changed"), decision);
  }
});

test("a delete conflicts with a run that makes something use the object, or stop using it", async () => {
  const lab = new SharedLab();
  await lab.apply(thing("a") + thing("b", "note = lab_thing.a.id"));
  const deletes = await lab.plan("", targets("lab_thing.a"));
  const uses = await lab.plan(thing("a") + thing("c", "note = lab_thing.a.id"), targets("lab_thing.c"));
  assert.deepEqual(clashes(deletes, uses), ["lab_thing.a"]);
  assert.deepEqual(clashes(deletes, await lab.plan(thing("a") + thing("b"))), ["deletes in lab_thing.a"]);
  await lab.together(uses);
  assert.deepEqual(await lab.stale(deletes), ["lab_thing.c was added, and depends on lab_thing.a"]);
});

test("replacing one of a pair of blocks' instances survives changes that the others' twins explain, and no more", async () => {
  const files = (zones, note = "lab_thing.a[each.key].id") => {
    const keys = JSON.stringify(Object.keys(zones)).slice(1, -1);
    return withModule(`
      ${family("a", `zone = ${JSON.stringify(zones)}[each.key]`, keys)}
      ${family("b", `note = ${note}`, keys)}
      module "m" {
        source   = "./m"
        for_each = lab_thing.b
        from     = each.value.note
      }`);
  };
  const usesX = 'lab_thing.a["x"].id';
  for (const note of [usesX, `md5(${usesX})`, `length(${usesX})`]) {
    const lab = new SharedLab();
    await lab.apply(files({ x: 1, y: 1 }));
    const plans = [await lab.plan(files({ x: 2, y: 1 })), await lab.plan(files({ y: 1 }))];
    await lab.apply(files({ x: 1, y: 2 }));
    for (const plan of plans) assert.deepEqual(await lab.stale(plan), []);
    await lab.apply(files({ x: 1, y: 2, z: 1 }, `each.key == "x" ? ${usesX} : ${note}`));
    for (const plan of plans) {
      const lines = await lab.stale(plan);
      assert.ok(lines.includes('lab_thing.b["y"] has changed, and depends on lab_thing.a'), note);
      assert.ok(lines.includes('lab_thing.b["z"] was added, and depends on lab_thing.a'), note);
    }
  }
});

test("a block that uses all instances of another is not paired with it", async () => {
  const files = (keys, size) => family("a", "", keys) + family("b", `size = ${size}\ndepends_on = [lab_thing.a]`);
  const lab = new SharedLab();
  await lab.apply(files('"x", "y"', 1));
  const deletes = await lab.plan(files('"y"', 1));
  await lab.apply(files('"x", "y"', 2), targets('lab_thing.b["y"]'));
  assert.deepEqual(await lab.stale(deletes), ['lab_thing.b["y"] has changed, and depends on lab_thing.a']);
});

test("a destroy reads what configures its providers", async () => {
  const files = `${counted("n", 1)}${thing("b", "provider = lab.other")}
    provider "lab" {
      alias = "other"
      token = join("", lab_thing.n[*].id)
    }`;
  const lab = new SharedLab();
  await lab.apply(files);
  const { footprint } = (await lab.plan(files, { mode: "destroy", ...targets("lab_thing.b") })).plan;
  assert.deepEqual(footprint!.writes, ["lab_thing.b"]);
  assert.ok(footprint!.reads.includes("lab_thing.n[0]"));
});

test("nothing is recorded unless it is asked for", async () => {
  const { plan } = await new SharedLab().plan(thing("a"), { footprint: false });
  assert.deepEqual([plan.footprint, plan.stored], [undefined, undefined]);
});

test("the whole state conflicts with anything, and keys are named briefly", () => {
  const keys = conflicts({ reads: [], writes: [], alters: [] }, WHOLE_STATE);
  assert.equal(describeKeys(keys), "the whole state");
  assert.equal(describeKeys(["a.a", "a.b", "a.c", "a.d"], 2), "a.a, a.b and 2 more");
});
