/** The keys of a footprint that stand for more than one instance. */
import { blockId, formatModule, formatResource, type InstanceAddress, withoutKeys } from "../../base/address.ts";
import type { InstanceState, StoredObject } from "../../state/state.ts";
import type { Plan } from "../plan.ts";

/** Which instances a resource or module call has. */
export function collectionKey(address: string): string {
  return `${address}[*]`;
}

/** Those that change when this instance comes or goes. */
export function collectionsOf(address: InstanceAddress): string[] {
  const modules = address.module.flatMap(({ name, key }, i) =>
    key === undefined ? [] : formatModule([...address.module.slice(0, i), { name }]),
  );
  const isRepeated = address.key !== undefined || modules.length > 0;
  return isRepeated ? [formatResource(address), blockId(address), ...modules].map(collectionKey) : [];
}

/** Read by a run that ends an object's use of that resource, so that the resource outlasts it. */
export function deletesKey(resource: string): string {
  return `deletes in ${resource}`;
}

export function objectsOf(instance: InstanceState | undefined): StoredObject[] {
  return [...(instance?.current ? [instance.current] : []), ...(instance?.deposed?.values() ?? [])];
}

/** What a stored dependency names. Instances of one module do not depend on each other, so a neighbour gets its keys. */
export function usedResource({ module }: InstanceAddress, dependency: string): string {
  const own = withoutKeys(module);
  if (own === module) return dependency;
  const prefix = `${formatModule(own)}.`;
  const isNeighbour = dependency.startsWith(prefix) && !dependency.startsWith("module.", prefix.length);
  return isNeighbour ? `${formatModule(module)}.${dependency.slice(prefix.length)}` : dependency;
}

/** By new address: where the state has each instance that the plan moves. */
export function originsOf({ changes, drift }: Plan): Map<string, string> {
  const origins = new Map<string, string>();
  for (const { address, previousAddress } of [...changes, ...drift]) {
    if (previousAddress) origins.set(address.text, previousAddress.text);
  }
  return origins;
}
