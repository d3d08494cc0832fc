/** Which actions an event of one resource instance invokes. */
import { instanceAddress, type InstanceAddress } from "../../base/address.ts";
import { fail, failUntilKnown } from "../../base/diagnostics.ts";
import type { ActionEvent } from "../../base/events.ts";
import type { TriggeredAction } from "../../engine/program.ts";
import type { Expression } from "../../hcl/ast.ts";
import { evaluate } from "../../hcl/evaluate.ts";
import type { Scope } from "../../hcl/scope.ts";
import { tryConvert } from "../../values/convert.ts";
import { BOOL } from "../../values/type.ts";
import { EPHEMERAL } from "../../values/value.ts";
import { actionNode } from "../graph/actions.ts";
import type { ResourceNode } from "../graph/nodes.ts";
import { evaluateKey } from "./addresses.ts";

function holds(condition: Expression, scope: Scope): boolean {
  const written = evaluate(condition, scope);
  if (written.marks & EPHEMERAL)
    fail("Invalid use of ephemeral value", "Whether an action is invoked is stored in the plan.", condition.range);
  const value = tryConvert(written, BOOL);
  if (value?.kind === "bool") return value.value;
  if (value?.kind === "unknown")
    failUntilKnown(
      "Condition must be known",
      "It depends on something that is known only after the apply.",
      condition.range,
    );
  return fail("Invalid condition result", "The condition must be true or false.", condition.range);
}

export function triggeredActions(
  { declared, owner }: ResourceNode,
  resource: InstanceAddress,
  event: ActionEvent,
  scope: Scope,
): TriggeredAction[] {
  return declared.actionTriggers.flatMap(({ events, condition, actions, onFailure }, block) => {
    if (!events.includes(event) || (condition && !holds(condition, scope))) return [];
    return actions.map((reference, position) => {
      const action = actionNode(owner, reference).declared;
      const written = reference.key && evaluateKey(reference.key, scope);
      const key = written !== undefined && action.forEach ? String(written) : written;
      const address = instanceAddress({ ...action, module: resource.module }, key);
      return { address, trigger: { resource, event, block, position }, onFailure, range: reference.range };
    });
  });
}
