/** What a schema says about the values that follow it. */
import { markPaths } from "./path.ts";
import type { Path } from "./path.ts";
import type { AttributeSchema, BlockSchema, NestedBlockSchema, Nesting } from "./schema.ts";
import { mapMembers } from "./transform.ts";
import { collectionValue } from "./collection.ts";
import { DYNAMIC, holdsDynamic, objectType, sortedMap } from "./type.ts";
import type { Entries, ObjectType, Type } from "./type.ts";
import { isMapping, isSequence, nullValue, objectValue, SENSITIVE, tupleValue } from "./value.ts";
import type { Value } from "./value.ts";

interface BlockParts {
  readonly attributes?: Entries<AttributeSchema>;
  readonly blocks?: Entries<NestedBlockSchema>;
  readonly description?: string;
}

export function blockSchema({ attributes = [], blocks = [], description }: BlockParts): BlockSchema {
  return { attributes: sortedMap(attributes), blocks: sortedMap(blocks), description };
}

/** An attribute written with `=` whose inner attributes have flags of their own. */
export function nestedAttribute(
  nesting: Exclude<Nesting, "group">,
  block: BlockSchema,
  flags: Omit<AttributeSchema, "type" | "nested"> = {},
): AttributeSchema {
  const element = impliedType(block);
  return { ...flags, type: nesting === "single" ? element : { kind: nesting, element }, nested: { nesting, block } };
}

export function perBlock<T>(compute: (block: BlockSchema) => T): (block: BlockSchema) => T {
  const results = new WeakMap<BlockSchema, T>();
  return (block) => {
    let result = results.get(block);
    if (result === undefined) results.set(block, (result = compute(block)));
    return result;
  };
}

export const impliedType: (block: BlockSchema) => ObjectType = perBlock((block) =>
  objectType([
    ...Array.from(block.attributes, ([name, { type }]) => [name, type] as const),
    ...Array.from(block.blocks, ([name, nested]) => [name, nestedBlockType(nested)] as const),
  ]),
);

/** Blocks with a dynamic attribute may differ in type, so their list is a tuple and their map an object. */
export function nestedBlockType({ nesting, block }: NestedBlockSchema): Type {
  const element = impliedType(block);
  if (nesting === "single" || nesting === "group") return element;
  return nesting !== "set" && holdsDynamic(element) ? DYNAMIC : { kind: nesting, element };
}

/** The value of a block with nothing written in it. */
export const emptyValue: (block: BlockSchema) => Value = perBlock((block) =>
  objectValue(
    [
      ...Array.from(block.attributes, ([name, { type }]) => [name, nullValue(type)] as const),
      ...Array.from(block.blocks, ([name, nested]) => [name, absentBlockValue(nested)] as const),
    ],
    impliedType(block),
  ),
);

export function absentBlockValue(nested: NestedBlockSchema): Value {
  const type = nestedBlockType(nested);
  if ("element" in type) return collectionValue(type, [])!;
  if (nested.nesting === "group") return emptyValue(nested.block);
  return nested.nesting === "single" ? nullValue(type) : nested.nesting === "list" ? tupleValue([]) : objectValue([]);
}

type Nested = Pick<NestedBlockSchema, "nesting" | "block">;

/** A block's members that have some flag, or that hold one that does. */
type Flagged = ReadonlyMap<string, Nested | "flagged">;

function flaggedMembers(flag: "sensitive" | "writeOnly"): (block: BlockSchema) => Flagged {
  const find: (block: BlockSchema) => Flagged = perBlock((block) => {
    const members = new Map<string, Nested | "flagged">();
    for (const [name, attribute] of block.attributes) {
      if (attribute[flag]) members.set(name, "flagged");
      else if (attribute.nested && find(attribute.nested.block).size > 0) members.set(name, attribute.nested);
    }
    for (const [name, nested] of block.blocks) if (find(nested.block).size > 0) members.set(name, nested);
    return members;
  });
  return find;
}

const sensitiveMembers = flaggedMembers("sensitive");
const writeOnlyMembers = flaggedMembers("writeOnly");

function isSingle({ nesting }: Nested): boolean {
  return nesting === "single" || nesting === "group";
}

function flaggedPaths(find: (block: BlockSchema) => Flagged, block: BlockSchema, value: Value, base: Path): Path[] {
  const members = find(block);
  if (members.size === 0 || !isMapping(value)) return [];
  return [...members].flatMap(([name, nested]): Path[] => {
    const member = value.entries.get(name);
    const path = [...base, name];
    if (!member) return [];
    if (nested === "flagged") return [path];
    if (isSingle(nested)) return flaggedPaths(find, nested.block, member, path);
    const objects = isMapping(member) ? [...member.entries] : isSequence(member) ? [...member.items.entries()] : [];
    const inside = objects.flatMap(([step, object]) => flaggedPaths(find, nested.block, object, [...path, step]));
    return member.kind === "set" && inside.length > 0 ? [path] : inside;
  });
}

/** Where the schema's sensitive attributes are, null or not. A set that holds one is sensitive as a whole. */
export function sensitivePaths(block: BlockSchema, value: Value): Path[] {
  return flaggedPaths(sensitiveMembers, block, value, []);
}

export function markSensitiveAttributes(block: BlockSchema, value: Value): Value {
  return markPaths(value, sensitivePaths(block, value), SENSITIVE);
}

/** Where the schema's write-only attributes are, null or not. */
export function writeOnlyPaths(block: BlockSchema, value: Value): Path[] {
  return flaggedPaths(writeOnlyMembers, block, value, []);
}

/** Write-only attributes become null, and lose their marks. */
export function nullWriteOnly(block: BlockSchema, value: Value): Value {
  const members = writeOnlyMembers(block);
  if (members.size === 0) return value;
  return mapMembers(value, (member, name) => {
    const nested = members.get(String(name));
    if (!nested) return member;
    if (nested === "flagged") return nullValue(block.attributes.get(String(name))!.type);
    if (isSingle(nested)) return nullWriteOnly(nested.block, member);
    return mapMembers(member, (object) => nullWriteOnly(nested.block, object));
  });
}
