/** `plan`, `apply` and `destroy` with `-all`. Each gives the exit code. */
import { type Diagnostic, fail, hasErrors } from "../../base/diagnostics.ts";
import { plural } from "../../base/text.ts";
import { relevanceIn } from "../../config/relevance.ts";
import { hasChanges } from "../../engine/plan.ts";
import { writePlanFile } from "../../service/plan-file.ts";
import type { ChangeRequest } from "../../service/request.ts";
import type { RootFilter } from "../../service/roots/root.ts";
import { applyRoots, planRoots, type RootsReviewer } from "../../service/roots/run.ts";
import type { RootsFile } from "../../service/roots/saved-plan.ts";
import type { StoredOutput } from "../../state/state.ts";
import { isComplete, isStopped, type RootReport, totalCounts } from "../../ui/roots.ts";
import type { View } from "../../ui/view/view.ts";
import type { Context } from "../context.ts";
import type { Arguments } from "../flags.ts";
import { SINGLE_ROOT_FLAGS } from "../root-flags.ts";
import { isApproved, isAutoApproved } from "./approval.ts";
import { planRequest, runOptions } from "./flags.ts";

function shower(view: View): RootsReviewer["show"] {
  return (root, { plan, project, engine }) => {
    if (plan && (!plan.errored || hasChanges(plan)))
      view.plan(plan, engine.schema, relevanceIn(project.configuration, plan, engine.schema), root);
  };
}

export async function planAll(context: Context, view: View, args: Arguments, filter: RootFilter): Promise<number> {
  const out = args.string("out") || undefined;
  const options = { filter, save: out !== undefined, show: shower(view) };
  const { roots, diagnostics, doubts, revisesState, file } = await planRoots(context, planRequest(args), options);
  view.roots(roots, "plan");
  view.diagnostics([...diagnostics, ...doubts]);
  if (out && file) writePlanFile(context, out, file);
  if (hasErrors(diagnostics) || doubts.length > 0) return 1;
  const changes = roots.some((root) => root.hasChanges);
  if (changes && !context.env.TF_IN_AUTOMATION) view.nextStep(out);
  return args.boolean("detailed-exitcode") && (changes || revisesState || !isComplete(roots)) ? 2 : 0;
}

/** Follows an apply, and sums it up once every state is saved and unlocked. */
class Tally {
  readonly #view: View;
  readonly #outputs = new Map<string, ReadonlyMap<string, StoredOutput>>();
  #failed = false;

  constructor(view: View) {
    this.#view = view;
  }

  readonly applied: RootsReviewer["applied"] = (root, { outputs }) => void this.#outputs.set(root, outputs);

  readonly report = (diagnostics: readonly Diagnostic[]): void => {
    this.#failed ||= hasErrors(diagnostics);
    if (diagnostics.length > 0) this.#view.diagnostics(diagnostics);
  };

  conclude(roots: readonly RootReport[], operation: "apply" | "destroy"): number {
    this.#view.roots(roots, "apply");
    if (this.#failed) return 1;
    const outputs = roots.flatMap(({ name: root }) =>
      Array.from(this.#outputs.get(root) ?? [], ([name, output]) => [`${root}/${name}`, output] as const),
    );
    this.#view.applied({ operation, ...totalCounts(roots) }, new Map(outputs));
    return 0;
  }
}

interface Order {
  readonly request: ChangeRequest;
  readonly filter: RootFilter;
  readonly operation: "apply" | "destroy";
}

export async function applyAll(context: Context, view: View, args: Arguments, order: Order): Promise<number> {
  const { request, filter, operation } = order;
  const autoApproved = isAutoApproved(args);
  const tally = new Tally(view);
  let declined = false;
  async function approve(roots: readonly RootReport[], diagnostics: readonly Diagnostic[]): Promise<boolean> {
    view.roots(roots, "plan");
    // The apply checks again, and only its verdict then matters.
    tally.report(autoApproved ? diagnostics.filter(({ code }) => code !== "check-assertion") : diagnostics);
    const changing = roots.filter((root) => root.hasChanges).length;
    if (changing === 0) declined = roots.every(isStopped);
    else if (!autoApproved) declined = !(await isApproved(context, request.mode, ` in ${plural(changing, "root")}`));
    return !declined;
  }
  const { applied, report } = tally;
  const roots = await applyRoots(context, request, filter, { show: shower(view), approve, applied, report });
  return declined && roots.length > 0 ? 1 : tally.conclude(roots, operation);
}

export async function applyAllSaved(context: Context, view: View, args: Arguments, file: RootsFile): Promise<number> {
  const refused = SINGLE_ROOT_FLAGS.find((flag) => args.has(flag));
  if (refused) fail(`The -${refused} option cannot be used with a plan of many roots`, "It concerns one root.");
  const { applySavedRoots } = await import("../../service/roots/saved-run.ts");
  const tally = new Tally(view);
  const { applied, report } = tally;
  const roots = await applySavedRoots(context, file, runOptions(args), {
    show: (root, plan) => view.savedPlan(plan, root),
    applied,
    report,
  });
  return tally.conclude(roots, "apply");
}
