import type { Type } from "./type.ts";

function nameOf(type: Type, dynamic: string, dynamicElement: string): string {
  if (type.kind === "dynamic") return dynamic;
  return "element" in type ? `${type.kind} of ${nameOf(type.element, dynamicElement, dynamicElement)}` : type.kind;
}

/** A value's type as messages spell it: `list of string`, `object`. */
export function typeName(type: Type): string {
  return nameOf(type, "dynamic", "dynamic");
}

/** The same for a type that is asked for: `list of any single type`. */
export function constraintName(type: Type): string {
  return nameOf(type, "any type", "any single type");
}
