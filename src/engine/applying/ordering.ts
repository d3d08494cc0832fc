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
 */
import { blockId, formatModule, withoutKeys } from "../../base/address.ts";
import type { InstanceAddress } from "../../base/address.ts";
import { append, ensure, sameItems } from "../../base/collections.ts";
import { fail, warning } from "../../base/diagnostics.ts";
import type { Diagnostic } from "../../base/diagnostics.ts";
import { findCycles, withPredecessors } from "../graph.ts";
import type { GraphNode } from "../graph.ts";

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

/** Which edges give way first when the rules contradict each other. */
type Firmness = "across-providers" | "write-and-delete" | "former" | "delete-and-delete";

interface Edge {
  readonly waiter: GraphNode;
  readonly awaited: GraphNode;
  readonly firmness: Firmness;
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

/** Adds the edges, and the barriers they need, to `nodes`. Gives a warning if a rule had to give way. */
export function orderDeletes(
  nodes: GraphNode[],
  steps: readonly OrderedStep[],
  newBarrier: (label: string) => GraphNode,
): Diagnostic[] {
  if (steps.every(({ kind }) => kind === "write")) return [];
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

  function order(first: StepSet | undefined, then: StepSet | undefined, given?: Firmness): void {
    if (!first || !then) return;
    const [a, b] = [first.steps[0]!, then.steps[0]!];
    const bothDelete = a.kind !== "write" && b.kind !== "write";
    const firmness =
      a.provider !== b.provider ? "across-providers" : bothDelete ? "delete-and-delete" : "write-and-delete";
    const edge: Edge = { waiter: barrier(then, "start"), awaited: barrier(first, "end"), firmness: given ?? firmness };
    edge.waiter.after.push(edge.awaited);
    edges.push(edge);
  }

  function dependenciesOf({ steps: [first] }: StepSet): BlockSteps["all"][] {
    const { address, dependencies } = first!;
    const [ownId, ownModule, ownInstance] = [
      blockId(address),
      formatModule(withoutKeys(address.module)),
      formatModule(address.module),
    ];
    return dependencies.flatMap((id) => {
      const block = id === ownId ? undefined : blocks.get(id);
      // Instances of one module do not depend on each other.
      return (block?.module === ownModule ? block.byModuleInstance.get(ownInstance) : block?.all) ?? [];
    });
  }

  for (const dependents of groupAlike(steps)) {
    const { kind } = dependents.steps[0]!;
    for (const dependency of dependenciesOf(dependents)) {
      if (kind === "write") order(dependency.delete, dependents);
      else order(dependents, dependency.delete);
      order(dependents, dependency["late-delete"]);
      if (kind === "delete") order(dependents, dependency.write);
      if (kind === "late-delete") order(dependency.write, dependents);
    }
  }
  // What an earlier run deposed waits for this run's write to its instance, if the other rules allow.
  const writes = new Map(steps.filter(({ kind }) => kind === "write").map((step) => [step.address.text, step]));
  const deposed = steps.flatMap((step) =>
    step.formerDependencies ? { ...step, dependencies: step.formerDependencies } : [],
  );
  for (const step of deposed) {
    const write = writes.get(step.address.text);
    order(write && { steps: [write] }, { steps: [step] });
  }
  for (const dependents of groupAlike(deposed)) {
    for (const dependency of dependenciesOf(dependents)) {
      order(dependents, dependency.delete, "former");
      order(dependents, dependency["late-delete"], "former");
    }
  }
  return breakCycles(nodes, edges);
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

/**
 * A provider that is configured from one resource while it deletes another can make the rules circular, and so can
 * `create_before_destroy` settings from different runs. The least firm edges of a ring then give way, and as many as
 * can be are put back.
 */
function breakCycles(nodes: readonly GraphNode[], edges: readonly Edge[]): Diagnostic[] {
  const cyclesOf = (): GraphNode[][] => findCycles(nodes, (node) => node.after);
  const removed: Edge[] = [];
  let cycles = cyclesOf();
  for (const firmness of ["across-providers", "write-and-delete", "former"] as const) {
    if (cycles.length === 0) break;
    const ringOf = new Map(cycles.flatMap((ring) => ring.map((node) => [node, ring] as const)));
    for (const edge of edges) {
      const ring = ringOf.get(edge.waiter);
      if (edge.firmness !== firmness || !ring || ring !== ringOf.get(edge.awaited)) continue;
      edge.waiter.after.splice(edge.waiter.after.lastIndexOf(edge.awaited), 1);
      removed.push(edge);
    }
    cycles = cyclesOf();
  }
  if (cycles[0]) {
    const labels = [...new Set(cycles[0].map(({ label }) => label))];
    fail(
      `Cycle: ${labels.join(", ")}`,
      "The state says that each of these depends on another, so none can be destroyed first.",
    );
  }

  const dropped = removed.toReversed().filter(({ waiter, awaited }) => {
    if (withPredecessors([awaited]).has(waiter)) return true;
    waiter.after.push(awaited);
    return false;
  });
  const lines = dropped
    .filter(({ firmness }) => firmness === "write-and-delete")
    .map(({ waiter, awaited }) => `  - ${waiter.label} will not wait for ${awaited.label}`);
  if (lines.length === 0) return [];
  const detail = `The dependencies in the state and in the configuration allow no order that satisfies all of them.\n${lines.join("\n")}`;
  return [warning("Some changes cannot run in their usual order", detail)];
}
