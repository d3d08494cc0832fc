import { diagnosticsOf } from "../../base/diagnostics.ts";
import { asWarnings } from "../run/problems.ts";
import type { Subject } from "../run/subject.ts";
import type { Draft } from "./draft.ts";

/** A run that only refreshes or destroys builds nothing on a failed condition, so there it is a warning. */
export async function checkConditions(
  { options }: Draft,
  { phase, block, instance }: Subject,
  when: "precondition" | "postcondition",
): Promise<void> {
  if (!block?.hasConditions) return;
  try {
    await phase.evaluation.checkConditions(instance, when);
  } catch (thrown) {
    if ((options.mode ?? "normal") === "normal") throw thrown;
    phase.problems.add(asWarnings(diagnosticsOf(thrown)));
  }
}
