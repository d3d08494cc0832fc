/** Tells whether what is stored now is still what a plan saw. */
import { canonicalSource, formatProvider } from "../../base/address.ts";
import { sameItems } from "../../base/collections.ts";
import { isJsonObject, type JsonObject, sameJson } from "../../base/json.ts";
import type { InstanceState, StoredOutput } from "../../state/state.ts";
import { identical } from "../../values/equality.ts";
import type { BlockSchema } from "../../values/schema.ts";
import { typesEqual } from "../../values/type.ts";
import type { Runtime } from "../run/runtime.ts";

export function schemaOf({ providers }: Runtime, { address, provider }: InstanceState): BlockSchema | undefined {
  return providers.schema(provider.source)[address.mode].get(address.type)?.block;
}

function attributesOf({ current }: InstanceState): JsonObject {
  const attributes = current?.flatAttributes ?? current?.attributes;
  return isJsonObject(attributes) ? attributes : {};
}

/** The top-level attributes in which the current objects differ. */
export function changedAttributes(a: InstanceState, b: InstanceState): string[] {
  const [before, after] = [attributesOf(a), attributesOf(b)];
  const names = new Set([...Object.keys(before), ...Object.keys(after)]);
  return [...names].filter((name) => !sameJson(before[name] ?? null, after[name] ?? null));
}

/** Those that a refresh found changed and that nobody sets, such as a token or a time. A new id is a new object. */
export function restlessAttributes(runtime: Runtime, stored: InstanceState, refreshed: InstanceState): string[] {
  return changedAttributes(stored, refreshed).filter((name) => {
    const attribute = schemaOf(runtime, refreshed)?.attributes.get(name);
    if (stored.address.mode === "data") return attribute?.computed;
    return attribute?.computed && !attribute.optional && name !== "id";
  });
}

function standing({ provider, current, deposed }: InstanceState): string {
  const configuration = formatProvider({ ...provider, source: canonicalSource(provider.source) });
  const deposedKeys = [...(deposed?.keys() ?? [])].sort();
  return [configuration, Boolean(current), Boolean(current?.tainted), current?.incarnation, ...deposedKeys].join();
}

/** The same objects with the same values. What the state notes beside them, such as dependencies, may differ. */
export function looksAlike(
  a: InstanceState | undefined,
  b: InstanceState | undefined,
  ignored: readonly string[] = [],
): boolean {
  if (a === b || !a || !b) return a === b;
  return (
    standing(a) === standing(b) &&
    sameJson(a.current?.sensitiveAttributes, b.current?.sensitiveAttributes) &&
    changedAttributes(a, b).every((name) => ignored.includes(name))
  );
}

/** What the state notes beside an object's values. */
export function sameNotes(a: InstanceState | undefined, b: InstanceState | undefined): boolean {
  const [one, other] = [a?.current, b?.current];
  if (!one || !other) return one === other;
  return (
    sameItems(one.dependencies, other.dependencies) &&
    !one.createBeforeDestroy === !other.createBeforeDestroy &&
    !one.skipDestroy === !other.skipDestroy
  );
}

export function sameOutput(a: StoredOutput | undefined, b: StoredOutput | undefined): boolean {
  if (a === b || !a || !b) return a === b;
  return a.sensitive === b.sensitive && identical(a.value, b.value) && typesEqual(a.value.type, b.value.type);
}
