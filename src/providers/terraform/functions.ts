/** The functions of the built-in provider. Their arguments are wholly known and not null. */
import { DiagnosticError, fail, throwIfErrors } from "../../base/diagnostics.ts";
import { formatRange } from "../../base/source.ts";
import { quoteHcl } from "../../base/text.ts";
import { evaluateConstant } from "../../hcl/evaluate.ts";
import { formatFile } from "../../hcl/format/index.ts";
import { formatLiteral } from "../../hcl/literal.ts";
import { isIdentifier, parseFile } from "../../hcl/parse.ts";
import { isMapping, isSequence, objectValue, stringValue } from "../../values/value.ts";
import type { MappingValue, Value } from "../../values/value.ts";

export const FUNCTIONS: ReadonlyMap<string, (argument: Value) => Value> = new Map([
  ["decode_tfvars", decodeTfvars],
  ["encode_expr", encodeExpression],
  ["encode_tfvars", encodeTfvars],
]);

function refuse(problem: string): never {
  fail("Error in function call", problem);
}

function decodeTfvars(text: Value): Value {
  try {
    const file = parseFile({ name: "<decode_tfvars argument>", text: text.kind === "string" ? text.value : "" });
    throwIfErrors(file.diagnostics);
    const { attributes, diagnostics } = file.body.justAttributes();
    throwIfErrors(diagnostics);
    return objectValue(
      Array.from(attributes, ([name, { expression }]) => [name, evaluateConstant(expression)] as const),
    );
  } catch (thrown) {
    if (!(thrown instanceof DiagnosticError)) throw thrown;
    const { subject, summary, detail } = thrown.diagnostics[0]!;
    return refuse(
      `invalid tfvars content: ${subject ? `${formatRange(subject)}: ` : ""}${summary}; ${detail?.replace(/\.$/, "") ?? ""}`,
    );
  }
}

function encodeTfvars(value: Value): Value {
  if (!isMapping(value)) refuse("invalid value to encode: must be an object, with an attribute for each variable");
  for (const name of value.entries.keys()) {
    if (!isIdentifier(name)) refuse(`invalid variable name ${quoteHcl(name)}: must be a valid identifier`);
  }
  return stringValue(layOut(attributeLines(value)));
}

function encodeExpression(value: Value): Value {
  const assignment = "x = ";
  return stringValue(
    layOut(assignment + expressionText(value))
      .slice(assignment.length)
      .trimEnd(),
  );
}

function layOut(text: string): string {
  // A first key `for` would read back as a loop, so it is quoted, which Terraform omits to do.
  return formatFile({ name: "value", text: text.replaceAll("{\nfor =", '{\n"for" =') });
}

function expressionText(value: Value): string {
  if (isSequence(value)) return `[${value.items.map(expressionText).join(", ")}]`;
  return isMapping(value) && value.entries.size > 0 ? `{\n${attributeLines(value)}}` : formatLiteral(value);
}

function attributeLines({ entries }: MappingValue): string {
  return Array.from(
    entries,
    ([name, entry]) => `${isIdentifier(name) ? name : quoteHcl(name)} = ${expressionText(entry)}\n`,
  ).join("");
}
