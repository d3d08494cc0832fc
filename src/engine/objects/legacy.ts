import { emptyValue } from "../../values/block.ts";
import type { BlockSchema } from "../../values/schema.ts";
import { attributeOf } from "../../values/value.ts";
import type { Value } from "../../values/value.ts";
import { mapAttributes, mapNested } from "./nesting.ts";

/** The old SDK gives null for a collection of blocks, where everything else expects an empty one. */
export function normalizeBlocks(block: BlockSchema, object: Value): Value {
  if (block.blocks.size === 0) return object;
  return mapAttributes(object, (member, name) => {
    const nested = block.blocks.get(name);
    if (!nested) return member;
    if (member.kind === "null") return attributeOf(emptyValue(block), name) ?? member;
    return mapNested(nested, member, (inner) => normalizeBlocks(nested.block, inner));
  });
}
