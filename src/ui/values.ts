/** Values as `output` and `console` print them: close to HCL, with the types that a literal would lose. */
import { compareStrings } from "../base/text.ts";
import type { StoredOutput } from "../state/state.ts";
import { goQuote } from "../values/go-quote.ts";
import { formatNumber } from "../values/number.ts";
import { typeName } from "../values/type-name.ts";
import type { Type } from "../values/type.ts";
import { CONCEALING, EPHEMERAL } from "../values/value.ts";
import type { Value } from "../values/value.ts";
import { oneLine, printable } from "./style.ts";

export function formatValue(value: Value, indent = ""): string {
  if (value.kind === "unknown") return "(known after apply)";
  if (value.marks & CONCEALING) return "(sensitive value)";
  if (value.marks & EPHEMERAL) return "(ephemeral value)";
  const inner = `${indent}  `;
  const enclose = (open: string, lines: string[], close: string): string => {
    const text = lines.length === 0 ? open + close : `${open}\n${lines.join("")}${indent}${close}`;
    return value.kind === "tuple" || value.kind === "object" ? text : `to${value.kind}(${text})`;
  };
  switch (value.kind) {
    case "null":
      return formatNull(value.type);
    case "bool":
      return String(value.value);
    case "number":
      return formatNumber(value.value);
    case "string":
      return value.value.includes("\n") ? heredoc(value.value, indent) : goQuote(value.value);
    case "map":
    case "object": {
      const lines = Array.from(
        value.entries,
        ([key, entry]) => `${inner}${goQuote(key)} = ${formatValue(entry, inner)}\n`,
      );
      return enclose("{", lines, "}");
    }
    default: {
      const lines = value.items.map((item) => `${inner}${formatValue(item, inner)},\n`);
      return enclose("[", lines, "]");
    }
  }
}

/** A type as the console's `type()` prints it. */
export function formatType(type: Type, indent = ""): string {
  const inner = `${indent}    `;
  const members = (lines: string[]): string =>
    lines.length === 0 ? "" : `\n${lines.map((line) => `${inner}${line},\n`).join("")}${indent}`;
  if (type.kind === "tuple") return `tuple([${members(type.elements.map((element) => formatType(element, inner)))}])`;
  if (type.kind === "object") {
    const lines = Array.from(type.attributes, ([name, member]) => `${oneLine(name)}: ${formatType(member, inner)}`);
    return `object({${members(lines)}})`;
  }
  if (!("element" in type)) return type.kind;
  const spread = type.element.kind === "object" || type.element.kind === "tuple";
  return `${type.kind}(${spread ? members([formatType(type.element, inner)]) : formatType(type.element, indent)})`;
}

function formatNull(type: Type): string {
  if (type.kind === "dynamic") return "null";
  if (type.kind === "tuple" || type.kind === "object") return `null /* ${type.kind} */`;
  return `to${type.kind}(null)${"element" in type ? ` /* of ${typeName(type.element)} */` : ""}`;
}

function heredoc(text: string, indent: string): string {
  const lines = printable(text).split("\n");
  const taken = new Set(lines.map((line) => line.trim()));
  let delimiter = "EOT";
  while (taken.has(delimiter)) delimiter += "_";
  return [`<<${indent ? "-" : ""}${delimiter}`, ...lines, delimiter].join(`\n${indent}`);
}

export function sortedOutputs(outputs: ReadonlyMap<string, StoredOutput>): [string, StoredOutput][] {
  return [...outputs].sort(([a], [b]) => compareStrings(a, b));
}

/** One `name = value` for each output, each ending in a newline. */
export function formatOutputs(outputs: ReadonlyMap<string, StoredOutput>): string {
  return sortedOutputs(outputs)
    .map(([name, { value, sensitive }]) => `${oneLine(name)} = ${sensitive ? "<sensitive>" : formatValue(value)}\n`)
    .join("");
}
