/**
 * Terraform's rules for the order of deletes, in one place.
 *
 * Creates and updates follow the configuration's references (see `steps.ts`). Deletes follow the dependencies that
 * the state remembers, since their blocks may be gone. Where B depends on A:
 *
 *   1. B is deleted before A is.
 *   2. B is deleted before A is created or updated.
 *   3. A is deleted before B is created or updated.
 *
 * An object under `create_before_destroy` outlives its successor's arrival, so for its delete 2 and 3 turn round.
 * Dependencies name blocks, so edges join sets of steps through barriers and never step to step.
 *
 * The rules can contradict each other, as when such an object uses something that is deleted first and made again.
 * That is a cycle, and the plan fails: to drop a rule would delete something that is still in use.
 */
import { blockId, formatModule, type InstanceAddress, withoutKeys } from "../../base/address.ts";
import { append, ensure, sameItems } from "../../base/collections.ts";
import { type Diagnostic, error, warning } from "../../base/diagnostics.ts";
import { findCycles, type GraphNode } from "../graph.ts";

export interface OrderedStep {
  readonly node: GraphNode;
  readonly address: InstanceAddress;
  readonly provider: string;
  /** `late-delete` is a delete under `create_before_destroy`. */
  readonly kind: "write" | "delete" | "late-delete";
  readonly dependencies: readonly string[];
  /** What a deposed object used when it was current. Rule 1 holds for these too, unless later records contradict it. */
  readonly formerDependencies?: readonly string[];
}

/**
 * In a ring, these edges are added to the firm ones kind by kind, and one that would close the ring is left out.
 *
 * - `across-providers`: a provider that is configured from a resource has to wait for it, even to delete something.
 * - `create-first`: never left out. It comes after those, so that none of them gives way to it.
 * - `renamed`, `former`: Terraform knows of neither, so they must not refuse a plan that it accepts. The exception is
 *   that no move lets something be deleted under an object that `create_before_destroy` keeps in service.
 */
const EDGE_KINDS = ["across-providers", "create-first", "renamed", "former"] as const;

interface Edge {
  readonly waiter: GraphNode;
  readonly awaited: GraphNode;
  readonly kind: (typeof EDGE_KINDS)[number];
}

export interface Ordering {
  readonly newBarrier: (label: string) => GraphNode;
  /** Whether an object is known to use a block only because a `moved` block renames what it remembers. */
  readonly isRenamed: (user: InstanceAddress, used: string) => boolean;
}

export interface Order {
  /** The steps that still wait for each other in a ring. */
  readonly cycles: readonly GraphNode[][];
  readonly warnings: readonly Diagnostic[];
}

interface StepSet {
  readonly steps: OrderedStep[];
  start?: GraphNode;
  end?: GraphNode;
}

interface BlockSteps {
  readonly module: string;
  readonly all: Partial<Record<OrderedStep["kind"], StepSet>>;
  readonly byModuleInstance: Map<string, BlockSteps["all"]>;
}

/** Adds the edges, and the barriers they need, to `nodes`. */
export function orderDeletes(
  nodes: GraphNode[],
  steps: readonly OrderedStep[],
  { newBarrier, isRenamed }: Ordering,
): Order {
  if (steps.every(({ kind }) => kind === "write")) return { cycles: [], warnings: [] };
  const blocks = indexByBlock(steps);
  const edges: Edge[] = [];

  function barrier(set: StepSet, side: "start" | "end"): GraphNode {
    if (set.steps.length === 1) return set.steps[0]!.node;
    if (set[side]) return set[side];
    const node = newBarrier(blockId(set.steps[0]!.address));
    nodes.push(node);
    if (side === "end") node.after = set.steps.map((step) => step.node);
    else for (const step of set.steps) step.node.after.push(node);
    return (set[side] = node);
  }

  function order(first: StepSet | undefined, then: StepSet | undefined, given?: Edge["kind"]): void {
    if (!first || !then) return;
    const kind = given ?? kindOfEdge(first.steps[0]!, then.steps[0]!);
    const waiter = barrier(then, "start");
    const awaited = barrier(first, "end");
    waiter.after.push(awaited);
    // A firm edge stands whatever else does, and a long chain of blocks has millions.
    if (kind !== "firm") edges.push({ waiter, awaited, kind });
  }

  function forEachDependency({ steps }: StepSet, visit: (used: BlockSteps["all"], id: string) => void): void {
    const { address, dependencies } = steps[0]!;
    const ownId = blockId(address);
    const ownModule = formatModule(withoutKeys(address.module));
    const ownInstance = formatModule(address.module);
    for (const id of dependencies) {
      const block = id === ownId ? undefined : blocks.get(id);
      // Instances of one module do not depend on each other.
      const used = block?.module === ownModule ? block.byModuleInstance.get(ownInstance) : block?.all;
      if (used) visit(used, id);
    }
  }

  for (const dependents of groupAlike(steps)) {
    const { kind, address } = dependents.steps[0]!;
    forEachDependency(dependents, (dependency, id) => {
      const given = isRenamed(address, id) ? "renamed" : undefined;
      if (kind === "write") order(dependency.delete, dependents, given);
      else order(dependents, dependency.delete, kind === "late-delete" ? undefined : given);
      order(dependents, dependency["late-delete"], given);
      if (kind === "delete") order(dependents, dependency.write, given);
      if (kind === "late-delete") order(dependency.write, dependents, given);
    });
  }
  // What an earlier run deposed waits for this run's write to its instance.
  const writes = new Map(steps.filter(({ kind }) => kind === "write").map((step) => [step.address.text, step]));
  const deposed = steps.flatMap((step) =>
    step.formerDependencies ? { ...step, dependencies: step.formerDependencies } : [],
  );
  for (const step of deposed) {
    const write = writes.get(step.address.text);
    order(write && { steps: [write] }, { steps: [step] });
  }
  for (const dependents of groupAlike(deposed)) {
    forEachDependency(dependents, (dependency) => {
      order(dependents, dependency.delete, "former");
      order(dependents, dependency["late-delete"], "former");
    });
  }
  return breakCycles(nodes, edges);
}

