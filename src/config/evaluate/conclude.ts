/** Evaluates what no block asked for, at the end of a phase. */
import type { InstanceKey } from "../../base/address.ts";
import { diagnosticsOf, error } from "../../base/diagnostics.ts";
import type { Diagnostic } from "../../base/diagnostics.ts";
import type { Conclusion } from "../../engine/program.ts";
import { isInfinite } from "../../values/number.ts";
import { isMapping, isSequence, type Value } from "../../values/value.ts";
import { warnOfDeprecations } from "../deprecations/index.ts";
import { directNeeds } from "../graph/dependencies.ts";
import type { ConfigNode } from "../graph/nodes.ts";
import { evaluateImports } from "./addresses.ts";
import { rulesOf } from "./checks.ts";
import type { Evaluator } from "./evaluator.ts";
import { isSensitiveOutput } from "./named-values.ts";

/** The nodes that have behind them a block for which `test` holds. */
function nodesAfter(
  { graph }: Evaluator,
  test: (blockId: string, keys?: Iterable<InstanceKey>) => boolean,
): Set<ConfigNode> {
  const found = new Set<ConfigNode>();
  for (const node of graph.valueOrder) {
    const direct = [...directNeeds(node)].some(([{ id }, keys]) => test(id, keys));
    if (direct || [...node.needs].some((need) => found.has(need))) found.add(node);
  }
  return found;
}

/** No target names a check. One runs only if the run needs its module as a whole. */
function checksBehind(kept: readonly ConfigNode[]): Set<ConfigNode> {
  const needed = new Set(kept);
  const checks = new Set<ConfigNode>();
  for (const node of needed) {
    for (const need of node.needs) needed.add(need);
    if (node.kind !== "whole") continue;
    for (const inner of node.call.child.nodes) if (inner.kind === "check") checks.add(inner);
  }
  return checks;
}

function wantedNodes(evaluator: Evaluator): ConfigNode[] {
  const { host, graph, validating } = evaluator;
  const values = graph.valueOrder.filter(({ kind }) => ["variable", "local", "output", "check", "call"].includes(kind));
  if (validating) return values;
  if (host.destroying) return [];
  const blocked = nodesAfter(evaluator, (id, keys) => !host.isSettled(id, keys));
  const ready = values.filter((node) => !blocked.has(node));
  if (!host.partial) return ready;
  // Terraform updates only the outputs that come from targeted resources, and from no others.
  const derived = nodesAfter(evaluator, () => true);
  const outputs = ready.filter((node) => node.kind === "output" && node.owner === graph.root && derived.has(node));
  const checks = checksBehind([...outputs, ...[...graph.resources.values()].filter(({ id }) => host.isSettled(id))]);
  return [...outputs, ...ready.filter((node) => checks.has(node))];
}

function holdsInfinity(value: Value): boolean {
  if (isSequence(value)) return value.items.some(holdsInfinity);
  if (isMapping(value)) return [...value.entries.values()].some(holdsInfinity);
  return value.kind === "number" && isInfinite(value.value);
}

export async function conclude(evaluator: Evaluator, reported: ReadonlySet<Diagnostic>): Promise<Conclusion> {
  const diagnostics = new Set<Diagnostic>();
  const keep = (thrown: unknown): void => {
    for (const diagnostic of diagnosticsOf(thrown)) if (!reported.has(diagnostic)) diagnostics.add(diagnostic);
  };
  const wanted = wantedNodes(evaluator);
  const settleEverywhere = async (node: ConfigNode): Promise<void> => {
    const instances = await evaluator.instancesOf(node.owner);
    if (rulesOf(node).length > 0)
      evaluator.checks.expect(
        node,
        instances.map((instance) => instance.addressOf(node)),
      );
    await Promise.all(instances.map((instance) => evaluator.settle(instance, node).catch(keep)));
  };
  for (const node of wanted) await settleEverywhere(node).catch(keep);

  const { root, graph, validating } = evaluator;
  if (validating) for (const node of graph.imports.values()) await evaluateImports(evaluator, node).catch(keep);

  if (evaluator.host.phase !== "apply" && !evaluator.host.destroying) warnOfDeprecations(evaluator);

  const outputs = new Map<string, { value: Value; sensitive: boolean }>();
  for (const [name, node] of graph.root.outputs) {
    const value = root.values.get(node);
    if (value && !validating && holdsInfinity(value)) {
      const detail = `The output "${name}" has an infinite number, which a state cannot hold.`;
      diagnostics.add(error("Value cannot be stored", detail, node.declared.range));
    } else if (value) outputs.set(name, { value, sensitive: isSensitiveOutput(node.declared, value) });
  }
  return {
    outputs,
    declaredOutputs: new Set(graph.root.outputs.keys()),
    checks: evaluator.checks.results(graph.nodes),
    diagnostics: [...diagnostics],
  };
}
