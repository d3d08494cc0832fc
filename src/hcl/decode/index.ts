/** Reads a body as a provider's schema describes it. Work is cached by the identity of the body and the schema. */
import type { SourceRange } from "../../base/source.ts";
import type { Path } from "../../values/path.ts";
import type { BlockSchema } from "../../values/schema.ts";
import type { Value } from "../../values/value.ts";
import type { Body } from "../body.ts";
import { run } from "../eval/explain.ts";
import type { Scope } from "../scope.ts";
import { layoutOf } from "./layout.ts";
import type { Layout } from "./layout.ts";
import { decodeLayout } from "./values.ts";

/** Throws `DiagnosticError` with every mistake in the body. Without a scope, only constants are allowed. */
export function decodeBody(body: Body, schema: BlockSchema, scope: Scope | undefined): Value {
  if (body.decode) return body.decode(schema, scope);
  const layout = layoutOf(body, schema);
  return run((frame) => decodeLayout(layout, frame), scope, body.range);
}

/** The argument or block that a path into the decoded value came from, or the nearest thing around it. */
export function rangeAt(body: Body, schema: BlockSchema, path: Path): SourceRange {
  return rangeIn(layoutOf(body, schema), path) ?? body.range;
}

function rangeIn(layout: Layout, [name, ...rest]: Path): SourceRange | undefined {
  const argument = layout.arguments.get(String(name));
  const group = layout.groups.get(String(name));
  if (name === undefined || !group) return argument?.attribute.expression.range;

  const { blocks, schema } = group;
  const isSingle = schema.nesting === "single" || schema.nesting === "group";
  const hasKey = !isSingle && (schema.nesting !== "set" || typeof rest[0] === "number");
  const [key, inside] = hasKey ? [rest[0], rest.slice(1)] : [undefined, rest];
  // A set keeps no order, and past a dynamic block no position can be told from the text.
  const found =
    blocks.length === 1
      ? blocks[0]
      : blocks.find(({ block, repetition }, i) => {
          return schema.nesting === "map"
            ? block.labels[0] === key
            : schema.nesting === "list" && (repetition ?? i === key);
        });
  return (found && rangeIn(found.content, inside)) ?? (found ?? blocks[0])?.block.range;
}