function kindOfEdge(first: OrderedStep, then: OrderedStep): Edge["kind"] | "firm" {
  if (first.kind === "write" && then.kind === "late-delete") return "create-first";
  return first.provider === then.provider ? "firm" : "across-providers";
}

function indexByBlock(steps: readonly OrderedStep[]): Map<string, BlockSteps> {
  const blocks = new Map<string, BlockSteps>();
  for (const step of steps) {
    const { address, kind } = step;
    const block = ensure(blocks, blockId(address), (): BlockSteps => {
      return { module: formatModule(withoutKeys(address.module)), all: {}, byModuleInstance: new Map() };
    });
    for (const sets of [
      block.all,
      ensure(block.byModuleInstance, formatModule(address.module), (): BlockSteps["all"] => ({})),
    ]) {
      (sets[kind] ??= { steps: [] }).steps.push(step);
    }
  }
  return blocks;
}

/** Steps that the rules treat the same: one kind, one resource, equal dependencies. */
function groupAlike(steps: readonly OrderedStep[]): StepSet[] {
  const groups = new Map<string, StepSet[]>();
  for (const step of steps) {
    if (step.dependencies.length === 0) continue;
    const key = `${step.kind} ${blockId(step.address)} ${formatModule(step.address.module)}`;
    const alike = groups.get(key)?.find((set) => sameItems(set.steps[0]!.dependencies, step.dependencies));
    if (alike) alike.steps.push(step);
    else append(groups, key, { steps: [step] });
  }
  return [...groups.values()].flat();
}

/** Takes out the edges that lie in a ring, and puts back all that must or can stand. */
function breakCycles(nodes: readonly GraphNode[], edges: readonly Edge[]): Order {
  const rings = findCycles(nodes, (node) => node.after).map((ring) => new Set(ring));
  const ringOf = new Map(rings.flatMap((ring) => Array.from(ring, (node) => [node, ring] as const)));
  const contested = edges.filter(({ waiter, awaited }) => ringOf.get(waiter)?.has(awaited));
  for (const { waiter, awaited } of contested) waiter.after.splice(waiter.after.lastIndexOf(awaited), 1);

  const lines: string[] = [];
  for (const kind of EDGE_KINDS) {
    const mayGiveWay = kind !== "create-first";
    for (const { waiter, awaited } of contested.filter((edge) => edge.kind === kind)) {
      const givesWay = mayGiveWay && waitsFor(awaited, waiter, ringOf.get(waiter)!);
      if (!givesWay) waiter.after.push(awaited);
      else if (kind === "renamed") lines.push(`  - ${waiter.label} will not wait for ${awaited.label}`);
    }
  }
  const detail = `What these objects used before the moves allows no order that satisfies every rule.\n${lines.join("\n")}`;
  return {
    cycles: findCycles(ringOf.keys(), (node) => node.after.filter((before) => ringOf.has(before))),
    warnings: lines.length > 0 ? [warning("Some changes cannot run in their usual order", detail)] : [],
  };
}

function waitsFor(waiter: GraphNode, awaited: GraphNode, ring: ReadonlySet<GraphNode>): boolean {
  const reached = new Set([waiter]);
  for (const node of reached) {
    if (node === awaited) return true;
    for (const before of node.after) if (ring.has(before)) reached.add(before);
  }
  return false;
}

export function cycleError(cycle: readonly GraphNode[]): Diagnostic {
  return error(
    `Cycle: ${[...new Set(cycle.map(({ label }) => label))].join(", ")}`,
    "Each of these has to wait for another, so any order would delete something that is still in use. Dependencies " +
      "count as the state remembers them, too. Make the change in two applies, or set create_before_destroy on " +
      "what is replaced as well.",
  );
}
