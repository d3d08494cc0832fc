/** Turns what was given for a variable into the value that its module sees. */
import { fail } from "../../base/diagnostics.ts";
import { formatRange } from "../../base/source.ts";
import type { SourceRange } from "../../base/source.ts";
import { deepMarks, EPHEMERAL, mark, SENSITIVE } from "../../values/value.ts";
import type { Value } from "../../values/value.ts";
import { conform } from "../conform.ts";
import type { Variable } from "../load/model.ts";

export function isSecret(variable: Variable): boolean {
  return variable.sensitive || variable.ephemeral;
}

/** What an error about a variable's value points at. An excerpt of where a secret was written would show it. */
export function blameFor(variable: Variable, written: SourceRange | undefined): SourceRange {
  return isSecret(variable) ? variable.range : (written ?? variable.range);
}

export function missingVariable({ name, range }: Variable): never {
  const detail = `The root module input variable "${name}" is not set, and has no default value. Give it one with -var or -var-file.`;
  fail("No value for required variable", detail, range);
}

export function admitVariable(variable: Variable, given: Value, written?: SourceRange): Value {
  const subject = blameFor(variable, written);
  const unsuitable = (cause: string): string =>
    `The given value is not suitable for var.${variable.name} declared at ${formatRange(variable.range)}: ${cause}.`;
  if (!variable.ephemeral && deepMarks(given) & EPHEMERAL) {
    fail(
      "Ephemeral value not allowed",
      unsuitable("it is ephemeral, and the variable does not say ephemeral = true"),
      subject,
    );
  }
  let value = conform(given, variable.constraint, isSecret(variable), (cause) =>
    fail("Invalid value for input variable", unsuitable(cause), subject),
  );
  if (value.kind === "null" && !variable.nullable) {
    value =
      variable.default ??
      fail("Required variable not set", unsuitable("required variable may not be set to null"), subject);
  }
  return mark(value, (variable.sensitive ? SENSITIVE : 0) | (variable.ephemeral ? EPHEMERAL : 0));
}
