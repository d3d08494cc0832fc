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
import type { StoredForm } from "../../provider.ts";
import { MalformedMessage } from "./protobuf.ts";
import type { Fields, Message } from "./protobuf.ts";

const SEVERITY_WARNING = 2;

/** Write-only attributes are allowed; deferring a change is not. */
export const CLIENT_CAPABILITIES: Fields = { 2: true };

/** Whether reading a plugin's answer failed because of what the answer holds. */
export function isMalformed(thrown: unknown): thrown is Error {
  return thrown instanceof MalformedMessage || thrown instanceof ConversionError || thrown instanceof JsonSyntaxError;
}

export function dynamicValue(value: Value, type: Type): { readonly 1: Uint8Array } {
  try {
    return { 1: encodeMsgpack(value, type) };
  } catch (thrown) {
    if (!(thrown instanceof ConversionError)) throw thrown;
    return fail("Value does not fit the provider's schema", `It cannot be sent to the plugin: ${thrown.describe()}.`);
  }
}

export function readValue(message: Message, type: Type): Value {
  const packed = message.bytes(1);
  if (packed?.length) return decodeMsgpack(packed, type);
  const json = message.text(2);
  return json ? valueFromJson(parseJson(json), type) : nullValue(type);
}

export function rawState(attributes: Json, flat: StoredForm["flat"]): Fields {
  if (!flat) return { 1: stringifyJson(attributes) };
  return { 2: Object.entries(flat).map(([key, text]) => ({ 1: key, 2: text })) };
}

/** Stops at a step that the wire cannot express, which is one into a set. */
export function readPath(message: Message): Path {
  const path: (string | number)[] = [];
  for (const step of message.messages(1)) {
    const key = step.has(1) ? step.text(1) : step.has(2) ? step.text(2) : step.optionalInteger(3);
    if (key === undefined) break;
    path.push(key);
  }
  return path;
}

export function readDiagnostics(reply: Message, field: number): Diagnostic[] {
  return reply.messages(field).map((message) => ({
    severity: message.integer(1) === SEVERITY_WARNING ? "warning" : "error",
    summary: message.text(2),
    detail: message.text(3) || undefined,
    attribute: message.has(4) ? readPath(message.message(4)) : undefined,
  }));
}

/** Milliseconds since 1970. */
export function readTimestamp(reply: Message, field: number): number | undefined {
  if (!reply.has(field)) return undefined;
  const timestamp = reply.message(field);
  return timestamp.integer(1) * 1000 + Math.floor(timestamp.integer(2) / 1e6);
}

export function readPrivate(reply: Message, field: number): Uint8Array | undefined {
  const bytes = reply.bytes(field);
  // A copy, so that a few bytes do not keep the whole reply in memory.
  return bytes?.length ? Buffer.from(bytes) : undefined;
}
