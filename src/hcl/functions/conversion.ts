/** Functions that change a value's type or its marks. */
import { tryConvert } from "../../values/convert.ts";
import { goQuote } from "../../values/go-quote.ts";
import { mapMembers } from "../../values/transform.ts";
import { constraintName, typeName } from "../../values/type-name.ts";
import { BOOL, DYNAMIC, listType, mapType, NUMBER, setType, STRING } from "../../values/type.ts";
import type { Type } from "../../values/type.ts";

import {
  boolValue,
  CONCEALING,
  deepMarks,
  EPHEMERAL,
  mark,
  nullValue,
  SENSITIVE,
  unknownValue,
  unmark,
} from "../../values/value.ts";
import type { Value } from "../../values/value.ts";
import { anyParam, reject, UNRESTRICTED } from "./arguments.ts";
import type { FunctionTable } from "./arguments.ts";
import { revealing } from "./function.ts";
import type { HclFunction } from "./function.ts";

function onAnyValue(name: string, compute: (value: Value) => Value): HclFunction {
  return {
    parameters: [anyParam(name, UNRESTRICTED)],
    returns: DYNAMIC,
    mayReturnNull: true,
    run: ([value]) => compute(value!),
  };
}

function converter(type: Type): HclFunction {
  const complaint = (value: Value): string => {
    if (value.kind !== "string" || (type !== BOOL && type !== NUMBER)) {
      return `cannot convert ${typeName(value.type)} to ${constraintName(type)}`;
    }
    const rule =
      type === BOOL
        ? 'only the strings "true" or "false" are allowed'
        : "given string must be a decimal representation of a number";
    return `cannot convert ${revealing(goQuote(value.value))} to ${type.kind}; ${rule}`;
  };
  return onAnyValue("v", (value) => {
    const converted = tryConvert(value, type) ?? reject(complaint(value), 0);
    return value.kind === "unknown" ? mark(unknownValue(type), value.marks) : converted;
  });
}

function ephemeralAsNull(value: Value): Value {
  if ((deepMarks(value) & EPHEMERAL) === 0) return value;
  if ((value.marks & EPHEMERAL) === 0) return mapMembers(value, ephemeralAsNull);
  return mark(value.kind === "unknown" ? unknownValue(value.type) : nullValue(value.type), value.marks & ~EPHEMERAL);
}

function isSensitive(value: Value): Value {
  if (value.marks & SENSITIVE) return boolValue(true);
  // An unknown value may yet turn out to be sensitive.
  return value.kind === "unknown" ? unknownValue(BOOL) : boolValue(false);
}

export const conversionFunctions: FunctionTable = {
  ephemeralasnull: onAnyValue("value", ephemeralAsNull),
  issensitive: onAnyValue("value", isSensitive),
  nonsensitive: onAnyValue("value", (value) => mark(unmark(value), value.marks & ~CONCEALING)),
  sensitive: onAnyValue("value", (value) => mark(value, SENSITIVE)),
  tobool: converter(BOOL),
  tolist: converter(listType(DYNAMIC)),
  tomap: converter(mapType(DYNAMIC)),
  tonumber: converter(NUMBER),
  toset: converter(setType(DYNAMIC)),
  tostring: converter(STRING),
};
