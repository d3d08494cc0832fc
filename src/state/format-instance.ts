/** One instance's objects in state format 4. Each object is turned into text once, for the journal and the state alike. */
import { formatProvider } from "../base/address.ts";
import type { ProviderAddress } from "../base/address.ts";
import { stringifyJson } from "../base/json.ts";
import type { Json, JsonObject } from "../base/json.ts";
import { compareStrings } from "../base/text.ts";
import { parseInstanceAddress, parseProviderAddress } from "../hcl/addresses.ts";
import { asCount, asList, asRecord, asString, ShapeError } from "./shape.ts";
import type { InstanceState, StoredObject } from "./state.ts";

const DEPOSED_KEY_LENGTH = 8;
const OBJECT_LINE = "\n        ";
const MEMBER_LINE = `${OBJECT_LINE}  `;
const NO_DEPENDENCIES: readonly string[] = [];

export function goJson(json: Json, indent = 0): string {
  return stringifyJson(json, { indent, escapeHtml: true });
}

/** Safe because a JSON string never holds a raw newline. */
function oneLine(text: string): string {
  return text.replace(/\n */g, "");
}

export function objectToJson(object: StoredObject): JsonObject {
  return {
    status: object.tainted ? "tainted" : undefined,
    ...members(object),
    dependencies: object.dependencies.length > 0 ? object.dependencies : undefined,
    create_before_destroy: object.createBeforeDestroy || undefined,
  };
}

function members(object: StoredObject): JsonObject {
  return {
    schema_version: object.schemaVersion,
    attributes: object.flatAttributes ? undefined : object.attributes,
    attributes_flat: object.flatAttributes,
    sensitive_attributes: object.sensitiveAttributes,
    identity_schema_version: object.identitySchemaVersion ?? 0,
    identity: object.identity ?? undefined,
    private: object.private?.length ? Buffer.from(object.private).toString("base64") : undefined,
  };
}

const memberTexts = new WeakMap<StoredObject, string>();
const dependencyTexts = new WeakMap<readonly string[], string>();

function membersText(object: StoredObject): string {
  let text = memberTexts.get(object);
  if (text === undefined) {
    text = goJson(members(object), 2).slice(1, -2).replaceAll("\n", OBJECT_LINE);
    memberTexts.set(object, text);
  }
  return text;
}

function dependenciesText(dependencies: readonly string[]): string {
  if (dependencies.length === 0) return "";
  let text = dependencyTexts.get(dependencies);
  if (text === undefined) {
    text = `,${MEMBER_LINE}"dependencies": ${goJson(dependencies, 2).replaceAll("\n", MEMBER_LINE)}`;
    dependencyTexts.set(dependencies, text);
  }
  return text;
}

function objectText(object: StoredObject, keyText: string, deposed?: string): string {
  const status = object.tainted ? `${MEMBER_LINE}"status": "tainted",` : "";
  const deposedText = deposed === undefined ? "" : `${MEMBER_LINE}"deposed": ${goJson(deposed)},`;
  const replaceFirst = object.createBeforeDestroy ? `,${MEMBER_LINE}"create_before_destroy": true` : "";
  const body = membersText(object) + dependenciesText(object.dependencies) + replaceFirst;
  return `${OBJECT_LINE}{${keyText}${status}${deposedText}${body}${OBJECT_LINE}}`;
}

/** The instance's entries in its resource's `instances`, indented as Terraform does. */
export function objectsText({ address: { key }, current, deposed }: InstanceState): string {
  const keyText = key === undefined ? "" : `${MEMBER_LINE}"index_key": ${typeof key === "number" ? key : goJson(key)},`;
  const texts = current ? [objectText(current, keyText)] : [];
  for (const name of deposed?.size ? [...deposed.keys()].sort(compareStrings) : []) {
    texts.push(objectText(deposed!.get(name)!, keyText, name));
  }
  return texts.join(",");
}

function sameObject(a: StoredObject | undefined, b: StoredObject | undefined): boolean {
  if (a === b || !a || !b) return a === b;
  return (
    !a.tainted === !b.tainted &&
    !a.createBeforeDestroy === !b.createBeforeDestroy &&
    dependenciesText(a.dependencies) === dependenciesText(b.dependencies) &&
    membersText(a) === membersText(b)
  );
}

