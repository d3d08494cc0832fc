import type { AttributeSchema } from "../../values/schema.ts";
import { isMapping, isSequence } from "../../values/value.ts";
import type { Value } from "../../values/value.ts";

/** Says what a nested attribute's value holds that cannot be set there, if anything. Marked parts are passed over. */
export function strayIn(value: Value, { nested }: AttributeSchema): string | undefined {
  if (!nested || value.marks !== 0) return undefined;
  const members = isSequence(value) ? value.items : isMapping(value) ? [...value.entries.values()] : [];
  for (const object of nested.nesting === "single" ? [value] : members) {
    if (!isMapping(object) || object.marks !== 0) continue;
    for (const [name, member] of object.entries) {
      const inner = nested.block.attributes.get(name);
      if (!inner) return `there is no attribute "${name}"`;
      const isSet = member.kind !== "null" && member.kind !== "unknown";
      if (isSet && !inner.optional && !inner.required) return `the provider decides the value of "${name}"`;
      const stray = strayIn(member, inner);
      if (stray) return stray;
    }
  }
  return undefined;
}
