/** The service's values as plain data. */
import { stringifyJson } from "../base/json.ts";
import type { Change, Plan } from "../engine/plan.ts";
import type { StoredOutput } from "../state/state.ts";
import { countChanges } from "../ui/summary.ts";
import { valueToJson } from "../values/json-codec.ts";
import { isMapping, isSequence, mark, unmarkDeep, type Value } from "../values/value.ts";
import type { Outputs, ResourceChange, Summary } from "./api.ts";

function plain(value: Value): unknown {
  return JSON.parse(stringifyJson(valueToJson(unmarkDeep(value), value.type)));
}

export function plainOutputs(outputs: ReadonlyMap<string, StoredOutput>): Outputs {
  return Object.fromEntries(
    Array.from(outputs, ([name, { value, sensitive }]) => [name, { value: plain(value), sensitive }]),
  );
}

/** As in the plan's text, what is secret on the `other` side of the change is hidden on this side too. */
function masked(value: Value, other: Value | undefined): unknown {
  if (value.marks || (other?.marks && value.kind !== "null")) return "(sensitive value)";
  if (value.kind === "unknown") return "(known after apply)";
  if (isSequence(value)) {
    const others = other && isSequence(other) ? other.items : [];
    return value.items.map((item, index) => masked(item, others[index]));
  }
  return isMapping(value) ? attributes(value, other) : plain(value);
}

export function attributes(value: Value, other?: Value): Record<string, unknown> | null {
  if (!isMapping(value)) return null;
  const marks = value.marks | (other?.marks ?? 0);
  const others = other && isMapping(other) ? other.entries : undefined;
  return Object.fromEntries(
    Array.from(value.entries, ([key, member]) => [key, masked(mark(member, marks), others?.get(key))]),
  );
}

export function plainChanges(changes: readonly Change[]): ResourceChange[] {
  return changes.flatMap(({ address, deposed, action, before, after }) => {
    if (action === "no-op") return [];
    const values = { before: attributes(before, after), after: attributes(after, before) };
    return [{ address: address.text, ...(deposed && { deposed }), action, ...values }];
  });
}

export function plainSummary(plan: Plan): Omit<Summary, "warnings"> {
  const summary = { counts: countChanges(plan), changes: plainChanges(plan.changes) };
  const deferred = plan.deferred?.changes.map(({ label, reason }) => ({ address: label, reason }));
  return deferred ? { ...summary, deferred } : summary;
}
