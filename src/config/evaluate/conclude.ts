/** Evaluates what no block asked for, at the end of a phase. */
import type { AddressPattern, InstanceKey } from "../../base/address.ts";
import { diagnosticsOf } from "../../base/diagnostics.ts";
import type { Diagnostic } from "../../base/diagnostics.ts";
import type { Conclusion } from "../../engine/program.ts";
import type { Value } from "../../values/value.ts";
import { directNeeds } from "../graph/dependencies.ts";
import type { GraphNode } from "../graph/nodes.ts";
import { evaluateImports } from "./addresses.ts";
import { rulesOf } from "./checks.ts";
import type { Evaluator } from "./evaluator.ts";
import type { ModuleInstance } from "./instance.ts";

/** The nodes that have behind them a block for which `test` holds. */
function nodesAfter(
  { graph }: Evaluator,
  test: (blockId: string, keys?: Iterable<InstanceKey>) => boolean,
): Set<GraphNode> {
  const found = new Set<GraphNode>();
  for (const node of graph.valueOrder) {
    const direct = [...directNeeds(node)].some(([{ id }, keys]) => test(id, keys));
    if (direct || [...node.needs].some((need) => found.has(need))) found.add(node);
  }
  return found;
}

function inTargetedModule(targets: readonly AddressPattern[], { owner }: GraphNode): boolean {
  return targets.some(
    ({ module, resource }) => !resource && module.every(({ name }, i) => name === owner.tree.path[i]?.name),
  );
}

function isTargeted(targets: readonly AddressPattern[], { path }: ModuleInstance): boolean {
  const reaches = ({ module, resource }: AddressPattern): boolean =>
    !resource &&
    module.every(({ name, key }, i) => name === path[i]?.name && (key === undefined || key === path[i].key));
  return targets.length === 0 || targets.some(reaches);
}

function wantedNodes(evaluator: Evaluator): GraphNode[] {
  const { host, graph, validating } = evaluator;
  const values = graph.valueOrder.filter(({ kind }) => ["variable", "local", "output", "check", "call"].includes(kind));
  if (validating) return values;
  if (host.destroying) return [];
  const blocked = nodesAfter(evaluator, (id, keys) => !host.isSettled(id, keys));
  const ready = values.filter((node) => !blocked.has(node));
  if (host.targets.length === 0) return ready;
  // Terraform updates only the outputs that come from targeted resources, and from no others.
  const derived = nodesAfter(evaluator, () => true);
  return ready.filter((node) =>
    node.kind === "check"
      ? inTargetedModule(host.targets, node)
      : node.kind === "output" && node.owner === graph.root && derived.has(node),
  );
}

export async function conclude(evaluator: Evaluator, reported: ReadonlySet<Diagnostic>): Promise<Conclusion> {
  const diagnostics = new Set<Diagnostic>();
  const keep = (thrown: unknown): void => {
    for (const diagnostic of diagnosticsOf(thrown)) if (!reported.has(diagnostic)) diagnostics.add(diagnostic);
  };
  const wanted = wantedNodes(evaluator);
  const settleEverywhere = async (node: GraphNode): Promise<void> => {
    const instances = await evaluator.instancesOf(node.owner);
    if (rulesOf(node).length > 0)
      evaluator.checks.expect(
        node,
        instances.map((instance) => instance.addressOf(node)),
      );
    const reached =
      node.kind === "check" ? instances.filter((one) => isTargeted(evaluator.host.targets, one)) : instances;
    await Promise.all(reached.map((instance) => evaluator.settle(instance, node).catch(keep)));
  };
  for (const node of wanted) await settleEverywhere(node).catch(keep);

  const { root, graph, validating } = evaluator;
  if (validating) for (const node of graph.imports.values()) await evaluateImports(evaluator, node).catch(keep);

  const outputs = new Map<string, { value: Value; sensitive: boolean }>();
  for (const [name, node] of graph.root.outputs) {
    const value = root.values.get(node);
    if (value) outputs.set(name, { value, sensitive: node.declared.sensitive });
  }
  return {
    outputs,
    declaredOutputs: new Set(graph.root.outputs.keys()),
    checks: evaluator.checks.results(graph.nodes),
    diagnostics: [...diagnostics],
  };
}