/** Whether the two would be stored alike. One with no objects is the same as none. */
export function sameInstance(a: InstanceState | undefined, b: InstanceState | undefined): boolean {
  if (!sameObject(a?.current, b?.current) || (a?.deposed?.size ?? 0) !== (b?.deposed?.size ?? 0)) return false;
  for (const [key, object] of a?.deposed ?? []) if (!sameObject(object, b?.deposed?.get(key))) return false;
  if (!a || !b || (!a.current && !a.deposed?.size)) return true;
  return a.provider === b.provider || formatProvider(a.provider) === formatProvider(b.provider);
}

/** `previous` lends its `dependencies` if they are equal, so that a block's instances share one array. */
export function objectFromJson(json: JsonObject, previous?: StoredObject): StoredObject {
  const { status, attributes_flat: flat } = json;
  if (status && status !== "tainted") throw new ShapeError('its status is not "tainted" or absent');
  if (json.skip_destroy) throw new ShapeError("it has OpenTofu's skip_destroy, which Tandem does not support");
  const listed = asList(json.dependencies, "dependencies");
  const shared = previous?.dependencies ?? NO_DEPENDENCIES;
  const same = shared.length === listed.length && shared.every((id, i) => id === listed[i]);
  const hasAttributes = json.attributes !== undefined && json.attributes !== null;
  const flatAttributes = flat && !hasAttributes ? asRecord(flat, "attributes_flat") : undefined;
  for (const text of Object.values(flatAttributes ?? {})) asString(text, "each of attributes_flat");
  return {
    schemaVersion: asCount(json.schema_version ?? 0, "schema_version"),
    attributes: flatAttributes ? null : asRecord(json.attributes ?? {}, "attributes"),
    flatAttributes: flatAttributes as Record<string, string> | undefined,
    sensitiveAttributes: asList(json.sensitive_attributes, "sensitive_attributes"),
    private: json.private ? Buffer.from(asString(json.private, "private"), "base64") : undefined,
    identity: json.identity ?? undefined,
    identitySchemaVersion: asCount(json.identity_schema_version ?? 0, "identity_schema_version"),
    dependencies: same ? shared : listed.map((id) => asString(id, "each of dependencies")),
    createBeforeDestroy: json.create_before_destroy === true || undefined,
    tainted: status === "tainted" || undefined,
  };
}

/** `instance` with one more of its objects. */
export function withObject(instance: InstanceState, json: JsonObject, object: StoredObject): InstanceState {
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

/** OpenTofu may add the key of one of a provider's instances. Format 4 as Terraform reads it has no place for that. */
export function providerFromJson(json: Json | undefined): ProviderAddress {
  const text = asString(json, "provider");
  if (lastProvider?.text !== text) {
    lastProvider = { text, address: parseProviderAddress(text.replace(/(provider\["[^"]*"\]\.[^[.]+)\[.*\]$/s, "$1")) };
  }
  return lastProvider.address;
}

/** One line: `{"address", "provider", "objects"}`. */
export function instanceToJsonText(instance: InstanceState): string {
  const [address, provider] = [goJson(instance.address.text), goJson(formatProvider(instance.provider))];
  return `{"address":${address},"provider":${provider},"objects":[${oneLine(objectsText(instance))}]}`;
}

export function instanceToJson({ address, provider, current, deposed }: InstanceState): JsonObject {
  const objects = Array.from(deposed ?? [], ([key, object]): JsonObject => ({ deposed: key, ...objectToJson(object) }));
  if (current) objects.unshift(objectToJson(current));
  return { address: address.text, provider: formatProvider(provider), objects };
}

/** Reads what either of the two above writes. Throws `ShapeError` or `DiagnosticError`. */
export function instanceFromJson(json: Json | undefined): InstanceState {
  const { address, provider, objects } = asRecord(json, "an instance");
  let instance: InstanceState = {
    address: parseInstanceAddress(asString(address, "address")),
    provider: providerFromJson(provider),
  };
  for (const entry of asList(objects, "objects")) {
    const fields = asRecord(entry, "each of objects");
    instance = withObject(instance, fields, objectFromJson(fields));
  }
  return instance;
}
