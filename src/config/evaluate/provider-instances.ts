/** Providers with `for_each`: which instance a resource picks, and what `each` stands for in that instance. */
import { formatProvider, type InstanceAddress, type ProviderAddress } from "../../base/address.ts";
import { DiagnosticError, error, fail, failUntilKnown } from "../../base/diagnostics.ts";
import type { Expression } from "../../hcl/ast.ts";
import { evaluate } from "../../hcl/evaluate.ts";
import type { Scope } from "../../hcl/scope.ts";
import { tryConvert } from "../../values/convert.ts";
import { STRING } from "../../values/type.ts";
import { RESTRICTING } from "../../values/value.ts";
import type { ResourceNode } from "../graph/nodes.ts";
import { traceProvider } from "../load/providers.ts";
import type { Evaluator } from "./evaluator.ts";
import { type RepetitionBinding, bindingFor } from "./instance.ts";
import type { ExpandedInstances } from "./repetition.ts";

function keyOf(expression: Expression, scope: Scope): string {
  const invalid = (cause: string, how = fail): never =>
    how("Invalid provider instance key", `The key of a provider's instance ${cause}.`, expression.range);
  const written = evaluate(expression, scope);
  if (written.marks & RESTRICTING) invalid("is stored, so it must not be sensitive or ephemeral");
  if (written.kind === "unknown") invalid("must be known while planning", failUntilKnown);
  const key = tryConvert(written, STRING);
  return key?.kind === "string" ? key.value : invalid("must be a string, and not null");
}

/** See `Evaluation.providerKey`. */
export async function selectProviderKey(
  evaluator: Evaluator,
  node: ResourceNode,
  address: InstanceAddress,
  orphaned: boolean,
): Promise<string | undefined> {
  const { key, callDepth } = traceProvider(node.owner.tree, node.declared.provider)!.selector!;
  const select = (scope: Scope): string => keyOf(key, scope);
  if (callDepth !== undefined) {
    const caller = (await evaluator.findInstance(address.module.slice(0, callDepth)))?.caller;
    return caller && evaluator.within(caller.instance, caller.binding, select);
  }
  if (orphaned) return undefined;
  const instance = await evaluator.instanceAt(address.module);
  await evaluator.settle(instance, node);
  return evaluator.within(instance, bindingFor(instance.expansions.get(node)!, address.key), select);
}

/** `instances` are those of the provider's block. */
export function providerBinding(address: ProviderAddress, instances: ExpandedInstances): RepetitionBinding {
  if (instances.each ? instances.each.has(address.key) : address.key === undefined)
    return bindingFor(instances, address.key);
  const name = formatProvider(address);
  const detail = `${name} is needed, and its provider block has no such instance. If objects were made through it, put it back until they are destroyed.`;
  throw new DiagnosticError([{ ...error("Provider instance not present", detail), address: name }]);
}
