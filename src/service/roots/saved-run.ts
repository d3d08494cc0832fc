/** Showing and applying a saved plan of many roots. */
import { existsSync } from "node:fs";
import { DiagnosticError, error, fail } from "../../base/diagnostics.ts";
import { restoreVariables } from "../../config/variables/resolve.ts";
import { stalenessOfWhole } from "../../engine/applying/staleness.ts";
import type { Plan } from "../../engine/plan.ts";
import { isStopped, type RootReport } from "../../ui/roots.ts";
import { DYNAMIC } from "../../values/type.ts";
import { unknownValue } from "../../values/value.ts";
import { currentWorkspace } from "../backend/workspace.ts";
import { variableInputs } from "../configuration.ts";
import { accept, type RunContext } from "../context.ts";
import { parsePlanFile, type PlanFile, refuseOtherPlugins } from "../plan-file.ts";
import { providersFor } from "../provider-needs.ts";
import type { RequestOptions } from "../request.ts";
import { STILL_DEFERRED } from "../run.ts";
import { blamingRoot, rootContext, variablesForRoots } from "./context.ts";
import { type RootGroup, withGroup } from "./group.ts";
import { packed } from "./kept-plan.ts";
import { Masking } from "./masking.ts";
import type { RootRun } from "./root-run.ts";
import { applyPlanned, type RootsReviewer } from "./run.ts";
import { readNotes, type RootsFile, type SavedPart, type SavedRoot } from "./saved-plan.ts";
import { SavedSources } from "./saved-sources.ts";

export interface SavedReviewer extends Pick<RootsReviewer, "applied" | "report"> {
  /** Is shown each root's plan once it is known to be fresh. */
  readonly show: (root: string, plan: Plan) => void;
}

function requireFolder({ name, dir }: SavedRoot): void {
  if (existsSync(dir)) return;
  fail(
    "A root of the saved plan is missing",
    `There is no folder ${name} here. Run the command where the plan was made.`,
  );
}

/** Runs `work` with each plan in turn, fit to show, in its root's context. Gives the results by root. */
export async function withSavedRoots<T>(
  outer: RunContext,
  file: RootsFile,
  work: (context: RunContext, planFile: PlanFile, root: string) => Promise<T>,
): Promise<Map<string, T>> {
  const results = new Map<string, T>();
  for (const root of file.roots) {
    const { name, part } = root;
    if (!part) continue;
    requireFolder(root);
    const result = await blamingRoot(name, async () => {
      const context = await rootContext(outer, root);
      const opened = await parsePlanFile(context, Buffer.from(part.plan, "base64"), file.name);
      const masking = new Masking();
      masking.note((await readNotes(context, part, file.name)).secrets);
      return work(context, { ...opened, plan: masking.plan(opened.plan) }, name);
    });
    results.set(name, result);
  }
  return results;
}

/** Locks the root, and finds whatever would make it refuse its plan. */
async function admit(root: RootRun, part: SavedPart, name: string, options: RequestOptions): Promise<Plan> {
  const bytes = Buffer.from(part.plan, "base64");
  const file = await parsePlanFile(root.context, bytes, name);
  const { plan, configuration, workspace } = file;
  const selected = currentWorkspace(root.context);
  if (workspace !== selected)
    fail("The saved plan is for another workspace", `It was made in "${workspace}", and "${selected}" is selected.`);

  // What another root feeds is filled in when this one's turn comes.
  const fed = [...root.feeds.keys()]
    .filter((text) => file.variables.values.has(text) || file.variables.ephemeral.includes(text))
    .map((text) => ({ kind: "var" as const, text, fed: { source: "", value: unknownValue(DYNAMIC) } }));
  const inputs = variableInputs(root.context, [...options.variables, ...fed]);
  const { values, diagnostics } = restoreVariables(configuration, inputs, file.variables);
  accept(root.context, diagnostics);
  await configuration.script?.prepare();

  await root.lock(options, file.backend);
  const { context, session } = root.held;
  const stale = stalenessOfWhole(plan, session);
  if (stale) throw new DiagnosticError([stale]);
  refuseOtherPlugins(file, await providersFor(context, configuration, session.state, session.openIntents));
  const { reads, secrets } = await readNotes(context, part, name);
  for (const read of reads) {
    if (await root.intake.stillHolds(context, read)) continue;
    const source = "root" in read ? `the root ${read.root}` : `the remote state "${read.place.source}"`;
    fail("Saved plan is stale", `The outputs of ${source} have changed since this plan was made. Plan again.`);
  }
  root.intake.masking.note(secrets);
  root.endPrograms();
  root.rest();
  root.takePlan(plan, { variables: values, workspace, open: packed(context, bytes, name) });
  return root.intake.masking.plan(plan);
}

/** A root whose plan was put aside is an error, since the caller has approved it and it was not applied. */
function reportUnfinished({ roots }: RootGroup, { report }: SavedReviewer): void {
  for (const { name, departed } of roots) {
    if (departed.length === 0 || !roots.some(({ before }) => before.some((earlier) => earlier.name === name))) continue;
    const detail = `A provider gave other values than it had planned, which changed: ${departed.join(", ")}. The roots that follow this one were not applied. Plan again.`;
    report([{ ...error("Outputs are not as planned", detail), code: "outputs-departed", root: name }]);
  }
  if (roots.some(({ status }) => status === "deferred")) report([STILL_DEFERRED]);
}

/** Changes nothing unless every root can be locked, and still is as it was planned. */
export function applySavedRoots(
  context: RunContext,
  file: RootsFile,
  given: RequestOptions,
  reviewer: SavedReviewer,
): Promise<RootReport[]> {
  if (file.roots.some(({ report }) => isStopped(report)))
    fail("Cannot apply incomplete plan", "Planning ended in an error, so this plan can only be shown.");
  file.roots.forEach(requireFolder);
  const options = { ...given, variables: variablesForRoots(context, given.variables) };
  const saved = new Map(file.roots.map((root) => [root.name, root]));
  const graph = new SavedSources();
  const groupOptions = {
    members: file.roots,
    graph,
    isSaved: true,
    parallelism: options.parallelism,
    report: reviewer.report,
  };
  return withGroup(context, groupOptions, async (group) => {
    for (const root of group.inLockOrder) {
      const { part, report } = saved.get(root.name)!;
      context.signal.throwIfAborted();
      root.because = report.because;
      if (!part) continue;
      reviewer.show(root.name, await blamingRoot(root.name, () => admit(root, part, file.name, options)));
      await graph.add(root);
    }
    await applyPlanned(group, options, reviewer);
    reportUnfinished(group, reviewer);
  });
}
