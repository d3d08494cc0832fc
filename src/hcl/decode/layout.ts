/** A body sorted by a provider's schema. This is the part of decoding that every instance of a block shares. */
import { error } from "../../base/diagnostics.ts";
import type { Diagnostic } from "../../base/diagnostics.ts";
import type { SourceRange } from "../../base/source.ts";
import { didYouMean } from "../../base/text.ts";
import { blockSchema, perBlock } from "../../values/block.ts";
import type { AttributeSchema, BlockSchema, NestedBlockSchema } from "../../values/schema.ts";
import { isPrimitiveType, objectType } from "../../values/type.ts";
import type { Type } from "../../values/type.ts";
import type { Expression } from "../ast.ts";
import type { Attribute, BodyBlock, Body } from "../body.ts";
import { asKeyword, asList } from "../static.ts";

export interface ArgumentLayout {
  readonly attribute: Attribute;
  readonly schema: AttributeSchema;
  /** What the given value is converted to. */
  readonly constraint: Type;
}

export interface DynamicRepetition {
  readonly forEach: Expression;
  readonly iterator: string;
  readonly label?: Expression;
}

export interface BlockLayout {
  readonly block: BodyBlock;
  readonly content: Layout;
  /** Present for a `dynamic` block. */
  readonly repetition?: DynamicRepetition;
}

export interface GroupLayout {
  readonly schema: NestedBlockSchema;
  readonly blocks: BlockLayout[];
}

export interface Layout {
  readonly schema: BlockSchema;
  readonly range: SourceRange;
  readonly arguments: ReadonlyMap<string, ArgumentLayout>;
  /** By block type. Types that are neither written nor required are left out. */
  readonly groups: ReadonlyMap<string, GroupLayout>;
  /** This body's own, not those of the blocks in it. */
  readonly diagnostics: readonly Diagnostic[];
}

/** Within a nested attribute, whatever is not required may be left out. */
function constraintOf({ type, nested }: AttributeSchema): Type {
  if (!nested) return type;
  const attributes = [...nested.block.attributes];
  const element = objectType(
    attributes.map(([name, inner]) => [name, constraintOf(inner)] as const),
    new Set(attributes.filter(([, inner]) => !inner.required).map(([name]) => name)),
  );
  return nested.nesting === "single" ? element : { kind: nested.nesting, element };
}

/** No schema says which SDK it came from. As in Terraform, one type that the older SDK lacks rules it out. */
const couldBeLegacy: (schema: BlockSchema) => boolean = perBlock(
  ({ attributes, blocks }) =>
    [...attributes.values()].every(({ nested, type }) => !nested && isLegacyType(type)) &&
    [...blocks.values()].every(({ block }) => couldBeLegacy(block)),
);

function isLegacyType(type: Type): boolean {
  if (!("element" in type)) return type.kind !== "object" && type.kind !== "tuple";
  const { element } = type;
  if ("element" in element) return isPrimitiveType(element.element);
  return type.kind !== "map" || element.kind !== "object";
}

/** Providers on the older SDK declare some blocks as attributes, so that `name = []` can be written too. */
function attributeAsBlocks({ type }: AttributeSchema): NestedBlockSchema | undefined {
  if ((type.kind !== "list" && type.kind !== "set") || type.element.kind !== "object") return undefined;
  const attributes = Array.from(
    type.element.attributes,
    ([name, inner]) => [name, { type: inner, optional: true }] as const,
  );
  return { nesting: type.kind, block: blockSchema({ attributes }) };
}

/** How the attribute is read if it is written as blocks. Undefined if it cannot be. */
export function blockFormOf(attribute: AttributeSchema, whole: BlockSchema): NestedBlockSchema | undefined {
  if (attribute.alsoBlock) return attribute.nested;
  return couldBeLegacy(whole) ? attributeAsBlocks(attribute) : undefined;
}

function blockTypes(body: Body, schema: BlockSchema, whole: BlockSchema): ReadonlyMap<string, NestedBlockSchema> {
  const { blocks: dynamic } = body.partialContent({ blocks: { dynamic: ["type"] } });
  const items = body.items();
  const written = new Set(dynamic.map(({ labels }) => labels[0]!));
  for (const item of items) if ("body" in item) written.add(item.type);
  for (const item of items) if ("name" in item) written.delete(item.name);

  const types = new Map(schema.blocks);
  for (const name of written) {
    const attribute = schema.attributes.get(name);
    const nested = attribute && blockFormOf(attribute, whole);
    if (nested) types.set(name, nested);
  }
  return types;
}

