/** What a trace needs to know of a node or a reference to pick one entry. */
import type { InstanceKey } from "../../base/address.ts";
import type { Expression } from "../../hcl/ast.ts";
import { keyOf } from "../conform.ts";
import type { Entry } from "./entries.ts";
import type { CallNode, ConfigNode, NodeReference, ResourceNode, WholeNode } from "./nodes.ts";
import { argumentOf, firstAttribute } from "./uses.ts";

/** The map or list that gives a block its instances. */
export function collectionOf({ declared: { count, forEach } }: ResourceNode | CallNode): Expression | undefined {
  return forEach ?? argumentOf("length", count);
}

/** What gives a local, variable or output its entries. Converting it to a set would change which there are. */
export function expressionOf(node: ConfigNode): Expression | undefined {
  if (node.kind === "local") return node.declared.value;
  if ((node.kind !== "variable" && node.kind !== "output") || node.declared.constraint?.type.kind === "set")
    return undefined;
  if (node.kind === "output") return node.declared.value;
  return node.owner.call?.declared.arguments.get(node.declared.name)?.expression;
}

/** The entry that `local.all["x"]` or `local.all.x` names. */
export function writtenEntry({ traversal, consumed }: NodeReference): Entry | undefined {
  const [step, ...rest] = traversal.steps.slice(consumed);
  const key = step?.kind === "index" ? keyOf(step.key) : step?.name;
  return key === undefined ? undefined : { key, attributes: firstAttribute(rest) };
}

/** Converted as indexing that block would. */
export function asKeyOf({ declared }: ResourceNode | WholeNode, key: InstanceKey): InstanceKey {
  if (key === undefined) return undefined;
  if (declared.forEach) return String(key);
  return /^\d{1,15}$/.test(String(key)) ? Number(key) : undefined;
}
