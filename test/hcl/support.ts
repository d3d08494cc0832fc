// Evaluates source text and prints the outcome in one line, so that cases fit in tables.
import { DiagnosticError } from "../../src/base/diagnostics.ts";
import { evaluate, variableScope } from "../../src/hcl/evaluate.ts";
import { localFiles } from "../../src/hcl/functions/index.ts";
import { formatLiteral } from "../../src/hcl/literal.ts";
import { parseAnyFile, parseExpression } from "../../src/hcl/parse.ts";
import { BOOL, DYNAMIC, listType, NUMBER, STRING } from "../../src/values/type.ts";
import { isMapping, isSequence, unknownValue } from "../../src/values/value.ts";
import type { Value } from "../../src/values/value.ts";

export const FUNCTIONS = {
  baseDir: "/",
  home: undefined,
  impureUnknown: true,
  planTimestamp: 0,
  clock: { now: () => 0 },
  files: localFiles,
};

const UNKNOWNS = {
  some_string: unknownValue(STRING),
  some_bool: unknownValue(BOOL),
  some_number: unknownValue(NUMBER),
  some_list: unknownValue(listType(STRING)),
  anything: unknownValue(DYNAMIC),
};

export const scopeWith = (variables: Record<string, Value> = {}) =>
  variableScope(new Map(Object.entries({ ...UNKNOWNS, ...variables })), FUNCTIONS);

export const expression = (text) => parseExpression({ name: "test.tf", text });
export const valueOf = (text, variables = {}) => evaluate(expression(text), scopeWith(variables));

/** Text that begins with a brace is JSON. */
export const parse = (text) => parseAnyFile({ name: text.startsWith("{") ? "test.tf.json" : "test.tf", text });

export const excerpt = (range) => range.source.text.slice(range.start, range.end);

export function show(value: Value): string {
  if (value.marks) return `sensitive(${show({ ...value, marks: 0 })})`;
  if (value.kind === "unknown") return `unknown ${value.type.kind}`;
  const kind = "element" in value.type ? value.kind : "";
  if (isSequence(value)) return `${kind}[${value.items.map(show).join(", ")}]`;
  if (!isMapping(value)) return formatLiteral(value);
  return `${kind}{${Array.from(value.entries, ([key, entry]) => `${key} = ${show(entry)}`).join(", ")}}`;
}

export function errorsOf(work) {
  try {
    work();
    return [];
  } catch (thrown) {
    if (thrown instanceof DiagnosticError) return thrown.diagnostics;
    throw thrown;
  }
}

/** The value shown, or `error: ` and the summaries. */
export function outcome(work: () => Value) {
  let shown;
  const errors = errorsOf(() => (shown = show(work())));
  return shown ?? `error: ${errors.map(({ summary }) => summary).join("; ")}`;
}
