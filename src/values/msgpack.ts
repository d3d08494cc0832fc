/** Values as plugins send them. The encoding cannot be read without its type, and does not carry marks. */
import { JsonSyntaxError, MAX_JSON_DEPTH, parseJson, stringifyJson } from "../base/json.ts";
import { countValue } from "./arithmetic.ts";
import { collectionValue } from "./collection.ts";
import { ConversionError, convert, within } from "./convert.ts";
import { goQuote } from "./go-quote.ts";
import { typeFromJson, typeToJson } from "./json-codec.ts";
import { MsgpackReader, MsgpackWriter } from "./msgpack-wire.ts";
import {
  compareNumbers,
  formatNumber,
  fromBigInt,
  fromDouble,
  isInfinite,
  parseNumber,
  toBigInt,
  toDouble,
} from "./number.ts";
import type { Num } from "./number.ts";
import { refinedValue, stablePrefix } from "./refinement.ts";
import { conformsTo, memberType, withoutOptional } from "./type.ts";
import type { CollectionType, ObjectType, Type } from "./type.ts";
import {
  boolValue,
  normalize,
  nullValue,
  numberValue,
  objectValue,
  orderedObjectValue,
  stringValue,
  tupleValue,
  unknownValue,
} from "./value.ts";
import type { Refinement, Value } from "./value.ts";

const PLAIN_UNKNOWN = 0;
const REFINED_UNKNOWN = 12;
const REFINEMENT_KEYS = { notNull: 1, prefix: 2, min: 3, max: 4, minLength: 5, maxLength: 6 } as const;
/** Plugins refuse a refinement of more than 1,024 bytes. */
const MAX_REFINEMENT_BYTES = 1024;
const MAX_PREFIX_LENGTH = 255;

/** Throws `ConversionError` if the value cannot be converted to the type. */
export function encodeMsgpack(value: Value, type: Type): Uint8Array {
  const writer = new MsgpackWriter();
  write(writer, conformsTo(value.type, type) ? value : convert(value, type), type);
  return writer.bytes();
}

function write(writer: MsgpackWriter, value: Value, type: Type): void {
  if (type.kind === "dynamic" && value.type.kind !== "dynamic") {
    writer.arrayHeader(2);
    writer.binary(Buffer.from(stringifyJson(typeToJson(value.type))));
    type = value.type;
  }
  switch (value.kind) {
    case "null":
      return writer.nil();
    case "unknown":
      return writeUnknown(writer, type.kind === "dynamic" ? undefined : value.refinement);
    case "string":
      return writer.string(value.value);
    case "bool":
      return writer.bool(value.value);
    case "number":
      return writeNumber(writer, value.value);
    case "list":
    case "set":
    case "tuple":
      writer.arrayHeader(value.items.length);
      return value.items.forEach((item, i) => write(writer, item, memberType(type, i)!));
    case "map":
    case "object":
      writer.mapHeader(value.entries.size);
      return value.entries.forEach((entry, key) => {
        writer.string(key);
        write(writer, entry, memberType(type, key)!);
      });
  }
}

function writeNumber(writer: MsgpackWriter, number: Num): void {
  if (typeof number === "number") return isInfinite(number) ? writer.double(number) : writer.integer(number);
  const integer = toBigInt(number);
  if (integer !== undefined && BigInt.asIntN(64, integer) === integer) return writer.integer(integer);
  const double = toDouble(number);
  if (integer === undefined && compareNumbers(fromDouble(double), number) === 0) return writer.double(double);
  writer.string(formatNumber(number));
}

function writeUnknown(writer: MsgpackWriter, refinement: Refinement | undefined): void {
  const body = refinement && encodeRefinement(refinement);
  if (body && body.length > 1 && body.length <= MAX_REFINEMENT_BYTES) writer.extension(REFINED_UNKNOWN, body);
  else writer.extension(PLAIN_UNKNOWN, Uint8Array.of(0));
}

function encodeRefinement(refinement: Refinement): Uint8Array {
  const names = (Object.keys(REFINEMENT_KEYS) as (keyof Refinement)[]).filter(
    (name) => refinement[name] || (name === "maxLength" && refinement[name] === 0),
  );
  const writer = new MsgpackWriter();
  writer.mapHeader(names.length);
  for (const name of names) {
    writer.integer(REFINEMENT_KEYS[name]);
    const fact = refinement[name]!;
    if (typeof fact === "boolean") writer.bool(false);
    else if (typeof fact === "number") writer.integer(fact);
    else if (typeof fact === "string") {
      writer.string(fact.length > MAX_PREFIX_LENGTH ? stablePrefix(fact.slice(0, MAX_PREFIX_LENGTH)) : fact);
    } else {
      writer.arrayHeader(2);
      writeNumber(writer, fact.value);
      writer.bool(fact.inclusive);
    }
  }
  return writer.bytes();
}

/** Throws `ConversionError` if the bytes are not a value of the type. */
export function decodeMsgpack(bytes: Uint8Array, type: Type): Value {
  const reader = new MsgpackReader(bytes);
  const value = read(reader, type, 0);
  if (!reader.atEnd()) throw new ConversionError("there are more bytes after the encoded value");
  return value;
}

