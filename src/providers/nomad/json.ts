/** Reads JSON whose shape is known, with Go's zero values for what is missing. */
import { isJsonArray, isJsonObject, JsonNumber, stringifyJson } from "../../base/json.ts";
import type { Json, JsonObject } from "../../base/json.ts";
import { compareStrings } from "../../base/text.ts";

export function textOf(json: Json | undefined): string {
  if (json instanceof JsonNumber) return json.text;
  return typeof json === "string" || typeof json === "number" ? String(json) : "";
}

export function numberOf(json: Json | undefined): number {
  return Number(textOf(json));
}

export function objectOf(json: Json | undefined): JsonObject {
  return isJsonObject(json) ? json : {};
}

export function itemsOf(json: Json | undefined): readonly Json[] {
  return isJsonArray(json) ? json : [];
}

export function objectsOf(json: Json | undefined): JsonObject[] {
  return itemsOf(json).map(objectOf);
}

/** The same text for any two documents that differ only in the order of their members. */
export function canonicalText(json: Json | undefined): string {
  if (isJsonArray(json)) return `[${json.map(canonicalText).join()}]`;
  if (!isJsonObject(json)) return stringifyJson(json ?? null);
  const members = Object.keys(json).sort(compareStrings);
  return `{${members.map((key) => `${JSON.stringify(key)}:${canonicalText(json[key])}`).join()}}`;
}
