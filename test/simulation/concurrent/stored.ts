// Reads the stored state without Tandem's parsers.
import type { Fields } from "./commit.ts";

export interface Stored {
  readonly current: Map<string, Fields>;
  /** By id, the deposed ones too. */
  readonly objects: Map<string, Fields>;
  /** Each output's value and each check's status. */
  readonly results: Map<string, string>;
  /** The instances whose conditions are listed as having passed. */
  readonly passed: string[];
  /** The ids in the results that Tandem says it could not merge. */
  readonly unmerged: string[];
  /** An id that is at two addresses. */
  readonly doubled: string | undefined;
}

export function addressIn({ module, type, name }, { index_key: key }) {
  return `${module ? `${module}.` : ""}${type}.${name}${key === undefined ? "" : `[${JSON.stringify(key)}]`}`;
}

export function readStored(text: string): Stored {
  const { resources = [], outputs = {}, check_results: checks, tandem_recovery: notes } = JSON.parse(text || "{}");
  const [current, objects] = [new Map<string, Fields>(), new Map<string, Fields>()];
  let doubled: string | undefined;
  for (const resource of resources.filter(({ mode }) => mode === "managed")) {
    for (const instance of resource.instances) {
      const { attributes, deposed } = instance;
      if (objects.has(attributes.id)) doubled = attributes.id;
      objects.set(attributes.id, attributes);
      if (!deposed) current.set(addressIn(resource, instance), attributes);
    }
  }
  const results = new Map<string, string>([
    ...Object.keys(outputs).map((name) => [`output.${name}`, outputs[name].value]),
    ...(checks ?? []).map(({ config_addr: name, status }) => [name, status]),
  ]);
  const unmerged = (notes?.unmerged ?? []).flatMap((now) => now.objects.map(({ attributes }) => attributes.id));
  const passed = (checks ?? [])
    .filter(({ object_kind: kind }) => kind === "resource")
    .flatMap((check) => check.objects ?? [])
    .flatMap(({ object_addr: address, status }) => (status === "pass" ? address : []));
  return { current, objects, results, passed, unmerged, doubled };
}
