/** Looks through locals, variables and outputs to the resource blocks behind them. */
import type { InstanceKey } from "../../base/address.ts";
import type { Dependency } from "../../engine/program.ts";
import type { ConfigGraph } from "./build.ts";
import { isBlock } from "./nodes.ts";
import type { GraphNode, ResourceNode } from "./nodes.ts";

/** Keeping every value's set would be quadratic for a chain that gains a block at each link. */
const MAX_EAGER_SET = 32;

export class Dependencies {
  readonly #nearest = new Map<GraphNode, ReadonlySet<ResourceNode>>();
  readonly #upstream = new Map<GraphNode, ReadonlySet<ResourceNode>>();
  readonly #providerOf: (node: ResourceNode) => GraphNode | undefined;

  constructor(graph: ConfigGraph, providerOf: (node: ResourceNode) => GraphNode | undefined) {
    this.#providerOf = providerOf;
    for (const node of graph.valueOrder) {
      const needs = [...node.needs];
      if (!needs.every((need) => isBlock(need) || this.#nearest.has(need))) continue;
      const blocks = new Set(needs.flatMap((need) => (isBlock(need) ? need : [...this.#nearest.get(need)!])));
      if (blocks.size <= MAX_EAGER_SET) this.#nearest.set(node, blocks);
    }
  }

  #behind(value: GraphNode): ReadonlySet<ResourceNode> {
    const known = this.#nearest.get(value);
    if (known) return known;
    const blocks = new Set<ResourceNode>();
    const reached = new Set(value.needs);
    for (const node of reached) {
      if (isBlock(node)) blocks.add(node);
      else for (const need of this.#nearest.get(node) ?? node.needs) reached.add(need);
    }
    this.#nearest.set(value, blocks);
    return blocks;
  }

  of(node: GraphNode): Dependency[] {
    const keyed = new Map<ResourceNode, Set<InstanceKey> | undefined>();
    for (const reference of node.references) {
      if (reference.kind !== "resource") continue;
      const keys = keyed.has(reference.node) ? keyed.get(reference.node) : new Set<InstanceKey>();
      keyed.set(reference.node, reference.key === undefined ? undefined : keys?.add(reference.key));
    }
    for (const need of node.needs) {
      if (!isBlock(need)) for (const block of this.#behind(need)) keyed.set(block, undefined);
    }
    return Array.from(keyed, ([{ id }, keys]) => (keys ? { block: id, keys: [...keys] } : { block: id }));
  }

  /** Every block that comes before `start`, however far back. */
  #allBefore(start: GraphNode): ReadonlySet<ResourceNode> {
    let blocks = this.#upstream.get(start);
    if (blocks) return blocks;
    const reached = new Set([start]);
    for (const node of reached) {
      for (const need of node.needs) reached.add(need);
      const provider = isBlock(node) && this.#providerOf(node);
      if (provider) reached.add(provider);
    }
    this.#upstream.set(start, (blocks = new Set([...reached].filter(isBlock))));
    return blocks;
  }

  /**
   * A data source waits for the managed blocks that it names itself, and for everything behind any value in its
   * `depends_on` or any entry in that of a module around it. With conditions, it waits for all that is before it.
   */
  readAfter(node: ResourceNode): string[] {
    const { mode, dependsOn, preconditions, postconditions } = node.declared;
    if (mode !== "data") return [];
    const roots: GraphNode[] = preconditions.length + postconditions.length > 0 ? [node] : [];
    const blocks = new Set<ResourceNode>();
    for (const reference of node.references) {
      if (reference.kind === "resource") blocks.add(reference.node);
      else if (reference.kind !== "context" && dependsOn.includes(reference.traversal)) roots.push(reference.node);
    }
    for (let { call } = node.owner; call; call = call.owner.call) {
      for (const reference of call.references) {
        if (reference.kind !== "context" && call.declared.dependsOn.includes(reference.traversal))
          roots.push(reference.node);
      }
    }
    for (const root of roots) for (const block of this.#allBefore(root)) blocks.add(block);
    return [...blocks].filter(({ declared }) => declared.mode === "managed").map(({ id }) => id);
  }
}
