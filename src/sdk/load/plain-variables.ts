/** The values that a program reads with `valueOf`, worked out as the engine will work them out. */
import { fail, failUntilKnown, throwIfErrors } from "../../base/diagnostics.ts";
import { stringifyJson } from "../../base/json.ts";
import { lineRange } from "../../base/source.ts";
import { readVariable } from "../../config/load/named-values.ts";
import { ConfigProblems } from "../../config/problems.ts";
import { admitVariable, isSecret, missingVariable } from "../../config/variables/admit.ts";
import { withoutExcerpt } from "../../config/variables/inputs.ts";
import type { VariableInputs } from "../../config/variables/inputs.ts";
import { valueToJson } from "../../values/json-codec.ts";
import type { RecordedDeclaration } from "../recording.ts";
import { isWhollyKnown } from "../../values/value.ts";
import { Lowering } from "./lower.ts";

/** Gives JSON. */
export function plainVariable(declaration: RecordedDeclaration, inputs: VariableInputs, fileName: string): string {
  throwIfErrors(inputs.diagnostics.map((found) => (found.subject ? withoutExcerpt(found) : found)));
  const noCallback = (): never => fail("Invalid default", "A variable's default must be a plain value.");
  const lowering = new Lowering(lineRange({ name: fileName, text: "" }, 1), noCallback);
  const problems = new ConfigProblems();
  // The engine checks the validation, as it does for any variable.
  const variable = readVariable(problems, lowering.block({ ...declaration, blocks: [] }));
  throwIfErrors(problems.diagnostics);
  if (isSecret(variable)) {
    const detail = `As a plain value, nothing would keep var.${variable.name} out of plans and logs. Use derive.`;
    fail("A secret cannot be read with valueOf", detail);
  }
  const value = admitVariable(variable, inputs.valueOf(variable) ?? variable.default ?? missingVariable(variable));
  if (!isWhollyKnown(value))
    failUntilKnown(
      "Variable must be known",
      `valueOf reads var.${variable.name}, which is known only once another root is applied.`,
    );
  return stringifyJson(valueToJson(value, value.type));
}
