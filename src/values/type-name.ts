import type { Type } from "./type.ts";

/** A value's type as messages spell it: `list of string`, `object`. */
export function typeName(type: Type): string {
  return "element" in type ? `${type.kind} of ${typeName(type.element)}` : type.kind;
}

/** The same for a type that is asked for: `list of any single type`. */
export function constraintName(type: Type): string {
  return type.kind === "dynamic" ? "any type" : typeName(type).replace("dynamic", "any single type");
}
