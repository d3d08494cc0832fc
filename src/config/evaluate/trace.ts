/**
 * Follows references from instance to instance, through the module instances and keys that an evaluation found.
 *
 * It may name too much and never too little: a key that is unknown stands for every instance or entry, and what was
 * never evaluated is followed by block.
 */
import { blockId, formatModule, formatProvider, formatResource, instanceAddress } from "../../base/address.ts";
import { providerBlockOf } from "../../base/address.ts";
import type { InstanceAddress, InstanceKey, ModulePath, ProviderAddress } from "../../base/address.ts";
import { ensure } from "../../base/collections.ts";
import { diagnosticsOf } from "../../base/diagnostics.ts";
import type { Input, Traced, Tracer, Use } from "../../engine/sharing/trace.ts";
import type { Expression } from "../../hcl/ast.ts";
import { evaluate } from "../../hcl/evaluate.ts";
import { keyOf } from "../conform.ts";
import { type BoundKey, type Entry, KEYS, sourcesOfEntry } from "../graph/entries.ts";
import type { CallNode, ConfigNode, NodeReference, ResourceNode, WholeNode } from "../graph/nodes.ts";
import { asKeyOf, collectionOf, expressionOf, writtenEntry } from "../graph/parts.ts";
import { type Narrowing, NodeUses } from "../graph/uses.ts";
import type { Evaluator } from "./evaluator.ts";
import { bindingFor, type ModuleInstance, type RepetitionBinding } from "./instance.ts";

type Repeated = ResourceNode | CallNode;
type Named = Extract<NodeReference, { kind: "value" | "output" }>;

/** Where references stand. Without a `binding` they were never evaluated, so no key of theirs can be. */
interface Place {
  readonly instance: ModuleInstance;
  readonly node: ConfigNode;
  readonly binding?: RepetitionBinding;
  /** The block that gives `each.value` its meaning. */
  readonly repeated?: Repeated;
  readonly bound?: BoundKey;
}

const after = (source: Traced | undefined): Input[] => (source ? [{ source, use: "order" }] : []);
const through = (source: Traced, use: Use): Input => ({ source, use: use === "order" ? use : "value" });

function isExpanded(instance: ModuleInstance, node: ConfigNode): boolean {
  return node.kind === "call" ? instance.children.has(node.child) : instance.expansions.has(node);
}

