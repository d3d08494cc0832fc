/**
 * Typed values that may be null, unknown, sensitive or ephemeral.
 *
 * Values are immutable and made only here. Each carries `flags` that summarise everything inside it, so
 * asking whether a large collection is wholly known or holds a secret costs nothing.
 *
 * The busiest loops over entries use `forEach`: until V8 optimises a loop, which a run is often too short for,
 * `for (const [key, entry] of map)` makes five objects a turn.
 */
import type { Num } from "./number.ts";
import { BOOL, listType, mapType, NUMBER, setType, sortedMap, STRING, tupleType, typesEqual } from "./type.ts";
import type { Entries, ObjectType, Type } from "./type.ts";

/** A bit set of `SENSITIVE`, `EPHEMERAL` and `INHERITED`. */
export type Marks = number;
export const SENSITIVE: Marks = 1;
export const EPHEMERAL: Marks = 2;
/** From another root's sensitive output, which Terraform passes unmarked. It hides a value, and is never stored. */
export const INHERITED: Marks = 4;
/** The marks that forbid some uses of a value. */
export const RESTRICTING: Marks = SENSITIVE | EPHEMERAL;
/** The marks for which a value is shown as sensitive. */
export const CONCEALING: Marks = SENSITIVE | INHERITED;
const ALL_MARKS = SENSITIVE | EPHEMERAL | INHERITED;
const HOLDS_UNKNOWN = 8;
const CHARACTERS_PER_VALUE = 64;

interface Common {
  readonly type: Type;
  /** The marks on this value itself. */
  readonly marks: Marks;
  readonly flags: number;
}

/** What is already certain about an unknown value. Ignoring it is always safe. */
export interface Refinement {
  readonly notNull?: boolean;
  readonly prefix?: string;
  readonly min?: { readonly value: Num; readonly inclusive: boolean };
  readonly max?: { readonly value: Num; readonly inclusive: boolean };
  readonly minLength?: number;
  readonly maxLength?: number;
}

export interface NullValue extends Common {
  readonly kind: "null";
}
export interface UnknownValue extends Common {
  readonly kind: "unknown";
  readonly refinement?: Refinement;
}
export interface StringValue extends Common {
  readonly kind: "string";
  readonly value: string;
}
export interface NumberValue extends Common {
  readonly kind: "number";
  readonly value: Num;
  /** For a plain number, the bits that `calculate` gives it, if fewer than a literal has. */
  readonly precision?: number;
}
export interface BoolValue extends Common {
  readonly kind: "bool";
  readonly value: boolean;
}
interface Collection extends Common {
  /** As `sizeOf` gives it. */
  readonly size: number;
  /** How many collections lie inside each other here, this one included. */
  readonly depth: number;
}
type Summary = Pick<Collection, "flags" | "size" | "depth">;
export interface SequenceValue extends Collection {
  readonly kind: "list" | "set" | "tuple";
  readonly items: readonly Value[];
}
export interface MappingValue extends Collection {
  readonly kind: "map" | "object";
  /** In key order. */
  readonly entries: ReadonlyMap<string, Value>;
}

export type Value = NullValue | UnknownValue | StringValue | NumberValue | BoolValue | SequenceValue | MappingValue;

export const TRUE: BoolValue = { kind: "bool", type: BOOL, marks: 0, flags: 0, value: true };
export const FALSE: BoolValue = { kind: "bool", type: BOOL, marks: 0, flags: 0, value: false };

export function nullValue(type: Type): NullValue {
  return { kind: "null", type, marks: 0, flags: 0 };
}

export function unknownValue(type: Type, refinement?: Refinement): UnknownValue {
  return { kind: "unknown", type, marks: 0, flags: HOLDS_UNKNOWN, refinement };
}

/** Strings are held well formed, in Unicode normal form C. */
export function normalize(text: string): string {
  return /[\u0300-\uffff]/.test(text) ? text.replace(/\p{Surrogate}/gu, "\ufffd").normalize("NFC") : text;
}

export function stringValue(text: string): StringValue {
  return { kind: "string", type: STRING, marks: 0, flags: 0, value: normalize(text) };
}

export function numberValue(value: Num): NumberValue {
  return { kind: "number", type: NUMBER, marks: 0, flags: 0, value };
}

export function boolValue(value: boolean): BoolValue {
  return value ? TRUE : FALSE;
}

/** How many values this one would be if it were written out, with each shared part repeated. Long strings count more. */
export function sizeOf(value: Value): number {
  if (value.kind === "string") return 1 + Math.floor(value.value.length / CHARACTERS_PER_VALUE);
  return "size" in value ? value.size : 1;
}

