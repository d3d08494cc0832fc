/** A `prevent_destroy` that is no constant. In any doubt it is an error, and so nothing is destroyed. */
import type { InstanceAddress } from "../../base/address.ts";
import { fail, failUntilKnown } from "../../base/diagnostics.ts";
import { evaluate } from "../../hcl/evaluate.ts";
import { tryConvert } from "../../values/convert.ts";
import { BOOL } from "../../values/type.ts";
import { RESTRICTING } from "../../values/value.ts";
import { referencesIn } from "../graph/link.ts";
import type { ResourceNode } from "../graph/nodes.ts";
import { ConfigProblems } from "../problems.ts";
import type { Evaluator } from "./evaluator.ts";

export async function preventsDestroy(
  evaluator: Evaluator,
  { declared: { preventDestroy }, owner }: ResourceNode,
  address: InstanceAddress,
): Promise<boolean> {
  if (typeof preventDestroy === "boolean") return preventDestroy;
  const invalid = (cause: string, how = fail): never =>
    how(
      "Invalid value for prevent_destroy",
      `Tandem cannot tell whether ${address.text} may be destroyed: ${cause}.`,
      preventDestroy.range,
    );
  const instance =
    (await evaluator.findInstance(address.module)) ??
    invalid("its module instance is gone, and its variables with it. Destroy it with -target first");
  await evaluator.settleReferences(instance, referencesIn(new ConfigProblems(), owner, [preventDestroy]));
  const written = await evaluator.within(instance, {}, (scope) => evaluate(preventDestroy, scope));
  if (written.marks & RESTRICTING) invalid("the value is sensitive or ephemeral");
  if (written.kind === "unknown") invalid("the value is not known until the apply", failUntilKnown);
  const value = tryConvert(written, BOOL);
  return value?.kind === "bool" ? value.value : invalid("the value must be true or false");
}