function labelsOf({ nesting }: NestedBlockSchema): string[] {
  return nesting === "map" ? ["key"] : [];
}

/** `whole` is the schema of the resource, or of the attribute whose block this body is in. */
function buildLayout(body: Body, schema: BlockSchema, whole: BlockSchema): Layout {
  const types = blockTypes(body, schema, whole);
  const names = [...schema.attributes.keys()].filter((name) => !types.has(name));
  const content = body.content({
    attributes: names,
    required: names.filter((name) => schema.attributes.get(name)!.required),
    blocks: { dynamic: ["type"], ...Object.fromEntries(Array.from(types, ([name, type]) => [name, labelsOf(type)])) },
  });
  const diagnostics = [...content.diagnostics];

  const args = new Map<string, ArgumentLayout>();
  for (const [name, attribute] of content.attributes) {
    const attributeSchema = schema.attributes.get(name)!;
    args.set(name, { attribute, schema: attributeSchema, constraint: constraintOf(attributeSchema) });
  }

  const groups = new Map<string, GroupLayout>();
  for (const [name, nested] of types) if (nested.minItems) groups.set(name, { schema: nested, blocks: [] });
  for (const block of content.blocks) {
    const isDynamic = block.type === "dynamic" && !types.has("dynamic");
    const name = isDynamic ? block.labels[0]! : block.type;
    const nested = types.get(name);
    if (!nested) {
      const detail = `Blocks of type "${name}" are not expected here.${didYouMean(name, types.keys())}`;
      diagnostics.push(error("Unsupported block type", detail, block.labelRanges[0]));
      continue;
    }
    const around = schema.attributes.has(name) ? nested.block : whole;
    const layout = isDynamic
      ? dynamicLayout(block, nested, around, diagnostics)
      : { block, content: buildLayout(block.body, nested.block, around) };
    if (!groups.has(name)) groups.set(name, { schema: nested, blocks: [] });
    if (layout) groups.get(name)!.blocks.push(layout);
  }
  return { schema, range: body.range, arguments: args, groups, diagnostics };
}

function dynamicLayout(
  block: BodyBlock,
  nested: NestedBlockSchema,
  whole: BlockSchema,
  diagnostics: Diagnostic[],
): BlockLayout | undefined {
  const required = nested.nesting === "map" ? ["for_each", "labels"] : ["for_each"];
  const found = block.body.content({ attributes: [...required, "iterator"], required, blocks: { content: [] } });
  const refuse = (summary: string, detail: string, { range }: { range: SourceRange }): undefined =>
    void diagnostics.push(error(summary, detail, range));
  for (const diagnostic of found.diagnostics) diagnostics.push(diagnostic);
  if (found.diagnostics.length > 0) return undefined;

  const [content, extra] = found.blocks;
  const oneContent = "A dynamic block needs exactly one content block, which describes each generated block.";
  if (!content) return refuse("Missing dynamic content block", oneContent, block);
  if (extra) return refuse("Extraneous dynamic content block", oneContent, extra);

  const named = found.attributes.get("iterator")?.expression;
  const iterator = named ? asKeyword(named) : block.labels[0];
  if (iterator === undefined) return refuse("Invalid dynamic iterator name", "It must be a single name.", named!);

  const labels = found.attributes.get("labels")?.expression;
  const [label, ...more] = (labels && asList(labels)) ?? [];
  if (labels && (!label || more.length > 0)) {
    const summary = label ? "Extraneous dynamic block label" : "Insufficient dynamic block labels";
    return refuse(summary, "Blocks of this type take one label: write labels = [KEY].", labels);
  }
  const repetition = { forEach: found.attributes.get("for_each")!.expression, iterator, label };
  return { block, content: buildLayout(content.body, nested.block, whole), repetition };
}

const layouts = new WeakMap<Body, WeakMap<BlockSchema, Layout>>();

export function layoutOf(body: Body, schema: BlockSchema): Layout {
  let bySchema = layouts.get(body);
  if (!bySchema) layouts.set(body, (bySchema = new WeakMap()));
  let layout = bySchema.get(schema);
  if (!layout) bySchema.set(schema, (layout = buildLayout(body, schema, schema)));
  return layout;
}
