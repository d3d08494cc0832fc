/** The objects in a state, read with their schemas. */
import { compareAddresses } from "../base/address.ts";
import { fail } from "../base/diagnostics.ts";
import { storedSensitivePaths } from "../state/objects.ts";
import type { InstanceState, StateContents, StoredObject } from "../state/state.ts";
import { impliedType, markSensitiveAttributes } from "../values/block.ts";
import { ConversionError } from "../values/convert.ts";
import { valueFromJson } from "../values/json-codec.ts";
import { markPaths } from "../values/path.ts";
import type { ResourceSchema } from "../values/schema.ts";
import { SENSITIVE } from "../values/value.ts";
import type { Value } from "../values/value.ts";
import { schemaOf } from "./schemas.ts";
import type { Schemas } from "./schemas.ts";

export interface ReadObject {
  readonly stored: StoredObject;
  readonly deposed: string | undefined;
  readonly schema: ResourceSchema;
  /** With its sensitive marks. */
  readonly value: Value;
}

export function sortedInstances({ instances }: StateContents): InstanceState[] {
  return [...instances.values()].sort((a, b) => compareAddresses(a.address, b.address));
}

/** The current object, then the deposed ones. */
export function readObjects(instance: InstanceState, schemas: Schemas): ReadObject[] {
  const schema = schemaOf(schemas, instance);
  const read = (stored: StoredObject, deposed?: string): ReadObject => {
    const value = markPaths(decode(instance, stored, schema), storedSensitivePaths(stored), SENSITIVE);
    return { stored, deposed, schema, value: markSensitiveAttributes(schema.block, value) };
  };
  const deposed = [...(instance.deposed?.keys() ?? [])].sort().map((key) => read(instance.deposed!.get(key)!, key));
  return instance.current ? [read(instance.current), ...deposed] : deposed;
}

function decode({ address }: InstanceState, stored: StoredObject, schema: ResourceSchema): Value {
  const refuse = (cause: string): never =>
    fail(
      `Cannot show ${address.text}`,
      `Its stored form does not fit the installed provider: ${cause}. Run "tandem apply -refresh-only" to upgrade it.`,
    );
  if (stored.flatAttributes) refuse("it has the flat attributes of Terraform 0.11");
  if (address.mode === "managed" && stored.schemaVersion !== schema.version) {
    refuse(`it has schema version ${stored.schemaVersion}, and the provider has ${schema.version}`);
  }
  try {
    return valueFromJson(stored.attributes, impliedType(schema.block));
  } catch (thrown) {
    if (thrown instanceof ConversionError) return refuse(thrown.message);
    throw thrown;
  }
}
