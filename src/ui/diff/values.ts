/** Compares two values of one type. */
import { JsonSyntaxError, parseJson } from "../../base/json.ts";
import { ConversionError } from "../../values/convert.ts";
import { goQuote } from "../../values/go-quote.ts";
import { impliedJsonValue } from "../../values/json-codec.ts";
import { formatNumber } from "../../values/number.ts";
import { DYNAMIC } from "../../values/type.ts";
import type { Type } from "../../values/type.ts";
import { isMapping, isSequence, nullValue, unmarkDeep } from "../../values/value.ts";
import type { Value } from "../../values/value.ts";
import { align } from "./align.ts";
import { containerOp, diffAt, itemsAsSet, itemsByContent, itemsByPosition } from "./pair.ts";
import { hasSensitiveSide, member, memberNames, sensitiveSides, unlessNull, pairWithoutNulls } from "./pair.ts";
import type { Pair } from "./pair.ts";
import type { DiffNode, Op } from "./tree.ts";

export function diffValue(given: Pair, type: Type): DiffNode {
  // Behind a sensitive or unknown value, Terraform takes every schema for an old one.
  const again = (other: Pair): DiffNode => diffValue({ ...other, legacy: true }, type);
  const pair = given.legacy ? emptyAsNull(given) : given;
  const hidden = diffSensitive(given, again) ?? diffUnknown(pair, again);
  if (hidden) return hidden;

  switch (type.kind) {
    case "dynamic":
      return diffUntyped({ before: pair.before, after: pair.after, replacing: [], legacy: false });
    case "object": {
      const members = [...type.attributes].flatMap(([name, attributeType]) => {
        const attribute = pairWithoutNulls(member(pair, name));
        return attribute.before || attribute.after ? [[name, diffValue(attribute, attributeType)] as const] : [];
      });
      return diffMapping(pair, "object", members);
    }
    case "map":
      return diffMembers(pair, "map", (entry) => diffValue(entry, type.element));
    case "tuple": {
      const items = itemsByPosition(pair).map((item, i) => diffValue(item, type.elements[i] ?? DYNAMIC));
      return diffSequence(pair, "list", items);
    }
    case "list":
    case "set": {
      const pairs = type.kind === "list" ? itemsByContent(pair) : itemsAsSet(pair);
      const items = pairs.map((item) => diffValue(item, type.element));
      return diffSequence(pair, type.kind, items);
    }
    default:
      return diffScalar(pair);
  }
}

const isEmptyText = (value: Value | undefined): boolean => value?.kind === "string" && value.value === "";

function emptyAsNull(pair: Pair): Pair {
  if (!isEmptyText(pair.before) && !isEmptyText(pair.after)) return pair;
  const convert = (value: Value | undefined): Value | undefined => {
    if (!value || !isEmptyText(value)) return value;
    return pair.nullIsAbsent ? undefined : nullValue(value.type);
  };
  return { ...pair, before: convert(pair.before), after: convert(pair.after) };
}

export function diffSensitive(pair: Pair, compare: (pair: Pair) => DiffNode, isBlock = false): DiffNode | undefined {
  if (!hasSensitiveSide(pair)) return undefined;
  const [was, is] = sensitiveSides(pair);
  const [before, after] = [pair.before && unmarkDeep(pair.before), pair.after && unmarkDeep(pair.after)];
  const bare = { ...pair, before, after, marked: undefined };
  const contents = compare(bare).op;
  const seen = pair.legacy ? emptyAsNull(bare) : bare;
  const remarked = contents === "none" && was !== is && (seen.before ?? seen.after);
  return diffAt(pair, remarked ? "update" : contents, { kind: "sensitive", was, is, contents, isBlock });
}

export function diffUnknown(pair: Pair, compare: (pair: Pair) => DiffNode): DiffNode | undefined {
  if (pair.after?.kind !== "unknown") return undefined;
  const before = unlessNull(pair.before) && compare({ ...pair, after: undefined });
  return diffAt(pair, before ? "update" : "create", { kind: "unknown", before });
}

export function diffMapping(
  pair: Pair,
  kind: "object" | "map",
  members: (readonly [string, DiffNode])[],
  nested = false,
): DiffNode {
  const diffs = members.map(([, diff]) => diff);
  return diffAt(pair, containerOp(pair, diffs), { kind, nested, members });
}

