/** The arguments and nested blocks of a resource or provider, as one object. */
import type { Expression } from "../../hcl/ast.ts";
import type { Attribute, Body } from "../../hcl/body.ts";
import { layoutOf } from "../../hcl/decode/layout.ts";
import type { BlockLayout, GroupLayout, Layout } from "../../hcl/decode/layout.ts";
import type { AttributeSchema, BlockSchema } from "../../values/schema.ts";
import { DYNAMIC } from "../../values/type.ts";
import { holdsObject } from "../load/arguments.ts";
import { iterable } from "./access.ts";
import { argument, expression, staticMembers, unwrapped } from "./expressions.ts";
import type { Span } from "./layout.ts";
import { property } from "./literals.ts";
import { type Code, innerSlot, isSettable, type Slot, slotOf } from "./typing.ts";
import { attributeOf } from "./units.ts";
import { type Entry, keep, type Writer } from "./writer.ts";

/** Whether the text shows that no object in it has a member that HCL would drop, and the SDK refuse. */
function hasNoStrays(given: Expression, slot: Slot | undefined): boolean {
  const node = unwrapped(given);
  if (!slot) return false;
  if (!holdsObject(slot.type) || node.kind === "literal") return true;
  if (node.kind === "tuple") return node.items.every((item) => hasNoStrays(item, innerSlot(slot)));
  const members = node.kind === "object" && staticMembers(node);
  return members ? [...members].every(([name, { value }]) => hasNoStrays(value, innerSlot(slot, name))) : false;
}

function attributeValue(writer: Writer, { name, expression: node }: Attribute, schema: AttributeSchema): string {
  if (!isSettable(schema)) keep(`the provider decides the value of "${name}"`);
  const slot = slotOf(schema);
  return hasNoStrays(node, slot) ? argument(writer, node, slot) : writer.call("loose", expression(writer, node).text);
}

function nestedBlock(writer: Writer, { block, content, repetition }: BlockLayout): string {
  if (!repetition) return objectFor(writer, content, writer.layout.spanOf(block));
  if (attributeOf(block, "labels")) keep("a dynamic block has labels");
  const { text: collection, element } = iterable(writer, expression(writer, repetition.forEach));
  return writer.draft.names.lend(repetition.iterator, (text) => {
    const members = new Map<string, Code>([
      ["key", { text: `${text}.key` }],
      ["value", { text: `${text}.value`, type: element }],
    ]);
    const inner = block.body.items().find((item) => "body" in item) ?? block;
    const { result, used } = writer.bind(repetition.iterator, { text, type: DYNAMIC, members }, () =>
      objectFor(writer, content, writer.layout.spanOf(inner)),
    );
    return writer.call("dynamic", collection, `(${used ? text : ""}) => (${result})`);
  });
}

/** All the blocks of one type become one member, where the first of them was. */
function groupEntry(writer: Writer, name: string, { schema, blocks }: GroupLayout, isAttribute: boolean): Entry {
  const entries = blocks.map((each) => ({ text: nestedBlock(writer, each), span: writer.layout.spanOf(each.block) }));
  const [first] = entries;
  if (!first) keep(`it lacks a "${name}" block`);
  const member = (value: string): Entry => ({ text: property(name, value), span: first.span });
  const isSingle = schema.nesting === "single" || schema.nesting === "group";
  const standsAlone = isSingle || (!isAttribute && (schema.maxItems === 1 || blocks[0]?.repetition));
  if (schema.nesting !== "map" && entries.length === 1 && standsAlone) return member(first.text);
  // The comments around the first block go with the member.
  const inner = entries.map((entry, i) => (i === 0 ? { text: entry.text } : entry));
  if (schema.nesting === "map") {
    const labelled = inner.map((entry, i) => ({
      ...entry,
      text: property(blocks[i]?.block.labels[0] ?? "", entry.text),
    }));
    return member(writer.list("{}", labelled));
  }
  const array = writer.list("[]", inner);
  return member(isSingle ? writer.call("untyped", array) : array);
}

function objectFor(writer: Writer, layout: Layout, whole: Span | undefined): string {
  const [problem] = layout.diagnostics;
  if (problem) keep(`it does not fit the provider's schema (${problem.summary.toLowerCase()})`);
  const entries = [
    ...Array.from(layout.arguments, ([name, { attribute, schema }]) => ({
      text: property(name, attributeValue(writer, attribute, schema)),
      span: attribute.range,
    })),
    ...Array.from(layout.groups, ([name, group]) =>
      groupEntry(writer, name, group, layout.schema.attributes.has(name)),
    ),
  ];
  entries.sort((a, b) => (a.span?.start ?? 0) - (b.span?.start ?? 0));
  return writer.list("{}", entries, whole);
}

export function bodyObject(writer: Writer, body: Body, schema: BlockSchema, whole: Span): string {
  return objectFor(writer, layoutOf(body, schema), whole);
}

/** For a body that has no schema and no blocks. */
export function attributeEntries(
  attributes: Iterable<Attribute>,
  write: (node: Expression, name: string) => string,
): Entry[] {
  return Array.from(attributes, ({ name, expression: node, range }) => ({
    text: property(name, write(node, name)),
    span: range,
  }));
}
