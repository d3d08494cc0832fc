/** Between the objects that providers handle and the form that state keeps them in. */
import type { Json } from "../../base/json.ts";
import type { RemoteObject, StoredForm } from "../../providers/provider.ts";
import { storedSensitivePaths, storeObject } from "../../state/objects.ts";
import type { InstanceState, StoredObject } from "../../state/state.ts";
import { impliedType, markSensitiveAttributes } from "../../values/block.ts";
import { ConversionError } from "../../values/convert.ts";
import { valueFromJson } from "../../values/json-codec.ts";
import { markedPaths, markPaths } from "../../values/path.ts";
import type { BlockSchema, ResourceSchema } from "../../values/schema.ts";
import { deepMarks, INHERITED, SENSITIVE, type Value } from "../../values/value.ts";

export type Metadata = Pick<
  StoredObject,
  "dependencies" | "createBeforeDestroy" | "skipDestroy" | "tainted" | "incarnation"
>;

export function store(object: RemoteObject, schema: ResourceSchema, metadata: Metadata): StoredObject {
  const { dependencies, createBeforeDestroy, skipDestroy, tainted, incarnation } = metadata;
  const extras = {
    private: object.private,
    identity: object.identity,
    dependencies,
    createBeforeDestroy,
    skipDestroy,
    tainted,
    incarnation,
  };
  return storeObject(object.value, schema, extras);
}

/** Marks in `value` the places that are sensitive or inherited in `model`. */
export function withMarksOf(value: Value, model: Value): Value {
  if (deepMarks(model) === 0) return value;
  return [SENSITIVE, INHERITED].reduce((marked, one) => markPaths(marked, markedPaths(model, one), one), value);
}

export function withStoredMarks(value: Value, stored: StoredObject): Value {
  return markPaths(value, storedSensitivePaths(stored), SENSITIVE);
}

export function storedForm({ schemaVersion, attributes, flatAttributes }: StoredObject): StoredForm {
  return { version: schemaVersion, attributes, flat: flatAttributes };
}

export function storedIdentity({ identity, identitySchemaVersion }: StoredObject): StoredForm | undefined {
  return identity === undefined || identity === null
    ? undefined
    : { version: identitySchemaVersion ?? 0, attributes: identity };
}

/** Undefined when it does not fit the schema, and only its provider could upgrade it. */
export function decodeAs(json: Json, block: BlockSchema): Value | undefined {
  try {
    return json === null ? undefined : valueFromJson(json, impliedType(block));
  } catch (thrown) {
    if (thrown instanceof ConversionError) return undefined;
    throw thrown;
  }
}

/** With its marks, without asking the provider. */
export function decodeStored(stored: StoredObject, { block }: ResourceSchema): Value | undefined {
  const value = decodeAs(stored.attributes, block);
  return value && markSensitiveAttributes(block, withStoredMarks(value, stored));
}

/** The instance with its current object, or the deposed one under `deposed`, replaced or removed. */
export function withObject(instance: InstanceState, object: StoredObject | undefined, deposed?: string): InstanceState {
  const { address, provider, current } = instance;
  if (deposed === undefined) return { address, provider, current: object, deposed: instance.deposed };
  const objects = new Map(instance.deposed);
  if (object) objects.set(deposed, object);
  else objects.delete(deposed);
  return { address, provider, current, deposed: objects };
}
