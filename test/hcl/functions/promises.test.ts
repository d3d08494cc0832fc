import assert from "node:assert/strict";
import { mock, test } from "node:test";
import { gunzipSync } from "node:zlib";
import fc from "fast-check";
import { DiagnosticError } from "../../../src/base/diagnostics.ts";
import { gzip } from "../../../src/hcl/functions/gzip/gzip.ts";
import { functionNames, localFiles, lookupFunction } from "../../../src/hcl/functions/index.ts";
import { markedPaths } from "../../../src/values/path.ts";
import { NUMBER } from "../../../src/values/type.ts";
import * as v from "../../../src/values/value.ts";
import { lines, run } from "./support.ts";

const RUNS = { seed: 11, numRuns: 200 };

function holds(expression: string, host = {}) {
  const result = run(expression, host);
  assert.ok(result.kind === "bool" && result.value, expression);
}

test("what is certain about an unknown value is used", () => {
  const certain = lines(String.raw`
    upper(later) != null
    length([later, later]) == 2
    length(toset([later, "a"])) > 0
    length(sort([later, "a"])) == 2
    length(formatlist("%s", [later, "a"])) == 2
    startswith(format("web-%s", later), "web-")
    startswith(jsonencode({ a = later }), "{")
    keys({ a = later })[0] == "a"
    lookup({ a = 1, b = later }, "a") == 1
    contains([later, "a"], "a")
    anytrue([later == "a", true])
    coalesce("a", later) == "a"`);
  for (const expression of certain) holds(expression);
});

test("what depends on an unknown value stays unknown", () => {
  const open = lines(String.raw`
    length(toset([later, "a"]))
    contains([later], "a")
    distinct([later, "a"])
    compact([later])
    flatten([split(",", later)])
    coalesce(later, "a")
    issensitive(later)`);
  for (const expression of open) assert.equal(run(expression).kind, "unknown", expression);
});

test("marks stay with the element where a function only moves it, and otherwise cover the result", () => {
  const cases = {
    'concat(["a"], [sensitive("b")])': [[1]],
    "merge({ a = sensitive(1) }, { b = 2 })": [["a"]],
    'lookup({ a = sensitive(1), b = 2 }, "b")': [],
    "length([sensitive(1)])": [],
    "keys(sensitive({ a = 1 }))": [[]],
    'join("", ["a", sensitive("b")])': [[]],
    'contains([sensitive("a")], "b")': [[]],
    "upper(sensitive(later))": [[]],
    'toset([sensitive(null), "a"])': [],
    'tolist([sensitive(null), "a"])': [[0]],
    'true ? { a = sensitive(null), b = sensitive(1) } : { a = "", b = "" }': [["b"]],
    "nonsensitive(sensitive([sensitive(1)]))": [[0]],
  };
  for (const [expression, paths] of Object.entries(cases)) {
    assert.deepEqual(markedPaths(run(expression), v.SENSITIVE), paths, expression);
  }
  assert.equal(run("nonsensitive(md5(fleeting))").marks, v.EPHEMERAL);
  assert.deepEqual(run("ephemeralasnull([fleeting, 1])"), run("[tostring(null), 1]"));
});

test("no function crashes on odd arguments, or shows a sensitive one in its error", () => {
  const secrets = ['"hunter2"', '"(hunter2 %hunter2"', '"a: *hunter2"', "{ hunter2 = [[]] }", '["hunter2", "hunter2"]'];
  const pool = [...secrets.map((text) => `sensitive(${text})`), "null", "later", "4", "-0.5", "[]", "{}", '"a"'];
  const argumentLists = fc.sample(fc.array(fc.constantFrom(...pool), { minLength: 3, maxLength: 3 }), {
    seed: 11,
    numRuns: 60,
  });
  let failures = 0;
  for (const name of functionNames().filter((name) => name !== "bcrypt")) {
    const { parameters, variadic } = lookupFunction(name)!;
    for (const args of argumentLists) {
      const call = `${name}(${args.slice(0, parameters.length + (variadic ? 1 : 0)).join()})`;
      try {
        run(call);
      } catch (thrown) {
        assert.ok(thrown instanceof DiagnosticError, `${call}: ${String(thrown)}`);
        assert.doesNotMatch(thrown.message, /hunter2/, call);
        failures++;
      }
    }
  }
  assert.ok(failures > 1000);
  assert.throws(() => run('tonumber("hunter2")'), /"hunter2"/);
});

