/** One instance's objects in state format 4. Each object's text is remembered, since most outlive many snapshots. */
import { formatProvider } from "../base/address.ts";
import type { ProviderAddress } from "../base/address.ts";
import { ensure, sameItems } from "../base/collections.ts";
import { sameJson, stringifyJson } from "../base/json.ts";
import type { Json, JsonObject } from "../base/json.ts";
import { compareStrings } from "../base/text.ts";
import { parseInstanceAddress, parseProviderAddress } from "../hcl/addresses.ts";
import { asCount, expectList, asRecord, asString, ShapeError } from "./shape.ts";
import type { InstanceState, StoredObject } from "./state.ts";

const DEPOSED_KEY_LENGTH = 8;
const OBJECT_LINE = "\n        ";
const [WRAPPING_BEFORE, WRAPPING_AFTER] = JSON.stringify([[[[0]]]], null, 2)
  .split("0")
  .map((text) => text.length) as [number, number];
const NO_DEPENDENCIES: readonly string[] = [];
/** In a long chain of blocks these lists are nearly all of the state, and remembering them would keep a second copy. */
const MOST_DEPENDENCIES_REMEMBERED = 200;
const NO_BYTES = new Uint8Array();

export function goJson(json: Json, indent = 0): string {
  return stringifyJson(json, { indent, escapeHtml: true });
}

export function objectToJson(object: StoredObject, deposed?: string): JsonObject {
  return {
    status: object.tainted ? "tainted" : undefined,
    deposed,
    schema_version: object.schemaVersion,
    attributes: object.flatAttributes ? undefined : object.attributes,
    attributes_flat: object.flatAttributes,
    sensitive_attributes: object.sensitiveAttributes,
    identity_schema_version: object.identitySchemaVersion ?? 0,
    identity: object.identity ?? undefined,
    private: object.private?.length ? Buffer.from(object.private).toString("base64") : undefined,
    dependencies: object.dependencies.length > 0 ? object.dependencies : undefined,
    create_before_destroy: object.createBeforeDestroy || undefined,
    skip_destroy: object.skipDestroy || undefined,
    tandem_incarnation: object.incarnation,
  };
}

const objectTexts = new WeakMap<StoredObject, string>();

/** From just after the opening brace. Deposed objects are few, and their keys are not theirs to remember. */
function objectText(object: StoredObject, deposed?: string): string {
  let text = deposed === undefined ? objectTexts.get(object) : undefined;
  if (text !== undefined) return text;
  // Wrapping it makes the native encoder indent it, which is quicker than indenting the text afterwards.
  text = goJson([[[[objectToJson(object, deposed)]]]], 2).slice(WRAPPING_BEFORE + 1, -WRAPPING_AFTER);
  if (deposed === undefined && object.dependencies.length <= MOST_DEPENDENCIES_REMEMBERED)
    objectTexts.set(object, text);
  return text;
}

/** The instance's entries in its resource's `instances`, indented as Terraform does. */
export function objectsText(
  { address: { key }, provider, current, deposed }: InstanceState,
  withProvider: boolean,
): string {
  const keyText =
    key === undefined ? "" : `${OBJECT_LINE}  "index_key": ${typeof key === "number" ? key : goJson(key)},`;
  const providerText = withProvider ? `${OBJECT_LINE}  "provider": ${goJson(formatProvider(provider))},` : "";
  const start = `${OBJECT_LINE}{${keyText}${providerText}`;
  const texts = current ? [start + objectText(current)] : [];
  for (const name of deposed?.size ? [...deposed.keys()].sort(compareStrings) : []) {
    texts.push(start + objectText(deposed!.get(name)!, name));
  }
  return texts.join(",");
}

export function sameObject(a: StoredObject | undefined, b: StoredObject | undefined): boolean {
  if (a === b || !a || !b) return a === b;
  return (
    a.schemaVersion === b.schemaVersion &&
    !a.tainted === !b.tainted &&
    !a.createBeforeDestroy === !b.createBeforeDestroy &&
    !a.skipDestroy === !b.skipDestroy &&
    a.incarnation === b.incarnation &&
    (a.identitySchemaVersion ?? 0) === (b.identitySchemaVersion ?? 0) &&
    sameItems(a.dependencies, b.dependencies) &&
    Buffer.compare(a.private ?? NO_BYTES, b.private ?? NO_BYTES) === 0 &&
    sameJson(a.attributes, b.attributes) &&
    sameJson(a.flatAttributes, b.flatAttributes) &&
    sameJson(a.sensitiveAttributes, b.sensitiveAttributes) &&
    sameJson(a.identity ?? null, b.identity ?? null)
  );
}

