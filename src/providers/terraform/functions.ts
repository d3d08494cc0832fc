/** The functions of the built-in provider. Their arguments are wholly known and not null. */
import { fail } from "../../base/diagnostics.ts";
import { quoteHcl } from "../../base/text.ts";
import { formatLiteral } from "../../hcl/literal.ts";
import { isIdentifier } from "../../hcl/syntax/lexer.ts";
import { isMapping, isSequence, stringValue } from "../../values/value.ts";
import type { MappingValue, Value } from "../../values/value.ts";

export const FUNCTIONS: ReadonlyMap<string, (argument: Value) => Value> = new Map([
  ["encode_expr", (value: Value): Value => stringValue(formatExpression(value, ""))],
  ["encode_tfvars", encodeTfvars],
]);

function refuse(problem: string): never {
  fail("Error in function call", problem);
}

function encodeTfvars(value: Value): Value {
  if (!isMapping(value)) refuse("invalid value to encode: must be an object, with an attribute for each variable");
  for (const name of value.entries.keys()) {
    if (!isIdentifier(name)) refuse(`invalid variable name ${quoteHcl(name)}: must be a valid identifier`);
  }
  return stringValue(formatAttributes(value, ""));
}

function formatExpression(value: Value, indent: string): string {
  if (isSequence(value)) return `[${value.items.map((item) => formatExpression(item, indent)).join(", ")}]`;
  if (!isMapping(value) || value.entries.size === 0) return formatLiteral(value);
  return `{\n${formatAttributes(value, `${indent}  `)}${indent}}`;
}

/** Equals signs line up within each run of one-line attributes. */
function formatAttributes({ entries }: MappingValue, indent: string): string {
  let text = "";
  let run: { key: string; width: number; expression: string }[] = [];
  const endRun = (): void => {
    const widest = run.reduce((most, { width }) => Math.max(most, width), 0);
    for (const { key, width, expression } of run)
      text += `${indent}${key}${" ".repeat(widest - width)} = ${expression}\n`;
    run = [];
  };
  for (const [name, entry] of entries) {
    const key = isIdentifier(name) ? name : quoteHcl(name);
    const expression = formatExpression(entry, indent);
    const multiline = expression.includes("\n");
    if (multiline) endRun();
    run.push({ key, width: Array.from(key).length, expression });
    if (multiline) endRun();
  }
  endRun();
  return text;
}
