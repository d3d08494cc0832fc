import { collectionValue, sharedType } from "./collection.ts";
import { goQuote } from "./go-quote.ts";
import { describeMismatch } from "./mismatch.ts";
import { formatNumber, parseNumber } from "./number.ts";
import { formatPath } from "./path.ts";
import type { Path } from "./path.ts";
import { knownLength, lengthBetween, lengthBounds, refinedValue } from "./refinement.ts";
import { DYNAMIC, holdsDynamic, innerTypes, mapInnerTypes, memberType, typesEqual, withoutOptional } from "./type.ts";
import type { CollectionType, ObjectType, Type } from "./type.ts";
import { canConvert, elementTypeFor, unify } from "./unify.ts";
import {
  boolValue,
  isMapping,
  isSequence,
  mark,
  nullValue,
  numberValue,
  objectValue,
  stringValue,
  tupleValue,
  unknownValue,
  unmark,
} from "./value.ts";
import type { MappingValue, SequenceValue, StringValue, UnknownValue, Value } from "./value.ts";

/** A value, or its encoded form, does not fit a type. The message never holds the value. */
export class ConversionError extends Error {
  /** Where in the value the fault is. */
  readonly path: Path;

  constructor(message: string, path: Path = []) {
    super(message);
    this.path = path;
  }

  /** The message, after the path if there is one. */
  describe(): string {
    return this.path.length === 0 ? this.message : `${formatPath(this.path).replace(/^\./, "")}: ${this.message}`;
  }
}

/** Puts `step` in front of a caught `ConversionError`'s path, so that paths cost nothing until there is a fault. */
export function within(step: string | number, thrown: unknown): unknown {
  return thrown instanceof ConversionError ? new ConversionError(thrown.message, [step, ...thrown.path]) : thrown;
}

/** Marks and unknowns are kept. Where `type` is dynamic, the value keeps its own type. */
export function convert(value: Value, type: Type): Value {
  if (alreadyFits(value, withoutOptional(type))) return value;
  if (!canConvert(value.type, type)) throw new ConversionError(describeMismatch(value.type, type));
  return mark(convertContents(value, type), value.marks);
}

/** Undefined where `convert` would throw. */
export function tryConvert(value: Value, type: Type): Value | undefined {
  try {
    return convert(value, type);
  } catch (thrown) {
    if (thrown instanceof ConversionError) return undefined;
    throw thrown;
  }
}

function alreadyFits({ type }: Value, wanted: Type): boolean {
  if (wanted.kind === "dynamic" || typesEqual(type, wanted)) return true;
  return "element" in wanted && wanted.kind === type.kind && wanted.element.kind === "dynamic";
}

function convertMember(value: Value, type: Type, step: string | number): Value {
  try {
    return alreadyFits(value, type) ? value : mark(convertContents(value, type), value.marks);
  } catch (thrown) {
    throw within(step, thrown);
  }
}

/** As in Terraform, a null that is moved into an object, a set or another list is no longer sensitive. */
function bareIfNull(member: Value): Value {
  return member.kind === "null" ? unmark(member) : member;
}

/** The types are known to be compatible. */
function convertContents(value: Value, type: Type): Value {
  switch (value.kind) {
    case "null":
      return nullValue(settledType(value.type, withoutOptional(type)));
    case "unknown":
      return convertUnknown(value, settledType(value.type, withoutOptional(type)));
    case "bool":
      return stringValue(String(value.value));
    case "number":
      return stringValue(formatNumber(value.value));
    case "string":
      return type.kind === "bool"
        ? parseBool(value)
        : numberValue(parseNumber(value.value) ?? refuse("a number is required"));
    default:
      if (type.kind === "object" && isMapping(value)) return toObject(value, type);
      if (type.kind === "tuple" && isSequence(value)) {
        return tupleValue(value.items.map((item, i) => convertMember(item, type.elements[i]!, i)));
      }
      return toCollection(value, type as CollectionType);
  }
}

function refuse(message: string): never {
  throw new ConversionError(message);
}

function parseBool({ value: text, marks }: StringValue): Value {
  if (text === "true" || text === "1") return boolValue(true);
  if (text === "false" || text === "0") return boolValue(false);
  const lower = text.toLowerCase();
  const hint =
    marks === 0 && (lower === "true" || lower === "false") ? `; to convert from string, use lowercase "${lower}"` : "";
  return refuse(`a bool is required${hint}`);
}

/** `to`, with its dynamic parts filled in from `from`. */
function settledType(from: Type, to: Type): Type {
  if (to.kind === "dynamic") return from;
  if (from.kind === "dynamic" || !holdsDynamic(to)) return to;
  return mapInnerTypes(to, (inner, step) => {
    if ("element" in from) return settledType(from.element, inner);
    if ("element" in to) return settledType(unify(innerTypes(from)) ?? DYNAMIC, inner);
    return settledType(memberType(from, step) ?? DYNAMIC, inner);
  });
}

function convertUnknown(value: UnknownValue, type: Type): Value {
  const notNull = value.refinement?.notNull;
  if (!("element" in type) || value.type.kind === "dynamic")
    return unknownValue(type, notNull ? { notNull } : undefined);
  const [min, max] = lengthBounds(value);
  return refinedValue(type, { notNull, ...lengthBetween(type.kind === "set" ? Math.min(min, 1) : min, max) });
}

function toObject(value: MappingValue, type: ObjectType): Value {
  const entries = new Map<string, Value>();
  for (const [name, wanted] of type.attributes) {
    const given = value.entries.get(name);
    if (!given && !type.optional?.has(name)) refuse(`map has no element for required attribute ${goQuote(name)}`);
    if (given && value.kind === "map" && !canConvert(given.type, wanted)) {
      refuse(
        `map element type is incompatible with attribute ${goQuote(name)}: ${describeMismatch(given.type, wanted)}`,
      );
    }
    entries.set(name, given ? bareIfNull(convertMember(given, wanted, name)) : nullValue(withoutOptional(wanted)));
  }
  return objectValue(entries, withoutOptional(type));
}

function toCollection(value: SequenceValue | MappingValue, type: CollectionType): Value {
  const from = value.type;
  const element = "element" in from ? type.element : elementTypeFor(from, type);
  if (!element) refuse(describeMismatch(from, type));
  const target = { kind: type.kind, element: element.kind === "dynamic" && "element" in from ? from.element : element };
  if (type.kind === "list" && knownLength(value) === undefined) return unknownValue(withoutOptional(target));

  const keys = isMapping(value) ? [...value.entries.keys()] : undefined;
  const convertAll = (members: readonly Value[], wanted: Type): Value[] =>
    members.map((member, i) => convertMember(member, wanted, keys?.[i] ?? i));
  let members = convertAll(isMapping(value) ? [...value.entries.values()] : value.items, element);
  if (type.kind === "set" || value.kind === "list") members = members.map(bareIfNull);
  // Under a constraint such as list(map(any)), each member has settled on a type of its own.
  if (holdsDynamic(element) && type.kind !== "set" && !sharedType(members)) {
    const types = members.map((member) => member.type);
    const common = unify(types, "element" in from ? "safe" : "unsafe");
    members = convertAll(members, common ?? refuse("cannot find a common base type for all elements"));
  }
  return (
    collectionValue(target, members, keys) ?? refuse(`element types must all match for conversion to ${type.kind}`)
  );
}
