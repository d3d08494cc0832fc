/**
 * Evaluates the nodes of a configuration on demand, each once in each module instance.
 *
 * What an expression refers to is settled before the expression is evaluated, so `try` cannot swallow the failure
 * of a local. Each node starts on a fresh stack, so a chain may be any length.
 */
import type { InstanceKey, ModulePath } from "../../base/address.ts";
import { formatModule } from "../../base/address.ts";
import { fail } from "../../base/diagnostics.ts";
import type { Host } from "../../engine/program.ts";
import { evaluate } from "../../hcl/evaluate.ts";
import type { Scope } from "../../hcl/scope.ts";
import { DYNAMIC } from "../../values/type.ts";
import { nullValue, type Value } from "../../values/value.ts";
import type { CallNode, ConfigNode, ModuleGraph, NodeReference, ResourceNode, WholeNode } from "../graph/nodes.ts";
import type { Outlined } from "../graph/outline.ts";
import { CheckLog } from "./checks.ts";
import { FunctionCalls, functionHost } from "./functions.ts";
import type { FunctionOptions } from "./functions.ts";
import { bindingFor, ModuleInstance } from "./instance.ts";
import type { RepetitionBinding } from "./instance.ts";
import { evaluateCheck, evaluateOutput, evaluateVariable } from "./named-values.ts";
import { instancesOf, MAX_INSTANCES, SINGLE, tooManyInstances } from "./repetition.ts";
import type { ExpandedInstances } from "./repetition.ts";
import { checkAgainstSchemas, checkIgnoredPaths } from "./schema-checks.ts";
import { InstanceScope, moduleValue } from "./scope.ts";
import type { World } from "./scope.ts";

export interface ProgramOptions extends FunctionOptions {
  /** For the root module, as given. One that is absent has its default. */
  readonly variables?: ReadonlyMap<string, Value>;
  readonly workspace: string;
  /** The directory that the command was started in, before `-chdir`. By default, `cwd`. */
  readonly originalCwd?: string;
  /** For a module instance that a test overrides: its outputs, in place of everything in it. */
  readonly moduleOutputs?: (path: ModulePath) => ReadonlyMap<string, Value> | undefined;
}

/** An overridden module has no resources and calls nothing. An output that is not given is null. */
function standIn(instance: ModuleInstance, node: ConfigNode, outputs: ReadonlyMap<string, Value>): void {
  if (node.kind === "resource") instance.expansions.set(node, { keys: [] });
  if (node.kind === "call") instance.children.set(node.child, new Map());
  if (node.kind === "output") instance.values.set(node, outputs.get(node.declared.name) ?? nullValue(DYNAMIC));
}

export class Evaluator implements World {
  readonly host: Host;
  readonly graph: Outlined;
  readonly workspace: string;
  readonly rootDir: string;
  readonly originalCwd: string;
  readonly variables: ProgramOptions["variables"];
  readonly validating: boolean;
  readonly root: ModuleInstance;
  readonly checks = new CheckLog();
  readonly #calls: FunctionCalls;
  readonly #moduleOutputs: ProgramOptions["moduleOutputs"];
  readonly #instanceLists = new Map<ModuleGraph, Promise<readonly ModuleInstance[]>>();
  readonly #instanceCounts = new Map<ConfigNode, number>();

  constructor(graph: Outlined, options: ProgramOptions, host: Host) {
    this.host = host;
    this.graph = graph;
    this.workspace = options.workspace;
    this.rootDir = graph.root.tree.module.dir;
    this.originalCwd = options.originalCwd ?? options.cwd;
    this.variables = options.variables;
    this.validating = host.phase === "validate";
    this.#moduleOutputs = this.validating ? undefined : options.moduleOutputs;
    this.root = new ModuleInstance(graph.root, []);
    const planned = this.validating ? undefined : Date.parse(host.planTimestamp);
    this.#calls = new FunctionCalls(host, functionHost(options, host.phase !== "apply", planned));
  }

  /** `work` may run more than once, so any effect must bear repeating. */
  within<T>(instance: ModuleInstance, binding: RepetitionBinding, work: (scope: Scope) => T): Promise<T> {
    return this.#calls.run((callable) => work(new InstanceScope(this, instance, binding, callable)));
  }

