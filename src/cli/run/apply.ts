/** What apply, destroy and refresh do: plan or load a plan, get it approved, and apply it. */
import { fail, hasErrors, warning } from "../../base/diagnostics.ts";
import type { VariableInputs } from "../../config/variables/inputs.ts";
import { restoreVariables } from "../../config/variables/resolve.ts";
import { hasChanges } from "../../engine/plan.ts";
import type { Plan } from "../../engine/plan.ts";
import type { PlanOptions } from "../../engine/planning/draft.ts";
import type { StoredOutput } from "../../state/state.ts";
import { relevanceIn } from "../../ui/relevance.ts";
import { countChanges } from "../../ui/summary.ts";
import type { Counts } from "../../ui/summary.ts";
import type { View } from "../../ui/view/view.ts";
import { currentWorkspace } from "../backend/workspace.ts";
import { variableInputs } from "../configuration.ts";
import type { Context, Question } from "../context.ts";
import type { Arguments } from "../flags.ts";
import { askForProject, backendOf, withLockedRun } from "./locked.ts";
import type { LockedRun } from "./locked.ts";
import type { PlanFile } from "./plan-file.ts";
import { accept, makeProject, requireFiles } from "./project.ts";

const OPERATION = "OperationTypeApply";
const PLANNING_FLAGS = ["refresh-only", "refresh", "replace", "target"];

export interface Applied {
  readonly counts: Counts;
  readonly outputs: ReadonlyMap<string, StoredOutput>;
}

/** Wrappers watch for these words. */
function approvalQuestion({ mode }: Plan, workspace: string): Question {
  const where = workspace === "default" ? "" : ` in workspace "${workspace}"`;
  if (mode === "destroy") {
    return {
      title: `\nDo you really want to destroy all resources${where}?`,
      description:
        "Tandem will destroy all your managed infrastructure, as shown above.\nThere is no undo. Only 'yes' will be accepted to confirm.",
    };
  }
  if (mode === "refresh-only") {
    return {
      title: `\nWould you like to update the Terraform state${where} to reflect these detected changes?`,
      description:
        "Tandem will write these changes to the state and touch no real object.\nThere is no undo. Only 'yes' will be accepted to confirm.",
    };
  }
  return {
    title: `\nDo you want to perform these actions${where}?`,
    description: "Tandem will perform the actions described above.\nOnly 'yes' will be accepted to approve.",
  };
}

/** As in Terraform, `-input=false` does not stop this question. */
async function isApproved(context: Context, plan: Plan, workspace: string): Promise<boolean> {
  if ((await context.ask(approvalQuestion(plan, workspace))).trim() === "yes") return true;
  context.print(plan.mode === "destroy" ? "Destroy cancelled." : "Apply cancelled.");
  return false;
}

async function carryOut(
  view: View,
  { engine, session }: LockedRun,
  plan: Plan,
  args: Arguments,
): Promise<Applied | undefined> {
  const diagnostics = await engine.apply(plan, session, { retryInDoubt: args.boolean("retry-in-doubt") });
  view.diagnostics(diagnostics);
  if (hasErrors(diagnostics)) return undefined;
  return { counts: countChanges(plan, engine.leftOut(plan)), outputs: session.state.outputs };
}

/** Undefined if it failed or was cancelled, which has then been reported. With `silent`, the plan is not shown. */
export async function planAndApply(
  context: Context,
  view: View,
  args: Arguments,
  options: PlanOptions,
  { silent = false } = {},
): Promise<Applied | undefined> {
  const approved = silent || args.boolean("auto-approve");
  if (!approved && args.boolean("json"))
    fail("Plan file or auto-approve required", "With -json there is no way to ask for approval.");
  const project = await askForProject(context, args);
  if (options.mode !== "destroy" && !silent) requireFiles(project);
  const backend = backendOf(context, project);
  return withLockedRun(context, args, { project, backend, operation: OPERATION }, async (run) => {
    const { plan, diagnostics } = await run.engine.plan(run.session, options);
    if (plan && !silent && (!plan.errored || hasChanges(plan)))
      view.plan(plan, run.engine.schema, relevanceIn(project.configuration, plan, run.engine.schema));
    // The apply checks again, and without a pause between the two only its verdict matters.
    view.diagnostics(
      diagnostics.filter(({ code }) => !(approved && !silent && !plan?.errored && code === "check-assertion")),
    );
    if (!plan || plan.errored) return undefined;
    if (!approved && hasChanges(plan) && !(await isApproved(context, plan, project.workspace))) return undefined;
    return carryOut(view, run, plan, args);
  });
}

export async function applySaved(
  context: Context,
  view: View,
  args: Arguments,
  name: string,
): Promise<Applied | undefined> {
  const { parsePlanFile, readFileOperand } = await import("./plan-file.ts");
  const file = await parsePlanFile(context, readFileOperand(context, name), name);
  const { plan } = file;
  if (args.boolean("destroy") && plan.mode !== "destroy")
    fail("The saved plan is not a destroy plan", "Leave -destroy out, or plan again with it.");
  const unused = PLANNING_FLAGS.filter((flag) => args.has(flag));
  if (unused.length > 0) {
    accept(context, [
      warning(
        "Planning options have no effect on a saved plan",
        `It is applied as it was made, whatever -${unused.join(" and -")} says.`,
      ),
    ]);
  }
  return withSavedPlan(context, args, file, variableInputs(context, args), (run) => {
    view.savedPlan(plan);
    return carryOut(view, run, plan, args);
  });
}

/** Runs `work` under the lock, unless something has changed since the plan was saved that it cannot bear. */
export async function withSavedPlan<T>(
  context: Context,
  args: Arguments,
  file: PlanFile,
  inputs: VariableInputs,
  work: (run: LockedRun) => Promise<T>,
): Promise<T> {
  const { refuseOtherPlugins } = await import("./plan-file.ts");
  const { configuration, backend } = file;
  const selected = currentWorkspace(context);
  if (file.workspace !== selected) {
    fail(
      "The saved plan is for another workspace",
      `It was made in "${file.workspace}", and "${selected}" is selected. Select "${file.workspace}", or plan again.`,
    );
  }
  const { values, diagnostics } = restoreVariables(configuration, inputs, file.variables);
  accept(context, diagnostics);
  const project = makeProject(context, configuration, values, file.workspace);
  await configuration.script?.prepare();
  return withLockedRun(context, args, { project, backend, operation: OPERATION }, (run) => {
    refuseOtherPlugins(file, run.installed);
    return work(run);
  });
}

/** Gives the exit code. It comes after the state is saved and unlocked, since only then is the run complete. */
export function summarize(view: View, applied: Applied | undefined, operation: "apply" | "destroy"): number {
  if (applied) view.applied({ operation, ...applied.counts }, applied.outputs);
  return applied ? 0 : 1;
}
