/** Turns a plan into the graph that applies it. Nothing runs here. */
import {
  blockId,
  formatKey,
  formatModule,
  type InstanceAddress,
  type ProviderAddress,
  providerBlockOf,
  withoutKeys,
} from "../../base/address.ts";
import { append, ensure, groupBy } from "../../base/collections.ts";
import { type Diagnostic, throwIfErrors } from "../../base/diagnostics.ts";
import type { Step, StepAction } from "../../base/events.ts";
import { type InvocationTask, orderInvocations } from "../actions/order.ts";
import { findCycles, type GraphNode, withPredecessors } from "../graph.ts";
import type { Change, ActionInvocation, Plan } from "../plan.ts";
import type { Block, Dependency } from "../program.ts";
import { newDeposedKey } from "../run/outcome.ts";
import { poolKey } from "../run/provider-pool.ts";
import type { Runtime } from "../run/runtime.ts";
import { isPartial, Targeting } from "../run/targeting.ts";
import { noteForgotten, stepsThatCreateFirst } from "./opentofu.ts";
import { cycleError, orderDeletes, type OrderedStep, type Ordering } from "./ordering.ts";
import { stepsInScope } from "./partial.ts";

export interface Task {
  readonly step: Step;
  readonly change: Change;
  readonly block: Block | undefined;
  /** For the create that goes first in a replacement: the key under which it deposes the old object. */
  readonly deposes?: string;
  /** What the state is to remember as the object's `create_before_destroy`. */
  createsFirst?: boolean;
  /** Sorted ids of forgotten blocks that it waited for, which OpenTofu stores among its dependencies. */
  awaitedForgotten?: readonly string[];
}

/** What the nodes do. Each resolves to false if it failed. */
export interface Work {
  /** Evaluates a block's repetition, and opens it if it is ephemeral. */
  begin(block: Block): Promise<boolean>;
  settle(block: Block): void;
  run(task: Task): Promise<boolean>;
  invoke(task: InvocationTask): Promise<boolean>;
  skip(task: Pick<Task, "step">): void;
  /** Takes an object out of the state, and leaves the world alone. */
  drop(address: InstanceAddress, deposed?: string): Promise<boolean>;
  /** Checks the conditions of an instance that does not change. */
  recheck(change: Change): Promise<boolean>;
}

export interface Steps {
  readonly nodes: readonly GraphNode[];
  readonly tasks: ReadonlyMap<GraphNode, Task>;
  readonly invocations: ReadonlyMap<GraphNode, InvocationTask>;
  readonly warnings: readonly Diagnostic[];
}

export type StepInputs = Pick<Runtime, "graph" | "nextId" | "random">;

export interface BlockNodes {
  readonly block: Block;
  readonly start: GraphNode;
  readonly end: GraphNode;
  /** The nodes that give its instances their values, by key. */
  readonly writes: Map<string, GraphNode[]>;
}

export function buildSteps(runtime: StepInputs, plan: Plan, work: Work): Steps {
  return new StepBuilder(runtime, plan, work).build();
}

class StepBuilder {
  readonly #runtime: StepInputs;
  readonly #plan: Plan;
  readonly #work: Work;
  readonly #targeting: Targeting;
  readonly #nodes: GraphNode[] = [];
  readonly #tasks = new Map<GraphNode, Task>();
  readonly #invocations = new Map<GraphNode, InvocationTask>();
  readonly #ordered: OrderedStep[] = [];
  readonly #blocks = new Map<string, BlockNodes>();
  readonly #dropsByModule = new Map<string, GraphNode[]>();
  readonly #targeted: GraphNode[] = [];

  constructor(runtime: StepInputs, plan: Plan, work: Work) {
    this.#runtime = runtime;
    this.#plan = plan;
    this.#work = work;
    this.#targeting = new Targeting(runtime.graph, plan, plan.prior.instances.values());
  }

