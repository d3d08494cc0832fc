import { evaluate, variableScope } from "../../../src/hcl/evaluate.ts";
import { localFiles } from "../../../src/hcl/functions/index.ts";
import { parseExpression } from "../../../src/hcl/parse.ts";
import type { FunctionHost } from "../../../src/hcl/scope.ts";
import { STRING } from "../../../src/values/type.ts";
import { EPHEMERAL, mark, stringValue, unknownValue } from "../../../src/values/value.ts";
import type { Value } from "../../../src/values/value.ts";

/** `later` is a string that is not known yet, and `fleeting` an ephemeral one. */
export function run(text: string, host: Partial<FunctionHost> = {}, extra: Record<string, Value> = {}): Value {
  const variables = { later: unknownValue(STRING), fleeting: mark(stringValue("x"), EPHEMERAL), ...extra };
  const functions = {
    baseDir: "/",
    home: "/home/al",
    impureUnknown: false,
    planTimestamp: 0,
    clock: { now: () => 86_400_500 },
    files: localFiles,
    ...host,
  };
  return evaluate(
    parseExpression({ name: "test.tf", text }),
    variableScope(new Map(Object.entries(variables)), functions),
  );
}

export function lines(text: string): string[] {
  return text.trim().split(/\n\s*/);
}
