import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { parseJson, stringifyJson } from "../../src/base/json.ts";
import { collectionValue } from "../../src/values/collection.ts";
import { ConversionError } from "../../src/values/convert.ts";
import { identical } from "../../src/values/equality.ts";
import { valueFromJson, valueToJson } from "../../src/values/json-codec.ts";
import { decodeMsgpack, encodeMsgpack } from "../../src/values/msgpack.ts";
import { fromBigInt, parseNumber } from "../../src/values/number.ts";
import { unknownAsNull } from "../../src/values/transform.ts";
import * as t from "../../src/values/type.ts";
import * as v from "../../src/values/value.ts";

const RUNS = { seed: 11, numRuns: 400 };
const key = fc.constantFrom("a", "b", "é", "10", "9", "__proto__", "");

function anyType(depth: number): fc.Arbitrary<t.Type> {
  const primitive = fc.constantFrom(t.STRING, t.NUMBER, t.BOOL);
  if (depth === 0) return primitive;
  const inner = anyType(depth - 1);
  return fc.oneof(
    primitive,
    fc.record({ kind: fc.constantFrom("list", "set", "map"), element: inner }),
    fc.array(inner, { maxLength: 3 }).map(t.tupleType),
    fc.array(fc.tuple(key, inner), { maxLength: 3 }).map((entries) => t.objectType(entries)),
  );
}

function knownOf(type: t.Type): fc.Arbitrary<v.Value> {
  if ("element" in type) {
    return fc.array(fc.tuple(key, valueOf(type.element)), { maxLength: 4 }).map((entries) =>
      collectionValue(
        type,
        entries.map(([, member]) => member),
        entries.map(([name]) => name),
      )!,
    );
  }
  if (type.kind === "tuple") return fc.tuple(...type.elements.map(valueOf)).map(v.tupleValue);
  if (type.kind === "object") {
    const members = Array.from(type.attributes, ([name, inner]) => fc.tuple(fc.constant(name), valueOf(inner)));
    return fc.tuple(...members).map((entries) => v.objectValue(entries));
  }
  if (type.kind === "string") return fc.string({ unit: "binary", maxLength: 100, size: "max" }).map(v.stringValue);
  if (type.kind === "bool") return fc.boolean().map(v.boolValue);
  const fraction = fc.integer().map((digits) => parseNumber(`${digits}e-3`)!);
  return fc.oneof(fc.integer(), fc.maxSafeInteger(), fc.bigInt().map(fromBigInt), fraction).map(v.numberValue);
}

function valueOf(type: t.Type): fc.Arbitrary<v.Value> {
  return fc.oneof({ arbitrary: knownOf(type), weight: 5 }, fc.constantFrom(v.nullValue(type), v.unknownValue(type)));
}

const valueAndSlot = anyType(3).chain((type) => fc.tuple(valueOf(type), fc.constantFrom(type, t.DYNAMIC)));
const hex = (value: v.Value, type: t.Type) => Buffer.from(encodeMsgpack(value, type)).toString("hex");
const fromHex = (text: string, type: t.Type) => decodeMsgpack(Buffer.from(text, "hex"), type);
const same = (a: v.Value, b: v.Value) => identical(a, b) && t.typesEqual(a.type, b.type);

test("any value survives msgpack", () => {
  const property = fc.property(valueAndSlot, ([value, slot]) =>
    same(decodeMsgpack(encodeMsgpack(value, slot), slot), value),
  );
  fc.assert(property, RUNS);
});

test("any known value survives JSON text", () => {
  const property = fc.property(valueAndSlot, ([given, slot]) => {
    const value = unknownAsNull(given);
    return same(valueFromJson(parseJson(stringifyJson(valueToJson(value, slot))), slot), value);
  });
  fc.assert(property, RUNS);
});

test("damaged msgpack gives a value of the type or a conversion error", () => {
  const property = fc.property(valueAndSlot, fc.nat(), fc.nat(255), ([value, slot], at, byte) => {
    const bytes = encodeMsgpack(value, slot);
    assert.throws(() => decodeMsgpack(bytes.subarray(0, at % bytes.length), slot), ConversionError);
    bytes[at % bytes.length] = byte;
    try {
      return t.conformsTo(decodeMsgpack(bytes, slot).type, slot);
    } catch (thrown) {
      return thrown instanceof ConversionError;
    }
  });
  fc.assert(property, { ...RUNS, numRuns: 1500 });
});

test("JSON of another shape gives a value of the type or a conversion error", () => {
  const property = fc.property(fc.json(), anyType(2), (text, type) => {
    try {
      return t.typesEqual(valueFromJson(parseJson(text), type).type, type);
    } catch (thrown) {
      return thrown instanceof ConversionError;
    }
  });
  fc.assert(property, RUNS);
});

test("a number goes as an integer, else a double, else text", () => {
  const cases = { "-1": "ff", 300: "cd012c", 0.5: "cb3fe0000000000000", 0.1: "a3302e31", Inf: "cb7ff0000000000000" };
  for (const [text, bytes] of Object.entries(cases))
    assert.equal(hex(v.numberValue(parseNumber(text)!), t.NUMBER), bytes);
  assert.ok(same(fromHex("cfffffffffffffffff", t.NUMBER), v.numberValue(fromBigInt(2n ** 64n - 1n))));
  assert.ok(same(fromHex("d1ff00", t.NUMBER), v.numberValue(-256)));
});

test("a dynamic slot carries the type, unless the value has none", () => {
  assert.equal(hex(v.TRUE, t.DYNAMIC), `92c406${Buffer.from('"bool"').toString("hex")}c3`);
  assert.equal(hex(v.unknownValue(t.DYNAMIC), t.DYNAMIC), "d40000");
  assert.deepEqual(valueToJson(v.TRUE, t.DYNAMIC), { value: true, type: "bool" });
  assert.equal(valueToJson(v.nullValue(t.DYNAMIC), t.DYNAMIC), null);
});

test("refinements cross the wire", () => {
  const text = v.unknownValue(t.STRING, { notNull: true, prefix: "a-" });
  assert.equal(hex(text, t.STRING), "c7070c8201c202a2612d");
  const bounded = v.unknownValue(t.NUMBER, { min: { value: 1, inclusive: true }, max: { value: 9, inclusive: false } });
  for (const value of [text, bounded, v.unknownValue(t.listType(t.BOOL), { minLength: 1, maxLength: 3 })]) {
    assert.deepEqual(fromHex(hex(value, value.type), value.type), value);
  }
});

test("a claimed length is not believed before the bytes are there", () => {
  assert.throws(() => fromHex("ddffffffff", t.listType(t.STRING)), /ends too soon/);
});

test("msgpack may give an object's attributes in any order", () => {
  const type = t.objectType({ a: t.BOOL, b: t.BOOL, é: t.BOOL });
  const { entries } = fromHex("83a2c3a9c3a162c2a161c3", type) as v.MappingValue;
  assert.deepEqual(
    [...entries],
    [
      ["a", v.TRUE],
      ["b", v.FALSE],
      ["é", v.TRUE],
    ],
  );
});

test("msgpack must carry every attribute, while state may lack one", () => {
  const type = t.objectType({ a: t.listType(t.NUMBER), constructor: t.STRING });
  assert.throws(() => fromHex("81a161c0", type), /attribute "constructor" is required/);
  assert.deepEqual(valueToJson(valueFromJson({ a: [1] }, type), type), { a: [1], constructor: null });
  assert.throws(() => valueFromJson({ a: [1, "x"] }, type), { path: ["a", 1] });
  assert.throws(() => valueFromJson({ b: 1 }, type), /unsupported attribute "b"/);
});
