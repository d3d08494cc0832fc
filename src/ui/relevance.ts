/** The attributes that a plan's changes are computed from. Drift in any other cannot have affected the plan. */
import { formatModule, instanceAddress } from "../base/address.ts";
import type { InstanceAddress, InstanceKey, ModulePath } from "../base/address.ts";
import { keyOf } from "../config/conform.ts";
import { buildGraph } from "../config/graph/build.ts";
import type { ModuleGraph, OutputNode, Reference, ResourceNode } from "../config/graph/nodes.ts";
import { resourceKey } from "../config/load/model.ts";
import type { Configuration } from "../config/load/model.ts";
import { Problems } from "../config/problems.ts";
import type { Plan } from "../engine/plan.ts";
import type { Expression } from "../hcl/ast.ts";
import type { Body } from "../hcl/body.ts";
import { references } from "../hcl/references.ts";
import type { Path } from "../values/path.ts";

export interface RelevantAttribute {
  /** Without a key where the reference names none. */
  readonly address: InstanceAddress;
  readonly path: Path;
}

type Source = Expression | Body;

/** One instance of a module, and the expressions already followed in it. */
interface Place {
  readonly graph: ModuleGraph;
  readonly module: ModulePath;
  readonly followed: Set<Source>;
}

/** Called only when needed, because it costs a walk of the configuration. */
export type Relevance = () => readonly RelevantAttribute[];

export function relevanceIn(configuration: Configuration, plan: Plan): Relevance {
  return () => relevantAttributes(configuration, plan);
}

function relevantAttributes(configuration: Configuration, plan: Plan): RelevantAttribute[] {
  const tracer = new Tracer(buildGraph(new Problems(), configuration).root);
  for (const { address, action } of plan.changes) {
    const place = tracer.placeOf(address.module);
    if (place && action !== "no-op")
      tracer.follow(place, place.graph.resources.get(resourceKey(address))?.declared.body);
  }
  if (plan.mode !== "destroy") {
    const root = tracer.placeOf([])!;
    for (const { name, action } of plan.outputs) {
      if (action !== "no-op") tracer.follow(root, root.graph.outputs.get(name)?.declared.value);
    }
    // A module's outputs are not stored, so each counts as new in every plan.
    for (const place of tracer.places()) {
      if (place !== root) for (const { declared } of place.graph.outputs.values()) tracer.follow(place, declared.value);
    }
  }
  return tracer.finish();
}

class Tracer {
  readonly #places = new Map<string, Place | undefined>();
  readonly #queue: (readonly [Place, Source])[] = [];
  readonly #found = new Map<string, RelevantAttribute>();

  constructor(root: ModuleGraph) {
    this.#places.set("", { graph: root, module: [], followed: new Set() });
  }

  /** Undefined for a module that is no longer in the configuration. */
  placeOf(module: ModulePath): Place | undefined {
    const name = formatModule(module);
    if (!this.#places.has(name)) {
      const graph = this.placeOf(module.slice(0, -1))?.graph.modules.get(module.at(-1)!.name)?.call.child;
      this.#places.set(name, graph && { graph, module, followed: new Set() });
    }
    return this.#places.get(name);
  }

  /** Those seen so far, and the modules that they call exactly once. */
  *places(): Iterable<Place> {
    for (const place of this.#places.values()) {
      if (!place) continue;
      for (const [name, { declared }] of place.graph.modules) {
        if (!declared.count && !declared.forEach) this.placeOf([...place.module, { name }]);
      }
      yield place;
    }
  }

  follow(place: Place, source: Source | undefined): void {
    if (!source || place.followed.has(source)) return;
    place.followed.add(source);
    this.#queue.push([place, source]);
  }

  finish(): RelevantAttribute[] {
    for (const [place, source] of this.#queue) {
      for (const traversal of references(source)) {
        const reference = place.graph.resolved.get(traversal);
        if (reference) this.#trace(place, reference);
      }
    }
    return [...this.#found.values()];
  }

  #trace(place: Place, reference: Reference): void {
    switch (reference.kind) {
      case "resource":
        return this.#resource(place, reference.node, reference.key, pathOf(reference));
      case "output":
        return this.#output(place, reference.node, reference.key);
      case "module":
        for (const output of reference.node.call.child.outputs.values()) this.#output(place, output, reference.key);
        break;
      case "value": {
        const { node } = reference;
        if (node.kind === "local") return this.follow(place, node.declared.value);
        const argument = place.graph.call?.declared.arguments.get(node.declared.name);
        return this.follow(this.placeOf(place.module.slice(0, -1))!, argument?.expression);
      }
      case "context":
    }
  }

  #output(caller: Place, { owner, declared }: OutputNode, key: InstanceKey): void {
    this.follow(this.placeOf([...caller.module, { name: owner.call!.declared.name, key }])!, declared.value);
  }

  #resource(place: Place, { declared }: ResourceNode, key: InstanceKey, path: Path): void {
    const address = instanceAddress({ ...declared, module: place.module }, key);
    this.#found.set(JSON.stringify([address.text, path]), { address, path });
    if (path.length === 0) return this.follow(place, declared.body);
    for (const item of declared.body.items()) {
      if ("expression" in item) this.follow(place, item.name === path[0] ? item.expression : undefined);
      else if ((item.type === "dynamic" ? item.labels[0] : item.type) === path[0]) this.follow(place, item.body);
    }
  }
}

function pathOf({ traversal, consumed }: Reference): Path {
  return traversal.steps
    .slice(consumed)
    .flatMap((step) => (step.kind === "attribute" ? step.name : (keyOf(step.key) ?? [])));
}
