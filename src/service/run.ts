/** Planning and applying: load the project, lock its state, and put an engine to work on the two. */
import { blockId } from "../base/address.ts";
import { groupBy } from "../base/collections.ts";
import { type Diagnostic, fail, hasErrors, throwIfErrors, warning } from "../base/diagnostics.ts";
import type { Step } from "../base/events.ts";
import { shellQuote } from "../base/text.ts";
import { restoreVariables } from "../config/variables/resolve.ts";
import type { ApplyOptions } from "../engine/applying/applier.ts";
import type { Engine, Planned } from "../engine/engine.ts";
import { type Change, isReplacement, type Plan } from "../engine/plan.ts";
import { leftByDestroy } from "../engine/planning/advice.ts";
import type { InstalledProviders } from "../install/providers/installed.ts";
import type { Codec } from "../state/codec.ts";
import { type StateSession, withSession } from "../state/session.ts";
import type { StoredOutput } from "../state/state.ts";
import { requireLocalExecution } from "../state/workspaces.ts";
import { nullValue } from "../values/value.ts";
import { type BackendChoice, chooseBackend, openBackend } from "./backend/index.ts";
import { currentWorkspace } from "./backend/workspace.ts";
import { claimPlan } from "./claim.ts";
import { variableInputs } from "./configuration.ts";
import { accept, type RunContext } from "./context.ts";
import { encryptionOf, withEncryption } from "./encryption.ts";
import type { PlanFile } from "./plan-file.ts";
import { guardProgram } from "./program-guard.ts";
import { loadProject, makeProject, type Project, withEngine } from "./project.ts";
import type { PlanRequest, RequestOptions } from "./request.ts";
import { Rounds } from "./rounds.ts";
import { readSelection } from "./selection.ts";
import { sessionOptions } from "./state/access.ts";

const UNHEEDED_VARIABLES = {
  TF_STATE_PERSIST_INTERVAL: "Tandem journals every change, and writes the whole state as lock.snapshot_interval says.",
  TF_WARN_OUTPUT_ERRORS: "In Tandem, a mistake in an output is always an error.",
};

export const STILL_DEFERRED = warning(
  "Some changes are still deferred",
  "A saved plan is one round. Plan again with -defer for the next.",
);

export interface LockedRun {
  readonly project: Project;
  readonly backend: BackendChoice;
  readonly session: StateSession;
  readonly engine: Engine;
  readonly installed: InstalledProviders;
  readonly planCodec?: Codec;
}

export type PlannedRun = LockedRun & Planned;

export interface AppliedRun {
  /** The plan, without the steps that no target waited for. */
  readonly done: Plan;
  readonly outputs: ReadonlyMap<string, StoredOutput>;
}

/** The caller's part in an apply. The lock is held during each call, unless runs share the state. */
export interface Reviewer<Shown> {
  /** Is shown a plan that failed too, which is then not applied whatever the answer. */
  readonly approve: (shown: Shown) => boolean | Promise<boolean>;
  /** Is told what the apply had to say, before the state is closed. */
  readonly report: (diagnostics: readonly Diagnostic[]) => void;
}

export function warnOfUnheededVariables(context: RunContext): void {
  for (const [name, detail] of Object.entries(UNHEEDED_VARIABLES)) {
    if (context.env[name]) accept(context, [warning(`${name} has no effect`, detail)]);
  }
}

/**
 * `operation` is what the lock says it is held for. While its result asks for that `again`, the work is repeated under
 * the same lock with new plugins, since a plugin may remember what a server lacked.
 */
async function withLockedRun<T>(
  given: RunContext,
  { project, backend }: Pick<LockedRun, "project" | "backend">,
  options: RequestOptions,
  operation: string,
  work: (run: LockedRun) => Promise<T>,
  again?: (result: T) => boolean,
): Promise<T> {
  const context = await withEncryption(given, project.configuration, project.variables);
  warnOfUnheededVariables(context);
  const opened = await openBackend(context, { choice: backend, paths: options.paths });
  await requireLocalExecution(opened, project.workspace, context);
  // A state that is written to another file is not one that others could share.
  const concurrent = context.lockSettings?.scope === "resources" && options.lock !== false && !options.paths?.stateOut;
  const waitsForOwnProcess = options.takesTurns === true && options.lockTimeoutMs === undefined;
  const holding = { ...sessionOptions(context, options, operation), concurrent, waitsForOwnProcess };
  const locked = (): Promise<T> =>
    withSession(opened, project.workspace, holding, async (session) => {
      for (;;) {
        const request = { state: session.state, openIntents: session.openIntents, parallelism: options.parallelism };
        const result = await withEngine(context, project, request, (engine, installed) =>
          work({ project, backend, session, engine, installed, planCodec: context.encryption?.plan }),
        );
        if (!again?.(result)) return result;
        await session.unclaim?.();
      }
    });
  if (!options.takesTurns || concurrent) return locked();
  const { inTurn, stateKey } = await import("./state/turns.ts");
  const key = await stateKey(context.cwd, backend, opened, project.workspace);
  return inTurn(context, key, waitsForOwnProcess, locked);
}

