/** Turns a plan into the graph that applies it. Nothing runs here. */
import { blockId, formatKey } from "../../base/address.ts";
import { append, groupBy } from "../../base/collections.ts";
import type { Diagnostic } from "../../base/diagnostics.ts";
import type { Step, StepAction } from "../../base/events.ts";
import type { GraphNode } from "../graph.ts";
import type { Change, Plan } from "../plan.ts";
import type { Block, Dependency } from "../program.ts";
import { newDeposedKey } from "../run/outcome.ts";
import { providerKey } from "../run/provider-pool.ts";
import type { Runtime } from "../run/runtime.ts";
import { Scope } from "../run/scope.ts";
import { orderDeletes } from "./ordering.ts";
import type { OrderedStep } from "./ordering.ts";

export interface Task {
  readonly step: Step;
  readonly change: Change;
  readonly block: Block | undefined;
  /** For the create that goes first in a replacement: the key under which it deposes the old object. */
  readonly deposes?: string;
}

/** What the nodes do. Each resolves to false if it failed. */
export interface Work {
  /** Evaluates a block's repetition, and opens it if it is ephemeral. */
  begin(block: Block): Promise<boolean>;
  settle(block: Block): void;
  run(task: Task): Promise<boolean>;
  skip(task: Task): void;
  /** Checks the conditions of an instance that does not change. */
  recheck(change: Change): Promise<boolean>;
}

export interface Steps {
  readonly nodes: readonly GraphNode[];
  readonly steps: ReadonlyMap<GraphNode, Step>;
  readonly warnings: readonly Diagnostic[];
}

interface BlockNodes {
  readonly start: GraphNode;
  readonly end: GraphNode;
  /** The steps that write its instances, by key. */
  readonly writes: Map<string, GraphNode[]>;
}

export function buildSteps(runtime: Runtime, plan: Plan, work: Work): Steps {
  const { structure } = runtime;
  const nodes: GraphNode[] = [];
  const steps = new Map<GraphNode, Step>();
  const ordered: OrderedStep[] = [];
  const blocks = new Map<string, BlockNodes>();

  function add(label: string, run?: GraphNode["work"]): GraphNode {
    const node = { id: runtime.nextId(), label, work: run, after: [] };
    nodes.push(node);
    return node;
  }

  function addTask(
    change: Change,
    block: Block | undefined,
    action: StepAction,
    deposed?: string,
    deposes?: string,
  ): GraphNode {
    const { address, provider } = change;
    const task = { step: { id: runtime.nextId(), address, action, deposed }, change, block, deposes };
    const label = action === "delete" ? `${address.text} (destroy)` : address.text;
    const node: GraphNode = {
      id: task.step.id,
      label,
      work: () => work.run(task),
      skip: () => work.skip(task),
      after: [],
    };
    nodes.push(node);
    steps.set(node, task.step);

    const instance = plan.prior.instances.get(address.text);
    const stored = change.deposed === undefined ? instance?.current : instance?.deposed?.get(change.deposed);
    const dependencies = stored?.dependencies ?? (block ? structure.ancestors(block) : []);
    const kind =
      action !== "delete" ? "write" : deposed !== undefined || stored?.createBeforeDestroy ? "late-delete" : "delete";
    ordered.push({ node, address, provider: providerKey(provider), kind, dependencies });

    if (action === "delete") {
      for (const { id } of structure.providerPrerequisites(provider))
        if (blocks.has(id)) node.after.push(blocks.get(id)!.end);
    } else {
      joinBlock(node, change);
    }
    return node;
  }

  function joinBlock(node: GraphNode, { address }: Change): void {
    const { start, end, writes } = blocks.get(blockId(address))!;
    node.after.push(start);
    end.after.push(node);
    append(writes, formatKey(address.key), node);
  }

  function addInstance(changes: readonly Change[]): void {
    const block = structure.outline.blocks.get(blockId(changes[0]!.address));
    let write: GraphNode | undefined;
    // The current object's change sorts first, so `write` is known by the time of any deposed one.
    for (const change of changes) {
      const { action, address } = change;
      if (action === "create" || action === "update" || action === "read") {
        write = addTask(change, block, action);
      } else if (action === "delete-create") {
        const first = addTask(change, block, "delete");
        (write = addTask(change, block, "create")).after.push(first);
      } else if (action === "create-delete") {
        const key = newDeposedKey(plan.prior.instances.get(address.text), runtime.random);
        write = addTask(change, block, "create", undefined, key);
        addTask(change, block, "delete", key).after.push(write);
      } else if (action === "delete") {
        addTask(change, block, "delete", change.deposed).after.push(...(write ? [write] : []));
      } else if (action === "no-op" && block?.hasConditions) {
        joinBlock(
          add(address.text, () => work.recheck(change)),
          change,
        );
      }
    }
  }

  /** A reference to one instance by a literal key waits for that instance alone. */
  function awaited({ block, keys }: Dependency): GraphNode[] {
    const nodesOf = blocks.get(block);
    if (!nodesOf) return [];
    const writes = keys?.map((key) => nodesOf.writes.get(formatKey(key)));
    return writes?.length && writes.every((found) => found !== undefined) ? writes.flat() : [nodesOf.end];
  }

  // A destroy evaluates no block: whatever its providers need has been readied from the state.
  const scope = plan.mode === "destroy" ? [] : new Scope(structure, plan.targets, plan.prior.instances.values()).blocks;
  for (const block of scope) {
    const start = add(block.id, () => work.begin(block));
    const end = add(block.id, async () => (work.settle(block), true));
    end.after.push(start);
    blocks.set(block.id, { start, end, writes: new Map() });
  }
  const pending = plan.changes.filter(
    ({ action, address }) => action !== "no-op" || structure.outline.blocks.get(blockId(address))?.hasConditions,
  );
  for (const changes of groupBy(pending, ({ address }) => address.text).values()) addInstance(changes);
  for (const block of scope) {
    const dependencies = [...block.dependencies, ...(structure.providerBlock(block.provider)?.dependencies ?? [])];
    blocks.get(block.id)!.start.after = dependencies.flatMap(awaited);
  }

  // A check looks at the finished result.
  const checked = [...scope].filter(({ check }) => check !== undefined);
  if (checked.length > 0) {
    const finished = add("all changes");
    finished.after = ordered.filter(({ address }) => address.mode === "managed").map(({ node }) => node);
    for (const { id } of checked) blocks.get(id)!.start.after.push(finished);
  }

  const warnings = orderDeletes(nodes, ordered, (label) => ({ id: runtime.nextId(), label, after: [] }));
  return { nodes, steps, warnings };
}

/** Throws if the plan's steps have no order, so that this is known before anyone approves it. */
export function refuseUnorderable(runtime: Runtime, plan: Plan): void {
  if (!plan.changes.some(({ action }) => action.includes("delete"))) return;
  const idle = async (): Promise<boolean> => true;
  buildSteps(runtime, plan, { begin: idle, run: idle, recheck: idle, settle: () => {}, skip: () => {} });
}
