/** Reading replies, which may lack anything. */
import { isJsonArray, isJsonObject, JsonNumber, JsonSyntaxError, parseJson } from "../../base/json.ts";
import type { Json, JsonObject } from "../../base/json.ts";

/** Undefined if the text is not JSON. */
export function jsonIn(text: string): Json | undefined {
  try {
    return parseJson(text);
  } catch (thrown) {
    if (thrown instanceof JsonSyntaxError) return undefined;
    throw thrown;
  }
}

export function memberOf(json: Json | undefined, key: string): Json | undefined {
  return isJsonObject(json) && Object.hasOwn(json, key) ? json[key] : undefined;
}

/** `path` is dotted. */
export function at(json: Json | undefined, path: string): Json | undefined {
  return path.split(".").reduce(memberOf, json);
}

/** Empty unless there is a string or a number there. */
export function textAt(json: Json | undefined, path: string): string {
  return scalarText(at(json, path)) ?? "";
}

export function scalarText(json: Json | undefined): string | undefined {
  if (json instanceof JsonNumber) return json.text;
  return typeof json === "string" || typeof json === "number" ? String(json) : undefined;
}

export function listAt(json: Json | undefined, path: string): readonly Json[] {
  const found = at(json, path);
  return isJsonArray(found) ? found : [];
}

export function objectAt(json: Json | undefined, path: string): JsonObject {
  const found = at(json, path);
  return isJsonObject(found) ? found : {};
}

export function withAt(json: JsonObject, path: string, member: Json | undefined): JsonObject {
  const [key = "", ...rest] = path.split(".");
  return { ...json, [key]: rest.length > 0 ? withAt(objectAt(json, key), rest.join("."), member) : member };
}