export class HclTracer implements Tracer {
  readonly #evaluator: Evaluator;
  readonly #instances = new Map<string, Traced>();
  readonly #others = new Map<ModuleInstance | undefined, Map<string, Traced>>();
  readonly #parts = new Map<Expression, Map<string, Traced>>();
  readonly #uses = new Map<ConfigNode, NodeUses>();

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
          if (isExpanded(instance, node) && this.#usesOf(node).ofRepetition.size > 0)
            found.push(this.#keys(instance, node));
        } else if (!instance.values.has(node)) continue;
        else if (node.kind === "variable" && node.declared.validations.length > 0)
          found.push(this.#value(instance, node));
        else if (node.kind === "output" && node.declared.preconditions.length > 0) {
          const rules = node.declared.preconditions.map(({ condition }) => condition);
          found.push({ inputs: () => this.#follow({ instance, node, binding: {} }, this.#usesOf(node).within(rules)) });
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
        ? this.#usesOf(node).within(typeof preventDestroy === "boolean" ? [] : [preventDestroy])
        : node.references.filter((reference) => !this.#usesOf(node).ofRepetition.has(reference));
    return [...inputs, ...(await this.#follow({ instance, node, binding, repeated: node }, wanted))];
  }

  /** What everything in a module instance waits for. */
  #entry({ caller, graph: { call }, path }: ModuleInstance): Traced | undefined {
    if (!caller || !call) return undefined;
    return this.#once(caller.instance, `entry ${formatModule(path)}`, () => ({
      inputs: async () => {
        const others = call.references.filter((reference) => !this.#usesOf(call).ofRepetition.has(reference));
        return [
          ...after(this.#entry(caller.instance)),
          ...this.#repetition(caller.instance, call, caller.binding.key, "order"),
          ...(await this.#follow({ ...caller, node: call, repeated: call }, others)),
        ];
      },
    }));
  }

  /** What decides which instances a block has. */
  #keys(instance: ModuleInstance, node: Repeated): Traced {
    return this.#once(instance, `keys ${node.id}`, () => ({
      inputs: async () => {
        const place = { instance, node, binding: isExpanded(instance, node) ? {} : undefined };
        const collection = collectionOf(node);
        if (collection) return this.#pick(place, collection, { key: KEYS });
        return this.#follow(place, [...this.#usesOf(node).ofRepetition]);
      },
    }));
  }

  /** What gives one instance its key, and its `each.value`. */
  #repetition(instance: ModuleInstance, node: Repeated, key: InstanceKey, use: Use): Input[] {
    if (this.#usesOf(node).ofRepetition.size === 0) return [];
    const keys = this.#keys(instance, node);
    const collection = collectionOf(node);
    if (!collection) return [through(keys, use)];
    const place = { instance, node, binding: isExpanded(instance, node) ? {} : undefined };
    if (key === undefined) return [...after(keys), through(this.#part(place, collection), use)];
    const attributes = typeof use === "string" ? undefined : use;
    return [...after(keys), through({ inputs: () => this.#pick(place, collection, { key, attributes }) }, use)];
  }

  /** A local, a variable, an output or a provider's configuration, or only one entry of it. */
  #value(instance: ModuleInstance, node: ConfigNode, wanted?: Entry): Traced {
    const expression = wanted && expressionOf(node);
    const entry = expression && wanted;
    const name = `${node.id} ${node.declared.range.start} ${entry ? JSON.stringify([entry.key, entry.attributes]) : ""}`;
    return this.#once(instance, name, () => ({
      inputs: async () => {
        const wasEvaluated = instance.values.has(node) || instance.expansions.has(node);
        const own = { instance, node, binding: wasEvaluated ? {} : undefined };
        const caller = node.kind === "variable" ? instance.caller : undefined;
        const binding = wasEvaluated ? caller?.binding : undefined;
        const place = caller ? { instance: caller.instance, node, binding, repeated: node.owner.call } : own;
        const others = this.#usesOf(node).outside(expression);
        const inputs = [...after(this.#entry(instance)), ...(await this.#follow(own, others))];
        if (expression && entry) return [...inputs, ...(await this.#pick(place, expression, entry))];
        return node.kind === "variable" && caller ? [...inputs, ...(await this.#follow(place, node.given))] : inputs;
      },
    }));
  }

  /** All of an expression, which many entries may share. */
  #part(place: Place, expression: Expression): Traced {
    const { instance, node, binding } = place;
    const made = ensure(this.#parts, expression, () => new Map<string, Traced>());
    return ensure(made, JSON.stringify([node.id, formatModule(instance.path), binding?.key]), () => ({
      inputs: () => this.#follow(place, this.#usesOf(node).within([expression])),
    }));
  }

  /** What gives one entry of an expression's value. */
  async #pick(place: Place, written: Expression, wanted: Entry): Promise<Input[]> {
    const inputs: Input[] = [];
    for (const source of sourcesOfEntry(written, wanted)) {
      const { expression } = source;
      const narrow = source.entry
        ? this.#pickReferred(place, expression, source.entry)
        : source.bound &&
          (await this.#follow({ ...place, bound: source.bound }, this.#usesOf(place.node).within([expression])));
      inputs.push(...(narrow ?? [through(this.#part(place, expression), "value")]));
    }
    return inputs;
  }

  /** Undefined unless the expression refers to something whose entries can be told apart. */
  #pickReferred({ instance, node }: Place, expression: Expression, entry: Entry): Input[] | undefined {
    const named = this.#usesOf(node).named(expression);
    if (named) return this.#named(instance, named, "value", entry);
    const block = this.#usesOf(node).collection(expression)?.node;
    if (!block) return undefined;
    const { key, attributes = "value" } = entry;
    if (key === KEYS) return [through(this.#keys(instance, block.kind === "whole" ? block.call : block), "value")];
    const fits = typeof key === (block.declared.forEach ? "string" : "number");
    return fits ? this.#take(instance, block, key, attributes) : undefined;
  }

  #named(instance: ModuleInstance, reference: Named, use: Use, entry: Entry | undefined): Input[] {
    const { node } = reference;
    if (reference.kind === "value") return [through(this.#value(instance, node, entry), use)];
    const children = instance.children.get(node.owner);
    if (!children) return [through(this.#byBlock(node), use)];
    const child = children.get(reference.key);
    if (child) return [through(this.#value(child, node, entry), use)];
    return node.owner.call ? [through(this.#keys(instance, node.owner.call), use)] : [];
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
      } else if (reference.kind === "value" || reference.kind === "output") {
        const key = await this.#keyOf(place, narrowing);
        const entry = key === undefined ? writtenEntry(reference) : { key, attributes: narrowing.attributes };
        inputs.push(...this.#named(instance, reference, use, use === "order" ? undefined : entry));
      } else {
        const key = reference.key ?? asKeyOf(reference.node, await this.#keyOf(place, narrowing));
        inputs.push(...this.#take(instance, reference.node, key, use));
      }
    }
    return inputs;
  }

  /** Undefined if it cannot be told. */
  async #keyOf({ instance, binding, bound }: Place, { key: written, isKeyBound }: Narrowing): Promise<InstanceKey> {
    if (!written || !binding) return undefined;
    if (isKeyBound) return bound?.names.has(written) ? bound.key : undefined;
    try {
      const value = await this.#evaluator.within(instance, binding, (scope) => evaluate(written, scope));
      // A footprint is shown and stored, so it must not give a secret away.
      return value.marks === 0 ? keyOf(value) : undefined;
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
