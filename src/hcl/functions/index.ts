import { conversionFunctions } from "./conversion.ts";
import { cryptoFunctions } from "./crypto.ts";
import { csvFunctions } from "./csv.ts";
import { encodingFunctions } from "./encoding.ts";
import { fileFunctions } from "./files.ts";
import { formatFunctions } from "./format.ts";
import type { HclFunction } from "./function.ts";
import { jsonFunctions } from "./json.ts";
import { listFunctions } from "./lists.ts";
import { mapFunctions } from "./maps.ts";
import { networkFunctions } from "./network.ts";
import { numericFunctions } from "./numeric.ts";
import { regexFunctions } from "./regex.ts";
import { searchFunctions } from "./search.ts";
import { setFunctions } from "./sets.ts";
import { stringFunctions } from "./strings.ts";
import { templateFunctions } from "./templates.ts";
import { timeFunctions } from "./time.ts";
import { yamlFunctions } from "./yaml/yaml.ts";

export { callFunction, FunctionError, functionFromSchema, parameterAt } from "./function.ts";
export type { FileReader, FunctionContext, HclFunction, Parameter } from "./function.ts";
export { localFiles } from "./local-files.ts";

const FUNCTIONS = new Map(
  [
    conversionFunctions,
    cryptoFunctions,
    csvFunctions,
    encodingFunctions,
    fileFunctions,
    formatFunctions,
    jsonFunctions,
    listFunctions,
    mapFunctions,
    networkFunctions,
    numericFunctions,
    regexFunctions,
    searchFunctions,
    setFunctions,
    stringFunctions,
    templateFunctions,
    timeFunctions,
    yamlFunctions,
  ].flatMap((family) => Object.entries(family)),
);

/** `try`, `can` and `convert` belong to the evaluator. */
export function lookupFunction(name: string): HclFunction | undefined {
  return FUNCTIONS.get(name);
}

export function functionNames(): string[] {
  return [...FUNCTIONS.keys()];
}
