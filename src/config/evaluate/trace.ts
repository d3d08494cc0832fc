/**
 * Follows references from instance to instance, through the module instances and keys that an evaluation found.
 *
 * It may name too much and never too little: a key that is unknown stands for every instance, and so does one that
 * picks from a local or a variable. What was never evaluated is followed by block.
 */
import { blockId, formatModule, formatProvider, formatResource, instanceAddress } from "../../base/address.ts";
import { providerBlockOf } from "../../base/address.ts";
import type { InstanceAddress, InstanceKey, ModulePath, ProviderAddress } from "../../base/address.ts";
import { ensure } from "../../base/collections.ts";
import { diagnosticsOf } from "../../base/diagnostics.ts";
import type { Input, Traced, Tracer, Use } from "../../engine/sharing/trace.ts";
import type { Expression } from "../../hcl/ast.ts";
import { evaluate } from "../../hcl/evaluate.ts";
import { references } from "../../hcl/references.ts";
import { keyOf } from "../conform.ts";
import type { CallNode, ConfigNode, NodeReference, ResourceNode, WholeNode } from "../graph/nodes.ts";
import { argumentOf, NodeUses } from "../graph/uses.ts";
import type { Evaluator } from "./evaluator.ts";
import { bindingFor, type ModuleInstance, type RepetitionBinding } from "./instance.ts";

type Repeated = ResourceNode | CallNode;

/** Where references stand. Without a `binding` they were never evaluated, so no key of theirs can be. */
interface Place {
  readonly instance: ModuleInstance;
  readonly node: ConfigNode;
  readonly binding?: RepetitionBinding;
  /** The block that gives `each.value` its meaning. */
  readonly repeated?: Repeated;
}

const after = (source: Traced | undefined): Input[] => (source ? [{ source, use: "order" }] : []);
const through = (source: Traced, use: Use): Input => ({ source, use: use === "order" ? use : "value" });

function referencesTo(node: ConfigNode, parts: readonly (Expression | undefined)[]): NodeReference[] {
  const written = new Set(parts.flatMap((part) => (part ? references(part) : [])));
  return node.references.filter(({ traversal }) => written.has(traversal));
}

function isExpanded(instance: ModuleInstance, node: ConfigNode): boolean {
  return node.kind === "call" ? instance.children.has(node.child) : instance.expansions.has(node);
}

export class HclTracer implements Tracer {
  readonly #evaluator: Evaluator;
  readonly #instances = new Map<string, Traced>();
  readonly #others = new Map<ModuleInstance | undefined, Map<string, Traced>>();
  readonly #uses = new Map<ConfigNode, NodeUses>();
  readonly #ofRepetition = new Map<Repeated, ReadonlySet<NodeReference>>();

  constructor(evaluator: Evaluator) {
    this.#evaluator = evaluator;
  }

