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

/** The types directly inside this one. */
export function innerTypes(type: Type): readonly Type[] {
  if (type.kind === "object") return [...type.attributes.values()];
  return type.kind === "tuple" ? type.elements : "element" in type ? [type.element] : [];
}

const dynamicInside = new WeakMap<Type, boolean>();

export function holdsDynamic(type: Type): boolean {
  if ("element" in type) return holdsDynamic(type.element);
  if (type.kind !== "object" && type.kind !== "tuple") return type.kind === "dynamic";
  let holds = dynamicInside.get(type);
  if (holds === undefined) dynamicInside.set(type, (holds = innerTypes(type).some(holdsDynamic)));
  return holds;
}

/** Rebuilds a type with each type directly inside it replaced. Optional attributes become required. */
export function mapInnerTypes(type: Type, replace: (inner: Type, step: string | number) => Type): Type {
  if ("element" in type) return { kind: type.kind, element: replace(type.element, 0) };
  if (type.kind === "tuple") return tupleType(type.elements.map(replace));
  if (type.kind !== "object") return type;
  return objectType(Array.from(type.attributes, ([name, inner]) => [name, replace(inner, name)] as const));
}

const requiredForms = new WeakMap<Type, Type>();

/** The type that a value has once it is converted to this constraint. */
export function withoutOptional(type: Type): Type {
  if (type.kind === "dynamic" || isPrimitiveType(type)) return type;
  let required = requiredForms.get(type);
  if (!required) {
    const unchanged =
      !(type.kind === "object" && type.optional) && innerTypes(type).every((inner) => withoutOptional(inner) === inner);
    requiredForms.set(type, (required = unchanged ? type : mapInnerTypes(type, withoutOptional)));
  }
  return required;
}

/** Whether `type` is `constraint`, with any type standing where the constraint is dynamic. */
export function conformsTo(type: Type, constraint: Type): boolean {
  if (type === constraint || constraint.kind === "dynamic") return true;
  if (type.kind !== constraint.kind) return false;
  if ("element" in type) return conformsTo(type.element, (constraint as CollectionType).element);
  if (type.kind === "tuple") {
    const { elements } = constraint as TupleType;
    return type.elements.length === elements.length && type.elements.every((one, i) => conformsTo(one, elements[i]!));
  }
  if (type.kind !== "object") return true;
  const { attributes } = constraint as ObjectType;
  let conforms = type.attributes.size === attributes.size;
  type.attributes.forEach((inner, name) => {
    const wanted = attributes.get(name);
    conforms &&= wanted !== undefined && conformsTo(inner, wanted);
  });
  return conforms;
}

export function isPrimitiveType(type: Type): type is PrimitiveType {
  return type.kind === "string" || type.kind === "number" || type.kind === "bool";
}

export function isSequenceType({ kind }: Type): boolean {
  return kind === "list" || kind === "set" || kind === "tuple";
}

/** The type of one member of a collection, tuple or object. */
export function memberType(type: Type, step: string | number): Type | undefined {
  if (type.kind === "object") return type.attributes.get(String(step));
  return type.kind === "tuple" ? type.elements[Number(step)] : "element" in type ? type.element : undefined;
}
