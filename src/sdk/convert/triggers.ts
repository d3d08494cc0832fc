/**
 * In HCL, `replace_triggered_by` never fires through `.name` on a map, `["name"]` on an object, or a key of the wrong
 * type. In TypeScript those are all the same and do fire, so converting one would replace a resource that HCL left alone.
 */
import type { KeyedReference } from "../../config/load/model.ts";
import type { Expression } from "../../hcl/ast.ts";
import { memberType, type Type } from "../../values/type.ts";
import { attributesType } from "./typing.ts";
import { keep, type Draft } from "./writer.ts";

function isNumber(key: Expression): boolean {
  return key.kind === "literal" ? key.value.kind === "number" : key.kind === "traversal" && key.root === "count";
}

/** Undefined unless the step is sure to be of the kind that reaches into this type. */
function reached(type: Type | undefined, step: string | Expression): Type | undefined {
  if (typeof step === "string") return type?.kind === "object" ? memberType(type, step) : undefined;
  if (!type || !("element" in type)) return undefined;
  return type.kind === (isNumber(step) ? "list" : "map") ? type.element : undefined;
}

export function checkTrigger(draft: Draft, { steps: [type, name, ...rest] }: KeyedReference): void {
  const watched = typeof type === "string" && typeof name === "string" && draft.module.resources.get(`${type}.${name}`);
  const schema = watched && draft.schemaOf(watched.provider.name).managed.get(watched.type);
  if (!watched || !schema) return;
  const path = (watched.count ?? watched.forEach) ? rest.slice(1) : rest;
  if (!path.reduce(reached, attributesType(schema.block)))
    keep("its replace_triggered_by has a path that HCL may not follow, and TypeScript would");
}
