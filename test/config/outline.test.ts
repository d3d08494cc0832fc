import assert from "node:assert/strict";
import { test } from "node:test";
import { diagnosticsFrom, programOf, summaries } from "./support.ts";

const thing = (name, body = "") => `resource "test_thing" "${name}" {; ${body}; };`;
const data = (name, body = "") => `data "test_thing" "${name}" {; ${body}; };`;
const blockOf = async (files, id) => (await programOf(files)).outline.blocks.get(id)!;
const needs = async (files, id) => (await blockOf(files, id)).dependencies.map(({ block }) => block).sort();

const TWO_OUTPUTS = `variable "v" { default = 0 }; ${thing("x")} ${thing("y", "input = var.v")}
  output "x" { value = test_thing.x.id }; output "y" { value = test_thing.y.id }`;

test("one output of a module depends on less than the whole module does", async () => {
  const using = (reference) => ({
    "main.tf": `module "m" {; source = "./m"; count = 1; }; ${thing("user", `input = ${reference}`)}`,
    "m/main.tf": TWO_OUTPUTS,
  });
  assert.deepEqual(await needs(using("module.m[0].x"), "test_thing.user"), ["module.m.test_thing.x"]);
  assert.deepEqual(await needs(using("module.m[*].x"), "test_thing.user"), [
    "module.m.test_thing.x",
    "module.m.test_thing.y",
  ]);
});

test("a module may be given its own output", async () => {
  const files = { "main.tf": 'module "m" {; source = "./m"; v = module.m.x; }', "m/main.tf": TWO_OUTPUTS };
  assert.deepEqual(await needs(files, "module.m.test_thing.y"), ["module.m.test_thing.x"]);
});

test("a dependency has keys only while every reference names its instance", async () => {
  const base = `${thing("a", "count = 3")} locals { first = test_thing.a[0] };`;
  const dependencies = async (input) =>
    (await blockOf(base + thing("b", `input = ${input}`), "test_thing.b")).dependencies;
  assert.deepEqual(await dependencies('[test_thing.a[0], test_thing.a["2"].id]'), [
    { block: "test_thing.a", keys: [0, 2] },
  ]);
  assert.deepEqual(await dependencies("[test_thing.a[1], local.first]"), [{ block: "test_thing.a", keys: [1, 0] }]);
  assert.deepEqual(await dependencies("[test_thing.a, local.first]"), [{ block: "test_thing.a" }]);
});

test("a data source waits for what it names, and for all behind a module's depends_on", async () => {
  const { outline } = await programOf({
    "main.tf": `${thing("a")} ${thing("b", "input = test_thing.a.id")} locals { b = test_thing.b.id }
      ${data("direct", "input = test_thing.b.id")} ${data("indirect", "input = local.b")}
      module "m" {; source = "./m"; depends_on = [test_thing.b]; }`,
    "m/main.tf": data("inside"),
  });
  const readAfter = (id) => outline.blocks.get(id)!.readAfter.toSorted();
  assert.deepEqual(readAfter("data.test_thing.direct"), ["test_thing.b"]);
  assert.deepEqual(readAfter("data.test_thing.indirect"), []);
  assert.deepEqual(readAfter("module.m.data.test_thing.inside"), ["test_thing.a", "test_thing.b"]);
});

test("a chain of locals that gains a resource at each link is looked through", async () => {
  const links = Array.from(
    { length: 2000 },
    (_, i) => `${thing(`r${i}`)} locals { l${i + 1} = [local.l${i}, test_thing.r${i}.id] };`,
  );
  const text = `locals { l0 = 0 }; ${links.join("")} ${thing("end", "input = local.l2000")}`;
  assert.equal((await needs(text, "test_thing.end")).length, 2000);
});

test("a connection block adds dependencies without a provisioner", async () => {
  const text = thing("a") + thing("b", "connection { host = test_thing.a.id }");
  assert.deepEqual(await needs(text, "test_thing.b"), ["test_thing.a"]);
});

test("depends_on takes any key of a repeated block", async () => {
  const text = thing("a", "count = 1") + thing("b", 'depends_on = [test_thing.a["x"]]');
  assert.deepEqual(await needs(text, "test_thing.b"), ["test_thing.a"]);
});

const MISTAKES: [string, RegExp, RegExp?][] = [
  [
    'variable "size" {}; locals { a = try(var.sise, 1) }',
    /^Reference to undeclared input variable$/,
    /Did you mean "size"/,
  ],
  [`${data("a")} locals { a = test_thing.a }`, /^Reference to undeclared resource$/, /data\.test_thing\.a/],
  ["locals {; a = local.b; b = local.a; }", /^Cycle: local\.[ab], local\.[ab]$/],
  [thing("a", "input = test_thing.a.id"), /^Self-referential block$/],
  [thing("a", "input = each.key"), /^Reference to "each" in context without for_each$/],
  [`${thing("a", "count = 1")} locals { a = test_thing.a.id }`, /^Missing resource instance key$/],
  [thing("a") + thing("b", "depends_on = [test_thing.a.id]"), /^Invalid depends_on reference$/],
  [thing("a", "provider = test.west"), /^Provider configuration not present$/],
  [`${thing("a")} import {; to = test_thing.a; id = "x"; provider = test; }`, /^Invalid import provider argument$/],
  [`${thing("a")} provider "test" { input = var.gone }`, /^Reference to undeclared input variable$/],
  [`${thing("a")} removed { from = test_thing.a }`, /^Removed resource still exists$/],
];

for (const [text, summary, detail = /./] of MISTAKES) {
  test(`found without evaluating: ${summary.source}`, async () => {
    const diagnostics = await diagnosticsFrom(programOf(text));
    assert.match(summaries(diagnostics).join(), summary);
    assert.match(diagnostics[0].detail!, detail);
  });
}
