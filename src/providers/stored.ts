/** Rules for an object from state that hold for every provider. */
import { fail } from "../base/diagnostics.ts";
import { isJsonArray, isJsonObject, setMember } from "../base/json.ts";
import type { Json } from "../base/json.ts";
import type { Type } from "../values/type.ts";
import type { StoredForm } from "./provider.ts";

/** Refuses an object from a newer provider. At the current version, drops the attributes that the type lacks. */
export function upgradable(name: string, stored: StoredForm, version: number, type: Type): Json {
  if (stored.version > version) {
    fail(
      "Resource instance managed by newer provider version",
      `The state holds version ${stored.version} of ${name}, and the selected provider knows only up to version ` +
        `${version}. Upgrade the provider to work with this state.`,
    );
  }
  return stored.version === version ? withoutStrays(stored.attributes, type) : stored.attributes;
}

function withoutStrays(json: Json, type: Type): Json {
  if (typeof json !== "object" || type.kind === "dynamic") return json;
  if (isJsonArray(json)) {
    return type.kind === "list" || type.kind === "set" ? json.map((item) => withoutStrays(item, type.element)) : json;
  }
  if (!isJsonObject(json) || (type.kind !== "object" && type.kind !== "map")) return json;
  const kept: Record<string, Json> = {};
  for (const key in json) {
    const member = json[key];
    const memberType = type.kind === "object" ? type.attributes.get(key) : type.element;
    if (memberType && member !== undefined) setMember(kept, key, withoutStrays(member, memberType));
  }
  return kept;
}
