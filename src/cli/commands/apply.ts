/** `apply` and `destroy`: show the plan, get it approved, and report on it. */
import { fail, warning } from "../../base/diagnostics.ts";
import { hasChanges, type PlanMode } from "../../engine/plan.ts";
import { accept } from "../../service/context.ts";
import type { PlanRequest } from "../../service/request.ts";
import { isRootsPlan } from "../../service/roots/plan-header.ts";
import { type AppliedRun, apply, applySaved, type PlannedRun, withoutCheckWarnings } from "../../service/run.ts";
import { countChanges } from "../../ui/summary.ts";
import type { View } from "../../ui/view/view.ts";
import type { Command } from "../command.ts";
import type { Context } from "../context.ts";
import type { Arguments } from "../flags.ts";
import { ROOT_FLAGS, rootFilter, SINGLE_ROOT_FLAGS } from "../root-flags.ts";
import { isApproved, isAutoApproved } from "../run/approval.ts";
import { APPLYING_FLAGS, DESTROY_FLAGS, PLAN_FLAGS, planRequest, runOptions } from "../run/flags.ts";
import { showPlan, withView } from "../run/view.ts";

const PLANNING_FLAGS = [
  "refresh-only",
  "refresh",
  "minimal-refresh",
  "invoke",
  "defer",
  "replace",
  "target",
  "target-file",
  "exclude",
  "exclude-file",
  "root",
  "changed-since",
];

/** Undefined if it failed or was cancelled, which has then been reported. */
function planAndApply(
  context: Context,
  view: View,
  args: Arguments,
  request: PlanRequest,
): Promise<AppliedRun | undefined> {
  const approved = isAutoApproved(args);
  async function approve(run: PlannedRun): Promise<boolean> {
    const { plan, diagnostics, project } = run;
    showPlan(view, run);
    view.diagnostics(approved ? withoutCheckWarnings(run) : diagnostics);
    if (!plan || plan.errored) return false;
    const where = project.workspace === "default" ? "" : ` in workspace "${project.workspace}"`;
    return approved || !hasChanges(plan) || isApproved(context, plan.mode, where);
  }
  return apply(context, request, { approve, report: context.report });
}

function checkFlagsFor(context: Context, args: Arguments, mode: PlanMode): void {
  if (args.boolean("destroy") && mode !== "destroy")
    fail("The saved plan is not a destroy plan", "Leave -destroy out, or plan again with it.");
  const unused = PLANNING_FLAGS.filter((flag) => args.has(flag));
  if (unused.length === 0) return;
  const detail = `It is applied as it was made, whatever -${unused.join(" and -")} says.`;
  accept(context, [warning("Planning options have no effect on a saved plan", detail)]);
}

/** Gives the exit code. The file says whether it is a plan of many roots. */
async function applyFile(context: Context, view: View, args: Arguments, name: string): Promise<number> {
  const { parsePlanFile, readFileOperand } = await import("../../service/plan-file.ts");
  const bytes = readFileOperand(context, name);
  if (args.boolean("all") || isRootsPlan(bytes)) {
    const file = (await import("../../service/roots/saved-plan.ts")).parseRootsFile(context, bytes, name);
    checkFlagsFor(context, args, file.mode);
    return (await import("../run/all.ts")).applyAllSaved(context, view, args, file);
  }
  const file = await parsePlanFile(context, bytes, name);
  checkFlagsFor(context, args, file.plan.mode);
  function approve(): boolean {
    view.savedPlan(file.plan);
    return true;
  }
  return summarize(
    view,
    await applySaved(context, file, runOptions(args), { approve, report: context.report }),
    "apply",
  );
}

async function applyAnew(
  context: Context,
  view: View,
  args: Arguments,
  operation: "apply" | "destroy",
): Promise<number> {
  const request = operation === "destroy" ? planRequest(args, true) : planRequest(args);
  const filter = rootFilter(args, SINGLE_ROOT_FLAGS);
  if (filter) return (await import("../run/all.ts")).applyAll(context, view, args, { request, filter, operation });
  return summarize(view, await planAndApply(context, view, args, request), operation);
}

/** Gives the exit code. It comes after the state is saved and unlocked, since only then is the run complete. */
function summarize(view: View, applied: AppliedRun | undefined, operation: "apply" | "destroy"): number {
  if (applied) view.applied({ operation, ...countChanges(applied.done) }, applied.outputs);
  return applied ? 0 : 1;
}

export const command: Command = {
  operands: "[PLAN]",
  arity: [0, 1],
  description:
    "Plans, asks for approval, and makes the changes. Given a saved plan, makes exactly its changes without asking.",
  flags: { ...APPLYING_FLAGS, ...PLAN_FLAGS, ...ROOT_FLAGS },
  run: (outer, args) =>
    withView(outer, args, async (context, view) => {
      const planFile = args.operands[0] || undefined;
      if (planFile === undefined) return applyAnew(context, view, args, "apply");
      // Only for the mistakes that they find in the flags.
      planRequest(args);
      rootFilter(args, SINGLE_ROOT_FLAGS);
      return applyFile(context, view, args, planFile);
    }),
};

export const destroy: Command = {
  description: 'Destroys everything in the state. The same as "apply -destroy".',
  flags: { ...APPLYING_FLAGS, ...DESTROY_FLAGS, ...ROOT_FLAGS },
  run: (outer, args) => withView(outer, args, (context, view) => applyAnew(context, view, args, "destroy")),
};