  /** Evaluates a value. For a block, evaluates what it refers to and its repetition. */
  settle(instance: ModuleInstance, node: ConfigNode): Promise<void> {
    let work = instance.work.get(node);
    if (!work) instance.work.set(node, (work = Promise.resolve().then(() => this.#evaluate(instance, node))));
    return work;
  }

  /** Undefined if there is nothing to wait for. */
  settleReferences(instance: ModuleInstance, references: readonly NodeReference[]): Promise<unknown> | undefined {
    if (this.validating) checkAgainstSchemas(this, references);
    const work: Promise<void>[] = [];
    for (const reference of references) {
      if (reference.kind === "output") work.push(this.#settleOutput(instance, reference.node, reference.key));
      else if (reference.kind === "value" || reference.kind === "module")
        work.push(this.settle(instance, reference.node));
    }
    return work.length > 1 ? Promise.all(work) : work[0];
  }

  /** Every instance of a module, over all instances of its callers. */
  instancesOf(graph: ModuleGraph): Promise<readonly ModuleInstance[]> {
    const { call } = graph;
    if (!call) return Promise.resolve([this.root]);
    const list = async (): Promise<ModuleInstance[]> => {
      const callers = await this.instancesOf(call.owner);
      await Promise.all(callers.map((caller) => this.settle(caller, call)));
      return callers.flatMap((caller) => [...caller.children.get(graph)!.values()]);
    };
    if (!this.#instanceLists.has(graph)) this.#instanceLists.set(graph, list());
    return this.#instanceLists.get(graph)!;
  }

  /** Whether any has been found so far, over all instances of its module. */
  hasInstances(node: ResourceNode | CallNode): boolean {
    const { count, forEach, enabled } = node.declared;
    if (count ?? forEach ?? enabled) return (this.#instanceCounts.get(node) ?? 0) > 0;
    return !node.owner.call || this.hasInstances(node.owner.call);
  }

  /** Undefined if a call on the way no longer has that instance. */
  async findInstance(path: ModulePath): Promise<ModuleInstance | undefined> {
    let instance: ModuleInstance | undefined = this.root;
    for (const { name, key } of path) {
      const call: CallNode = instance.graph.modules.get(name)!.call;
      await this.settle(instance, call);
      instance = instance.children.get(call.child)!.get(key);
      if (!instance) return undefined;
    }
    return instance;
  }

  /** Undefined unless every call on the way has been expanded, and has that instance. */
  expandedAt(path: ModulePath): ModuleInstance | undefined {
    return path.reduce<ModuleInstance | undefined>(
      (caller, { name, key }) => caller?.children.get(caller.graph.modules.get(name)!.call.child)?.get(key),
      this.root,
    );
  }

  async instanceAt(path: ModulePath): Promise<ModuleInstance> {
    let instance = this.root;
    for (const { name, key } of path) {
      const { call } = instance.graph.modules.get(name)!;
      if (!instance.children.has(call.child)) await this.settle(instance, call);
      instance =
        instance.children.get(call.child)!.get(key) ??
        fail(
          "Module instance no longer exists",
          `The plan has ${formatModule(path)}, but its repetition has changed since.`,
          call.declared.range,
        );
    }
    return instance;
  }

  async #evaluate(instance: ModuleInstance, node: ConfigNode): Promise<void> {
    const overridden = instance.caller && this.#moduleOutputs?.(instance.path);
    if (overridden) return standIn(instance, node, overridden);
    const referenced = this.settleReferences(instance, node.references);
    if (referenced) await referenced;
    switch (node.kind) {
      case "local":
        instance.values.set(node, await this.within(instance, {}, (scope) => evaluate(node.declared.value, scope)));
        return;
      case "variable":
        return evaluateVariable(this, instance, node);
      case "output":
        return evaluateOutput(this, instance, node);
      case "check":
        return evaluateCheck(this, instance, node);
      case "resource":
        if (this.validating) checkIgnoredPaths(this, node);
        instance.expansions.set(node, await this.#repeat(instance, node));
        return;
      case "call":
        return this.#expandCall(instance, node);
      case "whole":
        return this.#gatherOutputs(instance, node);
      case "provider":
        instance.expansions.set(
          node,
          await this.within(instance, {}, (scope) => instancesOf(node.declared, scope, this.validating)),
        );
        return;
      case "import":
    }
  }

  #repeat(instance: ModuleInstance, node: ResourceNode | CallNode): ExpandedInstances | Promise<ExpandedInstances> {
    const { declared } = node;
    if (!declared.count && !declared.forEach && !declared.enabled) return SINGLE;
    const count = (added: number): void => {
      const total = (this.#instanceCounts.get(node) ?? 0) + added;
      this.#instanceCounts.set(node, total);
      if (total > MAX_INSTANCES) tooManyInstances(declared);
    };
    // Counted as each is built: the instances of a module expand together, and must not all be built first.
    let counted = 0;
    return this.within(instance, {}, (scope) => {
      count(0);
      const instances = instancesOf(declared, scope, this.validating);
      count(instances.keys.length - counted);
      counted = instances.keys.length;
      return instances;
    });
  }

  async #expandCall(instance: ModuleInstance, node: CallNode): Promise<void> {
    const instances = await this.#repeat(instance, node);
    // Other instances of the caller may have passed the limit meanwhile, and a module instance is costly to make.
    if ((this.#instanceCounts.get(node) ?? 0) > MAX_INSTANCES) tooManyInstances(node.declared);
    const { name } = node.declared;
    const children = new Map<InstanceKey, ModuleInstance>();
    for (const key of instances.keys) {
      const caller = { instance, binding: bindingFor(instances, key) };
      children.set(
        key,
        new ModuleInstance(node.child, [...instance.path, key === undefined ? { name } : { name, key }], caller),
      );
    }
    instance.children.set(node.child, children);
  }

  async #settleOutput(caller: ModuleInstance, output: ConfigNode, key: InstanceKey): Promise<void> {
    await this.settle(caller, output.owner.call!);
    const child = caller.children.get(output.owner)!.get(this.validating ? undefined : key);
    if (child) await this.settle(child, output);
  }

  async #gatherOutputs(caller: ModuleInstance, node: WholeNode): Promise<void> {
    const { call } = node;
    await this.settle(caller, call);
    const outputs = [...call.child.outputs.values()];
    const children = [...caller.children.get(call.child)!.values()];
    await Promise.all(children.flatMap((child) => outputs.map((output) => this.settle(child, output))));
    caller.values.set(node, moduleValue(caller, node));
  }
}