/** Whether the two would be stored alike. One with no objects is the same as none. */
export function sameInstance(a: InstanceState | undefined, b: InstanceState | undefined): boolean {
  if (!sameObject(a?.current, b?.current) || (a?.deposed?.size ?? 0) !== (b?.deposed?.size ?? 0)) return false;
  for (const [key, object] of a?.deposed ?? []) if (!sameObject(object, b?.deposed?.get(key))) return false;
  if (!a || !b || (!a.current && !a.deposed?.size)) return true;
  return a.provider === b.provider || formatProvider(a.provider) === formatProvider(b.provider);
}

function dependencyFromJson(json: Json, blockIds: Map<string, string> | undefined): string {
  const id = asString(json, "each of dependencies");
  return blockIds ? ensure(blockIds, id, () => id) : id;
}

/**
 * `previous` lends its `dependencies` if they are equal, so that a block's instances share one array.
 * `blockIds` gathers those that have been read, so that each is in memory once.
 */
export function objectFromJson(
  json: JsonObject,
  previous?: StoredObject,
  blockIds?: Map<string, string>,
): StoredObject {
  const { status, attributes_flat: flat, tandem_incarnation: incarnation } = json;
  if (status && status !== "tainted") throw new ShapeError('its status is not "tainted" or absent');
  const listed = expectList(json.dependencies, "dependencies");
  const shared = previous?.dependencies ?? NO_DEPENDENCIES;
  const same = shared.length === listed.length && shared.every((id, i) => id === listed[i]);
  const hasAttributes = json.attributes !== undefined && json.attributes !== null;
  const flatAttributes = flat && !hasAttributes ? asRecord(flat, "attributes_flat") : undefined;
  for (const text of Object.values(flatAttributes ?? {})) asString(text, "each of attributes_flat");
  return {
    schemaVersion: asCount(json.schema_version ?? 0, "schema_version"),
    attributes: flatAttributes ? null : asRecord(json.attributes ?? {}, "attributes"),
    flatAttributes: flatAttributes as Record<string, string> | undefined,
    sensitiveAttributes: expectList(json.sensitive_attributes, "sensitive_attributes"),
    private: json.private ? Buffer.from(asString(json.private, "private"), "base64") : undefined,
    identity: json.identity ?? undefined,
    identitySchemaVersion: asCount(json.identity_schema_version ?? 0, "identity_schema_version"),
    dependencies: same ? shared : listed.map((id) => dependencyFromJson(id, blockIds)),
    createBeforeDestroy: json.create_before_destroy === true || undefined,
    skipDestroy: json.skip_destroy === true || undefined,
    tainted: status === "tainted" || undefined,
    incarnation: incarnation === undefined ? undefined : asString(incarnation, "tandem_incarnation"),
  };
}

/** `instance` with one more of the objects that a file lists for it. */
export function withListedObject(instance: InstanceState, json: JsonObject, object: StoredObject): InstanceState {
  const { address, provider, current, deposed } = instance;
  if (!json.deposed) {
    if (current) throw new ShapeError("it is listed twice");
    return { address, provider, current: object, deposed };
  }
  const key = asString(json.deposed, "deposed");
  if (key.length !== DEPOSED_KEY_LENGTH) throw new ShapeError(`a deposed key has ${DEPOSED_KEY_LENGTH} characters`);
  if (deposed?.has(key)) throw new ShapeError(`its deposed object ${key} is listed twice`);
  return { address, provider, current, deposed: new Map(deposed).set(key, object) };
}

let lastProvider: { readonly text: string; readonly address: ProviderAddress } | undefined;

export function providerFromJson(json: Json | undefined): ProviderAddress {
  const text = asString(json, "provider");
  if (lastProvider?.text !== text) lastProvider = { text, address: parseProviderAddress(text) };
  return lastProvider.address;
}

export function instanceToJson({ address, provider, current, deposed }: InstanceState): JsonObject {
  const objects = Array.from(deposed ?? [], ([key, object]) => objectToJson(object, key));
  if (current) objects.unshift(objectToJson(current));
  return { address: address.text, provider: formatProvider(provider), objects };
}

/** Throws `ShapeError` or `DiagnosticError`. */
export function instanceFromJson(json: Json | undefined): InstanceState {
  const { address, provider, objects } = asRecord(json, "an instance");
  let instance: InstanceState = {
    address: parseInstanceAddress(asString(address, "address")),
    provider: providerFromJson(provider),
  };
  for (const entry of expectList(objects, "objects")) {
    const fields = asRecord(entry, "each of objects");
    instance = withListedObject(instance, fields, objectFromJson(fields));
  }
  return instance;
}
