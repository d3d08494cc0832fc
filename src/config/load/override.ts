/** How a block in an override file changes the block that it names. */
import type { Expression } from "../../hcl/ast.ts";
import type { Attribute, Block, Body, BodyContent, BodySchema } from "../../hcl/body.ts";
import { missingArguments } from "../../hcl/body.ts";
import { asKeyword, asList } from "../../hcl/static.ts";

/** A `dynamic` block stands for blocks of the type in its label. */
const effectiveType = (block: Block): string => (block.type === "dynamic" ? block.labels[0]! : block.type);

/** Terraform lets no override change `replace_triggered_by`, empty `ignore_changes`, or narrow it from `all`. */
function mergeLifecycle(base: Block | undefined, override: Block): Block {
  const ignored = (block: Block | undefined): Expression | undefined =>
    block?.body.partialContent({ attributes: ["ignore_changes"] }).attributes.get("ignore_changes")?.expression;
  const [before, after] = [ignored(base), ignored(override)];
  const keepsIgnored = (before && asKeyword(before) === "all") || (after && asList(after)?.length === 0);
  const { remainder } = override.body.partialContent({
    attributes: ["replace_triggered_by", ...(keepsIgnored ? ["ignore_changes"] : [])],
  });
  return base ? { ...base, body: mergeBodies(base.body, remainder) } : { ...override, body: remainder };
}

/** Blocks of one type replace all of the base's, except `lifecycle`, which merges argument by argument. */
function mergeBlocks(base: readonly Block[], override: readonly Block[]): Block[] {
  const replaced = new Set(override.map(effectiveType));
  const lifecycle = base.find((block) => block.type === "lifecycle");
  const merged = override.map((block) => (block.type === "lifecycle" ? mergeLifecycle(lifecycle, block) : block));
  return [...base.filter((block) => !replaced.has(effectiveType(block))), ...merged];
}

export function mergeBodies(base: Body, override: Body): Body {
  function merge(schema: BodySchema, under: BodyContent, over: BodyContent): BodyContent {
    const attributes = new Map([...under.attributes, ...over.attributes]);
    const missing = missingArguments(schema, attributes, base.range);
    return {
      attributes,
      blocks: mergeBlocks(under.blocks, over.blocks),
      diagnostics: [...under.diagnostics, ...over.diagnostics, ...missing],
    };
  }
  const nothingRequired = (schema: BodySchema): BodySchema => ({ ...schema, required: [] });
  const isBlock = (item: Attribute | Block): item is Block => "body" in item;
  const nameOf = (item: Attribute | Block): string => (isBlock(item) ? effectiveType(item) : item.name);

  return {
    range: base.range,
    content: (schema) =>
      merge(schema, base.content(nothingRequired(schema)), override.content(nothingRequired(schema))),
    partialContent(schema) {
      const under = base.partialContent(nothingRequired(schema));
      const over = override.partialContent(nothingRequired(schema));
      return { ...merge(schema, under, over), remainder: mergeBodies(under.remainder, over.remainder) };
    },
    justAttributes: () =>
      merge({}, { ...base.justAttributes(), blocks: [] }, { ...override.justAttributes(), blocks: [] }),
    items() {
      const replaced = new Set(override.items().map(nameOf));
      return [...base.items().filter((item) => !replaced.has(nameOf(item))), ...override.items()];
    },
  };
}
