/** Which types convert to which, and the one type that several can all become. Each question needs the other. */
import {
  DYNAMIC,
  innerTypes,
  isPrimitiveType,
  listType,
  mapInnerTypes,
  mapType,
  memberType,
  typesEqual,
} from "./type.ts";
import type { CollectionType, Type } from "./type.ts";

/** `safe` allows only conversions that succeed for every value: a number to a string, but not the reverse. */
export type Strictness = "safe" | "unsafe";

export function canConvert(from: Type, to: Type, strictness: Strictness = "unsafe"): boolean {
  if (from === to || to.kind === "dynamic") return true;
  const unsafe = strictness === "unsafe";
  if (from.kind === "dynamic") return unsafe;
  const fits = (inner: Type, wanted: Type): boolean => canConvert(inner, wanted, strictness);

  if (isPrimitiveType(to)) {
    return (
      isPrimitiveType(from) && (from.kind === to.kind || to.kind === "string" || (unsafe && from.kind === "string"))
    );
  }
  if (to.kind === "tuple") {
    if (from.kind !== "tuple" || from.elements.length !== to.elements.length) return false;
    return from.elements.every((inner, i) => fits(inner, to.elements[i]!));
  }
  if (to.kind === "object") {
    if (from.kind !== "object" && !(unsafe && from.kind === "map")) return false;
    for (const [name, wanted] of to.attributes) {
      const given = from.kind === "object" ? from.attributes.get(name) : from.element;
      const mayBeAbsent = to.optional?.has(name) && (!given || from.kind === "map");
      if (!mayBeAbsent && !(given && fits(given, wanted))) return false;
    }
    return true;
  }
  if ("element" in from) {
    if ((from.kind === "map") !== (to.kind === "map")) return false;
    return (unsafe || from.kind !== "list" || to.kind !== "set") && fits(from.element, to.element);
  }
  if (from.kind !== (to.kind === "map" ? "object" : "tuple")) return false;
  const element = elementTypeFor(from, to, strictness);
  return element !== undefined && innerTypes(from).every((inner) => fits(inner, element));
}

/** The type that the members of a tuple or object take on becoming the collection `to`. */
export function elementTypeFor(from: Type, to: CollectionType, strictness: Strictness = "unsafe"): Type | undefined {
  if (to.element.kind !== "dynamic") return to.element;
  const members = innerTypes(from);
  if (members.length === 0) return DYNAMIC;
  const element = unify(members, strictness);
  const stillOpen = element?.kind === "dynamic" && members.some((member) => member.kind !== "dynamic");
  return stillOpen && to.kind !== "map" ? undefined : element;
}

/** The most general type that all of `given` convert to. Dynamic when that depends on a type not yet known. */
export function unify(given: readonly Type[], strictness: Strictness = "unsafe"): Type | undefined {
  const types = given.filter((type, i) => i === 0 || !typesEqual(type, given[i - 1]!));
  if (types.length <= 1) return types[0];

  const kinds = new Set(types.map((type) => type.kind));
  const open = kinds.delete("dynamic");
  if (kinds.size === 1 && !types.some(isPrimitiveType)) return open ? DYNAMIC : unifyOneKind(types, strictness);
  if (kinds.has("object") && kinds.has("tuple")) return undefined;
  if (kinds.size === 2 && !open) {
    const unified = kinds.has("map")
      ? kinds.has("object") && unifyWithStructures(types, "object", strictness)
      : kinds.has("list") && kinds.has("tuple") && unifyWithStructures(types, "tuple", strictness);
    if (unified) return unified;
  }
  const candidates = [...new Map(types.map((type) => [signature(type), type])).values()];
  return candidates.sort(byGenerality).find((candidate) => accepts(candidate, candidates, strictness));
}

function accepts(target: Type, types: readonly Type[], strictness: Strictness): boolean {
  return types.every((type) => canConvert(type, target, strictness));
}

function unifyOneKind(types: readonly Type[], strictness: Strictness): Type | undefined {
  const first = types[0]!;
  if ("element" in first || !types.every((type) => sameShape(type, first))) return asCollection(types, strictness);
  let failed = false;
  const unified = mapInnerTypes(first, (inner, step) => {
    const column = types.map((type) => memberType(type, step)!);
    const common = unify(column, strictness);
    failed ||= !common;
    return common ?? inner;
  });
  if (failed) return undefined;
  return accepts(unified, types, strictness) ? unified : asCollection(types, strictness);
}

function sameShape(a: Type, b: Type): boolean {
  if (a.kind !== "object" || b.kind !== "object") return innerTypes(a).length === innerTypes(b).length;
  return a.attributes.size === b.attributes.size && [...a.attributes.keys()].every((name) => b.attributes.has(name));
}

/** For types of one kind: the collection that can hold all their members. */
function asCollection(types: readonly Type[], strictness: Strictness): Type | undefined {
  const first = types[0]!;
  const element = unify(types.flatMap(innerTypes), strictness);
  if (!element) return undefined;
  const collection =
    "element" in first ? { ...first, element } : (first.kind === "tuple" ? listType : mapType)(element);
  return accepts(collection, types, strictness) ? collection : undefined;
}

/** Tuples among lists, or objects among maps: the structures become one collection first. */
function unifyWithStructures(types: readonly Type[], kind: Type["kind"], strictness: Strictness): Type | undefined {
  const structures = types.filter((type) => type.kind === kind);
  const collection = asCollection(structures, strictness);
  if (!collection) return undefined;
  const collections = types.map((type) => (type.kind === kind ? collection : type));
  return unify(collections, strictness);
}

function signature(type: Type): string {
  const names = type.kind === "object" ? JSON.stringify([...type.attributes.keys()]) : "";
  return `${type.kind}${names}(${innerTypes(type).map(signature).join()})`;
}

const GENERALITY: readonly Type["kind"][] = [
  "string",
  "number",
  "bool",
  "list",
  "tuple",
  "set",
  "map",
  "object",
  "dynamic",
];

function byGenerality(a: Type, b: Type): number {
  if ("element" in a && "element" in b && a.kind === b.kind) return byGenerality(a.element, b.element);
  return GENERALITY.indexOf(a.kind) - GENERALITY.indexOf(b.kind);
}
