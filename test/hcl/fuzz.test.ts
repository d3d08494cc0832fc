import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { evaluate, evaluateConstant } from "../../src/hcl/evaluate.ts";
import { formatFile } from "../../src/hcl/format/index.ts";
import { formatLiteral } from "../../src/hcl/literal.ts";
import { parseFile, parseJsonFile, parseTemplate } from "../../src/hcl/parse.ts";
import { references } from "../../src/hcl/references.ts";
import { identical } from "../../src/values/equality.ts";
import { errorsOf, expression, outcome, scopeWith, valueOf } from "./support.ts";

const RUNS = { seed: 20_260, numRuns: Number(process.env.FUZZ_RUNS ?? 1500) };

const FRAGMENTS = [
  ...String.raw`a b = " \ { } [ ] ( ) , . : :: ? * - ! < 1 1e 0.5 ... => && # /* */ ~} $ %{ for in if else endif endfor null é 😀`.split(
    " ",
  ),
  ..."${|${~|<<E\n|<<-E\n|\nE\n|\n|\r\n|\r| |\t|\0|\ud800|a = |a {\n".split("|"),
];
const soup = fc.array(fc.constantFrom(...FRAGMENTS), { maxLength: 30, size: "max" }).map((parts) => parts.join(""));

const LEAVES = [
  "0",
  "1",
  "1.5",
  '"a"',
  '"1"',
  "true",
  "false",
  "null",
  "[]",
  "{}",
  "some_string",
  "some_bool",
  "some_number",
  "some_list",
  "anything",
];
// prettier-ignore
const SHAPES = [
  "( @ )", "- @", "! @", "@ + @", "@ / @", "@ % @", "@ <= @", "@ == @", "@ && @", "@ || @", "@ ? @ : @", "[ @ , @ ]", "[ \n @ , # c\n ]",
  "{ a = @ \n ( @ ) = @ }", "( @ ) [ @ ]", "( @ ) . a", "( @ ) [ * ] . a", "[ for  k , v  in  @ : [ v , @ ]  if  @ ]", "{ for  v  in  @ : v => ( @ ) ... }",
  '"x${ @ }"', '"%{ if  @ }${ @ }%{ endif }"', "( <<-E\n  ${ @ }\nE\n )", "try ( @ , @ )", "sensitive ( @ )", "tolist ( @ )", "toset ( @ )", "max ( ( @ ) ... )",
];
const { term } = fc.letrec<{ term: string }>((tie) => ({
  term: fc.oneof({ maxDepth: 4, depthSize: "large" }, fc.constantFrom(...LEAVES), {
    weight: 3,
    arbitrary: fc
      .tuple(fc.constantFrom(...SHAPES), fc.constantFrom("", " ", "\t  "), tie("term"), tie("term"), tie("term"))
      .map(([shape, gap, ...inner]) =>
        shape.replace(/ +/g, (spaces) => (spaces.length > 1 ? " " : gap)).replace(/@/g, () => ` ${inner.pop()} `),
      ),
  }),
}));

function assertInside(diagnostics, text) {
  for (const { subject } of diagnostics) assert.ok(subject.start <= subject.end && subject.end <= text.length);
}

test("any text parses or gives errors that lie within it", () => {
  const property = fc.property(soup, fc.constantFrom("", "a = ", 'a = "', '{"a": "'), (tail, head) => {
    const source = { name: "fuzz", text: head + tail };
    for (const { body, diagnostics } of [parseFile(source), parseJsonFile(source)]) {
      assertInside(diagnostics, source.text);
      references(body);
    }
    assertInside(
      errorsOf(() => evaluate(parseTemplate(source), scopeWith())),
      source.text,
    );
  });
  fc.assert(property, RUNS);
});

test("the JSON parser accepts exactly what JSON.parse does", () => {
  const damaged = fc.tuple(
    fc.json(),
    fc.nat(20),
    fc.nat(1),
    fc.constantFrom("", ",", '"', "\\", "}", "0", "-", "\n", "."),
  );
  const property = fc.property(damaged, ([json, at, cut, insert]) => {
    const text = `[${json.slice(0, at)}${insert}${json.slice(at + cut)}]`;
    const [error] = parseJsonFile({ name: "fuzz", text }).diagnostics;
    if (!error) JSON.parse(text);
    else if (error.summary !== "Invalid number literal") assert.throws(() => JSON.parse(text));
  });
  fc.assert(property, RUNS);
});

test("a value written as a literal reads back the same", () => {
  const property = fc.property(fc.json({ stringUnit: fc.constantFrom(...FRAGMENTS) }), (json) => {
    const { attributes } = parseJsonFile({ name: "fuzz", text: `{"a": ${json}}` }).body.justAttributes();
    const value = evaluateConstant(attributes.get("a")!.expression);
    assert.ok(identical(evaluateConstant(expression(formatLiteral(value))), value));
  });
  fc.assert(property, { ...RUNS, numRuns: Math.ceil(RUNS.numRuns / 3) });
});

test("any expression gives a value or errors, and formatting keeps its meaning and is idempotent", () => {
  const property = fc.property(term, (text) => {
    const formatted = formatFile({ name: "fuzz", text: `a=(${text})\n` });
    assert.equal(formatFile({ name: "fuzz", text: formatted }), formatted);
    assert.equal(
      outcome(() => valueOf(formatted.slice("a = ".length))),
      outcome(() => valueOf(text)),
    );
  });
  fc.assert(property, RUNS);
});