export function diffMembers(
  pair: Pair,
  kind: "object" | "map",
  compare: (pair: Pair) => DiffNode,
  nested = false,
): DiffNode {
  const members = memberNames(pair).map((name) => [name, compare(member(pair, name))] as const);
  return diffMapping(pair, kind, members, nested);
}

export function diffSequence(pair: Pair, kind: "list" | "set", items: DiffNode[], nested = false): DiffNode {
  return diffAt(pair, containerOp(pair, items), { kind, nested, items });
}

function isStructure(kind: string | undefined): boolean {
  return kind === "object" || kind === "list";
}

function jsonKind(value: Value | undefined): string | undefined {
  if (!value || value.kind === "null") return undefined;
  return isMapping(value) ? "object" : isSequence(value) ? "list" : value.kind;
}

/** With no schema to go by, values are taken as JSON has them: objects, lists and scalars. */
export function diffUntyped(pair: Pair): DiffNode {
  const hidden = diffSensitive(pair, diffUntyped) ?? diffUnknown(pair, diffUntyped);
  if (hidden) return hidden;
  const was = jsonKind(pair.before);
  const is = jsonKind(pair.after);
  const bothThere = (was && is) || (pair.before && pair.after && [was, is].some(isStructure));
  if (bothThere && was !== is) return retyped(pair, diffUntyped);
  if ((was ?? is) === "object") return diffMembers(pair, "object", diffUntyped);
  return (was ?? is) === "list" ? diffSequence(pair, "list", itemsByContent(pair).map(diffUntyped)) : diffScalar(pair);
}

function retyped(pair: Pair, compare: (pair: Pair) => DiffNode): DiffNode {
  const [before, after] = [compare({ ...pair, after: undefined }), compare({ ...pair, before: undefined })];
  return { op: "update", forces: false, kind: "retyped", before, after };
}

function scalarText(value: Value | undefined): string {
  if (value?.kind === "string") return goQuote(value.value);
  if (value?.kind === "number") return formatNumber(value.value);
  return value?.kind === "bool" ? String(value.value) : "null";
}

function diffScalar(pair: Pair): DiffNode {
  const before = scalarText(pair.before);
  const after = scalarText(pair.after);
  const op = !pair.before !== !pair.after ? (pair.before ? "delete" : "create") : before === after ? "none" : "update";
  return diffText(pair, op) ?? diffAt(pair, op, { kind: "scalar", before, after });
}

const mayHaveStructure = (value: Value | undefined): boolean =>
  value?.kind === "string" && /^[{[]|\n/.test(value.value);

/** Strings that hold JSON or several lines are shown by their structure. */
function diffText(pair: Pair, op: Op): DiffNode | undefined {
  if (!mayHaveStructure(pair.before) && !mayHaveStructure(pair.after)) return undefined;
  const [before, after] = [pair.before, pair.after].map((side) => (side?.kind === "string" ? side.value : undefined));
  const [beforeJson, afterJson] = [embeddedJson(before), embeddedJson(after)];
  if (op === "update" && !beforeJson !== !afterJson) return retyped(pair, diffScalar);
  if (beforeJson ?? afterJson) {
    const inner = diffUntyped({ before: beforeJson, after: afterJson, replacing: [], legacy: false });
    return diffAt(pair, op, { kind: "json", inner, whitespaceOnly: op === "update" && inner.op === "none" });
  }
  if (!before?.includes("\n") && !after?.includes("\n")) return undefined;

  const linesOf = (text: string | undefined): string[] =>
    text === undefined ? [] : (text.includes("\n") ? text.trim() : text).split("\n");
  const [had, has] = [linesOf(before), linesOf(after)];
  if (op !== "update") {
    return diffAt(pair, op, { kind: "lines", lines: (op === "create" ? has : had).map((line) => ["none", line]) });
  }
  const lines = align(had, has).map(([i, j]): [Op, string] =>
    i === undefined ? ["create", has[j!]!] : [j === undefined ? "delete" : "none", had[i]!],
  );
  return diffAt(pair, op, { kind: "lines", lines });
}

export function embeddedJson(text: string | undefined): Value | undefined {
  if (!text?.startsWith("{") && !text?.startsWith("[")) return undefined;
  try {
    return impliedJsonValue(parseJson(text));
  } catch (thrown) {
    if (thrown instanceof JsonSyntaxError || thrown instanceof ConversionError) return undefined;
    throw thrown;
  }
}
