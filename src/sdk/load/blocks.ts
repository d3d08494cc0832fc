/**
 * Arguments that hold `dynamic(...)` or `loose(...)`. They mean exactly what the same does in HCL, so they are rewritten
 * as its blocks and attributes, and its decoder reads them.
 */
import { fail } from "../../base/diagnostics.ts";
import type { SourceRange } from "../../base/source.ts";
import type { Expression, ObjectConstructor } from "../../hcl/ast.ts";
import type { Attribute, BodyBlock } from "../../hcl/body.ts";
import { blockFormOf } from "../../hcl/decode/layout.ts";
import { NativeBody } from "../../hcl/syntax/native-body.ts";
import type { BlockSchema, NestedBlockSchema } from "../../values/schema.ts";

export interface DynamicBlock {
  readonly iterator: Expression;
  readonly collection: Expression;
  readonly content: Expression;
}

type Item = Attribute | BodyBlock;

/** By the expression that each was lowered to, which gives its references, and its value anywhere but in a block. */
export const dynamicBlocks = new WeakMap<Expression, DynamicBlock>();
export const looseValues = new WeakSet<Expression>();

export function needsHclRules(expression: Expression): boolean {
  if (dynamicBlocks.has(expression) || looseValues.has(expression)) return true;
  if (expression.kind === "tuple") return expression.items.some(needsHclRules);
  return expression.kind === "object" && expression.items.some(({ value }) => needsHclRules(value));
}

function attribute(name: string, expression: Expression): Attribute {
  return { name, expression, nameRange: expression.range, range: expression.range };
}

function block(type: string, labels: readonly string[], items: readonly Item[], range: SourceRange): BodyBlock {
  const body = new NativeBody(items, range);
  return { type, labels, body, range, typeRange: range, labelRanges: labels.map(() => range) };
}

function membersOf(name: string, expression: Expression): [string, Expression][] {
  const refuse = (): never =>
    fail(
      "A block cannot be a reference here",
      `Together with dynamic or loose, each "${name}" block is a plain object or a dynamic(...).`,
      expression.range,
    );
  const items: ObjectConstructor["items"] = expression.kind === "object" ? expression.items : refuse();
  return items.map(({ key, value }) => [
    key.kind === "literal" && key.value.kind === "string" ? key.value.value : refuse(),
    value,
  ]);
}

function blocksFor(name: string, expression: Expression, nested: NestedBlockSchema, whole: BlockSchema): BodyBlock[] {
  const { range } = expression;
  const itemsIn = (object: Expression): Item[] =>
    membersOf(name, object).flatMap(([member, value]) => asHclItems(member, value, nested.block, whole));
  const repeated = dynamicBlocks.get(expression);
  if (repeated) {
    const settings = [attribute("for_each", repeated.collection), attribute("iterator", repeated.iterator)];
    return [block("dynamic", [name], [...settings, block("content", [], itemsIn(repeated.content), range)], range)];
  }
  if (expression.kind === "literal" && expression.value.kind === "null") return [];
  if (expression.kind === "tuple") return expression.items.flatMap((item) => blocksFor(name, item, nested, whole));
  if (nested.nesting !== "map") return [block(name, [], itemsIn(expression), range)];
  return membersOf(name, expression).map(([label, value]) => block(name, [label], itemsIn(value), range));
}

function isWrittenAsBlocks(expression: Expression): boolean {
  if (expression.kind === "tuple") return expression.items.length > 0 && expression.items.every(isWrittenAsBlocks);
  return expression.kind === "object" || dynamicBlocks.has(expression);
}

/** `whole` is the schema of the resource, or of the attribute whose block this is in. */
export function asHclItems(name: string, expression: Expression, schema: BlockSchema, whole: BlockSchema): Item[] {
  const nested = schema.blocks.get(name);
  if (nested) return blocksFor(name, expression, nested, whole);
  const declared = schema.attributes.get(name);
  const form = declared && isWrittenAsBlocks(expression) && blockFormOf(declared, whole);
  return form ? blocksFor(name, expression, form, form.block) : [attribute(name, expression)];
}
