/** Between a resource's value and the form in which the state keeps it. */
import { isJsonArray, isJsonObject } from "../base/json.ts";
import type { Json } from "../base/json.ts";
import { compareStrings } from "../base/text.ts";
import { impliedType, nullWriteOnly, sensitivePaths } from "../values/block.ts";
import { valueToJson } from "../values/json-codec.ts";
import { formatPath, markedPaths, valueAt } from "../values/path.ts";
import type { Path } from "../values/path.ts";
import type { ResourceSchema } from "../values/schema.ts";
import { unknownAsNull } from "../values/transform.ts";
import { isWhollyKnown, SENSITIVE, unmarkDeep } from "../values/value.ts";
import type { Value } from "../values/value.ts";
import type { StoredObject } from "./state.ts";

export interface ObjectExtras {
  readonly private?: Uint8Array;
  readonly identity?: Value;
  readonly dependencies?: readonly string[];
  readonly createBeforeDestroy?: boolean;
  readonly skipDestroy?: boolean;
  readonly tainted?: boolean;
  readonly incarnation?: string;
}

const NONE: readonly never[] = [];

function pathToJson(root: Value, path: Path): Json {
  let at: Value | undefined = root;
  return path.map((step) => {
    const inObject = at?.kind === "object";
    at = at && valueAt(at, [step]);
    return inObject ? { type: "get_attr", value: step } : { type: "index", value: { value: step, type: typeof step } };
  });
}

function sensitiveAttributes(value: Value, schema: ResourceSchema): readonly Json[] {
  const paths = markedPaths(value, SENSITIVE).concat(sensitivePaths(schema.block, value));
  if (paths.length === 0) return NONE;
  const distinct = new Map(paths.map((path) => [formatPath(path), path]));
  return [...distinct].sort(([a], [b]) => compareStrings(a, b)).map(([, path]) => pathToJson(value, path));
}

/** Whatever is unknown or write-only is stored as null. The marked paths are recorded, with the schema's own. */
export function storeObject(marked: Value, schema: ResourceSchema, extras: ObjectExtras = {}): StoredObject {
  const value = nullWriteOnly(schema.block, marked);
  const identity = extras.identity?.kind === "null" ? undefined : extras.identity;
  const known = (given: Value): Value => unmarkDeep(isWhollyKnown(given) ? given : unknownAsNull(given));
  return {
    schemaVersion: schema.version,
    attributes: valueToJson(known(value), impliedType(schema.block)),
    sensitiveAttributes: sensitiveAttributes(value, schema),
    private: extras.private,
    identity: identity && schema.identity && valueToJson(known(identity), impliedType(schema.identity.block)),
    identitySchemaVersion: schema.identity?.version ?? 0,
    dependencies: extras.dependencies ?? NONE,
    createBeforeDestroy: extras.createBeforeDestroy,
    skipDestroy: extras.skipDestroy,
    tainted: extras.tainted,
    incarnation: extras.incarnation,
  };
}

/** A step that cannot be read ends its path early, which hides more and never less. */
export function storedSensitivePaths(stored: StoredObject): Path[] {
  return stored.sensitiveAttributes.map((steps) => {
    const path: (string | number)[] = [];
    for (const step of isJsonArray(steps) ? steps : NONE) {
      const given = isJsonObject(step) ? step.value : undefined;
      const key = isJsonObject(given) ? given.value : given;
      if (typeof key !== "string" && typeof key !== "number") break;
      path.push(key);
    }
    return path;
  });
}
