/**
 * What the compiler will make of the code that is written, so that `untyped` goes wherever HCL is freer than the types.
 * It may err on the side of `untyped`, which changes nothing when the program runs.
 */
import { perBlock } from "../../values/block.ts";
import type { AttributeSchema, BlockSchema, NestedBlockSchema } from "../../values/schema.ts";
import { DYNAMIC, isPrimitiveType, listType, mapType, objectType } from "../../values/type.ts";
import type { Type } from "../../values/type.ts";

/** A TypeScript expression. */
export interface Code {
  readonly text: string;
  /** Absent for `Untyped`, which fits anywhere. `DYNAMIC` is for a type that fits nowhere, or cannot be told. */
  readonly type?: Type;
  /** It is no reference. */
  readonly plain?: boolean;
  /** Those of `each`, `count` and an iterator. */
  readonly members?: ReadonlyMap<string, Code>;
}

/** What an argument takes. */
export interface Slot {
  readonly type: Type;
  readonly nullable?: boolean;
  readonly nested?: AttributeSchema["nested"];
}

export const ANY: Slot = { type: DYNAMIC };

export const isSettable = ({ required, optional }: AttributeSchema): boolean => Boolean(required || optional);

export function slotOf({ type, nested, required }: AttributeSchema): Slot {
  return { type, nested, nullable: !required };
}

/** Of the elements of a collection, or of one member of an object. Undefined if it has no such thing. */
export function innerSlot({ type, nested }: Slot, name?: string): Slot | undefined {
  if ("element" in type) return { type: type.element, nested: nested && { ...nested, nesting: "single" } };
  if (type.kind !== "object" || name === undefined) return undefined;
  const attribute = nested?.block.attributes.get(name);
  if (nested) return attribute && isSettable(attribute) ? slotOf(attribute) : undefined;
  const inner = type.attributes.get(name);
  return inner && { type: inner, nullable: true };
}

function isAssignable(given: Type, wanted: Type): boolean {
  if (wanted.kind === "dynamic") return true;
  if (isPrimitiveType(wanted)) return wanted.kind === "string" ? isPrimitiveType(given) : given.kind === wanted.kind;
  if (!("element" in given) || !("element" in wanted)) return false;
  return (given.kind === "map") === (wanted.kind === "map") && isAssignable(given.element, wanted.element);
}

export function fits({ text, type, plain }: Code, slot: Slot): boolean {
  if (!type || isAssignable(type, slot.type)) return true;
  if (!plain) return false;
  if (text === "null") return slot.nullable ?? false;
  return slot.type.kind === "number"
    ? /^"\d+"$/.test(text)
    : slot.type.kind === "bool" && /^"(true|false)"$/.test(text);
}

function nestedType({ nesting, block }: Pick<NestedBlockSchema, "nesting" | "block">): Type {
  if (nesting === "map") return mapType(attributesType(block));
  return nesting === "list" || nesting === "set" ? listType(attributesType(block)) : attributesType(block);
}

/** A resource as the bindings have it. */
export const attributesType: (block: BlockSchema) => Type = perBlock(({ attributes, blocks }) =>
  objectType([
    ...[...attributes]
      .filter(([, { writeOnly }]) => !writeOnly)
      .map(([name, { type, nested }]) => [name, nested ? nestedType(nested) : type] as const),
    ...Array.from(blocks, ([name, nested]) => [name, nestedType(nested)] as const),
  ]),
);
