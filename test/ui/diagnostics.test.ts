import assert from "node:assert/strict";
import { test } from "node:test";
import { error, warning } from "../../src/base/diagnostics.ts";
import { diagnosticToJson, renderDiagnostic, writeDiagnostics } from "../../src/ui/diagnostics.ts";
import { PLAIN } from "../../src/ui/style.ts";

const FILE = 'locals {\n}\nresource "a_b" "c" {\r\n  é = [\r\n    var.x]\r\n}\n';

function rangeOf(piece, text = FILE) {
  const start = text.indexOf(piece);
  return { source: { name: "main.tf", text }, start, end: start + piece.length };
}

function written(diagnostics, compact = false) {
  const seen = { stdout: "", stderr: "" };
  const stream = (name) => ({ write: (text) => (seen[name] += text) });
  writeDiagnostics(diagnostics, { stdout: stream("stdout"), stderr: stream("stderr") }, PLAIN, compact);
  return seen;
}

test("an error shows its address, block, lines and values", () => {
  const values = [{ traversal: "var.x", statement: "is 3" }];
  const diagnostic = {
    ...error("Bad", "word ".repeat(17).trim(), rangeOf("[\r\n    var.x]")),
    address: "a_b.c[0]",
    values,
  };
  assert.equal(
    renderDiagnostic(diagnostic, PLAIN),
    `
Error: Bad

  with a_b.c[0],
  on main.tf line 4, in resource "a_b" "c":
   4:   é = [
   5:     var.x]
    ├────────────────
    │ var.x is 3

${"word ".repeat(15).trim()}
word word
`,
  );
});

test("positions in JSON count bytes, and columns count characters", () => {
  const { range, snippet } = JSON.parse(JSON.stringify(diagnosticToJson(error("Bad", undefined, rangeOf("[")))));
  assert.deepEqual(range.start, { line: 4, column: 7, byte: FILE.indexOf("[") + 1 });
  assert.deepEqual([snippet.code, snippet.highlight_start_offset], ["  é = [", 7]);
});

test("only a window of a huge line is shown", () => {
  const text = `${"a".repeat(1e6)}HERE${"b".repeat(1e6)}`;
  const shown = renderDiagnostic(error("Bad", undefined, rangeOf("HERE", text)), PLAIN);
  assert.ok(shown.includes("aHEREb") && shown.length < 1000);
});

test("warnings alike are folded, and errors never are", () => {
  const thrice = (make) => ["var", "é", "locals"].map((piece) => make("Old", "Why.", rangeOf(piece)));
  const { stdout, stderr } = written([...thrice(error), ...thrice(warning)]);
  assert.match(stdout, /^\nWarning: Old\n\n {2}on main.tf line 1, [^]*\(and 2 more similar warnings elsewhere\)\n$/);
  assert.equal(stderr.match(/Error: Old/g)?.length, 3);
  assert.match(written(thrice(warning), true).stdout, /^\nWarnings:\n\n- Old\n {2}on main.tf line 1 \(and 2 more\)\n/);
});
