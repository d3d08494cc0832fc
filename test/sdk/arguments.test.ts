import assert from "node:assert/strict";
import { test } from "node:test";
import vm from "node:vm";
import { decodeBody } from "../../src/hcl/decode/index.ts";
import { variableScope } from "../../src/hcl/evaluate.ts";
import { parseFile } from "../../src/hcl/parse.ts";
import { Encoder } from "../../src/sdk/api/references.ts";
import * as sdk from "../../src/sdk/api/sdk.entry.ts";
import { bodyObject } from "../../src/sdk/convert/bodies.ts";
import { Names } from "../../src/sdk/convert/names.ts";
import { unitsOf } from "../../src/sdk/convert/units.ts";
import { Writer } from "../../src/sdk/convert/writer.ts";
import { ArgumentsBody } from "../../src/sdk/load/arguments.ts";
import { Lowering } from "../../src/sdk/load/lower.ts";
import { RECORDER } from "../../src/sdk/recording.ts";
import { blockSchema, nestedAttribute } from "../../src/values/block.ts";
import { DYNAMIC, listType, NUMBER, objectType, STRING } from "../../src/values/type.ts";
import { mark, objectValue, SENSITIVE, stringValue, tupleValue, unknownValue } from "../../src/values/value.ts";

const block = blockSchema({ attributes: { a: { type: STRING, required: true }, b: { type: NUMBER, optional: true } } });
const CURRENT = blockSchema({
  attributes: { id: { type: STRING, computed: true }, nested: { ...nestedAttribute("list", block), optional: true } },
  blocks: {
    one: { nesting: "list", block, maxItems: 1 },
    many: { nesting: "set", block },
    keyed: { nesting: "map", block },
    single: { nesting: "single", block },
  },
});
const LEGACY = blockSchema({
  attributes: { rule: { type: listType(objectType({ a: STRING, b: NUMBER })), optional: true } },
});
const scope = variableScope(
  new Map([
    ["later", unknownValue(DYNAMIC)],
    ["hidden", mark(tupleValue([objectValue({ a: stringValue("x") })]), SENSITIVE)],
  ]),
);

const parse = (text) => parseFile({ name: "test", text }).body;

function fit(text, schema = CURRENT) {
  const body = parse(text);
  return decodeBody(new ArgumentsBody(body.items(), body.range), schema, scope);
}

const dynamic = (name, from) => `dynamic "${name}" {\nfor_each = ${from}\ncontent { a = ${name}.value.a }\n}`;

test("objects and arrays decode to what the same blocks do in HCL", () => {
  for (const [asValues, asBlocks, schema = CURRENT] of [
    ["one = null", ""],
    ["one = { a = 1 }", "one { a = 1 }"],
    ["one = [{ a = later }]", "one { a = later }"],
    ['many = [{ a = "y" }, { a = "x" }]', 'many { a = "x" }\nmany { a = "y" }'],
    ['keyed = { k = { a = "x" } }', 'keyed "k" { a = "x" }'],
    ['single = { a = "x" }', 'single { a = "x" }'],
    ['nested = [{ a = "x" }]', 'nested = [{ a = "x" }]'],
    ["many = later", dynamic("many", "later")],
    ["one = hidden", dynamic("one", "hidden")],
    ['rule = [{ a = "x" }]', 'rule { a = "x" }', LEGACY],
  ]) {
    assert.deepEqual(fit(asValues, schema), decodeBody(parse(asBlocks), schema, scope), asValues);
  }
});

/** Converts one resource's arguments as `tandem convert` does, runs the result, and decodes what it declared. */
function convertedAndDecoded(text, schema) {
  const [unit] = unitsOf({ name: "test", text: `resource "a" "b" {\n${text}\n}` });
  const draft = { names: new Names(), constants: new Map(), module: { calls: new Map() } } as never;
  const source = bodyObject(new Writer(draft, unit), unit.outer.body, schema, unit.outer.range);
  Reflect.set(globalThis, RECORDER, { site: () => undefined });
  const args = new Encoder().members(
    vm.compileFunction(`return ${source}`, Object.keys(sdk))(...Object.values(sdk)),
    "args",
  );
  const { body } = new Lowering(unit.outer.range, () => assert.fail()).block({ type: "config", args });
  return decodeBody(body, schema, scope);
}

test("converted blocks decode to what they did, where absent and empty, unknown or sensitive differ", () => {
  for (const [text, schema = CURRENT] of [
    [dynamic("rule", "[]"), LEGACY],
    ["rule = []", LEGACY],
    [dynamic("rule", "later"), LEGACY],
    [`rule { a = "x" }\n${dynamic("rule", "hidden")}`, LEGACY],
    ['rule = [{ a = "x", b = 1, extra = true }]', LEGACY],
    ['nested = [for row in [{ a = "x", extra = true }] : row]'],
    [dynamic("single", "[]")],
    [dynamic("single", "later")],
    [`${dynamic("single", "[]")}\n${dynamic("single", "hidden")}`],
    [`many { a = "x" }\n${dynamic("many", "later")}\none { a = 1 }`],
    ['keyed "__proto__" { a = "x" }\nkeyed "b" { a = "y" }'],
  ]) {
    assert.deepEqual(
      convertedAndDecoded(text, schema),
      decodeBody(parse(text), schema as typeof CURRENT, scope),
      text as string,
    );
  }
});

test("a mistake inside a block names its path", () => {
  assert.throws(() => fit("many = [{ b = 1 }]"), /"many\[0\]\.a" is required/);
  assert.throws(() => fit('one = { a = "x", c = 1 }'), /"one\.c" is not expected/);
  assert.throws(() => fit("rule = [{ c = 1 }]", LEGACY), /"rule\[0\]\.c" is not expected/);
  assert.throws(() => fit("one = [{ a = 1 }, { a = 2 }]"), /at most 1/);
  assert.throws(() => fit('single = "x"'), /must be an object/);
  assert.throws(() => fit('id = "x"'), /provider decides/);
});
