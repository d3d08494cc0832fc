/** The functions behind the terms that HCL has no function for. */
import { fail } from "../../base/diagnostics.ts";
import { stringifyJson } from "../../base/json.ts";
import type { SourceRange } from "../../base/source.ts";
import { MAX_INSTANCES } from "../../config/evaluate/repetition.ts";
import { FunctionError, type HclFunction } from "../../hcl/functions/function.ts";
import { countValue } from "../../values/arithmetic.ts";
import { convert } from "../../values/convert.ts";
import { valueToJson } from "../../values/json-codec.ts";
import { toSafeInteger } from "../../values/number.ts";
import { DYNAMIC, listType, NUMBER, setType, STRING } from "../../values/type.ts";
import { isWhollyKnown, listValue, mark, unknownValue, unmarkDeep } from "../../values/value.ts";
import type { Value } from "../../values/value.ts";

/** The one parameter of a function that deals with null, unknown and marked values itself. */
export const ANY_VALUE: HclFunction["parameters"] = [
  { name: "value", type: DYNAMIC, allowNull: true, allowUnknown: true, allowUntyped: true, allowMarked: true },
];

function unary(run: (value: Value) => Value): HclFunction {
  return { parameters: ANY_VALUE, returns: DYNAMIC, mayReturnNull: true, run: ([value]) => run(value!) };
}

/** By its type, because a list may be unknown, as every variable is while validating. */
export const INSTANCES = unary((value) =>
  ["list", "set", "tuple"].includes(value.type.kind) ? convert(value, setType(STRING)) : value,
);

export const INDICES: HclFunction = {
  parameters: [{ name: "count", type: NUMBER }],
  returns: listType(NUMBER),
  run([count]) {
    const length = count?.kind === "number" ? (toSafeInteger(count.value) ?? -1) : -1;
    if (length < 0 || length > MAX_INSTANCES)
      throw new FunctionError(`it must be a whole number from 0 to ${MAX_INSTANCES}`, 0);
    return listValue(
      NUMBER,
      Array.from({ length }, (_, index) => countValue(index)),
    );
  },
};

export const OR_ELSE: HclFunction = {
  parameters: [...ANY_VALUE, ...ANY_VALUE],
  returns: DYNAMIC,
  mayReturnNull: true,
  run([value, otherwise]) {
    if (value!.kind === "unknown") return mark(unknownValue(DYNAMIC), value!.marks | otherwise!.marks);
    return value!.kind === "null" ? mark(otherwise!, value!.marks) : value!;
  },
};

export function notNullFunction(range: SourceRange): HclFunction {
  const detail =
    "The program took this reference for a value that was given, and it has turned out to be null. Test it with " +
    "derive(reference, (value) => ...), or with valueOf(...) if it is a variable.";
  return unary((value) => (value.kind === "null" ? fail("A reference is null", detail, range) : value));
}

export function assumed(json: string, range: SourceRange): HclFunction {
  const detail = `The program ran with the value ${json}, and this run gives the variable another.`;
  return unary((value) => {
    const holds = !isWhollyKnown(value) || stringifyJson(valueToJson(unmarkDeep(value), value.type)) === json;
    return holds ? value : fail("A variable read with valueOf has changed", detail, range);
  });
}