function summarize(children: { forEach(visit: (child: Value) => void): void }): Summary {
  const summary = { flags: 0, size: 1, depth: 1 };
  children.forEach((child) => {
    summary.flags |= child.flags;
    summary.size += sizeOf(child);
    if ("depth" in child && child.depth >= summary.depth) summary.depth = child.depth + 1;
  });
  return summary;
}

function sequence(kind: SequenceValue["kind"], type: Type, items: readonly Value[]): SequenceValue {
  const { flags, size, depth } = summarize(items);
  return { kind, type, marks: 0, flags, size, depth, items };
}

function mapping(kind: MappingValue["kind"], type: Type, entries: MappingValue["entries"]): MappingValue {
  const { flags, size, depth } = summarize(entries);
  return { kind, type, marks: 0, flags, size, depth, entries };
}

/** Every item must already have the type `element`. */
export function listValue(element: Type, items: readonly Value[]): SequenceValue {
  return sequence("list", listType(element), items);
}

/** For items that are already unmarked, distinct and in set order. Anything else goes through `setValue`. */
export function orderedSetValue(element: Type, items: readonly Value[]): SequenceValue {
  return sequence("set", setType(element), items);
}

export function tupleValue(items: readonly Value[]): SequenceValue {
  return sequence("tuple", tupleType(items.map((item) => item.type)), items);
}

/** Every entry must already have the type `element`. */
export function mapValue(element: Type, given: Entries<Value>): MappingValue {
  return mapping("map", mapType(element), sortedMap(given));
}

/** `likely` is reused as the value's type when it fits exactly, so that instances of one schema share it. */
export function objectValue(given: Entries<Value>, likely?: Type): MappingValue {
  return orderedObjectValue(sortedMap(given), likely);
}

/** For entries that are already in key order, as when they are another object's with some replaced. */
export function orderedObjectValue(entries: MappingValue["entries"], likely?: Type): MappingValue {
  return mapping("object", likely && fits(entries, likely) ? likely : typeOfObject(entries), entries);
}

function typeOfObject(entries: MappingValue["entries"]): ObjectType {
  const attributes = new Map<string, Type>();
  entries.forEach((value, name) => attributes.set(name, value.type));
  return { kind: "object", attributes, optional: undefined };
}

function fits(entries: MappingValue["entries"], type: Type): boolean {
  if (type.kind !== "object" || type.optional) return false;
  let fitting = type.attributes.size === entries.size;
  entries.forEach((value, name) => {
    const expected = fitting && type.attributes.get(name);
    fitting = expected ? typesEqual(expected, value.type) : false;
  });
  return fitting;
}

export function isSequence(value: Value): value is SequenceValue {
  return value.kind === "list" || value.kind === "set" || value.kind === "tuple";
}

export function isMapping(value: Value): value is MappingValue {
  return value.kind === "map" || value.kind === "object";
}

export function isWhollyKnown(value: Value): boolean {
  return (value.flags & HOLDS_UNKNOWN) === 0;
}

/** The marks on this value or on anything inside it. */
export function deepMarks(value: Value): Marks {
  return value.flags & ALL_MARKS;
}

/** Adds marks to those the value has. */
export function mark<V extends Value>(value: V, marks: Marks): V {
  return (marks & ~value.marks) === 0 ? value : { ...value, marks: value.marks | marks, flags: value.flags | marks };
}

/** Removes the value's own marks, and leaves those inside it. */
export function unmark<V extends Value>(value: V): V {
  if (value.marks === 0) return value;
  const inside = summarize(isSequence(value) ? value.items : isMapping(value) ? value.entries : []).flags;
  return { ...value, marks: 0, flags: inside | (value.flags & HOLDS_UNKNOWN) };
}

export function unmarkDeep<V extends Value>(value: V): V {
  if (deepMarks(value) === 0) return value;
  const bare = { ...value, marks: 0, flags: value.flags & HOLDS_UNKNOWN };
  if (isSequence(value)) return { ...bare, items: value.items.map(unmarkDeep) };
  if (!isMapping(value)) return bare;
  return { ...bare, entries: new Map(Array.from(value.entries, ([key, entry]) => [key, unmarkDeep(entry)])) };
}

/** The named member of a known map or object. */
export function attributeOf(value: Value, name: string): Value | undefined {
  return isMapping(value) ? value.entries.get(name) : undefined;
}

/** The named member's text, if it is a known string. */
export function stringAttribute(value: Value, name: string): string | undefined {
  const attribute = attributeOf(value, name);
  return attribute?.kind === "string" ? attribute.value : undefined;
}
