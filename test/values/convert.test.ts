import assert from "node:assert/strict";
import { test } from "node:test";
import { parseJson, stringifyJson } from "../../src/base/json.ts";
import { convert } from "../../src/values/convert.ts";
import { equals } from "../../src/values/equality.ts";
import { impliedJsonValue, typeFromJson, typeToJson, valueToJson } from "../../src/values/json-codec.ts";
import { markedPaths, markPaths } from "../../src/values/path.ts";
import { transform } from "../../src/values/transform.ts";
import * as t from "../../src/values/type.ts";
import { unify } from "../../src/values/unify.ts";
import * as v from "../../src/values/value.ts";

const value = (json: string) => impliedJsonValue(parseJson(json));
const type = (json: string) => typeFromJson(parseJson(json));
const text = (result: v.Value) => stringifyJson(valueToJson(result, result.type));

test("values convert as Terraform converts them", () => {
  const cases = [
    ['[1,"a",true,null]', '["list","dynamic"]', '["1","a","true",null]'],
    ['["10","9","10"]', '["set","number"]', "[9,10]"],
    ["[[9],[10],[9]]", '["set",["list","number"]]', "[[10],[9]]"],
    ['[null,"b","B"]', '["set","string"]', '["B","b",null]'],
    ['{"a":1,"extra":2}', '["object",{"a":"string","b":"bool"},["b"]]', '{"a":"1","b":null}'],
    ['[{"a":1},{"b":"x"}]', '["list",["map","dynamic"]]', '[{"a":"1"},{"b":"x"}]'],
  ] as const;
  for (const [given, wanted, expected] of cases) assert.equal(text(convert(value(given), type(wanted))), expected);
});

test("a failed conversion says what and where", () => {
  const cases = [
    ['{"a":["1","x"]}', '["map",["list","number"]]', "a number is required", ["a", 1]],
    ["[{}]", '["list",["object",{"a":"string"}]]', 'element 0: attribute "a" is required', []],
    ["[1,[]]", '["list","dynamic"]', "all list elements must have the same type", []],
    ["[]", '"string"', "string required, but have tuple", []],
  ] as const;
  for (const [given, wanted, message, path] of cases) {
    assert.throws(() => convert(value(given), type(wanted)), { message, path });
  }
});

test("marks stay in place, except that a set takes those of its members", () => {
  const secret = markPaths(value("[1,2]"), [[1]], v.SENSITIVE);
  assert.deepEqual(markedPaths(convert(secret, t.listType(t.STRING)), v.SENSITIVE), [[1]]);
  assert.deepEqual(markedPaths(convert(secret, t.setType(t.STRING)), v.SENSITIVE), [[]]);
});

test("unknown members of a set are not merged, so its list has no known length", () => {
  const set = convert(v.tupleValue([v.unknownValue(t.STRING), v.unknownValue(t.STRING)]), t.setType(t.STRING));
  assert.equal(v.isSequence(set) && set.items.length, 2);
  assert.equal(convert(set, t.listType(t.STRING)).kind, "unknown");
});

test("types unify to the most general one", () => {
  const unified = (json: string) => {
    const result = unify(t.innerTypes(value(json).type));
    return result && typeToJson(result);
  };
  assert.deepEqual(unified('[[1],["a",2]]'), ["list", "string"]);
  assert.deepEqual(unified('[{"a":1},{"a":"x"}]'), ["object", { a: "string" }]);
  assert.deepEqual(unified('[{"a":1},{"b":2}]'), ["map", "number"]);
  assert.equal(unified("[1,true]"), undefined);
});

test("equality is unknown only while the answer is open", () => {
  const named = v.unknownValue(t.STRING, { notNull: true, prefix: "web-" });
  assert.equal(equals(named, value('"web-1"')).kind, "unknown");
  for (const other of ['"db-1"', "null", "1"]) assert.deepEqual(equals(named, value(other)), v.FALSE);
  assert.deepEqual(equals(value("[1]"), convert(value("[1]"), t.listType(t.NUMBER))), v.FALSE);
  assert.equal(equals(markPaths(value("[1]"), [[0]], v.SENSITIVE), value("[1]")).marks, v.SENSITIVE);
});

test("transform works from the leaves up and shares what did not change", () => {
  const before = value('{"a":[1,2],"b":["x"]}');
  const after = transform(before, (at, path) => (at.kind === "number" ? v.stringValue(path.join("/")) : at));
  assert.equal(text(after), '{"a":["a/0","a/1"],"b":["x"]}');
  assert.equal(v.attributeOf(after, "b"), v.attributeOf(before, "b"));
});
