/** Planning and applying all the roots beneath the working directory, as one plan with one approval. */
import { append } from "../../base/collections.ts";
import { type Diagnostic, error, fail } from "../../base/diagnostics.ts";
import { plural } from "../../base/text.ts";
import { failsOverDoubts, openDoubts } from "../../engine/in-doubt.ts";
import type { RootReport } from "../../ui/roots.ts";
import type { RunContext } from "../context.ts";
import type { ChangeRequest, RequestOptions } from "../request.ts";
import type { AppliedRun, PlannedRun } from "../run.ts";
import { findRoots } from "./find.ts";
import { type GroupOptions, type Member, type RootGroup, withGroup } from "./group.ts";
import type { RootRun } from "./root-run.ts";
import type { RootFilter, RootGraph } from "./root.ts";
import { encodeRoots, type SavedPart, savePart } from "./saved-plan.ts";

/** The caller's part in an apply over many roots. Their locks are held while it approves. */
export interface RootsReviewer {
  /** Is shown each root's plan as it is made, a failed one too. */
  readonly show: (root: string, run: PlannedRun) => void;
  /** Is asked once in each round. What it approves is the roots that are `planned`. */
  readonly approve: (roots: readonly RootReport[], diagnostics: readonly Diagnostic[]) => boolean | Promise<boolean>;
  /** Is told of each round that a root has applied, with the changes of its earlier rounds. */
  readonly applied: (root: string, applied: AppliedRun) => void;
  /** Must not throw, since other roots are at work. */
  readonly report: (diagnostics: readonly Diagnostic[]) => void;
}

export interface PlannedRoots {
  readonly roots: readonly RootReport[];
  readonly diagnostics: readonly Diagnostic[];
  /** An error for each root whose apply cannot succeed until a doubt is settled. */
  readonly doubts: readonly Diagnostic[];
  /** A plan that only refreshes would revise some state. */
  readonly revisesState: boolean;
  /** If it was asked for. */
  readonly file?: Uint8Array;
}

function membersOf({ roots }: RootGraph, reversed: boolean): Member[] {
  const selected = roots.filter((root) => root.selected);
  const dependents = new Map<string, string[]>();
  for (const { name, upstream } of selected) for (const other of upstream) append(dependents, other, name);
  const members = selected.map(({ name, dir, inputs, upstream }) => {
    return { name, dir, feeds: inputs, before: reversed ? (dependents.get(name) ?? []) : upstream };
  });
  return reversed ? members.reverse() : members;
}

async function groupFor(
  context: RunContext,
  request: ChangeRequest,
  filter: RootFilter,
): Promise<Omit<GroupOptions, "report">> {
  const { targets, excludes, targetFiles, excludeFiles } = request;
  const replace = request.mode === "normal" ? request.replace : undefined;
  if ([targets, excludes, targetFiles, excludeFiles, replace].some((addresses) => addresses?.length))
    fail("An address cannot be given to many roots", "Targets, exclusions and replacements concern one root.");
  const graph = await findRoots(context, { filter, destroying: request.mode === "destroy" });
  return { graph, members: membersOf(graph, request.mode === "destroy"), parallelism: request.parallelism };
}

function shown(root: RootRun, run: PlannedRun): PlannedRun {
  return { ...run, plan: run.plan && root.intake.masking.plan(run.plan) };
}

/** Each root is locked only while it is planned. */
export async function planRoots(
  context: RunContext,
  request: ChangeRequest,
  { filter, save, show }: { readonly filter: RootFilter; readonly save?: boolean } & Pick<RootsReviewer, "show">,
): Promise<PlannedRoots> {
  const diagnostics: Diagnostic[] = [];
  const doubts: Diagnostic[] = [];
  const parts = new Map<string, SavedPart>();
  let revisesState = false;
  async function inspect(root: RootRun, run: PlannedRun): Promise<void> {
    const { plan } = run;
    show(root.name, shown(root, run));
    if (!plan) return;
    revisesState ||= Boolean(plan.revisesState);
    if (!plan.errored && failsOverDoubts(plan)) {
      const summary = `${plural(openDoubts(plan).length, "change")} in doubt`;
      doubts.push({
        ...error(summary, "No apply or destroy of this root succeeds until that is settled."),
        root: root.name,
      });
    }
    if (save) parts.set(root.name, await savePart(root.intake, plan, run));
  }

  const options = {
    ...(await groupFor(context, request, filter)),
    report: (told: readonly Diagnostic[]) => void diagnostics.push(...told),
  };
  const roots = await withGroup(context, options, (group) => group.plan(request, inspect));
  const file = save ? encodeRoots(request.mode, options.members, roots, parts) : undefined;
  return { roots, diagnostics, doubts, revisesState, file };
}

export function applyPlanned(
  group: RootGroup,
  options: RequestOptions,
  reviewer: Pick<RootsReviewer, "applied" | "report">,
): Promise<void> {
  return group.apply(options, (root, applied) => {
    if (applied) reviewer.applied(root.name, applied);
    if (root.diagnostics.length > 0) reviewer.report(group.takeDiagnostics([root]));
  });
}

/** Plans and applies in rounds, until each root is applied, has failed or is stopped by a failure, or a round is declined. */
export async function applyRoots(
  context: RunContext,
  request: ChangeRequest,
  filter: RootFilter,
  reviewer: RootsReviewer,
): Promise<RootReport[]> {
  const options = { ...(await groupFor(context, request, filter)), report: reviewer.report };
  return withGroup(context, options, async (group) => {
    for (const root of group.inLockOrder) {
      if (context.signal.aborted) break;
      await root.attempt(() => root.lock(request));
      root.rest();
    }
    for (let round = 1; ; round++) {
      if (round > 1) context.emit({ type: "notice", message: `\nRound ${round}: planning what was deferred.` });
      await group.plan(request, async (root, run) => reviewer.show(root.name, shown(root, run)));
      if (context.signal.aborted || !(await reviewer.approve(group.reports, group.takeDiagnostics()))) return;
      await applyPlanned(group, request, reviewer);
      if (context.signal.aborted || group.roots.every(({ status }) => status !== "deferred")) return;
      await group.endRound();
    }
  });
}
