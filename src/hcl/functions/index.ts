import type { HclFunction } from "./function.ts";

export { callFunction, FunctionError, functionFromSchema, parameterAt } from "./function.ts";
export type { FileReader, FunctionContext, HclFunction, Parameter } from "./function.ts";
export { localFiles } from "./local-files.ts";

const CORE_PREFIX = "core::";

const FUNCTIONS = new Map<string, HclFunction>();

/** A built-in function, with or without `core::` before its name. `try` and `can` belong to the evaluator. */
export function lookupFunction(name: string): HclFunction | undefined {
  return FUNCTIONS.get(name.startsWith(CORE_PREFIX) ? name.slice(CORE_PREFIX.length) : name);
}

export function functionNames(): string[] {
  return [...FUNCTIONS.keys()];
}
