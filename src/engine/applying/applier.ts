import { setMaxListeners } from "node:events";
import { groupBy } from "../../base/collections.ts";
import { type Diagnostic, DiagnosticError, fail, warning } from "../../base/diagnostics.ts";
import type { Recorder } from "../../state/recorder.ts";
import type { StoredOutput } from "../../state/state.ts";
import { isWhollyKnown } from "../../values/value.ts";
import { runGraph } from "../graph.ts";
import { openDoubts, overrules, type RetryInDoubt, stillInDoubt } from "../in-doubt.ts";
import { withInherited } from "../inherited.ts";
import { hasChanges, onlyInvokes, type Plan } from "../plan.ts";
import { withOutputs } from "../planning/outputs.ts";
import type { Block } from "../program.ts";
import { concludePhase, storedChecks } from "../run/conclusion.ts";
import { attemptData } from "../run/data.ts";
import { Ephemerals } from "../run/ephemerals.ts";
import { Phase } from "../run/phase.ts";
import { prepareProviders } from "../run/prepare-providers.ts";
import type { Problems } from "../run/problems.ts";
import type { Runtime } from "../run/runtime.ts";
import { isPartial } from "../run/targeting.ts";
import type { MergedEnding, OwnResults } from "../sharing/ending.ts";
import { sharesState, staleness } from "./staleness.ts";
import { StateWriter } from "./state-writer.ts";
import { buildSteps, type Steps, type Work } from "./steps.ts";
import { type Applying, runTask } from "./task.ts";

export interface ApplyOptions {
  readonly retryInDoubt?: RetryInDoubt;
  /** An earlier round was applied through this recorder, and storing its results may raise the serial at any time. */
  readonly laterRound?: boolean;
}

const INCOMPLETE = warning(
  "Applied changes may be incomplete",
  "The plan was made with -target or -exclude, so other changes may be waiting and some outputs may be out of date. Run tandem plan to see.",
);

export async function applyPlan(
  runtime: Runtime,
  plan: Plan,
  recorder: Recorder,
  options: ApplyOptions,
  problems: Problems,
): Promise<void> {
  const writer = new StateWriter(recorder, plan);
  const stale = (!options.laterRound || sharesState(plan, recorder)) && (await staleness(runtime, plan, recorder));
  if (stale) throw new DiagnosticError([stale]);
  refuseGeneratedChanges(plan);
  const overruled = openDoubts(plan).filter(({ address }) => overrules(options.retryInDoubt, address));
  const settled = [...plan.settledIntents, ...overruled.map(({ intent }) => intent)];
  if (plan.mode === "refresh-only") {
    await writer.adopt(settled);
    const unknown = plan.outputs
      .filter(({ after }) => !isWhollyKnown(after))
      .map(({ name, after }) => [name, { value: after, sensitive: after.marks !== 0 }] as const);
    const dropsOutputs = hasChanges(plan) || plan.revisesState || runtime.graph.outline.opentofu;
    const kept = dropsOutputs ? remainingOutputs(plan) : plan.prior.outputs;
    const outputs = withOutputs(kept, new Map(unknown));
    const evaluated = plan.outputs.flatMap(({ name, action }) => (action === "delete" ? [] : name));
    await conclude(runtime, plan, writer, { outputs, checkResults: plan.prior.checkResults, evaluated });
    return;
  }

  const signal = AbortSignal.any([runtime.signal, recorder.lost]);
  setMaxListeners(0, signal);
  const { timestamp } = plan;
  const partial = isPartial(plan);
  const destroying = plan.mode === "destroy";
  const phase = new Phase(runtime, {
    phase: "apply",
    state: plan.prior.instances,
    timestamp,
    partial,
    destroying,
    signal,
    problems,
  });
  if (!destroying) {
    for (const { address, action, deposed, after } of plan.changes) {
      if (deposed === undefined && action !== "delete" && action !== "forget") phase.values.set(address, after);
    }
  }
  if (plan.inherited) restoreInherited(plan, phase);
  const ephemerals = new Ephemerals(phase);
  const doubts = groupBy(plan.doubts, ({ address }) => address.text);
  const steps = buildSteps(runtime, plan, workFor({ phase, writer, doubts }, ephemerals));
  for (const { step } of steps.tasks.values()) if (step.action !== "delete") phase.countWrite(step.address, 1);

  signal.throwIfAborted();
  await writer.adopt(settled);
  announce(runtime, plan, steps);
  try {
    if (destroying)
      await prepareProviders(
        phase,
        ephemerals,
        new Set([...plan.changes, ...(plan.invocations ?? [])].map(({ provider }) => provider)),
      );
    if (!problems.failed) await runGraph(steps.nodes, runtime.clock);
    await (destroying ? concludeDestroy(runtime, plan, writer) : concludeApply(plan, phase, writer));
  } finally {
    await ephemerals.close();
  }
  if (partial && !onlyInvokes(plan)) problems.add([INCOMPLETE]);
  // An object that nothing tracks may be live, even if no step had to stop for it.
  const told = new Set(problems.list.filter(({ code }) => code?.endsWith("-in-doubt")).map(({ address }) => address));
  const left = openDoubts(plan).filter(({ intent, address }) => writer.isOpen(intent) && !told.has(address.text));
  problems.add(left.map((doubt) => ({ ...stillInDoubt(doubt), address: doubt.address.text })));
}

