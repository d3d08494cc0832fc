/** Which of the changes made outside a run are worth showing. */
import { blockId } from "../base/address.ts";
import type { Change, Plan } from "../engine/plan.ts";

export function driftToShow(plan: Plan): readonly Change[] {
  if (plan.mode === "refresh-only") return plan.drift;
  const upstream = new Set<string>();
  const seen = new Set<readonly string[] | undefined>();
  for (const { address, action } of plan.changes) {
    const dependencies = plan.prior.instances.get(address.text)?.current?.dependencies;
    if (action === "no-op" || seen.has(dependencies)) continue;
    seen.add(dependencies);
    for (const id of dependencies ?? []) upstream.add(id);
  }
  return plan.drift.filter(({ address, action }) => action !== "no-op" && upstream.has(blockId(address)));
}
