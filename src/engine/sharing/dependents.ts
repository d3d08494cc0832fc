/**
 * Which stored objects may be using one that a plan takes away.
 *
 * The state names only the block that an object depends on, so any instance there may be meant. The exception is a pair
 * of blocks that go key by key, where `b["y"]` uses `a["y"]` and has nothing to do with `a["x"]`.
 */
import { blockId, formatResource, type InstanceAddress, instanceAddress } from "../../base/address.ts";
import { append } from "../../base/collections.ts";
import type { InstanceState, StateContents } from "../../state/state.ts";
import { isReplacement, type Plan } from "../plan.ts";
import { objectsOf, usedResource } from "./keys.ts";

export class Doomed {
  /** The addresses that lose an object. */
  readonly addresses = new Map<string, InstanceAddress>();
  /** The same by resource, under both names that `usedResource` may give one. */
  readonly resources = new Map<string, InstanceAddress[]>();

  constructor({ changes }: Plan) {
    for (const { address, previousAddress, action } of changes) {
      if (previousAddress && formatResource(previousAddress) !== formatResource(address)) this.#add(previousAddress);
      if (action === "delete" || action === "forget" || isReplacement(action)) this.#add(address);
    }
  }

  #add(address: InstanceAddress): void {
    this.addresses.set(address.text, address);
    for (const name of new Set([formatResource(address), blockId(address)])) append(this.resources, name, address);
  }

  /** Those of the resources that the instance depends on. */
  usedBy(instance: InstanceState | undefined): string[] {
    if (!instance || this.resources.size === 0) return [];
    const used = objectsOf(instance).flatMap(({ dependencies }) => dependencies);
    return used.map((id) => usedResource(instance.address, id)).filter((resource) => this.resources.has(resource));
  }

  /** Whether each of them has an instance that stays, with the key that this one or its module has. */
  hasTwins(instance: InstanceState, state: StateContents): boolean {
    const keyOf = ({ key, module }: InstanceAddress) => key ?? module.findLast((step) => step.key !== undefined)?.key;
    const key = keyOf(instance.address);
    return this.usedBy(instance).every((resource) => {
      const sibling = this.resources.get(resource)![0]!;
      const at = sibling.key === undefined ? sibling.module.findLastIndex((step) => step.key !== undefined) : -1;
      const module = sibling.module.map((step, i) => (i === at ? { name: step.name, key } : step));
      const { text } = instanceAddress({ ...sibling, module }, at < 0 ? key : undefined);
      return key !== undefined && state.instances.has(text) && !this.addresses.has(text);
    });
  }
}
