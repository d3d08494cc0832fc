import { quoteHcl } from "../base/text.ts";
import { formatNumber } from "../values/number.ts";
import type { Value } from "../values/value.ts";
import { isIdentifier } from "./syntax/lexer.ts";

/** One line of HCL that evaluates to `value`, apart from its exact type. Marks are ignored: hide secrets first. */
export function formatLiteral(value: Value): string {
  switch (value.kind) {
    case "unknown":
      throw new Error("An unknown value has no literal form.");
    case "null":
      return "null";
    case "bool":
      return String(value.value);
    case "number":
      return formatNumber(value.value);
    case "string":
      return quoteHcl(value.value);
    case "list":
    case "set":
    case "tuple":
      return `[${value.items.map(formatLiteral).join(", ")}]`;
    case "map":
    case "object": {
      const items = Array.from(value.entries, ([key, entry]) => {
        return `${isIdentifier(key) && key !== "for" ? key : quoteHcl(key)} = ${formatLiteral(entry)}`;
      });
      return items.length === 0 ? "{}" : `{ ${items.join(", ")} }`;
    }
  }
}