/** Loads the working directory, unless it cannot meet the goal. */
export async function loadFor(context: RunContext, request: PlanRequest): Promise<Project> {
  const project = await loadProject(context, request.variables);
  if (request.mode === "import" && !project.program.outline.blocks.has(blockId(request.to))) {
    const summary = `resource address "${request.to.text}" does not exist in the configuration`;
    fail(summary, `Add a resource block for ${blockId(request.to)} first.`);
  }
  const needsNoFiles = request.mode === "destroy" || (request.mode === "refresh-only" && request.keepOutputs);
  if (needsNoFiles || project.configuration.root.module.fileNames.length > 0) return project;
  fail(
    "No configuration files",
    "This folder has no .tf or .tandem.ts files, and planning without any would destroy everything. If that is the aim, use -destroy.",
  );
}

function planWith({ engine, session }: LockedRun, request: PlanRequest): Promise<Planned> {
  const footprint = session.claim !== undefined;
  if (request.mode !== "import") return engine.plan(session, { ...request, footprint });
  const { to, id } = request;
  if (session.state.instances.get(to.text)?.current)
    fail(
      "Resource already managed by Terraform",
      `To import over it, first run: tandem state rm ${shellQuote(to.text)}`,
    );
  const targets = [{ module: to.module, resource: to }];
  return engine.plan(session, { mode: "refresh-only", refresh: false, targets, import: { to, by: { id } }, footprint });
}

/** Completes a request from its files and the settings, and finds what it works on. */
async function prepare(
  context: RunContext,
  request: PlanRequest,
  project?: Project,
): Promise<Pick<LockedRun, "project" | "backend"> & { readonly request: PlanRequest }> {
  if (request.mode !== "import") request = { ...request, ...readSelection(context.cwd, request) };
  project ??= await loadFor(context, request);
  if (request.mode === "destroy" || (request.mode === "normal" && !request.invoke))
    request = { ...request, defer: request.defer ?? (await context.settings()).defer };
  return { request, project, backend: await chooseBackend(context, project.configuration) };
}

/** Loads, locks and plans, and runs `work` before unlocking. A caller that has the `project` already passes it. */
export async function withPlan<T>(
  context: RunContext,
  request: PlanRequest,
  work: (run: PlannedRun) => Promise<T>,
  { project, operation = "OperationTypePlan" }: { readonly project?: Project; readonly operation?: string } = {},
): Promise<T> {
  const prepared = await prepare(context, request, project);
  return withLockedRun(context, prepared, request, operation, async (run) =>
    work({ ...run, ...(await planWith(run, prepared.request)) }),
  );
}

function without(plan: Plan, steps: readonly Step[]): Plan {
  if (steps.length === 0) return plan;
  // The delete of a replacement has a deposed key that is in no change.
  const planned = new Set(plan.changes.map(({ deposed }) => deposed));
  const idOf = ({ address, deposed }: Step | Change): string =>
    `${address.text} ${planned.has(deposed) ? deposed : undefined}`;
  const leftOut = groupBy(steps, idOf);
  const changes = plan.changes.map((change): Change => {
    const [step, second] = leftOut.get(idOf(change)) ?? [];
    if (!step) return change;
    if (second || !isReplacement(change.action) || change.action === "forget-create")
      return { ...change, action: "no-op" };
    const none = nullValue(change.after.type);
    return step.action === "delete"
      ? { ...change, action: "create", before: none }
      : { ...change, action: "delete", after: none };
  });
  return { ...plan, changes };
}