test("impure functions wait for apply, and then use the clock that they are given", () => {
  for (const call of ["timestamp()", "uuid()", 'bcrypt("a")'])
    assert.equal(run(call, { impureUnknown: true }).kind, "unknown");
  holds('[timestamp(), plantimestamp()] == ["1970-01-02T00:00:00Z", "1970-01-01T00:00:00Z"]');
  holds('uuid() != uuid() && core::pathexpand("~/a") == "/home/al/a"');
});

test("searching a long list again does not walk it again", () => {
  let reads = 0;
  const items = new Proxy(
    Array.from({ length: 1000 }, (_, i) => v.numberValue(i)),
    {
      get: (target, key) => (reads++, Reflect.get(target, key)),
    },
  );
  const list = v.listValue(NUMBER, items);
  run("contains(list, 0)", {}, { list });
  reads = 0;
  const result = run("[contains(list, 999), index(list, 999), element(list, 999), length(list)]", {}, { list });
  assert.ok(v.isWhollyKnown(result));
  assert.ok(reads < 50, `${reads} reads`);
});

test("inputs that would take for ever are refused or done in linear time", () => {
  holds(`length(regexall("(a+)+$", "${"a".repeat(5000)}!")) == 0`);
  const anchors = Array.from({ length: 40 }, (_, i) => `a${i + 1}: &a${i + 1} [*a${i}, *a${i}]`).join("\\n");
  assert.throws(() => run(`yamldecode("a0: &a0 x\\n${anchors}")`), /aliases expand/);
  for (const opening of ["[", "- ", "? ", "{a: "]) {
    assert.throws(() => run(`yamldecode("${opening.repeat(20_000)}")`), /nested more than 512/);
  }
  assert.throws(() => run("setproduct(range(1000), range(1000), range(1000))"), /more than/);
  assert.throws(() => run(`fileset("/", "${"{a,b}".repeat(40)}")`), /more than 10000 alternatives/);
  assert.throws(() => run('format("%999999999d", 1)'), /too large/);
});

test("fileset reads a directory once however many links lead to it, and gives up on links that multiply", () => {
  const entries = ["a", "b"].map((name) => ({ name, kind: "directory", link: "/loop" }) as const);
  const list = mock.fn(() => entries);
  const files = { ...localFiles, entry: () => entries[0], list };
  assert.throws(() => run('fileset("/loop", "**/none")', { files }), /reaches more than 2000000 paths/);
  assert.equal(list.mock.callCount(), 1);
});

test("zlib reads back whatever is compressed", () => {
  const pieces = fc.array(fc.tuple(fc.uint8Array({ minLength: 1, maxLength: 300, size: "max" }), fc.nat(3000)));
  const property = fc.property(pieces, (given) => {
    const data = Buffer.concat(given.map(([pattern, length]) => Buffer.alloc(length, pattern)));
    return gunzipSync(gzip(data)).equals(data);
  });
  fc.assert(property, RUNS);
});

test("any string survives YAML", () => {
  const unit = fc.constantFrom(..."ab \n\t\"'\\#:-é".split(""), "😀", " word word word word word");
  const property = fc.property(fc.string({ unit, maxLength: 40, size: "max" }), (text) => {
    const given = v.objectValue([[text, v.tupleValue([v.stringValue(text)])]]);
    assert.deepEqual(run("yamldecode(yamlencode(given))", {}, { given }), given);
  });
  fc.assert(property, RUNS);
});