function restoreInherited(plan: Plan, { values }: Phase): void {
  for (const { address } of plan.prior.instances.values()) {
    const value = plan.inherited?.[address.text] && values.instance(address);
    if (value) values.set(address, withInherited(plan, address.text, value));
  }
}

function refuseGeneratedChanges({ changes }: Plan): void {
  const change = changes.find(({ generatesConfig, action }) => generatesConfig && action !== "no-op");
  if (!change) return;
  const detail = `This plan changes ${change.address.text}, whose block was written only after it was made. Check that block and plan again.`;
  fail("Cannot apply a change to a generated resource", detail);
}

function workFor(applying: Applying, ephemerals: Ephemerals): Work {
  const { phase } = applying;
  const { problems, evaluation, runtime } = phase;
  const { graph } = runtime;
  const { blocks, providers } = graph.outline;
  const used = new Set([...blocks.values(), ...providers].flatMap(({ dependencies }) => graph.blocksOf(dependencies)));
  const isNeeded = (block: Block): boolean => block.mode === "ephemeral" && (used.has(block) || block.hasConditions);
  return {
    async begin(block) {
      if (block.mode === "ephemeral" && !isNeeded(block)) return false;
      let opened = true;
      const expanded = await problems.attempt(async () => {
        if (block.mode === "ephemeral") opened = await ephemerals.open(block);
        else await phase.expand(block);
      });
      return expanded && opened;
    },
    settle: (block) => phase.settle(block),
    async run(task) {
      const run = (): Promise<void> => runTask(applying, task);
      const ok = await (task.block ? attemptData(phase, task.block, run) : problems.attempt(run));
      if (ok && task.step.action !== "delete") phase.countWrite(task.step.address, -1);
      return ok;
    },
    invoke: (task) => problems.attempt(async () => (await import("../actions/invoke.ts")).invoke(applying, task)),
    skip: ({ step }) => runtime.emit({ type: "step-finished", step, result: "skipped" }),
    drop: (address, deposed) =>
      problems.attempt(async () => {
        phase.signal.throwIfAborted();
        await applying.writer.drop(address, deposed);
      }),
    recheck: ({ address }) =>
      problems.attempt(async () => {
        await evaluation.checkConditions(address, "precondition");
        await evaluation.checkConditions(address, "postcondition");
      }),
  };
}

function announce(
  { emit, nextId }: Pick<Runtime, "emit" | "nextId">,
  plan: Plan,
  { nodes, tasks, invocations }: Steps,
): void {
  for (const node of nodes) {
    const step = (tasks.get(node) ?? invocations.get(node))?.step;
    const after = node.after.map(({ id }) => id);
    emit(step ? { type: "step-queued", step, after } : { type: "barrier", id: node.id, label: node.label, after });
  }
  // Imported objects arrived with the rest of what planning found.
  for (const { address, importing } of plan.changes) {
    if (!importing) continue;
    const step = { id: nextId(), address, action: "import" } as const;
    const objectId = "id" in importing ? importing.id : undefined;
    emit({ type: "step-started", step, objectId });
    emit({ type: "step-finished", step, result: "done", objectId });
  }
}

function remainingOutputs({ prior, outputs }: Plan): Map<string, StoredOutput> {
  const remaining = new Map(prior.outputs);
  for (const { name, action } of outputs) if (action === "delete") remaining.delete(name);
  return remaining;
}

/** Gives the failed `check` blocks, if other runs' changes made it evaluate them again. */
async function conclude(
  runtime: Runtime,
  plan: Plan,
  writer: StateWriter,
  own: OwnResults,
): Promise<readonly Diagnostic[] | undefined> {
  const { recorder } = writer;
  if (!sharesState(plan, recorder)) {
    await recorder.conclude({ outputs: own.outputs, checkResults: own.checkResults });
    return undefined;
  }
  const { endingOf } = await import("../sharing/ending.ts");
  let ending: MergedEnding | undefined;
  await recorder.concludeShared?.(
    async (stored, others) => (ending = await endingOf({ runtime, plan, writer, own }, stored, others)),
  );
  return ending?.assertions;
}

async function concludeApply(plan: Plan, phase: Phase, writer: StateWriter): Promise<void> {
  const { problems, runtime } = phase;
  const { outputs, checks, diagnostics } = await concludePhase(phase);
  problems.add(diagnostics);
  const assertions = await conclude(runtime, plan, writer, {
    outputs: withOutputs(remainingOutputs(plan), outputs),
    checkResults: storedChecks(checks),
    evaluated: [...outputs.keys()],
    phase,
  });
  if (!assertions) return;
  const judged = new Set(checks.flatMap(({ objects = [] }) => objects.map(({ address }) => address)));
  problems.withdraw("check-assertion");
  problems.add(assertions.filter(({ checked }) => checked !== undefined && judged.has(checked)));
}

async function concludeDestroy(runtime: Runtime, plan: Plan, writer: StateWriter): Promise<void> {
  const checkResults = isPartial(plan) ? writer.recorder.state.checkResults : null;
  await conclude(runtime, plan, writer, { outputs: remainingOutputs(plan), checkResults, evaluated: [] });
}