export async function carryOut(
  context: RunContext,
  { engine, session }: LockedRun,
  plan: Plan,
  { retryInDoubt, suppressForgetErrors, laterRound }: RequestOptions & ApplyOptions,
  report: Reviewer<never>["report"],
): Promise<AppliedRun | undefined> {
  guardProgram(context);
  const applied = await engine.apply(plan, session, { retryInDoubt, laterRound });
  const diagnostics = suppressForgetErrors || hasErrors(applied) ? applied : [...applied, ...leftByDestroy(plan)];
  report(diagnostics);
  if (hasErrors(diagnostics)) return undefined;
  return { done: without(plan, engine.leftOut(plan)), outputs: session.state.outputs };
}

/**
 * Plans and applies under one lock, in rounds until nothing is deferred. Undefined if a round failed or was declined,
 * which the reviewer has then seen.
 */
export async function apply(
  context: RunContext,
  request: PlanRequest,
  reviewer: Reviewer<PlannedRun>,
): Promise<AppliedRun | undefined> {
  const prepared = await prepare(context, request);
  const rounds = new Rounds();
  async function round(run: LockedRun): Promise<AppliedRun | undefined> {
    if (rounds.count > 0) {
      context.emit({ type: "notice", message: `\nRound ${rounds.count + 1}: planning what was deferred.` });
    }
    async function approvedPlan(): Promise<Plan | undefined> {
      const { plan, diagnostics } = rounds.checked(await planWith(run, rounds.remaining(prepared.request)));
      const approved = await reviewer.approve({ ...run, plan, diagnostics });
      return approved && !plan?.errored ? plan : undefined;
    }
    const plan = await claimPlan(run.session, run.engine, approvedPlan, { replans: true, emit: context.emit });
    if (!plan) return undefined;
    const applied = await carryOut(context, run, plan, { ...request, laterRound: rounds.count > 0 }, reviewer.report);
    return applied && { ...applied, done: rounds.add(applied.done) };
  }
  const operation = request.mode === "import" ? "import" : "OperationTypeApply";
  return withLockedRun(context, prepared, request, operation, round, (applied) => Boolean(applied?.done.deferred));
}

export async function importIntoState(
  context: RunContext,
  request: PlanRequest & { readonly mode: "import" },
): Promise<void> {
  // The apply's warnings are about targeting, which the caller did not ask for.
  await apply(context, request, { approve: unattended(context).approve, report: throwIfErrors });
}

/** Applies exactly a saved plan, unless something has changed since that it cannot bear. Ends as `apply` does. */
export async function applySaved(
  context: RunContext,
  file: PlanFile,
  options: RequestOptions,
  reviewer: Reviewer<Planned>,
): Promise<AppliedRun | undefined> {
  const { refuseOtherPlugins } = await import("./plan-file.ts");
  const { plan, configuration, backend } = file;
  const selected = currentWorkspace(context);
  if (file.workspace !== selected) {
    fail(
      "The saved plan is for another workspace",
      `It was made in "${file.workspace}", and "${selected}" is selected. Select "${file.workspace}", or plan again.`,
    );
  }
  const inputs = variableInputs(context, options.variables);
  const { values, diagnostics } = restoreVariables(configuration, inputs, file.variables);
  accept(context, diagnostics);
  const project = makeProject(context, configuration, values, file.workspace);
  await configuration.script?.prepare();
  // The keys that opened the plan are used again. A folder that has none leaves it to the plan's own configuration.
  const keyed = { ...context, encryption: await encryptionOf(context) };
  return withLockedRun(keyed, { project, backend }, options, "OperationTypeApply", async (run) => {
    refuseOtherPlugins(file, run.installed);
    const approved = await reviewer.approve({ plan, diagnostics: [] });
    if (!approved) return undefined;
    await claimPlan(run.session, run.engine, async () => plan, { replans: false, emit: context.emit });
    const applied = await carryOut(context, run, plan, options, reviewer.report);
    if (applied && plan.deferred) reviewer.report([STILL_DEFERRED]);
    return applied;
  });
}

/** A plan's diagnostics, when its apply follows at once. The apply checks again, and only its verdict then matters. */
export function withoutCheckWarnings({ plan, diagnostics }: Planned): readonly Diagnostic[] {
  return plan?.errored ? diagnostics : diagnostics.filter(({ code }) => code !== "check-assertion");
}

/** Approves every plan, passes warnings on and throws errors. */
export function unattended(context: RunContext): Reviewer<Planned> {
  return {
    approve(planned) {
      accept(context, withoutCheckWarnings(planned));
      return true;
    },
    report: (diagnostics) => accept(context, diagnostics),
  };
}