  build(): Steps {
    const { graph } = this.#runtime;
    const { mode, changes } = this.#plan;
    // A destroy evaluates no block: whatever its providers need has been readied from the state.
    const deferred = new Set(this.#plan.deferred?.blocks);
    const partial = new Set(this.#plan.deferred?.partialBlocks);
    for (const block of mode === "destroy" ? [] : graph.outline.blocks.values()) {
      if (!deferred.has(block.id)) this.#addBlock(block, !partial.has(block.id));
    }
    const pending = changes.filter(
      ({ action, address, generatesConfig }) =>
        !generatesConfig && (action !== "no-op" || graph.outline.blocks.get(blockId(address))?.hasConditions),
    );
    for (const ofInstance of groupBy(pending, ({ address }) => address.text).values()) this.#addInstance(ofInstance);
    for (const address of this.#plan.discardedData) this.#addDrop(address);
    this.#followReferences();
    this.#spreadCreateFirst();
    this.#awaitForgetting();
    if (graph.outline.opentofu) noteForgotten(graph.outline, changes, this.#tasks.values());
    this.#putChecksLast();
    const { cycles, warnings } = orderDeletes(this.#nodes, this.#ordered, this.#ordering());
    if (this.#plan.invocations && cycles.length === 0) this.#addInvocations(this.#plan.invocations);
    const nodes =
      isPartial(this.#plan) && mode !== "destroy"
        ? stepsInScope(this.#targeting, {
            nodes: this.#nodes,
            tasks: this.#tasks,
            blocks: [...this.#blocks.values()],
            targeted: this.#targeted,
          })
        : this.#nodes;
    const kept = new Set(cycles.length > 0 ? nodes : []);
    throwIfErrors(cycles.filter((cycle) => kept.has(cycle[0]!)).map(cycleError));
    return { nodes, tasks: this.#tasks, invocations: this.#invocations, warnings };
  }

  #ordering(): Ordering {
    const { graph, nextId } = this.#runtime;
    const renamed = new Set<string>();
    for (const { address, previousAddress } of this.#plan.changes) {
      if (previousAddress && blockId(previousAddress) !== blockId(address)) renamed.add(blockId(address));
    }
    const configured = new Map<Block, ReadonlySet<string>>();
    return {
      newBarrier: (label) => ({ id: nextId(), label, after: [] }),
      isRenamed(user, used) {
        if (!renamed.has(used)) return false;
        const block = graph.outline.blocks.get(blockId(user));
        return !block || !ensure(configured, block, () => new Set(graph.ancestors(block))).has(used);
      },
    };
  }

  #add(label: string, work?: GraphNode["work"], skip?: GraphNode["skip"]): GraphNode {
    const node = { id: this.#runtime.nextId(), label, work, skip, after: [] };
    this.#nodes.push(node);
    return node;
  }

  #addBlock(block: Block, isWhole: boolean): void {
    const start = this.#add(block.id, () => this.#work.begin(block));
    const end = this.#add(block.id, async () => {
      if (isWhole) this.#work.settle(block);
      return true;
    });
    end.after.push(start);
    this.#blocks.set(block.id, { block, start, end, writes: new Map() });
    if (this.#targeting.isTargeted(block)) this.#targeted.push(start);
  }

  #addInstance(changes: readonly Change[]): void {
    const block = this.#runtime.graph.outline.blocks.get(blockId(changes[0]!.address));
    for (const change of changes) {
      const { action, address } = change;
      if (action === "create" || action === "update" || action === "read") {
        this.#addTask(change, block, action);
      } else if (action === "delete-create") {
        const first = this.#addTask(change, block, "delete");
        this.#addTask(change, block, "create").after.push(first);
      } else if (action === "create-delete") {
        const key = newDeposedKey(this.#plan.prior.instances.get(address.text), this.#runtime.random);
        const write = this.#addTask(change, block, "create", { deposes: key });
        if (!change.deleteDeferred) this.#addTask(change, block, "delete", { deposed: key }).after.push(write);
      } else if (action === "forget-create") {
        // The old object is let go only once there is a new one, so a create that fails loses nothing.
        const key = newDeposedKey(this.#plan.prior.instances.get(address.text), this.#runtime.random);
        const write = this.#addTask(change, block, "create", { deposes: key });
        const forget = this.#add(`${address.text} (forget)`, () => this.#work.drop(address, key));
        forget.after.push(write);
        this.#blocks.get(blockId(address))?.end.after.push(forget);
        if (this.#targeting.names(address)) this.#targeted.push(forget);
      } else if (action === "delete") {
        this.#addTask(change, block, "delete", { deposed: change.deposed });
      } else if (action === "forget") {
        this.#addDrop(address, change.deposed);
      } else {
        const recheck = this.#add(address.text, () => this.#work.recheck(change));
        this.#joinBlock(recheck, change);
      }
    }
  }

  #addTask(
    change: Change,
    block: Block | undefined,
    action: StepAction,
    { deposed, deposes }: { readonly deposed?: string; readonly deposes?: string } = {},
  ): GraphNode {
    const { graph } = this.#runtime;
    const { address, provider } = change;
    const label = action === "delete" ? `${address.text} (destroy)` : address.text;
    const node = this.#add(
      label,
      () => this.#work.run(task),
      () => this.#work.skip(task),
    );
    const task: Task = { step: { id: node.id, address, action, deposed }, change, block, deposes };
    this.#tasks.set(node, task);

    // A deposed object goes by its successor's dependencies: its own may contradict what was recorded since.
    const instance = this.#plan.prior.instances.get(address.text);
    const stored = instance?.current ?? instance?.deposed?.get(change.deposed ?? "");
    const dependencies = stored?.dependencies ?? (block ? graph.ancestors(block) : []);
    const late = deposed !== undefined || stored?.createBeforeDestroy;
    const deleteKind = late ? "late-delete" : "delete";
    const kind = action === "delete" ? deleteKind : "write";
    const formerDependencies = instance?.deposed?.get(change.deposed ?? "")?.dependencies;
    this.#ordered.push({
      node,
      address,
      provider: this.#orderingGroup(provider),
      kind,
      dependencies,
      formerDependencies,
    });

    if (action !== "delete") return this.#joinBlock(node, change);
    if (this.#targeting.names(address)) this.#targeted.push(node);
    node.after.push(...graph.providerPrerequisites(provider).flatMap(({ id }) => this.#blocks.get(id)?.end ?? []));
    return node;
  }

  /** A rule between two groups gives way to avoid a cycle. In OpenTofu's destroy none does. */
  #orderingGroup(provider: ProviderAddress): string {
    const allFirm = this.#runtime.graph.outline.opentofu && this.#plan.mode === "destroy";
    return allFirm ? "" : poolKey(providerBlockOf(provider));
  }

  #addInvocations(invocations: readonly ActionInvocation[]): void {
    const current = [...this.#tasks].filter(([, { change }]) => change.deposed === undefined);
    const steps = new Map(current.map(([node, { step }]) => [`${step.action} ${step.address.text}`, node]));
    orderInvocations(invocations, this.#runtime.graph, {
      add: (invocation) => {
        const { address, trigger } = invocation;
        const node = this.#add(
          address.text,
          () => this.#work.invoke(task),
          () => this.#work.skip(task),
        );
        const task: InvocationTask = { step: { id: node.id, address, action: "invoke", trigger }, invocation };
        this.#invocations.set(node, task);
        this.#targeted.push(node);
        return node;
      },
      step: (address, action) => steps.get(`${action} ${address.text}`)!,
      endOf: (block) => this.#blocks.get(block)?.end,
      holdUsers: (address, node) => void this.#blocks.get(blockId(address))?.end.after.push(node),
    });
    throwIfErrors(findCycles(this.#nodes, ({ after }) => after).map(cycleError));
  }

  /** It takes the place in the order that a delete would, though OpenTofu forgets in no order. */
  #addDrop(address: InstanceAddress, deposed?: string): void {
    const node = this.#add(`${address.text} (forget)`, () => this.#work.drop(address, deposed));
    const { current, provider } = this.#plan.prior.instances.get(address.text)!;
    const dependencies = current?.dependencies ?? [];
    const isOrdered = address.mode === "data" || !this.#runtime.graph.outline.opentofu;
    if (isOrdered)
      this.#ordered.push({ node, address, provider: this.#orderingGroup(provider), kind: "delete", dependencies });
    this.#targeted.push(node);
    if (address.module.length > 0) append(this.#dropsByModule, formatModule(withoutKeys(address.module)), node);
  }

  #joinBlock(node: GraphNode, { address }: Change): GraphNode {
    const { start, end, writes } = this.#blocks.get(blockId(address))!;
    node.after.push(start);
    end.after.push(node);
    append(writes, formatKey(address.key), node);
    if (this.#targeting.names(address)) this.#targeted.push(node);
    return node;
  }

  #followReferences(): void {
    const { graph } = this.#runtime;
    // A reference to an instance by a literal key waits for that instance alone, if it has anything to do.
    const awaited = ({ block, keys }: Dependency): GraphNode[] => {
      const nodes = this.#blocks.get(block);
      if (!nodes) return [];
      const writes = (keys ?? []).map((key) => nodes.writes.get(formatKey(key)) ?? []);
      const everyKeyHasAStep = writes.length > 0 && writes.every((steps) => steps.length > 0);
      // Its actions may have to end first, and only the block's end waits for those.
      return everyKeyHasAStep && !nodes.block.actionTriggers ? writes.flat() : [nodes.end];
    };
    for (const block of graph.outline.blocks.values()) {
      const ofProvider = graph.providerBlock(block.provider)?.dependencies ?? [];
      const before = [...block.dependencies, ...ofProvider].flatMap(awaited);
      const nodes = this.#blocks.get(block.id);
      if (nodes) nodes.start.after = before;
      // A deferred target has no step to wait for what it needs, and the next round could not plan it otherwise.
      else if (isPartial(this.#plan) && this.#targeting.blocks.has(block)) this.#targeted.push(...before);
    }
  }

  /** Runs while the graph holds only references and each instance's own order. */
  #spreadCreateFirst(): void {
    const { outline } = this.#runtime.graph;
    const asking = outline.opentofu
      ? stepsThatCreateFirst(outline, this.#blocks, this.#ordered)
      : [...this.#blocks.values()].filter(({ block }) => block.createBeforeDestroy).map(({ end }) => end);
    for (const node of withPredecessors(asking)) {
      const task = this.#tasks.get(node);
      if (task) task.createsFirst = true;
    }
  }

  /** As in Terraform, whatever waits for a module as a whole waits for its objects to be forgotten too. */
  #awaitForgetting(): void {
    for (const [module, drops] of this.#dropsByModule) {
      const waiters = this.#runtime.graph.outline.waitersFor(module).flatMap((id) => this.#blocks.get(id) ?? []);
      if (waiters.length === 0) continue;
      const forgotten = this.#add(module);
      forgotten.after = drops;
      for (const { start } of waiters) start.after.push(forgotten);
    }
  }

  /** A check looks at the finished result. */
  #putChecksLast(): void {
    const checks = [...this.#blocks.values()].filter(({ block }) => block.check !== undefined);
    if (checks.length === 0) return;
    const finished = this.#add("all changes");
    finished.after = this.#ordered.filter(({ address }) => address.mode === "managed").map(({ node }) => node);
    for (const { start } of checks) start.after.push(finished);
  }
}