  instance(address: InstanceAddress): Traced {
    return ensure(this.#instances, address.text, () => ({ instance: address, inputs: () => this.#inputsOf(address) }));
  }

  provider(address: ProviderAddress): Traced | undefined {
    const node = this.#evaluator.graph.providers.get(formatProvider(providerBlockOf(address)));
    return node && this.#anywhere(node);
  }

  output(name: string): Traced | undefined {
    const node = this.#evaluator.graph.root.outputs.get(name);
    return node && this.#anywhere(node);
  }

  imports(address: InstanceAddress): Traced[] {
    const needs = this.#evaluator.graph.resources.get(blockId(address))?.needs ?? [];
    return [...needs].filter(({ kind }) => kind === "import").map((node) => this.#anywhere(node));
  }

  guards(): Traced[] {
    const found: Traced[] = [];
    const instances = [this.#evaluator.root];
    for (const instance of instances) {
      for (const children of instance.children.values()) for (const child of children.values()) instances.push(child);
      for (const node of instance.graph.nodes) {
        if (node.kind === "resource" || node.kind === "call") {
          if (isExpanded(instance, node) && this.#repeatsBy(node).size > 0) found.push(this.#keys(instance, node));
        } else if (!instance.values.has(node)) continue;
        else if (node.kind === "variable" && node.declared.validations.length > 0)
          found.push(this.#value(instance, node));
        else if (node.kind === "output" && node.declared.preconditions.length > 0) {
          const rules = node.declared.preconditions.map(({ condition }) => condition);
          found.push({ inputs: () => this.#follow({ instance, node, binding: {} }, referencesTo(node, rules)) });
        }
      }
    }
    return found;
  }

  #once(instance: ModuleInstance | undefined, name: string, make: () => Traced): Traced {
    const made = ensure(this.#others, instance, () => new Map<string, Traced>());
    return ensure(made, name, make);
  }

  #usesOf(node: ConfigNode): NodeUses {
    return ensure(this.#uses, node, () => new NodeUses(node));
  }

  #repeatsBy(node: Repeated): ReadonlySet<NodeReference> {
    const { count, forEach, enabled } = node.declared;
    return ensure(this.#ofRepetition, node, () => new Set(referencesTo(node, [count, forEach, enabled])));
  }

  /** The innermost module instance on the path that there is. */
  #nearest(path: ModulePath): ModuleInstance {
    let instance = this.#evaluator.root;
    for (const { name, key } of path) {
      const call = instance.graph.modules.get(name)?.call;
      const child = call && instance.children.get(call.child)?.get(key);
      if (!child) break;
      instance = child;
    }
    return instance;
  }

  /** For a node whose module is not repeated. */
  #anywhere(node: ConfigNode): Traced {
    const instance = this.#nearest(node.owner.tree.path);
    return instance.graph === node.owner ? this.#value(instance, node) : this.#byBlock(node);
  }

  #byBlock(node: ConfigNode): Traced {
    return this.#once(undefined, `${node.id} ${node.declared.range.start}`, () => ({
      block: node.kind === "resource" ? node.id : undefined,
      inputs: async () => [
        ...Array.from(node.needs, (need) => through(this.#byBlock(need), "value")),
        ...this.#providerOf(node),
      ],
    }));
  }

  #providerOf(node: ConfigNode): Input[] {
    const block = node.kind === "resource" ? this.#evaluator.graph.outline.blocks.get(node.id) : undefined;
    return after(block && this.provider(block.provider));
  }

  async #inputsOf(address: InstanceAddress): Promise<Input[]> {
    const instance = this.#nearest(address.module);
    const inputs = after(this.#entry(instance));
    const missing = address.module[instance.path.length];
    if (missing) {
      const call = instance.graph.modules.get(missing.name)?.call;
      if (!call) return inputs;
      if (isExpanded(instance, call)) return [...inputs, ...this.#repetition(instance, call, missing.key, "order")];
    }
    const node = this.#evaluator.graph.resources.get(blockId(address));
    if (!node) return inputs;
    if (missing) return after(this.#byBlock(node));

    inputs.push(...this.#providerOf(node), ...this.#repetition(instance, node, address.key, "order"));
    const expansion = instance.expansions.get(node);
    const binding = expansion && bindingFor(expansion, address.key);
    const { key } = address;
    const isDeclared = typeof key === "string" ? expansion?.each?.has(key) : expansion?.keys[key ?? 0] === key;
    const { preventDestroy } = node.declared;
    const wanted =
      expansion && (!isDeclared || expansion.keys.length === 0)
        ? referencesTo(node, typeof preventDestroy === "boolean" ? [] : [preventDestroy])
        : node.references.filter((reference) => !this.#repeatsBy(node).has(reference));
    return [...inputs, ...(await this.#follow({ instance, node, binding, repeated: node }, wanted))];
  }

  /** What everything in a module instance waits for. */
  #entry({ caller, graph: { call }, path }: ModuleInstance): Traced | undefined {
    if (!caller || !call) return undefined;
    return this.#once(caller.instance, `entry ${formatModule(path)}`, () => ({
      inputs: async () => {
        const others = call.references.filter((reference) => !this.#repeatsBy(call).has(reference));
        return [
          ...after(this.#entry(caller.instance)),
          ...this.#repetition(caller.instance, call, caller.binding.key, "order"),
          ...(await this.#follow({ ...caller, node: call, repeated: call }, others)),
        ];
      },
    }));
  }

  /** With `for_each = a.b` or `count = length(a.b)`, each instance goes with the one there that has its key. */
  #twinOf(node: Repeated): ResourceNode | WholeNode | undefined {
    const { count, forEach } = node.declared;
    const twin = this.#usesOf(node).collection(forEach ?? argumentOf("length", count))?.node;
    return twin && Boolean(twin.declared.count) === Boolean(count) ? twin : undefined;
  }

  /** What decides which instances a block has. */
  #keys(instance: ModuleInstance, node: Repeated): Traced {
    return this.#once(instance, `keys ${node.id}`, () => ({
      inputs: async () => {
        const twin = this.#twinOf(node);
        if (twin) return [through(this.#keys(instance, twin.kind === "whole" ? twin.call : twin), "value")];
        const binding = isExpanded(instance, node) ? {} : undefined;
        return this.#follow({ instance, node, binding }, [...this.#repeatsBy(node)]);
      },
    }));
  }

  /** What gives one instance its key, and its `each.value`. */
  #repetition(instance: ModuleInstance, node: Repeated, key: InstanceKey, use: Use): Input[] {
    if (this.#repeatsBy(node).size === 0) return [];
    const keys = this.#keys(instance, node);
    const twin = this.#twinOf(node);
    return twin ? [...after(keys), ...this.#take(instance, twin, key, use)] : [through(keys, use)];
  }

  #value(instance: ModuleInstance, node: ConfigNode): Traced {
    return this.#once(instance, `${node.id} ${node.declared.range.start}`, () => ({
      inputs: async () => {
        const wasEvaluated = instance.values.has(node) || instance.expansions.has(node);
        const own = await this.#follow({ instance, node, binding: wasEvaluated ? {} : undefined }, node.references);
        const { caller } = instance;
        if (node.kind !== "variable" || !caller) return [...after(this.#entry(instance)), ...own];
        const binding = wasEvaluated ? caller.binding : undefined;
        const place = { instance: caller.instance, node, binding, repeated: node.owner.call };
        return [...after(this.#entry(instance)), ...own, ...(await this.#follow(place, node.given))];
      },
    }));
  }

  async #follow(place: Place, wanted: readonly NodeReference[]): Promise<Input[]> {
    const { instance, node, binding, repeated } = place;
    const ordering = new Set("dependsOn" in node.declared ? node.declared.dependsOn : []);
    const inputs: Input[] = [];
    for (const reference of wanted) {
      const narrowing = this.#usesOf(node).of(reference);
      const use = ordering.has(reference.traversal) ? "order" : (narrowing.attributes ?? "value");
      if (reference.kind === "context") {
        if (reference.name === "each.value" && repeated)
          inputs.push(...this.#repetition(instance, repeated, binding?.key, use));
      } else if (reference.kind === "value") {
        inputs.push(through(this.#value(instance, reference.node), use));
      } else if (reference.kind === "output") {
        const children = instance.children.get(reference.node.owner);
        const child = children?.get(reference.key);
        if (!children) inputs.push(through(this.#byBlock(reference.node), use));
        else if (child) inputs.push(through(this.#value(child, reference.node), use));
        else if (reference.node.owner.call) inputs.push(through(this.#keys(instance, reference.node.owner.call), use));
      } else {
        const key = reference.key ?? (await this.#keyOf(place, narrowing.key, reference.node));
        inputs.push(...this.#take(instance, reference.node, key, use));
      }
    }
    return inputs;
  }

  /** Undefined if it cannot be told. */
  async #keyOf(place: Place, written: Expression | undefined, from: ResourceNode | WholeNode): Promise<InstanceKey> {
    if (!written || !place.binding) return undefined;
    try {
      const value = await this.#evaluator.within(place.instance, place.binding, (scope) => evaluate(written, scope));
      // A footprint is shown and stored, so it must not give a secret away.
      const key = value.marks === 0 ? keyOf(value) : undefined;
      if (key === undefined) return undefined;
      if (from.declared.forEach) return String(key);
      return /^\d{1,15}$/.test(String(key)) ? Number(key) : undefined;
    } catch (thrown) {
      diagnosticsOf(thrown); // It may stand in a `try`, or in a branch that was not taken.
      return undefined;
    }
  }

  /** One instance of a resource or module, or without a key all that there are. */
  #take(instance: ModuleInstance, node: ResourceNode | WholeNode, key: InstanceKey, use: Use): Input[] {
    const { count, forEach } = node.declared;
    if (key === undefined && (count ?? forEach)) return [through(this.#collection(instance, node, use), use)];
    if (node.kind === "resource") {
      const { mode, type, name } = node.declared;
      return [{ source: this.instance(instanceAddress({ module: instance.path, mode, type, name }, key)), use }];
    }
    const children = instance.children.get(node.call.child);
    if (!children) return [through(this.#byBlock(node), use)];
    const child = children.get(key);
    if (!child) return [through(this.#keys(instance, node.call), use)];
    const taken = [...child.graph.outputs].filter(([name]) =>
      typeof use === "string" ? use === "value" : use.includes(name),
    );
    return [
      ...after(this.#module(child, node)),
      ...taken.map(([, output]) => through(this.#value(child, output), use)),
    ];
  }

  #module(child: ModuleInstance, whole: WholeNode): Traced {
    return this.#once(child, "all", () => ({
      inputs: async () =>
        [...whole.needs].flatMap((node) => {
          if (node.owner !== child.graph || node.kind === "call") return [];
          if (node.kind === "resource" || node.kind === "whole") return this.#take(child, node, undefined, "order");
          return after(this.#value(child, node));
        }),
    }));
  }

  #collection(instance: ModuleInstance, node: ResourceNode | WholeNode, use: Use): Traced {
    const repeated = node.kind === "whole" ? node.call : node;
    if (!isExpanded(instance, repeated)) return this.#byBlock(node);
    return this.#once(instance, `each ${node.id} ${JSON.stringify(use)}`, () => ({
      collection:
        node.kind === "whole"
          ? formatModule([...instance.path, { name: node.declared.name }])
          : formatResource({ ...node.declared, module: instance.path }),
      inputs: async () => {
        const keys =
          node.kind === "whole" ? instance.children.get(node.call.child)!.keys() : instance.expansions.get(node)!.keys;
        const members = [...keys].flatMap((key) => this.#take(instance, node, key, use));
        return [through(this.#keys(instance, repeated), use), ...members];
      },
    }));
  }
}
