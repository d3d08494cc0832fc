/** What `-target` leaves in a run. */
import { blockId, formatModule, patternContains, withoutKeys } from "../../base/address.ts";
import type { AddressPattern, InstanceAddress, ResourceAddress } from "../../base/address.ts";
import type { InstanceState } from "../../state/state.ts";
import type { Block } from "../program.ts";
import type { Structure } from "./structure.ts";

export class Scope {
  /** The targeted blocks and all that they need. */
  readonly blocks: ReadonlySet<Block>;
  readonly #targets: readonly AddressPattern[];
  readonly #targeted: ReadonlySet<Block>;

  constructor(structure: Structure, targets: readonly AddressPattern[], instances: Iterable<InstanceState>) {
    const all = [...structure.outline.blocks.values()];
    this.#targets = targets;
    this.#targeted = new Set(all.filter((block) => targets.some((target) => mayContain(target, block))));
    if (targets.length === 0) {
      this.blocks = new Set(all);
      return;
    }
    const forOrphans = [...instances]
      .filter(({ address }) => this.names(address) && !structure.outline.blocks.has(blockId(address)))
      .flatMap(({ provider }) => structure.providerPrerequisites(provider));
    this.blocks = structure.withPrerequisites([...this.#targeted, ...forOrphans]);
  }

  names(address: InstanceAddress): boolean {
    return this.#targets.length === 0 || this.#targets.some((target) => patternContains(target, address));
  }

  /** For a block in `blocks`. One that is only needed by a target comes whole. */
  includes(block: Block, address: InstanceAddress): boolean {
    return !this.#targeted.has(block) || this.names(address);
  }
}

/** Whether the pattern, whatever its keys, reaches a block. */
export function mayContain({ module, resource }: AddressPattern, block: ResourceAddress): boolean {
  if (resource) return blockId({ module, ...resource }) === blockId(block);
  return formatModule(withoutKeys(module)) === formatModule(withoutKeys(block.module.slice(0, module.length)));
}
