import assert from "node:assert/strict";
import { test } from "node:test";
import { evaluate, evaluateConstant } from "../../src/hcl/evaluate.ts";
import { mark, numberValue, SENSITIVE, stringValue, tupleValue } from "../../src/values/value.ts";
import { errorsOf, excerpt, expression, FUNCTIONS, outcome, scopeWith, show, valueOf } from "./support.ts";

const CASES = {
  "operators follow precedence and convert their operands": [
    ["1 + 2 * 3 - 4 / 2", "5"],
    ["10 - 2 - 3", "5"],
    ['-"3" + 1 < 0 == true', "true"],
    ['1 == "1"', "false"],
    ['1 + "a"', "error: Invalid operand"],
    ["1 < null", "error: Operation failed"],
    ["0 / 0", "error: Operation failed"],
    ["-some_string", "unknown number"],
  ],
  "a decisive operand hides the other's errors": [
    ["false && [][0]", "false"],
    ["[][0] || true", "true"],
    ["true && [][0]", "error: Invalid index"],
    ["some_bool && [][0]", "unknown bool"],
    ["some_bool && false", "false"],
    ["null && true", "false"],
    ["null || false", "error: Operation failed"],
    ['false && "x"', "error: Invalid operand"],
  ],
  "what is certain about an unknown value decides comparisons": [
    ["some_string == null", "unknown bool"],
    ['"a${some_string}" != null', "true"],
    ['"abc-${some_string}" == "x"', "false"],
    ['"abc-${some_string}" == "abc-d"', "unknown bool"],
    ["(some_bool ? 1 : 2) < 5", "true"],
    ["(some_bool ? 1 : 2) <= 2", "unknown bool"],
    ["some_bool ? 1 : 1", "1"],
    ["some_bool ? null : null", "null"],
  ],
  "a conditional takes its type and marks from both branches, and its errors from one": [
    ['true ? 1 : "a"', '"1"'],
    ["true ? 1 : [][0]", "1"],
    ['true ? 1 : "${[][0]}x"', '"1"'],
    ["false ? 1 : [][0]", "error: Invalid index"],
    ["some_bool ? [][0] : [][1]", "unknown dynamic"],
    ['true ? [] : ["a"]', "list[]"],
    ["true ? 1 : sensitive(2)", "sensitive(1)"],
    ['true ? "a" : [1]', "error: Inconsistent conditional result types"],
    ["null ? 1 : 2", "error: Null condition"],
    ['"x" ? 1 : 2', "error: Incorrect condition type"],
  ],
  "indexes and splats reach into values": [
    ['[1, 2]["1"]', "2"],
    ["[[1]].0[0]", "1"],
    ["[1][-1]", "error: Invalid index"],
    ["[1][0.5]", "error: Invalid index"],
    ["toset([1])[0]", "error: Invalid index"],
    ["null.a", "error: Attempt to get attribute from null value"],
    ["tomap({ a = 1 }).b", "error: Missing map element"],
    ["{ __proto__ = 1 }.__proto__", "1"],
    ["{}.constructor", "error: Unsupported attribute"],
    ["some_list[3]", "unknown string"],
    ["sensitive({ a = 1 }).a", "sensitive(1)"],
    ["[{ a = [1, 2] }][*].a[0]", "[1]"],
    ["[{ a = [1, 2] }].*.a[0]", "[1, 2]"],
    ['toset(["a"])[*]', 'list["a"]'],
    ["null[*]", "[]"],
    ["1[*]", "[1]"],
    ["some_string[*]", "unknown dynamic"],
    ["tolist(null)[*]", "error: Splat of null value"],
  ],
  "constructors and for expressions build collections": [
    ["{ null = 1, 3 : 4, a = 1, a = 2 }", "{3 = 4, a = 2, null = 1}"],
    ["{ (some_string) = 1 }", "unknown dynamic"],
    ["{ a.b = 1 }", "error: Ambiguous attribute key"],
    ['[for k, v in toset(["b", "a"]) : k]', '["a", "b"]'],
    ["[for x in [1, 2, 3] : [for x in [x] : x * 2] if x != 2]", "[[2], [6]]"],
    ['{ for i, x in ["a", "b", "a"] : x => i... }', "{a = [0, 2], b = [1]}"],
    ['{ for x in ["a", "a"] : x => 1 }', "error: Duplicate object key"],
    ["[for x in [1] : x if some_bool]", "unknown dynamic"],
    ["[for x in sensitive([1]) : x]", "sensitive([1])"],
    ["[for x in [] : x if null]", "error: Condition is null"],
    ["[for x in null : x]", "error: Iteration over null value"],
    ["[for x in 1 : x]", "error: Iteration over non-iterable value"],
  ],
  "templates join, strip and unindent": [
    ['"${[1]}"', "[1]"],
    ['"a${null}"', "error: Invalid template interpolation value"],
    ['"a \\n ${~ 1 ~} b"', '"a1b"'],
    ['"$${a} %%{b} \\u00e9"', '"$${a} %%{b} é"'],
    ['"%{ if false }a%{ else }${1}%{ endif }"', '"1"'],
    ['"%{ for i, x in ["a", sensitive("b")] }${i}${x}%{ endfor }"', 'sensitive("0a1b")'],
    ["<<-E\n  a\n\n    b\\n\n  E\n", '"a\\n\\n  b\\\\n\\n"'],
    ["<<-E\n  a\n${1}\n  E\n", '"  a\\n1\\n"'],
    ["<<E\r\na\r\nE\r\n", '"a\\r\\n"'],
  ],
  "calls check their arguments, and try and can see errors": [
    ["max(1, [2, 3]...)", "3"],
    ["max(sensitive([2])...)", "sensitive(2)"],
    ["max(some_list...)", "unknown dynamic"],
    ["max(1...)", "error: Invalid expanding argument value"],
    ["upper()", "error: Not enough function arguments"],
    ["upper(1, 2)", "error: Too many function arguments"],
    ["upper(null)", "error: Invalid function argument"],
    ["uper(1)", "error: Call to unknown function"],
    ["try([][0], {}.a, 3)", "3"],
    ["try([some_string], 1)", "unknown dynamic"],
    ["try([][0])", "error: Error in function call"],
    ["[can([][0]), can(1), can(anything)]", "[false, true, unknown bool]"],
    ['[for t in ["$${a}!"] : templatestring(t, { a = 1 })]', '["1!"]'],
    ['[for t in ["$${b}"] : templatestring(t, { a = 1 })]', "error: Invalid function argument"],
    ['[for t in ["$${templatestring(t, { t = t })}"] : templatestring(t, { t = t })]', "error: Error in function call"],
    ["convert([{}], list(object({ a = optional(string, 1) })))", 'list[{a = "1"}]'],
    ["convert([sensitive(1)], set(string))", 'sensitive(set["1"])'],
    ["convert([], number)", "error: Invalid function argument"],
    ['convert(1, "string")', "error: Invalid type specification"],
    ['templatestring("a", {})', "error: Invalid function argument"],
  ],
};

