/** The small messages that many calls share. Field numbers are the same in protocols 5 and 6. */
import { fail } from "../../../base/diagnostics.ts";
import type { Diagnostic } from "../../../base/diagnostics.ts";
import { JsonSyntaxError, parseJson, stringifyJson } from "../../../base/json.ts";
import type { Json } from "../../../base/json.ts";
import { ConversionError } from "../../../values/convert.ts";
import { valueFromJson } from "../../../values/json-codec.ts";
import { decodeMsgpack, encodeMsgpack } from "../../../values/msgpack.ts";
import type { Path } from "../../../values/path.ts";
import type { Type } from "../../../values/type.ts";
import { nullValue } from "../../../values/value.ts";
import type { Value } from "../../../values/value.ts";
import type { EphemeralLease, StoredForm } from "../../provider.ts";
import { MalformedMessage, numbered } from "./protobuf.ts";
import type { FieldMap, Message, ProtoField, ProtoMessage } from "./protobuf.ts";

export const ENTRY = numbered("key value");
/** The field of a message that has only one, such as a path's steps or an identity's value. */
export const SOLE_FIELD = 1;
export const IMPORTED = numbered("type state private identity");
export const FAILURE = numbered("text argument");
export const VALUE = numbered("msgpack json");
const RAW_STATE = numbered("json flat");
const STEP = numbered("attribute key index");
const DIAGNOSTIC = numbered("severity summary detail attribute");
const TIMESTAMP = numbered("seconds nanos");
const SEVERITY_WARNING = 2;

const CAPABILITY = numbered("deferral writeOnly");
export const CLIENT_CAPABILITIES: FieldMap = new Map([[CAPABILITY.writeOnly, true]]);
/** Only on request: once it is offered, some plugins defer what they could have planned. */
export const DEFERRING_CAPABILITIES: FieldMap = new Map([[CAPABILITY.deferral, true], ...CLIENT_CAPABILITIES]);
/** By the number in a reply's `Deferred`. */
export const DEFERRAL_REASONS = [
  "unknown",
  "resource_config_unknown",
  "provider_config_unknown",
  "absent_prereq",
] as const;

/** Whether reading a plugin's answer failed because of what the answer holds. */
export function isMalformed(thrown: unknown): thrown is Error {
  return thrown instanceof MalformedMessage || thrown instanceof ConversionError || thrown instanceof JsonSyntaxError;
}

export function encode(value: Value, type: Type): Uint8Array {
  try {
    return encodeMsgpack(value, type);
  } catch (thrown) {
    if (!(thrown instanceof ConversionError)) throw thrown;
    return fail("Value does not fit the provider's schema", `It cannot be sent to the plugin: ${thrown.describe()}.`);
  }
}

const only = (number: number, field: ProtoField): FieldMap => new Map<number, ProtoField>().set(number, field);

export const encodedValue = (bytes: Uint8Array): FieldMap => only(VALUE.msgpack, bytes);
export const dynamicValue = (value: Value, type: Type): FieldMap => encodedValue(encode(value, type));
export const identity = (value: Value, type: Type): FieldMap => only(SOLE_FIELD, dynamicValue(value, type));

export function values(named: Record<string, Value>, type: Type): Record<string, FieldMap> {
  const encoded: Record<string, FieldMap> = {};
  for (const name in named) encoded[name] = dynamicValue(named[name]!, type);
  return encoded;
}

export function readValue(message: Message, type: Type): Value {
  const packed = message.bytes(VALUE.msgpack);
  if (packed?.length) return decodeMsgpack(packed, type);
  const json = message.text(VALUE.json);
  return json ? valueFromJson(parseJson(json), type) : nullValue(type);
}

export function readIdentity(reply: Message, at: { identity: number }, type: Type): Value {
  return readValue(reply.message(at.identity).message(SOLE_FIELD), type);
}

export function rawState(attributes: Json, flat: StoredForm["flat"]): ProtoMessage {
  if (!flat) return only(RAW_STATE.json, stringifyJson(attributes));
  return { [RAW_STATE.flat]: Object.entries(flat).map(([key, text]) => ({ [ENTRY.key]: key, [ENTRY.value]: text })) };
}

/** Stops at a step that the wire cannot express, which is one into a set. */
export function readPath(message: Message): Path {
  const path: (string | number)[] = [];
  for (const step of message.messages(SOLE_FIELD)) {
    const name = step.bytes(STEP.attribute) ?? step.bytes(STEP.key);
    const key = name?.toString() ?? step.optionalInteger(STEP.index);
    if (key === undefined) break;
    path.push(key);
  }
  return path;
}

export function readDiagnostics(reply: Message, field = 0): Diagnostic[] {
  return reply.messages(field).map((message) => ({
    severity: message.integer(DIAGNOSTIC.severity) === SEVERITY_WARNING ? "warning" : "error",
    summary: message.text(DIAGNOSTIC.summary),
    detail: message.text(DIAGNOSTIC.detail) || undefined,
    attribute: message.has(DIAGNOSTIC.attribute) ? readPath(message.message(DIAGNOSTIC.attribute)) : undefined,
  }));
}

export function readLease(reply: Message, at: { renewAt: number; private: number }): EphemeralLease {
  const time = reply.message(at.renewAt);
  const renewAtMs = time.integer(TIMESTAMP.seconds) * 1000 + Math.floor(time.integer(TIMESTAMP.nanos) / 1e6);
  return { renewAt: reply.has(at.renewAt) ? renewAtMs : undefined, private: readPrivate(reply, at.private) };
}

export function readPrivate(reply: Message, field: number): Uint8Array | undefined {
  const bytes = reply.bytes(field);
  // A copy, so that a few bytes do not keep the whole reply in memory.
  return bytes?.length ? Buffer.from(bytes) : undefined;
}
