/** Whether a plan still fits the state. With the whole state locked, any change since makes it stale. */
import { type Diagnostic, error } from "../../base/diagnostics.ts";
import { contentsFingerprint } from "../../state/journal/records.ts";
import type { Recorder } from "../../state/recorder.ts";
import { isShared, onlyInvokes, type Plan, type SharedPlan } from "../plan.ts";
import type { Runtime } from "../run/runtime.ts";

const MOST_LISTED = 10;

/** Only if both were made for it. Otherwise the run has the whole state. */
export function sharesState(plan: Plan, recorder: Recorder): plan is SharedPlan {
  return recorder.concludeShared !== undefined && isShared(plan);
}

function stale(detail: string): Diagnostic {
  return { ...error("Saved plan is stale", detail), code: "stale-plan" };
}

export async function staleness(runtime: Runtime, plan: Plan, recorder: Recorder): Promise<Diagnostic | undefined> {
  const { lineage } = plan.base;
  // An invocation leaves no trace but a new serial, so nothing else could keep it from being applied twice.
  if (sharesState(plan, recorder) && !onlyInvokes(plan) && (lineage === "" || lineage === recorder.state.lineage)) {
    const changes = await (await import("../sharing/stale.ts")).changesSince(runtime, plan, recorder);
    if (changes.length === 0) return undefined;
    const lines = changes.slice(0, MOST_LISTED);
    if (changes.length > MOST_LISTED) lines.push(`and ${changes.length - MOST_LISTED} more`);
    const list = lines.map((line) => `  - ${line}\n`).join("");
    return stale(`Since this plan was made, another operation has changed what it relies on:\n${list}\nPlan again.`);
  }
  return stalenessOfWhole(plan, recorder);
}

export function stalenessOfWhole(plan: Plan, recorder: Recorder): Diagnostic | undefined {
  const { base, settledIntents, doubts } = plan;
  const { state, openIntents } = recorder;
  if (base.lineage !== "" && state.lineage !== "" && base.lineage !== state.lineage) {
    const detail = "The plan was made from a state with another lineage. Plan again.";
    return error("Saved plan does not match the given state", detail);
  }
  const known = new Set([...settledIntents, ...doubts.map(({ intent }) => intent)]);
  const hasNewIntents = [...openIntents.keys()].some((id) => !known.has(id));
  const hasOtherContents = base.contents !== undefined && base.contents !== contentsFingerprint(state);
  if (base.serial !== state.serial || base.lineage !== state.lineage || hasNewIntents || hasOtherContents)
    return stale("Another operation has changed the state since this plan was made. Plan again.");
  return undefined;
}