for (const [promise, cases] of Object.entries(CASES)) {
  test(promise, () => {
    assert.deepEqual(
      cases.map(([text]) => [text, outcome(() => valueOf(text))]),
      cases,
    );
  });
}

test("a constant allows no references and no calls", () => {
  assert.equal(
    outcome(() => evaluateConstant(expression("[a, f()]"))),
    "error: Variables not allowed; Function calls not allowed",
  );
});

test("an error points at the failing step and says what the references held", () => {
  const [error] = errorsOf(() =>
    valueOf("1 + sizes.small[n]", { sizes: valueOf("{ small = [1] }"), n: numberValue(4) }),
  );
  assert.equal(excerpt(error!.subject), "[n]");
  assert.deepEqual(error!.values, [
    { traversal: "n", statement: "is 4" },
    { traversal: "sizes.small", statement: "is tuple with 1 element" },
  ]);
});

test("no error reveals a sensitive value", () => {
  const secret = mark(stringValue("hunter2"), SENSITIVE);
  const secrets = mark(valueOf('["hunter2", "hunter2"]'), SENSITIVE);
  for (const text of [
    "secret + 1",
    "{}[secret]",
    'convert({ (secret) = "a" }, map(number))',
    "tonumber(secret)",
    "[for s in secrets : s + 1]",
    "[for s in secrets : tonumber(s)]",
    "[for s in secrets : try(tonumber(s))]",
    "{ for s in secrets : s => 1 }",
    "{ for s in [secret, secret] : s => 1 }",
    "true ? { (secret) = [] } : { a = 1 }",
    "{ (secret) = 1 }.hunter",
  ]) {
    const errors = errorsOf(() => valueOf(text, { secret, secrets }));
    assert.ok(errors.length > 0, text);
    assert.doesNotMatch(JSON.stringify(errors), /hunter2/, text);
  }
});

test("a signal thrown by the scope passes through try, can and untaken branches", () => {
  const signal = new Error("suspend");
  const scope = {
    ...scopeWith(),
    callProvider: () => {
      throw signal;
    },
  };
  for (const text of ["try(CALL, 1)", "can(CALL)", "true ? 1 : CALL", "false && CALL"]) {
    assert.throws(() => evaluate(expression(text.replace("CALL", "provider::p::f()")), scope), signal);
  }
});

test("the evaluator applies only the steps that the scope did not", () => {
  const scope = { functions: FUNCTIONS, resolve: () => ({ value: valueOf("{ c = 7 }"), consumed: 2 }) };
  assert.equal(show(evaluate(expression("a.b[0].c"), scope)), "7");
});

test("instances that splat, choose or sort one large collection share the work", () => {
  const all = tupleValue(Array.from({ length: 100 }, (_, i) => valueOf(`{ id = "${i}" }`)));
  for (const text of ["all[*].id", "true ? all : []", "sort(all[*].id)"]) {
    const parsed = expression(text);
    assert.equal(evaluate(parsed, scopeWith({ all })), evaluate(parsed, scopeWith({ all })), text);
  }
});

test("long chains and the deepest allowed nesting do not overflow the stack", () => {
  assert.equal(show(valueOf(Array(50_000).fill("1").join(" + "))), "50000");
  assert.equal(show(valueOf(`anything${".a".repeat(50_000)}`)), "unknown dynamic");
  assert.equal(show(valueOf(`${"[for x in [0] : ".repeat(250)}x${"][0]".repeat(250)}`)), "0");
  assert.equal(show(valueOf(`${'"a${'.repeat(250)}1${'}"'.repeat(250)}`)).length, 253);
});
