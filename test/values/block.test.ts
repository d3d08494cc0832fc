import assert from "node:assert/strict";
import { test } from "node:test";
import {
  blockSchema,
  emptyValue,
  impliedType,
  nestedAttribute,
  nullWriteOnly,
  sensitivePaths,
  writeOnlyPaths,
} from "../../src/values/block.ts";
import { valueFromJson, valueToJson } from "../../src/values/json-codec.ts";
import { DYNAMIC, STRING } from "../../src/values/type.ts";

const login = blockSchema({ attributes: { key: { type: STRING, sensitive: true } } });
const once = blockSchema({ attributes: { token: { type: STRING, writeOnly: true } } });
const schema = blockSchema({
  attributes: { password: { type: STRING, sensitive: true }, users: nestedAttribute("map", login) },
  blocks: {
    group: { nesting: "group", block: once },
    list: { nesting: "list", block: once },
    set: { nesting: "set", block: login },
    single: { nesting: "single", block: login },
  },
});
const type = impliedType(schema);
const filled = valueFromJson(
  { users: { al: { key: "k" } }, list: [{ token: "t" }], set: [{ key: "a" }, { key: "b" }] },
  type,
);

test("absent blocks are empty, apart from a single one", () => {
  const expected = { group: { token: null }, list: [], password: null, set: [], single: null, users: null };
  assert.deepEqual(valueToJson(emptyValue(schema), type), expected);
});

test("a list of blocks that may differ in type is a tuple", () => {
  const block = blockSchema({ attributes: { anything: { type: DYNAMIC } } });
  const outer = blockSchema({ blocks: { item: { nesting: "list", block } } });
  assert.deepEqual(valueToJson(emptyValue(outer), impliedType(outer)), { item: { type: ["tuple", []], value: [] } });
});

test("sensitive paths include null attributes and stop at a set", () => {
  assert.deepEqual(sensitivePaths(schema, filled), [["password"], ["users", "al", "key"], ["set"]]);
});

test("write-only attributes are found and cleared, and nothing else is", () => {
  assert.deepEqual(writeOnlyPaths(schema, filled), [["list", 0, "token"]]);
  const before = valueToJson(filled, type) as object;
  assert.deepEqual(valueToJson(nullWriteOnly(schema, filled), type), { ...before, list: [{ token: null }] });
});
