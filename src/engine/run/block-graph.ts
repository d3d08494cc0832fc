/** What follows from a program's outline alone: who needs whom. */
import { type ProviderAddress, providerBlockOf } from "../../base/address.ts";
import { append } from "../../base/collections.ts";
import { DiagnosticError, error } from "../../base/diagnostics.ts";
import { findCycles } from "../graph.ts";
import type { Block, Dependency, Outline, ProviderBlock } from "../program.ts";
import { poolKey } from "./provider-pool.ts";

export class BlockGraph {
  readonly outline: Outline;
  readonly #providers: ReadonlyMap<string, ProviderBlock>;
  readonly #prerequisites = new Map<Block, readonly Block[]>();
  readonly #ancestors = new Map<Block, readonly string[]>();

  constructor(outline: Outline) {
    this.outline = outline;
    this.#providers = new Map(outline.providers.map((provider) => [poolKey(provider.address), provider]));
  }

  providerBlock(address: ProviderAddress): ProviderBlock | undefined {
    return this.#providers.get(poolKey(providerBlockOf(address)));
  }

  providerPrerequisites(address: ProviderAddress): Block[] {
    return this.blocksOf(this.providerBlock(address)?.dependencies ?? []);
  }

  blocksOf(dependencies: readonly Dependency[]): Block[] {
    return dependencies.flatMap(({ block }) => this.outline.blocks.get(block) ?? []);
  }

  /** The blocks that this one, or its provider's configuration, refers to. */
  prerequisites(block: Block): readonly Block[] {
    let blocks = this.#prerequisites.get(block);
    if (!blocks) {
      blocks = [...new Set([...this.blocksOf(block.dependencies), ...this.providerPrerequisites(block.provider)])];
      this.#prerequisites.set(block, blocks);
    }
    return blocks;
  }

  /** These blocks and all that they need, however indirectly. */
  withPrerequisites(blocks: Iterable<Block>): Set<Block> {
    const found = new Set(blocks);
    for (const block of found) for (const prerequisite of this.prerequisites(block)) found.add(prerequisite);
    return found;
  }

  /** These blocks and all that need them, however indirectly. */
  withDependents(blocks: Iterable<Block>): Set<Block> {
    const dependents = new Map<Block, Block[]>();
    for (const block of this.outline.blocks.values())
      for (const prerequisite of this.prerequisites(block)) append(dependents, prerequisite, block);
    const found = new Set(blocks);
    for (const block of found) for (const dependent of dependents.get(block) ?? []) found.add(dependent);
    return found;
  }

  /** The same, with the actions that any of them triggers, and all that those need. */
  withActions(blocks: Iterable<Block>): Set<Block> {
    const found = new Set(blocks);
    for (const block of found) {
      for (const prerequisite of this.prerequisites(block)) found.add(prerequisite);
      for (const id of block.actionTriggers?.blocks ?? []) found.add(this.outline.blocks.get(id)!);
    }
    return found;
  }

  refuseCycles(): void {
    const cycles = findCycles(this.outline.blocks.values(), (block) => this.prerequisites(block));
    if (cycles.length === 0) return;
    throw new DiagnosticError(
      cycles.map((blocks) =>
        error(
          `Cycle: ${blocks.map((block) => block.id).join(", ")}`,
          "Each of these needs a value from the next, so none can go first.",
          blocks[0]!.range,
        ),
      ),
    );
  }

  /** The ids of all that a block needs, sorted: what state stores as its `dependencies`. */
  ancestors(block: Block): readonly string[] {
    const pending = [block];
    for (let top = pending.at(-1); top; top = pending.at(-1)) {
      if (this.#ancestors.has(top)) {
        pending.pop();
        continue;
      }
      const prerequisites = this.prerequisites(top);
      const missing = prerequisites.filter((prerequisite) => !this.#ancestors.has(prerequisite));
      for (const prerequisite of missing) pending.push(prerequisite);
      if (missing.length > 0) continue;
      const direct = prerequisites.flatMap(({ id, mode }) => (mode === "action" ? [] : id)).sort();
      this.#ancestors.set(top, mergeAll([direct, ...prerequisites.map((one) => this.#ancestors.get(one)!)]));
    }
    return this.#ancestors.get(block)!;
  }
}

/** The union of sorted lists. */
export function mergeAll(lists: readonly (readonly string[])[]): readonly string[] {
  if (lists.length <= 3) return lists.reduce(merge, []);
  return merge(mergeAll(lists.slice(0, lists.length >> 1)), mergeAll(lists.slice(lists.length >> 1)));
}

function merge(a: readonly string[], b: readonly string[]): readonly string[] {
  if (a.length === 0 || b.length === 0) return a.length === 0 ? b : a;
  const merged: string[] = [];
  for (let i = 0, j = 0; i < a.length || j < b.length;) {
    if (a[i] === b[j]) j++;
    else merged.push(j === b.length || (i < a.length && a[i]! < b[j]!) ? a[i++]! : b[j++]!);
  }
  return merged;
}
