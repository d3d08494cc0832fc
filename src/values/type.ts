import { compareStrings } from "../base/text.ts";

export type Type = PrimitiveType | DynamicType | CollectionType | TupleType | ObjectType;

export interface PrimitiveType {
  readonly kind: "string" | "number" | "bool";
}

/** `any` in a constraint; in a value, a type that is not known yet. */
export interface DynamicType {
  readonly kind: "dynamic";
}

export interface CollectionType {
  readonly kind: "list" | "set" | "map";
  readonly element: Type;
}

export interface TupleType {
  readonly kind: "tuple";
  readonly elements: readonly Type[];
}

export interface ObjectType {
  readonly kind: "object";
  /** In key order. */
  readonly attributes: ReadonlyMap<string, Type>;
  /** Attributes that conversion fills with null. Only constraints have them, never a value's own type. */
  readonly optional?: ReadonlySet<string>;
}

export const STRING: PrimitiveType = { kind: "string" };
export const NUMBER: PrimitiveType = { kind: "number" };
export const BOOL: PrimitiveType = { kind: "bool" };
export const DYNAMIC: DynamicType = { kind: "dynamic" };

export function listType(element: Type): CollectionType {
  return { kind: "list", element };
}

export function setType(element: Type): CollectionType {
  return { kind: "set", element };
}

export function mapType(element: Type): CollectionType {
  return { kind: "map", element };
}

export function tupleType(elements: readonly Type[]): TupleType {
  return { kind: "tuple", elements };
}

export function objectType(attributes: Entries<Type>, optional?: ReadonlySet<string>): ObjectType {
  return { kind: "object", attributes: sortedMap(attributes), optional: optional?.size ? optional : undefined };
}

/** Use a record only for keys fixed in the code: a user's key may be `__proto__`. */
export type Entries<T> = Iterable<readonly [string, T]> | Readonly<Record<string, T>>;

/** A `Map` that is already in order is kept, not copied. */
export function sortedMap<T>(entries: Entries<T>): ReadonlyMap<string, T> {
  const map: ReadonlyMap<string, T> =
    entries instanceof Map ? entries : new Map(Symbol.iterator in entries ? entries : Object.entries(entries));
  let previous: string | undefined;
  for (const key of map.keys()) {
    if (previous !== undefined && compareStrings(previous, key) > 0) {
      return new Map([...map].sort((a, b) => compareStrings(a[0], b[0])));
    }
    previous = key;
  }
  return map;
}

export function typesEqual(a: Type, b: Type): boolean {
  if (a === b) return true;
  if (a.kind !== b.kind) return false;
  switch (a.kind) {
    case "list":
    case "set":
    case "map":
      return typesEqual(a.element, (b as CollectionType).element);
    case "tuple": {
      const { elements } = b as TupleType;
      return a.elements.length === elements.length && a.elements.every((type, i) => typesEqual(type, elements[i]!));
    }
    case "object": {
      const { attributes, optional } = b as ObjectType;
      if (a.attributes.size !== attributes.size) return false;
      for (const [name, type] of a.attributes) {
        const other = attributes.get(name);
        if (!other || !typesEqual(type, other) || !a.optional?.has(name) !== !optional?.has(name)) return false;
      }
      return true;
    }
    default:
      return true;
  }
}
