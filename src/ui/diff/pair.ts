/** The two sides of one place in a change, and the ways of stepping into both at once. */
import { compareStrings } from "../../base/text.ts";
import { formatNumber } from "../../values/number.ts";
import type { Path } from "../../values/path.ts";
import { isMapping, isSequence, SENSITIVE } from "../../values/value.ts";
import type { Value } from "../../values/value.ts";
import { align } from "./align.ts";
import type { DiffNode, Op, DiffShape } from "./tree.ts";

export interface Pair {
  /** Undefined where there is nothing, which is not the same as an explicit null. */
  readonly before: Value | undefined;
  readonly after: Value | undefined;
  /** What is left of the paths that force replacement. */
  readonly replacing: readonly Path[];
  /** The schema may come from the old plugin SDK, which cannot tell an empty string from null. */
  readonly legacy: boolean;
  /** An attribute that is null was not set. A null in a list or map is a member like any other. */
  readonly nullIsAbsent?: boolean;
  /** Which sides are sensitive, if any. Kept here where a null was taken for absent and lost its mark. */
  readonly marked?: readonly [before: boolean, after: boolean] | undefined;
}

export function unlessNull(value: Value | undefined): Value | undefined {
  return value?.kind === "null" ? undefined : value;
}

export function pairWithoutNulls(pair: Pair): Pair {
  const before = unlessNull(pair.before);
  const after = unlessNull(pair.after);
  const marked = (before && after) || !hasSensitiveSide(pair) ? undefined : sensitiveSides(pair);
  return { before, after, replacing: pair.replacing, legacy: pair.legacy, nullIsAbsent: true, marked };
}

export function isSensitive(value: Value | undefined): boolean {
  return value !== undefined && (value.marks & SENSITIVE) !== 0;
}

export function hasSensitiveSide({ before, after, marked }: Pair): boolean {
  return isSensitive(before) || isSensitive(after) || marked !== undefined;
}

export function sensitiveSides({ before, after, marked }: Pair): readonly [was: boolean, is: boolean] {
  return [isSensitive(before) || marked?.[0] === true, isSensitive(after) || marked?.[1] === true];
}

export function forcesReplacement({ replacing }: Pair): boolean {
  return replacing.some((path) => path.length === 0);
}

export function diffAt(pair: Pair, op: Op, shape: DiffShape): DiffNode {
  return { op, forces: forcesReplacement(pair), ...shape };
}

/** What happens to a container, given what happens to its members. */
export function containerOp({ before, after }: Pair, members: Iterable<DiffNode>): Op {
  const had = unlessNull(before);
  if (!had !== !unlessNull(after)) return had ? "delete" : "create";
  for (const { op } of members) if (op !== "none") return "update";
  return "none";
}

function below({ replacing }: Pair, step: string | number | undefined): readonly Path[] {
  return replacing.length === 0
    ? replacing
    : replacing.filter((path) => path[0] === step && path.length > 0).map((path) => path.slice(1));
}

function entriesOf(value: Value | undefined): ReadonlyMap<string, Value> | undefined {
  return value && isMapping(value) ? value.entries : undefined;
}

export function itemsOrNone(value: Value | undefined): readonly Value[] {
  return value && isSequence(value) ? value.items : [];
}

export function member(pair: Pair, name: string): Pair {
  const before = entriesOf(pair.before)?.get(name);
  const after = entriesOf(pair.after)?.get(name);
  return { before, after, replacing: below(pair, name), legacy: pair.legacy };
}

export function memberNames({ before, after }: Pair): string[] {
  const [had, has] = [entriesOf(before), entriesOf(after)];
  if (!had || !has) return [...((had ?? has)?.keys() ?? [])];
  return [...new Set([...had.keys(), ...has.keys()])].sort(compareStrings);
}

function item(pair: Pair, i: number | undefined, j: number | undefined): Pair {
  const before = i === undefined ? undefined : itemsOrNone(pair.before)[i];
  const after = j === undefined ? undefined : itemsOrNone(pair.after)[j];
  // Inside a list or set, Terraform takes every schema for an old one.
  return { before, after, replacing: below(pair, before ? i : j), legacy: true };
}

export function itemsByPosition(pair: Pair): Pair[] {
  const length = Math.max(itemsOrNone(pair.before).length, itemsOrNone(pair.after).length);
  return Array.from({ length }, (_, i) => item(pair, i, i));
}

/** Lists of one length are compared place by place, unless every old item is still there. */
export function itemsByContent(pair: Pair): Pair[] {
  const [had, has] = [itemsOrNone(pair.before), itemsOrNone(pair.after)];
  if (had.length === 0 || has.length === 0) return itemsByPosition(pair);
  const [before, after] = [had.map(contentKey), has.map(contentKey)];
  const remaining = new Set(after);
  if (before.length === after.length && !before.every((key) => remaining.has(key))) return itemsByPosition(pair);
  const bothObjects = (i: number, j: number): boolean => isMapping(had[i]!) && isMapping(has[j]!);
  return align(before, after, bothObjects).map(([i, j]) => item(pair, i, j));
}

/** A set's members have no identity but their contents: each is kept, removed or added. */
export function itemsAsSet(pair: Pair): Pair[] {
  const [had, has] = [itemsOrNone(pair.before), itemsOrNone(pair.after)];
  if (had.length === 0 || has.length === 0) return itemsByPosition(pair);
  const places = new Map(has.map((value, j) => [contentKey(value), j]));
  const matches = had.map((value) => places.get(contentKey(value)));
  const kept = new Set(matches);
  const added = has.flatMap((_, j) => (kept.has(j) ? [] : [item(pair, undefined, j)]));
  return [...matches.map((j, i) => item(pair, i, j)), ...added];
}

/** Equal for values that read the same in JSON, whatever their types and marks. */
export function contentKey(value: Value): string {
  switch (value.kind) {
    case "null":
    case "unknown":
      return value.kind;
    case "number":
      return formatNumber(value.value);
    case "string":
    case "bool":
      return JSON.stringify(value.value);
    case "map":
    case "object":
      return `{${Array.from(value.entries, ([key, entry]) => `${JSON.stringify(key)}:${contentKey(entry)}`).join()}}`;
    default:
      return `[${value.items.map(contentKey).join()}]`;
  }
}