function read(reader: MsgpackReader, type: Type, depth: number): Value {
  if (reader.takeNil()) return nullValue(withoutOptional(type));
  const extension = reader.takeExtension();
  if (extension) {
    const refined = extension.code === REFINED_UNKNOWN && extension.body.length > 1;
    const settled = withoutOptional(type);
    return refined ? readRefined(new MsgpackReader(extension.body), settled) : unknownValue(settled);
  }
  if (depth > MAX_JSON_DEPTH) throw new ConversionError(`nested more than ${MAX_JSON_DEPTH} levels deep`);
  switch (type.kind) {
    case "string":
      return stringValue(reader.string());
    case "bool":
      return boolValue(reader.bool());
    case "number": {
      const number = readNumber(reader);
      return typeof number === "number" ? countValue(number) : numberValue(number);
    }
    case "dynamic":
      if (reader.arrayHeader() !== 2) throw new ConversionError("a type and a value are required");
      return read(reader, parseType(reader.string()), depth + 1);
    case "tuple":
      if (reader.arrayHeader() !== type.elements.length) {
        throw new ConversionError(`a tuple of length ${type.elements.length} is required`);
      }
      return tupleValue(type.elements.map((inner, i) => readMember(reader, inner, i, depth)));
    case "object":
      return readObject(reader, type, depth);
    default:
      return readCollection(reader, type, depth);
  }
}

function readMember(reader: MsgpackReader, type: Type, step: string | number, depth: number): Value {
  try {
    return read(reader, type, depth + 1);
  } catch (thrown) {
    throw within(step, thrown);
  }
}

function readNumber(reader: MsgpackReader): Num {
  const raw = reader.number();
  if (typeof raw === "bigint") return fromBigInt(raw);
  const number = typeof raw === "string" ? parseNumber(raw) : Number.isNaN(raw) ? undefined : fromDouble(raw);
  if (number === undefined) throw new ConversionError("number is required");
  return number;
}

function parseType(text: string): Type {
  try {
    return typeFromJson(parseJson(text));
  } catch (thrown) {
    throw thrown instanceof JsonSyntaxError ? new ConversionError(`invalid type: ${thrown.message}`) : thrown;
  }
}

function readObject(reader: MsgpackReader, type: ObjectType, depth: number): Value {
  const entries = new Map<string, Value>();
  const names = type.attributes.keys();
  let inOrder = true;
  for (let left = reader.mapHeader(); left > 0; left--) {
    // Plugins write the attributes in order, though they need not.
    const expected = names.next().value;
    const name = expected !== undefined && reader.takeString(expected) ? expected : reader.string();
    inOrder &&= name === expected;
    const inner = type.attributes.get(name);
    if (!inner) throw new ConversionError(`unsupported attribute ${goQuote(name)}`);
    entries.set(name, readMember(reader, inner, name, depth));
  }
  if (entries.size < type.attributes.size) {
    const missing = [...type.attributes.keys()].find((name) => !entries.has(name))!;
    throw new ConversionError(`attribute ${goQuote(missing)} is required`);
  }
  return inOrder ? orderedObjectValue(entries, type) : objectValue(entries, type);
}

function readCollection(reader: MsgpackReader, type: CollectionType, depth: number): Value {
  const keyed = type.kind === "map";
  const size = keyed ? reader.mapHeader() : reader.arrayHeader();
  const keys: string[] = [];
  const members: Value[] = [];
  for (let i = 0; i < size; i++) {
    if (keyed) keys.push(normalize(reader.string()));
    members.push(readMember(reader, type.element, keys[i] ?? i, depth));
  }
  const value = collectionValue(type, members, keys);
  if (!value) throw new ConversionError(`all ${type.kind} elements must have the same type`);
  return value;
}

function readRefined(reader: MsgpackReader, type: Type): Value {
  const refinement: { -readonly [K in keyof Refinement]: Refinement[K] } = {};
  for (let left = reader.mapHeader(); left > 0; left--) {
    const key = reader.number();
    if (key === REFINEMENT_KEYS.notNull) {
      if (reader.bool()) return nullValue(type);
      refinement.notNull = true;
    } else if (key === REFINEMENT_KEYS.prefix && type.kind === "string") {
      refinement.prefix = reader.string();
    } else if ((key === REFINEMENT_KEYS.min || key === REFINEMENT_KEYS.max) && type.kind === "number") {
      if (reader.arrayHeader() !== 2) throw new ConversionError("a bound must be a number and a bool");
      refinement[key === REFINEMENT_KEYS.min ? "min" : "max"] = { value: readNumber(reader), inclusive: reader.bool() };
    } else if ((key === REFINEMENT_KEYS.minLength || key === REFINEMENT_KEYS.maxLength) && "element" in type) {
      const length = Number(reader.number());
      if (Number.isSafeInteger(length) && length >= 0) {
        refinement[key === REFINEMENT_KEYS.minLength ? "minLength" : "maxLength"] = length;
      }
    } else break; // A kind of refinement that we do not know. Knowing less is always safe.
  }
  return refinedValue(type, refinement);
}
