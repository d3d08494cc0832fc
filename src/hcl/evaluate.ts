/** Evaluates expressions. Each is compiled on first use. Mistakes are thrown as `DiagnosticError`. */
import { fail } from "../base/diagnostics.ts";
import type { Diagnostic } from "../base/diagnostics.ts";
import type { Type } from "../values/type.ts";
import type { Value } from "../values/value.ts";
import type { Expression, TraversalStep } from "./ast.ts";
import { applyStep } from "./eval/access.ts";
import { compiled } from "./eval/compile.ts";
import { referenceValues, run } from "./eval/explain.ts";
import { converted, newFrame, report } from "./eval/frame.ts";
import type { Compiled } from "./eval/frame.ts";
import type { Scope } from "./scope.ts";

export { variableScope } from "./eval/render.ts";

export function evaluate(expression: Expression, scope: Scope): Value {
  return run(compiled(expression), scope, expression.range);
}

/** Allows no references and no calls. A JSON string is plain text here, not a template. */
export function evaluateConstant(expression: Expression): Value {
  return run(compiled(expression), undefined, expression.range);
}

/** Without a scope, as a constant. The result may still be null or unknown. */
export function evaluateAs(expression: Expression, scope: Scope | undefined, type: Type): Value {
  const code: Compiled = (frame) => {
    const value = converted(compiled(expression)(frame), type);
    if (typeof value !== "string") return value;
    return report(frame, expression, "Incorrect value type", `Invalid expression value: ${value}.`);
  };
  return run(code, scope, expression.range);
}

export function applySteps(start: Value, steps: readonly TraversalStep[]): Value {
  return steps.reduce((value, step) => {
    const result = applyStep(value, step);
    return "kind" in result ? result : fail(result[0], result[1], step.range);
  }, start);
}

/** For a diagnostic about an expression that evaluated, such as a condition that was false. */
export function describeReferences(expression: Expression, scope: Scope): Diagnostic["values"] {
  return referenceValues({ expression, frame: newFrame(scope) });
}
