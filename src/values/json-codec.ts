/** Values and types in the JSON of state files and plugins. Marks are not part of it. */
import { isJsonArray, isJsonObject, jsonNumber, JsonNumber, setMember } from "../base/json.ts";
import type { Json, JsonObject } from "../base/json.ts";
import { collectionValue } from "./collection.ts";
import { ConversionError, convert, within } from "./convert.ts";
import { goQuote } from "./go-quote.ts";
import { formatNumber, isInfinite, parseNumber } from "./number.ts";
import type { Num } from "./number.ts";
import { typeName } from "./type-name.ts";
import {
  BOOL,
  conformsTo,
  DYNAMIC,
  isPrimitiveType,
  memberType,
  NUMBER,
  objectType,
  STRING,
  tupleType,
  withoutOptional,
} from "./type.ts";
import type { ObjectType, Type } from "./type.ts";
import {
  boolValue,
  normalize,
  nullValue,
  numberValue,
  objectValue,
  orderedObjectValue,
  stringValue,
  tupleValue,
} from "./value.ts";
import type { Value } from "./value.ts";

const NAMED_TYPES = new Map<Json, Type>([STRING, NUMBER, BOOL, DYNAMIC].map((type) => [type.kind, type]));

export function typeToJson(type: Type): Json {
  if (isPrimitiveType(type)) return type.kind;
  if ("element" in type) return [type.kind, typeToJson(type.element)];
  if (type.kind === "tuple") return ["tuple", type.elements.map(typeToJson)];
  if (type.kind !== "object") return type.kind;
  const attributes: Record<string, Json> = {};
  for (const [name, inner] of type.attributes) setMember(attributes, name, typeToJson(inner));
  return type.optional ? ["object", attributes, [...type.optional].sort()] : ["object", attributes];
}

/** Throws `ConversionError`. */
export function typeFromJson(json: Json | undefined): Type {
  const named = NAMED_TYPES.get(json ?? null);
  if (named) return named;
  const [kind, inner, optional = []] = isJsonArray(json) ? json : [];
  if (kind === "list" || kind === "set" || kind === "map") return { kind, element: typeFromJson(inner) };
  if (kind === "tuple" && isJsonArray(inner)) return tupleType(inner.map(typeFromJson));
  if (kind === "object" && isJsonObject(inner) && isJsonArray(optional)) {
    return objectType(mapObject(inner, typeFromJson), new Set(optional.filter((name) => typeof name === "string")));
  }
  throw new ConversionError("invalid type description");
}

function mapObject<T>(object: JsonObject, read: (member: Json, key: string) => T): Map<string, T> {
  const entries = new Map<string, T>();
  for (const key of Object.keys(object)) {
    if (object[key] !== undefined) entries.set(normalize(key), read(object[key], key));
  }
  return entries;
}

/** Arrays are tuples, and the type of `null` is left open. */
export function impliedJsonValue(json: Json): Value {
  if (json === null) return nullValue(DYNAMIC);
  if (isJsonArray(json)) return tupleValue(json.map(impliedJsonValue));
  if (isJsonObject(json)) return objectValue(mapObject(json, impliedJsonValue));
  if (typeof json === "string") return stringValue(json);
  return typeof json === "boolean" ? boolValue(json) : numberValue(numberFromJson(json));
}

function numberFromJson(json: number | JsonNumber): Num {
  if (typeof json === "number" && Number.isSafeInteger(json)) return json;
  const number = parseNumber(numberText(json));
  if (number === undefined) throw new ConversionError("the number is outside the supported range");
  return number;
}

function numberText(json: number | JsonNumber): string {
  return json instanceof JsonNumber ? json.text : String(json);
}

/** Where `type` is dynamic, the result is `{value, type}`. Throws `ConversionError` for an unknown or an infinity. */
export function valueToJson(value: Value, type: Type): Json {
  return encode(conformsTo(value.type, type) ? value : convert(value, type), type);
}

function encode(value: Value, type: Type): Json {
  if (type.kind === "dynamic" && value.type.kind !== "dynamic") {
    return { value: encode(value, value.type), type: typeToJson(value.type) };
  }
  switch (value.kind) {
    case "unknown":
      throw new ConversionError("value is not known");
    case "null":
      return null;
    case "string":
    case "bool":
      return value.value;
    case "number":
      if (isInfinite(value.value)) throw new ConversionError("cannot serialize infinity as JSON");
      return typeof value.value === "number" && value.value !== 0 ? value.value : jsonNumber(formatNumber(value.value));
    case "list":
    case "set":
    case "tuple":
      return value.items.map((item, i) => encodeMember(item, type, i));
    case "map":
    case "object": {
      const object: Record<string, Json> = {};
      value.entries.forEach((entry, key) => setMember(object, key, encodeMember(entry, type, key)));
      return object;
    }
  }
}

function encodeMember(member: Value, container: Type, step: string | number): Json {
  try {
    return encode(member, memberType(container, step)!);
  } catch (thrown) {
    throw within(step, thrown);
  }
}

/** An attribute that the JSON lacks is null. Throws `ConversionError` for anything else that does not fit. */
export function valueFromJson(json: Json, type: Type): Value {
  if (json === null) return nullValue(withoutOptional(type));
  switch (type.kind) {
    case "dynamic":
      if (isJsonObject(json) && json.type !== undefined && json.value !== undefined) {
        return valueFromJson(json.value, typeFromJson(json.type));
      }
      throw new ConversionError('an object with "type" and "value" is required');
    case "string":
      if (typeof json === "string") return stringValue(json);
      if (typeof json === "number" || json instanceof JsonNumber) return stringValue(numberText(json));
      return convert(impliedJsonValue(json), type);
    case "number":
    case "bool":
      return convert(impliedJsonValue(json), type);
    case "object":
      return isJsonObject(json) ? decodeObject(json, type) : required(type);
    case "tuple":
      if (!isJsonArray(json) || json.length !== type.elements.length) return required(type);
      return tupleValue(json.map((item, i) => decodeMember(item, type.elements[i]!, i)));
    case "list":
    case "set": {
      if (!isJsonArray(json)) return required(type);
      const items = json.map((item, i) => decodeMember(item, type.element, i));
      return collectionValue(type, items) ?? required(type);
    }
    case "map": {
      if (!isJsonObject(json)) return required(type);
      const entries = mapObject(json, (member, key) => decodeMember(member, type.element, key));
      return collectionValue(type, [...entries.values()], [...entries.keys()]) ?? required(type);
    }
  }
}

function required(type: Type): never {
  throw new ConversionError(`${typeName(type)} required`);
}

function decodeMember(json: Json, type: Type, step: string | number): Value {
  try {
    return valueFromJson(json, type);
  } catch (thrown) {
    throw within(step, thrown);
  }
}

function decodeObject(json: JsonObject, type: ObjectType): Value {
  for (const name in json) {
    if (!type.attributes.has(name) && json[name] !== undefined) {
      throw new ConversionError(`unsupported attribute ${goQuote(name)}`);
    }
  }
  const entries = new Map<string, Value>();
  type.attributes.forEach((inner, name) => {
    entries.set(name, decodeMember(Object.hasOwn(json, name) ? (json[name] ?? null) : null, inner, name));
  });
  return orderedObjectValue(entries, type);
}
